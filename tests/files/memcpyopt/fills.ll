; RUN: %check memcpyopt
; A copy of filled memory is a fill, and a copy of undefined memory is nothing.

@zeros = constant [8 x i32] zeroinitializer
@mixed = constant [2 x i32] [i32 0, i32 1]

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @keep(ptr)

; CHECK-LABEL: @same_length(
; CHECK: memset{{.*}}(ptr %b, i8 %byte, i64 %n
define void @same_length(ptr %a, ptr %b, i8 %byte, i64 %n) {
  call void @llvm.memset.p0.i64(ptr %a, i8 %byte, i64 %n, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 %n, i1 false)
  ret void
}

; CHECK-LABEL: @move_reads_beyond_the_fill(
; CHECK: memmove
define void @move_reads_beyond_the_fill(ptr %a) {
  call void @llvm.memset.p0.i64(ptr %a, i8 0, i64 16, i1 false)
  %from = getelementptr i8, ptr %a, i64 4
  call void @llvm.memmove.p0.p0.i64(ptr %a, ptr %from, i64 16, i1 false)
  ret void
}

; CHECK-LABEL: @rest_is_undefined(
; CHECK: memset{{.*}}(ptr %b, i8 1, i64 8
define void @rest_is_undefined(ptr %b) {
  %a = alloca [16 x i8]
  call void @llvm.memset.p0.i64(ptr %a, i8 1, i64 8, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 16, i1 false)
  call void @keep(ptr %a)
  ret void
}

; CHECK-LABEL: @all_undefined(
; CHECK-NOT: memcpy
; CHECK: @keep
; CHECK: memcpy
define void @all_undefined(ptr %b) {
  %a = alloca [16 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 16, i1 false)
  call void @keep(ptr %a)
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 16, i1 false)
  ret void
}

; CHECK-LABEL: @constants(
; CHECK: memset{{.*}}(ptr %a, i8 0, i64 32
; CHECK: memcpy{{.*}}@mixed
define void @constants(ptr %a, ptr %b) {
  call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr @zeros, i64 32, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr @mixed, i64 8, i1 false)
  ret void
}
