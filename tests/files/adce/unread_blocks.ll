; RUN: %check dse,adce
; RUN: (echo 'declare i64 @malloc_usable_size(ptr)'; grep -v '^;' %s) | memopt --passes=adce | FileCheck %s --check-prefix=OWN
; A heap block that nothing reads goes with its writes and its `free`.

declare ptr @malloc(i64)
declare void @free(ptr)
declare ptr @_Znwm(i64)
declare void @_ZdlPv(ptr)
declare void @work()

; CHECK-LABEL: @only_written(
; CHECK-NOT: @malloc
; CHECK: call void @work()
; CHECK-NEXT: ret i1 false
; OWN-LABEL: @only_written(
; OWN: call ptr @malloc
define i1 @only_written(i64 %i) {
  %block = call ptr @malloc(i64 64)
  %failed = icmp eq ptr %block, null
  %at = getelementptr inbounds i8, ptr %block, i64 %i
  store i8 1, ptr %at
  call void @work()
  call void @free(ptr %block)
  ret i1 %failed
}

; CHECK-LABEL: @only_parked(
; CHECK-NEXT: store ptr %next, ptr %owner
; CHECK-NEXT: ret void
define void @only_parked(ptr %owner, ptr %next) {
  %block = call ptr @_Znwm(i64 16) builtin
  store ptr %block, ptr %owner
  store ptr %next, ptr %owner
  call void @_ZdlPv(ptr %block) builtin
  ret void
}

; CHECK-LABEL: @is_there_room(
; CHECK: call ptr @malloc
define i1 @is_there_room(i64 %n) {
  %block = call ptr @malloc(i64 %n)
  %failed = icmp eq ptr %block, null
  call void @free(ptr %block)
  ret i1 %failed
}

; CHECK-LABEL: @or_another_block(
; CHECK: call void @free
define void @or_another_block(ptr %other, i1 %c) {
  %block = call ptr @malloc(i64 8)
  %either = select i1 %c, ptr %block, ptr %other
  call void @free(ptr %either)
  ret void
}

; CHECK-LABEL: @volatile_write(
; CHECK: call ptr @malloc
define void @volatile_write() {
  %block = call ptr @malloc(i64 8)
  store volatile i8 1, ptr %block
  call void @free(ptr %block)
  ret void
}

; CHECK-LABEL: @operator_called_by_name(
; CHECK: call ptr @_Znwm
define void @operator_called_by_name() {
  %block = call ptr @_Znwm(i64 8)
  call void @_ZdlPv(ptr %block)
  ret void
}

; CHECK-LABEL: @compared_with_earlier_block(
; CHECK: call ptr @malloc
define i1 @compared_with_earlier_block() {
entry:
  br label %loop
loop:
  %old = phi ptr [ null, %entry ], [ %block, %loop ]
  %block = call ptr @malloc(i64 8)
  %same = icmp eq ptr %old, %block
  %is_first = icmp eq ptr %old, null
  call void @free(ptr %old)
  br i1 %is_first, label %loop, label %done
done:
  call void @free(ptr %block)
  ret i1 %same
}
