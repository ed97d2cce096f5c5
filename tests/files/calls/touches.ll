; RUN: %check gvn,dse
; A call touches only the bytes, globals and types that its body names.

@one = global [2 x i32] zeroinitializer
@other = global i32 0
@kept = global ptr null
@also_one = alias i32, ptr @one

declare void @opaque()

define void @set_first(ptr %p) {
  store i32 1, ptr %p
  ret void
}

define void @set_second(ptr %p) {
  %second = getelementptr i8, ptr %p, i64 4
  call void @set_first(ptr %second)
  ret void
}

; CHECK-LABEL: @other_field(
; CHECK: ret i32 7
define i32 @other_field(ptr %p) {
  store i32 7, ptr %p
  call void @set_second(ptr %p)
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @one_byte_in_common(
; CHECK: ret i32 %v
define i32 @one_byte_in_common(ptr %p) {
  store i32 7, ptr %p
  %before = getelementptr i8, ptr %p, i64 -1
  call void @set_second(ptr %before)
  %v = load i32, ptr %p
  ret i32 %v
}

define i32 @get_second(ptr %p) {
  %second = getelementptr i8, ptr %p, i64 4
  %v = load i32, ptr %second
  ret i32 %v
}

; CHECK-LABEL: @unread_field(
; CHECK-NEXT: call
define void @unread_field(ptr %p) {
  store i32 7, ptr %p
  %v = call i32 @get_second(ptr %p)
  store i32 %v, ptr %p
  ret void
}

; CHECK-LABEL: @read_field(
; CHECK-NEXT: store i64 7
define void @read_field(ptr %p) {
  store i64 7, ptr %p
  %v = call i32 @get_second(ptr %p)
  %wide = zext i32 %v to i64
  store i64 %wide, ptr %p
  ret void
}

define void @set_element(ptr %p, i64 %i) {
  %elements = getelementptr i8, ptr %p, i64 4
  %at = getelementptr inbounds nuw i32, ptr %elements, i64 %i
  store i32 1, ptr %at
  ret void
}

define void @set_any_element(ptr %p, i64 %i) {
  %elements = getelementptr i8, ptr %p, i64 4
  %at = getelementptr inbounds i32, ptr %elements, i64 %i
  store i32 1, ptr %at
  ret void
}

; CHECK-LABEL: @index_goes_forward(
; CHECK: ret i32 7
define i32 @index_goes_forward(ptr %p, i64 %i) {
  store i32 7, ptr %p
  call void @set_element(ptr %p, i64 %i)
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @index_may_be_negative(
; CHECK: ret i32 %v
define i32 @index_may_be_negative(ptr %p, i64 %i) {
  store i32 7, ptr %p
  call void @set_any_element(ptr %p, i64 %i)
  %v = load i32, ptr %p
  ret i32 %v
}

define void @set_one() {
  call void @set_first(ptr @one)
  ret void
}

define void @set_alias() {
  store i32 1, ptr @also_one
  ret void
}

; CHECK-LABEL: @other_global(
; CHECK: ret i32 7
define i32 @other_global() {
  store i32 7, ptr @other
  call void @set_one()
  %v = load i32, ptr @other
  ret i32 %v
}

; CHECK-LABEL: @other_element_of_global(
; CHECK: ret i32 7
define i32 @other_element_of_global() {
  store i32 7, ptr getelementptr (i8, ptr @one, i64 4)
  call void @set_one()
  %v = load i32, ptr getelementptr (i8, ptr @one, i64 4)
  ret i32 %v
}

; CHECK-LABEL: @may_point_to_global(
; CHECK: ret i32 %v
define i32 @may_point_to_global(ptr %p) {
  store i32 7, ptr %p
  call void @set_one()
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @global_by_another_name(
; CHECK: ret i32 %v
define i32 @global_by_another_name() {
  store i32 7, ptr @one
  call void @set_alias()
  %v = load i32, ptr @one
  ret i32 %v
}

define void @set_some_float() {
  %p = load ptr, ptr @kept
  store float 1.0, ptr %p, !tbaa !4
  ret void
}

; Tags are not compared across a call.
; CHECK-LABEL: @other_type(
; CHECK: ret i32 %v
define i32 @other_type(ptr %p) {
  store i32 7, ptr %p, !tbaa !3
  call void @set_some_float()
  %v = load i32, ptr %p, !tbaa !3
  ret i32 %v
}

; CHECK-LABEL: @no_type(
; CHECK: ret i32 %v
define i32 @no_type(ptr %p) {
  store i32 7, ptr %p
  call void @set_some_float()
  %v = load i32, ptr %p
  ret i32 %v
}

define void @set_float(ptr %p) {
  store float 1.0, ptr %p, !tbaa !4
  ret void
}

; CHECK-LABEL: @punned_at_one_address(
; CHECK: ret i32 %v
define i32 @punned_at_one_address(ptr %p) {
  store i32 7, ptr %p, !tbaa !3
  call void @set_float(ptr %p)
  %v = load i32, ptr %p, !tbaa !3
  ret i32 %v
}

define void @set_and_call(ptr %p) {
  call void @set_second(ptr %p)
  call void @opaque()
  ret void
}

define void @keep_and_call(ptr %p) {
  store ptr %p, ptr @kept
  call void @opaque()
  ret void
}

; CHECK-LABEL: @not_captured(
; CHECK: ret i32 7
define i32 @not_captured() {
  %local = alloca i64
  store i32 7, ptr %local
  call void @set_and_call(ptr %local)
  %v = load i32, ptr %local
  ret i32 %v
}

; CHECK-LABEL: @captured(
; CHECK: ret i32 %v
define i32 @captured() {
  %local = alloca i64
  store i32 7, ptr %local
  call void @keep_and_call(ptr %local)
  %v = load i32, ptr %local
  ret i32 %v
}

define ptr @identity(ptr %p) {
  ret ptr %p
}

; CHECK-LABEL: @written_through_result(
; CHECK: ret i32 %v
define i32 @written_through_result() {
  %local = alloca i32
  %same = call ptr @identity(ptr %local)
  store i32 7, ptr %local
  store i32 8, ptr %same
  %v = load i32, ptr %local
  ret i32 %v
}

define void @set_through_copy(ptr %p) {
  store ptr %p, ptr @kept
  %copy = load ptr, ptr @kept
  store i32 1, ptr %copy
  ret void
}

; CHECK-LABEL: @written_through_copy(
; CHECK: ret i32 %v
define i32 @written_through_copy() {
  %local = alloca i32
  store i32 7, ptr %local
  call void @set_through_copy(ptr %local)
  %v = load i32, ptr %local
  ret i32 %v
}

define void @acquire() {
  %flag = load atomic i32, ptr @one acquire, align 4
  ret void
}

; CHECK-LABEL: @callee_synchronizes(
; CHECK: ret i32 %v
define i32 @callee_synchronizes() {
  store i32 7, ptr @other
  call void @acquire()
  %v = load i32, ptr @other
  ret i32 %v
}

!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!"float", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
