; RUN: %check gvn
; What working programs rely on, where the Language Reference would allow more.

declare noalias ptr @malloc(i64)
declare noalias ptr @arena_get(ptr, i64)
declare void @arena_clear(ptr)
declare void @opaque()
declare void @barrier() convergent nounwind
declare void @llvm.nvvm.cp.async.mbarrier.arrive(ptr) convergent nounwind memory(argmem: write)

; CHECK-LABEL: @arena_block(
; CHECK: ret i32 %v
define i32 @arena_block(ptr %arena) {
  %p = call ptr @arena_get(ptr %arena, i64 4)
  store i32 7, ptr %p
  call void @arena_clear(ptr %arena)
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @heap_block(
; CHECK: ret i32 7
define i32 @heap_block(ptr %arena) {
  %p = call ptr @malloc(i64 4)
  store i32 7, ptr %p
  call void @arena_clear(ptr %arena)
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @exposed_after_the_integer_pointer(
; CHECK: ret i32 %v
define i32 @exposed_after_the_integer_pointer(i64 %base) {
  %p = alloca i32
  %start = inttoptr i64 %base to ptr
  %bits = ptrtoint ptr %p to i64
  %rest = sub i64 %bits, %base
  %q = getelementptr i8, ptr %start, i64 %rest
  store i32 7, ptr %p
  store i32 8, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @never_exposed(
; CHECK: ret i32 7
define i32 @never_exposed(i64 %rest) {
  %p = alloca i32
  %q = getelementptr i8, ptr inttoptr (i64 16 to ptr), i64 %rest
  store i32 7, ptr %p
  store i32 8, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @restrict_across_a_gpu_barrier(
; CHECK: ret i32 %v
define i32 @restrict_across_a_gpu_barrier(ptr noalias %p) {
  store i32 7, ptr %p
  call void @barrier()
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @restrict_across_a_narrow_barrier(
; CHECK: ret i32 %v
define i32 @restrict_across_a_narrow_barrier(ptr noalias %p, ptr %state) {
  store i32 7, ptr %p
  call void @llvm.nvvm.cp.async.mbarrier.arrive(ptr %state)
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @restrict_across_a_fence(
; CHECK: ret i32 %v
define i32 @restrict_across_a_fence(ptr noalias %p) {
  store i32 7, ptr %p
  fence seq_cst
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @restrict_across_a_call(
; CHECK: ret i32 7
define i32 @restrict_across_a_call(ptr noalias %p) {
  store i32 7, ptr %p
  call void @opaque()
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @pun_at_a_variable_index(
; CHECK: ret i32 %v
define i32 @pun_at_a_variable_index(ptr %p, i64 %i) {
  %q = getelementptr float, ptr %p, i64 %i
  store i32 7, ptr %p, !tbaa !4
  store float 1.0, ptr %q, !tbaa !5
  %v = load i32, ptr %p, !tbaa !4
  ret i32 %v
}

; CHECK-LABEL: @two_pointers_of_two_types(
; CHECK: ret i32 7
define i32 @two_pointers_of_two_types(ptr %p, ptr %q) {
  store i32 7, ptr %p, !tbaa !4
  store float 1.0, ptr %q, !tbaa !5
  %v = load i32, ptr %p, !tbaa !4
  ret i32 %v
}

; CHECK-LABEL: @pun_by_a_walking_pointer(
; CHECK: ret i32 %v
define i32 @pun_by_a_walking_pointer(ptr %holder, ptr %end) {
entry:
  %p = load ptr, ptr %holder
  store i32 7, ptr %p, !tbaa !4
  br label %loop
loop:
  %q = phi ptr [ %p, %entry ], [ %next, %loop ]
  store float 1.0, ptr %q, !tbaa !5
  %next = getelementptr float, ptr %q, i64 1
  %done = icmp eq ptr %next, %end
  br i1 %done, label %exit, label %loop
exit:
  %v = load i32, ptr %p, !tbaa !4
  ret i32 %v
}

!0 = !{!"root"}
!1 = !{!"omnipotent char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"float", !1, i64 0}
!4 = !{!2, !2, i64 0}
!5 = !{!3, !3, i64 0}
