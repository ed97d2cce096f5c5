; RUN: %check early-cse
; What a branch or an assumption says holds in the code that it dominates.

declare void @use(...)
declare void @llvm.assume(i1)

; CHECK-LABEL: @equality(
; CHECK: @use(i32 7, i1 true)
; CHECK: @use(i32 %x, i1 false)
; CHECK: @use(i32 %x, i1 %c)
define void @equality(i32 %x) {
  %c = icmp eq i32 %x, 7
  br i1 %c, label %yes, label %no
yes:
  call void (...) @use(i32 %x, i1 %c)
  br label %join
no:
  call void (...) @use(i32 %x, i1 %c)
  br label %join
join:
  call void (...) @use(i32 %x, i1 %c)
  ret void
}

; CHECK-LABEL: @conjunction(
; CHECK: @use(i1 true, i1 true)
; CHECK: @use(i1 %a, i1 %b)
define void @conjunction(i1 %a, i1 %b) {
  %both = select i1 %a, i1 %b, i1 false
  br i1 %both, label %yes, label %no
yes:
  call void (...) @use(i1 %a, i1 %b)
  ret void
no:
  call void (...) @use(i1 %a, i1 %b)
  ret void
}

; A NaN is neither less than another number nor at least as great.
; CHECK-LABEL: @opposite_comparison(
; CHECK: @use(i1 true, i1 %ordered)
define void @opposite_comparison(float %x, float %y) {
  %less = fcmp olt float %x, %y
  br i1 %less, label %exit, label %no
no:
  %opposite = fcmp uge float %x, %y
  %ordered = fcmp oge float %x, %y
  call void (...) @use(i1 %opposite, i1 %ordered)
  ret void
exit:
  ret void
}

; CHECK-LABEL: @cases(
; CHECK: @use(i32 1)
; CHECK: @use(i32 %x)
; CHECK: @use(i32 %x)
define void @cases(i32 %x) {
  switch i32 %x, label %other [ i32 1, label %one  i32 2, label %shared  i32 3, label %shared ]
one:
  call void (...) @use(i32 %x)
  ret void
shared:
  call void (...) @use(i32 %x)
  ret void
other:
  call void (...) @use(i32 %x)
  ret void
}

; CHECK-LABEL: @assumption(
; CHECK: @use(i32 %x)
; CHECK: @use(i32 7)
define void @assumption(i32 %x) {
  %c = icmp eq i32 %x, 7
  call void (...) @use(i32 %x)
  call void @llvm.assume(i1 %c)
  call void (...) @use(i32 %x)
  ret void
}

; Equal pointers may reach different objects.
; CHECK-LABEL: @pointers(
; CHECK: @use(ptr null, ptr %q, ptr %r)
define void @pointers(ptr %p, ptr %q, ptr %r) {
  %a = icmp eq ptr %p, null
  %b = icmp eq ptr %q, %r
  %both = and i1 %a, %b
  call void @llvm.assume(i1 %both)
  call void (...) @use(ptr %p, ptr %q, ptr %r)
  ret void
}

; Each phi equals the next, and the last the first.
; CHECK-LABEL: @a_circle_of_equal_phis(
; CHECK: equal:
; CHECK-NEXT: ret i32 %a
define i32 @a_circle_of_equal_phis(i1 %left, i32 %x, i32 %y, i32 %z) {
entry:
  br i1 %left, label %side, label %join
side:
  br label %join
join:
  %a = phi i32 [ %x, %entry ], [ %y, %side ]
  %b = phi i32 [ %y, %entry ], [ %z, %side ]
  %c = phi i32 [ %z, %entry ], [ %x, %side ]
  %ab = icmp eq i32 %a, %b
  %bc = icmp eq i32 %b, %c
  %ca = icmp eq i32 %c, %a
  %two = and i1 %ab, %bc
  %all = and i1 %two, %ca
  br i1 %all, label %equal, label %unequal
equal:
  ret i32 %b
unequal:
  ret i32 0
}

declare i32 @may_throw()
declare i32 @catches(...)

; CHECK-LABEL: @equal_to_an_invoke_both_ways(
; CHECK: equal:
; CHECK-NEXT: ret i32 %a
define i32 @equal_to_an_invoke_both_ways() personality ptr @catches {
entry:
  %a = invoke i32 @may_throw() to label %next unwind label %pad
next:
  %b = call i32 @may_throw()
  %same = icmp eq i32 %a, %b
  %differ = icmp ne i32 %b, %a
  %agree = xor i1 %differ, true
  %both = and i1 %same, %agree
  br i1 %both, label %equal, label %unequal
equal:
  ret i32 %b
unequal:
  ret i32 0
pad:
  %caught = landingpad { ptr, i32 } cleanup
  ret i32 1
}
