; RUN: %check loop-versioning
; RUN: memopt --strict %s -o %t.all && lli %t.all
; A fast loop keeps memory in registers, and runs only if a test shows that nothing else in it touches that memory.

; CHECK-LABEL: @writer(
; CHECK: br i1 {{.*}}, label %[[FAST:.*]], label %[[SLOW:.*]]
; CHECK: [[FAST]]:
; CHECK: loop:
; CHECK-NOT: {{load|store i64}}
; CHECK: br i1 %done, label %[[LEAVE:.*]], label
; CHECK: [[LEAVE]]:
; CHECK-NEXT: store i64 %after
; CHECK: br i1 {{.*}}, label %[[AGAIN:.*]], label %loop
; CHECK: [[AGAIN]]:
; CHECK-NEXT: store i64 %after
; CHECK: [[SLOW]]:
; CHECK: load i64
; CHECK: store i64
; CHECK: load ptr
define void @writer(ptr %w, i8 %byte, i64 %n) {
entry:
  %position = getelementptr i8, ptr %w, i64 8
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = load i64, ptr %position
  %after = add i64 %at, 1
  store i64 %after, ptr %position
  %buffer = load ptr, ptr %w
  %out = getelementptr i8, ptr %buffer, i64 %at
  store i8 %byte, ptr %out
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; Both halves share one range. Its two bytes meet the cursor's eight at nine offsets.
; CHECK-LABEL: @unrolled(
; CHECK: icmp uge i64 {{.*}}, 9
; CHECK-NOT: icmp uge
; CHECK: loop:
; CHECK-NOT: {{load|store ptr}}
; CHECK: br i1 %done
define void @unrolled(ptr %cursor, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %first = load ptr, ptr %cursor
  %middle = getelementptr i8, ptr %first, i64 1
  store ptr %middle, ptr %cursor
  store i8 1, ptr %first
  %second = load ptr, ptr %cursor
  %after = getelementptr i8, ptr %second, i64 1
  store ptr %after, ptr %cursor
  store i8 2, ptr %second
  %next = add i64 %i, 2
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; CHECK-LABEL: @bound_in_memory(
; CHECK: loop:
; CHECK-NOT: load
; CHECK: br i1 %again
define void @bound_in_memory(ptr %out, ptr %length) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr i8, ptr %out, i64 %i
  store i8 0, ptr %at
  %next = add i64 %i, 1
  %n = load i32, ptr %length
  %wide = sext i32 %n to i64
  %again = icmp slt i64 %next, %wide
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; A position that only some trips advance has no known range.
; CHECK-LABEL: @advances_sometimes(
; CHECK-NEXT: entry:
; CHECK-NEXT: br label %loop
define void @advances_sometimes(ptr %cursor, i64 %n, i64 %skipped) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %at = load ptr, ptr %cursor
  store i8 1, ptr %at
  %skips = icmp eq i64 %i, %skipped
  br i1 %skips, label %latch, label %advance
advance:
  %after = getelementptr i8, ptr %at, i64 1
  store ptr %after, ptr %cursor
  br label %latch
latch:
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; Each of the next four fills `out` until it has overwritten `*stop`, and returns the last index. `main` makes the
; computation of the range wrap in each, so that a careless test would choose the fast loop and run on.

; The number of trips times four wraps to a small length.
; CHECK-LABEL: @length_wraps(
; CHECK: loop:
; CHECK-NOT: load
; CHECK: br i1 %done
define i64 @length_wraps(ptr %out, ptr %stop, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %at = getelementptr i32, ptr %out, i64 %i
  store i32 1, ptr %at
  %seen = load i32, ptr %stop
  %is_set = icmp ne i32 %seen, 0
  %is_lost = icmp eq i64 %i, 12
  %leaves = or i1 %is_set, %is_lost
  br i1 %leaves, label %exit, label %latch, !prof !0
latch:
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop, !prof !0
exit:
  ret i64 %i
}

; The index goes from 255 to 0.
; CHECK-LABEL: @index_wraps(
; CHECK: loop:
; CHECK-NOT: load
; CHECK: br i1 %done
define i64 @index_wraps(ptr %out, ptr %stop, i8 %first, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %k = phi i8 [ %first, %entry ], [ %k.next, %latch ]
  %wide = zext i8 %k to i64
  %at = getelementptr i32, ptr %out, i64 %wide
  store i32 1, ptr %at
  %seen = load i32, ptr %stop
  %is_set = icmp ne i32 %seen, 0
  %is_lost = icmp eq i64 %i, 12
  %leaves = or i1 %is_set, %is_lost
  br i1 %leaves, label %exit, label %latch, !prof !0
latch:
  %next = add i64 %i, 1
  %k.next = add i8 %k, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop, !prof !0
exit:
  ret i64 %i
}

; The counter is even and its bound is odd.
; CHECK-LABEL: @counter_skips_its_bound(
; CHECK: loop:
; CHECK-NOT: load
; CHECK: br i1 %done
define i64 @counter_skips_its_bound(ptr %out, ptr %stop, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %k = phi i64 [ 0, %entry ], [ %k.next, %latch ]
  %at = getelementptr i32, ptr %out, i64 %i
  store i32 1, ptr %at
  %seen = load i32, ptr %stop
  %is_set = icmp ne i32 %seen, 0
  %is_lost = icmp eq i64 %i, 12
  %leaves = or i1 %is_set, %is_lost
  br i1 %leaves, label %exit, label %latch, !prof !0
latch:
  %next = add i64 %i, 1
  %k.next = add i64 %k, 2
  %done = icmp eq i64 %k.next, %n
  br i1 %done, label %exit, label %loop, !prof !0
exit:
  ret i64 %i
}

; The range goes down, and would pass address zero.
; CHECK-LABEL: @address_wraps(
; CHECK: loop:
; CHECK-NOT: load
; CHECK: br i1 %done
define i64 @address_wraps(ptr %out, ptr %stop, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %down = mul i64 %i, -16
  %at = getelementptr i32, ptr %out, i64 %down
  store i32 1, ptr %at
  %seen = load i32, ptr %stop
  %is_set = icmp ne i32 %seen, 0
  %is_lost = icmp eq i64 %i, 12
  %leaves = or i1 %is_set, %is_lost
  br i1 %leaves, label %exit, label %latch, !prof !0
latch:
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop, !prof !0
exit:
  ret i64 %i
}

; Too few iterations fit in a page to share a test.
; CHECK-LABEL: @long_stride(
; CHECK-NEXT: entry:
; CHECK-NEXT: br label %loop
define void @long_stride(ptr %out, ptr %value, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %byte = load i8, ptr %value
  %at = getelementptr [1024 x i8], ptr %out, i64 %i
  store i8 %byte, ptr %at
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; Nothing bounds this index.
; CHECK-LABEL: @index_from_memory(
; CHECK-NEXT: entry:
; CHECK-NEXT: br label %loop
define i64 @index_from_memory(ptr %out, ptr %stop, ptr %indices, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %entry.at = getelementptr i64, ptr %indices, i64 %i
  %k = load i64, ptr %entry.at
  %at = getelementptr i32, ptr %out, i64 %k
  store i32 1, ptr %at
  %seen = load i32, ptr %stop
  %is_set = icmp ne i32 %seen, 0
  %is_lost = icmp eq i64 %i, 12
  %leaves = or i1 %is_set, %is_lost
  br i1 %leaves, label %exit, label %latch, !prof !0
latch:
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop, !prof !0
exit:
  ret i64 %i
}

; Its type bounds this one, and the number of trips does not matter.
; CHECK-LABEL: @byte_from_memory(
; CHECK: loop:
; CHECK-NOT: load i32
; CHECK: br i1 %done
define i64 @byte_from_memory(ptr %out, ptr %stop, ptr %indices) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %entry.at = getelementptr i8, ptr %indices, i64 %i
  %k = load i8, ptr %entry.at
  %wide = zext i8 %k to i64
  %at = getelementptr i32, ptr %out, i64 %wide
  store i32 1, ptr %at
  %seen = load i32, ptr %stop
  %is_set = icmp ne i32 %seen, 0
  %is_lost = icmp eq i64 %i, 12
  %leaves = or i1 %is_set, %is_lost
  br i1 %leaves, label %exit, label %latch, !prof !0
latch:
  %next = add i64 %i, 1
  %done = icmp eq i8 %k, 0
  br i1 %done, label %exit, label %loop, !prof !0
exit:
  ret i64 %i
}

@memory = global [8 x [1024 x i32]] zeroinitializer

define i32 @main() {
  %got0 = call i64 @length_wraps(ptr getelementptr (i32, ptr @memory, i64 0),
      ptr getelementptr (i32, ptr @memory, i64 5), i64 4611686018427387905)
  %error0 = xor i64 %got0, 5
  %got1 = call i64 @index_wraps(ptr getelementptr (i32, ptr @memory, i64 1024),
      ptr getelementptr (i32, ptr @memory, i64 1025), i8 254, i64 20)
  %error1 = xor i64 %got1, 3
  %errors1 = or i64 %error0, %error1
  %got2 = call i64 @counter_skips_its_bound(ptr getelementptr (i32, ptr @memory, i64 2048),
      ptr getelementptr (i32, ptr @memory, i64 2055), i64 3)
  %error2 = xor i64 %got2, 7
  %errors2 = or i64 %errors1, %error2
  %got3 = call i64 @address_wraps(ptr getelementptr (i32, ptr @memory, i64 4072),
      ptr getelementptr (i32, ptr @memory, i64 4040), i64 1099511627775)
  %error3 = xor i64 %got3, 2
  %errors3 = or i64 %errors2, %error3
  %got4 = call i64 @length_wraps(ptr getelementptr (i32, ptr @memory, i64 4096),
      ptr getelementptr (i32, ptr @memory, i64 4101), i64 5)
  %error4 = xor i64 %got4, 4
  %errors4 = or i64 %errors3, %error4
  %got5 = call i64 @length_wraps(ptr getelementptr (i32, ptr @memory, i64 5120),
      ptr getelementptr (i32, ptr @memory, i64 5124), i64 5)
  %error5 = xor i64 %got5, 4
  %errors5 = or i64 %errors4, %error5
  %failed = icmp ne i64 %errors5, 0
  %status = zext i1 %failed to i32
  ret i32 %status
}

!0 = !{!"branch_weights", i32 1, i32 100}
