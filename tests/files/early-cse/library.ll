; RUN: %check early-cse
; A function that is known by name may do more than is usual for it.

@last = global ptr null
declare ptr @_Znwm(i64) nobuiltin
declare <2 x i32> @llvm.matrix.column.major.load.v2i32.i64(ptr, i64, i1, i32, i32) #0

; CHECK-LABEL: @sane_new(
; CHECK: ret i32 1
define i32 @sane_new() {
  %kept = load ptr, ptr @last
  %p = call noalias ptr @_Znwm(i64 4) builtin
  store i32 1, ptr %p
  store i32 2, ptr %kept
  %v = load i32, ptr %p
  ret i32 %v
}

; A program's own `operator new` may keep what it returns.
; CHECK-LABEL: @own_new(
; CHECK: ret i32 %v
define i32 @own_new() {
  %p = call ptr @_Znwm(i64 4) builtin
  store i32 1, ptr %p
  %kept = load ptr, ptr @last
  store i32 2, ptr %kept
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @plain_matrix(
; CHECK: add <2 x i32> %a, %a
define <2 x i32> @plain_matrix(ptr %p) {
  %a = call <2 x i32> @llvm.matrix.column.major.load.v2i32.i64(ptr %p, i64 2, i1 false, i32 2, i32 1)
  %b = call <2 x i32> @llvm.matrix.column.major.load.v2i32.i64(ptr %p, i64 2, i1 false, i32 2, i32 1)
  %sum = add <2 x i32> %a, %b
  ret <2 x i32> %sum
}

; CHECK-LABEL: @volatile_matrix(
; CHECK: add <2 x i32> %a, %b
define <2 x i32> @volatile_matrix(ptr %p) {
  %a = call <2 x i32> @llvm.matrix.column.major.load.v2i32.i64(ptr %p, i64 2, i1 true, i32 2, i32 1)
  %b = call <2 x i32> @llvm.matrix.column.major.load.v2i32.i64(ptr %p, i64 2, i1 true, i32 2, i32 1)
  %sum = add <2 x i32> %a, %b
  ret <2 x i32> %sum
}

attributes #0 = { nofree nosync nounwind willreturn memory(argmem: read) }
