; RUN: %check early-cse
; The length of a string is known if every byte up to a zero is. The number 6845289 is "ish" and a zero.

@left = private constant [5 x i8] c"left\00"

declare i64 @strlen(ptr)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

; CHECK-LABEL: @just_written(
; CHECK: ret i64 7
define i64 @just_written(ptr %text) {
  call void @llvm.memcpy.p0.p0.i64(ptr %text, ptr @left, i64 4, i1 false)
  %rest = getelementptr i8, ptr %text, i64 4
  store i32 6845289, ptr %rest
  %length = call i64 @strlen(ptr %text)
  ret i64 %length
}

; CHECK-LABEL: @unended(
; CHECK: ret i64 %length
define i64 @unended(ptr %text) {
  call void @llvm.memcpy.p0.p0.i64(ptr %text, ptr @left, i64 4, i1 false)
  %length = call i64 @strlen(ptr %text)
  ret i64 %length
}

; CHECK-LABEL: @may_be_overwritten(
; CHECK: ret i64 %length
define i64 @may_be_overwritten(ptr %text, ptr %other) {
  store i32 6845289, ptr %text
  store i8 0, ptr %other
  %length = call i64 @strlen(ptr %text)
  ret i64 %length
}

; CHECK-LABEL: @variable_byte(
; CHECK: ret i64 %length
define i64 @variable_byte(ptr %text, i8 %byte) {
  store i32 6845289, ptr %text
  store i8 %byte, ptr %text
  %length = call i64 @strlen(ptr %text)
  ret i64 %length
}

; CHECK-LABEL: @own_function(
; CHECK: ret i64 %length
define i64 @own_function() {
  %length = call i64 @strlen(ptr @left) nobuiltin nounwind willreturn memory(read)
  ret i64 %length
}
