; RUN: %check licm
; What is used only after a loop is computed there.

declare i1 @more() nomerge nosync nofree nounwind willreturn memory(inaccessiblemem: read)
declare i64 @next() nomerge nosync nofree nounwind willreturn memory(inaccessiblemem: read)
declare void @free(ptr)

; CHECK-LABEL: @last_value(
; CHECK: exit:
; CHECK: load i32
; CHECK: udiv i32
define i32 @last_value(ptr %p) {
entry:
  br label %loop
loop:
  %i = call i64 @next()
  %element = getelementptr i32, ptr %p, i64 %i
  %v = load i32, ptr %element
  %quotient = udiv i32 100, %v
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %quotient
}

; CHECK-LABEL: @overwritten_before_the_exit(
; CHECK: load i32
; CHECK: store i32 0
define i32 @overwritten_before_the_exit(ptr %p) {
entry:
  br label %loop
loop:
  %i = call i64 @next()
  %element = getelementptr i32, ptr %p, i64 %i
  %v = load i32, ptr %element
  store i32 0, ptr %element
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %v
}

; CHECK-LABEL: @constant_until_it_is_freed(
; CHECK: load i32
; CHECK: call void @free
define i32 @constant_until_it_is_freed(ptr %p) {
entry:
  br label %loop
loop:
  %i = call i64 @next()
  %object = inttoptr i64 %i to ptr
  %v = load i32, ptr %object, !invariant.load !0
  call void @free(ptr %object)
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %v
}

!0 = !{}
