; RUN: %check licm
; The load may fault, so it may be hoisted only past an inner loop that is known to end.

; CHECK-LABEL: @own_latch(
; CHECK: load i32
; CHECK: outer:
define i32 @own_latch(ptr %p, i1 %spin, i1 %again) {
entry:
  br label %outer
outer:
  %sum = phi i32 [ 0, %entry ], [ %next, %after ]
  br label %inner
inner:
  br i1 %spin, label %inner, label %after, !llvm.loop !0
after:
  %value = load i32, ptr %p
  %next = add i32 %sum, %value
  br i1 %again, label %outer, label %done
done:
  ret i32 %next
}

; CHECK-LABEL: @shared_latch(
; CHECK-NOT: load
; CHECK: after:
define i32 @shared_latch(ptr %p, i8 %way, i1 %again) {
entry:
  br label %outer
outer:
  %sum = phi i32 [ 0, %entry ], [ %next, %after ]
  br label %middle
middle:
  br label %inner
inner:
  switch i8 %way, label %after [ i8 0, label %inner  i8 1, label %middle ], !llvm.loop !2
after:
  %value = load i32, ptr %p
  %next = add i32 %sum, %value
  br i1 %again, label %outer, label %done
done:
  ret i32 %next
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.mustprogress"}
!2 = distinct !{!2, !1}
