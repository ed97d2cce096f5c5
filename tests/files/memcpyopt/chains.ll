; RUN: %check memcpyopt
; A copy of a copy reads the first source, while that is unchanged.

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memcpy.inline.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)
declare void @keep(ptr)

; CHECK-LABEL: @three_links(
; CHECK: [[FROM:%.*]] = getelementptr i8, ptr %a, i64 4
; CHECK: memcpy{{.*}}(ptr %d, ptr align 4 [[FROM]], i64 8
define void @three_links(ptr noalias %a, ptr noalias %b, ptr noalias %c, ptr noalias %d) {
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr align 16 %a, i64 32, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %c, ptr %b, i64 16, i1 false)
  %part = getelementptr i8, ptr %c, i64 4
  call void @llvm.memcpy.p0.p0.i64(ptr %d, ptr %part, i64 8, i1 false)
  ret void
}

; CHECK-LABEL: @source_may_change(
; CHECK: (ptr %c, ptr %b,
define void @source_may_change(ptr %a, ptr noalias %b, ptr noalias %c, ptr %other) {
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 16, i1 false)
  store i8 0, ptr %other
  call void @llvm.memcpy.p0.p0.i64(ptr %c, ptr %b, i64 16, i1 false)
  ret void
}

; CHECK-LABEL: @reads_further(
; CHECK: (ptr %c, ptr %b,
define void @reads_further(ptr noalias %a, ptr noalias %b, ptr noalias %c) {
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 16, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %c, ptr %b, i64 17, i1 false)
  ret void
}

; CHECK-LABEL: @first_overwrites_its_source(
; CHECK: (ptr %c, ptr %b,
define void @first_overwrites_its_source(ptr %a, ptr %b, ptr noalias %c) {
  call void @llvm.memmove.p0.p0.i64(ptr %b, ptr %a, i64 16, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %c, ptr %b, i64 16, i1 false)
  ret void
}

; CHECK-LABEL: @ends_may_overlap(
; CHECK: memmove{{.*}}(ptr %c, ptr %a,
define void @ends_may_overlap(ptr %a, ptr %c) {
  %b = alloca [16 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 16, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %c, ptr %b, i64 16, i1 false)
  ret void
}

; CHECK-LABEL: @local_source_loses_tail(
; CHECK: {{^}}  call void @llvm.memcpy.p0.p0.i64(ptr %c, ptr %a,
define void @local_source_loses_tail(ptr noalias %b, ptr noalias %c) {
  %a = alloca [16 x i8]
  call void @keep(ptr %a)
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 16, i1 false)
  tail call void @llvm.memcpy.p0.p0.i64(ptr %c, ptr %b, i64 16, i1 false)
  ret void
}

; CHECK-LABEL: @copied_back(
; CHECK-NEXT: (ptr %b, ptr %a,
; CHECK-NEXT: ret
define void @copied_back(ptr %a, ptr %b) {
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 16, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr %b, i64 16, i1 false)
  ret void
}

; CHECK-LABEL: @volatile_and_inline_stay(
; CHECK: (ptr %c, ptr %b, i64 16, i1 true)
; CHECK: inline{{.*}}(ptr %d, ptr %b,
define void @volatile_and_inline_stay(ptr noalias %a, ptr noalias %b, ptr noalias %c, ptr noalias %d) {
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 16, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %c, ptr %b, i64 16, i1 true)
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 16, i1 false)
  call void @llvm.memcpy.inline.p0.p0.i64(ptr %d, ptr %b, i64 16, i1 false)
  ret void
}

; CHECK-LABEL: @moves(
; CHECK: memcpy{{.*}}(ptr %far, ptr %p, i64 16
; CHECK: memmove{{.*}}(ptr %far, ptr %p, i64 17
define void @moves(ptr %p) {
  %far = getelementptr i8, ptr %p, i64 16
  call void @llvm.memmove.p0.p0.i64(ptr %far, ptr %p, i64 16, i1 false)
  call void @llvm.memmove.p0.p0.i64(ptr %far, ptr %p, i64 17, i1 false)
  ret void
}
