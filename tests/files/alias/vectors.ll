; RUN: %check gvn
; A masked access stays within its vector, and a scalable one covers at least its smallest size.

declare void @llvm.masked.store.v4i32.p0(<4 x i32>, ptr, <4 x i1>)
declare void @llvm.masked.store.nxv4i32.p0(<vscale x 4 x i32>, ptr, <vscale x 4 x i1>)

; CHECK-LABEL: @beside_a_masked_store(
; CHECK: ret i32 1
define i32 @beside_a_masked_store(ptr %p, <4 x i32> %x, <4 x i1> %m) {
  %after = getelementptr i8, ptr %p, i64 16
  store i32 1, ptr %after
  call void @llvm.masked.store.v4i32.p0(<4 x i32> %x, ptr align 4 %p, <4 x i1> %m)
  %v = load i32, ptr %after
  ret i32 %v
}

; CHECK-LABEL: @in_the_last_lane(
; CHECK: ret i32 %v
define i32 @in_the_last_lane(ptr %p, <4 x i32> %x, <4 x i1> %m) {
  %last = getelementptr i8, ptr %p, i64 12
  store i32 1, ptr %last
  call void @llvm.masked.store.v4i32.p0(<4 x i32> %x, ptr align 4 %p, <4 x i1> %m)
  %v = load i32, ptr %last
  ret i32 %v
}

@word = global i32 0

; With one lane enabled, the store fits in a small object.
; CHECK-LABEL: @masked_store_to_a_small_object(
; CHECK: ret i32 %v
define i32 @masked_store_to_a_small_object(ptr %p, <4 x i32> %x, <4 x i1> %m) {
  store i32 1, ptr @word
  call void @llvm.masked.store.v4i32.p0(<4 x i32> %x, ptr align 4 %p, <4 x i1> %m)
  %v = load i32, ptr @word
  ret i32 %v
}

; CHECK-LABEL: @scalable_store_is_too_wide(
; CHECK: ret i32 1
define i32 @scalable_store_is_too_wide(ptr %p, <vscale x 4 x i32> %x) {
  store i32 1, ptr @word
  store <vscale x 4 x i32> %x, ptr %p
  %v = load i32, ptr @word
  ret i32 %v
}

; CHECK-LABEL: @below_a_scalable_masked_store(
; CHECK: ret i32 1
define i32 @below_a_scalable_masked_store(ptr %p, <vscale x 4 x i32> %x, <vscale x 4 x i1> %m) {
  %before = getelementptr i8, ptr %p, i64 -4
  store i32 1, ptr %before
  call void @llvm.masked.store.nxv4i32.p0(<vscale x 4 x i32> %x, ptr align 4 %p, <vscale x 4 x i1> %m)
  %v = load i32, ptr %before
  ret i32 %v
}

; CHECK-LABEL: @a_scalable_store_may_reach_further(
; CHECK: ret i32 %v
define i32 @a_scalable_store_may_reach_further(ptr %p, <vscale x 4 x i32> %x) {
  %after = getelementptr i8, ptr %p, i64 16
  store i32 1, ptr %after
  store <vscale x 4 x i32> %x, ptr %p
  %v = load i32, ptr %after
  ret i32 %v
}

; CHECK-LABEL: @one_scalable_vector_on(
; CHECK: ret i32 1
define i32 @one_scalable_vector_on(ptr %p, <vscale x 4 x i32> %x) {
  %next = getelementptr <vscale x 4 x i32>, ptr %p, i64 1
  store i32 1, ptr %next
  store <vscale x 4 x i32> %x, ptr %p
  %v = load i32, ptr %next
  ret i32 %v
}

; CHECK-LABEL: @one_scalable_vector_back(
; CHECK: ret i32 1
define i32 @one_scalable_vector_back(ptr %p, <vscale x 4 x i32> %x) {
  %next = getelementptr <vscale x 4 x i32>, ptr %p, i64 -1
  store i32 1, ptr %next
  store <vscale x 4 x i32> %x, ptr %p
  %v = load i32, ptr %next
  ret i32 %v
}

; CHECK-LABEL: @half_a_scalable_vector_on(
; CHECK: ret i32 %v
define i32 @half_a_scalable_vector_on(ptr %p, <vscale x 4 x i32> %x) {
  %next = getelementptr <vscale x 2 x i32>, ptr %p, i64 1
  store i32 1, ptr %next
  store <vscale x 4 x i32> %x, ptr %p
  %v = load i32, ptr %next
  ret i32 %v
}
