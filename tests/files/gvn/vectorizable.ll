; RUN: %check gvn
; RUN: memopt --strict %s | opt -S -passes=loop-vectorize -force-vector-width=4 | FileCheck %s --check-prefix=VECTOR
; Values are carried from trip to trip only where LLVM can still vectorize the loop, or never could.

; One load is left, and its phi is a recurrence that the vectorizer knows.
; CHECK-LABEL: @window(
; CHECK: loop:
; CHECK: load
; CHECK-NOT: load
; CHECK: ret
; VECTOR-LABEL: @window(
; VECTOR: store <4 x i32>
define void @window(ptr noalias %a, ptr noalias %out, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 4, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i32, ptr %a, i64 %i
  %earlier = getelementptr inbounds i32, ptr %at, i64 -1
  %old = load i32, ptr %earlier
  %own = load i32, ptr %at
  %to = getelementptr inbounds i32, ptr %out, i64 %i
  %new = mul i32 %old, %own
  store i32 %new, ptr %to
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; Four trips can run at once, as long as the values go through memory.
; CHECK-LABEL: @four_trips_back(
; CHECK: loop:
; CHECK: load
; CHECK: ret
; VECTOR-LABEL: @four_trips_back(
; VECTOR: store <4 x i32>
define void @four_trips_back(ptr noalias %a, ptr noalias %out, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 4, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i32, ptr %a, i64 %i
  %earlier = getelementptr inbounds i32, ptr %at, i64 -4
  %old = load i32, ptr %earlier
  %new = mul i32 %old, %old
  store i32 %new, ptr %at
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; Each trip needs the last one anyway.
; CHECK-LABEL: @one_trip_back(
; CHECK: loop:
; CHECK-NOT: load
; CHECK: ret
define void @one_trip_back(ptr noalias %a, ptr noalias %out, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 4, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i32, ptr %a, i64 %i
  %earlier = getelementptr inbounds i32, ptr %at, i64 -1
  %old = load i32, ptr %earlier
  %new = mul i32 %old, %old
  store i32 %new, ptr %at
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; A vector would straddle two stores, so LLVM leaves the loop scalar, and both values may as well be in registers.
; CHECK-LABEL: @two_and_three_back(
; CHECK: loop:
; CHECK-NOT: load
; CHECK: ret
define void @two_and_three_back(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 3, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i32, ptr %a, i64 %i
  %two = getelementptr inbounds i32, ptr %at, i64 -2
  %x = load i32, ptr %two
  %three = getelementptr inbounds i32, ptr %at, i64 -3
  %y = load i32, ptr %three
  %new = mul i32 %x, %y
  store i32 %new, ptr %at
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
