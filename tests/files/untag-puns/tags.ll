; RUN: %check adce,untag-puns

; CHECK-LABEL: @pun(
; CHECK: store float %x, ptr %p, !tbaa
; CHECK: load i16, ptr %at{{$}}
define i16 @pun(ptr %p, float %x, i64 %i) {
  %dead = add i64 %i, 1
  store float %x, ptr %p, !tbaa !4
  %at = getelementptr inbounds i16, ptr %p, i64 %i
  %half = load i16, ptr %at, !tbaa !5
  ret i16 %half
}

; CHECK-LABEL: @unchanged_function(
; CHECK-COUNT-2: !tbaa
define i16 @unchanged_function(ptr %p, float %x, i64 %i) {
  store float %x, ptr %p, !tbaa !4
  %at = getelementptr inbounds i16, ptr %p, i64 %i
  %half = load i16, ptr %at, !tbaa !5
  ret i16 %half
}

; CHECK-LABEL: @other_field_and_other_pointer(
; CHECK-COUNT-3: !tbaa
define i16 @other_field_and_other_pointer(ptr %p, ptr %q, float %x, i64 %i) {
  %dead = add i64 %i, 1
  store float %x, ptr %p, !tbaa !4
  %field = getelementptr inbounds i8, ptr %p, i64 4
  %a = load i16, ptr %field, !tbaa !5
  %b = load i16, ptr %q, !tbaa !5
  %sum = add i16 %a, %b
  ret i16 %sum
}

; CHECK-LABEL: @fields_of_two_elements(
; CHECK-COUNT-2: !tbaa
define i16 @fields_of_two_elements(ptr %p, float %x, i64 %i, i64 %j) {
  %dead = add i64 %i, 1
  %first = getelementptr { float, i16 }, ptr %p, i64 %i
  store float %x, ptr %first, !tbaa !7
  %second = getelementptr { float, i16 }, ptr %p, i64 %j, i32 1
  %half = load i16, ptr %second, !tbaa !8
  ret i16 %half
}

!0 = !{!"root"}
!1 = !{!"omnipotent char", !0, i64 0}
!2 = !{!"float", !1, i64 0}
!3 = !{!"short", !1, i64 0}
!4 = !{!2, !2, i64 0}
!5 = !{!3, !3, i64 0}
!6 = !{!"pair", !2, i64 0, !3, i64 4}
!7 = !{!6, !2, i64 0}
!8 = !{!6, !3, i64 4}
