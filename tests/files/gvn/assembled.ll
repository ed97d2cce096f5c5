; RUN: %check gvn
; RUN: sed 's/^target datalayout = "e"/target datalayout = "E"/' %s | memopt --passes=gvn | FileCheck %s --check-prefix=BIG
; A load is put together from the writes that each gave it some bytes.

target datalayout = "e"

declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)

; CHECK-LABEL: @constants(
; CHECK: ret i32 258
; BIG-LABEL: @constants(
; BIG: ret i32 33619968
define i32 @constants(ptr %p) {
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 16, i1 false)
  store i8 2, ptr %p
  %second = getelementptr i8, ptr %p, i64 1
  store i8 1, ptr %second
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @halves(
; CHECK-DAG: [[LOW:%.*]] = zext i32 %low to i64
; CHECK-DAG: [[BITS:%.*]] = bitcast float %high to i32
; CHECK-DAG: [[HIGH:%.*]] = zext i32 [[BITS]] to i64
; CHECK-DAG: [[UP:%.*]] = shl nuw i64 [[HIGH]], 32
; CHECK: [[ALL:%.*]] = or disjoint i64 [[UP]], [[LOW]]
; CHECK: ret i64 [[ALL]]
define i64 @halves(ptr %p, i32 %low, float %high) {
  store i32 %low, ptr %p
  %upper = getelementptr i8, ptr %p, i64 4
  store float %high, ptr %upper
  %v = load i64, ptr %p
  ret i64 %v
}

; CHECK-LABEL: @one_half_may_have_changed(
; CHECK: load i64
define i64 @one_half_may_have_changed(ptr %p, ptr %q, i32 %low, i32 %high) {
  store i32 %low, ptr %p
  store i8 0, ptr %q
  %upper = getelementptr i8, ptr %p, i64 4
  store i32 %high, ptr %upper
  %v = load i64, ptr %p
  ret i64 %v
}

; The byte that is replaced may have been poison, and then so is all of %old.
; CHECK-LABEL: @rest_was_only_loaded(
; CHECK: %new = load i32
define i32 @rest_was_only_loaded(ptr %p, ptr noalias %out, i8 %byte) {
  %old = load i32, ptr %p
  store i32 %old, ptr %out
  store i8 %byte, ptr %p
  %new = load i32, ptr %p
  ret i32 %new
}

; CHECK-LABEL: @one_lane_may_be_poison(
; CHECK: load <2 x i32>
define <2 x i32> @one_lane_may_be_poison(ptr %p, i32 %low, i32 %high) {
  store i32 %low, ptr %p
  %upper = getelementptr i8, ptr %p, i64 4
  store i32 %high, ptr %upper
  %v = load <2 x i32>, ptr %p
  ret <2 x i32> %v
}

; CHECK-LABEL: @volatile_half(
; CHECK: load i64
define i64 @volatile_half(ptr %p, i32 %low, i32 %high) {
  store i32 %low, ptr %p
  %upper = getelementptr i8, ptr %p, i64 4
  store volatile i32 %high, ptr %upper
  %v = load i64, ptr %p
  ret i64 %v
}
