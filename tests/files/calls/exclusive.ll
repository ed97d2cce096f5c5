; RUN: %check gvn
; A parameter of an internal function is `noalias` if it is so at every call.

@global = global i64 0
@pointer = global ptr @in_an_initializer

declare void @take(ptr)

; CHECK-LABEL: define internal i32 @apart(
; CHECK-NOT: load
; CHECK: ret i32 7
define internal i32 @apart(ptr %p, ptr %q) {
  store i32 7, ptr %p
  store i32 8, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: define internal i32 @other_fields(
; CHECK-NOT: load
; CHECK: ret i32 7
define internal i32 @other_fields(ptr %p, ptr %q) {
  store i32 7, ptr %p
  store i32 8, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: define internal i32 @once_overlapping(
; CHECK: ret i32 %v
define internal i32 @once_overlapping(ptr %p, ptr %q) {
  store i32 7, ptr %p
  store i32 8, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: define internal i32 @escaped_local(
; CHECK: ret i32 %v
define internal i32 @escaped_local(ptr %p, ptr %q) {
  store i32 7, ptr %p
  store i32 8, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: define internal i32 @address_passed(
; CHECK: ret i32 %v
define internal i32 @address_passed(ptr %p, ptr %q) {
  store i32 7, ptr %p
  store i32 8, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: define internal i32 @in_an_initializer(
; CHECK: ret i32 %v
define internal i32 @in_an_initializer(ptr %p, ptr %q) {
  store i32 7, ptr %p
  store i32 8, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: define internal i32 @called_unoptimized(
; CHECK: ret i32 %v
define internal i32 @called_unoptimized(ptr %p, ptr %q) {
  store i32 7, ptr %p
  store i32 8, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: define internal i32 @behind_a_constant(
; CHECK: ret i32 %v
define internal i32 @behind_a_constant(ptr %p, ptr %q) {
  store i32 7, ptr %p
  store i32 8, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: define i32 @exported(
; CHECK: ret i32 %v
define i32 @exported(ptr %p, ptr %q) {
  store i32 7, ptr %p
  store i32 8, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @calls_all_apart(
define void @calls_all_apart(ptr %any) {
  %local = alloca i32
  call i32 @apart(ptr %local, ptr %any)
  call i32 @once_overlapping(ptr %local, ptr %any)
  call i32 @escaped_local(ptr %local, ptr %any)
  call i32 @address_passed(ptr %local, ptr %any)
  call i32 @in_an_initializer(ptr %local, ptr %any)
  call i32 @called_unoptimized(ptr %local, ptr %any)
  call i32 @behind_a_constant(ptr %local, ptr %any)
  call i32 @exported(ptr %local, ptr %any)
  ret void
}

define void @calls_some_again(ptr %any) {
  %fourth = getelementptr i8, ptr %any, i64 4
  %third = getelementptr i8, ptr %any, i64 3
  call i32 @other_fields(ptr %any, ptr %fourth)
  call i32 @once_overlapping(ptr %any, ptr %third)
  %local = alloca i32
  call void @take(ptr %local)
  %loaded = load ptr, ptr %any
  call i32 @escaped_local(ptr %local, ptr %loaded)
  call void @take(ptr @address_passed)
  ret void
}

define void @calls_through_a_constant(ptr %any) {
  call i32 no_cfi @behind_a_constant(ptr %any, ptr %any)
  ret void
}

define void @unoptimized() noinline optnone {
  call i32 @called_unoptimized(ptr @global, ptr @global)
  ret void
}
