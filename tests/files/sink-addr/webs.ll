; RUN: %check sink-addr

target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: @select_then_phi(
; CHECK: [[INNER:%.+]] = select i1 %d, ptr %a, ptr %b, !unpredictable
; CHECK: [[BASE:%.+]] = phi ptr [ %e, %entry ], [ [[INNER]], %choose ]
; CHECK-NEXT: getelementptr i8, ptr [[BASE]], i64 8
define i32 @select_then_phi(i1 %c, i1 %d, ptr %a, ptr %b, ptr %e) {
entry:
  %s = getelementptr i8, ptr %e, i64 8
  br i1 %c, label %choose, label %join
choose:
  %p = getelementptr i8, ptr %a, i64 8
  %q = getelementptr i8, ptr %b, i64 8
  %inner = select i1 %d, ptr %p, ptr %q, !unpredictable !{}
  br label %join
join:
  %r = phi ptr [ %s, %entry ], [ %inner, %choose ]
  %v = load i32, ptr %r
  ret i32 %v
}

; CHECK-LABEL: @uses_the_phi_that_is_there(
; CHECK: loop:
; CHECK-NEXT: %node = phi
; CHECK-NEXT: [[P:%.+]] = getelementptr i8, ptr %node, i64 8
; CHECK-NEXT: store i32 0, ptr [[P]]
; CHECK-NOT: getelementptr
define void @uses_the_phi_that_is_there(ptr %head) {
entry:
  %first = getelementptr i8, ptr %head, i64 8
  br label %loop
loop:
  %node = phi ptr [ %next, %loop ], [ %head, %entry ]
  %field = phi ptr [ %first, %entry ], [ %following, %loop ]
  store i32 0, ptr %field
  %next = load ptr, ptr %node
  %following = getelementptr i8, ptr %next, i64 8
  %done = icmp eq ptr %next, null
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; CHECK-LABEL: @cycle_of_choices(
; CHECK: [[BEST:%.+]] = phi ptr [ %a, %entry ], [ [[NEW:%.+]], %loop ]
; CHECK: [[NEW]] = select i1 %better, ptr %other, ptr [[BEST]]
define void @cycle_of_choices(ptr %a, ptr %source) {
entry:
  %first = getelementptr i8, ptr %a, i64 8
  br label %loop
loop:
  %best = phi ptr [ %first, %entry ], [ %new, %loop ]
  %better = load i1, ptr %best
  %other = load volatile ptr, ptr %source
  %field = getelementptr i8, ptr %other, i64 8
  %new = select i1 %better, ptr %field, ptr %best
  br label %loop
}

; Both sources add 8, but the addition in the loop cannot go.
; CHECK-LABEL: @induction(
; CHECK: %p = phi ptr [ %first, %entry ], [ %next, %loop ]
define void @induction(ptr %a) {
entry:
  %first = getelementptr i8, ptr %a, i64 8
  br label %loop
loop:
  %p = phi ptr [ %first, %entry ], [ %next, %loop ]
  store i32 0, ptr %p
  %next = getelementptr i8, ptr %p, i64 8
  br label %loop
}

; The select made for %r chooses between %x, which was looked at before, and %y, which is looked at after.
; CHECK-LABEL: @new_choice_joins_two_webs(
; CHECK: [[BASE:%.+]] = select i1 %c, ptr %x, ptr %y
; CHECK-NEXT: getelementptr i8, ptr [[BASE]], i64 4
define void @new_choice_joins_two_webs(i1 %c, ptr %a, ptr %b) {
  %x = getelementptr i8, ptr %a, i64 16
  %y = getelementptr i8, ptr %b, i64 32
  %before = select i1 %c, ptr %x, ptr null
  store i32 0, ptr %before
  %p = getelementptr i8, ptr %x, i64 4
  %q = getelementptr i8, ptr %y, i64 4
  %r = select i1 %c, ptr %p, ptr %q
  store i32 1, ptr %r
  %z = getelementptr i8, ptr %b, i64 32
  %after = select i1 %c, ptr %y, ptr %z
  store i32 2, ptr %after
  ret void
}

declare void @opaque()
declare i32 @personality(...)

; CHECK-LABEL: @landing_pad(
; CHECK: pad:
; CHECK-NEXT: landingpad
; CHECK-NEXT: getelementptr i8, ptr %a, i64 8
define void @landing_pad(ptr %a) personality ptr @personality {
entry:
  %p = getelementptr i8, ptr %a, i64 8
  invoke void @opaque() to label %again unwind label %pad
again:
  %q = getelementptr i8, ptr %a, i64 8
  invoke void @opaque() to label %exit unwind label %pad
pad:
  %r = phi ptr [ %p, %entry ], [ %q, %again ]
  %exception = landingpad { ptr, i32 } cleanup
  store i32 0, ptr %r
  br label %exit
exit:
  ret void
}

; CHECK-LABEL: @no_room_before_a_catchswitch(
; CHECK: %r = phi ptr [ %p, %entry ]
define void @no_room_before_a_catchswitch(ptr %a) personality ptr @personality {
entry:
  %p = getelementptr i8, ptr %a, i64 8
  invoke void @opaque() to label %exit unwind label %dispatch
dispatch:
  %r = phi ptr [ %p, %entry ]
  %switch = catchswitch within none [label %handler] unwind to caller
handler:
  %pad = catchpad within %switch []
  store i32 0, ptr %r
  catchret from %pad to label %exit
exit:
  ret void
}
