; RUN: %check inline-mem
; RUN: sed s/x86_64-/aarch64-/ %s | memopt -passes=inline-mem | FileCheck %s --check-prefix=OTHER

; This C library's memcmp returns 1 and -1.
; OTHER-LABEL: @order(
; OTHER-NEXT: call i32 @memcmp

target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: @copy(
; CHECK: [[LAST:%.*]] = sub i64 %n, 1
; CHECK-NEXT: icmp ult i64 [[LAST]], 32
; CHECK: load <2 x i64>, ptr %from, align 1
; CHECK: load <2 x i64>
; CHECK: store <2 x i64> {{.*}}, ptr %to, align 1
; CHECK-COUNT-2: load i64
; CHECK-COUNT-2: load i32
; CHECK-COUNT-3: load i8
; CHECK: call void @llvm.memcpy.p0.p0.i64(ptr align 8 %to, ptr align 8 %from, i64 %n
define void @copy(ptr %to, ptr %from, i64 %n) {
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %to, ptr align 8 %from, i64 %n, i1 false)
  ret void
}

; CHECK-LABEL: @fill(
; CHECK: @llvm.memset.p0.i64(ptr {{.*}}%to, i8 %byte, i64 16
; CHECK: @llvm.memset.p0.i64(ptr %to, i8 %byte, i64 %n
define void @fill(ptr %to, i8 %byte, i64 %n) {
  call void @llvm.memset.p0.i64(ptr %to, i8 %byte, i64 %n, i1 false)
  ret void
}

; CHECK-LABEL: @order(
; CHECK: icmp ult i64 {{.*}}, 16
; CHECK: @llvm.cttz.i64
define i32 @order(ptr %a, ptr %b, i64 %n) {
  %order = call i32 @memcmp(ptr %a, ptr %b, i64 %n)
  ret i32 %order
}

; CHECK-LABEL: @equality(
; CHECK: load i64, ptr %a
; CHECK-NOT: cttz
; CHECK: ret i1
define i1 @equality(ptr %a, ptr %b, i64 %n) {
  %order = call i32 @bcmp(ptr %a, ptr %b, i64 %n)
  %same = icmp eq i32 %order, 0
  ret i1 %same
}

; CHECK-LABEL: @calls_that_stay(
; CHECK-NOT: br
; CHECK: i64 200
; CHECK-NOT: br
; CHECK: ret void
define void @calls_that_stay(ptr %to, ptr %from, i64 %n) {
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 %n, i1 true)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 200, i1 false)
  %own = call i32 @memcmp(ptr %to, ptr %from, i64 %n) nobuiltin
  %fixed = call i32 @memcmp(ptr %to, ptr %from, i64 8)
  ret void
}

; CHECK-LABEL: @rare_block(
; CHECK-NOT: load
; CHECK: ret void
define void @rare_block(ptr %to, ptr %from, i64 %n, i1 %fails) {
  br i1 %fails, label %rare, label %done, !prof !0
rare:
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 %n, i1 false)
  br label %done
done:
  ret void
}

; CHECK-LABEL: @new_block(
; CHECK-NOT: load
; CHECK: ret ptr
define ptr @new_block(ptr %allocate, ptr %from, i64 %n) {
  %to = call ptr %allocate(i64 %n)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 %n, i1 false)
  ret ptr %to
}

; CHECK-LABEL: @kernel(
; CHECK-NEXT: call void @llvm.memcpy
define void @kernel(ptr %to, ptr %from, i64 %n) noimplicitfloat {
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 %n, i1 false)
  ret void
}

; CHECK-LABEL: @strictly_aligned(
; CHECK-NEXT: call void @llvm.memcpy
define void @strictly_aligned(ptr %to, ptr %from, i64 %n) "target-features"="+neon,+strict-align" {
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 %n, i1 false)
  ret void
}

; CHECK-LABEL: @small_code(
; CHECK-NEXT: call void @llvm.memcpy
define void @small_code(ptr %to, ptr %from, i64 %n) optsize {
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 %n, i1 false)
  ret void
}

; CHECK-LABEL: @sanitized(
; CHECK-NEXT: call void @llvm.memcpy
define void @sanitized(ptr %to, ptr %from, i64 %n) sanitize_address {
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 %n, i1 false)
  ret void
}

declare i32 @memcmp(ptr, ptr, i64)
declare i32 @bcmp(ptr, ptr, i64)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)

!0 = !{!"branch_weights", i32 1, i32 9}
