; RUN: %check licm
; An access is added only where its page is known to be there, and no call can have protected it since.

@small = global i32 0, align 4
@large = global [8192 x i8] zeroinitializer, align 16
@page_aligned = global i32 0, align 4096
@declared = external global i32, align 4
@in_a_section = global i32 0, section "guard", align 4

declare void @opaque()
declare void @protect() nounwind willreturn nosync nofree memory(inaccessiblemem: readwrite)

; CHECK-LABEL: @small_global(
; CHECK: load i32
; CHECK: loop:
define i32 @small_global(i32 %n) {
entry:
  call void @opaque()
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %wanted = icmp ugt i32 %i, 9
  br i1 %wanted, label %then, label %latch
then:
  %v = load i32, ptr @small, align 4
  br label %latch
latch:
  %step = phi i32 [ 1, %loop ], [ %v, %then ]
  %next = add i32 %i, %step
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %next
}

; CHECK-LABEL: @global_that_may_hold_a_guard_page(
; CHECK: then:
; CHECK-NEXT: load i32
define i32 @global_that_may_hold_a_guard_page(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %wanted = icmp ugt i32 %i, 9
  br i1 %wanted, label %then, label %latch
then:
  %v = load i32, ptr @large, align 4
  br label %latch
latch:
  %step = phi i32 [ 1, %loop ], [ %v, %then ]
  %next = add i32 %i, %step
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %next
}

; CHECK-LABEL: @global_that_starts_a_page(
; CHECK: then:
; CHECK-NEXT: load i32
define i32 @global_that_starts_a_page(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %wanted = icmp ugt i32 %i, 9
  br i1 %wanted, label %then, label %latch
then:
  %v = load i32, ptr @page_aligned, align 4
  br label %latch
latch:
  %step = phi i32 [ 1, %loop ], [ %v, %then ]
  %next = add i32 %i, %step
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %next
}

; CHECK-LABEL: @declared_global(
; CHECK: then:
; CHECK-NEXT: load i32
define i32 @declared_global(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %wanted = icmp ugt i32 %i, 9
  br i1 %wanted, label %then, label %latch
then:
  %v = load i32, ptr @declared, align 4
  br label %latch
latch:
  %step = phi i32 [ 1, %loop ], [ %v, %then ]
  %next = add i32 %i, %step
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %next
}

; CHECK-LABEL: @global_in_a_section(
; CHECK: then:
; CHECK-NEXT: load i32
define i32 @global_in_a_section(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %wanted = icmp ugt i32 %i, 9
  br i1 %wanted, label %then, label %latch
then:
  %v = load i32, ptr @in_a_section, align 4
  br label %latch
latch:
  %step = phi i32 [ 1, %loop ], [ %v, %then ]
  %next = add i32 %i, %step
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %next
}

; CHECK-LABEL: @reference(
; CHECK: load i32
; CHECK: loop:
define i32 @reference(ptr align 4 dereferenceable(4) %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %wanted = icmp ugt i32 %i, 9
  br i1 %wanted, label %then, label %latch
then:
  %v = load i32, ptr %p, align 4
  br label %latch
latch:
  %step = phi i32 [ 1, %loop ], [ %v, %then ]
  %next = add i32 %i, %step
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %next
}

; CHECK-LABEL: @reference_that_may_hold_a_guard_page(
; CHECK: then:
; CHECK-NEXT: load i32
define i32 @reference_that_may_hold_a_guard_page(ptr align 4 dereferenceable(8192) %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %wanted = icmp ugt i32 %i, 9
  br i1 %wanted, label %then, label %latch
then:
  %v = load i32, ptr %p, align 4
  br label %latch
latch:
  %step = phi i32 [ 1, %loop ], [ %v, %then ]
  %next = add i32 %i, %step
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %next
}

; CHECK-LABEL: @reference_after_a_change_of_protection(
; CHECK: then:
; CHECK-NEXT: load i32
define i32 @reference_after_a_change_of_protection(ptr noalias readonly align 4 dereferenceable(4) %p, i32 %n) {
entry:
  call void @protect()
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %wanted = icmp ugt i32 %i, 9
  br i1 %wanted, label %then, label %latch
then:
  %v = load i32, ptr %p, align 4
  br label %latch
latch:
  %step = phi i32 [ 1, %loop ], [ %v, %then ]
  %next = add i32 %i, %step
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %next
}

; CHECK-LABEL: @stored_before(
; CHECK: exit:
; CHECK-NEXT: store i32
define void @stored_before(ptr noalias %hit, i32 %n, i32 %key) {
entry:
  store i32 -1, ptr %hit
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %found = icmp ugt i32 %i, %key
  br i1 %found, label %then, label %latch
then:
  store i32 %i, ptr %hit
  br label %latch
latch:
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @stored_before_a_call(
; CHECK: exit:
; CHECK-NEXT: br i1
define void @stored_before_a_call(ptr noalias %hit, i32 %n, i32 %key) {
entry:
  store i32 -1, ptr %hit
  call void @opaque()
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %found = icmp ugt i32 %i, %key
  br i1 %found, label %then, label %latch
then:
  store i32 %i, ptr %hit
  br label %latch
latch:
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @stored_before_a_change_of_protection(
; CHECK: exit:
; CHECK-NEXT: br i1
define void @stored_before_a_change_of_protection(ptr noalias %hit, i32 %n, i32 %key) {
entry:
  store i32 -1, ptr %hit
  call void @protect()
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %found = icmp ugt i32 %i, %key
  br i1 %found, label %then, label %latch
then:
  store i32 %i, ptr %hit
  br label %latch
latch:
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
