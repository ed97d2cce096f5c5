; RUN: %check inline-alloc

target triple = "x86_64-unknown-linux-gnu"

@__memopt_heap_cache = weak thread_local(localexec) global [17 x { ptr, i64 }] zeroinitializer
@__memopt_heap_tags = weak hidden global [65536 x i64] zeroinitializer
@__memopt_rust_uses_malloc = external global i8

; CHECK-LABEL: @box(
; CHECK: ptr @__memopt_heap_tags
; CHECK: store ptr %old, ptr
; CHECK: ptr addrspace(257) {{%.*}}, i64 32
; CHECK: phi ptr
define ptr @box(ptr %old, i64 %size) {
  call void @_RNvCs1_7___rustc14___rust_dealloc(ptr %old, i64 %size, i64 1)
  %new = call ptr @_RNvCs1_7___rustc12___rust_alloc(i64 32, i64 16)
  ret ptr %new
}

; CHECK-LABEL: @overaligned(
; CHECK-NOT: __memopt_heap_cache
define ptr @overaligned(ptr %old, i64 %alignment) {
  call void @_RNvCs1_7___rustc14___rust_dealloc(ptr %old, i64 32, i64 %alignment)
  %new = call ptr @_RNvCs1_7___rustc12___rust_alloc(i64 32, i64 32)
  ret ptr %new
}

declare ptr @_RNvCs1_7___rustc12___rust_alloc(i64, i64)
declare void @_RNvCs1_7___rustc14___rust_dealloc(ptr, i64, i64)
