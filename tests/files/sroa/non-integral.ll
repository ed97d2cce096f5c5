; RUN: %check sroa
; RUN: sed 's/-ni:1"$/-pe1:64:64"/' %s | memopt -strict -passes=sroa | FileCheck %s --check-prefix=TAGGED
; A pointer that is more than its bits is not copied as an integer. With external state, any bytes may hold one.

target datalayout = "e-i64:64-ni:1"

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

; CHECK-LABEL: @number(
; CHECK-NOT: memcpy
; TAGGED-LABEL: @number(
; TAGGED-COUNT-2: i64 16, i1 false
define i64 @number(ptr %from, ptr %to) {
  %t = alloca { i64, i64 }, align 8
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %t, ptr align 8 %from, i64 16, i1 false)
  %field = getelementptr i8, ptr %t, i64 8
  %n = load i64, ptr %field
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %to, ptr align 8 %t, i64 16, i1 false)
  ret i64 %n
}

; CHECK-LABEL: @collected(
; CHECK-COUNT-2: call void @llvm.memcpy
define i64 @collected(ptr %from, ptr %to) {
  %t = alloca { ptr addrspace(1), i64 }, align 8
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %t, ptr align 8 %from, i64 16, i1 false)
  %field = getelementptr i8, ptr %t, i64 8
  %n = load i64, ptr %field
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %to, ptr align 8 %t, i64 16, i1 false)
  ret i64 %n
}
