; RUN: grep -v "^;" %s > %t.ll && memopt explain %t.ll | FileCheck %s
; A load that stays says why its loop got no second version.

; CHECK-DAG: no second version of the loop, as the function is optimized for size
define void @small(ptr %out, ptr %value, i64 %n) optsize {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %byte = load i8, ptr %value
  %at = getelementptr i8, ptr %out, i64 %i
  store i8 %byte, ptr %at
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; CHECK-DAG: no second version of the loop, as the range of addresses that the loop touches is not known
define void @irregular(ptr %out, ptr %value) {
entry:
  br label %loop
loop:
  %at = phi ptr [ %out, %entry ], [ %next, %loop ]
  %byte = load i8, ptr %value
  store i8 %byte, ptr %at
  %next = getelementptr i8, ptr %at, i8 %byte
  %following = load i8, ptr %next
  %done = icmp eq i8 %following, 0
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
