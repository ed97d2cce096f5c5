; RUN: memopt explain --all --format json %s | grep '"symbol"\|"reason"' | FileCheck %s --implicit-check-not=symbol
; `explain` knows what the passes know of callees and callers, so it blames only the calls that stop them.

define void @set_first(ptr %p) {
  store i32 1, ptr %p
  ret void
}

define i32 @other_field(ptr %p) {
  %second = getelementptr i8, ptr %p, i64 4
  %a = load i32, ptr %second
  call void @set_first(ptr %p)
  %b = load i32, ptr %second
  %sum = add i32 %a, %b
  ret i32 %sum
}

; CHECK: "symbol": "other_object"
; CHECK-NEXT: "reason": "visible-call"
define i32 @other_object(ptr %p, ptr %q) {
  %a = load i32, ptr %q
  call void @set_first(ptr %p)
  %b = load i32, ptr %q
  %sum = add i32 %a, %b
  ret i32 %sum
}

define internal i32 @always_apart(ptr %p, ptr %q) {
  %a = load i32, ptr %p
  store i32 1, ptr %q
  %b = load i32, ptr %p
  %sum = add i32 %a, %b
  ret i32 %sum
}

define i32 @caller(ptr %p) {
  %local = alloca i32
  %v = call i32 @always_apart(ptr %p, ptr %local)
  ret i32 %v
}
