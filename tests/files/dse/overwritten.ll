; RUN: %check dse
; A write is dead if every path replaces it before anything may read it.

declare void @opaque() nounwind
declare void @may_throw() memory(none)
declare void @initialize(ptr captures(none) initializes((0, 4))) nounwind willreturn nosync memory(argmem: readwrite)
declare void @initialize_from(ptr initializes((0, 4)), ptr) nounwind willreturn nosync memory(argmem: readwrite)
declare void @initialize_or_throw(ptr initializes((0, 4))) nosync memory(argmem: write)
declare void @by_value(ptr byval(i32) initializes((0, 4))) nounwind willreturn memory(none)

; CHECK-LABEL: @in_both_arms(
; CHECK-NOT: store i32 1
define void @in_both_arms(ptr %p, i1 %c) {
  store i32 1, ptr %p
  br i1 %c, label %left, label %right
left:
  store i32 2, ptr %p
  ret void
right:
  store i64 3, ptr %p
  ret void
}

; CHECK-LABEL: @by_pieces(
; CHECK-NOT: store i64
define void @by_pieces(ptr %p) {
  %high = getelementptr i8, ptr %p, i64 4
  store i64 1, ptr %p
  store i32 2, ptr %high
  %seen = load i32, ptr %high
  store i32 %seen, ptr %p
  ret void
}

; CHECK-LABEL: @piece_read_first(
; CHECK: store i64 %x
define void @piece_read_first(ptr %p, i64 %x) {
  %high = getelementptr i8, ptr %p, i64 4
  store i64 %x, ptr %p
  %seen = load i32, ptr %high
  store i32 2, ptr %high
  store i32 %seen, ptr %p
  ret void
}

; CHECK-LABEL: @call_cannot_reach(
; CHECK-NOT: store i32 1
define void @call_cannot_reach(ptr noalias %p) {
  store i32 1, ptr %p
  call void @opaque() willreturn
  store i32 2, ptr %p
  ret void
}

; CHECK-LABEL: @call_may_jump_away(
; CHECK: store i32 1
define void @call_may_jump_away(ptr noalias %p) {
  store i32 1, ptr %p
  call void @opaque()
  store i32 2, ptr %p
  ret void
}

; CHECK-LABEL: @seen_after_unwinding(
; CHECK: store i32 1, ptr %p
; CHECK-NOT: store i32 1
define void @seen_after_unwinding(ptr noalias %p, ptr noalias dead_on_unwind %result) {
  store i32 1, ptr %p
  store i32 1, ptr %result
  call void @may_throw()
  store i32 2, ptr %p
  store i32 2, ptr %result
  ret void
}

; CHECK-LABEL: @other_path_is_impossible(
; CHECK-NOT: store i32 1
define void @other_path_is_impossible(ptr %p, i1 %c) {
  store i32 1, ptr %p
  br i1 %c, label %on, label %never
never:
  unreachable
on:
  store i32 2, ptr %p
  ret void
}

; CHECK-LABEL: @initialized_by_callee(
; CHECK-NOT: store
define void @initialized_by_callee(ptr %p) {
  store i32 1, ptr %p
  call void @initialize(ptr %p)
  ret void
}

; CHECK-LABEL: @not_initialized(
; CHECK: store i32 1
; CHECK: store i32 2
; CHECK: store i32 3
; CHECK: store i64 4
define void @not_initialized(ptr noalias %p, ptr noalias %q, ptr noalias %r, ptr noalias %s) {
  store i32 1, ptr %p
  call void @initialize_from(ptr %p, ptr %p)
  store i32 2, ptr %q
  call void @initialize_or_throw(ptr %q)
  store i32 3, ptr %r
  call void @by_value(ptr byval(i32) %r)
  store i64 4, ptr %s
  call void @initialize(ptr %s)
  ret void
}

; CHECK-LABEL: @ordered(
; CHECK: store volatile i32 1
; CHECK: store i32 2
define void @ordered(ptr %p) {
  store volatile i32 1, ptr %p
  store i32 2, ptr %p
  fence release
  store i32 3, ptr %p
  ret void
}

; CHECK-LABEL: @same_unknown_length(
; CHECK-NOT: i8 1
; CHECK: i8 2
define void @same_unknown_length(ptr %p, i64 %n, i64 %m) {
  call void @llvm.memset.p0.i64(ptr %p, i8 1, i64 %n, i1 false)
  call void @llvm.memset.p0.i64(ptr %p, i8 2, i64 %n, i1 false)
  call void @llvm.memset.p0.i64(ptr %p, i8 3, i64 %m, i1 false)
  ret void
}

declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
