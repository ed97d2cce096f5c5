; RUN: %check gvn
; A new value is named after the one that it replaces, and no two get one name.

declare void @change(ptr)

; The name with the suffix belongs to an argument, and the next to a block.
; CHECK-LABEL: @taken(
; CHECK: %v.pre.2 = load
; CHECK: %v = phi i32 [ 0, %v.pre.1 ], [ %v.pre.2, %other ]
define i32 @taken(ptr %p, i1 %"v.pr\65") {
entry:
  br i1 %"v.pr\65", label %v.pre.1, label %other
v.pre.1:
  store i32 0, ptr %p
  br label %done
other:
  call void @change(ptr %p)
  br label %done
done:
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @quoted(
; CHECK: %"7 up.pre" = load
; CHECK: %"7 up" = phi
define i32 @quoted(ptr %p, i1 %c) {
entry:
  br i1 %c, label %reset, label %other
reset:
  store i32 0, ptr %p
  br label %done
other:
  call void @change(ptr %p)
  br label %done
done:
  %"7 up" = load i32, ptr %p
  ret i32 %"7 up"
}

; A number is no name.
; CHECK-LABEL: @numbered(
; CHECK: %m0.v{{[0-9]+}} = phi
define i32 @numbered(ptr %p, i1 %c) {
entry:
  br i1 %c, label %reset, label %other
reset:
  store i32 0, ptr %p
  br label %done
other:
  call void @change(ptr %p)
  br label %done
done:
  %0 = load i32, ptr %p
  ret i32 %0
}
