; RUN: %check memcpyopt
; A slot moves into memory that may not be read before it is written only if the slot is not either.
; For its own loads, the function withdraws that promise instead.

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @update(ptr captures(none)) nounwind willreturn nosync nofree memory(argmem: readwrite)

; CHECK-LABEL: @cleared_first(
; CHECK: call void @update(ptr %out)
define void @cleared_first(ptr noalias writeonly %out) {
  %slot = alloca [64 x i8], align 1
  call void @llvm.memset.p0.i64(ptr %slot, i8 0, i64 64, i1 false)
  call void @update(ptr %slot)
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %slot, i64 64, i1 false)
  ret void
}

; CHECK-LABEL: @cleared_in_part(
; CHECK: call void @update(ptr %slot)
define void @cleared_in_part(ptr noalias writeonly %out) {
  %slot = alloca [64 x i8], align 1
  call void @llvm.memset.p0.i64(ptr %slot, i8 0, i64 32, i1 false)
  call void @update(ptr %slot)
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %slot, i64 64, i1 false)
  ret void
}

; CHECK-LABEL: @promised_to_be_initialized(
; CHECK: call void @update(ptr %slot)
define void @promised_to_be_initialized(ptr noalias initializes((0, 64)) %out) {
  %slot = alloca [64 x i8], align 1
  call void @update(ptr %slot)
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %slot, i64 64, i1 false)
  ret void
}

; CHECK-LABEL: @accumulated(ptr noalias %out, i64 %i, i64 %j) memory(argmem: readwrite)
; CHECK-NOT: memcpy
; CHECK: ret
define void @accumulated(ptr noalias writeonly initializes((0, 64)) %out, i64 %i, i64 %j) memory(argmem: write) {
  %slot = alloca [64 x i8], align 1
  %cleared = getelementptr i8, ptr %slot, i64 %i
  store i8 0, ptr %cleared
  %counter = getelementptr i8, ptr %slot, i64 %j
  %old = load i8, ptr %counter
  %new = add i8 %old, 1
  store i8 %new, ptr %counter
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %slot, i64 64, i1 false)
  ret void
}

; CHECK-LABEL: @either_argument(
; CHECK: memcpy
define void @either_argument(ptr noalias writeonly %a, ptr noalias writeonly %b, i1 %c, i64 %j) {
  %slot = alloca [64 x i8], align 1
  %out = select i1 %c, ptr %a, ptr %b
  %counter = getelementptr i8, ptr %slot, i64 %j
  %old = load i8, ptr %counter
  %new = add i8 %old, 1
  store i8 %new, ptr %counter
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %slot, i64 64, i1 false)
  ret void
}
