; RUN: %check early-cse

declare void @opaque()
declare i32 @peek(ptr) nounwind willreturn memory(argmem: read)

; CHECK-LABEL: @forwards_a_store(
; CHECK: ret i32 %x
define i32 @forwards_a_store(ptr %p, ptr noalias %q, i32 %x) {
  store i32 %x, ptr %p
  store i32 0, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @stops_at_a_store_that_may_alias(
; CHECK: ret i32 %v
define i32 @stops_at_a_store_that_may_alias(ptr %p, ptr %q, i32 %x) {
  store i32 %x, ptr %p
  store i32 0, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @a_call_that_only_reads_is_no_clobber(
; CHECK: %sum = add i32 %a, %a
; CHECK: %all = add i32 %x, %x
define i32 @a_call_that_only_reads_is_no_clobber(ptr %p) {
  %a = load i32, ptr %p
  %x = call i32 @peek(ptr %p)
  %b = load i32, ptr %p
  %y = call i32 @peek(ptr %p)
  %sum = add i32 %a, %b
  %all = add i32 %x, %y
  %r = mul i32 %sum, %all
  ret i32 %r
}

; CHECK-LABEL: @a_call_that_writes_is_one(
; CHECK: %sum = add i32 %a, %b
; CHECK: %all = add i32 %x, %y
define i32 @a_call_that_writes_is_one(ptr %p) {
  %a = load i32, ptr %p
  %x = call i32 @peek(ptr %p)
  call void @opaque()
  %b = load i32, ptr %p
  %y = call i32 @peek(ptr %p)
  %sum = add i32 %a, %b
  %all = add i32 %x, %y
  %r = mul i32 %sum, %all
  ret i32 %r
}

; CHECK-LABEL: @removes_a_write_back(
; CHECK-NEXT: ret void
define void @removes_a_write_back(ptr %p) {
  %v = load i32, ptr %p
  store i32 %v, ptr %p
  ret void
}

; CHECK-LABEL: @keeps_a_write_back_that_undoes_a_store(
; CHECK: store i32 %v, ptr %p
define void @keeps_a_write_back_that_undoes_a_store(ptr %p, ptr %q) {
  %v = load i32, ptr %p
  store i32 0, ptr %q
  store i32 %v, ptr %p
  ret void
}

; CHECK-LABEL: @keeps_volatile_and_atomic_loads(
; CHECK: load volatile
; CHECK: load atomic
define i32 @keeps_volatile_and_atomic_loads(ptr %p) {
  store i32 1, ptr %p
  %a = load volatile i32, ptr %p
  %b = load atomic i32, ptr %p unordered, align 4
  %sum = add i32 %a, %b
  ret i32 %sum
}
