; RUN: %check memcpyopt,dse,adce
; RUN: sed 's/rustc version/other/' %s | memopt --passes=memcpyopt - | grep -v '^;' | FileCheck %s --check-prefix=NEVER
; RUN: (cat %s; echo 'declare i64 @malloc_usable_size(ptr)') | memopt --passes=memcpyopt - | grep -v '^;' | FileCheck %s --check-prefix=NEVER
; RUN: (cat %s; echo '@__memopt_rust_uses_malloc = external global i8') | memopt --passes=memcpyopt - | grep -v '^;' | FileCheck %s --check-prefix=SYSTEM
; In Rust, the block of `Box::new(make())` is allocated first, whatever `make` does.
; NEVER-NOT: = select
target triple = "x86_64-unknown-linux-gnu"

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.lifetime.start.p0(ptr)
declare i32 @rust_eh_personality(...)
declare void @make(ptr captures(none))
declare void @make_and_look(ptr captures(address))
declare void @other()
declare noalias ptr @malloc(i64) nounwind willreturn
declare noalias align 8 ptr @_R7___rustc12___rust_alloc(i64, i64) nounwind allockind("alloc,uninitialized") allocsize(0)

; CHECK-LABEL: @gets_a_pad(
; CHECK-SAME: personality ptr @rust_eh_personality
; CHECK: [[ERRNO:%.*]] = call ptr @__errno_location()
; CHECK-NEXT: [[SAVED:%.*]] = load i32, ptr [[ERRNO]]
; CHECK-NEXT: [[EARLY:%.*]] = call ptr @malloc(i64 4096)
; CHECK-NEXT: store i32 [[SAVED]], ptr [[ERRNO]]
; CHECK-NEXT: [[FAILED:%.*]] = icmp eq ptr [[EARLY]], null
; CHECK: [[HOME:%.*]] = select i1 [[FAILED]], ptr %t, ptr [[EARLY]]
; CHECK-NEXT: invoke void @make(ptr [[HOME]])
; CHECK: landingpad { ptr, i32 } cleanup
; CHECK: call void @free(ptr [[EARLY]])
; CHECK: resume
; CHECK: call ptr @malloc(i64 4096)
; CHECK: br i1 [[FAILED]]
; CHECK: call void @llvm.memcpy
define ptr @gets_a_pad() {
start:
  %t = alloca [4096 x i8], align 8
  call void @make(ptr %t)
  %box = call ptr @malloc(i64 4096)
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %box, ptr align 8 %t, i64 4096, i1 false)
  ret ptr %box
}

; Only the exception from `make` frees the block.
; CHECK-LABEL: @shares_a_pad(
; CHECK: [[EARLY:%.*]] = call ptr @malloc
; CHECK: pad:
; CHECK-NEXT: [[OWNED:%.*]] = phi ptr [ null, %start ], [ [[EARLY]], %build ]
; CHECK: call void @free(ptr [[OWNED]])
define ptr @shares_a_pad() personality ptr @rust_eh_personality {
start:
  %t = alloca [4096 x i8], align 8
  invoke void @other() to label %build unwind label %pad
build:
  invoke void @make(ptr %t) to label %built unwind label %pad
built:
  %box = call ptr @malloc(i64 4096)
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %box, ptr align 8 %t, i64 4096, i1 false)
  ret ptr %box
pad:
  %thrown = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %thrown
}

; This may be a `#[global_allocator]`, unless the link says otherwise.
; CHECK-LABEL: @global_allocator(
; CHECK-NOT: select
; CHECK: call void @llvm.memcpy
; SYSTEM-LABEL: @global_allocator(
; SYSTEM: call void @_R7___rustc14___rust_dealloc(ptr {{.*}}, i64 4096, i64 8)
define ptr @global_allocator() {
start:
  %t = alloca [4096 x i8], align 8
  call void @make(ptr %t)
  %box = call ptr @_R7___rustc12___rust_alloc(i64 4096, i64 8)
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %box, ptr align 8 %t, i64 4096, i1 false)
  ret ptr %box
}

; CHECK-LABEL: @address_seen(
; CHECK-NOT: select
; CHECK: call void @llvm.memcpy
define ptr @address_seen() {
start:
  %t = alloca [4096 x i8], align 8
  call void @make_and_look(ptr %t)
  %box = call ptr @malloc(i64 4096)
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %box, ptr align 8 %t, i64 4096, i1 false)
  ret ptr %box
}

; CHECK-LABEL: @may_leave_in_between(
; CHECK-NOT: select
; CHECK: call void @llvm.memcpy
define ptr @may_leave_in_between() {
start:
  %t = alloca [4096 x i8], align 8
  call void @make(ptr %t)
  call void @other()
  %box = call ptr @malloc(i64 4096)
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %box, ptr align 8 %t, i64 4096, i1 false)
  ret ptr %box
}

; CHECK-LABEL: @block_is_written_first(
; CHECK-NOT: select
; CHECK: call void @llvm.memcpy
define ptr @block_is_written_first() {
start:
  %t = alloca [4096 x i8], align 8
  call void @make(ptr %t)
  %box = call ptr @malloc(i64 4096)
  store volatile i8 1, ptr %box
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %box, ptr align 8 %t, i64 4096, i1 false)
  ret ptr %box
}

; CHECK-LABEL: @overaligned(
; CHECK-NOT: select
; CHECK: call void @llvm.memcpy
define ptr @overaligned() {
start:
  %t = alloca [4096 x i8], align 64
  call void @make(ptr %t)
  %box = call ptr @malloc(i64 4096)
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %box, ptr align 8 %t, i64 4096, i1 false)
  ret ptr %box
}

; CHECK-LABEL: @small(
; CHECK-NOT: select
; CHECK: call void @llvm.memcpy
define ptr @small() {
start:
  %t = alloca [64 x i8], align 8
  call void @make(ptr %t)
  %box = call ptr @malloc(i64 64)
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %box, ptr align 8 %t, i64 64, i1 false)
  ret ptr %box
}

!llvm.ident = !{!0}
!0 = !{!"rustc version 1.95.0"}
