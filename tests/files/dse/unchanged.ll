; RUN: %check dse
; A write of what memory already holds goes.

declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare noalias ptr @calloc(i64, i64)
declare void @unknown(ptr)

; CHECK-LABEL: @past_the_same_value(
; CHECK: store i64 %v, ptr %q
; CHECK-NEXT: ret
define void @past_the_same_value(ptr %p, ptr %q) {
  %v = load i64, ptr %p, align 8
  store i64 %v, ptr %q, align 8
  store i64 %v, ptr %p, align 8
  ret void
}

; CHECK-LABEL: @may_overlap_in_part(
; CHECK: store i64 %v, ptr %p
define void @may_overlap_in_part(ptr %p, ptr %q) {
  %v = load i64, ptr %p, align 8
  store i64 %v, ptr %q, align 4
  store i64 %v, ptr %p, align 8
  ret void
}

; CHECK-LABEL: @tested_on_both_paths(
; CHECK-NOT: store
define void @tested_on_both_paths(ptr %p) {
  %first = load i32, ptr %p
  %is_clear = icmp eq i32 %first, 0
  br i1 %is_clear, label %clear, label %retry
retry:
  call void @unknown(ptr %p)
  %second = load i32, ptr %p
  %is_set = icmp ne i32 %second, 0
  br i1 %is_set, label %done, label %clear
clear:
  store i32 0, ptr %p
  br label %done
done:
  ret void
}

; CHECK-LABEL: @tested_on_one_path(
; CHECK: store i32 0
define void @tested_on_one_path(ptr %p) {
  %first = load i32, ptr %p
  %is_clear = icmp eq i32 %first, 0
  br i1 %is_clear, label %clear, label %retry
retry:
  call void @unknown(ptr %p)
  br label %clear
clear:
  store i32 0, ptr %p
  ret void
}

; CHECK-LABEL: @changed_before_the_branch(
; CHECK: store i32 0
define void @changed_before_the_branch(ptr %p) {
  %old = load i32, ptr %p
  call void @unknown(ptr %p)
  %is_clear = icmp eq i32 %old, 0
  br i1 %is_clear, label %clear, label %done
clear:
  store i32 0, ptr %p
  br label %done
done:
  ret void
}

; CHECK-LABEL: @case_of_a_switch(
; CHECK: three:
; CHECK-NEXT: ret
; CHECK: several:
; CHECK-NEXT: store i8 4
define void @case_of_a_switch(ptr %p) {
  %v = load i8, ptr %p
  switch i8 %v, label %done [ i8 3, label %three  i8 4, label %several  i8 5, label %several ]
three:
  store i8 3, ptr %p
  ret void
several:
  store i8 4, ptr %p
  ret void
done:
  ret void
}

; Equal pointers may give access to different objects.
; CHECK-LABEL: @equal_pointer(
; CHECK: store ptr %q
define void @equal_pointer(ptr %p, ptr %q) {
  %old = load ptr, ptr %p
  %is_same = icmp eq ptr %old, %q
  br i1 %is_same, label %write, label %done
write:
  store ptr %q, ptr %p
  br label %done
done:
  ret void
}

; CHECK-LABEL: @known_from_each_arm(
; CHECK: phi
; CHECK-NEXT: ret
define i32 @known_from_each_arm(ptr %p, i32 %new, i1 %c) {
entry:
  %old = load i32, ptr %p
  br i1 %c, label %write, label %done
write:
  store i32 %new, ptr %p
  br label %done
done:
  %v = phi i32 [ %old, %entry ], [ %new, %write ]
  store i32 %v, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @zeroed_allocation(
; CHECK-NEXT: calloc
; CHECK-NEXT: memset{{.*}} i8 1
define ptr @zeroed_allocation() {
  %p = call ptr @calloc(i64 1, i64 64)
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 64, i1 false)
  call void @llvm.memset.p0.i64(ptr %p, i8 1, i64 8, i1 false)
  ret ptr %p
}

; CHECK-LABEL: @inside_a_fill(
; CHECK-NOT: store i32 0, ptr %inside
; CHECK: store i32 0, ptr %across
define void @inside_a_fill(ptr %p) {
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 16, i1 false)
  %inside = getelementptr i8, ptr %p, i64 4
  store i32 0, ptr %inside
  %across = getelementptr i8, ptr %p, i64 14
  store i32 0, ptr %across
  ret void
}
