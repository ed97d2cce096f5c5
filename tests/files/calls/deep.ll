; RUN: seq 20000 | awk '{ print "define internal void @f" $1 "(ptr %p) { call void @f" $1 + 1 "(ptr %p) ret void }" }' | cat %s - > %t.in
; RUN: memopt --strict -j1 %t.in -o %t.one && memopt --strict -j4 %t.in -o %t.four && cmp %t.one %t.four
; RUN: grep -v '^;' %t.one | FileCheck %s
; A summary passes up a chain of any length, in the same way on any number of threads.

; CHECK-LABEL: @top(
; CHECK: ret i32 7
define i32 @top(ptr %p) {
  %second = getelementptr i8, ptr %p, i64 4
  store i32 7, ptr %second
  call void @f1(ptr %p)
  %v = load i32, ptr %second
  ret i32 %v
}

define internal void @f20001(ptr %p) {
  store i32 1, ptr %p
  ret void
}
