; RUN: %check gvn --check-prefixes=CHECK,PART,BOUND
; RUN: memopt --strict --passes=gvn --whole-program %s | grep -v '^;' | FileCheck %s --check-prefixes=CHECK,WHOLE,BOUND
; RUN: sed 's/^; FLAGS //' %s | memopt --strict --passes=gvn | grep -v '^;' | FileCheck %s --check-prefixes=CHECK,PART,LOOSE
; Only a body that is sure to be the one that runs says anything.

@seen = global i32 0
@written = global i32 0

define internal void @internal() {
  store i32 1, ptr @written
  ret void
}

; CHECK-LABEL: @calls_internal(
; CHECK: ret i32 7
define i32 @calls_internal() {
  store i32 7, ptr @seen
  call void @internal()
  %v = load i32, ptr @seen
  ret i32 %v
}

define dso_local void @dso_local() {
  store i32 1, ptr @written
  ret void
}

; CHECK-LABEL: @calls_dso_local(
; CHECK: ret i32 7
define i32 @calls_dso_local() {
  store i32 7, ptr @seen
  call void @dso_local()
  %v = load i32, ptr @seen
  ret i32 %v
}

define void @preemptable() {
  store i32 1, ptr @written
  ret void
}

; CHECK-LABEL: @calls_preemptable(
; BOUND: ret i32 7
; LOOSE: ret i32 %v
define i32 @calls_preemptable() {
  store i32 7, ptr @seen
  call void @preemptable()
  %v = load i32, ptr @seen
  ret i32 %v
}

define weak void @weak() {
  store i32 1, ptr @written
  ret void
}

; CHECK-LABEL: @calls_weak(
; PART: ret i32 %v
; WHOLE: ret i32 7
define i32 @calls_weak() {
  store i32 7, ptr @seen
  call void @weak()
  %v = load i32, ptr @seen
  ret i32 %v
}

define linkonce_odr void @odr() {
  store i32 1, ptr @written
  ret void
}

; CHECK-LABEL: @calls_odr(
; PART: ret i32 %v
; WHOLE: ret i32 7
define i32 @calls_odr() {
  store i32 7, ptr @seen
  call void @odr()
  %v = load i32, ptr @seen
  ret i32 %v
}

define available_externally void @elsewhere() {
  store i32 1, ptr @written
  ret void
}

; CHECK-LABEL: @calls_elsewhere(
; CHECK: ret i32 %v
define i32 @calls_elsewhere() {
  store i32 7, ptr @seen
  call void @elsewhere()
  %v = load i32, ptr @seen
  ret i32 %v
}

define void @optnone() noinline optnone {
  store i32 1, ptr @written
  ret void
}

; CHECK-LABEL: @calls_optnone(
; CHECK: ret i32 %v
define i32 @calls_optnone() {
  store i32 7, ptr @seen
  call void @optnone()
  %v = load i32, ptr @seen
  ret i32 %v
}

define void @naked() naked {
  ret void
}

; CHECK-LABEL: @calls_naked(
; CHECK: ret i32 %v
define i32 @calls_naked() {
  store i32 7, ptr @seen
  call void @naked()
  %v = load i32, ptr @seen
  ret i32 %v
}

define void @assembly() {
  call void asm sideeffect "", "~{memory}"()
  ret void
}

; CHECK-LABEL: @calls_assembly(
; CHECK: ret i32 %v
define i32 @calls_assembly() {
  store i32 7, ptr @seen
  call void @assembly()
  %v = load i32, ptr @seen
  ret i32 %v
}

define internal void @wraps_odr() {
  call void @odr()
  ret void
}

; CHECK-LABEL: @calls_odr_in_turn(
; PART: ret i32 %v
; WHOLE: ret i32 7
define i32 @calls_odr_in_turn() {
  store i32 7, ptr @seen
  call void @wraps_odr()
  %v = load i32, ptr @seen
  ret i32 %v
}

; FLAGS !llvm.module.flags = !{!0}
; FLAGS !0 = !{i32 1, !"SemanticInterposition", i32 1}
