; RUN: %check gvn
; An indirect call does what any of its targets does, if they are all known.

@seen = global i32 0
@written = global i32 0
@table = constant [2 x ptr] [ptr @harmless, ptr @idle]
@mixed_table = constant [3 x ptr] [ptr @harmless, ptr @idle, ptr @harmful]
@variable_table = global [2 x ptr] [ptr @harmless, ptr @idle]
@odr_table = linkonce_odr constant [2 x ptr] [ptr @harmless, ptr @idle]

define internal void @harmless() {
  store i32 1, ptr @written
  ret void
}

define internal void @idle() {
  ret void
}

define internal void @harmful() {
  store i32 1, ptr @seen
  ret void
}

; CHECK-LABEL: @selected(
; CHECK: ret i32 7
define i32 @selected(i64 %i, i1 %c, ptr %any) {
  store i32 7, ptr @seen
  %f = select i1 %c, ptr @harmless, ptr @idle
  call void %f()
  %v = load i32, ptr @seen
  ret i32 %v
}

; CHECK-LABEL: @one_choice_writes(
; CHECK: ret i32 %v
define i32 @one_choice_writes(i64 %i, i1 %c, ptr %any) {
  store i32 7, ptr @seen
  %f = select i1 %c, ptr @harmless, ptr @harmful
  call void %f()
  %v = load i32, ptr @seen
  ret i32 %v
}

; CHECK-LABEL: @one_choice_is_unknown(
; CHECK: ret i32 %v
define i32 @one_choice_is_unknown(i64 %i, i1 %c, ptr %any) {
  store i32 7, ptr @seen
  %f = select i1 %c, ptr @harmless, ptr %any
  call void %f()
  %v = load i32, ptr @seen
  ret i32 %v
}

; CHECK-LABEL: @from_a_table(
; CHECK: ret i32 7
define i32 @from_a_table(i64 %i, i1 %c, ptr %any) {
  store i32 7, ptr @seen
  %at = getelementptr inbounds ptr, ptr @table, i64 %i
  %f = load ptr, ptr %at
  call void %f()
  %v = load i32, ptr @seen
  ret i32 %v
}

; CHECK-LABEL: @last_entry_writes(
; CHECK: ret i32 %v
define i32 @last_entry_writes(i64 %i, i1 %c, ptr %any) {
  store i32 7, ptr @seen
  %at = getelementptr inbounds ptr, ptr @mixed_table, i64 %i
  %f = load ptr, ptr %at
  call void %f()
  %v = load i32, ptr @seen
  ret i32 %v
}

; CHECK-LABEL: @table_may_change(
; CHECK: ret i32 %v
define i32 @table_may_change(i64 %i, i1 %c, ptr %any) {
  store i32 7, ptr @seen
  %at = getelementptr inbounds ptr, ptr @variable_table, i64 %i
  %f = load ptr, ptr %at
  call void %f()
  %v = load i32, ptr @seen
  ret i32 %v
}

; CHECK-LABEL: @table_may_be_replaced(
; CHECK: ret i32 %v
define i32 @table_may_be_replaced(i64 %i, i1 %c, ptr %any) {
  store i32 7, ptr @seen
  %at = getelementptr inbounds ptr, ptr @odr_table, i64 %i
  %f = load ptr, ptr %at
  call void %f()
  %v = load i32, ptr @seen
  ret i32 %v
}
