; RUN: %check dse
; A write is dead if its object ends before anything may read it.

declare ptr @malloc(i64)
declare void @free(ptr)
declare ptr @strcpy(ptr, ptr)
declare void @show(ptr)
declare i32 @setjmp(ptr) returns_twice
declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

; CHECK-LABEL: @at_return(
; CHECK-NOT: store i32 1
; CHECK: store i32 2
define void @at_return(ptr byval(i32) %copy, ptr dead_on_return %scratch, ptr dead_on_unwind %result) {
  %local = alloca i32
  call void @show(ptr %local)
  store i32 1, ptr %local
  store i32 1, ptr %copy
  store i32 1, ptr %scratch
  store i32 2, ptr %result
  ret void
}

; CHECK-LABEL: @allocations(
; CHECK-NOT: store i32 1
; CHECK: store i32 2
define ptr @allocations() {
  %lost = call ptr @malloc(i64 4)
  %returned = call ptr @malloc(i64 4)
  store i32 1, ptr %lost
  store i32 2, ptr %returned
  ret ptr %returned
}

; CHECK-LABEL: @freed(
; CHECK-NOT: store i32 1
; CHECK: store i32 2
define void @freed(ptr %p, ptr %q, i64 %i) {
  %element = getelementptr i32, ptr %p, i64 %i
  store i32 1, ptr %element
  store i32 2, ptr %q
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @lifetime(
; CHECK: store i32 1
; CHECK-NOT: store
define void @lifetime() {
  %local = alloca i32
  call void @llvm.lifetime.start.p0(ptr %local)
  store i32 1, ptr %local
  call void @show(ptr %local)
  store i32 2, ptr %local
  call void @llvm.lifetime.end.p0(ptr %local)
  call void @show(ptr null)
  ret void
}

; CHECK-LABEL: @chain_of_copies(
; CHECK-NEXT: ret void
define void @chain_of_copies(ptr %text) {
  %first = alloca [64 x i8]
  %second = alloca [64 x i8]
  call ptr @strcpy(ptr %first, ptr %text)
  call void @llvm.memcpy.p0.p0.i64(ptr %second, ptr %first, i64 64, i1 false)
  ret void
}

; CHECK-LABEL: @second_return(
; CHECK: store i32 1
define void @second_return(ptr %buffer) {
  %local = alloca i32
  call i32 @setjmp(ptr %buffer)
  call void @show(ptr %local)
  store i32 1, ptr %local
  ret void
}
