; RUN: %check loop-versioning
; The copy of a loop declares no scope, so the code after it may name none that the loop declares.

target triple = "x86_64-unknown-linux-gnu"

declare void @llvm.experimental.noalias.scope.decl(metadata)

; CHECK-LABEL: @used_after_the_loop(
; CHECK: store i32 1, ptr %p, align 4{{$}}
; CHECK: store i32 2, ptr %q, align 4, !alias.scope
define void @used_after_the_loop(ptr %count, ptr %data, ptr %p, ptr %q) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  call void @llvm.experimental.noalias.scope.decl(metadata !2)
  %old = load i32, ptr %count
  %new = add i32 %old, 1
  store i32 %new, ptr %count
  %at = getelementptr inbounds i32, ptr %data, i64 %i
  store i32 %old, ptr %at
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, 1000
  br i1 %done, label %exit, label %loop
exit:
  store i32 1, ptr %p, align 4, !noalias !2
  store i32 2, ptr %q, align 4, !alias.scope !4
  ret void
}

!0 = distinct !{!0}
!1 = distinct !{!1, !0}
!2 = !{!1}
!3 = distinct !{!3, !0}
!4 = !{!3}
