; RUN: %check inline-alloc,gvn
; It runs last, or gvn would carry the bin's contents past `free`, which claims to touch no global.

target triple = "x86_64-unknown-linux-gnu"

@__memopt_heap_cache = weak thread_local(localexec) global [17 x { ptr, i64 }] zeroinitializer
@__memopt_heap_tags = weak hidden global [65536 x i64] zeroinitializer

; CHECK-LABEL: @twice(
; CHECK: call void @free
; CHECK-NEXT: __memopt_heap_cache
; CHECK-NEXT: [[BIN:%.*]] = getelementptr i8, ptr addrspace(257) {{%.*}}, i64 16
; CHECK: load ptr, ptr addrspace(257) [[BIN]]
define ptr @twice() {
  %p = call ptr @malloc(i64 16)
  call void @free(ptr %p)
  %q = call ptr @malloc(i64 16)
  ret ptr %q
}

declare ptr @malloc(i64) memory(inaccessiblemem: readwrite)
declare void @free(ptr) memory(argmem: readwrite, inaccessiblemem: readwrite)
