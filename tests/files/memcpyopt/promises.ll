; RUN: %check memcpyopt
; A slot stays where moving it would break a promise, or rest on one that may be false.

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare ptr @llvm.invariant.start.p0(i64 immarg, ptr captures(none)) nosync nounwind willreturn memory(argmem: readwrite)
declare noalias ptr @malloc(i64)
declare void @build(ptr captures(none)) nounwind willreturn nosync memory(argmem: write)
declare void @change(ptr)

; CHECK-LABEL: @changeable(
; CHECK-NOT: memcpy
define void @changeable() {
  %t = alloca i32
  %home = alloca i32
  call void @build(ptr %t)
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %home, ptr align 4 %t, i64 4, i1 false)
  call void @change(ptr %home)
  ret void
}

; CHECK-LABEL: @invariant(
; CHECK: memcpy
define void @invariant() {
  %t = alloca i32
  %home = alloca i32
  call void @build(ptr %t)
  %marker = call ptr @llvm.invariant.start.p0(i64 4, ptr %t)
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %home, ptr align 4 %t, i64 4, i1 false)
  call void @change(ptr %home)
  ret void
}

; CHECK-LABEL: @never_null(
; CHECK-NOT: memcpy
define ptr @never_null(i1 %wanted) {
  %t = alloca [64 x i8], align 1
  call void @build(ptr %t)
  %box = call noundef nonnull ptr @malloc(i64 64)
  br i1 %wanted, label %copy, label %skip
copy:
  call void @llvm.memcpy.p0.p0.i64(ptr %box, ptr %t, i64 64, i1 false)
  ret ptr %box
skip:
  ret ptr null
}

; CHECK-LABEL: @poison_if_null(
; CHECK: call void @build(ptr %t)
define ptr @poison_if_null(i1 %wanted) {
  %t = alloca [64 x i8], align 1
  call void @build(ptr %t)
  %box = call nonnull ptr @malloc(i64 64)
  br i1 %wanted, label %copy, label %skip
copy:
  call void @llvm.memcpy.p0.p0.i64(ptr %box, ptr %t, i64 64, i1 false)
  ret ptr %box
skip:
  ret ptr null
}
