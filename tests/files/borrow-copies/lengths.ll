; RUN: %check borrow-copies
; A vectorized loop takes its trip count from the two ends of the copy. That tells nothing of where the copy is, unless
; one end can be null while the other is not.

declare ptr @malloc(i64)
declare void @free(ptr)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

; CHECK-LABEL: @both_ends(
; CHECK-NOT: call ptr @malloc
define i64 @both_ends(ptr %from, i1 %empty) {
entry:
  br i1 %empty, label %use, label %fill
fill:
  %block = call ptr @malloc(i64 64)
  %limit = getelementptr i8, ptr %block, i64 64
  call void @llvm.memcpy.p0.p0.i64(ptr %block, ptr %from, i64 64, i1 false)
  br label %use
use:
  %start = phi ptr [ null, %entry ], [ %block, %fill ]
  %end = phi ptr [ null, %entry ], [ %limit, %fill ]
  %low = ptrtoint ptr %start to i64
  %high = ptrtoint ptr %end to i64
  %last = add i64 %high, -4
  %length = sub i64 %last, %low
  call void @free(ptr %start)
  ret i64 %length
}

; CHECK-LABEL: @one_end_may_be_null(
; CHECK: call ptr @malloc
define i64 @one_end_may_be_null(ptr %from, i1 %empty) {
entry:
  br i1 %empty, label %use, label %fill
fill:
  %block = call ptr @malloc(i64 64)
  %limit = getelementptr i8, ptr %block, i64 64
  call void @llvm.memcpy.p0.p0.i64(ptr %block, ptr %from, i64 64, i1 false)
  br label %use
use:
  %start = phi ptr [ null, %entry ], [ %block, %fill ]
  %end = phi ptr [ null, %entry ], [ %limit, %fill ]
  %base = select i1 %empty, ptr %start, ptr null
  %low = ptrtoint ptr %base to i64
  %high = ptrtoint ptr %end to i64
  %last = add i64 %high, -4
  %length = sub i64 %last, %low
  call void @free(ptr %start)
  ret i64 %length
}

; CHECK-LABEL: @distance_to_original(
; CHECK: call ptr @malloc
define i64 @distance_to_original(ptr %from, i1 %empty) {
entry:
  br i1 %empty, label %use, label %fill
fill:
  %block = call ptr @malloc(i64 64)
  %limit = getelementptr i8, ptr %block, i64 64
  call void @llvm.memcpy.p0.p0.i64(ptr %block, ptr %from, i64 64, i1 false)
  br label %use
use:
  %start = phi ptr [ null, %entry ], [ %block, %fill ]
  %end = phi ptr [ null, %entry ], [ %limit, %fill ]
  %low = ptrtoint ptr %from to i64
  %high = ptrtoint ptr %end to i64
  %last = add i64 %high, -4
  %length = sub i64 %last, %low
  call void @free(ptr %start)
  ret i64 %length
}

; CHECK-LABEL: @address_returned(
; CHECK: call ptr @malloc
define i64 @address_returned(ptr %from, i1 %empty) {
entry:
  br i1 %empty, label %use, label %fill
fill:
  %block = call ptr @malloc(i64 64)
  %limit = getelementptr i8, ptr %block, i64 64
  call void @llvm.memcpy.p0.p0.i64(ptr %block, ptr %from, i64 64, i1 false)
  br label %use
use:
  %start = phi ptr [ null, %entry ], [ %block, %fill ]
  %end = phi ptr [ null, %entry ], [ %limit, %fill ]
  %low = ptrtoint ptr %start to i64
  %high = ptrtoint ptr %end to i64
  %last = add i64 %high, -4
  %length = sub i64 %last, %low
  call void @free(ptr %start)
  ret i64 %last
}
