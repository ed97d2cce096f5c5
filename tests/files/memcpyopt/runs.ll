; RUN: %check memcpyopt
; Adjacent stores of one byte value become a fill, unless something between them may see the earlier ones.

declare void @may_unwind() willreturn memory(none)
declare void @harmless() nounwind willreturn memory(none)

; CHECK-LABEL: @adjacent(
; CHECK-NOT: store
; CHECK: memset{{.*}} %p, i8 0, i64 24
; CHECK-NEXT: ret
define void @adjacent(ptr %p, ptr %other) {
  %second = getelementptr i8, ptr %p, i64 8
  %third = getelementptr i8, ptr %p, i64 16
  store ptr null, ptr %second
  call void @harmless()
  store i64 0, ptr %p
  store double 0.0, ptr %third
  ret void
}

; CHECK-LABEL: @gap(
; CHECK: memset{{.*}} %p, i8 0, i64 16
; CHECK-NEXT: store double
define void @gap(ptr %p, ptr %other) {
  %second = getelementptr i8, ptr %p, i64 8
  %third = getelementptr i8, ptr %p, i64 17
  store ptr null, ptr %second
  store i64 0, ptr %p
  store double 0.0, ptr %third
  ret void
}

; CHECK-LABEL: @unwinds(
; CHECK-NOT: memset
; CHECK: store ptr null
; CHECK-NOT: memset
define void @unwinds(ptr %p, ptr %other) {
  %second = getelementptr i8, ptr %p, i64 8
  %third = getelementptr i8, ptr %p, i64 16
  store ptr null, ptr %second
  call void @may_unwind()
  store i64 0, ptr %p
  store double 0.0, ptr %third
  ret void
}

; CHECK-LABEL: @read_between(
; CHECK-NOT: memset
; CHECK: store ptr null
; CHECK-NOT: memset
define void @read_between(ptr %p, ptr %other) {
  %second = getelementptr i8, ptr %p, i64 8
  %third = getelementptr i8, ptr %p, i64 16
  store ptr null, ptr %second
  %seen = load i8, ptr %other
  store i64 0, ptr %p
  store double 0.0, ptr %third
  ret void
}

; CHECK-LABEL: @freestanding(
; CHECK-NOT: memset
; CHECK: ret
define void @freestanding(ptr %p, ptr %other) "no-builtins" {
  %second = getelementptr i8, ptr %p, i64 8
  %third = getelementptr i8, ptr %p, i64 16
  store ptr null, ptr %second
  store i64 0, ptr %p
  store double 0.0, ptr %third
  ret void
}
