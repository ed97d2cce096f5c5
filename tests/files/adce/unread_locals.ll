; RUN: %check adce
; Writes to a local are needed only if something that is needed reads it or learns its address.

declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

; CHECK-LABEL: @feeds_itself_and_another(
; CHECK-NEXT: ret void
define void @feeds_itself_and_another(i64 %i) {
  %counts = alloca [8 x i32]
  %saved = alloca [8 x i32]
  call void @llvm.memset.p0.i64(ptr %counts, i8 0, i64 32, i1 false)
  %at = getelementptr i32, ptr %counts, i64 %i
  %old = load i32, ptr %at
  %new = add i32 %old, 1
  store i32 %new, ptr %at
  call void @llvm.memcpy.p0.p0.i64(ptr %saved, ptr %counts, i64 32, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %counts, ptr %saved, i64 32, i1 false)
  ret void
}

; CHECK-LABEL: @read_through_another(
; CHECK: store i32 1
; CHECK: memcpy
define i32 @read_through_another(i64 %i) {
  %counts = alloca [8 x i32]
  %saved = alloca [8 x i32]
  %at = getelementptr i32, ptr %counts, i64 %i
  store i32 1, ptr %at
  call void @llvm.memcpy.p0.p0.i64(ptr %saved, ptr %counts, i64 32, i1 false)
  %v = load i32, ptr %saved
  ret i32 %v
}

; CHECK-LABEL: @read_through_its_stored_address(
; CHECK: store i32 1
; CHECK: store ptr %local
define i32 @read_through_its_stored_address() {
  %local = alloca i32
  %holder = alloca ptr
  store i32 1, ptr %local
  store ptr %local, ptr %holder
  %p = load ptr, ptr %holder
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @volatile_read(
; CHECK: store i32 1
define void @volatile_read() {
  %local = alloca i32
  store i32 1, ptr %local
  %v = load volatile i32, ptr %local
  ret void
}
