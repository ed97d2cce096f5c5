; RUN: %check sroa
; RUN: %check mem2reg
; An alloca whose address goes nowhere becomes values.

; CHECK-LABEL: @two_arms(
; CHECK-NOT: alloca
; CHECK: [[V:%.*]] = phi i32 [ 1, %entry ], [ %x, %then ]
; CHECK-NEXT: ret i32 [[V]]
define i32 @two_arms(i1 %c, i32 %x) {
entry:
  %a = alloca i32
  store i32 1, ptr %a
  br i1 %c, label %then, label %join
then:
  store i32 %x, ptr %a
  br label %join
join:
  %v = load i32, ptr %a
  ret i32 %v
}

; CHECK-LABEL: @lifetime_ends_the_value(
; CHECK-NOT: {{alloca|lifetime}}
; CHECK: phi i32 [ undef, %loop ], [ 7, %set ]
; CHECK-NOT: {{phi|lifetime}}
define void @lifetime_ends_the_value(i1 %c) {
entry:
  %a = alloca i32
  br label %loop
loop:
  call void @llvm.lifetime.start.p0(ptr %a)
  br i1 %c, label %set, label %latch
set:
  store i32 7, ptr %a
  br label %latch
latch:
  %v = load i32, ptr %a
  call void @use(i32 %v)
  call void @llvm.lifetime.end.p0(ptr %a)
  br label %loop
}

; CHECK-LABEL: @address_in_a_promoted_slot(
; CHECK-NEXT: ret i32 5
define i32 @address_in_a_promoted_slot() {
  %a = alloca i32
  %slot = alloca ptr
  store ptr %a, ptr %slot
  %p = load ptr, ptr %slot
  store i32 5, ptr %p
  %v = load i32, ptr %a
  ret i32 %v
}

; CHECK-LABEL: @must_stay(
; CHECK-COUNT-7: alloca
define void @must_stay(ptr %out, i64 %i) {
  %passed = alloca i32
  %stored = alloca i32
  %volatile = alloca i32
  %indexed = alloca [4 x i32]
  %overrun = alloca i32
  %compared = alloca i32
  %sized = alloca i32, i64 %i
  call void @keep(ptr %passed)
  store ptr %stored, ptr %out
  store volatile i32 1, ptr %volatile
  %element = getelementptr i32, ptr %indexed, i64 %i
  store i32 1, ptr %element
  store i64 1, ptr %overrun
  %same = icmp eq ptr %compared, %out
  store i1 %same, ptr %out
  store i32 1, ptr %sized
  ret void
}

; CHECK-LABEL: @changed_after_setjmp(
; CHECK: load i32, ptr %a
define i32 @changed_after_setjmp(ptr %buffer) {
  %a = alloca i32
  store i32 1, ptr %a
  %again = call i32 @setjmp(ptr %buffer)
  %v = load i32, ptr %a
  store i32 2, ptr %a
  call void @keep(ptr %buffer)
  ret i32 %v
}

declare void @use(i32)
declare void @keep(ptr)
declare i32 @setjmp(ptr) returns_twice
declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)
