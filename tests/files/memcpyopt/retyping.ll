; RUN: %check memcpyopt
; Copying bytes out and back may give storage another type, which the tags around it count on.

; CHECK-LABEL: @out_as_bytes_and_back_as_a_struct(
; CHECK: call void @llvm.memcpy.p0.p0.i64(ptr {{.*}}%p,
define float @out_as_bytes_and_back_as_a_struct(ptr %int, ptr %p, ptr %float) {
  %slot = alloca [64 x float]
  store i32 1073741824, ptr %int, !tbaa !5
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %p, i64 256, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %slot, i64 256, i1 false), !tbaa.struct !7
  %result = load float, ptr %float, !tbaa !6
  ret float %result
}

; CHECK-LABEL: @out_and_back_as_one_struct(
; CHECK-NOT: call
; CHECK: ret
define float @out_and_back_as_one_struct(ptr %int, ptr %p, ptr %float) {
  %slot = alloca [64 x float]
  store i32 1073741824, ptr %int, !tbaa !5
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %p, i64 256, i1 false), !tbaa.struct !7
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %slot, i64 256, i1 false), !tbaa.struct !7
  %result = load float, ptr %float, !tbaa !6
  ret float %result
}

; This is how C++ starts the lifetime of an object in place.
; CHECK-LABEL: @moved_onto_itself(
; CHECK: call void @llvm.memmove
define float @moved_onto_itself(ptr %int, ptr %p, ptr %float) {
  store i32 1073741824, ptr %int, !tbaa !5
  call void @llvm.memmove.p0.p0.i64(ptr %p, ptr %p, i64 4, i1 false)
  %result = load float, ptr %float, !tbaa !6
  ret float %result
}

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)

!0 = !{!"root"}
!1 = !{!"omnipotent char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"float", !1, i64 0}
!4 = !{!1, !1, i64 0}
!5 = !{!2, !2, i64 0}
!6 = !{!3, !3, i64 0}
!7 = !{i64 0, i64 256, !6}
