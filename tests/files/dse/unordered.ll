; RUN: %check dse
; An `unordered` store is removed as a plain one is. Stronger ones stay.

; CHECK-LABEL: @overwritten(
; CHECK-NEXT: store atomic i32 3
; CHECK-NEXT: ret
define void @overwritten(ptr %p) {
  store atomic i32 1, ptr %p unordered, align 4
  store i32 2, ptr %p
  store atomic i32 3, ptr %p unordered, align 4
  ret void
}

; CHECK-LABEL: @monotonic(
; CHECK-NEXT: store atomic i32 1
define void @monotonic(ptr %p) {
  store atomic i32 1, ptr %p monotonic, align 4
  store atomic i32 2, ptr %p unordered, align 4
  ret void
}

; CHECK-LABEL: @released_in_between(
; CHECK-NEXT: store atomic i32 1
define void @released_in_between(ptr %p) {
  store atomic i32 1, ptr %p unordered, align 4
  fence release
  store atomic i32 2, ptr %p unordered, align 4
  ret void
}

; CHECK-LABEL: @first_store_must_be_plain(
; CHECK-NEXT: store i32 1
define void @first_store_must_be_plain(ptr initializes((0, 4)) %p) {
  store i32 1, ptr %p
  store atomic i32 2, ptr %p unordered, align 4
  ret void
}

; CHECK-LABEL: @written_back(
; CHECK-NOT: store
; CHECK: ret
define void @written_back(ptr %p) {
  %v = load atomic i32, ptr %p unordered, align 4
  store atomic i32 %v, ptr %p unordered, align 4
  ret void
}
