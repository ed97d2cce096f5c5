; RUN: %check inline-mem

target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: @middle(
; CHECK-NEXT: @llvm.memcpy.p0.p0.i64(ptr align 8 %to, ptr align 128 %from, i64 128
; CHECK-NEXT: [[TO:%.*]] = getelementptr i8, ptr %to, i64 128
; CHECK-NEXT: [[FROM:%.*]] = getelementptr i8, ptr %from, i64 128
; CHECK-NEXT: @llvm.memcpy.p0.p0.i64(ptr align 8 [[TO]], ptr align 128 [[FROM]], i64 72
; CHECK-NEXT: ret void
define void @middle(ptr %to, ptr %from) {
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %to, ptr align 256 %from, i64 200, i1 false)
  ret void
}

; CHECK-LABEL: @long_or_overlapping(
; CHECK-NEXT: i64 385
; CHECK-NEXT: @llvm.memmove{{.*}} i64 200
define void @long_or_overlapping(ptr %to, ptr %from) {
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 385, i1 false)
  call void @llvm.memmove.p0.p0.i64(ptr %to, ptr %from, i64 200, i1 false)
  ret void
}

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)

!llvm.ident = !{!0}
!0 = !{!"rustc version 1.95.0"}
