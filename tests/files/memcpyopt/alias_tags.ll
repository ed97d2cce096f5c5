; RUN: %check memcpyopt
; Tags that told a temporary from its home are false once the two are one object.

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

; CHECK-LABEL: @redirected(
; CHECK-NEXT: store i32 5, ptr %out, align 4{{$}}
; CHECK-NEXT: load float, ptr %out, align 4, !tbaa !{{[0-9]+}}, !noalias
define float @redirected(ptr %out) {
  %t = alloca i32
  store i32 5, ptr %t, align 4, !tbaa !3, !alias.scope !7
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %out, ptr %t, i64 4, i1 false)
  %v = load float, ptr %out, align 4, !tbaa !4, !noalias !7
  ret float %v
}

; Without the copies, the load would seem independent of the store.
; CHECK-LABEL: @retyped_by_a_round_trip(
; CHECK: memcpy{{.*}}(ptr %p, ptr %t,
define float @retyped_by_a_round_trip(ptr %p) {
  %t = alloca float
  store i32 5, ptr %p, align 4, !tbaa !3
  call void @llvm.memcpy.p0.p0.i64(ptr %t, ptr %p, i64 4, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %t, i64 4, i1 false)
  %v = load float, ptr %p, align 4, !tbaa !4
  ret float %v
}

!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!"float", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
!5 = distinct !{!5}
!6 = distinct !{!6, !5}
!7 = !{!6}
