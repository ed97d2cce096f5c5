; RUN: %check early-cse
; A computation is replaced by an equal one that dominates it, which then promises only what both did.

declare void @use(...)
declare i32 @pure(i32) nounwind willreturn memory(none)
declare i32 @endless(i32) nounwind memory(none)

; CHECK-LABEL: @operands_in_either_order(
; CHECK: @use(i32 %a, i32 %a, i1 %c, i1 %c)
define void @operands_in_either_order(i32 %x, i32 %y) {
  %a = mul i32 %x, %y
  %b = mul i32 %y, %x
  %c = icmp ult i32 %x, %y
  %d = icmp ugt i32 %y, %x
  call void (...) @use(i32 %a, i32 %b, i1 %c, i1 %d)
  ret void
}

; CHECK-LABEL: @order_matters(
; CHECK: @use(i32 %a, i32 %b, i1 %c, i1 %d)
define void @order_matters(i32 %x, i32 %y) {
  %a = sub i32 %x, %y
  %b = sub i32 %y, %x
  %c = icmp ult i32 %x, %y
  %d = icmp ult i32 %y, %x
  call void (...) @use(i32 %a, i32 %b, i1 %c, i1 %d)
  ret void
}

; CHECK-LABEL: @twin_does_not_dominate(
; CHECK-COUNT-2: mul i32
define i32 @twin_does_not_dominate(i1 %c, i32 %x) {
  br i1 %c, label %left, label %right
left:
  %a = mul i32 %x, 3
  ret i32 %a
right:
  %b = mul i32 %x, 3
  ret i32 %b
}

; CHECK-LABEL: @flags_are_intersected(
; CHECK: %a = add nuw i32
; CHECK: %c = fmul nnan float
; CHECK: %e = icmp ult i32
; CHECK: %g = zext i32
; CHECK: @use(i32 %a, i32 %a, float %c, float %c, i1 %e, i1 %e, i64 %g, i64 %g)
define void @flags_are_intersected(i32 %x, i32 %y, float %f) {
  %a = add nuw nsw i32 %x, %y
  %b = add nuw i32 %x, %y
  %c = fmul fast float %f, %f
  %d = fmul nnan float %f, %f
  %e = icmp samesign ult i32 %x, %y
  %h = icmp ult i32 %x, %y
  %g = zext nneg i32 %x to i64
  %i = zext i32 %x to i64
  call void (...) @use(i32 %a, i32 %b, float %c, float %d, i1 %e, i1 %h, i64 %g, i64 %i)
  ret void
}

; CHECK-LABEL: @equal_phis(
; CHECK: @use(i32 %a, i32 %a, i32 %crossed)
define void @equal_phis(i1 %c, i32 %x, i32 %y) {
entry:
  br i1 %c, label %then, label %join
then:
  br label %join
join:
  %a = phi i32 [ %x, %entry ], [ %y, %then ]
  %b = phi i32 [ %y, %then ], [ %x, %entry ]
  %crossed = phi i32 [ %x, %then ], [ %y, %entry ]
  call void (...) @use(i32 %a, i32 %b, i32 %crossed)
  ret void
}

; Undef is less than poison, and %x may be poison.
; CHECK-LABEL: @phis_of_one_value(
; CHECK: @use(i32 %x, i32 %x, i32 %with_undef)
define void @phis_of_one_value(i1 %c, i32 %x) {
entry:
  br label %loop
loop:
  %itself = phi i32 [ %x, %entry ], [ %itself, %loop ]
  %with_poison = phi i32 [ poison, %entry ], [ %x, %loop ]
  %with_undef = phi i32 [ undef, %entry ], [ %x, %loop ]
  call void (...) @use(i32 %itself, i32 %with_poison, i32 %with_undef)
  br label %loop
}

; CHECK-LABEL: @calls(
; CHECK: @use(i32 %a, i32 %a, i32 %ranged, i32 %c, i32 %d, i32 %e, i32 %f, i32 %g, i32 %h)
define void @calls(i32 %x) {
  %a = call i32 @pure(i32 %x)
  %b = tail call i32 @pure(i32 %x)
  %ranged = call range(i32 0, 9) i32 @pure(i32 %x)
  %c = call i32 @pure(i32 1) convergent
  %d = call i32 @pure(i32 1) convergent
  %e = call i32 @pure(i32 2) [ "unknown"() ]
  %f = call i32 @pure(i32 2) [ "unknown"() ]
  %g = call i32 asm sideeffect "", "=r"() nounwind memory(none)
  %h = call i32 asm sideeffect "", "=r"() nounwind memory(none)
  call void (...) @use(i32 %a, i32 %b, i32 %ranged, i32 %c, i32 %d, i32 %e, i32 %f, i32 %g, i32 %h)
  ret void
}

; CHECK-LABEL: @unused(
; CHECK-NEXT: load volatile
; CHECK-NEXT: call i32 @endless
; CHECK-NEXT: ret void
define void @unused(ptr %p, i32 %x) {
  %a = load i32, ptr %p
  %b = udiv i32 %x, %a
  %c = call i32 @pure(i32 %b)
  %d = load volatile i32, ptr %p
  %e = call i32 @endless(i32 %x)
  ret void
}
