; RUN: %check adce,untag-puns
; A pun is one too if a select or a phi chooses its pointer.

; CHECK-LABEL: @chosen(
; CHECK: store i64 1, ptr %local, {{.*}}!tbaa
; CHECK: load i16, ptr %at{{(, align 2)?$}}
; CHECK: load i16, ptr %other, {{.*}}!tbaa
define i16 @chosen(ptr %page, ptr %other, i1 %c, i64 %i) {
  %local = alloca i64
  %unused = add i64 %i, 1
  %either = select i1 %c, ptr %page, ptr %local
  store i64 1, ptr %local, !tbaa !2
  %at = getelementptr i16, ptr %either, i64 %i
  %half = load i16, ptr %at, !tbaa !4
  %apart = load i16, ptr %other, !tbaa !4
  %sum = add i16 %half, %apart
  ret i16 %sum
}

!0 = !{!"root"}
!1 = !{!"long", !0, i64 0}
!2 = !{!1, !1, i64 0}
!3 = !{!"short", !0, i64 0}
!4 = !{!3, !3, i64 0}
