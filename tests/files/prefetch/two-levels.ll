; RUN: %check prefetch
; RUN: memopt --passes=prefetch --stats --disable-output %s 2>&1 | FileCheck %s --check-prefix=WHY
; A second look-ahead load needs an index that cannot change, and must be one that every iteration makes.

; WHY-DAG: {{ }}5 prefetch - declined: the index may change
; WHY-DAG: {{ }}1 prefetch - declined: not every iteration loads the index

target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: @index_is_not_written(
; CHECK: icmp ugt i64 {{.*}}, 63
; CHECK: add i64 %i, 64
; CHECK: [[SLOT:%.*]] = getelementptr i64, ptr %start
; CHECK-NEXT: call void @llvm.prefetch.p0(ptr [[SLOT]]
; CHECK-NEXT: add i64 %i, 32
; CHECK: [[AT:%.*]] = getelementptr i64, ptr %start
; CHECK-NEXT: [[FIRST:%.*]] = load i64, ptr [[AT]]
; CHECK-NEXT: [[EDGE:%.*]] = getelementptr i32, ptr %edges, i64 [[FIRST]]
; CHECK-NEXT: call void @llvm.prefetch.p0(ptr [[EDGE]]
define void @index_is_not_written(ptr %order, ptr %start, ptr %edges, ptr noalias %out, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i64, ptr %order, i64 %i
  %k = load i64, ptr %at
  %start.at = getelementptr inbounds i64, ptr %start, i64 %k
  %first = load i64, ptr %start.at, !memopt.misses !0
  %edge.at = getelementptr inbounds i32, ptr %edges, i64 %first
  %edge = load i32, ptr %edge.at, !memopt.misses !0
  store i32 %edge, ptr %out
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop, !prof !1
exit:
  ret void
}

; CHECK-LABEL: @index_may_be_written(
; CHECK: [[SLOT:%.*]] = getelementptr i64, ptr %start
; CHECK-NEXT: call void @llvm.prefetch.p0(ptr [[SLOT]]
; CHECK-NEXT: br label
define void @index_may_be_written(ptr %order, ptr %start, ptr %edges, ptr %out, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i64, ptr %order, i64 %i
  %k = load i64, ptr %at
  %start.at = getelementptr inbounds i64, ptr %start, i64 %k
  %first = load i64, ptr %start.at, !memopt.misses !0
  %edge.at = getelementptr inbounds i32, ptr %edges, i64 %first
  %edge = load i32, ptr %edge.at, !memopt.misses !0
  store i32 %edge, ptr %out
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop, !prof !1
exit:
  ret void
}

; No iteration writes the index that it reads itself.
; CHECK-LABEL: @later_index_is_written(
; CHECK: [[SLOT:%.*]] = getelementptr i64, ptr %start
; CHECK-NEXT: call void @llvm.prefetch.p0(ptr [[SLOT]]
; CHECK-NEXT: br label
define void @later_index_is_written(ptr %order, ptr %start, ptr %edges, ptr %out, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i64, ptr %order, i64 %i
  %k = load i64, ptr %at
  %start.at = getelementptr inbounds i64, ptr %start, i64 %k
  %first = load i64, ptr %start.at, !memopt.misses !0
  %edge.at = getelementptr inbounds i32, ptr %edges, i64 %first
  %edge = load i32, ptr %edge.at, !memopt.misses !0
  %after = getelementptr inbounds i64, ptr %at, i64 1
  store i64 0, ptr %after
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop, !prof !1
exit:
  ret void
}

; What it gives is only prefetched.
; CHECK-LABEL: @second_load_may_be_stale(
; CHECK: icmp ugt i64 {{.*}}, 63
; CHECK: add i64 %i, 64
; CHECK: [[SLOT:%.*]] = getelementptr i64, ptr %start
; CHECK-NEXT: call void @llvm.prefetch.p0(ptr [[SLOT]]
; CHECK-NEXT: add i64 %i, 32
; CHECK: [[AT:%.*]] = getelementptr i64, ptr %start
; CHECK-NEXT: [[FIRST:%.*]] = load i64, ptr [[AT]]
; CHECK-NEXT: [[EDGE:%.*]] = getelementptr i32, ptr %edges, i64 [[FIRST]]
; CHECK-NEXT: call void @llvm.prefetch.p0(ptr [[EDGE]]
define void @second_load_may_be_stale(ptr noalias %order, ptr %start, ptr %edges, ptr %out, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i64, ptr %order, i64 %i
  %k = load i64, ptr %at
  %start.at = getelementptr inbounds i64, ptr %start, i64 %k
  %first = load i64, ptr %start.at, !memopt.misses !0
  %edge.at = getelementptr inbounds i32, ptr %edges, i64 %first
  %edge = load i32, ptr %edge.at, !memopt.misses !0
  store i64 0, ptr %start.at
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop, !prof !1
exit:
  ret void
}

; CHECK-LABEL: @second_load_is_conditional(
; CHECK: [[SLOT:%.*]] = getelementptr i64, ptr %start
; CHECK-NEXT: call void @llvm.prefetch.p0(ptr [[SLOT]]
; CHECK-NEXT: br label
define void @second_load_is_conditional(ptr %order, ptr %start, ptr %edges, ptr %out, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %at = getelementptr inbounds i64, ptr %order, i64 %i
  %k = load i64, ptr %at
  %valid = icmp sge i64 %k, 0
  br i1 %valid, label %aside, label %latch
aside:
  %start.at = getelementptr inbounds i64, ptr %start, i64 %k
  %first = load i64, ptr %start.at, !memopt.misses !0
  %edge.at = getelementptr inbounds i32, ptr %edges, i64 %first
  %edge = load i32, ptr %edge.at, !memopt.misses !0
  br label %latch
latch:
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop, !prof !1
exit:
  ret void
}

; CHECK-LABEL: @index_is_frozen(
; CHECK: [[SLOT:%.*]] = getelementptr i64, ptr %start
; CHECK-NEXT: call void @llvm.prefetch.p0(ptr [[SLOT]]
; CHECK-NEXT: br label
define void @index_is_frozen(ptr %order, ptr %start, ptr %edges, ptr %out, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i64, ptr %order, i64 %i
  %raw = load i64, ptr %at
  %k = freeze i64 %raw
  %start.at = getelementptr inbounds i64, ptr %start, i64 %k
  %first = load i64, ptr %start.at, !memopt.misses !0
  %edge.at = getelementptr inbounds i32, ptr %edges, i64 %first
  %edge = load i32, ptr %edge.at, !memopt.misses !0
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop, !prof !1
exit:
  ret void
}

; CHECK-LABEL: @index_is_chosen(
; CHECK: [[SLOT:%.*]] = getelementptr i64, ptr %start
; CHECK-NEXT: call void @llvm.prefetch.p0(ptr [[SLOT]]
; CHECK-NEXT: br label
define void @index_is_chosen(ptr %order, ptr %start, ptr %edges, ptr %out, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %join ]
  %at = getelementptr inbounds i64, ptr %order, i64 %i
  %raw = load i64, ptr %at
  %valid = icmp sge i64 %raw, 0
  br i1 %valid, label %join, label %fix, !prof !2
fix:
  br label %join
join:
  %k = phi i64 [ %raw, %loop ], [ 0, %fix ]
  %start.at = getelementptr inbounds i64, ptr %start, i64 %k
  %first = load i64, ptr %start.at, !memopt.misses !0
  %edge.at = getelementptr inbounds i32, ptr %edges, i64 %first
  %edge = load i32, ptr %edge.at, !memopt.misses !0
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop, !prof !1
exit:
  ret void
}

; CHECK-LABEL: @row_of_an_inner_loop(
; CHECK: [[SLOT:%.*]] = getelementptr i64, ptr %start
; CHECK-NEXT: call void @llvm.prefetch.p0(ptr [[SLOT]]
; CHECK: [[AT:%.*]] = getelementptr i64, ptr %start
; CHECK-NEXT: [[FIRST:%.*]] = load i64, ptr [[AT]]
; CHECK-NEXT: [[EDGE:%.*]] = getelementptr i32, ptr %edges, i64 [[FIRST]]
; CHECK-NEXT: call void @llvm.prefetch.p0(ptr [[EDGE]]
define void @row_of_an_inner_loop(ptr %order, ptr %start, ptr %edges, ptr %out, i64 %n) mustprogress {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %at = getelementptr inbounds i64, ptr %order, i64 %i
  %k = load i64, ptr %at
  %start.at = getelementptr inbounds i64, ptr %start, i64 %k
  %first = load i64, ptr %start.at, !memopt.misses !0
  br label %inner
inner:
  %j = phi i64 [ %first, %loop ], [ %j.next, %inner ]
  %edge.at = getelementptr inbounds i32, ptr %edges, i64 %j
  %edge = load i32, ptr %edge.at, !memopt.misses !0
  %j.next = add i64 %j, 1
  %j.done = icmp eq i32 %edge, 0
  br i1 %j.done, label %latch, label %inner
latch:
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop, !prof !1
exit:
  ret void
}

; CHECK-LABEL: @written_through_the_counter(
; CHECK-NOT: call void @llvm.prefetch
define void @written_through_the_counter(ptr %nodes, ptr %end, ptr %other) {
entry:
  br label %loop
loop:
  %at = phi ptr [ %nodes, %entry ], [ %next, %loop ]
  %node = load ptr, ptr %at
  %child = load ptr, ptr %node
  %value = load i32, ptr %child, !memopt.misses !0
  %next = getelementptr inbounds i8, ptr %at, i64 8
  store ptr %other, ptr %next
  %done = icmp eq ptr %next, %end
  br i1 %done, label %exit, label %loop, !prof !1
exit:
  ret void
}

!0 = !{i64 5000, i64 10000}
!1 = !{!"branch_weights", i32 1, i32 1000}
!2 = !{!"branch_weights", i32 1000, i32 1}
