; RUN: %check prefetch
; RUN: memopt --passes=prefetch --stats --disable-output %s 2>&1 | FileCheck %s --check-prefix=WHY
; Nothing may end the loop early, or make an address readable, between a look ahead and the load that it stands for.

; WHY-DAG: {{ }}5 prefetch - declined: the loop has a call
; WHY-DAG: {{ }}1 prefetch - declined: the loop may end early
; WHY-DAG: {{ }}1 prefetch - declined: an inner loop may not end

target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: @pure_call(
; CHECK: call void @llvm.prefetch
define void @pure_call(ptr %order, ptr %table, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i64, ptr %order, i64 %i
  %k = load i64, ptr %at
  %slot = getelementptr inbounds i32, ptr %table, i64 %k
  %v = load i32, ptr %slot, !memopt.misses !0
  call void @pure()
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop, !prof !1
exit:
  ret void
}

; CHECK-LABEL: @call_may_not_return(
; CHECK-NOT: call void @llvm.prefetch
define void @call_may_not_return(ptr %order, ptr %table, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i64, ptr %order, i64 %i
  %k = load i64, ptr %at
  %slot = getelementptr inbounds i32, ptr %table, i64 %k
  %v = load i32, ptr %slot, !memopt.misses !0
  call void @may_exit()
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop, !prof !1
exit:
  ret void
}

; CHECK-LABEL: @call_may_remap(
; CHECK-NOT: call void @llvm.prefetch
define void @call_may_remap(ptr %order, ptr %table, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i64, ptr %order, i64 %i
  %k = load i64, ptr %at
  %slot = getelementptr inbounds i32, ptr %table, i64 %k
  %v = load i32, ptr %slot, !memopt.misses !0
  call void @may_remap()
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop, !prof !1
exit:
  ret void
}

; CHECK-LABEL: @hears_from_a_thread(
; CHECK-NOT: call void @llvm.prefetch
define void @hears_from_a_thread(ptr %order, ptr %table, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i64, ptr %order, i64 %i
  %k = load i64, ptr %at
  %slot = getelementptr inbounds i32, ptr %table, i64 %k
  %v = load i32, ptr %slot, !memopt.misses !0
  %ready = load atomic i32, ptr %table acquire, align 4
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop, !prof !1
exit:
  ret void
}

; CHECK-LABEL: @early_exit(
; CHECK-NOT: call void @llvm.prefetch
define void @early_exit(ptr %order, ptr %table, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %at = getelementptr inbounds i64, ptr %order, i64 %i
  %k = load i64, ptr %at
  %slot = getelementptr inbounds i32, ptr %table, i64 %k
  %v = load i32, ptr %slot, !memopt.misses !0
  %found = icmp eq i32 %v, 0
  br i1 %found, label %exit, label %latch, !prof !1
latch:
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop, !prof !1
exit:
  ret void
}

; CHECK-LABEL: @call_ruled_out(
; CHECK: [[FROZEN:%.*]] = freeze i1 %verbose
; CHECK-NEXT: [[QUIET:%.*]] = xor i1 [[FROZEN]], true
; CHECK: [[GO:%.*]] = select i1 [[QUIET]], i1 {{.*}}, i1 false
; CHECK-NEXT: br i1 [[GO]]
; CHECK: call void @llvm.prefetch
define void @call_ruled_out(ptr %order, ptr %table, i64 %n, i1 %verbose) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %at = getelementptr inbounds i64, ptr %order, i64 %i
  %k = load i64, ptr %at
  %slot = getelementptr inbounds i32, ptr %table, i64 %k
  %v = load i32, ptr %slot, !memopt.misses !0
  br i1 %verbose, label %aside, label %latch, !prof !1
aside:
  call void @may_exit()
  br label %latch
latch:
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop, !prof !1
exit:
  ret void
}

; CHECK-LABEL: @call_not_ruled_out(
; CHECK-NOT: call void @llvm.prefetch
define void @call_not_ruled_out(ptr %order, ptr %table, i64 %n, i1 %verbose) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %at = getelementptr inbounds i64, ptr %order, i64 %i
  %k = load i64, ptr %at
  %slot = getelementptr inbounds i32, ptr %table, i64 %k
  %v = load i32, ptr %slot, !memopt.misses !0
  br i1 %verbose, label %aside, label %latch, !prof !2
aside:
  call void @may_exit()
  br label %latch
latch:
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop, !prof !1
exit:
  ret void
}

; CHECK-LABEL: @call_is_only_rare(
; CHECK-NOT: call void @llvm.prefetch
define void @call_is_only_rare(ptr %order, ptr %table, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %at = getelementptr inbounds i64, ptr %order, i64 %i
  %k = load i64, ptr %at
  %slot = getelementptr inbounds i32, ptr %table, i64 %k
  %v = load i32, ptr %slot, !memopt.misses !0
  %odd = trunc i32 %v to i1
  br i1 %odd, label %aside, label %latch, !prof !1
aside:
  call void @may_exit()
  br label %latch
latch:
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop, !prof !1
exit:
  ret void
}

; CHECK-LABEL: @inner_loop_counts(
; CHECK: call void @llvm.prefetch
define void @inner_loop_counts(ptr %order, ptr %table, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %at = getelementptr inbounds i64, ptr %order, i64 %i
  %k = load i64, ptr %at
  %slot = getelementptr inbounds i32, ptr %table, i64 %k
  %v = load i32, ptr %slot, !memopt.misses !0
  br label %inner
inner:
  %j = phi i64 [ 0, %loop ], [ %j.next, %inner ]
  %j.next = add i64 %j, 1
  %j.done = icmp eq i64 %j.next, %k
  br i1 %j.done, label %latch, label %inner
latch:
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop, !prof !1
exit:
  ret void
}

; CHECK-LABEL: @inner_loop_must_progress(
; CHECK: call void @llvm.prefetch
define void @inner_loop_must_progress(ptr %order, ptr %table, i64 %n) mustprogress {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %at = getelementptr inbounds i64, ptr %order, i64 %i
  %k = load i64, ptr %at
  %slot = getelementptr inbounds i32, ptr %table, i64 %k
  %v = load i32, ptr %slot, !memopt.misses !0
  br label %inner
inner:
  %j = phi i64 [ 0, %loop ], [ %j.next, %inner ]
  %j.next = add i64 %j, 2
  %j.done = icmp eq i64 %j.next, %k
  br i1 %j.done, label %latch, label %inner
latch:
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop, !prof !1
exit:
  ret void
}

; CHECK-LABEL: @inner_loop_may_miss_its_bound(
; CHECK-NOT: call void @llvm.prefetch
define void @inner_loop_may_miss_its_bound(ptr %order, ptr %table, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %at = getelementptr inbounds i64, ptr %order, i64 %i
  %k = load i64, ptr %at
  %slot = getelementptr inbounds i32, ptr %table, i64 %k
  %v = load i32, ptr %slot, !memopt.misses !0
  br label %inner
inner:
  %j = phi i64 [ 0, %loop ], [ %j.next, %inner ]
  %j.next = add i64 %j, 2
  %j.done = icmp eq i64 %j.next, %k
  br i1 %j.done, label %latch, label %inner
latch:
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop, !prof !1
exit:
  ret void
}

declare void @pure() nounwind willreturn memory(none)
declare void @may_exit() nounwind memory(none)
declare void @may_remap() nounwind willreturn nosync memory(inaccessiblemem: readwrite)

!0 = !{i64 5000, i64 10000}
!1 = !{!"branch_weights", i32 1, i32 1000}
!2 = !{!"branch_weights", i32 1000, i32 1}
