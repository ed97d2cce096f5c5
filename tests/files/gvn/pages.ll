; RUN: %check gvn
; A load is added between two accesses only if no whole page fits between them, and nothing can map it meanwhile.

declare void @protect() nounwind willreturn nosync nofree memory(inaccessiblemem: readwrite)

; CHECK-LABEL: @less_than_a_page_apart(
; CHECK: again:
; CHECK-NOT: load
; CHECK: ret
define i64 @less_than_a_page_apart(ptr %middle, i1 %c, i1 %d) {
entry:
  %low = getelementptr i8, ptr %middle, i64 -2048
  %high = getelementptr i8, ptr %middle, i64 2048
  br i1 %c, label %first, label %join, !prof !0
first:
  %a = load i64, ptr %middle, align 8
  br label %join
join:
  %sum = phi i64 [ 0, %entry ], [ %a, %first ]
  %x = load i64, ptr %low, align 8
  %y = load i64, ptr %high, align 8
  %both = mul i64 %x, %y
  %all = add i64 %both, %sum
  br i1 %d, label %again, label %exit, !prof !0
again:
  %b = load i64, ptr %middle, align 8
  %more = mul i64 %all, %b
  ret i64 %more
exit:
  ret i64 %all
}

; CHECK-LABEL: @a_page_apart(
; CHECK: again:
; CHECK-NEXT: load i64, ptr %middle
define i64 @a_page_apart(ptr %middle, i1 %c, i1 %d) {
entry:
  %low = getelementptr i8, ptr %middle, i64 -2056
  %high = getelementptr i8, ptr %middle, i64 2048
  br i1 %c, label %first, label %join, !prof !0
first:
  %a = load i64, ptr %middle, align 8
  br label %join
join:
  %sum = phi i64 [ 0, %entry ], [ %a, %first ]
  %x = load i64, ptr %low, align 8
  %y = load i64, ptr %high, align 8
  %both = mul i64 %x, %y
  %all = add i64 %both, %sum
  br i1 %d, label %again, label %exit, !prof !0
again:
  %b = load i64, ptr %middle, align 8
  %more = mul i64 %all, %b
  ret i64 %more
exit:
  ret i64 %all
}

; CHECK-LABEL: @mapped_after_the_join(
; CHECK: again:
; CHECK-NEXT: load i64, ptr %middle
define i64 @mapped_after_the_join(ptr %middle, i1 %c, i1 %d) {
entry:
  %low = getelementptr i8, ptr %middle, i64 -8
  %high = getelementptr i8, ptr %middle, i64 8
  br i1 %c, label %first, label %join, !prof !0
first:
  %a = load i64, ptr %middle, align 8
  br label %join
join:
  %sum = phi i64 [ 0, %entry ], [ %a, %first ]
  call void @protect()
  %x = load i64, ptr %low, align 8
  %y = load i64, ptr %high, align 8
  %both = mul i64 %x, %y
  %all = add i64 %both, %sum
  br i1 %d, label %again, label %exit, !prof !0
again:
  %b = load i64, ptr %middle, align 8
  %more = mul i64 %all, %b
  ret i64 %more
exit:
  ret i64 %all
}

!0 = !{!"branch_weights", i32 100, i32 1}
