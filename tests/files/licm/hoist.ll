; RUN: %check licm
; What does not change in a loop is computed before it, if it was sure to run or is harmless.

declare i1 @more() nomerge nosync nofree nounwind willreturn memory(inaccessiblemem: read)
declare void @use(...) nomerge nosync nofree nounwind willreturn memory(inaccessiblemem: read)
declare void @may_exit() memory(none)
declare void @opaque()
declare i32 @peek(ptr) nounwind willreturn memory(argmem: read)
declare i32 @total(ptr) nounwind willreturn speculatable memory(none)

; One pointer that may alias blocks only what it can touch.
; CHECK-LABEL: @loads(
; CHECK: %a = load i32, ptr %own, align 4, !noundef
; CHECK: loop:
; CHECK: load i32, ptr %shared
define void @loads(ptr noalias %own, ptr %shared, ptr %out) {
entry:
  br label %loop
loop:
  %a = load i32, ptr %own, align 4, !noundef !0
  %b = load i32, ptr %shared
  %sum = add i32 %a, %b
  store i32 %sum, ptr %out
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @ordered_loads(
; CHECK: loop:
; CHECK: load volatile
; CHECK: load atomic
define void @ordered_loads(ptr noalias %p, ptr noalias %q) {
entry:
  br label %loop
loop:
  %a = load volatile i32, ptr %p
  %b = load atomic i32, ptr %q monotonic, align 4
  call void (...) @use(i32 %a, i32 %b)
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @after_a_call_that_may_exit(
; CHECK: loop:
; CHECK: load i32
; CHECK: udiv i32
define void @after_a_call_that_may_exit(ptr %p, i32 %x, i32 %y) {
entry:
  br label %loop
loop:
  call void @may_exit()
  %a = load i32, ptr %p
  %b = udiv i32 %x, %y
  call void (...) @use(i32 %a, i32 %b)
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @arithmetic(
; CHECK-DAG: udiv i32
; CHECK-DAG: mul nsw i32
; CHECK: loop:
define void @arithmetic(i32 %x, i32 %y) {
entry:
  br label %loop
loop:
  %a = udiv i32 %x, %y
  call void @may_exit()
  %b = mul nsw i32 %x, %y
  call void (...) @use(i32 %a, i32 %b)
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; The load keeps only the promises that give poison, and the alignment that is known.
; CHECK-LABEL: @harmless_load(
; CHECK: load i32, ptr {{%.*}}, align 2, !range !1{{$}}
; CHECK: loop:
; CHECK-NOT: load
; CHECK: ret void
define void @harmless_load(ptr align 2 dereferenceable(8) %p) {
entry:
  br label %loop
loop:
  %now = call i1 @more()
  br i1 %now, label %then, label %latch
then:
  %field = getelementptr inbounds i8, ptr %p, i64 4
  %v = load i32, ptr %field, align 4, !noundef !0, !range !1, !invariant.load !0
  call void (...) @use(i32 %v)
  br label %latch
latch:
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @one_byte_too_far(
; CHECK: then:
; CHECK: load i32
define void @one_byte_too_far(ptr dereferenceable(7) %p) {
entry:
  br label %loop
loop:
  %now = call i1 @more()
  br i1 %now, label %then, label %latch
then:
  %field = getelementptr inbounds i8, ptr %p, i64 4
  %v = load i32, ptr %field
  call void (...) @use(i32 %v)
  br label %latch
latch:
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @may_have_been_freed(
; CHECK: then:
; CHECK: load i32
define void @may_have_been_freed(ptr dereferenceable(4) %p) {
entry:
  call void @opaque()
  br label %loop
loop:
  %now = call i1 @more()
  br i1 %now, label %then, label %latch
then:
  %v = load i32, ptr %p
  call void (...) @use(i32 %v)
  br label %latch
latch:
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @popped_off_the_stack(
; CHECK: then:
; CHECK: load i32
define void @popped_off_the_stack() {
entry:
  br label %scope
scope:
  %stack = call ptr @llvm.stacksave.p0()
  %slot = alloca i32
  call void @llvm.stackrestore.p0(ptr %stack)
  br label %loop
loop:
  %now = call i1 @more()
  br i1 %now, label %then, label %latch
then:
  %v = load i32, ptr %slot
  call void (...) @use(i32 %v)
  br label %latch
latch:
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

declare ptr @llvm.stacksave.p0() nofree nosync
declare void @llvm.stackrestore.p0(ptr) nofree nosync

@optional = extern_weak global i32

; CHECK-LABEL: @may_be_absent(
; CHECK: then:
; CHECK: load i32
define void @may_be_absent() {
entry:
  br label %loop
loop:
  %now = call i1 @more()
  br i1 %now, label %then, label %latch
then:
  %v = load i32, ptr @optional
  call void (...) @use(i32 %v)
  br label %latch
latch:
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @calls_that_read(
; CHECK: @peek(ptr %own)
; CHECK: loop:
; CHECK: @peek(ptr %shared)
define void @calls_that_read(ptr noalias %own, ptr %shared, ptr %out) {
entry:
  br label %loop
loop:
  %a = call i32 @peek(ptr %own)
  %b = call i32 @peek(ptr %shared)
  %sum = add i32 %a, %b
  store i32 %sum, ptr %out
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @speculatable_calls(
; CHECK: @total(ptr nonnull %p)
; CHECK: then:
; CHECK: @total(ptr noundef %p)
; CHECK: @total(ptr dereferenceable_or_null(4) %p)
define void @speculatable_calls(ptr %p) {
entry:
  br label %loop
loop:
  %now = call i1 @more()
  br i1 %now, label %then, label %latch
then:
  %a = call i32 @total(ptr nonnull %p)
  %b = call i32 @total(ptr noundef %p)
  %c = call i32 @total(ptr dereferenceable_or_null(4) %p)
  call void (...) @use(i32 %a, i32 %b, i32 %c)
  br label %latch
latch:
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @as_far_as_each_can_go(
; CHECK: load i32, ptr %never
; CHECK: outer:
; CHECK: load i32, ptr %p
; CHECK: inner:
; CHECK-NOT: load
; CHECK: ret void
define void @as_far_as_each_can_go(ptr noalias %never, ptr %p) {
entry:
  br label %outer
outer:
  call void @opaque() nounwind willreturn memory(argmem: readwrite)
  br label %inner
inner:
  %a = load i32, ptr %never
  %b = load i32, ptr %p
  call void (...) @use(i32 %a, i32 %b)
  %c = call i1 @more()
  br i1 %c, label %inner, label %latch
latch:
  %d = call i1 @more()
  br i1 %d, label %outer, label %exit
exit:
  ret void
}

; CHECK-LABEL: @gets_a_preheader(
; CHECK: br i1 %c
; CHECK-NOT: {{^}}loop:
; CHECK: load i32
; CHECK-NEXT: br label %loop
define void @gets_a_preheader(i1 %c, ptr %p) {
entry:
  br i1 %c, label %loop, label %exit
loop:
  %v = load i32, ptr %p
  call void (...) @use(i32 %v)
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @written_on_a_rare_path(
; CHECK: loop:
; CHECK-NOT: load
; CHECK: call void @opaque()
; CHECK-NEXT: load i32
define void @written_on_a_rare_path(ptr %p) {
entry:
  br label %loop
loop:
  %v = load i32, ptr %p
  call void (...) @use(i32 %v)
  %now = call i1 @more()
  br i1 %now, label %then, label %latch, !prof !2
then:
  call void @opaque()
  br label %loop
latch:
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

!0 = !{}
!1 = !{i32 0, i32 2}
!2 = !{!"branch_weights", i32 1, i32 1000}
