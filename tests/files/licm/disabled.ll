; RUN: %check default
; `llvm.licm.disable` keeps code in its own loop, and in no other.

; CHECK-LABEL: @disabled(
; CHECK: loop:
; CHECK: load i32
; CHECK: store i32
; CHECK: exit:
define void @disabled(ptr noalias %step, ptr noalias %last, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %by = load i32, ptr %step
  store i32 %i, ptr %last
  %next = add i32 %i, %by
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %exit, !llvm.loop !0
exit:
  ret void
}

; CHECK-LABEL: @enabled(
; CHECK: load i32
; CHECK: loop:
define void @enabled(ptr noalias %step, ptr noalias %last, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %by = load i32, ptr %step
  store i32 %i, ptr %last
  %next = add i32 %i, %by
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %exit, !llvm.loop !2
exit:
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.licm.disable"}
!2 = distinct !{!2}
