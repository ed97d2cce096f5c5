; RUN: %check dse
; A copy or a fill keeps only the bytes that may be read, if that takes fewer moves.

declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @llvm.memset.inline.p0.i64(ptr, i8, i64, i1)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)

; CHECK-LABEL: @head(
; CHECK-DAG: [[TO:%.*]] = getelementptr i8, ptr %to, i64 48
; CHECK-DAG: [[FROM:%.*]] = getelementptr i8, ptr %from, i64 48
; CHECK: memcpy.p0.p0.i64(ptr align 16 [[TO]], ptr align 4 [[FROM]], i64 16,
define void @head(ptr %to, ptr %from) {
  call void @llvm.memcpy.p0.p0.i64(ptr align 64 dereferenceable(64) %to, ptr align 4 %from, i64 64, i1 false)
  call void @llvm.memset.p0.i64(ptr %to, i8 1, i64 48, i1 false)
  ret void
}

; CHECK-LABEL: @tail_is_never_read(
; CHECK: memset.p0.i64(ptr {{.*}}%local, i8 %x, i64 16,
define i64 @tail_is_never_read(i8 %x) {
  %local = alloca [512 x i8]
  call void @llvm.memset.p0.i64(ptr %local, i8 %x, i64 512, i1 false)
  %seen = load i64, ptr %local
  ret i64 %seen
}

; CHECK-LABEL: @middle(
; CHECK: memset{{.*}} i8 0, i64 16,
; CHECK: memset{{.*}} i8 0, i64 32,
define void @middle(ptr %p) {
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 448, i1 false)
  %inner = getelementptr i8, ptr %p, i64 16
  call void @llvm.memset.p0.i64(ptr %inner, i8 1, i64 400, i1 false)
  ret void
}

; CHECK-LABEL: @move_is_not_split(
; CHECK: memmove{{.*}} i64 448,
define void @move_is_not_split(ptr %p, ptr %q) {
  call void @llvm.memmove.p0.p0.i64(ptr %p, ptr %q, i64 448, i1 false)
  %inner = getelementptr i8, ptr %p, i64 16
  call void @llvm.memset.p0.i64(ptr %inner, i8 1, i64 400, i1 false)
  ret void
}

; CHECK-LABEL: @no_fewer_moves(
; CHECK: memset{{.*}} i64 16,
define void @no_fewer_moves(ptr %p) {
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 16, i1 false)
  store i32 1, ptr %p
  ret void
}

; CHECK-LABEL: @must_not_become_a_call(
; CHECK: memset.inline{{.*}} i64 64,
define void @must_not_become_a_call(ptr %p) {
  call void @llvm.memset.inline.p0.i64(ptr %p, i8 0, i64 64, i1 false)
  store i256 1, ptr %p
  ret void
}
