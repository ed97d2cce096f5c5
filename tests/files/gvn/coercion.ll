; RUN: %check gvn --check-prefixes=CHECK,LITTLE
; RUN: (echo 'target datalayout = "E"'; cat %s) > %t.big.ll; FILE=%t.big.ll %check gvn --check-prefixes=CHECK,BIG
; A load takes its bytes from an access of another type, in the target's byte order.

declare void @use(...)

; CHECK-LABEL: @parts_of_a_constant(
; LITTLE: @use(i8 4, i8 3, i16 258)
; BIG: @use(i8 1, i8 2, i16 772)
define void @parts_of_a_constant(ptr %p) {
  store i32 16909060, ptr %p
  %p1 = getelementptr i8, ptr %p, i64 1
  %p2 = getelementptr i8, ptr %p, i64 2
  %a = load i8, ptr %p
  %b = load i8, ptr %p1
  %c = load i16, ptr %p2
  call void (...) @use(i8 %a, i8 %b, i16 %c)
  ret void
}

; CHECK-LABEL: @part_of_a_variable(
; LITTLE: [[SHIFTED:%.*]] = lshr i64 %x, 16
; BIG: [[SHIFTED:%.*]] = lshr i64 %x, 32
; CHECK: [[PART:%.*]] = trunc i64 [[SHIFTED]] to i16
; CHECK: ret i16 [[PART]]
define i16 @part_of_a_variable(ptr %p, i64 %x) {
  store i64 %x, ptr %p
  %q = getelementptr i8, ptr %p, i64 2
  %v = load i16, ptr %q
  ret i16 %v
}

; CHECK-LABEL: @reaches_past_the_store(
; CHECK: load i32
define i32 @reaches_past_the_store(ptr %p, i64 %x) {
  store i64 %x, ptr %p
  %q = getelementptr i8, ptr %p, i64 5
  %v = load i32, ptr %q
  ret i32 %v
}

; CHECK-LABEL: @same_size(
; CHECK-DAG: bitcast float %f to i32
; CHECK-DAG: ptrtoint ptr %address to i64
; CHECK-NOT: load
; CHECK: @use
define void @same_size(ptr %p, ptr noalias %q, float %f, ptr %address) {
  store float %f, ptr %p
  store ptr %address, ptr %q
  %a = load i32, ptr %p
  %b = load i64, ptr %q
  call void (...) @use(i32 %a, i64 %b)
  ret void
}

; CHECK-LABEL: @other_address_space(
; CHECK: load ptr addrspace(1)
define ptr addrspace(1) @other_address_space(ptr %p, ptr %address) {
  store ptr %address, ptr %p
  %v = load ptr addrspace(1), ptr %p
  ret ptr addrspace(1) %v
}

; CHECK-LABEL: @part_of_a_defined_load(
; CHECK: load i64
; CHECK-NOT: load
; CHECK: @use
define void @part_of_a_defined_load(ptr %p) {
  %whole = load i64, ptr %p, !noundef !0
  %q = getelementptr i8, ptr %p, i64 4
  %part = load i32, ptr %q
  call void (...) @use(i64 %whole, i32 %part)
  ret void
}

; A poison byte in the other half would have spread.
; CHECK-LABEL: @part_of_any_load(
; CHECK: load i32
define void @part_of_any_load(ptr %p) {
  %whole = load i64, ptr %p
  %part = load i32, ptr %p
  call void (...) @use(i64 %whole, i32 %part)
  ret void
}

; CHECK-LABEL: @an_integer_has_lost_its_object(
; CHECK: load ptr
define void @an_integer_has_lost_its_object(ptr %p) {
  %number = load i64, ptr %p, !noundef !0
  %pointer = load ptr, ptr %p
  call void (...) @use(i64 %number, ptr %pointer)
  ret void
}

; CHECK-LABEL: @lane(
; CHECK: [[LANE:%.*]] = extractelement <4 x i32> %v, i32 3
; CHECK: ret i32 [[LANE]]
define i32 @lane(ptr %p, <4 x i32> %v) {
  store <4 x i32> %v, ptr %p
  %q = getelementptr i8, ptr %p, i64 12
  %lane = load i32, ptr %q
  ret i32 %lane
}

; The vector takes up 16 bytes, but the store covers 12.
; CHECK-LABEL: @lane_past_the_end(
; CHECK-NOT: extractelement
; CHECK: load i32
define i32 @lane_past_the_end(ptr %p, <3 x i32> %v) {
  store <3 x i32> %v, ptr %p
  %q = getelementptr i8, ptr %p, i64 12
  %lane = load i32, ptr %q
  ret i32 %lane
}

; CHECK-LABEL: @lane_past_the_end_of_a_load(
; CHECK-NOT: extractelement
; CHECK: load i32
define void @lane_past_the_end_of_a_load(ptr %p) {
  %v = load <2 x i32>, ptr %p
  %q = getelementptr i8, ptr %p, i64 8
  %lane = load i32, ptr %q
  call void (...) @use(<2 x i32> %v, i32 %lane)
  ret void
}

; CHECK-LABEL: @lanes_are_packed(
; CHECK: load i24
define i24 @lanes_are_packed(ptr %p, <4 x i24> %v) {
  store <4 x i24> %v, ptr %p
  %q = getelementptr i8, ptr %p, i64 4
  %lane = load i24, ptr %q
  ret i24 %lane
}

; CHECK-LABEL: @field(
; CHECK: [[FIELD:%.*]] = extractvalue { i8, i32 } %v, 1
; CHECK: @use(i32 [[FIELD]], i8 %padding)
define void @field(ptr %p, { i8, i32 } %v) {
  store { i8, i32 } %v, ptr %p
  %p4 = getelementptr i8, ptr %p, i64 4
  %p1 = getelementptr i8, ptr %p, i64 1
  %field = load i32, ptr %p4
  %padding = load i8, ptr %p1
  call void (...) @use(i32 %field, i8 %padding)
  ret void
}

; CHECK-LABEL: @bits_that_do_not_fill_a_byte(
; CHECK: load i8
define i8 @bits_that_do_not_fill_a_byte(ptr %p, i1 %bit) {
  store i1 %bit, ptr %p
  %v = load i8, ptr %p
  ret i8 %v
}

; CHECK-LABEL: @scalable(
; CHECK: @use(<vscale x 4 x i32> %v, <vscale x 8 x i32> %longer)
define void @scalable(ptr %p, <vscale x 4 x i32> %v) {
  store <vscale x 4 x i32> %v, ptr %p
  %same = load <vscale x 4 x i32>, ptr %p
  %longer = load <vscale x 8 x i32>, ptr %p
  call void (...) @use(<vscale x 4 x i32> %same, <vscale x 8 x i32> %longer)
  ret void
}

@table = constant { i16, [2 x i8] } { i16 258, [2 x i8] c"\03\04" }

; CHECK-LABEL: @parts_of_an_initializer(
; LITTLE: @use(i16 258, i16 1027)
; BIG: @use(i16 258, i16 772)
define void @parts_of_an_initializer() {
  %a = load i16, ptr @table
  %b = load i16, ptr getelementptr (i8, ptr @table, i64 2)
  call void (...) @use(i16 %a, i16 %b)
  ret void
}

!0 = !{}
