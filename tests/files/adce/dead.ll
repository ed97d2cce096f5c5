; RUN: %check adce
; Code goes unless an effect depends on it.

; CHECK-LABEL: @cycle(
; CHECK-NOT: {{%sum|load}}
; CHECK: %i = phi
; CHECK-NOT: {{%sum|load}}
; CHECK: ret void
define void @cycle(ptr %p) {
entry:
  br label %loop
loop:
  %sum = phi i32 [ 0, %entry ], [ %sum.next, %loop ]
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %v = load i32, ptr %p
  %sum.next = add i32 %sum, %v
  %i.next = add i32 %i, 1
  %more = icmp ult i32 %i, 9
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @markers_are_not_uses(
; CHECK-NEXT: %used = alloca
; CHECK-NEXT: lifetime.start.p0(ptr %used)
; CHECK-NEXT: call void @keep
define void @markers_are_not_uses() {
  %unused = alloca i32
  %used = alloca i32
  call void @llvm.lifetime.start.p0(ptr %unused)
  call void @llvm.lifetime.start.p0(ptr %used)
  call void @keep(ptr %used)
  ret void
}

; CHECK-LABEL: @effects(
; CHECK-NEXT: load volatile
; CHECK-NEXT: load atomic
; CHECK-NEXT: %may_not_return =
; CHECK-NEXT: ret void
define void @effects(ptr %p) {
  %volatile = load volatile i32, ptr %p
  %atomic = load atomic i32, ptr %p acquire, align 4
  %may_not_return = call i32 @pure()
  %returns = call i32 @pure() willreturn
  ret void
}

; CHECK-LABEL: @branch_of_dead_code(
; CHECK-NOT: {{load|br i1}}
; CHECK: ret void
define void @branch_of_dead_code(ptr %p, ptr %q) {
entry:
  %c = load i1, ptr %p
  br i1 %c, label %then, label %join
then:
  %v = load i32, ptr %q
  br label %join
join:
  %unused = phi i32 [ 0, %entry ], [ %v, %then ]
  ret void
}

; CHECK-LABEL: @may_loop_forever(
; CHECK: br i1 %c
define void @may_loop_forever(i1 %c) {
entry:
  br label %loop
loop:
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

declare void @keep(ptr)
declare i32 @pure() nounwind memory(none)
declare void @llvm.lifetime.start.p0(ptr)
