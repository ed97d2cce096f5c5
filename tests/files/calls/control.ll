; RUN: %check gvn,dse,adce
; Whether a call returns is inferred too, and recursion is solved to a fixed point.

@seen = global i32 0
@written = global i32 0

declare void @may_throw() memory(none)

define i32 @counts(i32 %n) mustprogress {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 2
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %i
}

define i32 @may_spin(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 2
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %i
}

define i32 @recurses() {
  %v = call i32 @recurses()
  ret i32 %v
}

define void @throws() {
  call void @may_throw()
  ret void
}

; CHECK-LABEL: @unused_calls(
; CHECK-NEXT: call i32 @may_spin
; CHECK-NEXT: call i32 @recurses
; CHECK-NEXT: store i32 1
; CHECK-NEXT: call void @throws
define void @unused_calls(i32 %n) {
  call i32 @counts(i32 %n)
  call i32 @may_spin(i32 %n)
  call i32 @recurses()
  store i32 1, ptr @seen
  call void @throws()
  store i32 2, ptr @seen
  ret void
}

define void @ping(ptr %p, i1 %c) {
  store i32 1, ptr @written
  br i1 %c, label %again, label %exit
again:
  call void @pong(ptr %p, ptr @written)
  br label %exit
exit:
  ret void
}

define void @pong(ptr %p, ptr %q) {
  store i32 2, ptr %q
  call void @ping(ptr %p, i1 false)
  ret void
}

; CHECK-LABEL: @cycle_leaves_it_alone(
; CHECK: ret i32 7
define i32 @cycle_leaves_it_alone(i1 %c) {
  store i32 7, ptr @seen
  call void @ping(ptr @seen, i1 %c)
  %v = load i32, ptr @seen
  ret i32 %v
}

define void @swaps(ptr %p, ptr %q, i1 %c) {
  store i32 1, ptr %p
  br i1 %c, label %again, label %exit
again:
  call void @swaps(ptr %q, ptr %p, i1 false)
  br label %exit
exit:
  ret void
}

; CHECK-LABEL: @written_on_the_second_round(
; CHECK: ret i32 %v
define i32 @written_on_the_second_round(i1 %c) {
  store i32 7, ptr @seen
  call void @swaps(ptr @written, ptr @seen, i1 %c)
  %v = load i32, ptr @seen
  ret i32 %v
}

define void @advances(ptr %p, i32 %n) {
  store i8 1, ptr %p
  %more = icmp ne i32 %n, 0
  br i1 %more, label %again, label %exit
again:
  %next = getelementptr i8, ptr %p, i64 1
  %left = sub i32 %n, 1
  call void @advances(ptr %next, i32 %left)
  br label %exit
exit:
  ret void
}

; CHECK-LABEL: @reached_in_the_end(
; CHECK: ret i32 %v
define i32 @reached_in_the_end(ptr %p, i32 %n) {
  %far = getelementptr i8, ptr %p, i64 1000
  store i32 7, ptr %far
  call void @advances(ptr %p, i32 %n)
  %v = load i32, ptr %far
  ret i32 %v
}
