; RUN: %check memcpyopt
; A value that is built on the stack and then moved to a new heap block is built in the block.

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare noalias align 16 ptr @malloc(i64) nounwind willreturn
declare noalias ptr @calloc(i64, i64) nounwind willreturn
declare void @build(ptr captures(none)) nounwind willreturn nosync memory(argmem: write)
declare void @build_or_throw(ptr captures(none)) nosync memory(argmem: write)

; If the allocation fails, the slot is still there to build in. The store's tags were about the slot.
; CHECK-LABEL: @boxed(
; CHECK: %box = call ptr @malloc
; CHECK-NEXT: [[FAILED:%.*]] = icmp eq ptr %box, null
; CHECK-NEXT: [[HOME:%.*]] = select i1 [[FAILED]], ptr %t, ptr %box
; CHECK-NEXT: call void @build(ptr [[HOME]])
; CHECK-NEXT: store i32 5, ptr [[HOME]], align 4{{$}}
; CHECK-NOT: memcpy
define ptr @boxed() {
  %t = alloca [64 x i8], align 8
  call void @build(ptr %t)
  store i32 5, ptr %t, align 4, !tbaa !2, !alias.scope !5
  %box = call ptr @malloc(i64 64)
  %is_null = icmp eq ptr %box, null
  br i1 %is_null, label %done, label %move
move:
  call void @llvm.memcpy.p0.p0.i64(ptr %box, ptr %t, i64 64, i1 false), !tbaa !2
  br label %done
done:
  ret ptr %box
}

; CHECK-LABEL: @builder_may_throw(
; CHECK: call void @build_or_throw(ptr %t)
; CHECK-NEXT: malloc
define ptr @builder_may_throw() {
  %t = alloca [64 x i8], align 8
  call void @build_or_throw(ptr %t)
  %box = call ptr @malloc(i64 64)
  call void @llvm.memcpy.p0.p0.i64(ptr %box, ptr %t, i64 64, i1 false)
  ret ptr %box
}

; CHECK-LABEL: @not_always_allocated(
; CHECK: call void @build(ptr %t)
; CHECK: malloc
define ptr @not_always_allocated(i1 %c) {
  %t = alloca [64 x i8], align 8
  call void @build(ptr %t)
  br i1 %c, label %move, label %skip
move:
  %box = call ptr @malloc(i64 64)
  call void @llvm.memcpy.p0.p0.i64(ptr %box, ptr %t, i64 64, i1 false)
  ret ptr %box
skip:
  ret ptr null
}

; CHECK-LABEL: @block_is_smaller(
; CHECK: call void @build(ptr %t)
; CHECK-NEXT: malloc
define ptr @block_is_smaller() {
  %t = alloca [64 x i8], align 8
  call void @build(ptr %t)
  %box = call ptr @malloc(i64 32)
  call void @llvm.memcpy.p0.p0.i64(ptr %box, ptr %t, i64 32, i1 false)
  ret ptr %box
}

; CHECK-LABEL: @rest_must_be_zero(
; CHECK: call void @build(ptr %t)
; CHECK-NEXT: calloc
define ptr @rest_must_be_zero() {
  %t = alloca [64 x i8], align 8
  call void @build(ptr %t)
  %box = call ptr @calloc(i64 1, i64 64)
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %box, ptr %t, i64 32, i1 false)
  ret ptr %box
}

; CHECK-LABEL: @written_before_the_copy(
; CHECK: call void @build(ptr %t)
; CHECK-NEXT: malloc
define ptr @written_before_the_copy() {
  %t = alloca [64 x i8], align 8
  call void @build(ptr %t)
  %box = call ptr @malloc(i64 64)
  store i8 1, ptr %box
  call void @llvm.memcpy.p0.p0.i64(ptr %box, ptr %t, i64 64, i1 false)
  ret ptr %box
}

!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!1, !1, i64 0}
!3 = distinct !{!3}
!4 = distinct !{!4, !3}
!5 = !{!4}
