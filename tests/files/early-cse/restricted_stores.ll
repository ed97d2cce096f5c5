; RUN: %check early-cse
; RUN: %check dse
; A store with `!captures` leaves a weaker pointer than its operand, so storing that operand again changes memory.

; CHECK-LABEL: @full_twice(
; CHECK: store
; CHECK-NOT: store
define ptr @full_twice(ptr %slot, ptr %other, ptr %x) {
  store ptr %x, ptr %slot
  %seen = load ptr, ptr %other
  store ptr %x, ptr %slot
  ret ptr %seen
}

; CHECK-LABEL: @weak_then_full(
; CHECK: store ptr %x, ptr %slot{{(, align 8)?$}}
define ptr @weak_then_full(ptr %slot, ptr %other, ptr %x) {
  store ptr %x, ptr %slot, !captures !0
  %seen = load ptr, ptr %other
  store ptr %x, ptr %slot
  ret ptr %seen
}

; CHECK-LABEL: @weak_through_an_alias(
; CHECK: store ptr %x, ptr %slot
define void @weak_through_an_alias(ptr %slot, ptr %other) {
  %x = load ptr, ptr %slot, align 8
  store ptr %x, ptr %other, align 8, !captures !0
  store ptr %x, ptr %slot, align 8
  ret void
}

!0 = !{!"address", !"read_provenance"}
