; RUN: %check gvn
; A load after a join becomes a phi. A path that lacks the value gets a load, if that is safe.

declare void @opaque()
declare void @may_exit() memory(none)
declare void @use(...) nosync nounwind willreturn memory(none)

; CHECK-LABEL: @stored_on_both_paths(
; CHECK: [[V:%.*]] = phi i32 [ 1, %left ], [ 2, %right ]
; CHECK: ret i32 [[V]]
define i32 @stored_on_both_paths(i1 %c, ptr %p) {
  br i1 %c, label %left, label %right
left:
  store i32 1, ptr %p
  br label %join
right:
  store i32 2, ptr %p
  br label %join
join:
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @missing_on_one_path(
; CHECK: call void @opaque()
; CHECK-NEXT: load i32, ptr %p
; CHECK: join:
; CHECK-NOT: load
; CHECK: ret i32
define i32 @missing_on_one_path(i1 %c, ptr %p) {
entry:
  store i32 1, ptr %p
  br i1 %c, label %call, label %join
call:
  call void @opaque()
  br label %join
join:
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @may_never_be_loaded(
; CHECK-NOT: load
; CHECK: call void @may_exit()
; CHECK-NEXT: load i32
define i32 @may_never_be_loaded(i1 %c, ptr %p) {
  br i1 %c, label %left, label %right
left:
  store i32 1, ptr %p
  br label %join
right:
  br label %join
join:
  call void @may_exit()
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @harmless_to_load(
; CHECK: right:
; CHECK-NEXT: load i32, ptr %p, align 2{{$}}
; CHECK: join:
; CHECK-NOT: load
; CHECK: ret i32
define i32 @harmless_to_load(i1 %c, ptr align 2 dereferenceable(4) %p) {
  br i1 %c, label %left, label %right
left:
  store i32 1, ptr %p
  br label %join
right:
  br label %join
join:
  call void @may_exit()
  %v = load i32, ptr %p, align 4, !noundef !0, !range !1
  ret i32 %v
}

; CHECK-LABEL: @a_sanitizer_would_see_the_load(
; CHECK: call void @may_exit()
; CHECK-NEXT: load i32
define i32 @a_sanitizer_would_see_the_load(i1 %c, ptr align 4 dereferenceable(4) %p) sanitize_thread {
  br i1 %c, label %left, label %right
left:
  store i32 1, ptr %p
  br label %join
right:
  br label %join
join:
  call void @may_exit()
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @phi_of_addresses(
; CHECK: [[V:%.*]] = phi i32 [ 1, %left ], [ 2, %right ]
; CHECK: ret i32 [[V]]
define i32 @phi_of_addresses(i1 %c, ptr %p, ptr %q) {
  br i1 %c, label %left, label %right
left:
  %p1 = getelementptr i32, ptr %p, i64 1
  store i32 1, ptr %p1
  br label %join
right:
  %q1 = getelementptr i32, ptr %q, i64 1
  store i32 2, ptr %q1
  br label %join
join:
  %base = phi ptr [ %p, %left ], [ %q, %right ]
  %address = getelementptr i32, ptr %base, i64 1
  %v = load i32, ptr %address
  ret i32 %v
}

; CHECK-LABEL: @select_of_addresses(
; CHECK: [[V:%.*]] = select i1 %c, i32 1, i32 2
; CHECK: ret i32 [[V]]
define i32 @select_of_addresses(i1 %c, ptr noalias %p, ptr %q) {
  store i32 1, ptr %p
  store i32 2, ptr %q
  %address = select i1 %c, ptr %p, ptr %q
  %v = load i32, ptr %address
  ret i32 %v
}

; CHECK-LABEL: @select_of_addresses_that_may_be_equal(
; CHECK: load i32
define i32 @select_of_addresses_that_may_be_equal(i1 %c, ptr %p, ptr %q) {
  store i32 1, ptr %p
  store i32 2, ptr %q
  %address = select i1 %c, ptr %p, ptr %q
  %v = load i32, ptr %address
  ret i32 %v
}

; CHECK-LABEL: @stored_on_the_trip_before(
; CHECK: load i32
; CHECK: loop:
; CHECK-NOT: load
; CHECK: ret void
define void @stored_on_the_trip_before(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %here = getelementptr i32, ptr %a, i64 %i
  %v = load i32, ptr %here
  %next = add i64 %i, 1
  %there = getelementptr i32, ptr %a, i64 %next
  %triple = mul i32 %v, 3
  store i32 %triple, ptr %there
  %again = icmp ult i64 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @overwritten_since_the_trip_before(
; CHECK: loop:
; CHECK: load i32
define void @overwritten_since_the_trip_before(ptr %a, ptr %other, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %here = getelementptr i32, ptr %a, i64 %i
  %v = load i32, ptr %here
  %next = add i64 %i, 1
  %there = getelementptr i32, ptr %a, i64 %next
  %triple = mul i32 %v, 3
  store i32 %triple, ptr %there
  store i32 0, ptr %other
  %again = icmp ult i64 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @a_load_that_feeds_a_phi_loses_its_range(
; CHECK: %a = load i32, ptr %p, align 4{{$}}
; CHECK: join:
; CHECK-NOT: load
; CHECK: ret i32
define i32 @a_load_that_feeds_a_phi_loses_its_range(i1 %c, ptr %p, ptr noalias %out) {
  br i1 %c, label %left, label %right
left:
  %a = load i32, ptr %p, align 4, !range !1
  store i32 %a, ptr %out
  br label %join
right:
  store i32 9, ptr %p
  br label %join
join:
  %v = load i32, ptr %p
  ret i32 %v
}

; `!invariant.load` says nothing on a path that does not run the load.
; CHECK-LABEL: @invariant_in_one_arm(
; CHECK: call void @opaque()
; CHECK: load i32, ptr %p{{(, align 4)?$}}
define i32 @invariant_in_one_arm(ptr %p, i1 %c, i1 %d) {
  br i1 %c, label %left, label %right
left:
  store i32 1, ptr %p
  call void @opaque()
  br label %join
right:
  store i32 2, ptr %p
  br label %join
join:
  br i1 %d, label %invariant, label %plain
invariant:
  %a = load i32, ptr %p, !invariant.load !0
  ret i32 %a
plain:
  %b = load i32, ptr %p
  ret i32 %b
}

!0 = !{}
!1 = !{i32 0, i32 2}

; An access later in the text reaches a load only round a cycle.
; CHECK-LABEL: @stored_only_below_in_a_loop(
; CHECK: loop:
; CHECK-NOT: load
; CHECK: ret void
define void @stored_only_below_in_a_loop(ptr %p, i1 %again) {
entry:
  br label %loop
loop:
  %v = load i32, ptr %p
  call void (...) @use(i32 %v)
  br label %latch
latch:
  store i32 1, ptr %p
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @stored_only_below(
; CHECK: join:
; CHECK-NEXT: %v = load i32, ptr %p
define i32 @stored_only_below(ptr %p, i1 %c) {
entry:
  br i1 %c, label %call, label %join
call:
  call void @opaque()
  br label %join
join:
  %v = load i32, ptr %p
  br label %below
below:
  store i32 1, ptr %p
  ret i32 %v
}
