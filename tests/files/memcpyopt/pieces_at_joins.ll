; RUN: %check memcpyopt
; A slot that every path has written alike is copied from where those writes came from.

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare ptr @place() nounwind willreturn memory(none)
declare void @change(ptr)

; CHECK-LABEL: @alike(
; CHECK: %end = call
; CHECK-NEXT: store i64 %hash, ptr %end
; CHECK: memcpy{{.*}} ptr %value, i64 56
; CHECK-NEXT: ret
define void @alike(ptr noalias %value, i64 %hash, i1 %c) {
  %slot = alloca [64 x i8], align 1
  %rest = getelementptr i8, ptr %slot, i64 8
  br i1 %c, label %left, label %right
left:
  store i64 %hash, ptr %slot, align 1
  call void @llvm.memcpy.p0.p0.i64(ptr %rest, ptr %value, i64 56, i1 false)
  br label %join
right:
  call void @llvm.memcpy.p0.p0.i64(ptr %rest, ptr %value, i64 56, i1 false)
  store i64 %hash, ptr %slot, align 1
  br label %join
join:
  %end = call ptr @place()
  call void @llvm.memcpy.p0.p0.i64(ptr %end, ptr %slot, i64 64, i1 false)
  ret void
}

; CHECK-LABEL: @other_source(
; CHECK: memcpy{{.*}}(ptr %end, ptr %slot
define void @other_source(ptr noalias %value, ptr noalias %other, i1 %c) {
  %slot = alloca [64 x i8], align 1
  br i1 %c, label %left, label %right
left:
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %value, i64 64, i1 false)
  br label %join
right:
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %other, i64 64, i1 false)
  br label %join
join:
  %end = call ptr @place()
  call void @llvm.memcpy.p0.p0.i64(ptr %end, ptr %slot, i64 64, i1 false)
  ret void
}

; CHECK-LABEL: @changed_on_one_path(
; CHECK: memcpy{{.*}}(ptr %end, ptr %slot
define void @changed_on_one_path(ptr noalias %value, i1 %c) {
  %slot = alloca [64 x i8], align 1
  br i1 %c, label %left, label %right
left:
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %value, i64 64, i1 false)
  br label %join
right:
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %value, i64 64, i1 false)
  store i8 0, ptr %value
  br label %join
join:
  %end = call ptr @place()
  call void @llvm.memcpy.p0.p0.i64(ptr %end, ptr %slot, i64 64, i1 false)
  ret void
}

; CHECK-LABEL: @changed_after_the_join(
; CHECK: memcpy{{.*}}(ptr %end, ptr %slot
define void @changed_after_the_join(ptr noalias %value, i1 %c) {
  %slot = alloca [64 x i8], align 1
  br i1 %c, label %left, label %right
left:
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %value, i64 64, i1 false)
  br label %join
right:
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %value, i64 64, i1 false)
  br label %join
join:
  store i8 0, ptr %value
  %end = call ptr @place()
  call void @llvm.memcpy.p0.p0.i64(ptr %end, ptr %slot, i64 64, i1 false)
  ret void
}
