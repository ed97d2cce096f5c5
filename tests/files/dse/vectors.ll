; RUN: %check dse
; A masked or scalable store is dead only under a store that is sure to cover each of its lanes.

declare void @llvm.masked.store.v4i32.p0(<4 x i32>, ptr, <4 x i1>)
declare void @llvm.masked.store.v4i16.p0(<4 x i16>, ptr, <4 x i1>)
declare void @llvm.masked.store.nxv4i32.p0(<vscale x 4 x i32>, ptr, <vscale x 4 x i1>)
declare <4 x i32> @llvm.masked.load.v4i32.p0(ptr, <4 x i1>, <4 x i32>)
declare <4 x i1> @next_mask() nounwind willreturn memory(inaccessiblemem: readwrite) nosync

; CHECK-LABEL: @same_mask(
; CHECK-NEXT: masked.store{{.*}} %y
; CHECK-NEXT: ret
define void @same_mask(ptr %p, <4 x i32> %x, <4 x i32> %y, <4 x i1> %m) {
  call void @llvm.masked.store.v4i32.p0(<4 x i32> %x, ptr %p, <4 x i1> %m)
  call void @llvm.masked.store.v4i32.p0(<4 x i32> %y, ptr %p, <4 x i1> %m)
  ret void
}

; CHECK-LABEL: @same_scalable_mask(
; CHECK-NEXT: masked.store{{.*}} %y
; CHECK-NEXT: ret
define void @same_scalable_mask(ptr %p, <vscale x 4 x i32> %x, <vscale x 4 x i32> %y, <vscale x 4 x i1> %m) {
  call void @llvm.masked.store.nxv4i32.p0(<vscale x 4 x i32> %x, ptr %p, <vscale x 4 x i1> %m)
  call void @llvm.masked.store.nxv4i32.p0(<vscale x 4 x i32> %y, ptr %p, <vscale x 4 x i1> %m)
  ret void
}

; CHECK-LABEL: @other_mask(
; CHECK-NEXT: masked.store{{.*}} %x
define void @other_mask(ptr %p, <4 x i32> %x, <4 x i32> %y, <4 x i1> %m, <4 x i1> %n) {
  call void @llvm.masked.store.v4i32.p0(<4 x i32> %x, ptr %p, <4 x i1> %m)
  call void @llvm.masked.store.v4i32.p0(<4 x i32> %y, ptr %p, <4 x i1> %n)
  ret void
}

; CHECK-LABEL: @other_lanes(
; CHECK-NEXT: masked.store{{.*}} %x
define void @other_lanes(ptr %p, <4 x i16> %x, <4 x i32> %y, <4 x i1> %m) {
  call void @llvm.masked.store.v4i16.p0(<4 x i16> %x, ptr %p, <4 x i1> %m)
  call void @llvm.masked.store.v4i32.p0(<4 x i32> %y, ptr %p, <4 x i1> %m)
  ret void
}

; The last two lanes of the first store lie where the second starts, but under other bits of the mask.
; CHECK-LABEL: @shifted_mask(
; CHECK: masked.store{{.*}} %x
define void @shifted_mask(ptr %p, <4 x i32> %x, <4 x i32> %y, <4 x i1> %m) {
  %q = getelementptr i8, ptr %p, i64 8
  call void @llvm.masked.store.v4i32.p0(<4 x i32> %x, ptr %p, <4 x i1> %m)
  store i64 0, ptr %p
  call void @llvm.masked.store.v4i32.p0(<4 x i32> %y, ptr %q, <4 x i1> %m)
  ret void
}

; CHECK-LABEL: @new_mask_in_each_iteration(
; CHECK: masked.store{{.*}} %y
define void @new_mask_in_each_iteration(ptr %p, <4 x i32> %x, <4 x i32> %y, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %m = call <4 x i1> @next_mask()
  call void @llvm.masked.store.v4i32.p0(<4 x i32> %x, ptr %p, <4 x i1> %m)
  %done = icmp eq i32 %i, %n
  br i1 %done, label %exit, label %latch
latch:
  call void @llvm.masked.store.v4i32.p0(<4 x i32> %y, ptr %p, <4 x i1> %m)
  %next = add i32 %i, 1
  br label %loop
exit:
  ret void
}

; CHECK-LABEL: @masked_under_plain(
; CHECK-NEXT: store <4 x i32> %y
; CHECK-NEXT: ret
define void @masked_under_plain(ptr %p, <4 x i32> %x, <4 x i32> %y, <4 x i1> %m) {
  call void @llvm.masked.store.v4i32.p0(<4 x i32> %x, ptr %p, <4 x i1> %m)
  store <4 x i32> %y, ptr %p
  ret void
}

; CHECK-LABEL: @plain_under_masked(
; CHECK-NEXT: store i32 1
define void @plain_under_masked(ptr %p, <4 x i32> %y, <4 x i1> %m) {
  store i32 1, ptr %p
  call void @llvm.masked.store.v4i32.p0(<4 x i32> %y, ptr %p, <4 x i1> %m)
  ret void
}

; CHECK-LABEL: @masked_write_back(
; CHECK-NOT: masked.store
; CHECK: ret
define void @masked_write_back(ptr %p, <4 x i1> %m) {
  %v = call <4 x i32> @llvm.masked.load.v4i32.p0(ptr %p, <4 x i1> %m, <4 x i32> zeroinitializer)
  call void @llvm.masked.store.v4i32.p0(<4 x i32> %v, ptr %p, <4 x i1> %m)
  ret void
}

; CHECK-LABEL: @write_back_of_other_lanes(
; CHECK: masked.store
define void @write_back_of_other_lanes(ptr %p, <4 x i1> %m, <4 x i1> %n) {
  %v = call <4 x i32> @llvm.masked.load.v4i32.p0(ptr %p, <4 x i1> %m, <4 x i32> zeroinitializer)
  call void @llvm.masked.store.v4i32.p0(<4 x i32> %v, ptr %p, <4 x i1> %n)
  ret void
}

; CHECK-LABEL: @under_scalable(
; CHECK-NEXT: store <vscale x 4 x i32>
; CHECK-NEXT: ret
define void @under_scalable(ptr %p, <vscale x 2 x i32> %x, <vscale x 4 x i32> %y) {
  store <4 x i32> zeroinitializer, ptr %p
  store <vscale x 2 x i32> %x, ptr %p
  store <vscale x 4 x i32> %y, ptr %p
  ret void
}

; CHECK-LABEL: @longer_than_the_scalable_may_be(
; CHECK-NEXT: store <8 x i32>
; CHECK-NEXT: store <vscale x 4 x i32>
define void @longer_than_the_scalable_may_be(ptr %p, <vscale x 4 x i32> %x, <vscale x 2 x i32> %y) {
  store <8 x i32> zeroinitializer, ptr %p
  store <vscale x 4 x i32> %x, ptr %p
  store <vscale x 2 x i32> %y, ptr %p
  ret void
}

; CHECK-LABEL: @scalable_under_fixed(
; CHECK-NEXT: store <vscale x 4 x i32>
define void @scalable_under_fixed(ptr %p, <vscale x 4 x i32> %x) {
  store <vscale x 4 x i32> %x, ptr %p
  store <8 x i32> zeroinitializer, ptr %p
  ret void
}
