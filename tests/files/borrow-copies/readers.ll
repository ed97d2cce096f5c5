; RUN: %check borrow-copies
; RUN: (echo 'declare ptr @__wrap_malloc(i64)'; grep -v '^;' %s) | memopt --passes=borrow-copies | FileCheck %s --check-prefix=OWN
; RUN: grep -v -e '^;' -e llvm.ident %s | memopt --passes=borrow-copies | FileCheck %s --check-prefix=C
; A heap copy that is only read goes, unless the program has its own allocator or could tell the two apart.

target triple = "x86_64-unknown-linux-gnu"

declare ptr @malloc(i64)
declare void @free(ptr)
declare ptr @_Znwm(i64)
declare void @_ZdlPvm(ptr, i64)
declare i32 @bcmp(ptr, ptr, i64)
declare i32 @personality(...)
declare void @fail() noreturn
declare void @look(ptr readonly captures(none)) nofree memory(argmem: read)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

; CHECK-LABEL: @cloned_string(
; CHECK-NOT: call ptr @malloc
; CHECK: [[FROM:%.*]] = select i1 {{.*}}, ptr inttoptr (i64 {{[0-9]+}} to ptr), ptr %text
; CHECK-NEXT: br i1 false
; CHECK-NOT: memcpy
; CHECK: %p = phi ptr [ inttoptr (i64 1 to ptr), %entry ], [ [[FROM]], %fill ]
; CHECK-NEXT: %order = call i32 @bcmp(ptr %p,
; CHECK-NOT: @free
; OWN-LABEL: @cloned_string(
; OWN: call ptr @malloc
; In C, the failure may be what rejects a corrupt length.
; C-LABEL: @cloned_string(
; C: call ptr @malloc
define i32 @cloned_string(ptr %text, ptr %other, i64 %n) {
entry:
  %empty = icmp eq i64 %n, 0
  br i1 %empty, label %use, label %allocate
allocate:
  %block = call ptr @malloc(i64 %n)
  %failed = icmp eq ptr %block, null
  br i1 %failed, label %failure, label %fill
failure:
  call void @fail()
  unreachable
fill:
  call void @llvm.memcpy.p0.p0.i64(ptr %block, ptr %text, i64 %n, i1 false)
  br label %use
use:
  %p = phi ptr [ inttoptr (i64 1 to ptr), %entry ], [ %block, %fill ]
  %order = tail call i32 @bcmp(ptr %p, ptr %other, i64 %n)
  store i8 0, ptr %text
  br i1 %empty, label %done, label %drop
drop:
  call void @free(ptr %p)
  br label %done
done:
  ret i32 %order
}

; CHECK-LABEL: @copied_vector(
; CHECK-NOT: @_Znwm
; CHECK: %end = getelementptr i8, ptr %from, i64 64
; CHECK: load i32, ptr %at, align 2
; CHECK-NOT: @_ZdlPvm
; CHECK-NOT: landingpad
; C-LABEL: @copied_vector(
; C: load i32, ptr %at, align 1
define i32 @copied_vector(ptr %from) personality ptr @personality {
entry:
  %block = invoke ptr @_Znwm(i64 64) builtin to label %fill unwind label %pad
fill:
  %end = getelementptr i8, ptr %block, i64 64
  call void @llvm.memcpy.p0.p0.i64(ptr %block, ptr align 2 %from, i64 64, i1 false)
  br label %loop
loop:
  %at = phi ptr [ %block, %fill ], [ %next, %loop ]
  %item = load i32, ptr %at, align 4
  %next = getelementptr i8, ptr %at, i64 4
  %is_last = icmp eq ptr %next, %end
  br i1 %is_last, label %done, label %loop
done:
  call void @_ZdlPvm(ptr %block, i64 64) builtin
  ret i32 %item
pad:
  %thrown = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %thrown
}

; CHECK-LABEL: @original_changed_by_earlier_iteration(
; CHECK: call ptr @malloc
define i8 @original_changed_by_earlier_iteration(ptr %from, ptr %to) {
entry:
  %block = call ptr @malloc(i64 8)
  call void @llvm.memcpy.p0.p0.i64(ptr %block, ptr %from, i64 8, i1 false)
  br label %loop
loop:
  %byte = load i8, ptr %block
  store i8 0, ptr %to
  %again = icmp eq i8 %byte, 1
  br i1 %again, label %loop, label %done
done:
  call void @free(ptr %block)
  ret i8 %byte
}

; CHECK-LABEL: @original_freed(
; CHECK: call ptr @malloc
define i8 @original_freed(ptr %from) {
  %block = call ptr @malloc(i64 8)
  call void @llvm.memcpy.p0.p0.i64(ptr %block, ptr %from, i64 8, i1 false)
  call void @free(ptr %from)
  %byte = load i8, ptr %block
  call void @free(ptr %block)
  ret i8 %byte
}

; CHECK-LABEL: @original_unlocked(
; CHECK: call ptr @malloc
define i8 @original_unlocked(ptr %from, ptr noalias %lock) {
  %block = call ptr @malloc(i64 8)
  call void @llvm.memcpy.p0.p0.i64(ptr %block, ptr %from, i64 8, i1 false)
  store atomic i8 0, ptr %lock release, align 1
  %byte = load i8, ptr %block
  call void @free(ptr %block)
  ret i8 %byte
}

; CHECK-LABEL: @copied_back_shifted(
; CHECK: call ptr @malloc
define void @copied_back_shifted(ptr %from, ptr %to) {
  %block = call ptr @malloc(i64 8)
  call void @llvm.memcpy.p0.p0.i64(ptr %block, ptr %from, i64 8, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %block, i64 8, i1 false)
  call void @free(ptr %block)
  ret void
}

; CHECK-LABEL: @copy_of_copy(
; CHECK-NEXT: %second = call ptr @malloc
; CHECK-NEXT: memcpy{{.*}}%second, ptr %from
define i8 @copy_of_copy(ptr noalias %from) {
  %first = call ptr @malloc(i64 8)
  call void @llvm.memcpy.p0.p0.i64(ptr %first, ptr %from, i64 8, i1 false)
  %second = call ptr @malloc(i64 8)
  call void @llvm.memcpy.p0.p0.i64(ptr %second, ptr %first, i64 8, i1 false)
  store i8 0, ptr %from
  %byte = load i8, ptr %second
  call void @free(ptr %second)
  call void @free(ptr %first)
  ret i8 %byte
}

; CHECK-LABEL: @kept_from_earlier_iteration(
; CHECK: call ptr @malloc
define i8 @kept_from_earlier_iteration(ptr %from) {
entry:
  br label %loop
loop:
  %old = phi ptr [ null, %entry ], [ %block, %loop ]
  store i8 1, ptr %from
  %block = call ptr @malloc(i64 8)
  call void @llvm.memcpy.p0.p0.i64(ptr %block, ptr %from, i64 8, i1 false)
  %is_first = icmp eq ptr %old, null
  br i1 %is_first, label %loop, label %done
done:
  %byte = load i8, ptr %old
  call void @free(ptr %old)
  ret i8 %byte
}

; CHECK-LABEL: @copied_on_one_path(
; CHECK: call ptr @malloc
define i8 @copied_on_one_path(ptr %from, i1 %c) {
entry:
  %block = call ptr @malloc(i64 8)
  br i1 %c, label %fill, label %use
fill:
  call void @llvm.memcpy.p0.p0.i64(ptr %block, ptr %from, i64 8, i1 false)
  br label %use
use:
  %byte = load i8, ptr %block
  call void @free(ptr %block)
  ret i8 %byte
}

; CHECK-LABEL: @padded(
; CHECK: call ptr @malloc
define i128 @padded(ptr %from) {
  %block = call ptr @malloc(i64 16)
  call void @llvm.memcpy.p0.p0.i64(ptr %block, ptr %from, i64 8, i1 false)
  %word = load i128, ptr %block
  call void @free(ptr %block)
  ret i128 %word
}

; CHECK-LABEL: @compared_with_original(
; CHECK: call ptr @malloc
define i1 @compared_with_original(ptr %from) {
  %block = call ptr @malloc(i64 8)
  call void @llvm.memcpy.p0.p0.i64(ptr %block, ptr %from, i64 8, i1 false)
  %same = icmp eq ptr %block, %from
  call void @free(ptr %block)
  ret i1 %same
}

; CHECK-LABEL: @callee_may_need_alignment(
; CHECK: call ptr @malloc
define void @callee_may_need_alignment(ptr %from) {
  %block = call ptr @malloc(i64 16)
  call void @llvm.memcpy.p0.p0.i64(ptr %block, ptr %from, i64 16, i1 false)
  call void @look(ptr %block)
  call void @free(ptr %block)
  ret void
}

!llvm.ident = !{!90}
!90 = !{!"rustc version 1.95.0"}
