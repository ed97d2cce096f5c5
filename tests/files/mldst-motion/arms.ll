; RUN: %check mldst-motion
; Stores that the arms make to one address become one store below them.

declare void @may_throw() memory(none)

; CHECK-LABEL: @keeps_their_order(
; CHECK-NOT: store
; CHECK: join:
; CHECK-NEXT: [[V:%.*]] = phi i32 [ %x, %left ], [ %y, %right ]
; CHECK-NEXT: [[AT:%.*]] = getelementptr i8, ptr %p, i64 8
; CHECK-NEXT: store i32 [[V]], ptr [[AT]], align 2
; CHECK-NEXT: store i32 0, ptr %q
; CHECK-NEXT: ret
define void @keeps_their_order(ptr %p, ptr %q, i32 %x, i32 %y, i1 %c) {
  br i1 %c, label %left, label %right
left:
  %a = getelementptr i32, ptr %p, i64 2
  store i32 %x, ptr %a, align 4
  store i32 0, ptr %q
  br label %join
right:
  %b = getelementptr i8, ptr %p, i64 8
  store i32 %y, ptr %b, align 2
  store i32 0, ptr %q
  br label %join
join:
  ret void
}

; CHECK-LABEL: @opposite_orders(
; CHECK: join:
; CHECK-NEXT: ret
define void @opposite_orders(ptr %p, ptr %q, i1 %c) {
  br i1 %c, label %left, label %right
left:
  store i32 1, ptr %p, !tbaa !3
  store i32 2, ptr %q, !tbaa !4
  br label %join
right:
  store i32 2, ptr %q, !tbaa !4
  store i32 1, ptr %p, !tbaa !3
  br label %join
join:
  ret void
}

; CHECK-LABEL: @switch_and_nest(
; CHECK-NOT: store
; CHECK: join:
; CHECK: store
define void @switch_and_nest(ptr %p, i32 %x, i32 %k, i1 %c) {
  switch i32 %k, label %a [ i32 0, label %b i32 1, label %inner ]
a:
  store i32 %x, ptr %p
  br label %join
b:
  store i32 %k, ptr %p
  br label %join
inner:
  br i1 %c, label %d, label %e
d:
  store i32 %x, ptr %p
  br label %inner_end
e:
  store i32 %k, ptr %p
  br label %inner_end
inner_end:
  br label %join
join:
  ret void
}

; CHECK-LABEL: @third_way_in(
; CHECK: store
; CHECK-NEXT: br label %join
; CHECK-NOT: store
define void @third_way_in(ptr %p, i32 %x, i32 %y, i1 %c, i1 %d) {
  br i1 %d, label %fork, label %join
fork:
  br i1 %c, label %left, label %right
left:
  store i32 %x, ptr %p
  br label %join
right:
  store i32 %y, ptr %p
  br label %join
join:
  ret void
}

; CHECK-LABEL: @seen_on_the_way(
; CHECK: join:
; CHECK-NEXT: ret
define void @seen_on_the_way(ptr %p, ptr %q, ptr noalias %r, i1 %c) {
  br i1 %c, label %left, label %right
left:
  store i32 1, ptr %r
  call void @may_throw()
  store i32 1, ptr %p
  %seen = load i32, ptr %q
  br label %join
right:
  store i32 1, ptr %r
  store i32 1, ptr %p
  br label %join
join:
  ret void
}

!0 = !{!"root"}
!1 = !{!"metres", !0, i64 0}
!2 = !{!"seconds", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
