; `format-1.profile` is of two runs of this module, as instrumented by the release that wrote format 1.

@a = global i32 0
@b = global i32 0

define i32 @twice(ptr %p, ptr %q) noinline {
  %first = load i32, ptr %p
  %more = add i32 %first, 1
  store i32 %more, ptr %q
  %second = load i32, ptr %p
  ret i32 %second
}

define i32 @main() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %is.shared = icmp ult i32 %i, 3
  %q = select i1 %is.shared, ptr @a, ptr @b
  %value = call i32 @twice(ptr @a, ptr %q)
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, 50
  br i1 %done, label %exit, label %loop
exit:
  ret i32 0
}
