; RUN: %check memcpyopt
; A `writable` argument is stored to on entry, so a constant cannot stand in for its copy.

@table = constant [8 x i8] c"01234567"

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

define internal i8 @reads(ptr noalias %p, i64 %i) {
  %at = getelementptr i8, ptr %p, i64 %i
  %byte = load i8, ptr %at
  ret i8 %byte
}

define internal i8 @may_store_back(ptr noalias writable dereferenceable(8) %p, i64 %i) {
  %at = getelementptr i8, ptr %p, i64 %i
  %byte = load i8, ptr %at
  ret i8 %byte
}

; CHECK-LABEL: define i8 @plain(
; CHECK: call i8 @reads(ptr @table,
define i8 @plain(i64 %i) {
  %copy = alloca [8 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr @table, i64 8, i1 false)
  %byte = call i8 @reads(ptr %copy, i64 %i)
  ret i8 %byte
}

; CHECK-LABEL: define i8 @on_the_callee(
; CHECK: call i8 @may_store_back(ptr %copy,
define i8 @on_the_callee(i64 %i) {
  %copy = alloca [8 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr @table, i64 8, i1 false)
  %byte = call i8 @may_store_back(ptr %copy, i64 %i)
  ret i8 %byte
}

; CHECK-LABEL: define i8 @on_the_call(
; CHECK: call i8 @reads(ptr writable dereferenceable(8) %copy,
define i8 @on_the_call(i64 %i) {
  %copy = alloca [8 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr @table, i64 8, i1 false)
  %byte = call i8 @reads(ptr writable dereferenceable(8) %copy, i64 %i)
  ret i8 %byte
}

; CHECK-LABEL: define i8 @on_one_target(
; CHECK: call i8 %target(ptr %copy,
define i8 @on_one_target(i64 %i, i1 %which) {
  %copy = alloca [8 x i8]
  %target = select i1 %which, ptr @reads, ptr @may_store_back
  call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr @table, i64 8, i1 false)
  %byte = call i8 %target(ptr %copy, i64 %i)
  ret i8 %byte
}
