; RUN: %check prefetch
; RUN: memopt --passes=prefetch --stats --disable-output %s 2>&1 | FileCheck %s --check-prefix=WHY
; Only an indirect access that misses often in a long loop is prefetched.

; WHY-DAG: {{ }}1 prefetch - declined: few iterations miss
; WHY-DAG: {{ }}1 prefetch - declined: the loop is short
; WHY-DAG: {{ }}1 prefetch - declined: the access is not indirect
; WHY-DAG: {{ }}2 prefetch - declined: the address cannot be computed ahead
; WHY-DAG: {{ }}1 prefetch - declined: the address takes more than two loads

target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: @no_profile(
; CHECK-NOT: call void @llvm.prefetch
define void @no_profile(ptr %order, ptr %table, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i64, ptr %order, i64 %i
  %k = load i64, ptr %at
  %slot = getelementptr inbounds i32, ptr %table, i64 %k
  %v = load i32, ptr %slot
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop, !prof !1
exit:
  ret void
}

; CHECK-LABEL: @seldom_misses(
; CHECK-NOT: call void @llvm.prefetch
define void @seldom_misses(ptr %order, ptr %table, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i64, ptr %order, i64 %i
  %k = load i64, ptr %at
  %slot = getelementptr inbounds i32, ptr %table, i64 %k
  %v = load i32, ptr %slot, !memopt.misses !3
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop, !prof !1
exit:
  ret void
}

; CHECK-LABEL: @short_loop(
; CHECK-NOT: call void @llvm.prefetch
define void @short_loop(ptr %order, ptr %table, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i64, ptr %order, i64 %i
  %k = load i64, ptr %at
  %slot = getelementptr inbounds i32, ptr %table, i64 %k
  %v = load i32, ptr %slot, !memopt.misses !0
  %next = add i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %exit, !prof !4
exit:
  ret void
}

; CHECK-LABEL: @strided(
; CHECK-NOT: call void @llvm.prefetch
define void @strided(ptr %order, ptr %table, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %k = mul i64 %i, 1000
  %slot = getelementptr inbounds i32, ptr %table, i64 %k
  %v = load i32, ptr %slot, !memopt.misses !0
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop, !prof !1
exit:
  ret void
}

; CHECK-LABEL: @hashed(
; CHECK: [[K:%.*]] = urem i64 {{.*}}, %size
; CHECK-NEXT: getelementptr i32, ptr %table, i64 [[K]]
; CHECK: call void @llvm.prefetch
define void @hashed(ptr %order, ptr %table, i64 %n, i64 %size) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i64, ptr %order, i64 %i
  %key = load i64, ptr %at
  %k = urem i64 %key, %size
  %slot = getelementptr inbounds i32, ptr %table, i64 %k
  %v = load i32, ptr %slot, !memopt.misses !0
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop, !prof !1
exit:
  ret void
}

; CHECK-LABEL: @stale_divisor_may_be_zero(
; CHECK-NOT: call void @llvm.prefetch
define void @stale_divisor_may_be_zero(ptr %order, ptr %table, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i64, ptr %order, i64 %i
  %key = load i64, ptr %at
  %k = urem i64 %n, %key
  %slot = getelementptr inbounds i32, ptr %table, i64 %k
  %v = load i32, ptr %slot, !memopt.misses !0
  store i64 1, ptr %table
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop, !prof !1
exit:
  ret void
}

; CHECK-LABEL: @chases_pointers(
; CHECK-NOT: call void @llvm.prefetch
define void @chases_pointers(ptr %order, ptr %table, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %node = phi ptr [ %table, %entry ], [ %link, %loop ]
  %link = load ptr, ptr %node, !memopt.misses !0
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop, !prof !1
exit:
  ret void
}

; CHECK-LABEL: @three_levels(
; CHECK-NOT: call void @llvm.prefetch
define void @three_levels(ptr %order, ptr %table, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i64, ptr %order, i64 %i
  %k = load ptr, ptr %at
  %b = load ptr, ptr %k
  %c = load ptr, ptr %b
  %v = load i32, ptr %c, !memopt.misses !0
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop, !prof !1
exit:
  ret void
}

; CHECK-LABEL: @one_address_twice(
; CHECK: call void @llvm.prefetch
; CHECK-NOT: call void @llvm.prefetch
define void @one_address_twice(ptr %order, ptr %table, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i64, ptr %order, i64 %i
  %k = load i64, ptr %at
  %slot = getelementptr inbounds i32, ptr %table, i64 %k
  %v = load i32, ptr %slot, !memopt.misses !0
  %again = getelementptr inbounds i32, ptr %table, i64 %k
  store i32 0, ptr %again, !memopt.misses !0
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop, !prof !1
exit:
  ret void
}

; CHECK-LABEL: @malformed_mark(
; CHECK-NOT: call void @llvm.prefetch
define void @malformed_mark(ptr %order, ptr %table, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i64, ptr %order, i64 %i
  %k = load i64, ptr %at
  %slot = getelementptr inbounds i32, ptr %table, i64 %k
  %v = load i32, ptr %slot, !memopt.misses !1
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop, !prof !1
exit:
  ret void
}

!3 = !{i64 5000, i64 1000000}
!4 = !{!"branch_weights", i32 20, i32 1}
!0 = !{i64 5000, i64 10000}
!1 = !{!"branch_weights", i32 1, i32 1000}
!2 = !{!"branch_weights", i32 1000, i32 1}
