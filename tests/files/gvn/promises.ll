; RUN: %check gvn
; Equal casts move above a branch, unless they promise what may be false on its other paths.

; CHECK-LABEL: @plain(
; CHECK-NEXT: entry:
; CHECK-NEXT: inttoptr
define ptr @plain(i64 %a, i1 %c, i1 %d) {
entry:
  br i1 %c, label %left, label %middle
middle:
  br i1 %d, label %right, label %out
left:
  %p = inttoptr i64 %a to ptr
  br label %join
right:
  %q = inttoptr i64 %a to ptr
  br label %join
join:
  %x = phi ptr [ %p, %left ], [ %q, %right ]
  ret ptr %x
out:
  ret ptr null
}

; CHECK-LABEL: @promising(
; CHECK-NEXT: entry:
; CHECK-NEXT: br i1
define ptr @promising(i64 %a, i1 %c, i1 %d) {
entry:
  br i1 %c, label %left, label %middle
middle:
  br i1 %d, label %right, label %out
left:
  %p = inttoptr i64 %a to ptr, !dereferenceable !0
  br label %join
right:
  %q = inttoptr i64 %a to ptr, !dereferenceable !0
  br label %join
join:
  %x = phi ptr [ %p, %left ], [ %q, %right ]
  ret ptr %x
out:
  ret ptr null
}

!0 = !{i64 8}
