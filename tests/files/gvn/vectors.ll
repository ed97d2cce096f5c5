; RUN: %check gvn
; Loads of some lanes of a vector, and of masked and scalable vectors. No lane that may be poison joins another.

declare void @change(ptr)
declare void @llvm.masked.store.v2i32.p0(<2 x i32>, ptr, <2 x i1>)
declare <2 x i32> @llvm.masked.load.v2i32.p0(ptr, <2 x i1>, <2 x i32>)

; CHECK-LABEL: @aligned_word(
; CHECK: [[WORDS:%.*]] = bitcast <8 x i16> %v to <4 x i32>
; CHECK-NEXT: %w = extractelement <4 x i32> [[WORDS]], i32 1
define i32 @aligned_word(ptr %p, <8 x i16> %v) {
  store <8 x i16> %v, ptr %p
  %at = getelementptr i8, ptr %p, i64 4
  %w = load i32, ptr %at
  ret i32 %w
}

; CHECK-LABEL: @straddling_word(
; CHECK: [[LANES:%.*]] = shufflevector <8 x i16> %v, <8 x i16> poison, <3 x i32> <i32 1, i32 2, i32 3>
; CHECK-NEXT: [[BITS:%.*]] = bitcast <3 x i16> [[LANES]] to i48
; CHECK-NEXT: [[HIGH:%.*]] = lshr i48 [[BITS]], 8
; CHECK-NEXT: %w = trunc i48 [[HIGH]] to i32
define i32 @straddling_word(ptr %p, <8 x i16> %v) {
  store <8 x i16> %v, ptr %p
  %at = getelementptr i8, ptr %p, i64 3
  %w = load i32, ptr %at, align 1
  ret i32 %w
}

; CHECK-LABEL: @half_of_a_load(
; CHECK: %half = shufflevector <4 x float> %all, <4 x float> poison, <2 x i32> <i32 2, i32 3>
define <2 x float> @half_of_a_load(ptr %p, ptr noalias %out) {
  %all = load <4 x float>, ptr %p
  store <4 x float> %all, ptr %out
  %at = getelementptr i8, ptr %p, i64 8
  %half = load <2 x float>, ptr %at
  ret <2 x float> %half
}

; One poison byte has spread over a wide lane of the first load.
; CHECK-LABEL: @narrower_lanes_of_a_load(
; CHECK: %half = load
define <4 x i16> @narrower_lanes_of_a_load(ptr %p, ptr noalias %out) {
  %all = load <4 x i32>, ptr %p
  store <4 x i32> %all, ptr %out
  %half = load <4 x i16>, ptr %p
  ret <4 x i16> %half
}

; CHECK-LABEL: @straddling_vector(
; CHECK: %w = load
define <2 x i16> @straddling_vector(ptr %p, <8 x i16> %v) {
  store <8 x i16> %v, ptr %p
  %at = getelementptr i8, ptr %p, i64 1
  %w = load <2 x i16>, ptr %at, align 1
  ret <2 x i16> %w
}

; CHECK-LABEL: @past_the_end(
; CHECK: %w = load
define i64 @past_the_end(ptr %p, <8 x i16> %v) {
  store <8 x i16> %v, ptr %p
  %at = getelementptr i8, ptr %p, i64 12
  %w = load i64, ptr %at
  ret i64 %w
}

; CHECK-LABEL: @same_mask(
; CHECK: %v = select <2 x i1> %m, <2 x i32> %x, <2 x i32> %other
define <2 x i32> @same_mask(ptr %p, <2 x i32> %x, <2 x i32> %other, <2 x i1> %m) {
  call void @llvm.masked.store.v2i32.p0(<2 x i32> %x, ptr %p, <2 x i1> %m)
  %v = call <2 x i32> @llvm.masked.load.v2i32.p0(ptr %p, <2 x i1> %m, <2 x i32> %other)
  ret <2 x i32> %v
}

; CHECK-LABEL: @other_mask(
; CHECK: %v = call
define <2 x i32> @other_mask(ptr %p, <2 x i32> %x, <2 x i1> %m, <2 x i1> %n) {
  call void @llvm.masked.store.v2i32.p0(<2 x i32> %x, ptr %p, <2 x i1> %m)
  %v = call <2 x i32> @llvm.masked.load.v2i32.p0(ptr %p, <2 x i1> %n, <2 x i32> poison)
  ret <2 x i32> %v
}

; CHECK-LABEL: @written_between(
; CHECK: %v = call
define <2 x i32> @written_between(ptr %p, <2 x i32> %x, <2 x i1> %m) {
  call void @llvm.masked.store.v2i32.p0(<2 x i32> %x, ptr %p, <2 x i1> %m)
  %second = getelementptr i8, ptr %p, i64 4
  store i32 0, ptr %second
  %v = call <2 x i32> @llvm.masked.load.v2i32.p0(ptr %p, <2 x i1> %m, <2 x i32> poison)
  ret <2 x i32> %v
}

; CHECK-LABEL: @fewer_lanes_then_more(
; CHECK: %a = call
; CHECK-NEXT: %b = call
; CHECK-NEXT: %sum = add <2 x i32> %a, %b
; CHECK-NEXT: mul <2 x i32> %sum, %b
define <2 x i32> @fewer_lanes_then_more(ptr %p) {
  %a = call <2 x i32> @llvm.masked.load.v2i32.p0(ptr %p, <2 x i1> <i1 true, i1 false>, <2 x i32> zeroinitializer)
  %b = call <2 x i32> @llvm.masked.load.v2i32.p0(ptr %p, <2 x i1> splat (i1 true), <2 x i32> poison)
  %c = call <2 x i32> @llvm.masked.load.v2i32.p0(ptr %p, <2 x i1> <i1 false, i1 true>, <2 x i32> poison)
  %sum = add <2 x i32> %a, %b
  %all = mul <2 x i32> %sum, %c
  ret <2 x i32> %all
}

; CHECK-LABEL: @masked_after_whole(
; CHECK: %v = select <2 x i1> %m, <2 x i32> %x, <2 x i32> undef
define <2 x i32> @masked_after_whole(ptr %p, <2 x i32> %x, <2 x i1> %m) {
  store <2 x i32> %x, ptr %p
  %v = call <2 x i32> @llvm.masked.load.v2i32.p0(ptr %p, <2 x i1> %m, <2 x i32> undef)
  ret <2 x i32> %v
}

; CHECK-LABEL: @whole_after_masked(
; CHECK: %a = load
; CHECK: add <2 x i32> %a, %y
define <2 x i32> @whole_after_masked(ptr %p, <2 x i32> %x, <2 x i32> %y, <2 x i1> %m) {
  call void @llvm.masked.store.v2i32.p0(<2 x i32> %x, ptr %p, <2 x i1> %m)
  %a = load <2 x i32>, ptr %p
  call void @llvm.masked.store.v2i32.p0(<2 x i32> %y, ptr %p, <2 x i1> splat (i1 true))
  %b = load <2 x i32>, ptr %p
  %sum = add <2 x i32> %a, %b
  ret <2 x i32> %sum
}

; CHECK-LABEL: @scalable_as_another_type(
; CHECK: %v = bitcast <vscale x 4 x i32> %x to <vscale x 2 x double>
define <vscale x 2 x double> @scalable_as_another_type(ptr %p, <vscale x 4 x i32> %x) {
  store <vscale x 4 x i32> %x, ptr %p
  %v = load <vscale x 2 x double>, ptr %p
  ret <vscale x 2 x double> %v
}

; CHECK-LABEL: @scalable_after_fixed(
; CHECK: %v = load
define <vscale x 4 x i32> @scalable_after_fixed(ptr %p, <4 x i32> %x) {
  store <4 x i32> %x, ptr %p
  %v = load <vscale x 4 x i32>, ptr %p
  ret <vscale x 4 x i32> %v
}

; Only the first two lanes are sure to exist.
; CHECK-LABEL: @lanes_of_scalable(
; CHECK: %a = extractelement <vscale x 2 x i32> %x, i32 1
; CHECK: %b = load
define i32 @lanes_of_scalable(ptr %p, <vscale x 2 x i32> %x) {
  store <vscale x 2 x i32> %x, ptr %p
  %second = getelementptr i8, ptr %p, i64 4
  %a = load i32, ptr %second
  %third = getelementptr i8, ptr %p, i64 8
  %b = load i32, ptr %third
  %sum = add i32 %a, %b
  ret i32 %sum
}

; CHECK-LABEL: @scalable_at_a_join(
; CHECK: %v = phi <vscale x 4 x i32> [ %x, %reset ], [ %v.pre, %other ]
define <vscale x 4 x i32> @scalable_at_a_join(ptr %p, <vscale x 4 x i32> %x, i1 %c) {
entry:
  br i1 %c, label %reset, label %other
reset:
  store <vscale x 4 x i32> %x, ptr %p
  br label %done
other:
  call void @change(ptr %p)
  br label %done
done:
  %v = load <vscale x 4 x i32>, ptr %p
  ret <vscale x 4 x i32> %v
}

; The byte that every iteration reads does not show that a whole vector is there.
; CHECK-LABEL: @scalable_may_fault(
; CHECK: then:
; CHECK-NEXT: load <vscale x 4 x i32>
define void @scalable_may_fault(ptr noalias %p, ptr %out, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %byte = load i8, ptr %p
  %wide = zext i8 %byte to i64
  %c = icmp ult i64 %i, %wide
  br i1 %c, label %then, label %latch
then:
  %v = load <vscale x 4 x i32>, ptr %p
  store volatile <vscale x 4 x i32> %v, ptr %out
  br label %latch
latch:
  %next = add i64 %i, 1
  %again = icmp ult i64 %next, %n
  br i1 %again, label %loop, label %done
done:
  ret void
}
