; RUN: awk '/PAD$/ { for (i = 0; i < 300; i++) print "  store float 0.0, ptr %other, !tbaa !5" } !/PAD$/' %s > %t.in
; RUN: memopt --strict --passes=early-cse %t.in | grep -v '^;' | FileCheck %s
; A query that walks far turns to an index, which must give the same answers.

; CHECK-LABEL: @pun(
; CHECK: ret i32 %v
define i32 @pun(ptr %holder, ptr %other, i64 %i) {
  %p = load ptr, ptr %holder
  %q = getelementptr float, ptr %p, i64 %i
  store i32 7, ptr %p, !tbaa !4
  store float 1.0, ptr %q, !tbaa !5
  ; PAD
  %v = load i32, ptr %p, !tbaa !4
  ret i32 %v
}

; CHECK-LABEL: @fence(
; CHECK: ret i32 %v
define i32 @fence(ptr noalias %p, ptr %other) {
  store i32 7, ptr %p, !tbaa !4
  fence seq_cst
  ; PAD
  %v = load i32, ptr %p, !tbaa !4
  ret i32 %v
}

; CHECK-LABEL: @neither(
; CHECK: ret i32 7
define i32 @neither(ptr %holder, ptr %other) {
  %p = load ptr, ptr %holder
  store i32 7, ptr %p, !tbaa !4
  ; PAD
  %v = load i32, ptr %p, !tbaa !4
  ret i32 %v
}

!0 = !{!"root"}
!1 = !{!"omnipotent char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"float", !1, i64 0}
!4 = !{!2, !2, i64 0}
!5 = !{!3, !3, i64 0}
