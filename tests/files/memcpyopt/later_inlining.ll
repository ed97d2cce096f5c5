; RUN: %check memcpyopt --check-prefixes=CHECK,UNTYPED
; RUN: sed 's/^; CLANG //' %s | memopt --strict --passes=memcpyopt | grep -v '^;' | FileCheck %s --check-prefixes=CHECK,TYPED
; In C, a callee in another file may have tags, and may be inlined at link time. The copy is then a barrier for them.

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @write_floats(ptr captures(none))
declare void @read_ints(ptr captures(none))
declare ptr @strcpy(ptr, ptr)

; CHECK-LABEL: @callee_in_another_file(
; TYPED: @llvm.memcpy
; UNTYPED-NOT: @llvm.memcpy
; CHECK: ret
define void @callee_in_another_file() {
  %floats = alloca [64 x i8], align 4
  %ints = alloca [64 x i8], align 4
  call void @write_floats(ptr %floats)
  call void @llvm.memcpy.p0.p0.i64(ptr %ints, ptr %floats, i64 64, i1 false)
  call void @read_ints(ptr %ints)
  ret void
}

; CHECK-LABEL: @library_function(
; CHECK-NOT: @llvm.memcpy
; CHECK: ret
define void @library_function(ptr %text) {
  %bytes = alloca [64 x i8], align 4
  %ints = alloca [64 x i8], align 4
  call ptr @strcpy(ptr captures(none) %bytes, ptr %text)
  call void @llvm.memcpy.p0.p0.i64(ptr %ints, ptr %bytes, i64 64, i1 false)
  call void @read_ints(ptr %ints)
  ret void
}

; CLANG !llvm.ident = !{!0}
!0 = !{!"clang version 22"}
