; RUN: %check loop-versioning
; The bundles of an assumption are only facts, and may be copied. Those of other calls may mean anything.

declare void @llvm.assume(i1)
declare void @llvm.donothing()

; CHECK-LABEL: @assumption(
; CHECK-COUNT-2: "align"(ptr %out, i64 8)
define void @assumption(ptr %out, ptr %count, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  call void @llvm.assume(i1 true) [ "align"(ptr %out, i64 8) ]
  %old = load i64, ptr %count
  %new = add i64 %old, 1
  store i64 %new, ptr %count
  %at = getelementptr i8, ptr %out, i64 %i
  store i8 0, ptr %at
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; CHECK-LABEL: @other_call(
; CHECK: "tag"(i64 8)
; CHECK-NOT: "tag"
define void @other_call(ptr %out, ptr %count, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  call void @llvm.donothing() memory(none) [ "tag"(i64 8) ]
  %old = load i64, ptr %count
  %new = add i64 %old, 1
  store i64 %new, ptr %count
  %at = getelementptr i8, ptr %out, i64 %i
  store i8 0, ptr %at
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
