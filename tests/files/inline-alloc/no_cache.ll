; RUN: %check inline-alloc
; Without the cache, the program has another heap.

; CHECK-LABEL: @allocate(
; CHECK-NEXT: %p = call ptr @malloc(i64 17)
; CHECK-NEXT: ret ptr %p
define ptr @allocate() {
  %p = call ptr @malloc(i64 17)
  ret ptr %p
}

declare ptr @malloc(i64)
