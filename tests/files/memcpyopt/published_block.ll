; RUN: %check memcpyopt
; A block whose address is published before the copy is not written any earlier.

target triple = "x86_64-unknown-linux-gnu"

@latest = global ptr null

; CHECK-LABEL: @published_after(
; CHECK-NOT: @llvm.memcpy
; CHECK: ret void
define void @published_after() {
  %slot = alloca [64 x i8]
  call void @make(ptr %slot)
  %block = call ptr @malloc(i64 64)
  call void @llvm.memcpy.p0.p0.i64(ptr %block, ptr %slot, i64 64, i1 false)
  store atomic ptr %block, ptr @latest monotonic, align 8
  ret void
}

; CHECK-LABEL: @published_before(
; CHECK: call void @publish
; CHECK-NEXT: @llvm.memcpy
define void @published_before() {
  %slot = alloca [64 x i8]
  call void @make(ptr %slot)
  %block = call ptr @malloc(i64 64)
  call void @publish(ptr %block)
  call void @llvm.memcpy.p0.p0.i64(ptr %block, ptr %slot, i64 64, i1 false)
  ret void
}

declare void @make(ptr writeonly captures(none)) nounwind willreturn nosync memory(argmem: write)
declare void @publish(ptr) nounwind willreturn nofree nosync memory(inaccessiblemem: readwrite)
declare noalias ptr @malloc(i64) nounwind willreturn allockind("alloc,uninitialized") allocsize(0) memory(inaccessiblemem: readwrite)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
