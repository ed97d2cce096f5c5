; RUN: %check gvn
; A load is known if every place that it may read, or every write that may reach it, has the same value.

declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)

; CHECK-LABEL: @index_within_the_fill(
; CHECK-NOT: load
; CHECK: ret i32 0
define i32 @index_within_the_fill(ptr %p, i64 %n, i1 %c) {
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 16, i1 false)
  br i1 %c, label %read, label %skip
read:
  %i = and i64 %n, 3
  %at = getelementptr i32, ptr %p, i64 %i
  %v = load i32, ptr %at
  ret i32 %v
skip:
  ret i32 1
}

; CHECK-LABEL: @index_may_pass_its_end(
; CHECK: load
define i32 @index_may_pass_its_end(ptr %p, i64 %n) {
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 15, i1 false)
  %i = and i64 %n, 3
  %at = getelementptr i32, ptr %p, i64 %i
  %v = load i32, ptr %at
  ret i32 %v
}

; CHECK-LABEL: @any_index_of_a_filled_object(
; CHECK: ret i16 257
define i16 @any_index_of_a_filled_object(i64 %i) {
  %all = alloca [8 x i16]
  call void @llvm.memset.p0.i64(ptr %all, i8 1, i64 16, i1 false)
  %at = getelementptr i16, ptr %all, i64 %i
  %v = load i16, ptr %at
  ret i16 %v
}

; CHECK-LABEL: @written_on_an_earlier_trip(
; CHECK: load
define i8 @written_on_an_earlier_trip(i64 %n, i64 %step) {
entry:
  %all = alloca [8 x i8]
  call void @llvm.memset.p0.i64(ptr %all, i8 0, i64 8, i1 false)
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr i8, ptr %all, i64 %i
  %v = load i8, ptr %at
  %ahead = getelementptr i8, ptr %at, i64 1
  store i8 5, ptr %ahead
  %next = add i64 %i, %step
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i8 %v
}

; CHECK-LABEL: @same_value_elsewhere(
; CHECK: ret i64 %v
define i64 @same_value_elsewhere(ptr %p, ptr %q, i64 %v) {
  store i64 %v, ptr %p, align 8
  store i64 %v, ptr %q, align 8
  %again = load i64, ptr %p, align 8
  ret i64 %again
}

; CHECK-LABEL: @may_overlap_in_part(
; CHECK: ret i64 %again
define i64 @may_overlap_in_part(ptr %p, ptr %q, i64 %v) {
  store i64 %v, ptr %p, align 4
  store i64 %v, ptr %q, align 8
  %again = load i64, ptr %p, align 4
  ret i64 %again
}

; CHECK-LABEL: @zeros_of_any_size(
; CHECK: ret i64 0
define i64 @zeros_of_any_size(ptr %p, ptr %q, ptr %r, i64 %n) {
  store i64 0, ptr %p, align 1
  store i16 0, ptr %q, align 1
  call void @llvm.memset.p0.i64(ptr %r, i8 0, i64 %n, i1 false)
  %again = load i64, ptr %p, align 1
  ret i64 %again
}

; CHECK-LABEL: @another_value_in_between(
; CHECK: ret i64 %again
define i64 @another_value_in_between(ptr %p, ptr %q, ptr %r, i64 %v) {
  store i64 %v, ptr %p, align 8
  store i64 1, ptr %r, align 8
  store i64 %v, ptr %q, align 8
  %again = load i64, ptr %p, align 8
  ret i64 %again
}
