; RUN: %check licm
; A store waits until the loop is left, or until something rare in it needs the memory.

declare i1 @more() nomerge nosync nofree nounwind willreturn memory(inaccessiblemem: read)
declare i32 @next() nomerge nosync nofree nounwind willreturn memory(inaccessiblemem: read)
declare void @may_throw() memory(none)
declare void @opaque()
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @use(ptr captures(none))

; CHECK-LABEL: @counter(
; CHECK: load i32, ptr %p
; CHECK: loop:
; CHECK-NOT: {{load|store}}
; CHECK: exit:
; CHECK-NEXT: store i32 %new, ptr %p
define void @counter(ptr %p) {
entry:
  br label %loop
loop:
  %old = load i32, ptr %p
  %new = add i32 %old, 1
  store i32 %new, ptr %p
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @may_be_read_on_every_trip(
; CHECK: store i32 %new, ptr %p
; CHECK: exit:
define void @may_be_read_on_every_trip(ptr %p, ptr %q) {
entry:
  br label %loop
loop:
  %old = load i32, ptr %q
  %new = add i32 %old, 1
  store i32 %new, ptr %p
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @seen_if_a_call_throws(
; CHECK: store i32 %v, ptr %p
; CHECK-NEXT: call void @may_throw()
define void @seen_if_a_call_throws(ptr noalias %p) {
entry:
  br label %loop
loop:
  %v = call i32 @next()
  store i32 %v, ptr %p
  call void @may_throw()
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @gone_if_a_call_throws(
; CHECK-NOT: store
; CHECK: exit:
; CHECK-NEXT: store i32 %v, ptr %slot
define void @gone_if_a_call_throws() {
entry:
  %slot = alloca i32
  br label %loop
loop:
  %v = call i32 @next()
  store i32 %v, ptr %slot
  call void @may_throw()
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  call void @use(ptr %slot)
  ret void
}

; CHECK-LABEL: @written_back_before_a_rare_call(
; CHECK-NOT: store
; CHECK: then:
; CHECK-NEXT: store i32 %v, ptr %p
; CHECK-NEXT: call void @opaque()
; CHECK: exit:
; CHECK-NEXT: store i32 %v, ptr %p
define void @written_back_before_a_rare_call(ptr %p) {
entry:
  br label %loop
loop:
  %v = call i32 @next()
  store i32 %v, ptr %p
  %now = call i1 @more()
  br i1 %now, label %then, label %latch, !prof !0
then:
  call void @opaque()
  br label %loop
latch:
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @ordered_stores(
; CHECK: store volatile
; CHECK: store atomic
; CHECK: exit:
define void @ordered_stores(ptr noalias %p, ptr noalias %q) {
entry:
  br label %loop
loop:
  store volatile i32 1, ptr %p
  store atomic i32 1, ptr %q monotonic, align 4
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @two_stores_share_their_promises(
; CHECK-NOT: store
; CHECK: exit:
; CHECK-NEXT: store i32 {{%.*}}, ptr %p, align 1{{$}}
define void @two_stores_share_their_promises(ptr %p) {
entry:
  br label %loop
loop:
  store i32 1, ptr %p, align 4, !tbaa !4
  %now = call i1 @more()
  br i1 %now, label %then, label %latch
then:
  store i32 2, ptr %p, align 1
  br label %latch
latch:
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @private_memory_may_get_a_store(
; CHECK: then:
; CHECK-NOT: store
; CHECK: exit:
; CHECK-NEXT: store i32
define void @private_memory_may_get_a_store(ptr noalias writable dereferenceable(4) %p) {
entry:
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 4, i1 false)
  br label %loop
loop:
  %now = call i1 @more()
  br i1 %now, label %then, label %latch
then:
  store i32 1, ptr %p
  br label %latch
latch:
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; Writing back the whole value would spread the poison to the other half.
; CHECK-LABEL: @partly_poison(
; CHECK: exit:
; CHECK-NEXT: br i1
define void @partly_poison(ptr noalias writable dereferenceable(4) %p, i16 %maybe_poison) {
entry:
  store i16 %maybe_poison, ptr %p
  br label %loop
loop:
  %now = call i1 @more()
  br i1 %now, label %then, label %latch
then:
  store i32 1, ptr %p
  br label %latch
latch:
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; In the next five, the loop may store nothing, and then nothing may be stored.
; CHECK-LABEL: @shared_memory_gets_a_flag(
; CHECK-NOT: {{load|store}}
; CHECK: exit:
; CHECK-NEXT: br i1
; CHECK: store i32
define void @shared_memory_gets_a_flag(ptr dereferenceable(4) %p) {
entry:
  br label %loop
loop:
  %now = call i1 @more()
  br i1 %now, label %then, label %latch
then:
  store i32 1, ptr %p
  br label %latch
latch:
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @storing_a_bit_back_would_change_its_byte(
; CHECK-NOT: load
; CHECK: ret void
define void @storing_a_bit_back_would_change_its_byte(ptr noalias writable dereferenceable(1) %p) {
entry:
  br label %loop
loop:
  %now = call i1 @more()
  br i1 %now, label %then, label %latch
then:
  store i1 true, ptr %p
  br label %latch
latch:
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @the_same_after_a_store_of_the_byte(
; CHECK-NOT: load
; CHECK: ret void
define void @the_same_after_a_store_of_the_byte(ptr %p) {
entry:
  store i8 254, ptr %p
  br label %loop
loop:
  %now = call i1 @more()
  br i1 %now, label %then, label %latch
then:
  store i1 true, ptr %p
  br label %latch
latch:
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @storing_a_struct_back_would_change_its_padding(
; CHECK-NOT: load
; CHECK: ret void
define void @storing_a_struct_back_would_change_its_padding(ptr noalias writable dereferenceable(8) %p) {
entry:
  br label %loop
loop:
  %now = call i1 @more()
  br i1 %now, label %then, label %latch
then:
  store { i8, i32 } zeroinitializer, ptr %p
  br label %latch
latch:
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @the_old_value_may_not_be_read(
; CHECK-NOT: load
; CHECK: ret void
define void @the_old_value_may_not_be_read(ptr noalias writeonly writable dereferenceable(4) %p) {
entry:
  br label %loop
loop:
  %now = call i1 @more()
  br i1 %now, label %then, label %latch
then:
  store i32 1, ptr %p
  br label %latch
latch:
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; In the next four, two stores that may overlap keep their order whatever their tags.
; CHECK-LABEL: @another_type_is_updated(
; CHECK: store i32
; CHECK: store float
define void @another_type_is_updated(ptr %p) {
entry:
  br label %loop
loop:
  %v = call i32 @next()
  store i32 %v, ptr %p, !tbaa !4
  %q = inttoptr i32 %v to ptr
  %old = load float, ptr %q, !tbaa !6
  %new = fneg float %old
  store float %new, ptr %q, !tbaa !6
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @a_field_beside_an_array(
; CHECK: store i32
; CHECK: store float
define void @a_field_beside_an_array(ptr %p, ptr %array) {
entry:
  br label %loop
loop:
  %v = call i32 @next()
  store i32 %v, ptr %p, !tbaa !8
  %element = getelementptr float, ptr %array, i32 %v
  store float 0.0, ptr %element, !tbaa !6
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @storage_may_be_reused(
; CHECK: store i32
; CHECK: store float
define void @storage_may_be_reused(ptr %p) {
entry:
  br label %loop
loop:
  %v = call i32 @next()
  store i32 %v, ptr %p, !tbaa !4
  %q = inttoptr i32 %v to ptr
  store float 0.0, ptr %q, !tbaa !6
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @storage_may_be_borrowed_and_restored(
; CHECK: store i32
; CHECK: store float
define void @storage_may_be_borrowed_and_restored(ptr %p) {
entry:
  br label %loop
loop:
  %v = call i32 @next()
  %q = inttoptr i32 %v to ptr
  %saved = load float, ptr %q, !tbaa !6
  store i32 %v, ptr %p, !tbaa !4
  store float %saved, ptr %q, !tbaa !6
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

!0 = !{!"branch_weights", i32 1, i32 1000}
!1 = !{!"root"}
!2 = !{!"char", !1, i64 0}
!3 = !{!"int", !2, i64 0}
!4 = !{!3, !3, i64 0}
!5 = !{!"float", !2, i64 0}
!6 = !{!5, !5, i64 0}
!7 = !{!"counter", !3, i64 0}
!8 = !{!7, !3, i64 0}
