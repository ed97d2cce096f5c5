; RUN: %check loop-versioning
; A test that can never pass would only add a loop that never runs.

; The first iteration reads the cell.
; CHECK-LABEL: @starts_at_the_cell(
; CHECK-NOT: icmp uge
; CHECK: ret void
define void @starts_at_the_cell(ptr %a, ptr noalias %order, i64 %k, i64 %n) {
entry:
  %cell = getelementptr i32, ptr %a, i64 0
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %slot = getelementptr i32, ptr %a, i64 %i
  %x = load i32, ptr %slot
  %old = load i32, ptr %cell
  %new = add i32 %old, %x
  store i32 %new, ptr %cell
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; The range of the masked index holds the cell.
; CHECK-LABEL: @masked_index(
; CHECK-NOT: icmp uge
; CHECK: ret void
define void @masked_index(ptr %a, ptr noalias %order, i64 %k, i64 %n) {
entry:
  %cell = getelementptr i32, ptr %a, i64 0
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr i64, ptr %order, i64 %i
  %chosen = load i64, ptr %at
  %low = and i64 %chosen, 1
  %slot = getelementptr i32, ptr %a, i64 %low
  %x = load i32, ptr %slot
  %old = load i32, ptr %cell
  %new = add i32 %old, %x
  store i32 %new, ptr %cell
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; The same, at an element of the array.
; CHECK-LABEL: @masked_index_from_an_element(
; CHECK-NOT: icmp uge
; CHECK: ret void
define void @masked_index_from_an_element(ptr %a, ptr noalias %order, i64 %k, i64 %n) {
entry:
  %cell = getelementptr i32, ptr %a, i64 %k
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr i64, ptr %order, i64 %i
  %chosen = load i64, ptr %at
  %low = and i64 %chosen, 1
  %slot = getelementptr i32, ptr %cell, i64 %low
  %x = load i32, ptr %slot
  %old = load i32, ptr %cell
  %new = add i32 %old, %x
  store i32 %new, ptr %cell
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; The loop may end before it comes to the cell.
; CHECK-LABEL: @may_stop_short(
; CHECK: icmp uge
; CHECK: ret void
define void @may_stop_short(ptr %a, ptr noalias %order, i64 %k, i64 %n) {
entry:
  %cell = getelementptr i32, ptr %a, i64 100
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %slot = getelementptr i32, ptr %a, i64 %i
  %x = load i32, ptr %slot
  %old = load i32, ptr %cell
  %new = add i32 %old, %x
  store i32 %new, ptr %cell
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; The cell may be anywhere.
; CHECK-LABEL: @unknown_element(
; CHECK: icmp uge
; CHECK: ret void
define void @unknown_element(ptr %a, ptr noalias %order, i64 %k, i64 %n) {
entry:
  %cell = getelementptr i32, ptr %a, i64 %k
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %slot = getelementptr i32, ptr %a, i64 %i
  %x = load i32, ptr %slot
  %old = load i32, ptr %cell
  %new = add i32 %old, %x
  store i32 %new, ptr %cell
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
