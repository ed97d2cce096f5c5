; RUN: %check dse
; RUN: (cat %s; echo 'declare void @__wrap_free(ptr)') | memopt --strict --passes=dse - -o - | FileCheck %s --check-prefix=NONE
; RUN: (cat %s; echo 'define void @free(ptr) { ret void }') | memopt --strict --passes=dse - -o - | FileCheck %s --check-prefix=NONE
; RUN: (echo 'target triple = "nvptx64-nvidia-cuda"'; cat %s) | memopt --strict --passes=dse - -o - | FileCheck %s --check-prefix=NONE
; RUN: (cat %s; echo 'declare dso_local void @free(ptr)') | memopt --strict --passes=dse - -o - | FileCheck %s --check-prefix=NONE
; RUN: (cat %s; echo '!llvm.module.flags = !{!99}'; echo '!99 = !{i32 1, !"EnableSplitLTOUnit", i32 0}') | memopt --strict --passes=dse - -o - | FileCheck %s --check-prefix=NONE
; A block from `malloc` that is cleared at once comes from `calloc`, if the allocator is the C library's.

; NONE-NOT: {{^declare.*@calloc}}

declare noalias ptr @malloc(i64)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)

; CHECK-LABEL: @cleared(
; CHECK-NEXT: %p = call {{.*}}@calloc(i64 1, i64 %n)
; CHECK-NEXT: ret ptr
define ptr @cleared(i64 %n) {
  %p = call ptr @malloc(i64 %n)
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 %n, i1 false)
  ret ptr %p
}

; CHECK-LABEL: @cleared_unless_null(
; CHECK: @calloc(i64 1, i64 64)
; CHECK-NOT: memset
; CHECK: ret
define ptr @cleared_unless_null() {
  %p = call ptr @malloc(i64 64)
  %failed = icmp eq ptr %p, null
  br i1 %failed, label %done, label %clear
clear:
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 64, i1 false)
  br label %done
done:
  ret ptr %p
}

; CHECK-LABEL: @cleared_sometimes(
; CHECK: @malloc
define ptr @cleared_sometimes(i64 %n, i1 %c) {
  %p = call ptr @malloc(i64 %n)
  br i1 %c, label %done, label %clear
clear:
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 %n, i1 false)
  br label %done
done:
  ret ptr %p
}

declare void @use(ptr)

; CHECK-LABEL: @used_first(
; CHECK: @malloc
define ptr @used_first(i64 %n) {
  %p = call ptr @malloc(i64 %n)
  call void @use(ptr %p)
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 %n, i1 false)
  ret ptr %p
}

; CHECK-LABEL: @other_length_or_byte(
; CHECK-COUNT-2: @malloc
define ptr @other_length_or_byte(i64 %n, i64 %m) {
  %p = call ptr @malloc(i64 %n)
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 %m, i1 false)
  call void @use(ptr %p)
  %q = call ptr @malloc(i64 %n)
  call void @llvm.memset.p0.i64(ptr %q, i8 1, i64 %n, i1 false)
  ret ptr %q
}

; CHECK-LABEL: @an_allocator(
; CHECK: @malloc
define ptr @an_allocator(i64 %n) allockind("alloc,zeroed") {
  %p = call ptr @malloc(i64 %n)
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 %n, i1 false)
  ret ptr %p
}

; CHECK-LABEL: @no_builtins(
; CHECK: @malloc
define ptr @no_builtins(i64 %n) "no-builtin-calloc" {
  %p = call ptr @malloc(i64 %n) allockind("alloc,uninitialized")
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 %n, i1 false)
  ret ptr %p
}

; CHECK-LABEL: @sanitized(
; CHECK: @malloc
define ptr @sanitized(i64 %n) sanitize_memory {
  %p = call ptr @malloc(i64 %n)
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 %n, i1 false)
  ret ptr %p
}
