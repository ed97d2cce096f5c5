; Keeping the slot in a register is wrong: `__builtin_setjmp` returns a second time, although no attribute says so.

; OUTPUT: 2

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

@fmt = private constant [4 x i8] c"%d\0A\00"
@buffer = global [5 x ptr] zeroinitializer

define void @jump() noinline {
  call void @llvm.eh.sjlj.longjmp(ptr @buffer)
  unreachable
}

define i32 @main() "frame-pointer"="all" {
entry:
  %slot = alloca i32
  store i32 1, ptr %slot
  %frame = call ptr @llvm.frameaddress.p0(i32 0)
  store ptr %frame, ptr @buffer
  %stack = call ptr @llvm.stacksave.p0()
  store ptr %stack, ptr getelementptr (ptr, ptr @buffer, i64 2)
  %again = call i32 @llvm.eh.sjlj.setjmp(ptr @buffer)
  %is_first = icmp eq i32 %again, 0
  br i1 %is_first, label %first, label %second

first:
  store i32 2, ptr %slot
  call void @jump()
  ret i32 1

second:
  %v = load i32, ptr %slot
  %length = call i32 (ptr, ...) @printf(ptr @fmt, i32 %v)
  ret i32 0
}

declare i32 @printf(ptr, ...)
declare ptr @llvm.frameaddress.p0(i32)
declare ptr @llvm.stacksave.p0()
declare i32 @llvm.eh.sjlj.setjmp(ptr)
declare void @llvm.eh.sjlj.longjmp(ptr)
