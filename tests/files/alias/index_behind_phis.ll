; RUN: %check default
; RUN: %check licm,gvn
; A pointer that a web of phis passes on is split again when its index is replaced.

@sink = global i64 0
@sink2 = global i64 0

; CHECK-LABEL: @merged_index(
; CHECK: %j{{.*}} = phi i64 [ %j1, %one ], [ %j2, %two ]
define i32 @merged_index(ptr %a, i64 %x1, i64 %x2, i1 %b, i1 %c, i1 %d, i1 %e, i1 %g) {
entry:
  br i1 %b, label %one, label %two
one:
  %j1 = add i64 %x1, 1
  store volatile i64 %j1, ptr @sink
  br label %top
two:
  %j2 = add i64 %x2, 1
  store volatile i64 %j2, ptr @sink2
  br label %top
top:
  %x = phi i64 [ %x1, %one ], [ %x2, %two ]
  %j = add i64 %x, 1
  %v = getelementptr i32, ptr %a, i64 %j
  br i1 %c, label %left, label %right
left:
  %p = phi ptr [ %v, %top ], [ %q, %right ]
  br i1 %d, label %right, label %join
right:
  %q = phi ptr [ %v, %top ], [ %p, %left ]
  br i1 %e, label %left, label %join
join:
  %m = phi ptr [ %p, %left ], [ %q, %right ]
  br i1 %g, label %has, label %lacks
has:
  %m4 = getelementptr i8, ptr %m, i64 4
  %y = load i32, ptr %m4
  br label %done
lacks:
  store volatile i64 0, ptr @sink
  br label %done
done:
  %w = phi i32 [ %y, %has ], [ 0, %lacks ]
  %n4 = getelementptr i32, ptr %m, i64 1
  %z = load i32, ptr %n4
  %r = add i32 %w, %z
  ret i32 %r
}

; CHECK-LABEL: @promoted_index(
; CHECK: load i64, ptr %k
; CHECK: loop:
; CHECK-NOT: load
define i32 @promoted_index(ptr %a, i64 %n, i1 %c, ptr noalias %k) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %join ]
  %j = load i64, ptr %k
  %j1 = add i64 %j, 1
  store i64 %j1, ptr %k
  %v = getelementptr i32, ptr %a, i64 %j
  br i1 %c, label %left, label %right
left:
  %p = phi ptr [ %v, %loop ]
  br label %join
right:
  %q = phi ptr [ %v, %loop ]
  br label %join
join:
  %m = phi ptr [ %p, %left ], [ %q, %right ]
  store i32 1, ptr %m
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 0
}
