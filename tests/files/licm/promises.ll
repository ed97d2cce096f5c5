; RUN: %check licm
; What an instruction promises holds only for it, and only where it stands.

@out = global ptr null
declare i1 @more() nomerge nosync nofree nounwind willreturn memory(inaccessiblemem: read)
declare ptr @next()
declare void @free(ptr)
declare i64 @hash(ptr) nounwind willreturn speculatable memory(none)

; CHECK-LABEL: @plain_cast(
; CHECK: inttoptr
; CHECK: loop:
define void @plain_cast(i64 %a, i64 %k, i1 %ok) {
entry:
  br label %loop
loop:
  br i1 %ok, label %then, label %latch
then:
  %p = inttoptr i64 %a to ptr
  %q = getelementptr i8, ptr %p, i64 %k
  store volatile ptr %q, ptr @out
  br label %latch
latch:
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @promising_cast(
; CHECK: then:
; CHECK-NEXT: inttoptr
define void @promising_cast(i64 %a, i64 %k, i1 %ok) {
entry:
  br label %loop
loop:
  br i1 %ok, label %then, label %latch
then:
  %p = inttoptr i64 %a to ptr, !dereferenceable !0
  %q = getelementptr i8, ptr %p, i64 %k
  store volatile ptr %q, ptr @out
  br label %latch
latch:
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @by_address(
; CHECK: @hash(
; CHECK: loop:
define void @by_address(ptr %p) {
entry:
  br label %loop
loop:
  %h = call i64 @hash(ptr %p)
  store i64 %h, ptr %p
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; The call copies its argument, whatever it says of memory.
; CHECK-LABEL: @by_value(
; CHECK: loop:
; CHECK: @hash(
define void @by_value(ptr %p) {
entry:
  br label %loop
loop:
  %h = call i64 @hash(ptr byval(i64) %p)
  store i64 %h, ptr %p
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @sunk_past_free(
; CHECK: exit:
; CHECK-NEXT: @hash(
define i64 @sunk_past_free() {
entry:
  br label %loop
loop:
  %p = call ptr @next()
  %h = call i64 @hash(ptr %p)
  call void @free(ptr %p)
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret i64 %h
}

; CHECK-LABEL: @needs_its_argument(
; CHECK: @hash(
; CHECK: @free(
define i64 @needs_its_argument() {
entry:
  br label %loop
loop:
  %p = call ptr @next()
  %h = call i64 @hash(ptr dereferenceable(8) %p)
  call void @free(ptr %p)
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret i64 %h
}

; CHECK-LABEL: @cast_sunk_past_free(
; CHECK: exit:
; CHECK-NEXT: inttoptr i64 %a to ptr{{$}}
define ptr @cast_sunk_past_free() {
entry:
  br label %loop
loop:
  %p = call ptr @next()
  %a = ptrtoint ptr %p to i64
  store volatile i64 %a, ptr @out
  %q = inttoptr i64 %a to ptr, !dereferenceable !0
  call void @free(ptr %p)
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret ptr %q
}

; CHECK-LABEL: @plain_phi(
; CHECK: exit:
; CHECK-NEXT: store float %old,
define void @plain_phi(ptr noalias %p, ptr %in, i1 %c) {
entry:
  br label %loop
loop:
  %x = load float, ptr %in
  br i1 %c, label %left, label %right
left:
  %y = fadd float %x, 1.0
  store float %y, ptr %p
  br label %join
right:
  %z = fmul float %x, 3.0
  store float %z, ptr %p
  br label %join
join:
  %old = phi float [ %y, %left ], [ %z, %right ]
  %frozen = freeze float %old
  %again = fcmp olt float %frozen, 9.0
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @phi_without_nan(
; CHECK: exit:
; CHECK-NEXT: store float %y.1,
define void @phi_without_nan(ptr noalias %p, ptr %in, i1 %c) {
entry:
  br label %loop
loop:
  %x = load float, ptr %in
  br i1 %c, label %left, label %right
left:
  %y = fadd float %x, 1.0
  store float %y, ptr %p
  br label %join
right:
  %z = fmul float %x, 3.0
  store float %z, ptr %p
  br label %join
join:
  %old = phi nnan float [ %y, %left ], [ %z, %right ]
  %frozen = freeze float %old
  %again = fcmp olt float %frozen, 9.0
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

!0 = !{i64 8}
