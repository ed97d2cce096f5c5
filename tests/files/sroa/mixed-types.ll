; RUN: %check sroa
; RUN: sed 's/^target datalayout = "e/target datalayout = "E/' %s | grep -v "^;" | memopt --passes=sroa - | FileCheck %s --check-prefix=BIG
; Accesses of several types and widths share cells.
target datalayout = "e-i64:64-ni:1"

; CHECK-LABEL: @first_byte(
; CHECK-NEXT: ret i32 16909311
; BIG-LABEL: @first_byte(
; BIG-NEXT: ret i32 -16645372
define i32 @first_byte() {
  %a = alloca i32
  store i32 16909060, ptr %a
  store i8 -1, ptr %a
  %v = load i32, ptr %a
  ret i32 %v
}

; CHECK-LABEL: @poison_stays_in_its_field(
; CHECK-NEXT: ret i32 %x
define i32 @poison_stays_in_its_field(i64 %old, i32 %x) {
  %a = alloca i64
  %high = getelementptr i8, ptr %a, i64 4
  store i64 %old, ptr %a
  store i32 %x, ptr %high
  store i32 poison, ptr %a
  %v = load i32, ptr %high
  ret i32 %v
}

; CHECK-LABEL: @pointer_comes_back_whole(
; CHECK-NEXT: ret ptr %p
define ptr @pointer_comes_back_whole(ptr %p) {
  %a = alloca i64
  store i32 0, ptr %a
  store ptr %p, ptr %a
  %v = load ptr, ptr %a
  ret ptr %v
}

; CHECK-LABEL: @float_as_integer(
; CHECK-NEXT: bitcast float %x to i32
define i32 @float_as_integer(float %x) {
  %a = alloca float
  store float %x, ptr %a
  %v = load i32, ptr %a
  ret i32 %v
}

; CHECK-LABEL: @aggregate(
; CHECK-NEXT: [[A:%.*]] = extractvalue { i1, ptr } %s, 0
; CHECK-NEXT: [[B:%.*]] = insertvalue { i1, ptr } poison, i1 [[A]], 0
; CHECK-NEXT: insertvalue { i1, ptr } [[B]], ptr %p, 1
define { i1, ptr } @aggregate({ i1, ptr } %s, ptr %p) {
  %a = alloca { i1, ptr }
  %second = getelementptr { i1, ptr }, ptr %a, i32 0, i32 1
  store { i1, ptr } %s, ptr %a
  store ptr %p, ptr %second
  %v = load { i1, ptr }, ptr %a
  ret { i1, ptr } %v
}

; CHECK-LABEL: @lane(
; CHECK-NEXT: extractelement <4 x float> %x, i32 2
; CHECK-NEXT: ret
define float @lane(<4 x float> %x) {
  %a = alloca <4 x float>
  %third = getelementptr float, ptr %a, i64 2
  store <4 x float> %x, ptr %a
  %v = load float, ptr %third
  ret float %v
}

; CHECK-LABEL: @bits_do_not_fill_the_byte(
; CHECK: load i8, ptr %a
define i8 @bits_do_not_fill_the_byte(i1 %x) {
  %a = alloca i8
  store i1 %x, ptr %a
  %v = load i8, ptr %a
  ret i8 %v
}

; CHECK-LABEL: @pointer_is_no_number(
; CHECK: load i64, ptr %a
define i64 @pointer_is_no_number(ptr addrspace(1) %p) {
  %a = alloca i64
  store ptr addrspace(1) %p, ptr %a
  %v = load i64, ptr %a
  ret i64 %v
}

; CHECK-LABEL: @one_pointer_lane(
; CHECK-NOT: alloca
; CHECK: ret i32
define i32 @one_pointer_lane(<1 x ptr> %pointers, <2 x i32> %numbers, ptr %out) {
  %slot = alloca [16 x i8], align 8
  store <1 x ptr> %pointers, ptr %slot
  %second = getelementptr i8, ptr %slot, i64 8
  store <2 x i32> %numbers, ptr %second
  %number = load i32, ptr %second
  %again = load <1 x ptr>, ptr %slot
  store <1 x ptr> %again, ptr %out
  ret i32 %number
}
