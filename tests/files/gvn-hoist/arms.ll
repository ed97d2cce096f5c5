; RUN: %check gvn-hoist
; What every arm starts with moves above the branch.

declare void @may_exit() memory(none)

; CHECK-LABEL: @dependent_chain(
; CHECK-NEXT: getelementptr i8, ptr %p, i64 8
; CHECK-NEXT: load ptr
; CHECK-NEXT: load i32, ptr %q, align 2{{$}}
; CHECK-NEXT: = add i32
; CHECK-NEXT: br i1
; CHECK-NOT: load
define i32 @dependent_chain(ptr %p, i32 %x, i1 %c) {
  br i1 %c, label %left, label %right
left:
  %field = getelementptr inbounds i8, ptr %p, i64 8
  %q = load ptr, ptr %field
  %v = load i32, ptr %q, align 4, !noundef !{}
  %sum = add nsw i32 %v, %x
  ret i32 %sum
right:
  %field2 = getelementptr i8, ptr %p, i64 8
  %q2 = load ptr, ptr %field2
  %v2 = load i32, ptr %q2, align 2
  %sum2 = add i32 %x, %v2
  %twice = shl i32 %sum2, 1
  ret i32 %twice
}

; CHECK-LABEL: @through_a_nest(
; CHECK-NEXT: load i32
; CHECK-NEXT: switch
; CHECK-NOT: load
define i32 @through_a_nest(ptr %p, i32 %k, i1 %c) {
  switch i32 %k, label %never [ i32 0, label %a i32 1, label %a i32 2, label %inner ]
never:
  unreachable
a:
  %x = load i32, ptr %p
  ret i32 %x
inner:
  br i1 %c, label %b, label %d
b:
  %y = load i32, ptr %p
  ret i32 %y
d:
  %z = load i32, ptr %p
  ret i32 %z
}

; CHECK-LABEL: @one_arm_lacks_it(
; CHECK-NEXT: switch
define i32 @one_arm_lacks_it(ptr %p, i32 %k) {
  switch i32 %k, label %none [ i32 0, label %a i32 1, label %b ]
a:
  %x = load i32, ptr %p
  ret i32 %x
b:
  %y = load i32, ptr %p
  ret i32 %y
none:
  ret i32 0
}

; CHECK-LABEL: @written_first(
; CHECK-NEXT: br i1
define i32 @written_first(ptr %p, ptr %q, i1 %c) {
  br i1 %c, label %left, label %right
left:
  %x = load i32, ptr %p
  %x1 = add i32 %x, 1
  ret i32 %x1
right:
  store i32 0, ptr %q
  %y = load i32, ptr %p
  %y1 = add i32 %y, 1
  ret i32 %y1
}

; CHECK-LABEL: @may_not_be_reached(
; CHECK-NEXT: br i1
define i32 @may_not_be_reached(i32 %n, i1 %c) {
  br i1 %c, label %left, label %right
left:
  %x = udiv i32 1, %n
  ret i32 %x
right:
  call void @may_exit()
  %y = udiv i32 1, %n
  ret i32 %y
}

; CHECK-LABEL: @address_stays_with_its_access(
; CHECK-NEXT: br i1
define void @address_stays_with_its_access(ptr %p, i1 %c) {
  br i1 %c, label %left, label %right
left:
  %x = getelementptr i8, ptr %p, i64 8
  store i32 1, ptr %x
  ret void
right:
  %y = getelementptr i8, ptr %p, i64 8
  store i32 2, ptr %y
  ret void
}
