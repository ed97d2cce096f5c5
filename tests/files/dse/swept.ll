; RUN: %check dse
; A loop that is sure to write a whole range ends the life of what a fill left there.

declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)

; CHECK-LABEL: @all(
; CHECK-NOT: memset
; CHECK: ret void
define void @all(ptr %p, i32 %v) {
entry:
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 400, i1 false)
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  store i32 %v, ptr %at
  br label %latch
latch:
  %next = add i64 %i, 1
  %more = icmp ne i64 %next, 100
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @downward(
; CHECK-NOT: memset
; CHECK: ret void
define void @downward(ptr %p, i32 %v) {
entry:
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 400, i1 false)
  br label %loop
loop:
  %i = phi i64 [ 99, %entry ], [ %next, %latch ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  store i32 %v, ptr %at
  br label %latch
latch:
  %next = add i64 %i, -1
  %more = icmp sge i64 %next, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @all_but_the_last(
; CHECK: memset{{.*}} i64 16,
define void @all_but_the_last(ptr %p, i32 %v) {
entry:
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 416, i1 false)
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  store i32 %v, ptr %at
  br label %latch
latch:
  %next = add i64 %i, 1
  %more = icmp ne i64 %next, 100
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @gaps(
; CHECK: memset{{.*}} i64 400,
define void @gaps(ptr %p, i32 %v) {
entry:
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 400, i1 false)
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  store i32 %v, ptr %at
  br label %latch
latch:
  %next = add i64 %i, 2
  %more = icmp ne i64 %next, 100
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @conditional(
; CHECK: memset{{.*}} i64 400,
define void @conditional(ptr %p, i32 %v, i1 %c) {
entry:
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 400, i1 false)
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  br i1 %c, label %write, label %latch
write:
  store i32 %v, ptr %at
  br label %latch
latch:
  %next = add i64 %i, 1
  %more = icmp ne i64 %next, 100
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @early_exit(
; CHECK: memset{{.*}} i64 400,
define void @early_exit(ptr %p, i32 %v, i1 %c) {
entry:
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 400, i1 false)
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  store i32 %v, ptr %at
  br i1 %c, label %done, label %latch
latch:
  %next = add i64 %i, 1
  %more = icmp ne i64 %next, 100
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @read_first(
; CHECK: memset{{.*}} i64 400,
define void @read_first(ptr %p, i32 %v) {
entry:
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 400, i1 false)
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  %old = load i32, ptr %at
  %new = add i32 %old, %v
  store i32 %new, ptr %at
  br label %latch
latch:
  %next = add i64 %i, 1
  %more = icmp ne i64 %next, 100
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @counted(
; CHECK-NOT: memset
; CHECK: ret void
define void @counted(ptr %p, i32 %v, i64 %n) {
entry:
  %bytes = shl nuw i64 %n, 2
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 %bytes, i1 false)
  %none = icmp eq i64 %n, 0
  br i1 %none, label %done, label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  store i32 %v, ptr %at
  br label %latch
latch:
  %next = add i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @other_count(
; CHECK: memset{{.*}} i64 %bytes,
define void @other_count(ptr %p, i32 %v, i64 %n, i64 %m) {
entry:
  %bytes = shl nuw i64 %n, 2
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 %bytes, i1 false)
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  store i32 %v, ptr %at
  br label %latch
latch:
  %next = add i64 %i, 1
  %more = icmp ne i64 %next, %m
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @counted_from_one(
; CHECK: memset{{.*}} i64 %bytes,
define void @counted_from_one(ptr %p, i32 %v, i64 %n) {
entry:
  %bytes = shl nuw i64 %n, 2
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 %bytes, i1 false)
  br label %loop
loop:
  %i = phi i64 [ 1, %entry ], [ %next, %latch ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  store i32 %v, ptr %at
  br label %latch
latch:
  %next = add i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; A negative count stops the loop at once, and may wrap to a small length.
; CHECK-LABEL: @length_may_wrap(
; CHECK: memset{{.*}} i64 %bytes,
define void @length_may_wrap(ptr %p, i32 %v, i64 %n) {
entry:
  %bytes = shl i64 %n, 2
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 %bytes, i1 false)
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  store i32 %v, ptr %at
  br label %latch
latch:
  %next = add i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @by_pointer(
; CHECK-NOT: memset
; CHECK: ret void
define void @by_pointer(ptr %p, i32 %v, i64 %n) {
entry:
  %bytes = shl i64 %n, 2
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 %bytes, i1 false)
  %end = getelementptr i32, ptr %p, i64 %n
  br label %test
test:
  %at = phi ptr [ %p, %entry ], [ %next, %write ]
  %is_end = icmp eq ptr %at, %end
  br i1 %is_end, label %done, label %write
write:
  store i32 %v, ptr %at
  %next = getelementptr i8, ptr %at, i64 4
  br label %test
done:
  ret void
}

; The test comes first, so ten trips through it write nine elements.
; CHECK-LABEL: @tested_first(
; CHECK: memset{{.*}} i64 16,
define void @tested_first(ptr %p, i128 %v) {
entry:
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 160, i1 false)
  br label %test
test:
  %i = phi i64 [ 0, %entry ], [ %next, %write ]
  %more = icmp ult i64 %i, 9
  br i1 %more, label %write, label %done
write:
  %at = getelementptr [16 x i8], ptr %p, i64 %i
  store i128 %v, ptr %at
  %next = add i64 %i, 1
  br label %test
done:
  ret void
}

; CHECK-LABEL: @rows_and_columns(
; CHECK-NOT: memset
; CHECK: ret void
define void @rows_and_columns(ptr %p, i32 %v) {
entry:
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 320, i1 false)
  br label %rows
rows:
  %row = phi i64 [ 0, %entry ], [ %next_row, %row_done ]
  br label %columns
columns:
  %column = phi i64 [ 0, %rows ], [ %next_column, %columns ]
  %at = getelementptr [8 x i32], ptr %p, i64 %row, i64 %column
  store i32 %v, ptr %at
  %next_column = add i64 %column, 1
  %more_columns = icmp ult i64 %next_column, 8
  br i1 %more_columns, label %columns, label %row_done
row_done:
  %next_row = add i64 %row, 1
  %more_rows = icmp ult i64 %next_row, 10
  br i1 %more_rows, label %rows, label %done
done:
  ret void
}

; CHECK-LABEL: @fill_inside_the_loop(
; CHECK: memset{{.*}} i64 400,
define void @fill_inside_the_loop(ptr %p, i32 %v) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 400, i1 false)
  %at = getelementptr i32, ptr %p, i64 %i
  store i32 %v, ptr %at
  %next = add i64 %i, 1
  %more = icmp ne i64 %next, 100
  br i1 %more, label %loop, label %done
done:
  ret void
}
