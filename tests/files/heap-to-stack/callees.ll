; RUN: %check heap-to-stack
; RUN: memopt --passes=heap-to-stack -stats %s -o /dev/null 2>&1 | FileCheck %s --check-prefix=STATS
; RUN: memopt --passes=heap-to-stack -opt-bisect-limit=1 %s | grep -c 'alloca .*align 16$' | grep -x 1
; A callee that allocates, grows or frees the block is cloned, and gets the buffer as a parameter.

; STATS-DAG: 1 heap-to-stack - blocks left: a callee cannot be cloned
; STATS-DAG: 1 heap-to-stack - blocks left: a pointer is stored outside the frame
; STATS-DAG: 1 heap-to-stack - blocks left: passed down too many calls
; STATS-DAG: 1 heap-to-stack - blocks left: unknown code may keep or free them

@kept = global ptr null

declare ptr @malloc(i64) nounwind
declare ptr @calloc(i64, i64) nounwind
declare ptr @realloc(ptr, i64) nounwind
declare void @free(ptr) nounwind
declare void @use(ptr captures(none)) nofree nounwind

define internal noalias ptr @make(i64 %n) memory(inaccessiblemem: readwrite) {
  %p = call ptr @malloc(i64 %n)
  ret ptr %p
}

define internal void @grow(ptr noalias captures(none) %holder, i64 %n) {
  %old = load ptr, ptr %holder
  %new = call ptr @realloc(ptr %old, i64 %n)
  store ptr %new, ptr %holder
  ret void
}

define internal void @release(ptr %p, i1 %keeps) {
  br i1 %keeps, label %keep, label %free
keep:
  store ptr %p, ptr @kept
  ret void
free:
  call void @free(ptr %p)
  ret void
}

define internal void @release_later(ptr %p, i32 %n) {
  %is_last = icmp eq i32 %n, 0
  br i1 %is_last, label %free, label %again
again:
  %fewer = sub i32 %n, 1
  call void @release_later(ptr %p, i32 %fewer)
  ret void
free:
  call void @free(ptr %p)
  ret void
}

define weak void @replaceable(ptr %p) {
  call void @free(ptr %p)
  ret void
}

define internal void @with_assembly(ptr %p) {
  call void asm sideeffect "only_once:", ""()
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @returned(
; CHECK: [[BUFFER:%.*]] = alloca [48 x i8]
; CHECK: %p = call ptr @make.stack.0(i64 24, ptr [[BUFFER]])
define void @returned() {
  %p = tail call noalias ptr @make(i64 24)
  call void @use(ptr %p)
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @shares_the_clone(
; CHECK: @make.stack.0(
define void @shares_the_clone() {
  %p = call ptr @make(i64 32)
  call void @use(ptr %p)
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @grown_in_callee(
; CHECK: [[BUFFER:%.*]] = alloca [272 x i8]
; CHECK: call void @grow.stack.1(ptr %holder, i64 8, ptr [[BUFFER]])
; CHECK: call void @grow.stack.1(ptr %holder, i64 %n, ptr [[BUFFER]])
define void @grown_in_callee(i64 %n) {
  %holder = alloca ptr
  store ptr null, ptr %holder
  call void @grow(ptr %holder, i64 8)
  call void @grow(ptr %holder, i64 %n)
  %p = load ptr, ptr %holder
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @kept_by_callee(
; CHECK-NOT: alloca
define void @kept_by_callee(i1 %c) {
  %p = call ptr @malloc(i64 8)
  call void @release(ptr %p, i1 %c)
  ret void
}

; CHECK-LABEL: @freed_in_recursion(
; CHECK-NOT: alloca
define void @freed_in_recursion(i1 %c) {
  %p = call ptr @malloc(i64 8)
  call void @release_later(ptr %p, i32 3)
  ret void
}

; CHECK-LABEL: @freed_by_weak_callee(
; CHECK-NOT: alloca
define void @freed_by_weak_callee(i1 %c) {
  %p = call ptr @malloc(i64 8)
  call void @replaceable(ptr %p)
  ret void
}

; CHECK-LABEL: @callee_has_assembly(
; CHECK-NOT: alloca
define void @callee_has_assembly(i1 %c) {
  %p = call ptr @malloc(i64 8)
  call void @with_assembly(ptr %p)
  ret void
}

; The clones promise less than their originals.
; CHECK-LABEL: define internal void @grow.stack.1(ptr captures(none) %holder, i64 %n, ptr %{{[^,]*}}) {
; CHECK-LABEL: define internal ptr @make.stack.0(i64 %n, ptr %{{[^,]*}}) {
