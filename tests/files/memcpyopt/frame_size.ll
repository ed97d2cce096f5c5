; RUN: %check memcpyopt
; A slot that loses its lifetime markers no longer shares its place in the frame. The frame may at most double that way.

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @write(ptr captures(none))
declare void @read(ptr captures(none))

; CHECK-LABEL: @two_scopes(
; CHECK: @llvm.lifetime.start.p0(ptr %large1)
; CHECK: @llvm.memcpy
; CHECK: @write(ptr %large2)
define void @two_scopes() {
  %small1 = alloca [16 x i8], align 1
  %small2 = alloca [16 x i8], align 1
  %large1 = alloca [4000 x i8], align 1
  %large2 = alloca [4000 x i8], align 1
  call void @llvm.lifetime.start.p0(ptr %large1)
  call void @write(ptr %small1)
  call void @llvm.memcpy.p0.p0.i64(ptr %large1, ptr %small1, i64 16, i1 false)
  call void @read(ptr %large1)
  call void @llvm.lifetime.end.p0(ptr %large1)
  call void @llvm.lifetime.start.p0(ptr %large2)
  call void @write(ptr %small2)
  call void @llvm.memcpy.p0.p0.i64(ptr %large2, ptr %small2, i64 16, i1 false)
  call void @read(ptr %large2)
  call void @llvm.lifetime.end.p0(ptr %large2)
  ret void
}

declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)
