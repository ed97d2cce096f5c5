; RUN: %check 'gvn<quick>'
; The tests that spare most searches must let these through.

@shared = global i32 0

declare void @unknown()
declare void @rare() cold
declare i1 @more() nosync nounwind willreturn memory(inaccessiblemem: readwrite)

; Only the back edges bring the value, and the call is off their way.
; CHECK-LABEL: @available_round_two_loops(
; CHECK: inner:
; CHECK-NOT: load
; CHECK: br i1
define i32 @available_round_two_loops(i1 %again, i1 %is_odd, i1 %goes_on) {
entry:
  call void @unknown()
  br label %outer
outer:
  br label %inner
inner:
  %value = load i32, ptr @shared
  br i1 %again, label %inner, label %after
after:
  br i1 %is_odd, label %odd, label %latch
odd:
  call void @rare()
  br label %latch
latch:
  br i1 %goes_on, label %outer, label %exit
exit:
  ret i32 %value
}

; CHECK-LABEL: @private_memory_outlasts_a_call(
; CHECK: join:
; CHECK-NOT: load
; CHECK: ret i32
define i32 @private_memory_outlasts_a_call(ptr noalias %p, i1 %which) {
  br i1 %which, label %left, label %right
left:
  store i32 1, ptr %p
  call void @unknown()
  br label %join
right:
  store i32 2, ptr %p
  call void @unknown()
  br label %join
join:
  %value = load i32, ptr %p
  ret i32 %value
}

; CHECK-LABEL: @stored_after_the_call(
; CHECK: join:
; CHECK-NOT: load
; CHECK: ret i32
define i32 @stored_after_the_call(ptr %p, i1 %which) {
  br i1 %which, label %left, label %right
left:
  call void @unknown()
  store i32 1, ptr %p
  br label %join
right:
  call void @unknown()
  store i32 2, ptr %p
  br label %join
join:
  %value = load i32, ptr %p
  ret i32 %value
}

; CHECK-LABEL: @changes_only_if_it_has_changed(
; CHECK: ret i32 %first
define i32 @changes_only_if_it_has_changed(i32 %first, i32 %other) {
entry:
  br label %loop
loop:
  %x = phi i32 [ %first, %entry ], [ %next, %latch ]
  %differs = icmp ne i32 %x, %first
  br i1 %differs, label %change, label %latch
change:
  call void @unknown()
  br label %latch
latch:
  %next = phi i32 [ %x, %loop ], [ %other, %change ]
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %next
}

; CHECK-LABEL: @zero_times_anything(
; CHECK: ret i32 0
define i32 @zero_times_anything(i32 %factor) {
entry:
  br label %loop
loop:
  %x = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = mul i32 %x, %factor
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %x
}
