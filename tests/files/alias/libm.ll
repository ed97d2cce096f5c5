; RUN: %check gvn,licm,dse
; A function of libm writes only `errno`, which is an `int` that no local object holds.

declare double @cos(double) nocallback nofree nounwind willreturn memory(errnomem: write)

; CHECK-LABEL: @wider_than_errno(
; CHECK: ret double %x
define double @wider_than_errno(ptr %p, double %x) {
  store double %x, ptr %p
  %c = call double @cos(double %x)
  %v = load double, ptr %p
  ret double %v
}

; CHECK-LABEL: @of_another_type(
; CHECK: ret float %y
define float @of_another_type(ptr %p, double %x, float %y) {
  store float %y, ptr %p, !tbaa !5
  %c = call double @cos(double %x)
  %v = load float, ptr %p, !tbaa !5
  ret float %v
}

; CHECK-LABEL: @may_be_errno(
; CHECK: store i32 0
; CHECK: ret i32 %v
define i32 @may_be_errno(ptr %p, double %x) {
  store i32 0, ptr %p, !tbaa !4
  %c = call double @cos(double %x)
  %v = load i32, ptr %p, !tbaa !4
  ret i32 %v
}

; CHECK-LABEL: @untagged_and_narrow(
; CHECK: ret float %v
define float @untagged_and_narrow(ptr %p, double %x) {
  store float 1.0, ptr %p
  %c = call double @cos(double %x)
  %v = load float, ptr %p
  ret float %v
}

; CHECK-LABEL: @sum_stays_in_a_register(
; CHECK: loop:
; CHECK-NOT: {{load|store}}
; CHECK: exit:
; CHECK-NEXT: store double
define void @sum_stays_in_a_register(ptr %sum, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %old = load double, ptr %sum
  %c = call double @cos(double %old)
  store double %c, ptr %sum
  %next = add i32 %i, 1
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

!llvm.errno.tbaa = !{!4, !4}
!0 = !{!"Simple C/C++ TBAA"}
!1 = !{!"omnipotent char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"float", !1, i64 0}
!4 = !{!2, !2, i64 0}
!5 = !{!3, !3, i64 0}
