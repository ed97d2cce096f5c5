; RUN: %check dse
; RUN: %check early-cse
; Writing back what was loaded may give storage another type, which the tags around it count on.

; CHECK-LABEL: @untagged(
; CHECK: store float %old
define float @untagged(ptr %int, ptr %p, ptr %float) {
  store i32 1073741824, ptr %int, !tbaa !5
  %old = load float, ptr %p
  store float %old, ptr %p
  %result = load float, ptr %float, !tbaa !6
  ret float %result
}

; CHECK-LABEL: @member_of_a_union(
; CHECK: store float %old
define float @member_of_a_union(ptr %int, ptr %p, ptr %float) {
  store i32 1073741824, ptr %int, !tbaa !5
  %old = load float, ptr %p, !tbaa !4
  store float %old, ptr %p, !tbaa !4
  %result = load float, ptr %float, !tbaa !6
  ret float %result
}

; CHECK-LABEL: @at_one_type(
; CHECK-NOT: store float
; CHECK: ret
define float @at_one_type(ptr %int, ptr %p, ptr %float) {
  store i32 1073741824, ptr %int, !tbaa !5
  %old = load float, ptr %p, !tbaa !6
  store float %old, ptr %p, !tbaa !6
  %result = load float, ptr %float, !tbaa !6
  ret float %result
}

; The tags may be those of a caller that this is inlined into later.
; CHECK-LABEL: @in_a_function_without_tags(
; CHECK: store float %old
define void @in_a_function_without_tags(ptr %p) {
  %old = load float, ptr %p
  store float %old, ptr %p
  ret void
}

; CHECK-LABEL: @changes_the_type(
; CHECK: store i32 %v
define void @changes_the_type(ptr %p) {
  %v = load i32, ptr %p, !tbaa !5
  store i32 %v, ptr %p, !tbaa !6
  ret void
}

!0 = !{!"root"}
!1 = !{!"omnipotent char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"float", !1, i64 0}
!4 = !{!1, !1, i64 0}
!5 = !{!2, !2, i64 0}
!6 = !{!3, !3, i64 0}
