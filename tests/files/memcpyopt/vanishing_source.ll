; RUN: %check memcpyopt
; RUN: (cat %s; echo '!llvm.ident = !{!9} !9 = !{!"rustc version 1.90.0"}') | memopt --strict --passes=memcpyopt - -o - | grep -v '^;' | FileCheck %s
; A copy stays if its source, which nothing writes, may be freed or protected before the copy is read.

@pages = constant { i8, [8191 x i8] } { i8 1, [8191 x i8] zeroinitializer }, align 16
@page_aligned = constant [8 x i64] [i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8], align 4096
@small = constant [8 x i64] [i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8]

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare ptr @malloc(i64)
declare void @free(ptr)
declare void @fill(ptr captures(none)) nofree nosync memory(argmem: write)
declare void @release(ptr captures(none)) nosync memory(argmem: readwrite)
declare i8 @protect_then_read(ptr captures(none) readonly)
declare i8 @read(ptr captures(none)) memory(argmem: read)
declare i8 @protect_with_own_copy(ptr byval([64 x i8]) align 1)

; CHECK-LABEL: @callee_may_protect(
; CHECK: memcpy
define i8 @callee_may_protect() {
  %t = alloca [64 x i8], align 1
  call void @llvm.memcpy.p0.p0.i64(ptr %t, ptr @pages, i64 64, i1 false)
  %v = call i8 @protect_then_read(ptr %t)
  ret i8 %v
}

; CHECK-LABEL: @small_but_on_its_own_page(
; CHECK: memcpy
define i8 @small_but_on_its_own_page() {
  %t = alloca [64 x i8], align 1
  call void @llvm.memcpy.p0.p0.i64(ptr %t, ptr @page_aligned, i64 64, i1 false)
  %v = call i8 @protect_then_read(ptr %t)
  ret i8 %v
}

; CHECK-LABEL: @small_and_sharing_its_page(
; CHECK: memcpy
define i8 @small_and_sharing_its_page() {
  %t = alloca [64 x i8], align 1
  call void @llvm.memcpy.p0.p0.i64(ptr %t, ptr @small, i64 64, i1 false)
  %v = call i8 @protect_then_read(ptr %t)
  ret i8 %v
}

; CHECK-LABEL: @callee_may_protect_an_argument(
; CHECK: memcpy
define i8 @callee_may_protect_an_argument(ptr noalias readonly %p) {
  %t = alloca [64 x i8], align 1
  call void @llvm.memcpy.p0.p0.i64(ptr %t, ptr %p, i64 64, i1 false)
  %v = call i8 @protect_then_read(ptr %t)
  ret i8 %v
}

; CHECK-LABEL: @callee_only_reads(
; CHECK-NOT: memcpy
; CHECK: @read(ptr %p)
define i8 @callee_only_reads(ptr noalias readonly %p) {
  %t = alloca [64 x i8], align 1
  call void @llvm.memcpy.p0.p0.i64(ptr %t, ptr %p, i64 64, i1 false)
  %v = call i8 @read(ptr %t)
  ret i8 %v
}

; CHECK-LABEL: @copied_before_the_callee_runs(
; CHECK-NOT: memcpy
; CHECK: @protect_with_own_copy({{.*}} %p)
define i8 @copied_before_the_callee_runs(ptr noalias readonly %p) {
  %t = alloca [64 x i8], align 1
  call void @llvm.memcpy.p0.p0.i64(ptr %t, ptr %p, i64 64, i1 false)
  %v = call i8 @protect_with_own_copy(ptr byval([64 x i8]) align 1 %t)
  ret i8 %v
}

; CHECK-LABEL: @freed_by_its_owner(
; CHECK: memcpy
; CHECK-NEXT: @free
define i8 @freed_by_its_owner(ptr noalias readonly %p, ptr %owner) {
  %t = alloca [64 x i8], align 1
  call void @llvm.memcpy.p0.p0.i64(ptr %t, ptr %p, i64 64, i1 false)
  call void @free(ptr %owner)
  %v = call i8 @read(ptr %t)
  ret i8 %v
}

; CHECK-LABEL: @freed_by_a_wrapper(
; CHECK: memcpy
; CHECK-NEXT: @release
define i8 @freed_by_a_wrapper(ptr noalias %p, ptr %owner) {
  %t = alloca [64 x i8], align 1
  call void @llvm.memcpy.p0.p0.i64(ptr %t, ptr %p, i64 64, i1 false)
  call void @release(ptr %owner)
  %v = call i8 @read(ptr %t)
  ret i8 %v
}

; CHECK-LABEL: @written_but_not_freed(
; CHECK-NOT: memcpy
; CHECK: @read(ptr %p)
define i8 @written_but_not_freed(ptr noalias readonly %p, ptr %other) {
  %t = alloca [64 x i8], align 1
  call void @llvm.memcpy.p0.p0.i64(ptr %t, ptr %p, i64 64, i1 false)
  call void @fill(ptr %other)
  %v = call i8 @read(ptr %t)
  ret i8 %v
}

; CHECK-LABEL: @reference(
; CHECK: memcpy
; CHECK-NEXT: @free
define i8 @reference(ptr noalias readonly dereferenceable(64) %p, ptr %owner) {
  %t = alloca [64 x i8], align 1
  call void @llvm.memcpy.p0.p0.i64(ptr %t, ptr %p, i64 64, i1 false)
  call void @free(ptr %owner)
  %v = call i8 @read(ptr %t)
  ret i8 %v
}

; CHECK-LABEL: @passed_by_value(
; CHECK-NOT: memcpy
; CHECK: @read(ptr %p)
define i8 @passed_by_value(ptr dead_on_return noalias readonly dereferenceable(64) %p, ptr %owner) {
  %t = alloca [64 x i8], align 1
  call void @llvm.memcpy.p0.p0.i64(ptr %t, ptr %p, i64 64, i1 false)
  call void @free(ptr %owner)
  %v = call i8 @read(ptr %t)
  ret i8 %v
}

; The scopes are what is left of `restrict` after inlining.
; CHECK-LABEL: @freed_in_another_scope(
; CHECK: memcpy
; CHECK-NEXT: @free
; CHECK-NEXT: getelementptr i8, ptr %t
; CHECK-NEXT: load
define i8 @freed_in_another_scope(i64 %i) {
  %t = alloca [64 x i8], align 1
  %p = call ptr @malloc(i64 64)
  call void @fill(ptr %p)
  call void @llvm.memcpy.p0.p0.i64(ptr %t, ptr %p, i64 64, i1 false), !alias.scope !0
  call void @free(ptr %p), !noalias !0
  %at = getelementptr i8, ptr %t, i64 %i
  %v = load i8, ptr %at
  ret i8 %v
}

!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}
