; RUN: %check memcpyopt
; A copy of memory that several instructions wrote becomes the same writes to the destination.

target triple = "x86_64-unknown-linux-gnu"

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)

; CHECK-LABEL: @two_fills(
; CHECK: memset{{.*}}(ptr align 16 %out, i8 %a, i64 40,
; CHECK: [[REST:%.*]] = getelementptr i8, ptr %out, i64 40
; CHECK: memset{{.*}}(ptr align 8 [[REST]], i8 %b, i64 24,
; CHECK-NEXT: ret
define void @two_fills(ptr %out, ptr %p, i8 %a, i8 %b) {
  call void @llvm.memset.p0.i64(ptr %p, i8 %a, i64 64, i1 false)
  %rest = getelementptr i8, ptr %p, i64 40
  call void @llvm.memset.p0.i64(ptr %rest, i8 %b, i64 24, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr align 16 %out, ptr %p, i64 64, i1 false)
  ret void
}

; CHECK-LABEL: @unknown_gap(
; CHECK: memcpy
define void @unknown_gap(ptr %out, ptr %p, i8 %a, i8 %b) {
  call void @llvm.memset.p0.i64(ptr %p, i8 %a, i64 39, i1 false)
  %rest = getelementptr i8, ptr %p, i64 40
  call void @llvm.memset.p0.i64(ptr %rest, i8 %b, i64 24, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %p, i64 64, i1 false)
  ret void
}

; CHECK-LABEL: @one_may_have_changed(
; CHECK: memcpy
define void @one_may_have_changed(ptr %out, ptr %p, ptr %q, i8 %a, i8 %b) {
  call void @llvm.memset.p0.i64(ptr %p, i8 %a, i64 40, i1 false)
  store i8 0, ptr %q
  %rest = getelementptr i8, ptr %p, i64 40
  call void @llvm.memset.p0.i64(ptr %rest, i8 %b, i64 24, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %p, i64 64, i1 false)
  ret void
}

; The slot cannot move, as the destination is read meanwhile.
; CHECK-LABEL: @fill_and_store(
; CHECK: load
; CHECK: store i64 %v, ptr %out
; CHECK: memset{{.*}} i8 0, i64 56,
; CHECK-NEXT: ret
define i8 @fill_and_store(ptr %out, i64 %v) {
  %t = alloca [64 x i8]
  call void @llvm.memset.p0.i64(ptr %t, i8 0, i64 64, i1 false)
  store i64 %v, ptr %t
  %old = load i8, ptr %out
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %t, i64 64, i1 false)
  ret i8 %old
}

; Here the slot moves, and its fills lose the alignment that it gave them.
; CHECK-LABEL: @less_aligned_destination(
; CHECK-NEXT: memset{{.*}}(ptr align 2 %out, i8 %a, i64 40,
; CHECK-NOT: memcpy
define void @less_aligned_destination(ptr %out, i8 %a, i8 %b) {
  %t = alloca [64 x i8], align 16
  call void @llvm.memset.p0.i64(ptr nonnull align 16 %t, i8 %a, i64 40, i1 false)
  %rest = getelementptr i8, ptr %t, i64 40
  call void @llvm.memset.p0.i64(ptr align 8 %rest, i8 %b, i64 24, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr align 2 %out, ptr %t, i64 64, i1 false)
  ret void
}
