; RUN: %check gvn
; Indices that are a constant apart differ in their low bits, even if the sum wraps.

; CHECK-LABEL: @next(
; CHECK: ret i32 1
define i32 @next(ptr %a, i32 %i) {
  %j = add i32 %i, 1
  %x = zext i32 %i to i64
  %y = zext i32 %j to i64
  %p = getelementptr i32, ptr %a, i64 %x
  %q = getelementptr i32, ptr %a, i64 %y
  store i32 1, ptr %p, align 4
  store i32 2, ptr %q, align 4
  %v = load i32, ptr %p, align 4
  ret i32 %v
}

; CHECK-LABEL: @previous_signed(
; CHECK: ret i32 1
define i32 @previous_signed(ptr %a, i32 %i) {
  %j = add i32 %i, -1
  %x = sext i32 %i to i64
  %y = sext i32 %j to i64
  %p = getelementptr i32, ptr %a, i64 %x
  %q = getelementptr i32, ptr %a, i64 %y
  store i32 1, ptr %p, align 4
  store i32 2, ptr %q, align 4
  %v = load i32, ptr %p, align 4
  ret i32 %v
}

; CHECK-LABEL: @extended_differently(
; CHECK: ret i32 1
define i32 @extended_differently(ptr %a, i32 %i) {
  %j = add i32 %i, 1
  %x = sext i32 %i to i64
  %y = zext i32 %j to i64
  %p = getelementptr i32, ptr %a, i64 %x
  %q = getelementptr i32, ptr %a, i64 %y
  store i32 1, ptr %p, align 4
  store i32 2, ptr %q, align 4
  %v = load i32, ptr %p, align 4
  ret i32 %v
}

; CHECK-LABEL: @wide_store_reaches_back(
; CHECK: ret i32 %v
define i32 @wide_store_reaches_back(ptr %a, i32 %i) {
  %j = add i32 %i, -1
  %x = zext i32 %i to i64
  %y = zext i32 %j to i64
  %p = getelementptr i32, ptr %a, i64 %x
  %q = getelementptr i32, ptr %a, i64 %y
  store i32 1, ptr %p, align 4
  store i64 2, ptr %q, align 4
  %v = load i32, ptr %p, align 4
  ret i32 %v
}

; CHECK-LABEL: @wraps_to_the_element_before(
; CHECK: ret i32 %v
define i32 @wraps_to_the_element_before(ptr %a, i8 %i) {
  %j = add i8 %i, 255
  %x = zext i8 %i to i64
  %y = zext i8 %j to i64
  %p = getelementptr i32, ptr %a, i64 %x
  %q = getelementptr i32, ptr %a, i64 %y
  store i32 1, ptr %p, align 4
  store i64 2, ptr %q, align 4
  %v = load i32, ptr %p, align 4
  ret i32 %v
}

; CHECK-LABEL: @other_index(
; CHECK: ret i32 %v
define i32 @other_index(ptr %a, i32 %i, i32 %k) {
  %j = add i32 %k, 1
  %x = zext i32 %i to i64
  %y = zext i32 %j to i64
  %p = getelementptr i32, ptr %a, i64 %x
  %q = getelementptr i32, ptr %a, i64 %y
  store i32 1, ptr %p, align 4
  store i32 2, ptr %q, align 4
  %v = load i32, ptr %p, align 4
  ret i32 %v
}

; CHECK-LABEL: @ring(
; CHECK: ret i32 1
define i32 @ring(ptr %a, i64 %i) {
  %j = add i64 %i, 1
  %x = and i64 %i, 7
  %y = and i64 %j, 7
  %p = getelementptr i32, ptr %a, i64 %x
  %q = getelementptr i32, ptr %a, i64 %y
  store i32 1, ptr %p, align 4
  store i32 2, ptr %q, align 4
  %v = load i32, ptr %p, align 4
  ret i32 %v
}

; CHECK-LABEL: @once_round_the_ring(
; CHECK: ret i32 %v
define i32 @once_round_the_ring(ptr %a, i64 %i) {
  %j = add i64 %i, 8
  %x = and i64 %i, 7
  %y = and i64 %j, 7
  %p = getelementptr i32, ptr %a, i64 %x
  %q = getelementptr i32, ptr %a, i64 %y
  store i32 1, ptr %p, align 4
  store i32 2, ptr %q, align 4
  %v = load i32, ptr %p, align 4
  ret i32 %v
}

; CHECK-LABEL: @smaller_ring(
; CHECK: ret i32 %v
define i32 @smaller_ring(ptr %a, i64 %i) {
  %j = add i64 %i, 4
  %x = and i64 %i, 7
  %y = and i64 %j, 3
  %p = getelementptr i32, ptr %a, i64 %x
  %q = getelementptr i32, ptr %a, i64 %y
  store i32 1, ptr %p, align 4
  store i32 2, ptr %q, align 4
  %v = load i32, ptr %p, align 4
  ret i32 %v
}

; CHECK-LABEL: @mask_drops_the_low_bit(
; CHECK: ret i32 %v
define i32 @mask_drops_the_low_bit(ptr %a, i64 %i) {
  %j = add i64 %i, 1
  %x = and i64 %i, 6
  %y = and i64 %j, 6
  %p = getelementptr i32, ptr %a, i64 %x
  %q = getelementptr i32, ptr %a, i64 %y
  store i32 1, ptr %p, align 4
  store i32 2, ptr %q, align 4
  %v = load i32, ptr %p, align 4
  ret i32 %v
}

; 2^62 elements of four bytes are the whole address space.
; CHECK-LABEL: @scaled_until_it_wraps(
; CHECK: ret i32 %v
define i32 @scaled_until_it_wraps(ptr %a, i64 %i) {
  %j = add i64 %i, 4611686018427387904
  %x = and i64 %i, 9223372036854775807
  %y = and i64 %j, 9223372036854775807
  %p = getelementptr i32, ptr %a, i64 %x
  %q = getelementptr i32, ptr %a, i64 %y
  store i32 1, ptr %p, align 4
  store i32 2, ptr %q, align 4
  %v = load i32, ptr %p, align 4
  ret i32 %v
}

; CHECK-LABEL: @next_row(
; CHECK: ret i32 1
define i32 @next_row(ptr %a, i32 %i) {
  %j = add i32 %i, 1
  %row = mul i32 %i, 3
  %next = mul i32 %j, 3
  %x = zext i32 %row to i64
  %y = zext i32 %next to i64
  %p = getelementptr i32, ptr %a, i64 %x
  %q = getelementptr i32, ptr %a, i64 %y
  store i32 1, ptr %p
  store i32 2, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @rows_of_two_lengths(
; CHECK: ret i32 %v
define i32 @rows_of_two_lengths(ptr %a, i32 %i) {
  %j = add i32 %i, 1
  %row = mul i32 %i, 3
  %next = mul i32 %j, 2
  %x = zext i32 %row to i64
  %y = zext i32 %next to i64
  %p = getelementptr i32, ptr %a, i64 %x
  %q = getelementptr i32, ptr %a, i64 %y
  store i32 1, ptr %p
  store i32 2, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}
