; RUN: %check sroa
; Copies and fills are split into the cells that they cover.
target datalayout = "e-i64:64"

; CHECK-LABEL: @edit_a_copy(
; CHECK-NOT: {{alloca|memcpy}}
; CHECK: [[P:%.*]] = load ptr, ptr %from, align 8
; CHECK: store ptr [[P]], ptr %to, align 16
; CHECK: store i32 1, ptr {{.*}}, align 8
; CHECK: store i32 {{.*}}, align 4
define void @edit_a_copy(ptr %to, ptr %from) {
  %a = alloca { ptr, i32, i32 }
  %second = getelementptr i8, ptr %a, i64 8
  call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr align 8 %from, i64 16, i1 false)
  store i32 1, ptr %second
  call void @llvm.memcpy.p0.p0.i64(ptr align 16 %to, ptr %a, i64 16, i1 false)
  ret void
}

; CHECK-LABEL: @through_temporaries(
; CHECK-NEXT: ret i64 %x
define i64 @through_temporaries(i64 %x) {
  %middle = alloca [8 x i8]
  %last = alloca [8 x i8]
  %first = alloca [8 x i8]
  store i64 %x, ptr %first
  call void @llvm.memcpy.p0.p0.i64(ptr %middle, ptr %first, i64 8, i1 false)
  call void @llvm.memmove.p0.p0.i64(ptr %last, ptr %middle, i64 8, i1 false)
  %v = load i64, ptr %last
  ret i64 %v
}

; CHECK-LABEL: @filled(
; CHECK-NEXT: [[WIDE:%.*]] = zext i8 %byte to i32
; CHECK-NEXT: mul i32 [[WIDE]], 16843009
define i32 @filled(i8 %byte) {
  %a = alloca [100 x i32]
  %element = getelementptr i32, ptr %a, i64 50
  call void @llvm.memset.p0.i64(ptr %a, i8 %byte, i64 400, i1 false)
  %v = load i32, ptr %element
  ret i32 %v
}

; CHECK-LABEL: @large_tail_stays_in_memory(
; CHECK-NEXT: [[REST:%.*]] = alloca [96 x i8]
; CHECK-NEXT: lifetime.start.p0(ptr [[REST]])
; CHECK: memcpy.p0.p0.i64(ptr {{.*}}[[REST]], ptr align 4 {{.*}}, i64 96,
; CHECK: memcpy.p0.p0.i64({{.*}}[[REST]], i64 96,
; CHECK: store i32 1, ptr %to
define void @large_tail_stays_in_memory(ptr %to, ptr %from) {
  %a = alloca [100 x i8], align 8
  call void @llvm.lifetime.start.p0(ptr %a)
  call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr align 8 %from, i64 100, i1 false)
  store i32 1, ptr %a
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %a, i64 100, i1 false)
  ret void
}

; CHECK-LABEL: @must_stay(
; CHECK-COUNT-5: alloca
define void @must_stay(ptr %p, i64 %n) {
  %only_copied = alloca [16 x i8]
  %unknown_length = alloca i64
  %volatile = alloca i64
  %overlapping = alloca i64
  %bit = alloca i8
  call void @llvm.memcpy.p0.p0.i64(ptr %only_copied, ptr %p, i64 16, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %only_copied, i64 16, i1 false)
  call void @llvm.memset.p0.i64(ptr %unknown_length, i8 0, i64 %n, i1 false)
  call void @llvm.memset.p0.i64(ptr %volatile, i8 0, i64 8, i1 true)
  %inside = getelementptr i8, ptr %overlapping, i64 2
  call void @llvm.memmove.p0.p0.i64(ptr %overlapping, ptr %inside, i64 4, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %bit, ptr %p, i64 1, i1 false)
  %v = load i1, ptr %bit
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %bit, i64 1, i1 false)
  ret void
}
declare void @llvm.lifetime.start.p0(ptr)
