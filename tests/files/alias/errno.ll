; RUN: %check gvn,memcpyopt
; An allocator writes `errno`, and so does whatever calls one, although LLVM infers that they touch no visible memory.

declare noalias align 16 ptr @malloc(i64) nounwind willreturn nofree memory(inaccessiblemem: readwrite)
declare ptr @wrapper(i64) nounwind willreturn nosync nofree memory(inaccessiblemem: readwrite)
declare void @build(ptr captures(none)) nounwind willreturn nosync nofree memory(argmem: write)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

; CHECK-LABEL: @across_malloc(
; CHECK: ret i32 %why
define i32 @across_malloc(ptr %errno, i64 %n) {
  store i32 0, ptr %errno
  %block = call ptr @malloc(i64 %n)
  %why = load i32, ptr %errno
  ret i32 %why
}

; CHECK-LABEL: @across_a_wrapper(
; CHECK: ret i32 %why
define i32 @across_a_wrapper(ptr %errno, i64 %n) {
  store i32 0, ptr %errno
  %block = call ptr @wrapper(i64 %n)
  %why = load i32, ptr %errno
  ret i32 %why
}

; CHECK-LABEL: @wider_than_errno(
; CHECK: ret i64 0
define i64 @wider_than_errno(ptr %p, i64 %n) {
  store i64 0, ptr %p
  %block = call ptr @malloc(i64 %n)
  %v = load i64, ptr %p
  ret i64 %v
}

; CHECK-LABEL: @allocation_stays_below_the_reset(
; CHECK: store i32 0, ptr %errno
; CHECK-NEXT: @malloc
define ptr @allocation_stays_below_the_reset(ptr %errno) {
  %t = alloca [64 x i8], align 8
  call void @build(ptr %t)
  store i32 0, ptr %errno
  %box = call ptr @malloc(i64 64)
  call void @llvm.memcpy.p0.p0.i64(ptr %box, ptr %t, i64 64, i1 false)
  ret ptr %box
}

; CHECK-LABEL: @allocation_passes_a_wider_store(
; CHECK: @malloc
; CHECK: store i64 0, ptr %p
define ptr @allocation_passes_a_wider_store(ptr %p) {
  %t = alloca [64 x i8], align 8
  call void @build(ptr %t)
  store i64 0, ptr %p
  %box = call ptr @malloc(i64 64)
  call void @llvm.memcpy.p0.p0.i64(ptr %box, ptr %t, i64 64, i1 false)
  ret ptr %box
}
