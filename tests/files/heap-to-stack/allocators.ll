; RUN: %check heap-to-stack
; RUN: for extra in 'declare ptr @__wrap_malloc(i64)' 'declare dso_local ptr @calloc(i64, i64)' 'declare i64 @malloc_usable_size(ptr)' 'define void @_ZdlPv(ptr %p) { ret void }' 'target triple = "nvptx64-nvidia-cuda"'; do (echo "$extra"; grep -v '^;' %s) | memopt --passes=heap-to-stack | FileCheck %s --check-prefix=LEFT; done
; Nothing moves in a program that defines, wraps or looks inside its allocator, or on a target with a small stack.

declare ptr @malloc(i64)
declare void @free(ptr)

; CHECK: alloca
; LEFT-LABEL: @f(
; LEFT-NOT: alloca
define i8 @f(i64 %n) {
  %p = call ptr @malloc(i64 %n)
  %v = load i8, ptr %p
  call void @free(ptr %p)
  ret i8 %v
}
