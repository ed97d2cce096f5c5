; RUN: %check gvn
; RUN: %check 'gvn<quick>'
; Equal casts move above a branch, unless they promise what may be false on its other paths.

; CHECK-LABEL: @plain(
; CHECK-NEXT: entry:
; CHECK-NEXT: inttoptr
define ptr @plain(i64 %a, i1 %c, i1 %d) {
entry:
  br i1 %c, label %left, label %middle
middle:
  br i1 %d, label %right, label %out
left:
  %p = inttoptr i64 %a to ptr
  br label %join
right:
  %q = inttoptr i64 %a to ptr
  br label %join
join:
  %x = phi ptr [ %p, %left ], [ %q, %right ]
  ret ptr %x
out:
  ret ptr null
}

; CHECK-LABEL: @promising(
; CHECK-NEXT: entry:
; CHECK-NEXT: br i1
define ptr @promising(i64 %a, i1 %c, i1 %d) {
entry:
  br i1 %c, label %left, label %middle
middle:
  br i1 %d, label %right, label %out
left:
  %p = inttoptr i64 %a to ptr, !dereferenceable !0
  br label %join
right:
  %q = inttoptr i64 %a to ptr, !dereferenceable !0
  br label %join
join:
  %x = phi ptr [ %p, %left ], [ %q, %right ]
  ret ptr %x
out:
  ret ptr null
}

!0 = !{i64 8}
!1 = !{!"branch_weights", i32 100, i32 1}

declare void @write(ptr) nounwind willreturn memory(argmem: write)
declare void @protect(ptr) nounwind willreturn

; CHECK-LABEL: @readable_all_along(
; CHECK: load i32
; CHECK: first:
define i32 @readable_all_along(ptr %p, i1 %c, i1 %d) {
entry:
  br i1 %c, label %have, label %first, !prof !1
have:
  store i32 1, ptr %p
  br label %first
first:
  br i1 %d, label %second, label %call, !prof !1
call:
  call void @write(ptr %p)
  br label %second
second:
  %v = load i32, ptr %p
  ret i32 %v
}

; The call may be what makes the memory readable.
; CHECK-LABEL: @readable_after_a_call(
; CHECK-NOT: load
; CHECK: first:
define i32 @readable_after_a_call(ptr %p, i1 %c, i1 %d) {
entry:
  br i1 %c, label %have, label %first, !prof !1
have:
  store i32 1, ptr %p
  br label %first
first:
  br i1 %d, label %second, label %call, !prof !1
call:
  call void @protect(ptr %p)
  br label %second
second:
  %v = load i32, ptr %p
  ret i32 %v
}

declare void @compute(ptr) nounwind willreturn memory(readwrite, inaccessiblemem: none, target_mem0: none, target_mem1: none)
declare void @switch_bank(ptr) nounwind willreturn memory(readwrite, inaccessiblemem: none, target_mem0: none)

; CHECK-LABEL: @nothing_hidden_changes(
; CHECK: load i32
; CHECK: first:
define i32 @nothing_hidden_changes(ptr %p, i1 %c, i1 %d) {
entry:
  br i1 %c, label %have, label %first, !prof !1
have:
  store i32 1, ptr %p
  br label %first
first:
  br i1 %d, label %second, label %call, !prof !1
call:
  call void @compute(ptr %p)
  br label %second
second:
  %v = load i32, ptr %p
  ret i32 %v
}

; The default effect holds for the target memory that is not named.
; CHECK-LABEL: @target_state_changes(
; CHECK-NOT: load
; CHECK: first:
define i32 @target_state_changes(ptr %p, i1 %c, i1 %d) {
entry:
  br i1 %c, label %have, label %first, !prof !1
have:
  store i32 1, ptr %p
  br label %first
first:
  br i1 %d, label %second, label %call, !prof !1
call:
  call void @switch_bank(ptr %p)
  br label %second
second:
  %v = load i32, ptr %p
  ret i32 %v
}

declare i1 @use(i32 noundef)

; The counters are equal only once the difference, which may be poison, has become zero.
; CHECK-LABEL: @equal_by_a_fold(
; CHECK-NOT: sub
; CHECK: ret void
define void @equal_by_a_fold(i1 %c, i1 %e, i32 %x, i32 %d, i32 %stride) {
entry:
  br label %loop
loop:
  %p = phi i32 [ 0, %entry ], [ %p.next, %v.join ]
  %q = phi i32 [ 0, %entry ], [ %q.next, %v.join ]
  br i1 %c, label %u.left, label %u.right
u.left:
  %u.sum1 = add nsw i32 %p, %x
  %u.1 = udiv i32 %u.sum1, %d
  br label %u.join
u.right:
  %u.sum2 = add nsw i32 %p, %x
  %u.2 = udiv i32 %u.sum2, %d
  br label %u.join
u.join:
  %u = phi i32 [ %u.1, %u.left ], [ %u.2, %u.right ]
  br i1 %e, label %v.left, label %v.right
v.left:
  %v.sum1 = add nsw i32 %p, %x
  %v.1 = udiv i32 %v.sum1, %d
  br label %v.join
v.right:
  %v.sum2 = add nsw i32 %p, %x
  %v.2 = udiv i32 %v.sum2, %d
  br label %v.join
v.join:
  %v = phi i32 [ %v.1, %v.left ], [ %v.2, %v.right ]
  %zero = sub i32 %u, %v
  %step = add i32 %zero, %stride
  %p.next = add i32 %p, %step
  %q.next = add i32 %q, %stride
  %again = call i1 @use(i32 %q)
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
