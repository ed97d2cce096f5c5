; RUN: %check 'gvn<quick>'
; A later round looks only at the loads whose addresses the one before has changed.

declare void @unknown()

; CHECK-LABEL: @chained(
; CHECK: join:
; CHECK-NOT: load
; CHECK: ret i32
define i32 @chained(ptr %table, ptr %a, ptr %b, i1 %which) {
  br i1 %which, label %left, label %right
left:
  store i32 1, ptr %a, !tbaa !3
  store ptr %a, ptr %table, !tbaa !4
  br label %join
right:
  store i32 2, ptr %b, !tbaa !3
  store ptr %b, ptr %table, !tbaa !4
  br label %join
join:
  %chosen = load ptr, ptr %table, !tbaa !4
  %value = load i32, ptr %chosen, !tbaa !3
  ret i32 %value
}

; CHECK-LABEL: @chained_past_a_call(
; CHECK: join:
; CHECK-NOT: load ptr
; CHECK: load i32
define i32 @chained_past_a_call(ptr %table, ptr %a, ptr %b, i1 %which) {
  br i1 %which, label %left, label %right
left:
  store i32 1, ptr %a, !tbaa !3
  store ptr %a, ptr %table, !tbaa !4
  br label %join
right:
  store i32 2, ptr %b, !tbaa !3
  store ptr %b, ptr %table, !tbaa !4
  br label %join
join:
  %chosen = load ptr, ptr %table, !tbaa !4
  call void @unknown()
  %value = load i32, ptr %chosen, !tbaa !3
  ret i32 %value
}

!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!"pointer", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
