; RUN: %check gvn --check-prefixes=CHECK,BOUND
; RUN: sed 's/^; PIC //' %s | memopt --strict --passes=gvn | grep -v '^;' | FileCheck %s --check-prefixes=CHECK,LOOSE
; RUN: sed 's/^; PIE //' %s | memopt --strict --passes=gvn | grep -v '^;' | FileCheck %s --check-prefixes=CHECK,BOUND
; In a shared object, an exported function may be replaced. So may one that is linked with `--wrap`, and the allocator.

@seen = hidden global i64 0
@written = hidden global i64 0

declare noalias ptr @malloc(i64)

define void @exported() {
  store i64 1, ptr @written
  ret void
}

; CHECK-LABEL: @calls_exported(
; BOUND: ret i64 7
; LOOSE: ret i64 %v
define i64 @calls_exported() {
  store i64 7, ptr @seen
  call void @exported()
  %v = load i64, ptr @seen
  ret i64 %v
}

define void @hook() memory(read) {
  ret void
}

; CHECK-LABEL: @calls_hook(
; BOUND: ret i64 7
; LOOSE: ret i64 %v
define i64 @calls_hook() {
  store i64 7, ptr @seen
  call void @hook()
  %v = load i64, ptr @seen
  ret i64 %v
}

define hidden void @hidden() {
  store i64 1, ptr @written
  ret void
}

; CHECK-LABEL: @calls_hidden(
; CHECK: ret i64 7
define i64 @calls_hidden() {
  store i64 7, ptr @seen
  call void @hidden()
  %v = load i64, ptr @seen
  ret i64 %v
}

define dso_local void @wrapped() {
  store i64 1, ptr @written
  ret void
}

; CHECK-LABEL: @calls_wrapped(
; CHECK: ret i64 %v
define i64 @calls_wrapped() {
  store i64 7, ptr @seen
  call void @wrapped()
  %v = load i64, ptr @seen
  ret i64 %v
}

define internal void @allocating() {
  %block = call ptr @malloc(i64 8)
  ret void
}

; CHECK-LABEL: @calls_allocating(
; CHECK: ret i64 %v
define i64 @calls_allocating() {
  store i64 7, ptr @seen
  call void @allocating()
  %v = load i64, ptr @seen
  ret i64 %v
}

declare void @__wrap_wrapped()

; PIC !llvm.module.flags = !{!0}
; PIE !llvm.module.flags = !{!0, !1}
!0 = !{i32 8, !"PIC Level", i32 2}
!1 = !{i32 7, !"PIE Level", i32 2}
