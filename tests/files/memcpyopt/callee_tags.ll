; RUN: %check memcpyopt
; An untagged copy may change a type. A callee's accesses keep their tags, so they cannot be moved to the other end.

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare noalias ptr @malloc(i64)

define internal i32 @get_bytes(ptr %p) {
  %v = load i32, ptr %p
  ret i32 %v
}

define internal i32 @get_int(ptr %p) {
  %v = load i32, ptr %p, !tbaa !2
  ret i32 %v
}

define internal void @set_bytes(ptr %p) {
  store i32 1, ptr %p, align 1
  ret void
}

define internal void @set_int(ptr %p) {
  store i32 1, ptr %p, align 1, !tbaa !2
  ret void
}

; CHECK-LABEL: @untyped_callee(
; CHECK: @get_bytes(ptr %p)
define i32 @untyped_callee(ptr %p) {
  %t = alloca i32
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %t, ptr align 4 %p, i64 4, i1 false)
  %v = call i32 @get_bytes(ptr %t)
  ret i32 %v
}

; CHECK-LABEL: @typed_copy(
; CHECK: @get_int(ptr %p)
define i32 @typed_copy(ptr %p) {
  %t = alloca i32
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %t, ptr align 4 %p, i64 4, i1 false), !tbaa !2
  %v = call i32 @get_int(ptr %t)
  ret i32 %v
}

; CHECK-LABEL: @punning_copy(
; CHECK: @get_int(ptr %t)
define i32 @punning_copy(ptr %p) {
  %t = alloca i32
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %t, ptr align 4 %p, i64 4, i1 false)
  %v = call i32 @get_int(ptr %t)
  ret i32 %v
}

; CHECK-LABEL: @untyped_box(
; CHECK-NOT: memcpy
define ptr @untyped_box() {
  %t = alloca i32, align 1
  call void @set_bytes(ptr %t)
  %box = call ptr @malloc(i64 4)
  call void @llvm.memcpy.p0.p0.i64(ptr %box, ptr %t, i64 4, i1 false)
  ret ptr %box
}

; CHECK-LABEL: @punning_box(
; CHECK: @set_int(ptr %t)
define ptr @punning_box() {
  %t = alloca i32, align 1
  call void @set_int(ptr %t)
  %box = call ptr @malloc(i64 4)
  call void @llvm.memcpy.p0.p0.i64(ptr %box, ptr %t, i64 4, i1 false)
  ret ptr %box
}

; CHECK-LABEL: @out_and_back(
; CHECK: call void @llvm.mem
define i32 @out_and_back(ptr %p) {
  %t = alloca i32
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %t, ptr align 4 %p, i64 4, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %p, ptr align 4 %t, i64 4, i1 false)
  %v = call i32 @get_int(ptr %p)
  ret i32 %v
}

!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!1, !1, i64 0}
