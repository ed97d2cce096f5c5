; RUN: %check memcpyopt
; If a slot may be read before it is written, the argument that it moves into loses its promise not to be.

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @update(ptr captures(none)) nounwind willreturn nosync nofree memory(argmem: readwrite)

; CHECK-LABEL: @cleared_first(ptr noalias writeonly %out)
; CHECK: call void @update(ptr %out)
define void @cleared_first(ptr noalias writeonly %out) {
  %slot = alloca [64 x i8], align 1
  call void @llvm.memset.p0.i64(ptr %slot, i8 0, i64 64, i1 false)
  call void @update(ptr %slot)
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %slot, i64 64, i1 false)
  ret void
}

; CHECK-LABEL: @cleared_in_part(ptr noalias %out) memory(argmem: readwrite)
; CHECK: call void @update(ptr %out)
define void @cleared_in_part(ptr noalias writeonly %out) memory(argmem: write) {
  %slot = alloca [64 x i8], align 1
  call void @llvm.memset.p0.i64(ptr %slot, i8 0, i64 32, i1 false)
  call void @update(ptr %slot)
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %slot, i64 64, i1 false)
  ret void
}

; CHECK-LABEL: @promised_to_be_initialized(ptr noalias %out)
; CHECK: call void @update(ptr %out)
define void @promised_to_be_initialized(ptr noalias initializes((0, 64)) %out) {
  %slot = alloca [64 x i8], align 1
  call void @update(ptr %slot)
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %slot, i64 64, i1 false)
  ret void
}

; CHECK-LABEL: @either_argument(
; CHECK: call void @update(ptr %slot)
define void @either_argument(ptr noalias writeonly %a, ptr noalias writeonly %b, i1 %c) {
  %slot = alloca [64 x i8], align 1
  %out = select i1 %c, ptr %a, ptr %b
  call void @update(ptr %slot)
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %slot, i64 64, i1 false)
  ret void
}
