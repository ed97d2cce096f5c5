; RUN: %check dse
; A write that is dead on some paths moves to the others.

declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @may_throw() memory(none)

; CHECK-LABEL: @fill(
; CHECK-NOT: memset
; CHECK: br i1 %c
; CHECK: memset{{.*}} i8 0, i64 256
; CHECK-NEXT: br label %done
define void @fill(ptr %p, ptr noalias %from, i1 %c) {
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 256, i1 false)
  br i1 %c, label %again, label %done
again:
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %from, i64 256, i1 false)
  br label %done
done:
  ret void
}

; CHECK-LABEL: @overwriter_may_read_it(
; CHECK-NEXT: memset
define void @overwriter_may_read_it(ptr %p, ptr %from, i1 %c) {
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 256, i1 false)
  br i1 %c, label %again, label %done
again:
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %from, i64 256, i1 false)
  br label %done
done:
  ret void
}

; CHECK-LABEL: @past_two_branches(
; CHECK-NOT: store
; CHECK: kept:
; CHECK-NEXT: store i32 %v, ptr %p
define void @past_two_branches(ptr %p, i32 %v, i1 %c, i1 %d) {
  store i32 %v, ptr %p
  br i1 %c, label %next, label %again
next:
  br i1 %d, label %kept, label %again
kept:
  ret void
again:
  store i32 1, ptr %p
  ret void
}

; CHECK-LABEL: @stops_above_a_reader(
; CHECK: next:
; CHECK-NEXT: store i32 %v, ptr %p
; CHECK-NEXT: load
define i32 @stops_above_a_reader(ptr %p, ptr %q, i32 %v, i1 %c, i1 %d) {
  store i32 %v, ptr %p
  br i1 %c, label %next, label %again
next:
  %seen = load i32, ptr %q
  br i1 %d, label %kept, label %again
kept:
  ret i32 %seen
again:
  store i32 1, ptr %p
  ret i32 0
}

; CHECK-LABEL: @later_store_may_overlap(
; CHECK-NEXT: store i32 %v, ptr %p
define void @later_store_may_overlap(ptr %p, ptr %q, i32 %v, i1 %c) {
  store i32 %v, ptr %p
  store i32 2, ptr %q
  br i1 %c, label %kept, label %again
kept:
  ret void
again:
  store i32 1, ptr %p
  ret void
}

; CHECK-LABEL: @source_changes(
; CHECK-NEXT: memcpy
define void @source_changes(ptr noalias %p, ptr %from, i1 %c) {
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %from, i64 64, i1 false)
  store i8 2, ptr %from
  br i1 %c, label %kept, label %again
kept:
  ret void
again:
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 64, i1 false)
  ret void
}

; CHECK-LABEL: @seen_by_unwinding(
; CHECK-NEXT: store i32 0, ptr %p
define void @seen_by_unwinding(ptr %p, i1 %c) {
  store i32 0, ptr %p
  call void @may_throw()
  br i1 %c, label %kept, label %again
kept:
  ret void
again:
  store i32 1, ptr %p
  ret void
}

; CHECK-LABEL: @dead_only_on_a_rare_path(
; CHECK-NEXT: store i32 0, ptr %p
define void @dead_only_on_a_rare_path(ptr %p, i1 %c) {
  store i32 0, ptr %p
  br i1 %c, label %kept, label %again, !prof !0
kept:
  ret void
again:
  store i32 1, ptr %p
  ret void
}

!0 = !{!"branch_weights", i32 100, i32 1}
