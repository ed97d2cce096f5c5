; RUN: %check simplifycfg
; A loop that may be endless must not come to carry the `mustprogress` of a loop inside it.

; CHECK-LABEL: @empty_outer_header(
; CHECK: outer:
; CHECK: br label %outer
define void @empty_outer_header(ptr %p, i1 %again) {
entry:
  store i8 0, ptr %p
  br label %outer
outer:
  br label %inner
inner:
  store i8 1, ptr %p
  br i1 %again, label %inner, label %latch, !llvm.loop !0
latch:
  br label %outer
}

; CHECK-LABEL: @no_hints_to_share(
; CHECK-NOT: outer:
; CHECK: inner:
define void @no_hints_to_share(ptr %p, i1 %again) {
entry:
  store i8 0, ptr %p
  br label %outer
outer:
  br label %inner
inner:
  store i8 1, ptr %p
  br i1 %again, label %inner, label %latch
latch:
  br label %outer
}

; A hinted loop between two plain ones joins neither.
; CHECK-LABEL: @hints_in_the_middle(
; CHECK: outer:
; CHECK: middle:
; CHECK: inner:
; CHECK: br label %outer
define void @hints_in_the_middle(ptr %p, i1 %again, i1 %more) {
entry:
  store i8 0, ptr %p
  br label %outer
outer:
  br label %middle
middle:
  br label %inner
inner:
  store i8 1, ptr %p
  br i1 %again, label %inner, label %next
next:
  store i8 2, ptr %p
  br i1 %more, label %middle, label %latch, !llvm.loop !0
latch:
  br label %outer
}

; CHECK-LABEL: @latches_alike(
; CHECK-NOT: br i1
define void @latches_alike(i1 %c) {
entry:
  br label %loop
loop:
  br i1 %c, label %loop, label %latch
latch:
  br label %loop
}

; CHECK-LABEL: @latches_that_differ(
; CHECK: br i1 %c
define void @latches_that_differ(i1 %c) {
entry:
  br label %loop
loop:
  br i1 %c, label %loop, label %latch, !llvm.loop !0
latch:
  br label %loop
}

; CHECK-LABEL: @exit_goes(
; CHECK: br label %loop, !llvm.loop
define void @exit_goes(ptr %p) {
entry:
  br label %loop
loop:
  store volatile i8 1, ptr %p
  br i1 true, label %loop, label %exit, !llvm.loop !0
exit:
  ret void
}

; CHECK-LABEL: @inner_loop_goes(
; CHECK-NOT: !llvm.loop
; CHECK: }
define void @inner_loop_goes(ptr %p) {
entry:
  br label %outer
outer:
  store i8 0, ptr %p
  br label %inner
inner:
  br i1 false, label %inner, label %outer, !llvm.loop !0
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.mustprogress"}
