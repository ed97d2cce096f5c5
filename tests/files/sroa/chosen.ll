; RUN: %check sroa
; An access through a select or a phi of addresses moves onto each of them, and the allocas are then promoted.

declare void @use(ptr)
declare void @note()

; CHECK-LABEL: @nested(
; CHECK-NEXT: [[BIG:%.*]] = select i1 %c, i64 %y, i64 %x
; CHECK-NEXT: %v = select i1 %d, i64 %z, i64 [[BIG]]
; CHECK-NEXT: ret i64 %v
define i64 @nested(i64 %x, i64 %y, i64 %z, i1 %c, i1 %d) {
  %a = alloca i64
  %b = alloca i64
  %e = alloca i64
  store i64 %x, ptr %a
  store i64 %y, ptr %b
  store i64 %z, ptr %e
  %big = select i1 %c, ptr %b, ptr %a
  %pick = select i1 %d, ptr %e, ptr %big
  %v = load i64, ptr %pick
  ret i64 %v
}

; CHECK-LABEL: @fields_of_one(
; CHECK-NEXT: %v = select i1 %c, i32 %x, i32 %y
define i32 @fields_of_one(i32 %x, i32 %y, i1 %c) {
  %all = alloca [3 x i32]
  %second = getelementptr i8, ptr %all, i64 4
  %third = getelementptr i8, ptr %all, i64 8
  store i32 %x, ptr %second
  store i32 %y, ptr %third
  %pick = select i1 %c, ptr %all, ptr %second
  %next = getelementptr i8, ptr %pick, i64 4
  %v = load i32, ptr %next
  ret i32 %v
}

; The comparison has shown that %p can be read. The copy promises only what that load did.
; CHECK-LABEL: @just_read(
; CHECK-NOT: {{alloca|br}}
; CHECK: [[AGAIN:%v.*]] = load i32, ptr %p, align 2{{$}}
; CHECK-NEXT: select i1 %less, i32 [[AGAIN]], i32 %x
define i32 @just_read(i32 %x, ptr %p) {
  %a = alloca i32
  store i32 %x, ptr %a
  %other = load i32, ptr %p, align 2
  %less = icmp slt i32 %other, %x
  %pick = select i1 %less, ptr %p, ptr %a
  %v = load i32, ptr %pick, align 4, !noundef !0
  ret i32 %v
}

; The call may free %p, so that is read only if it is chosen.
; CHECK-LABEL: @may_be_freed(
; CHECK-NOT: alloca
; CHECK: [[FROZEN:%.*]] = freeze i1 %c
; CHECK-NEXT: br i1 [[FROZEN]], label %[[THEN:[^,]*]],
; CHECK: [[THEN]]:
; CHECK-NEXT: load i32, ptr %p
; CHECK: phi i32 {{.*}} [ %x,
define i32 @may_be_freed(i32 %x, ptr %p, i1 %c) {
  %a = alloca i32
  store i32 %x, ptr %a
  %other = load i32, ptr %p
  call void @note()
  %pick = select i1 %c, ptr %p, ptr %a
  %v = load i32, ptr %pick
  %sum = add i32 %v, %other
  ret i32 %sum
}

; The other alloca is too small to be read where the program does not choose it.
; CHECK-LABEL: @too_small(
; CHECK: br i1
define i64 @too_small(i64 %x, i1 %c) {
  %a = alloca i64
  %small = alloca i32
  store i64 %x, ptr %a
  call void @use(ptr %small)
  %pick = select i1 %c, ptr %a, ptr %small
  %v = load i64, ptr %pick
  ret i64 %v
}

; CHECK-LABEL: @stored(
; CHECK-NOT: alloca
; CHECK: br i1
; CHECK: store i32 %x, ptr %p
; CHECK: phi i32 [ %x, {{.*}} ], [ 1, {{.*}} ]
define i32 @stored(i32 %x, ptr %p, i1 %c) {
  %a = alloca i32
  store i32 1, ptr %a
  %pick = select i1 %c, ptr %a, ptr %p
  store i32 %x, ptr %pick
  %v = load i32, ptr %a
  ret i32 %v
}

; CHECK-LABEL: @unpredictable(
; CHECK: store i32 %x, ptr %pick
define i32 @unpredictable(i32 %x, ptr %p, i1 %c) {
  %a = alloca i32
  store i32 1, ptr %a
  %pick = select i1 %c, ptr %a, ptr %p, !unpredictable !0
  store i32 %x, ptr %pick
  %v = load i32, ptr %a
  ret i32 %v
}

; A branch would take the later alloca out of the entry block.
; CHECK-LABEL: @before_an_alloca(
; CHECK: store i32 %x, ptr %pick
define void @before_an_alloca(i32 %x, ptr %p, i1 %c) {
  %a = alloca i32
  %pick = select i1 %c, ptr %a, ptr %p
  store i32 %x, ptr %pick
  %later = alloca i32
  call void @use(ptr %later)
  ret void
}

; CHECK-LABEL: @stored_after_phi(
; CHECK-NOT: {{alloca|store}}
; CHECK: join:
; CHECK-DAG: %a = phi i64 [ 1, %then ], [ %m,
; CHECK-DAG: %b = phi i64 [ %m, %then ], [ 0,
define i64 @stored_after_phi(i64 %m, i1 %c) {
entry:
  %a = alloca i64
  %b = alloca i64
  store i64 0, ptr %a
  store i64 0, ptr %b
  br i1 %c, label %then, label %join
then:
  call void @note()
  store i64 1, ptr %a
  br label %join
join:
  %p = phi ptr [ %b, %then ], [ %a, %entry ]
  store i64 %m, ptr %p
  %x = load i64, ptr %a
  %y = load i64, ptr %b
  %difference = sub i64 %x, %y
  ret i64 %difference
}

; The load must see the store that comes between it and the phi.
; CHECK-LABEL: @written_after_phi(
; CHECK-NOT: alloca
; CHECK: [[IS_B:%.*]] = phi i1 [ true, %then ], [ false, %entry ]
; CHECK-NEXT: %v = select i1 [[IS_B]], i64 2, i64 %m
define i64 @written_after_phi(i64 %m, i1 %c) {
entry:
  %a = alloca i64
  %b = alloca i64
  store i64 1, ptr %a
  store i64 2, ptr %b
  br i1 %c, label %then, label %join
then:
  br label %join
join:
  %p = phi ptr [ %b, %then ], [ %a, %entry ]
  store i64 %m, ptr %a
  %v = load i64, ptr %p
  ret i64 %v
}

; The other address exists only in its arm, and the load cannot pass the call to get there.
; CHECK-LABEL: @no_way_up(
; CHECK: %v = load i64, ptr %p
define i64 @no_way_up(ptr %table, i1 %c) {
entry:
  %a = alloca i64
  store i64 1, ptr %a
  br i1 %c, label %then, label %join
then:
  %other = load ptr, ptr %table
  br label %join
join:
  %p = phi ptr [ %other, %then ], [ %a, %entry ]
  call void @note()
  %v = load i64, ptr %p
  ret i64 %v
}

; CHECK-LABEL: @swapped_in_a_loop(
; CHECK: store i32 %i, ptr %p
define i32 @swapped_in_a_loop(i32 %n) {
entry:
  %a = alloca i32
  %b = alloca i32
  br label %loop
loop:
  %p = phi ptr [ %a, %entry ], [ %q, %loop ]
  %q = phi ptr [ %b, %entry ], [ %p, %loop ]
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store i32 %i, ptr %p
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %done
done:
  %v = load i32, ptr %a
  ret i32 %v
}

; CHECK-LABEL: @escapes(
; CHECK: %v = load i32, ptr %pick
define i32 @escapes(i1 %c) {
  %a = alloca i32
  %b = alloca i32
  %pick = select i1 %c, ptr %a, ptr %b
  call void @use(ptr %pick)
  %v = load i32, ptr %pick
  ret i32 %v
}

; CHECK-LABEL: @is_volatile(
; CHECK: load volatile i32, ptr %pick
define i32 @is_volatile(i1 %c) {
  %a = alloca i32
  %b = alloca i32
  %pick = select i1 %c, ptr %a, ptr %b
  %v = load volatile i32, ptr %pick
  ret i32 %v
}

!0 = !{}
