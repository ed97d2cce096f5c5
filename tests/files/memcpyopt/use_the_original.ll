; RUN: %check memcpyopt
; A copy on the stack is replaced by its original, if it is only read or is copied back.

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @edit(ptr captures(none)) nounwind willreturn nosync memory(argmem: readwrite)
declare void @inspect(ptr captures(none) readonly)
declare void @by_value(ptr byval([32 x i8]) align 1)

; CHECK-LABEL: @edited_in_place(
; CHECK-NEXT: call void @edit(ptr %p)
; CHECK-NEXT: ret
define void @edited_in_place(ptr %p) {
  %t = alloca [32 x i8], align 1
  call void @llvm.memcpy.p0.p0.i64(ptr %t, ptr %p, i64 32, i1 false)
  call void @edit(ptr %t)
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %t, i64 32, i1 false)
  ret void
}

; CHECK-LABEL: @not_copied_back(
; CHECK: call void @edit(ptr %t)
define void @not_copied_back(ptr %p) {
  %t = alloca [32 x i8], align 1
  call void @llvm.memcpy.p0.p0.i64(ptr %t, ptr %p, i64 32, i1 false)
  call void @edit(ptr %t)
  ret void
}

; CHECK-LABEL: @only_read(
; CHECK-NEXT: call void @inspect(ptr %p)
define void @only_read(ptr dead_on_return noalias readonly %p) {
  %t = alloca [32 x i8], align 1
  call void @llvm.memcpy.p0.p0.i64(ptr %t, ptr %p, i64 32, i1 false)
  call void @inspect(ptr %t)
  ret void
}

; CHECK-LABEL: @callee_may_write_the_original(
; CHECK: call void @inspect(ptr %t)
define void @callee_may_write_the_original(ptr %p) {
  %t = alloca [32 x i8], align 1
  call void @llvm.memcpy.p0.p0.i64(ptr %t, ptr %p, i64 32, i1 false)
  call void @inspect(ptr %t)
  ret void
}

; CHECK-LABEL: @passed_by_value(
; CHECK-NEXT: call void @by_value({{.*}} %p)
define void @passed_by_value(ptr %p) {
  %t = alloca [32 x i8], align 1
  call void @llvm.memcpy.p0.p0.i64(ptr %t, ptr %p, i64 32, i1 false)
  call void @by_value(ptr byval([32 x i8]) align 1 %t)
  ret void
}

; CHECK-LABEL: @changed_before_it_is_passed(
; CHECK: call void @by_value({{.*}} %t)
define void @changed_before_it_is_passed(ptr %p) {
  %t = alloca [32 x i8], align 1
  call void @llvm.memcpy.p0.p0.i64(ptr %t, ptr %p, i64 32, i1 false)
  store i8 0, ptr %p
  call void @by_value(ptr byval([32 x i8]) align 1 %t)
  ret void
}

; The callee edits its own copy, which is not the caller's object.
; CHECK-LABEL: @by_value_is_no_edit(
; CHECK: memcpy{{.*}}(ptr %p, ptr %t,
define void @by_value_is_no_edit(ptr %p) {
  %t = alloca [32 x i8], align 1
  call void @llvm.memcpy.p0.p0.i64(ptr %t, ptr %p, i64 32, i1 false)
  call void @by_value(ptr byval([32 x i8]) align 1 %t)
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %t, i64 32, i1 false)
  ret void
}
