; RUN: memopt --passes=aa-eval --disable-output %s 2>&1 | FileCheck %s
; Type tags and scopes.

; CHECK-LABEL: Function: types:
; CHECK-DAG: NoAlias: i32* %float, i32* %int
; CHECK-DAG: MayAlias: i32* %char, i32* %int
; CHECK-DAG: MayAlias: i32* %int, i32* %untagged
; CHECK-DAG: MayAlias: i32* %foreign, i32* %int
; CHECK-DAG: MustAlias: float* %int, i32* %int
define void @types(ptr %int, ptr %float, ptr %char, ptr %untagged, ptr %foreign) {
  store i32 0, ptr %int, !tbaa !11
  store i32 0, ptr %float, !tbaa !12
  store i32 0, ptr %char, !tbaa !10
  store i32 0, ptr %untagged
  store i32 0, ptr %foreign, !tbaa !13
  store float 0.0, ptr %int, !tbaa !12
  ret void
}

; CHECK-LABEL: Function: fields:
; CHECK-DAG: NoAlias: i32* %x, i32* %y
; CHECK-DAG: MayAlias: i32* %int, i32* %y
; CHECK-DAG: MayAlias: i32* %nested_y, i32* %y
; CHECK-DAG: NoAlias: i32* %nested_y, i32* %x
define void @fields(ptr %x, ptr %y, ptr %nested_y, ptr %int) {
  store i32 0, ptr %x, !tbaa !14
  store i32 0, ptr %y, !tbaa !15
  store i32 0, ptr %nested_y, !tbaa !16
  store i32 0, ptr %int, !tbaa !11
  ret void
}

; CHECK-LABEL: Function: scopes:
; CHECK-DAG: NoAlias: i32* %in_a, i32* %not_a
; CHECK-DAG: MayAlias: i32* %in_both, i32* %not_a
define void @scopes(ptr %in_a, ptr %in_both, ptr %not_a) {
  store i32 0, ptr %in_a, !alias.scope !23
  store i32 0, ptr %in_both, !alias.scope !24
  store i32 0, ptr %not_a, !noalias !23
  ret void
}

!0 = !{!"root"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"float", !1, i64 0}
!4 = !{!"another root"}
!5 = !{!"foreign", !4, i64 0}
!6 = !{!"point", !2, i64 0, !2, i64 4}
!7 = !{!"outer", !3, i64 0, !6, i64 4}
!10 = !{!1, !1, i64 0}
!11 = !{!2, !2, i64 0}
!12 = !{!3, !3, i64 0}
!13 = !{!5, !5, i64 0}
!14 = !{!6, !2, i64 0}
!15 = !{!6, !2, i64 4}
!16 = !{!7, !2, i64 8}
!20 = distinct !{!20}
!21 = distinct !{!21, !20}
!22 = distinct !{!22, !20}
!23 = !{!21}
!24 = !{!21, !22}
