; RUN: %check memcpyopt
; A callee writes its result where a load and a store would have taken it.

declare void @get(ptr captures(none)) nounwind willreturn nosync nofree memory(argmem: write)
declare void @get_and_look(ptr captures(none)) nounwind willreturn nosync nofree
declare void @get_or_throw(ptr captures(none)) nosync nofree memory(argmem: write)
declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)

; CHECK-LABEL: @direct(
; CHECK-NEXT: call void @get(ptr %out)
; CHECK-NEXT: ret
define void @direct(ptr %out) {
  %slot = alloca i64, align 8
  call void @llvm.lifetime.start.p0(ptr %slot)
  call void @get(ptr %slot)
  %v = load i64, ptr %slot, align 8, !tbaa !0
  store i64 %v, ptr %out, align 8, !tbaa !5
  call void @llvm.lifetime.end.p0(ptr %slot)
  ret void
}

; CHECK-LABEL: @converted(
; CHECK: call void @get(ptr %slot)
define void @converted(ptr %out) {
  %slot = alloca i64, align 8
  call void @get(ptr %slot)
  %v = load i64, ptr %slot, align 8, !tbaa !0
  store i64 %v, ptr %out, align 8, !tbaa !3
  ret void
}

; CHECK-LABEL: @callee_may_read_the_destination(
; CHECK: call void @get_and_look(ptr %slot)
define void @callee_may_read_the_destination(ptr %out) {
  %slot = alloca i64, align 8
  call void @get_and_look(ptr %slot)
  %v = load i64, ptr %slot, align 8, !tbaa !0
  store i64 %v, ptr %out, align 8, !tbaa !0
  ret void
}

; CHECK-LABEL: @store_may_not_run(
; CHECK: call void @get_or_throw(ptr %slot)
define void @store_may_not_run(ptr %out) {
  %slot = alloca i64, align 8
  call void @get_or_throw(ptr %slot)
  %v = load i64, ptr %slot, align 8, !tbaa !0
  store i64 %v, ptr %out, align 8, !tbaa !0
  ret void
}

; CHECK-LABEL: @slot_changes_before_the_store(
; CHECK: store i64 %v, ptr %out
define void @slot_changes_before_the_store(ptr %out) {
  %slot = alloca i64, align 8
  call void @get(ptr %slot)
  %v = load i64, ptr %slot, align 8, !tbaa !0
  call void @get(ptr %slot)
  store i64 %v, ptr %out, align 8, !tbaa !0
  ret void
}

; CHECK-LABEL: @misaligned(
; CHECK: call void @get(ptr %slot)
define void @misaligned(ptr %out) {
  %slot = alloca i64, align 8
  call void @get(ptr %slot)
  %v = load i64, ptr %slot, align 8, !tbaa !0
  store i64 %v, ptr %out, align 1, !tbaa !0
  ret void
}

!0 = !{!1, !1, i64 0}
!1 = !{!"long", !2, i64 0}
!2 = !{!"root"}
!3 = !{!4, !4, i64 0}
!4 = !{!"long long", !2, i64 0}
!5 = !{!6, !1, i64 0}
!6 = !{!"record", !1, i64 0}
