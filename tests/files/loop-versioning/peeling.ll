; RUN: %check loop-versioning
; A loop is entered only once its guarded, invariant load is known to be safe.

declare void @barrier() convergent nounwind willreturn memory(none)

; The copy searches for the first trip that loads, and the loop starts that trip again.
; CHECK-LABEL: @conditional(
; CHECK-NEXT: entry:
; CHECK-NEXT: br label %[[SEARCH:.*]]
; CHECK: load i64, ptr %gain, align 8{{$}}
; CHECK-NEXT: br label %loop
; CHECK: [[SEARCH]]:
; CHECK-NEXT: [[I:%.*]] = phi i64 [ 0, %entry ]
; CHECK-NOT: ptr %gain
; CHECK: loop:
; CHECK: %i = phi i64 [ [[I]],
; CHECK-NOT: ptr %gain
; CHECK: br i1 %done
; CHECK: exit:
; CHECK-NEXT: [[RESULT:%.*]] = phi i64
; CHECK-NEXT: ret i64 [[RESULT]]
define i64 @conditional(ptr %flags, ptr %gain, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %sum = phi i64 [ 0, %entry ], [ %total, %latch ]
  %at = getelementptr i8, ptr %flags, i64 %i
  %flag = load i1, ptr %at
  br i1 %flag, label %then, label %latch
then:
  %value = load i64, ptr %gain, align 8, !noundef !0
  %more = add i64 %sum, %value
  br label %latch
latch:
  %total = phi i64 [ %sum, %loop ], [ %more, %then ]
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret i64 %total
}

; Starting the trip again would count it twice.
; CHECK-LABEL: @work_before_the_guard(
; CHECK-NEXT: entry:
; CHECK-NEXT: br label %loop
; CHECK: then:
; CHECK-NEXT: load i64, ptr %gain
define void @work_before_the_guard(ptr noalias %counts, ptr %gain, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %at = getelementptr i64, ptr %counts, i64 %i
  %old = load i64, ptr %at
  %new = add i64 %old, 1
  store i64 %new, ptr %at
  %is_first = icmp eq i64 %old, 0
  br i1 %is_first, label %then, label %latch
then:
  %value = load i64, ptr %gain
  store i64 %value, ptr %at
  br label %latch
latch:
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; The first trip loads and stores. If it leaves at the check, nothing is written.
; CHECK-LABEL: @behind_a_check(
; CHECK: br i1 {{.*}}, label %[[FIRST:.*]], label %exit
; CHECK: [[FIRST]]:
; CHECK-NEXT: load i64, ptr %total
; CHECK: loop:
; CHECK-NOT: {{load i64|phi i1}}
; CHECK: body:
; CHECK-NOT: ptr %total
; CHECK: br i1 %done
define void @behind_a_check(ptr noalias %total, ptr %picks, i32 %limit, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %at = getelementptr i32, ptr %picks, i64 %i
  %pick = load i32, ptr %at
  %fits = icmp ult i32 %pick, %limit
  br i1 %fits, label %body, label %exit
body:
  %old = load i64, ptr %total
  %new = add i64 %old, %i
  store i64 %new, ptr %total
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; The functions after this one differ from it in one respect each.
; CHECK-LABEL: @plain(
; CHECK: load i64, ptr %step
; CHECK: loop:
; CHECK-NOT: load
define void @plain(ptr %step, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %done = icmp uge i64 %i, %n
  br i1 %done, label %exit, label %body
body:
  %value = load i64, ptr %step
  %next = add i64 %i, %value
  br label %loop
exit:
  ret void
}

; CHECK-LABEL: @for_size(
; CHECK-NEXT: entry:
; CHECK-NEXT: br label %loop
define void @for_size(ptr %step, i64 %n) optsize {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %done = icmp uge i64 %i, %n
  br i1 %done, label %exit, label %body
body:
  %value = load i64, ptr %step
  %next = add i64 %i, %value
  br label %loop
exit:
  ret void
}

; CHECK-LABEL: @cold(
; CHECK-NEXT: entry:
; CHECK-NEXT: br label %loop
define void @cold(ptr %step, i64 %n) cold {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %done = icmp uge i64 %i, %n
  br i1 %done, label %exit, label %body
body:
  %value = load i64, ptr %step
  %next = add i64 %i, %value
  br label %loop
exit:
  ret void
}

; CHECK-LABEL: @few_trips(
; CHECK-NEXT: entry:
; CHECK-NEXT: br label %loop
define void @few_trips(ptr %step, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %done = icmp uge i64 %i, %n
  br i1 %done, label %exit, label %body, !prof !1
body:
  %value = load i64, ptr %step
  %next = add i64 %i, %value
  br label %loop
exit:
  ret void
}

; CHECK-LABEL: @convergent(
; CHECK-NEXT: entry:
; CHECK-NEXT: br label %loop
define void @convergent(ptr %step, i64 %n) convergent {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %done = icmp uge i64 %i, %n
  br i1 %done, label %exit, label %body
body:
  %value = load i64, ptr %step
  call void @barrier()
  %next = add i64 %i, %value
  br label %loop
exit:
  ret void
}

; CHECK-LABEL: @remainder_of_a_vector_loop(
; CHECK-NEXT: entry:
; CHECK-NEXT: br label %loop
define void @remainder_of_a_vector_loop(ptr %step, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %done = icmp uge i64 %i, %n
  br i1 %done, label %exit, label %body
body:
  %value = load i64, ptr %step
  %next = add i64 %i, %value
  br label %loop, !llvm.loop !2
exit:
  ret void
}

; CHECK-LABEL: @beside_a_hotter_loop(
; CHECK-NEXT: entry:
; CHECK-NEXT: br label %loop
define void @beside_a_hotter_loop(ptr %step, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %done = icmp uge i64 %i, %n
  br i1 %done, label %hotter, label %body
body:
  %value = load i64, ptr %step
  %next = add i64 %i, %value
  br label %loop
hotter:
  %flag = load volatile i1, ptr %step
  br i1 %flag, label %exit, label %hotter, !prof !4
exit:
  ret void
}

!0 = !{}
!1 = !{!"branch_weights", i32 1, i32 1}
!2 = distinct !{!2, !3}
!3 = !{!"llvm.loop.isvectorized", i32 1}
!4 = !{!"branch_weights", i32 1, i32 999}
