; RUN: %check dse
; A read at an index with known bounds keeps only those bytes of a copy alive.

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare i64 @choose()

; CHECK-LABEL: @one_field(
; CHECK: memcpy{{.*}} i64 16, i1 false)
define i16 @one_field(ptr %p) {
  %copy = alloca [4096 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr %p, i64 4096, i1 false)
  %any = call i64 @choose()
  %i = and i64 %any, 7
  %element = getelementptr i16, ptr %copy, i64 %i
  %v = load i16, ptr %element
  ret i16 %v
}

; CHECK-LABEL: @any_field(
; CHECK: memcpy{{.*}} i64 4096, i1 false)
define i16 @any_field(ptr %p) {
  %copy = alloca [4096 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr %p, i64 4096, i1 false)
  %i = call i64 @choose()
  %element = getelementptr i16, ptr %copy, i64 %i
  %v = load i16, ptr %element
  ret i16 %v
}
