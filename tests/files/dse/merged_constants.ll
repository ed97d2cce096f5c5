; RUN: %check dse --check-prefixes=CHECK,LITTLE
; RUN: (echo 'target datalayout = "E"'; cat %s) | memopt --strict --passes=dse - -o - | grep -v '^;' | FileCheck %s --check-prefixes=CHECK,BIG
; A constant store becomes part of a wider one above it, if nothing in between can tell.

declare void @may_throw() memory(none)

; CHECK-LABEL: @header(
; LITTLE-NEXT: store i32 -16775936, ptr %p{{(, align 4)?$}}
; BIG-NEXT: store i32 327935, ptr %p{{(, align 4)?$}}
; CHECK-NEXT: ret
define void @header(ptr %p) {
  store i32 0, ptr %p, !tbaa !0
  %kind = getelementptr i8, ptr %p, i64 1
  store i8 5, ptr %kind
  %flags = getelementptr i8, ptr %p, i64 3
  store i8 -1, ptr %flags
  ret void
}

; CHECK-LABEL: @read_in_between(
; CHECK: store i8 5
define i8 @read_in_between(ptr %p, ptr %q) {
  store i32 0, ptr %p
  %v = load i8, ptr %q
  store i8 5, ptr %p
  ret i8 %v
}

; CHECK-LABEL: @written_in_between(
; CHECK: store i8 5
define void @written_in_between(ptr %p, ptr %q, i8 %x) {
  store i32 0, ptr %p
  store i8 %x, ptr %q
  store i8 5, ptr %p
  ret void
}

; CHECK-LABEL: @may_not_be_reached(
; CHECK: store i8 5
define void @may_not_be_reached(ptr %p) {
  store i32 0, ptr %p
  call void @may_throw()
  store i8 5, ptr %p
  ret void
}

; CHECK-LABEL: @sticks_out(
; CHECK: store i16 5
define void @sticks_out(ptr %p) {
  store i32 0, ptr %p
  %last = getelementptr i8, ptr %p, i64 3
  store i16 5, ptr %last
  ret void
}

; CHECK-LABEL: @not_whole_bytes_or_volatile(
; CHECK: store i1 true
; CHECK: store volatile i8 5
define void @not_whole_bytes_or_volatile(ptr %p, ptr %q) {
  store i32 0, ptr %p
  store i1 true, ptr %p
  store i32 0, ptr %q
  store volatile i8 5, ptr %q
  ret void
}

!0 = !{!1, !1, i64 0}
!1 = !{!"int", !2, i64 0}
!2 = !{!"root"}
