; struct tally { short limit; long over; };
;
; void count(struct tally *t, const int *items, long n) {
;   long i = 0;
;   do t->over += items[i] > t->limit; while (++i < n);
; }

define void @count(ptr %t, ptr %items, i64 %n) {
entry:
  %over.address = getelementptr inbounds i8, ptr %t, i64 8
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %item.address = getelementptr inbounds i32, ptr %items, i64 %i
  %item = load i32, ptr %item.address, align 4, !tbaa !0
  %limit = load i16, ptr %t, align 8, !tbaa !1
  %wide = sext i16 %limit to i32
  %is.over = icmp sgt i32 %item, %wide
  %step = zext i1 %is.over to i64
  %over = load i64, ptr %over.address, align 8, !tbaa !2
  %sum = add nsw i64 %over, %step
  store i64 %sum, ptr %over.address, align 8, !tbaa !2
  %next = add nuw nsw i64 %i, 1
  %again = icmp slt i64 %next, %n
  br i1 %again, label %loop, label %done

done:
  ret void
}

!0 = !{!3, !3, i64 0}
!1 = !{!4, !4, i64 0}
!2 = !{!5, !5, i64 0}
!3 = !{!"int", !6, i64 0}
!4 = !{!"short", !6, i64 0}
!5 = !{!"long", !6, i64 0}
!6 = !{!"omnipotent char", !7, i64 0}
!7 = !{!"Simple C/C++ TBAA"}
