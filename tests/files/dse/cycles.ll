; RUN: %check dse
; Round a cycle, one name stands for many addresses.

; CHECK-LABEL: @replaced_on_every_trip(
; CHECK-NOT: store i64 %i
; CHECK: store i64 0
define void @replaced_on_every_trip(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  store i64 %i, ptr %p
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  store i64 0, ptr %p
  ret void
}

; CHECK-LABEL: @address_moves_on(
; CHECK: store i8 1
define void @address_moves_on(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %at = getelementptr i8, ptr %p, i64 %i
  store i8 0, ptr %at
  %more = icmp ult i64 %i, %n
  br i1 %more, label %body, label %exit
body:
  store i8 1, ptr %at
  %next = add i64 %i, 1
  br label %loop
exit:
  ret void
}

; The base changes at the outer header, which the index's block does not follow on every path.
; CHECK-LABEL: @base_moves_on(
; CHECK: store i8 1
define i8 @base_moves_on(ptr %list) {
entry:
  %local = alloca [64 x i8]
  br label %loop
loop:
  %base = phi ptr [ %local, %entry ], [ %next, %body ]
  %index = load volatile i8, ptr %list
  %more = icmp sgt i8 %index, 0
  br i1 %more, label %body, label %exit
body:
  %small = and i8 %index, 3
  %element = getelementptr i8, ptr %base, i8 %small
  %next = getelementptr i8, ptr %base, i64 8
  %far = getelementptr i8, ptr %element, i64 8
  store i8 1, ptr %far
  br label %loop
exit:
  %seen = load i8, ptr %base
  ret i8 %seen
}

; CHECK-LABEL: @frees_a_later_node(
; CHECK: store i32 1
define void @frees_a_later_node(ptr %first) {
entry:
  br label %loop
loop:
  %node = phi ptr [ %first, %entry ], [ %next, %body ]
  %next = call ptr @after(ptr %node)
  %last = icmp eq ptr %next, null
  br i1 %last, label %exit, label %body
body:
  store i32 1, ptr %node
  br label %loop
exit:
  call void @free(ptr %node)
  ret void
}

declare ptr @after(ptr) nounwind willreturn memory(none)
declare void @free(ptr)

; The last of the stores to one place is dead only if a cycle leads from it to an earlier one.
; CHECK-LABEL: @last_is_replaced_by_the_next_trip(
; CHECK: store i8 1
; CHECK-NOT: store
; CHECK: br label %loop
define void @last_is_replaced_by_the_next_trip(ptr %p, ptr noalias %flag) {
entry:
  br label %loop
loop:
  store i8 1, ptr %p
  %seen = load i8, ptr %p
  %limit = load i8, ptr %flag
  %more = icmp ult i8 %seen, %limit
  br i1 %more, label %body, label %exit
exit:
  ret void
body:
  store i8 2, ptr %p
  br label %loop
}

; CHECK-LABEL: @last_is_final(
; CHECK: store i8 1
; CHECK: store i8 2
define void @last_is_final(ptr %p, ptr noalias %flag) {
entry:
  store i8 1, ptr %p
  %seen = load i8, ptr %p
  %limit = load i8, ptr %flag
  %more = icmp ult i8 %seen, %limit
  br i1 %more, label %body, label %exit
exit:
  ret void
body:
  store i8 2, ptr %p
  br label %exit
}
