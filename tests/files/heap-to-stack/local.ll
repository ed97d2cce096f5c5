; RUN: %check heap-to-stack
; RUN: memopt --passes=heap-to-stack -stats %s -o /dev/null 2>&1 | FileCheck %s --check-prefix=STATS
; A block that does not outlive its function takes a buffer if it fits and the buffer is free.

; STATS-DAG: 1 heap-to-stack - blocks left: too large
; STATS-DAG: 1 heap-to-stack - blocks left: never freed
; STATS-DAG: 1 heap-to-stack - blocks left: passed to a sibling call

declare ptr @malloc(i64) nounwind
declare ptr @calloc(i64, i64) nounwind
declare ptr @realloc(ptr, i64) nounwind
declare void @free(ptr) nounwind
declare void @use(ptr captures(none)) nofree nounwind
declare ptr @_Znwm(i64) nobuiltin
declare void @_ZdlPv(ptr) nobuiltin nounwind
declare ptr @_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE9_M_createERmm(ptr, ptr, i64)
declare i32 @personality(...)
declare i32 @setjmp(ptr) returns_twice

; CHECK-LABEL: @any_size(
; CHECK: [[BUFFER:%.*]] = alloca [272 x i8], align 16
; CHECK: [[LAST:%.*]] = add i64 %n, -1
; CHECK: icmp ult i64 [[LAST]], 256
; CHECK: store i8 1
; CHECK: %p = tail call ptr @malloc(i64 %n)
; CHECK: [[P:%.*]] = phi ptr [ [[BUFFER]], {{.*}} ], [ %p,
; CHECK-NEXT: {{^ *}}call void @use(ptr captures(none) [[P]])
; CHECK-NEXT: icmp eq ptr [[P]], [[BUFFER]]
; CHECK: call void asm sideeffect "", "r,~{memory}"(ptr [[BUFFER]])
; CHECK: store i8 0
; CHECK: tail call void @free(ptr [[P]])
define void @any_size(i64 %n) {
  %p = tail call ptr @malloc(i64 %n)
  tail call void @use(ptr captures(none) %p)
  tail call void @free(ptr %p)
  ret void
}

; A later alloca stays in the entry block.
; CHECK-LABEL: @zeroed(
; CHECK-NEXT: [[BUFFER:%.*]] = alloca [48 x i8]
; CHECK-NEXT: %late = alloca
; CHECK: call void @llvm.memset.p0.i64(ptr align 16 [[BUFFER]], i8 0,
define void @zeroed() {
  %p = call ptr @calloc(i64 3, i64 8)
  %late = alloca i8
  call void @use(ptr %p)
  call void @use(ptr %late)
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @grown(
; CHECK: [[BUFFER:%.*]] = alloca [272 x i8]
; CHECK: [[MOVED:%.*]] = call ptr @realloc(ptr null,
; CHECK: call void @llvm.memcpy.p0.p0.i64(ptr [[MOVED]], ptr align 16 [[BUFFER]], i64 256,
; CHECK: call ptr @realloc(ptr [[MOVED]], i64 0)
define void @grown(i64 %n) {
  %p = call ptr @malloc(i64 16)
  %q = call ptr @realloc(ptr nonnull %p, i64 %n)
  call void @use(ptr %q)
  call void @free(ptr %q)
  ret void
}

; A container makes its new block before it frees the old one.
; CHECK-LABEL: @new_expression(
; CHECK-COUNT-2: alloca [272 x i8]
; CHECK: invoke ptr @_Znwm
define void @new_expression(i64 %n) personality ptr @personality {
  %p = invoke ptr @_Znwm(i64 %n) builtin to label %made unwind label %failed
made:
  call void @use(ptr %p)
  call void @_ZdlPv(ptr %p) builtin
  ret void
failed:
  %e = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %e
}

; CHECK-LABEL: @new_string(
; CHECK: [[LENGTH:%.*]] = load i64, ptr %capacity
; CHECK-NEXT: icmp ult i64 [[LENGTH]], 256
define void @new_string(ptr %this, ptr %capacity) {
  %p = call ptr @_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE9_M_createERmm(ptr %this, ptr %capacity, i64 0)
  call void @use(ptr %p)
  call void @_ZdlPv(ptr %p) builtin
  ret void
}

; CHECK-LABEL: @string_that_rounds_up(
; CHECK-NOT: alloca
define void @string_that_rounds_up(ptr %this, ptr %capacity) {
  %p = call ptr @_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE9_M_createERmm(ptr %this, ptr %capacity, i64 200)
  call void @use(ptr %p)
  call void @_ZdlPv(ptr %p) builtin
  ret void
}

; CHECK-LABEL: @operator_new_called_directly(
; CHECK-NOT: alloca
define void @operator_new_called_directly() {
  %p = call ptr @_Znwm(i64 8)
  call void @use(ptr %p)
  call void @_ZdlPv(ptr %p) builtin
  ret void
}

; CHECK-LABEL: @operator_delete_called_directly(
; CHECK-NOT: alloca
define void @operator_delete_called_directly() {
  %p = call ptr @_Znwm(i64 8) builtin
  call void @use(ptr %p)
  call void @_ZdlPv(ptr %p)
  ret void
}

; CHECK-LABEL: @too_large(
; CHECK-NOT: alloca
define void @too_large() {
  %p = call ptr @malloc(i64 513)
  call void @use(ptr %p)
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @more_aligned(
; CHECK-NOT: alloca
define void @more_aligned() {
  %p = call align 32 ptr @malloc(i64 32)
  call void @use(ptr %p)
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @leaked(
; CHECK-NOT: alloca
define void @leaked() {
  %p = call ptr @malloc(i64 8)
  call void @use(ptr %p)
  ret void
}

; CHECK-LABEL: @sibling_call(
; CHECK-NOT: alloca
define void @sibling_call(i1 %c) {
  %p = call ptr @malloc(i64 8)
  br i1 %c, label %jump, label %free
jump:
  tail call void @use(ptr %p)
  ret void
free:
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @no_builtins(
; CHECK-NOT: alloca
define void @no_builtins() "no-builtins" {
  %p = call ptr @malloc(i64 8)
  call void @use(ptr %p)
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @sanitized(
; CHECK-NOT: alloca
define void @sanitized() sanitize_address {
  %p = call ptr @malloc(i64 8)
  call void @use(ptr %p)
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @not_optimized(
; CHECK-NOT: alloca
define void @not_optimized() noinline optnone {
  %p = call ptr @malloc(i64 8)
  call void @use(ptr %p)
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @coroutine(
; CHECK-NOT: alloca
define void @coroutine() presplitcoroutine {
  %p = call ptr @malloc(i64 8)
  call void @use(ptr %p)
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @for_size(
; CHECK-NOT: alloca
define void @for_size() optsize {
  %p = call ptr @malloc(i64 8)
  call void @use(ptr %p)
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @in_cold_code(
; CHECK-NOT: alloca
define void @in_cold_code() cold {
  %p = call ptr @malloc(i64 8)
  call void @use(ptr %p)
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @calls_setjmp(
; CHECK-NOT: alloca
define void @calls_setjmp(ptr %state) {
  %again = call i32 @setjmp(ptr %state)
  %p = call ptr @malloc(i64 8)
  call void @use(ptr %p)
  call void @free(ptr %p)
  ret void
}

; Only the block in the loop is made more than once.
; CHECK-LABEL: @main(
; CHECK-NEXT: start:
; CHECK-NEXT: alloca [48 x i8]
; CHECK-NOT: alloca
define i32 @main() {
start:
  %once = call ptr @malloc(i64 8)
  call void @use(ptr %once)
  br label %loop
loop:
  %p = call ptr @malloc(i64 32)
  call void @use(ptr %p)
  %again = load i1, ptr %p
  call void @free(ptr %p)
  br i1 %again, label %loop, label %done
done:
  call void @free(ptr %once)
  ret i32 0
}
