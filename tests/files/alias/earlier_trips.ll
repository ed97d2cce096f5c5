; RUN: %check early-cse
; RUN: %check default
; An allocation in a loop names many objects. Making one says nothing of what the one before holds.

declare void @use(...)
declare ptr @malloc(i64)
declare ptr @calloc(i64, i64)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.lifetime.start.p0(ptr)

; CHECK-LABEL: @heap(
; CHECK-NOT: @use({{.*}}{{i32 undef|i32 0}}
; CHECK: store i32 %x
define void @heap(i32 %x) {
entry:
  br label %loop
loop:
  %old_raw = phi ptr [ null, %entry ], [ %raw, %latch ]
  %old_zeroed = phi ptr [ null, %entry ], [ %zeroed, %latch ]
  %raw = call ptr @malloc(i64 4)
  %zeroed = call ptr @calloc(i64 1, i64 4)
  %is_first = icmp eq ptr %old_raw, null
  br i1 %is_first, label %latch, label %read
read:
  %a = load i32, ptr %old_raw
  %b = load i32, ptr %old_zeroed
  call void (...) @use(i32 %a, i32 %b)
  br label %latch
latch:
  store i32 %x, ptr %raw
  store i32 %x, ptr %zeroed
  br label %loop
}

; CHECK-LABEL: @stack(
; CHECK: @use(i32 %
define void @stack(i32 %x) {
entry:
  br label %loop
loop:
  %old = phi ptr [ null, %entry ], [ %new, %latch ]
  %new = alloca i32
  call void @llvm.lifetime.start.p0(ptr %new)
  %is_first = icmp eq ptr %old, null
  br i1 %is_first, label %latch, label %read
read:
  %v = load i32, ptr %old
  call void (...) @use(i32 %v)
  br label %latch
latch:
  store i32 %x, ptr %new
  br label %loop
}

; CHECK-LABEL: @copy(
; CHECK: call void @llvm.memcpy
define void @copy(ptr %out) {
entry:
  br label %loop
loop:
  %old = phi ptr [ null, %entry ], [ %new, %latch ]
  %new = call ptr @malloc(i64 64)
  %is_first = icmp eq ptr %old, null
  br i1 %is_first, label %latch, label %read
read:
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %old, i64 64, i1 false)
  br label %latch
latch:
  call void (...) @use(ptr %new)
  br label %loop
}
