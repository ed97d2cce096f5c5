; RUN: seq 500 | awk '{ print "define internal void @f" $1 "(ptr %p, i1 %c) { br i1 %c, label %on, label %off on: call void @f" $1 + 1 "(ptr %p, i1 %c) ret void off: ret void }" }' | cat %s - > %t.in
; RUN: memopt --strict --passes=gvn %t.in | grep -v '^;' | FileCheck %s
; A cycle of calls of any length is solved as a whole.

; CHECK-LABEL: @other_field(
; CHECK: ret i32 7
define i32 @other_field(ptr %p, i1 %c) {
  %second = getelementptr i8, ptr %p, i64 4
  store i32 7, ptr %second
  call void @f2(ptr %p, i1 %c)
  %v = load i32, ptr %second
  ret i32 %v
}

; CHECK-LABEL: @same_field(
; CHECK: ret i32 %v
define i32 @same_field(ptr %p, i1 %c) {
  store i32 7, ptr %p
  call void @f2(ptr %p, i1 %c)
  %v = load i32, ptr %p
  ret i32 %v
}

define internal void @f501(ptr %p, i1 %c) {
  store i32 1, ptr %p
  call void @f1(ptr %p, i1 %c)
  ret void
}
