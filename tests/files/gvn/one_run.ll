; RUN: %check gvn
; What one rewrite makes possible is done in the same run.

declare void @opaque()
declare void @use(...) nomerge nosync nounwind willreturn memory(inaccessiblemem: read)
declare i1 @more() nomerge nosync nounwind willreturn memory(inaccessiblemem: read)

; The load that is added on the edge from %test has a constant address there, and folds.
; CHECK-LABEL: @blocks_on_split_edges_are_processed(
; CHECK-NOT: load
; CHECK: phi i32 {{.*}}[ 42,
; CHECK-NOT: load
; CHECK: ret i32 0
@table = constant [2 x i32] [i32 41, i32 42]
define i32 @blocks_on_split_edges_are_processed(i1 %c, i64 %i, ptr %p, i32 %x) {
entry:
  br i1 %c, label %known, label %test
known:
  store i32 %x, ptr %p
  br label %join
test:
  %element = getelementptr i32, ptr @table, i64 %i
  %is_one = icmp eq i64 %i, 1
  br i1 %is_one, label %join, label %exit
join:
  %address = phi ptr [ %p, %known ], [ %element, %test ]
  %v = load i32, ptr %address
  ret i32 %v
exit:
  ret i32 0
}

; CHECK-LABEL: @no_stale_answer_after_a_phi_becomes_uniform(
; CHECK-NOT: load
; CHECK: @use(i32 7)
define void @no_stale_answer_after_a_phi_becomes_uniform(ptr noalias %p, ptr noalias %q) {
entry:
  store i32 7, ptr %p
  br label %loop
loop:
  %target = phi ptr [ %q, %entry ], [ %next, %loop ]
  %flag = phi i1 [ true, %entry ], [ %still, %loop ]
  %v = load i32, ptr %p
  call void (...) @use(i32 %v)
  store i32 0, ptr %target
  %still = icmp eq ptr %target, %q
  %next = select i1 %flag, ptr %target, ptr %p
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @no_stale_answer_after_an_offset_folds(
; CHECK-NOT: load
; CHECK: @use(i32 7)
define void @no_stale_answer_after_an_offset_folds(ptr %p) {
entry:
  store i32 7, ptr %p
  br label %loop
loop:
  %i = phi i64 [ 1, %entry ], [ %square, %loop ]
  %v = load i32, ptr %p
  call void (...) @use(i32 %v)
  %square = mul i64 %i, %i
  %target = getelementptr i32, ptr %p, i64 %square
  store i32 0, ptr %target
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; Squaring 2 often enough gives 0.
; CHECK-LABEL: @the_offset_does_not_fold(
; CHECK-NOT: @use(i32 7)
; CHECK: load i32
define void @the_offset_does_not_fold(ptr %p) {
entry:
  store i32 7, ptr %p
  br label %loop
loop:
  %i = phi i64 [ 2, %entry ], [ %square, %loop ]
  %v = load i32, ptr %p
  call void (...) @use(i32 %v)
  %square = mul i64 %i, %i
  %target = getelementptr i32, ptr %p, i64 %square
  store i32 0, ptr %target
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @a_forwarded_pointer_frees_a_load_above_it(
; CHECK-NOT: load
; CHECK: @use(i32 7)
define void @a_forwarded_pointer_frees_a_load_above_it(ptr %p, ptr noalias %holder) {
entry:
  %beside = getelementptr i32, ptr %p, i64 1
  store ptr %beside, ptr %holder
  store i32 7, ptr %p
  br label %loop
loop:
  %v = load i32, ptr %p
  call void (...) @use(i32 %v)
  %target = load ptr, ptr %holder
  store i32 0, ptr %target
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
