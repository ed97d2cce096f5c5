; RUN: %check prefetch
; RUN: memopt --passes=prefetch --stats --disable-output %s 2>&1 | FileCheck %s --check-prefix=WHY
; A loop looks ahead only while its counter shows that the later iteration will run.

; WHY-DAG: {{ }}4 prefetch - declined: the iterations cannot be counted

target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: @up_to_equal(
; CHECK: [[TESTED:%.*]] = add i64 %i, 1
; CHECK-NEXT: [[GAP:%.*]] = sub i64 %n, [[TESTED]]
; CHECK-NEXT: [[FAR:%.*]] = icmp ugt i64 [[GAP]], 31
; CHECK-NEXT: br i1 [[FAR]]
; CHECK: [[LATER:%.*]] = add i64 %i, 32
; CHECK-NEXT: [[AT:%.*]] = getelementptr i64, ptr %order, i64 [[LATER]]
; CHECK-NEXT: [[K:%.*]] = load i64, ptr [[AT]]
; CHECK-NEXT: [[SLOT:%.*]] = getelementptr i32, ptr %table, i64 [[K]]
; CHECK-NEXT: call void @llvm.prefetch.p0(ptr [[SLOT]], i32 0, i32 3, i32 1)
; CHECK-NOT: !memopt.misses
define void @up_to_equal(ptr %order, ptr %table, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i64, ptr %order, i64 %i
  %k = load i64, ptr %at
  %slot = getelementptr inbounds i32, ptr %table, i64 %k
  %v = load i32, ptr %slot, !memopt.misses !0
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop, !prof !1
exit:
  ret void
}

; CHECK-LABEL: @down_by_two(
; CHECK: [[TESTED:%.*]] = add i64 %i, -2
; CHECK-NEXT: [[GAP:%.*]] = sub i64 [[TESTED]], 0
; CHECK-NEXT: [[FAR:%.*]] = icmp ugt i64 [[GAP]], 62
; CHECK-NEXT: [[ON:%.*]] = icmp sgt i64 [[TESTED]], 0
; CHECK-NEXT: [[BOTH:%.*]] = and i1 [[ON]], [[FAR]]
; CHECK-NEXT: br i1 [[BOTH]]
; CHECK: add i64 %i, -64
; CHECK: call void @llvm.prefetch
define void @down_by_two(ptr %order, ptr %table, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ %n, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i64, ptr %order, i64 %i
  %k = load i64, ptr %at
  %slot = getelementptr inbounds i32, ptr %table, i64 %k
  %v = load i32, ptr %slot, !memopt.misses !0
  %next = add i64 %i, -2
  %more = icmp sgt i64 %next, 0
  br i1 %more, label %loop, label %exit, !prof !2
exit:
  ret void
}

; CHECK-LABEL: @away_from_bound(
; CHECK-NOT: call void @llvm.prefetch
define void @away_from_bound(ptr %order, ptr %table, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i64, ptr %order, i64 %i
  %k = load i64, ptr %at
  %slot = getelementptr inbounds i32, ptr %table, i64 %k
  %v = load i32, ptr %slot, !memopt.misses !0
  %next = add i64 %i, 1
  %more = icmp ugt i64 %next, %n
  br i1 %more, label %loop, label %exit, !prof !2
exit:
  ret void
}

; CHECK-LABEL: @until_sentinel(
; CHECK-NOT: call void @llvm.prefetch
define void @until_sentinel(ptr %order, ptr %table, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i64, ptr %order, i64 %i
  %k = load i64, ptr %at
  %slot = getelementptr inbounds i32, ptr %table, i64 %k
  %v = load i32, ptr %slot, !memopt.misses !0
  %next = add i64 %i, 1
  %more = icmp ne i32 %v, 0
  br i1 %more, label %loop, label %exit, !prof !2
exit:
  ret void
}

; CHECK-LABEL: @bound_is_reloaded(
; CHECK-NOT: call void @llvm.prefetch
define void @bound_is_reloaded(ptr %order, ptr %table, ptr %length) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i64, ptr %order, i64 %i
  %k = load i64, ptr %at
  %slot = getelementptr inbounds i32, ptr %table, i64 %k
  %v = load i32, ptr %slot, !memopt.misses !0
  %n = load i64, ptr %length
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit, !prof !2
exit:
  ret void
}

; CHECK-LABEL: @pointer_counter(
; CHECK: icmp ugt i64 {{.*}}, 248
; CHECK: [[LATER:%.*]] = getelementptr i8, ptr %at, i64 256
; CHECK-NEXT: [[NODE:%.*]] = load ptr, ptr [[LATER]]{{(, align 8)?$}}
; CHECK-NEXT: call void @llvm.prefetch.p0(ptr [[NODE]], i32 1, i32 3, i32 1)
define void @pointer_counter(ptr %first, ptr %end) {
entry:
  br label %loop
loop:
  %at = phi ptr [ %first, %entry ], [ %next, %loop ]
  %node = load ptr, ptr %at, !nonnull !{}, !noundef !{}
  store i32 0, ptr %node, !memopt.misses !0
  %next = getelementptr inbounds i8, ptr %at, i64 8
  %done = icmp eq ptr %next, %end
  br i1 %done, label %exit, label %loop, !prof !1
exit:
  ret void
}

; The last visit to the header loads nothing.
; CHECK-LABEL: @tested_at_the_top(
; CHECK-NOT: call void @llvm.prefetch
define void @tested_at_the_top(ptr %order, ptr %table, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %done = icmp eq i64 %i, %n
  br i1 %done, label %exit, label %body, !prof !1
body:
  %at = getelementptr inbounds i64, ptr %order, i64 %i
  %k = load i64, ptr %at
  %slot = getelementptr inbounds i32, ptr %table, i64 %k
  %v = load i32, ptr %slot, !memopt.misses !0
  %next = add i64 %i, 1
  br label %loop
exit:
  ret void
}

!0 = !{i64 5000, i64 10000}
!1 = !{!"branch_weights", i32 1, i32 1000}
!2 = !{!"branch_weights", i32 1000, i32 1}
