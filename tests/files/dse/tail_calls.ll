; RUN: %check dse
; A `tail` call touches no alloca of its caller, even one that has escaped.

declare void @keep(ptr)
declare void @unknown()
declare void @by_value(ptr byval(i32))

; CHECK-LABEL: @tail(
; CHECK-NOT: store
; CHECK: ret
define void @tail() {
  %slot = alloca i32
  call void @keep(ptr %slot)
  store i32 1, ptr %slot
  tail call void @unknown()
  ret void
}

; CHECK-LABEL: @not_tail(
; CHECK: store
define void @not_tail() {
  %slot = alloca i32
  call void @keep(ptr %slot)
  store i32 1, ptr %slot
  call void @unknown()
  ret void
}

; CHECK-LABEL: @copied_for_the_callee(
; CHECK: store
define void @copied_for_the_callee() {
  %slot = alloca i32
  call void @keep(ptr %slot)
  store i32 1, ptr %slot
  tail call void @by_value(ptr byval(i32) %slot)
  ret void
}

; CHECK-LABEL: @slot_or_argument(
; CHECK: store i32 1
define void @slot_or_argument(ptr %p, i1 %c) {
  %slot = alloca i32
  %either = select i1 %c, ptr %slot, ptr %p
  store i32 1, ptr %either
  tail call void @unknown()
  store i32 2, ptr %either
  ret void
}
