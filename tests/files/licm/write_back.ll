; RUN: %check licm,gvn
; Stores wait for the loop's exits and its rare calls, and no store is made that the program would not have made.

declare void @grow(ptr) nounwind

; On the first trip nothing is pending at the call, and the memory may be read-only or another thread's.
; CHECK-LABEL: @push(
; CHECK: loop:
; CHECK: [[PENDING:%.*]] = phi i1 [ false, %entry ], [ true, %append ]
; CHECK-NOT: {{load|store}}
; CHECK: full:
; CHECK-NEXT: br i1 [[PENDING]], label %[[WRITE:.*]], label %[[CALL:.*]]
; CHECK: [[WRITE]]:
; CHECK-NEXT: store i64 {{.*}}, ptr %at
; CHECK: [[CALL]]:
; CHECK-NEXT: call void @grow
; CHECK: append:
; CHECK-NOT: {{load|store i64}}
; CHECK: exit:
; CHECK-NEXT: store i64 %longer, ptr %at
define void @push(ptr %list, ptr noalias %buffer, i64 %room, i64 %n) {
entry:
  %at = getelementptr inbounds i8, ptr %list, i64 8
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %append ]
  %length = load i64, ptr %at, !tbaa !5
  %is_full = icmp eq i64 %length, %room
  br i1 %is_full, label %full, label %append, !prof !0
full:
  call void @grow(ptr %list)
  br label %append
append:
  %count = load i64, ptr %at, !tbaa !5
  %slot = getelementptr i32, ptr %buffer, i64 %count
  store i32 7, ptr %slot, !tbaa !7
  %longer = add i64 %count, 1
  store i64 %longer, ptr %at, !tbaa !5
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; Without `inbounds`, %list itself may point outside the object.
; CHECK-LABEL: @step_may_enter_the_object(
; CHECK-NOT: load ptr
; CHECK: use:
; CHECK-NEXT: load ptr, ptr %list
define ptr @step_may_enter_the_object(ptr %list, i64 %n) {
entry:
  %at = getelementptr i8, ptr %list, i64 8
  %length = load i64, ptr %at
  br label %loop
loop:
  %i = phi i64 [ %length, %entry ], [ %next, %use ]
  %done = icmp eq i64 %i, %n
  br i1 %done, label %exit, label %use
use:
  %buffer = load ptr, ptr %list
  %step = ptrtoint ptr %buffer to i64
  %next = add i64 %i, %step
  br label %loop
exit:
  ret ptr null
}

; The program has stored there already, so storing again needs no flag.
; CHECK-LABEL: @stored_before(
; CHECK-NOT: phi i1
; CHECK: exit:
; CHECK-NEXT: store i64
; CHECK-NEXT: ret
define void @stored_before(ptr %p, i64 %n) {
entry:
  store i64 0, ptr %p
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %done = icmp eq i64 %i, %n
  br i1 %done, label %exit, label %body
body:
  store i64 %i, ptr %p
  %next = add i64 %i, 1
  br label %loop
exit:
  ret void
}

; CHECK-LABEL: @handed_over_since(
; CHECK: [[PENDING:%.*]] = phi i1
; CHECK: exit:
; CHECK-NEXT: br i1 [[PENDING]]
define void @handed_over_since(ptr %p, i64 %n) {
entry:
  store i64 0, ptr %p
  fence release
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %done = icmp eq i64 %i, %n
  br i1 %done, label %exit, label %body
body:
  store i64 %i, ptr %p
  %next = add i64 %i, 1
  br label %loop
exit:
  ret void
}

; If the tagged store never runs, the other may be to the same bytes, and the first value must not be put back.
; CHECK-LABEL: @tag_of_a_store_that_may_not_run(
; CHECK: then:
; CHECK-NEXT: store i64 %i
; CHECK: exit:
; CHECK-NOT: store
; CHECK: ret
define i64 @tag_of_a_store_that_may_not_run(i64 %k, i64 %n, i1 %c) {
entry:
  %p = alloca [8 x i64]
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %q = getelementptr i32, ptr %p, i64 %i
  %old = load i32, ptr %q, !tbaa !7
  %new = add i32 %old, 1
  store i32 %new, ptr %q, !tbaa !7
  br i1 %c, label %then, label %latch
then:
  store i64 %i, ptr %p, !tbaa !5
  br label %latch
latch:
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  %result = load i64, ptr %p
  ret i64 %result
}

!0 = !{!"branch_weights", i32 1, i32 2000}
!1 = !{!"root"}
!2 = !{!"long", !1, i64 0}
!3 = !{!"pointer", !1, i64 0}
!4 = !{!"list", !3, i64 0, !2, i64 8}
!5 = !{!4, !2, i64 8}
!6 = !{!4, !3, i64 0}
!7 = !{!8, !8, i64 0}
!8 = !{!"int", !1, i64 0}
