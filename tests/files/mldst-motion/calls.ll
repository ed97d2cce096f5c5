; RUN: %check mldst-motion
; No store sinks past a call that may hold a fence or change a mapping, or that would then no longer be a sibling call.

declare void @quiet() nounwind willreturn nomerge memory(none)
declare void @may_fence() nounwind willreturn
declare void @protect() nounwind willreturn nosync nofree memory(inaccessiblemem: readwrite)

; CHECK-LABEL: @past_a_quiet_call(
; CHECK: join:
; CHECK: store
define void @past_a_quiet_call(ptr noalias %p, i1 %c) {
entry:
  br i1 %c, label %left, label %right
left:
  store i64 1, ptr %p
  call void @quiet()
  br label %join
right:
  store i64 2, ptr %p
  call void @quiet()
  br label %join
join:
  ret void
}

; CHECK-LABEL: @past_a_fence(
; CHECK: store i64 1
; CHECK: store i64 2
; CHECK: join:
define void @past_a_fence(ptr noalias %p, i1 %c) {
entry:
  br i1 %c, label %left, label %right
left:
  store i64 1, ptr %p
  call void @may_fence()
  br label %join
right:
  store i64 2, ptr %p
  call void @may_fence()
  br label %join
join:
  ret void
}

; CHECK-LABEL: @past_a_change_of_mapping(
; CHECK: store i64 1
; CHECK: store i64 2
; CHECK: join:
define void @past_a_change_of_mapping(ptr %p, i1 %c) {
entry:
  br i1 %c, label %left, label %right
left:
  store i64 1, ptr %p
  call void @protect()
  br label %join
right:
  store i64 2, ptr %p
  call void @protect()
  br label %join
join:
  ret void
}

; CHECK-LABEL: @past_a_sibling_call(
; CHECK: store i64 1
; CHECK: store i64 2
; CHECK: join:
define void @past_a_sibling_call(ptr noalias %p, i1 %c) {
entry:
  br i1 %c, label %left, label %right
left:
  store i64 1, ptr %p
  tail call void @quiet()
  br label %join
right:
  store i64 2, ptr %p
  tail call void @quiet()
  br label %join
join:
  ret void
}
