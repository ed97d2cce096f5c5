; RUN: %check early-cse
; Accesses with !invariant.group through one pointer move one value.

declare void @method(ptr)
declare ptr @llvm.launder.invariant.group.p0(ptr)

; CHECK-LABEL: @after_store(
; CHECK: ret ptr %table
define ptr @after_store(ptr %object, ptr %table) {
  store ptr %table, ptr %object, !invariant.group !0
  call void @method(ptr %object)
  %after = load ptr, ptr %object, !invariant.group !0
  ret ptr %after
}

; The load that stays may no longer be poison for null.
; CHECK-LABEL: @after_load(
; CHECK: %before = load ptr, ptr %object, !invariant.group !0{{$}}
; CHECK: ret ptr %before
define ptr @after_load(ptr %object) {
  %before = load ptr, ptr %object, !invariant.group !0, !nonnull !0
  call void @method(ptr %before)
  %after = load ptr, ptr %object, !invariant.group !0
  ret ptr %after
}

; CHECK-LABEL: @laundered(
; CHECK: ret ptr %after
define ptr @laundered(ptr %object, ptr %table) {
  store ptr %table, ptr %object, !invariant.group !0
  call void @method(ptr %object)
  %new = call ptr @llvm.launder.invariant.group.p0(ptr %object)
  %after = load ptr, ptr %new, !invariant.group !0
  ret ptr %after
}

; CHECK-LABEL: @only_one_has_it(
; CHECK: %second = load
; CHECK: %third = load
define ptr @only_one_has_it(ptr %object, ptr %table) {
  store ptr %table, ptr %object
  call void @method(ptr %object)
  %second = load ptr, ptr %object, !invariant.group !0
  call void @method(ptr %second)
  %third = load ptr, ptr %object
  ret ptr %third
}

; CHECK-LABEL: @on_one_path(
; CHECK: ret ptr %after
define ptr @on_one_path(ptr %object, ptr %table, i1 %c) {
entry:
  br i1 %c, label %then, label %join
then:
  store ptr %table, ptr %object, !invariant.group !0
  br label %join
join:
  %after = load ptr, ptr %object, !invariant.group !0
  ret ptr %after
}

!0 = !{}
