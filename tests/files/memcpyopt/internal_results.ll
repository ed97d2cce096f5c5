; RUN: %check memcpyopt
; The result of an internal function has lost `sret`, and may still be written before a call that may unwind.

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @make(ptr captures(none))

; CHECK-LABEL: @result(
; CHECK-NEXT: call void @make(ptr %out)
; CHECK-NEXT: ret
define void @result(ptr dead_on_unwind noalias writable dereferenceable(64) %out) {
  %slot = alloca [64 x i8], align 1
  call void @make(ptr %slot)
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %slot, i64 64, i1 false)
  ret void
}

; CHECK-LABEL: @seen_after_unwinding(
; CHECK: call void @make(ptr %slot)
define void @seen_after_unwinding(ptr noalias writable dereferenceable(64) %out) {
  %slot = alloca [64 x i8], align 1
  call void @make(ptr %slot)
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %slot, i64 64, i1 false)
  ret void
}

; CHECK-LABEL: @may_be_too_small(
; CHECK: call void @make(ptr %slot)
define void @may_be_too_small(ptr dead_on_unwind noalias writable dereferenceable(32) %out) {
  %slot = alloca [64 x i8], align 1
  call void @make(ptr %slot)
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %slot, i64 64, i1 false)
  ret void
}
