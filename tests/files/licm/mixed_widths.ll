; RUN: %check licm
; RUN: sed 's/^; BIG //' %s | memopt --strict --passes=licm - -S | grep -v "^;" | FileCheck %s --check-prefix=SWAPPED
; A word that a loop accesses whole and in part lives in one register.
; BIG target datalayout = "E"

; Poison in either half must not reach the other, so all three sources are frozen: the first value byte by byte.
; CHECK-LABEL: @halves(
; CHECK: [[BYTES:%.*]] = load <8 x i8>, ptr %p, align 8
; CHECK-NEXT: freeze <8 x i8> [[BYTES]]
; CHECK: loop:
; CHECK-NOT: {{load|store}}
; CHECK: [[WHOLE:%.*]] = freeze i64 %product
; CHECK-NEXT: [[PART:%.*]] = freeze i32 %x
; CHECK-NEXT: [[REST:%.*]] = and i64 [[WHOLE]], 4294967295
; CHECK-NEXT: [[WIDE:%.*]] = zext i32 [[PART]] to i64
; CHECK-NEXT: [[HIGH:%.*]] = shl i64 [[WIDE]], 32
; CHECK-NEXT: [[BOTH:%.*]] = or i64 [[REST]], [[HIGH]]
; CHECK-NOT: {{load|store}}
; CHECK: exit:
; CHECK-NEXT: store i64 [[BOTH]], ptr %p
; SWAPPED-LABEL: @halves(
; SWAPPED: and i64 {{.*}}, -4294967296
; SWAPPED-NOT: shl
; SWAPPED: ret
define void @halves(ptr %p, i32 %x, i64 %n) {
entry:
  %high = getelementptr i8, ptr %p, i64 4
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %old = load i64, ptr %p, align 8
  %product = mul i64 %old, 3
  store i64 %product, ptr %p, align 8
  store i32 %x, ptr %high
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; The program never writes the other bytes, so neither may the result.
; CHECK-LABEL: @only_a_part_is_written(
; CHECK: loop:
; CHECK-NOT: {{load|store}}
; CHECK: exit:
; CHECK-NEXT: store i8 %byte, ptr %p
; CHECK-NEXT: ret
define void @only_a_part_is_written(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %old = load i32, ptr %p
  %mixed = udiv i32 %old, 7
  %byte = trunc i32 %mixed to i8
  store i8 %byte, ptr %p
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; CHECK-LABEL: @another_pointer_writes(
; CHECK: loop:
; CHECK: load i32, ptr %p
define void @another_pointer_writes(ptr %p, ptr %q, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %old = load i32, ptr %p
  %byte = trunc i32 %old to i8
  store i8 %byte, ptr %q
  store i8 1, ptr %p
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; Only one byte is sure to be there.
; CHECK-LABEL: @whole_load_is_guarded(
; CHECK-NOT: load
; CHECK: wide:
; CHECK-NEXT: load i32, ptr %p
define i32 @whole_load_is_guarded(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %stop = icmp eq i64 %i, %n
  br i1 %stop, label %exit, label %wide
wide:
  %old = load i32, ptr %p
  store i8 1, ptr %p
  br label %latch
latch:
  %step = zext i32 %old to i64
  %next = add i64 %i, %step
  br label %loop
exit:
  ret i32 0
}

; An integer cannot stand for a pointer.
; CHECK-LABEL: @holds_a_pointer(
; CHECK: loop:
; CHECK: load ptr, ptr %p
define ptr @holds_a_pointer(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %old = load ptr, ptr %p
  store i8 0, ptr %p
  %next = add i64 %i, 1
  %done = icmp eq ptr %old, null
  br i1 %done, label %exit, label %loop
exit:
  ret ptr %old
}
