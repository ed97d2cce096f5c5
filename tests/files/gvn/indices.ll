; RUN: %check gvn,licm
; Branches and loop counters tell elements of one array apart.

; CHECK-LABEL: @unequal(
; CHECK: ret i32 1
define i32 @unequal(ptr %p, i64 %i, i64 %j) {
  %test = icmp ne i64 %i, %j
  br i1 %test, label %then, label %else
then:
  %a = getelementptr inbounds i32, ptr %p, i64 %i
  %b = getelementptr inbounds i32, ptr %p, i64 %j
  store i32 1, ptr %a
  store i32 2, ptr %b
  %again = load i32, ptr %a
  ret i32 %again
else:
  ret i32 0
}

; CHECK-LABEL: @may_be_equal(
; CHECK: ret i32 %again
define i32 @may_be_equal(ptr %p, i64 %i, i64 %j) {
  %test = icmp ule i64 %i, %j
  br i1 %test, label %then, label %else
then:
  %a = getelementptr inbounds i32, ptr %p, i64 %i
  %b = getelementptr inbounds i32, ptr %p, i64 %j
  store i32 1, ptr %a
  store i32 2, ptr %b
  %again = load i32, ptr %a
  ret i32 %again
else:
  ret i32 0
}

; The indices may differ by 2^62.
; CHECK-LABEL: @product_may_wrap(
; CHECK: ret i32 %again
define i32 @product_may_wrap(ptr %p, i64 %i, i64 %j) {
  %test = icmp ne i64 %i, %j
  br i1 %test, label %then, label %else
then:
  %a = getelementptr i32, ptr %p, i64 %i
  %b = getelementptr inbounds i32, ptr %p, i64 %j
  store i32 1, ptr %a
  store i32 2, ptr %b
  %again = load i32, ptr %a
  ret i32 %again
else:
  ret i32 0
}

; CHECK-LABEL: @narrow_indices_cannot_wrap(
; CHECK: ret i32 1
define i32 @narrow_indices_cannot_wrap(ptr %p, i32 %i, i32 %j) {
  %test = icmp ult i32 %i, %j
  br i1 %test, label %then, label %else
then:
  %a = getelementptr i32, ptr %p, i32 %i
  %b = getelementptr i32, ptr %p, i32 %j
  store i32 1, ptr %a
  store i32 2, ptr %b
  %again = load i32, ptr %a
  ret i32 %again
else:
  ret i32 0
}

; CHECK-LABEL: @wide_store_below(
; CHECK: ret i32 %again
define i32 @wide_store_below(ptr %p, i64 %i, i64 %j) {
  %test = icmp sgt i64 %i, %j
  br i1 %test, label %then, label %else
then:
  %a = getelementptr inbounds i32, ptr %p, i64 %i
  %b = getelementptr inbounds i32, ptr %p, i64 %j
  store i32 1, ptr %a
  store i64 2, ptr %b
  %again = load i32, ptr %a
  ret i32 %again
else:
  ret i32 0
}

; CHECK-LABEL: @wide_store_above(
; CHECK: ret i32 1
define i32 @wide_store_above(ptr %p, i64 %i, i64 %j) {
  %test = icmp slt i64 %i, %j
  br i1 %test, label %then, label %else
then:
  %a = getelementptr inbounds i32, ptr %p, i64 %i
  %b = getelementptr inbounds i32, ptr %p, i64 %j
  store i32 1, ptr %a
  store i64 2, ptr %b
  %again = load i32, ptr %a
  ret i32 %again
else:
  ret i32 0
}

; As an index, %j may be -1.
; CHECK-LABEL: @unsigned_order_of_signed_indices(
; CHECK: ret i32 %again
define i32 @unsigned_order_of_signed_indices(ptr %p, i64 %i, i64 %j) {
  %test = icmp ult i64 %i, %j
  br i1 %test, label %then, label %else
then:
  %a = getelementptr inbounds i32, ptr %p, i64 %i
  %b = getelementptr inbounds i32, ptr %p, i64 %j
  store i32 1, ptr %a
  store i64 2, ptr %b
  %again = load i32, ptr %a
  ret i32 %again
else:
  ret i32 0
}

; CHECK-LABEL: @field_after_checked_array(
; CHECK: ret i32 1
define i32 @field_after_checked_array(ptr %p, i64 %j) {
  %test = icmp ult i64 %j, 16
  br i1 %test, label %then, label %else
then:
  %a = getelementptr i8, ptr %p, i64 64
  %b = getelementptr i32, ptr %p, i64 %j
  store i32 1, ptr %a
  store i32 2, ptr %b
  %again = load i32, ptr %a
  ret i32 %again
else:
  ret i32 0
}

; CHECK-LABEL: @check_is_one_too_wide(
; CHECK: ret i32 %again
define i32 @check_is_one_too_wide(ptr %p, i64 %j) {
  %test = icmp ule i64 %j, 16
  br i1 %test, label %then, label %else
then:
  %a = getelementptr i8, ptr %p, i64 64
  %b = getelementptr i32, ptr %p, i64 %j
  store i32 1, ptr %a
  store i32 2, ptr %b
  %again = load i32, ptr %a
  ret i32 %again
else:
  ret i32 0
}

; CHECK-LABEL: @test_does_not_dominate(
; CHECK: ret i32 %again
define i32 @test_does_not_dominate(ptr %p, i64 %i, i64 %j) {
  %test = icmp ne i64 %i, %j
  br i1 %test, label %join, label %else
else:
  store i32 0, ptr %p
  br label %join
join:
  %a = getelementptr inbounds i32, ptr %p, i64 %i
  %b = getelementptr inbounds i32, ptr %p, i64 %j
  store i32 1, ptr %a
  store i32 2, ptr %b
  %again = load i32, ptr %a
  ret i32 %again
}

; CHECK-LABEL: @counts_away(
; CHECK: load i32, ptr %pivot
; CHECK: loop:
define void @counts_away(ptr %p, i64 %k, i64 %n) {
entry:
  %pivot = getelementptr inbounds i32, ptr %p, i64 %k
  %start = add nsw i64 %k, 1
  %enters = icmp slt i64 %start, %n
  br i1 %enters, label %loop, label %exit
loop:
  %j = phi i64 [ %start, %entry ], [ %next, %loop ]
  %old = load i32, ptr %pivot
  %new = add i32 %old, 1
  %element = getelementptr inbounds i32, ptr %p, i64 %j
  store i32 %new, ptr %element
  %next = add nsw i64 %j, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; CHECK-LABEL: @counts_towards(
; CHECK: loop:
; CHECK: load i32, ptr %pivot
define void @counts_towards(ptr %p, i64 %k, i64 %n) {
entry:
  %pivot = getelementptr inbounds i32, ptr %p, i64 %k
  %start = add nsw i64 %k, 1
  %enters = icmp sgt i64 %start, %n
  br i1 %enters, label %loop, label %exit
loop:
  %j = phi i64 [ %start, %entry ], [ %next, %loop ]
  %old = load i32, ptr %pivot
  %new = add i32 %old, 1
  %element = getelementptr inbounds i32, ptr %p, i64 %j
  store i32 %new, ptr %element
  %next = add nsw i64 %j, -1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; CHECK-LABEL: @counter_may_wrap(
; CHECK: loop:
; CHECK: load i32, ptr %pivot
define void @counter_may_wrap(ptr %p, i64 %k, i64 %n) {
entry:
  %pivot = getelementptr inbounds i32, ptr %p, i64 %k
  %start = add nsw i64 %k, 1
  %enters = icmp ne i64 %start, %n
  br i1 %enters, label %loop, label %exit
loop:
  %j = phi i64 [ %start, %entry ], [ %next, %loop ]
  %old = load i32, ptr %pivot
  %new = add i32 %old, 1
  %element = getelementptr inbounds i32, ptr %p, i64 %j
  store i32 %new, ptr %element
  %next = add i64 %j, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; CHECK-LABEL: @stops_short(
; CHECK: load i32, ptr %pivot
; CHECK: loop:
define void @stops_short(ptr %p, i64 %k, i64 %n) {
entry:
  %pivot = getelementptr inbounds i32, ptr %p, i64 %k
  %start = add nsw i64 %n, 1
  %enters = icmp slt i64 %start, %k
  br i1 %enters, label %loop, label %exit
loop:
  %j = phi i64 [ %start, %entry ], [ %next, %loop ]
  %old = load i32, ptr %pivot
  %new = add i32 %old, 1
  %element = getelementptr inbounds i32, ptr %p, i64 %j
  store i32 %new, ptr %element
  %next = add nsw i64 %j, 1
  %done = icmp eq i64 %next, %k
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; CHECK-LABEL: @may_start_on_it(
; CHECK: loop:
; CHECK: load i32, ptr %pivot
define void @may_start_on_it(ptr %p, i64 %k, i64 %n) {
entry:
  %pivot = getelementptr inbounds i32, ptr %p, i64 %k
  %start = add nsw i64 %n, 1
  %enters = icmp sle i64 %start, %k
  br i1 %enters, label %loop, label %exit
loop:
  %j = phi i64 [ %start, %entry ], [ %next, %loop ]
  %old = load i32, ptr %pivot
  %new = add i32 %old, 1
  %element = getelementptr inbounds i32, ptr %p, i64 %j
  store i32 %new, ptr %element
  %next = add nsw i64 %j, 1
  %done = icmp eq i64 %next, %k
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
