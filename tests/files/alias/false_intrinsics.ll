; RUN: memopt --strict --verify-each %s | grep -v '^;' | FileCheck %s
; LLVM refuses an intrinsic of the wrong type. To memopt it is an unknown function.

declare void @llvm.memset.p0.i64(ptr, i32, i64, i1)
declare void @llvm.memset.p0.i32(ptr, float, i32, i1)
declare i32 @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i32, i1)
declare i32 @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0()
declare void @llvm.assume(i32)
declare void @llvm.experimental.noalias.scope.decl()

; CHECK-LABEL: @each_may_write(
; CHECK-COUNT-8: load i32
define void @each_may_write(ptr %out, i32 %x) {
  %p = alloca i64
  %q = alloca i64
  call void @llvm.memset.p0.i64(ptr %p, i32 %x, i64 8, i1 false)
  %v0 = load i32, ptr %p
  call void @llvm.memset.p0.i32(ptr %p, float 1.0, i32 8, i1 false)
  %v1 = load i32, ptr %p
  %r2 = call i32 @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 8, i1 false)
  %v2 = load i32, ptr %p
  call void @llvm.memmove.p0.p0.i64(ptr %p, ptr %q, i64 8, i32 0, i1 false)
  %v3 = load i32, ptr %p
  %r4 = call i32 @llvm.lifetime.start.p0(ptr %p)
  %v4 = load i32, ptr %p
  call void @llvm.lifetime.end.p0()
  %v5 = load i32, ptr %p
  call void @llvm.assume(i32 %x)
  %v6 = load i32, ptr %p
  call void @llvm.experimental.noalias.scope.decl()
  %v7 = load i32, ptr %p
  call void (...) %out(i32 %v0, i32 %v1, i32 %v2, i32 %v3, i32 %v4, i32 %v5, i32 %v6, i32 %v7, i32 %r2, i32 %r4)
  ret void
}
