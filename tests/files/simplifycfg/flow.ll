; RUN: %check simplifycfg
; RUN: %check early-cse,simplifycfg

; CHECK-LABEL: @constant_tests(
; CHECK-NEXT: entry:
; CHECK-NEXT: call void @effect()
; CHECK-NEXT: ret i32 2
define i32 @constant_tests() {
entry:
  br i1 false, label %join, label %choose
choose:
  switch i32 4, label %join [ i32 4, label %four ]
four:
  call void @effect()
  br label %join
join:
  %v = phi i32 [ 0, %entry ], [ 1, %choose ], [ 2, %four ]
  ret i32 %v
}

; CHECK-LABEL: @nested_empty_arms(
; CHECK-NEXT: entry:
; CHECK-NEXT: ret i32 1
define i32 @nested_empty_arms(i1 %c, ptr %p) {
entry:
  br i1 %c, label %outer, label %join
outer:
  %d = load i1, ptr %p
  br i1 %d, label %inner, label %join
inner:
  br label %join
join:
  %v = phi i32 [ 1, %entry ], [ 1, %outer ], [ 1, %inner ]
  ret i32 %v
}

; CHECK-LABEL: @arms_choose_a_value(
; CHECK: br i1 %c, label %left, label %join
; CHECK: phi i32 [ 1, %left ], [ 2, %entry ]
define i32 @arms_choose_a_value(i1 %c) {
entry:
  br i1 %c, label %left, label %right
left:
  br label %join
right:
  br label %join
join:
  %v = phi i32 [ 1, %left ], [ 2, %right ]
  ret i32 %v
}

; CHECK-LABEL: @preheader_goes_and_hints_stay(
; CHECK: br i1 %c, label %loop, label %exit
; CHECK: br label %loop, !llvm.loop
define void @preheader_goes_and_hints_stay(i1 %c) {
entry:
  br i1 %c, label %preheader, label %exit
preheader:
  br label %loop
loop:
  %more = call i1 @test()
  br i1 %more, label %latch, label %exit
latch:
  br label %loop, !llvm.loop !0
exit:
  ret void
}

; CHECK-LABEL: @empty_cycle(
; CHECK: br i1 %c, label %[[SPIN:.*]], label %exit
; CHECK: [[SPIN]]:
; CHECK-NEXT: br label %[[SPIN]]
define void @empty_cycle(i1 %c) {
entry:
  br i1 %c, label %one, label %exit
one:
  br label %two
two:
  br label %one
exit:
  ret void
}

; CHECK-LABEL: @address_is_taken(
; CHECK: named:
define ptr @address_is_taken() {
  br label %named
named:
  br label %exit
exit:
  ret ptr blockaddress(@address_is_taken, %named)
}

declare void @effect()
declare i1 @test()
!0 = distinct !{!0}
