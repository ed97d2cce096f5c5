; RUN: %check memcpyopt
; A copy on the stack that is only loaded from goes, even if the original changes.

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

; The load's tags told the slot from the original.
; CHECK-LABEL: @one_element(
; CHECK-NOT: memcpy
; CHECK: [[AT:%.*]] = getelementptr {{.*}}ptr %p, i64 %i
; CHECK-NEXT: %v = load i32, ptr [[AT]], align 4{{$}}
; CHECK-NEXT: store i32 0, ptr %p
define i32 @one_element(ptr %p, i64 %n) {
  %t = alloca [16 x i32], align 4
  call void @llvm.memcpy.p0.p0.i64(ptr %t, ptr align 4 %p, i64 64, i1 false)
  store i32 0, ptr %p, align 4, !alias.scope !2
  %i = and i64 %n, 15
  %at = getelementptr i32, ptr %t, i64 %i
  %v = load i32, ptr %at, align 4, !noalias !2
  ret i32 %v
}

; CHECK-LABEL: @index_is_known_later(
; CHECK: memcpy
define i32 @index_is_known_later(ptr %p, ptr %q) {
  %t = alloca [16 x i32], align 4
  call void @llvm.memcpy.p0.p0.i64(ptr %t, ptr align 4 %p, i64 64, i1 false)
  store i32 0, ptr %p
  %i = load i64, ptr %q
  %at = getelementptr i32, ptr %t, i64 %i
  %v = load i32, ptr %at, align 4
  ret i32 %v
}

; CHECK-LABEL: @index_is_checked_later(
; CHECK: memcpy
define i32 @index_is_checked_later(ptr %p, i64 %i) {
  %t = alloca [16 x i32], align 4
  call void @llvm.memcpy.p0.p0.i64(ptr %t, ptr align 4 %p, i64 64, i1 false)
  store i32 0, ptr %p
  %fits = icmp ult i64 %i, 16
  br i1 %fits, label %read, label %skip
read:
  %at = getelementptr i32, ptr %t, i64 %i
  %v = load i32, ptr %at, align 4
  ret i32 %v
skip:
  ret i32 0
}

!0 = distinct !{!0}
!1 = distinct !{!1, !0}
!2 = !{!1}
