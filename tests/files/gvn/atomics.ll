; RUN: %check gvn
; What unordered, ordered and volatile accesses may take from others, and give to them.

declare void @change(ptr)

; CHECK-LABEL: @unordered_after_store(
; CHECK: ret ptr %x
define ptr @unordered_after_store(ptr %p, ptr %x) {
  store atomic ptr %x, ptr %p unordered, align 8
  %v = load atomic ptr, ptr %p unordered, align 8
  ret ptr %v
}

; CHECK-LABEL: @after_unordered_load(
; CHECK: %sum = add i32 %a, %a
; CHECK: add i32 %sum, %a
define i32 @after_unordered_load(ptr %p) {
  %a = load atomic i32, ptr %p unordered, align 4
  %b = load atomic i32, ptr %p unordered, align 4
  %c = load i32, ptr %p, align 4
  %sum = add i32 %a, %b
  %all = add i32 %sum, %c
  ret i32 %all
}

; In a race, the plain load gives undef.
; CHECK-LABEL: @unordered_after_plain_load(
; CHECK: sub i32 %a, %b
define i32 @unordered_after_plain_load(ptr %p) {
  %a = load i32, ptr %p, align 4
  %b = load atomic i32, ptr %p unordered, align 4
  %difference = sub i32 %a, %b
  ret i32 %difference
}

; CHECK-LABEL: @across_a_fence(
; CHECK: sub i32 %a, %b
define i32 @across_a_fence(ptr %p) {
  %a = load atomic i32, ptr %p unordered, align 4
  fence acquire
  %b = load atomic i32, ptr %p unordered, align 4
  %difference = sub i32 %a, %b
  ret i32 %difference
}

; CHECK-LABEL: @monotonic_stays(
; CHECK: ret i32 %v
define i32 @monotonic_stays(ptr %p) {
  store atomic i32 1, ptr %p monotonic, align 4
  %v = load atomic i32, ptr %p monotonic, align 4
  ret i32 %v
}

; CHECK-LABEL: @unordered_at_a_join(
; CHECK: %v.pre = load atomic i32, ptr %p unordered, align 4
; CHECK: %v = phi i32 [ 0, %reset ], [ %v.pre, %other ]
define i32 @unordered_at_a_join(ptr %p, i1 %c) {
entry:
  br i1 %c, label %reset, label %other
reset:
  store atomic i32 0, ptr %p unordered, align 4
  br label %done
other:
  call void @change(ptr %p)
  br label %done
done:
  %v = load atomic i32, ptr %p unordered, align 4
  ret i32 %v
}

; The plain load may have a phi of plain loads, but the atomic one may not share it.
; CHECK-LABEL: @plain_loads_at_a_join(
; CHECK: done:
; CHECK: load atomic
define i32 @plain_loads_at_a_join(ptr %p, i1 %c) {
entry:
  br i1 %c, label %left, label %right
left:
  %a = load i32, ptr %p, align 4
  br label %done
right:
  call void @change(ptr %p)
  %b = load i32, ptr %p, align 4
  br label %done
done:
  %old = phi i32 [ %a, %left ], [ %b, %right ]
  %plain = load i32, ptr %p, align 4
  %v = load atomic i32, ptr %p unordered, align 4
  %sum = mul i32 %old, %plain
  %all = sub i32 %sum, %v
  ret i32 %all
}

; CHECK-LABEL: @from_volatile_load(
; CHECK: %a = load volatile
; CHECK-NEXT: %c = load volatile
; CHECK-NEXT: mul i32 %a, %a
define i32 @from_volatile_load(ptr %p) {
  %a = load volatile i32, ptr %p
  %b = load i32, ptr %p
  %c = load volatile i32, ptr %p
  %product = mul i32 %a, %b
  ret i32 %product
}

; CHECK-LABEL: @across_volatile_load(
; CHECK: load volatile
; CHECK-NEXT: ret i32 %x
define i32 @across_volatile_load(ptr %p, ptr %q, i32 %x) {
  store i32 %x, ptr %p
  %flag = load volatile i32, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @across_volatile_acquire(
; CHECK: ret i32 %v
define i32 @across_volatile_acquire(ptr %p, ptr %q, i32 %x) {
  store i32 %x, ptr %p
  %flag = load atomic volatile i32, ptr %q acquire, align 4
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @from_volatile_store(
; CHECK: ret i32 %v
define i32 @from_volatile_store(ptr %p) {
  store volatile i32 1, ptr %p
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @written_back_to_a_device(
; CHECK: store i32 %v
define void @written_back_to_a_device(ptr %p) {
  %v = load volatile i32, ptr %p
  store i32 %v, ptr %p
  ret void
}
