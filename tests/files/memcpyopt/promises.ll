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

declare ptr @_Znwm(i64) nobuiltin
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)

; CHECK-LABEL: @unseen_after_a_throw(
; CHECK-NOT: memcpy
define ptr @unseen_after_a_throw(ptr noalias dead_on_unwind %out) {
  %t = alloca [64 x i8], align 1
  call void @build(ptr %t)
  store i32 1, ptr %out
  %box = call noalias noundef nonnull ptr @_Znwm(i64 64) builtin
  call void @llvm.memcpy.p0.p0.i64(ptr %box, ptr %t, i64 64, i1 false)
  ret ptr %box
}

; CHECK-LABEL: @seen_after_a_throw(
; CHECK: store i32 1
; CHECK-NEXT: @_Znwm
define ptr @seen_after_a_throw(ptr noalias %out) {
  %t = alloca [64 x i8], align 1
  call void @build(ptr %t)
  store i32 1, ptr %out
  %box = call noalias noundef nonnull ptr @_Znwm(i64 64) builtin
  call void @llvm.memcpy.p0.p0.i64(ptr %box, ptr %t, i64 64, i1 false)
  ret ptr %box
}

; CHECK-LABEL: @short_fill(
; CHECK: (ptr align 16 %p, i8 0, i64 32,
define void @short_fill(ptr %p) {
  call void @llvm.memset.p0.i64(ptr align 16 %p, i8 0, i64 1, i1 false)
  call void @llvm.memset.p0.i64(ptr align 1 %p, i8 0, i64 32, i1 false)
  ret void
}

; CHECK-LABEL: @empty_fill(
; CHECK: (ptr align 1 %p, i8 0, i64 32,
define void @empty_fill(ptr %p) {
  call void @llvm.memset.p0.i64(ptr align 16 %p, i8 0, i64 0, i1 false)
  call void @llvm.memset.p0.i64(ptr align 1 %p, i8 0, i64 32, i1 false)
  ret void
}
