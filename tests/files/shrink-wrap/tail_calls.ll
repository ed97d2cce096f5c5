; RUN: %check shrink-wrap

target triple = "aarch64-unknown-linux-gnu"

declare i32 @work(ptr)

; CHECK-LABEL: @last(
; CHECK: %result = tail call i32 @work(
define i32 @last(ptr %p, i1 %needed) {
entry:
  br i1 %needed, label %call, label %done
call:
  %result = call i32 @work(ptr %p)
  br label %done
done:
  %merged = phi i32 [ 0, %entry ], [ %result, %call ]
  ret i32 %merged
}

; CHECK-LABEL: @other_result(
; CHECK: %result = call i32 @work(
define i32 @other_result(ptr %p) {
  %result = call i32 @work(ptr %p)
  ret i32 0
}

; CHECK-LABEL: @passes_a_slot(
; CHECK: %result = call i32 @work(
define i32 @passes_a_slot() {
  %slot = alloca i32
  %result = call i32 @work(ptr %slot)
  ret i32 %result
}

; CHECK-LABEL: @passes_its_copy(
; CHECK: %result = call i32 @work(
define i32 @passes_its_copy(ptr byval(i32) %copy) {
  %result = call i32 @work(ptr %copy)
  ret i32 %result
}

; CHECK-LABEL: @forbidden(
; CHECK: %result = notail call i32 @work(
define i32 @forbidden(ptr %p) {
  %result = notail call i32 @work(ptr %p)
  ret i32 %result
}
