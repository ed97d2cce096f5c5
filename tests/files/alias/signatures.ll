; RUN: %check default
; A library function's name means nothing if its type is another, or if the module defines it.

declare i64 @strlen(ptr, ptr)
declare i32 @memcmp(ptr, ptr, ptr)
declare i32 @strcmp(ptr, ptr, ...)
declare i64 @calloc(i64, i64)
declare void @free(i64)
declare ptr @strchr(ptr, i32)
declare i64 @memset(ptr, i32, i64)

define i64 @strnlen(ptr %p, i64 %n) {
  store i64 %n, ptr %p
  ret i64 0
}

; CHECK-LABEL: @each_may_write(
; CHECK-COUNT-7: load i32
define void @each_may_write(ptr %p, ptr %q) {
  %r0 = call i64 @strlen(ptr %q, ptr %q)
  %v0 = load i32, ptr %p
  %r1 = call i32 @memcmp(ptr %q, ptr %q, ptr %q)
  %v1 = load i32, ptr %p
  %r2 = call i32 (ptr, ptr, ...) @strcmp(ptr %q, ptr %q)
  %v2 = load i32, ptr %p
  %r3 = call i64 @calloc(i64 1, i64 1)
  %v3 = load i32, ptr %p
  call void @free(i64 %r3)
  %v4 = load i32, ptr %p
  %r5 = call ptr @strchr(ptr %q)
  %v5 = load i32, ptr %p
  %r6 = call i64 @strnlen(ptr %q, i64 1)
  %v6 = load i32, ptr %p
  call void (...) %q(i32 %v0, i32 %v1, i32 %v2, i32 %v3, i32 %v4, i32 %v5, i32 %v6)
  ret void
}

; CHECK-LABEL: @the_address_leaves_as_a_number(
; CHECK: load i8
define i8 @the_address_leaves_as_a_number() {
  %slot = alloca [4 x i8]
  %number = call i64 @memset(ptr %slot, i32 0, i64 4)
  store i8 1, ptr %slot
  %again = inttoptr i64 %number to ptr
  store i8 2, ptr %again
  %v = load i8, ptr %slot
  ret i8 %v
}
