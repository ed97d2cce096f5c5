; RUN: %check gvn
; Values that are equal although no one instruction dominates the other.

declare void @use(...)
declare i1 @more() nosync memory(inaccessiblemem: readwrite)

; CHECK-LABEL: @phi_of_equal_numbers(
; CHECK-NOT: phi
; CHECK: add nsw i32 %x, %y
; CHECK-NOT: phi
; CHECK: ret i32
define i32 @phi_of_equal_numbers(i1 %c, i32 %x, i32 %y) {
  br i1 %c, label %left, label %right
left:
  %a = add nuw nsw i32 %x, %y
  %a3 = mul i32 %a, 3
  br label %join
right:
  %b = add nsw i32 %x, %y
  %b3 = mul i32 %b, 3
  br label %join
join:
  %v = phi i32 [ %a3, %left ], [ %b3, %right ]
  ret i32 %v
}

; CHECK-LABEL: @phi_of_other_numbers(
; CHECK: phi i32
define i32 @phi_of_other_numbers(i1 %c, i32 %x, i32 %y) {
  br i1 %c, label %left, label %right
left:
  %a = sub i32 %x, %y
  br label %join
right:
  %b = sub i32 %y, %x
  br label %join
join:
  %v = phi i32 [ %a, %left ], [ %b, %right ]
  ret i32 %v
}

; CHECK-LABEL: @division_stays_after_a_call_that_may_exit(
; CHECK-NOT: udiv
; CHECK: call void (...) @use()
define i32 @division_stays_after_a_call_that_may_exit(i1 %c, i32 %x, i32 %y) {
  br i1 %c, label %left, label %right
left:
  call void (...) @use()
  %a = udiv i32 %x, %y
  br label %join
right:
  %b = udiv i32 %x, %y
  br label %join
join:
  %v = phi i32 [ %a, %left ], [ %b, %right ]
  ret i32 %v
}

; CHECK-LABEL: @counters_in_step(
; CHECK: @use(i32 %i, i32 %i, i32 %faster, i32 %ahead)
define void @counters_in_step() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %j = phi i32 [ 0, %entry ], [ %j.next, %loop ]
  %faster = phi i32 [ 0, %entry ], [ %faster.next, %loop ]
  %ahead = phi i32 [ 1, %entry ], [ %ahead.next, %loop ]
  call void (...) @use(i32 %i, i32 %j, i32 %faster, i32 %ahead)
  %i.next = add i32 %i, 1
  %j.next = add i32 %j, 1
  %faster.next = add i32 %faster, 2
  %ahead.next = add i32 %ahead, 1
  br label %loop
}

; CHECK-LABEL: @only_one_counter_may_wrap(
; CHECK: @use(i32 %i, i32 %j)
define void @only_one_counter_may_wrap() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %j = phi i32 [ 0, %entry ], [ %j.next, %loop ]
  call void (...) @use(i32 %i, i32 %j)
  %i.next = add nsw i32 %i, 1
  %j.next = add i32 %j, 1
  br label %loop
}

; CHECK-LABEL: @changes_only_on_an_edge_never_taken(
; CHECK-NOT: @use
; CHECK: ret i32 1
define i32 @changes_only_on_an_edge_never_taken() {
entry:
  br label %loop
loop:
  %x = phi i32 [ 1, %entry ], [ %next, %latch ]
  %is_one = icmp eq i32 %x, 1
  br i1 %is_one, label %latch, label %change
change:
  call void (...) @use()
  br label %latch
latch:
  %next = phi i32 [ %x, %loop ], [ 2, %change ]
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %next
}

; CHECK-LABEL: @changes_on_the_second_trip(
; CHECK: ret i32 %x
define i32 @changes_on_the_second_trip() {
entry:
  br label %loop
loop:
  %x = phi i32 [ 1, %entry ], [ %y, %loop ]
  %y = phi i32 [ 1, %entry ], [ 2, %loop ]
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %x
}

; CHECK-LABEL: @a_decided_branch_takes_its_store_along(
; CHECK-NOT: store i32 2
; CHECK: ret i32 1
define i32 @a_decided_branch_takes_its_store_along(ptr %p, ptr %q) {
  store i32 1, ptr %p
  %v = load i32, ptr %p
  %c = icmp eq i32 %v, 0
  br i1 %c, label %then, label %join
then:
  store i32 2, ptr %q
  br label %join
join:
  %w = load i32, ptr %p
  ret i32 %w
}

; CHECK-LABEL: @computed_on_one_path(
; CHECK: join:
; CHECK-NOT: udiv
; CHECK: ret i32
define i32 @computed_on_one_path(i1 %c, i32 %x, i32 %y, i32 %z) {
  br i1 %c, label %left, label %right
left:
  %a = udiv exact i32 %x, %y
  call void (...) @use(i32 %a)
  br label %join
right:
  br label %join
join:
  %divisor = phi i32 [ %y, %left ], [ %z, %right ]
  %v = udiv i32 %x, %divisor
  ret i32 %v
}

; CHECK-LABEL: @computed_on_both_paths(
; CHECK-NOT: exact
; CHECK: join:
; CHECK-NOT: udiv
; CHECK: ret i32
define i32 @computed_on_both_paths(i1 %c, i32 %x, i32 %y, i32 %z) {
  br i1 %c, label %left, label %right
left:
  %a = udiv exact i32 %x, %y
  call void (...) @use(i32 %a)
  br label %join
right:
  %b = udiv i32 %x, %z
  call void (...) @use(i32 %b)
  br label %join
join:
  %divisor = phi i32 [ %y, %left ], [ %z, %right ]
  %v = udiv i32 %x, %divisor
  ret i32 %v
}

; CHECK-LABEL: @the_other_path_may_never_divide(
; CHECK: right:
; CHECK-NOT: udiv
; CHECK: join:
; CHECK: udiv
define i32 @the_other_path_may_never_divide(i1 %c, i32 %x, i32 %y) {
  br i1 %c, label %left, label %right
left:
  %a = udiv i32 %x, %y
  call void (...) @use(i32 %a)
  br label %join
right:
  br label %join
join:
  call void (...) @use()
  %v = udiv i32 %x, %y
  ret i32 %v
}
