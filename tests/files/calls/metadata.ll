; RUN: %check gvn
; Debug information that names a function does not take its address. Other metadata may lead to a call.

; CHECK-LABEL: define internal i32 @template_argument(
; CHECK-NOT: load
; CHECK: ret i32 7
define internal i32 @template_argument(ptr %p, ptr %q) {
  store i32 7, ptr %p
  store i32 8, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: define internal i32 @annotated(
; CHECK: load
define internal i32 @annotated(ptr %p, ptr %q) {
  store i32 7, ptr %p
  store i32 8, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: define i32 @caller(
define i32 @caller() {
  %a = alloca i32
  %b = alloca i32
  %first = call i32 @template_argument(ptr %a, ptr %b)
  %second = call i32 @annotated(ptr %a, ptr %b)
  %sum = add i32 %first, %second
  ret i32 %sum
}

!described = !{!0}
!annotations = !{!1}

!0 = !DITemplateValueParameter(name: "F", value: ptr @template_argument)
!1 = !{ptr @annotated}
