; RUN: %check mldst-motion
; A store to a local may pass a call that does not return, unless that call can jump back into the function.

@context = global [200 x i8] zeroinitializer
declare i1 @mark(ptr)
declare void @jump(ptr) nosync nounwind memory(argmem: readwrite)

; CHECK-LABEL: @returns_once(
; CHECK: join:
; CHECK-NEXT: store i32 1
define i32 @returns_once(i1 %c) {
entry:
  %local = alloca i32
  store i32 0, ptr %local
  %first = call i1 @mark(ptr @context)
  br i1 %first, label %fork, label %done
fork:
  br i1 %c, label %left, label %right
left:
  store i32 1, ptr %local
  call void @jump(ptr @context)
  br label %join
right:
  store i32 1, ptr %local
  br label %join
join:
  br label %done
done:
  %v = load i32, ptr %local
  ret i32 %v
}

; CHECK-LABEL: @returns_twice(
; CHECK: store i32 1
; CHECK-NEXT: @jump
define i32 @returns_twice(i1 %c) {
entry:
  %local = alloca i32
  store i32 0, ptr %local
  %first = call i1 @mark(ptr @context) returns_twice
  br i1 %first, label %fork, label %done
fork:
  br i1 %c, label %left, label %right
left:
  store i32 1, ptr %local
  call void @jump(ptr @context)
  br label %join
right:
  store i32 1, ptr %local
  br label %join
join:
  br label %done
done:
  %v = load i32, ptr %local
  ret i32 %v
}
