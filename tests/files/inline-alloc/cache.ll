; RUN: %check inline-alloc

target triple = "x86_64-unknown-linux-gnu"

@__memopt_heap_cache = weak thread_local(localexec) global [17 x { ptr, i64 }] zeroinitializer
@__memopt_heap_tags = weak hidden global [65536 x i64] zeroinitializer

; CHECK-LABEL: @constant_size(
; CHECK: call ptr addrspace(257) asm "movq $$__memopt_heap_cache@tpoff, $0", "=r"()
; CHECK: [[BIN:%.*]] = getelementptr i8, ptr addrspace(257) {{%.*}}, i64 32
; CHECK: [[ROOM:%.*]] = getelementptr i8, ptr addrspace(257) [[BIN]], i64 8
; CHECK: [[FIRST:%.*]] = load ptr, ptr addrspace(257) [[BIN]]
; CHECK: icmp ne ptr [[FIRST]], null
; CHECK: [[NEXT:%.*]] = load ptr, ptr [[FIRST]]
; CHECK: store ptr [[NEXT]], ptr addrspace(257) [[BIN]]
; CHECK: [[MORE:%.*]] = add i64 {{.*}}, 1
; CHECK: store i64 [[MORE]], ptr addrspace(257) [[ROOM]]
; CHECK: %p = call ptr @malloc(i64 17)
; CHECK: [[BLOCK:%.*]] = phi ptr [ [[FIRST]], {{.*}} ], [ %p,
; CHECK: ret ptr [[BLOCK]]
define ptr @constant_size() {
  %p = call ptr @malloc(i64 17)
  ret ptr %p
}

; CHECK-LABEL: @too_large_empty_or_unsized(
; CHECK-NOT: __memopt_heap_cache
define void @too_large_empty_or_unsized() {
  %p = call ptr @malloc(i64 257)
  %q = call ptr @malloc(i64 0)
  call void @free(ptr %p)
  ret void
}

; The alloca must stay in the entry block.
; CHECK-LABEL: @any_size_may_throw(
; CHECK: alloca i32
; CHECK: icmp ult i64 %n, 257
; CHECK: [[PADDED:%.*]] = add i64 %n, 15
; CHECK: and i64 [[PADDED]], -16
; CHECK: invoke ptr @_Znwm(i64 %n)
define ptr @any_size_may_throw(i64 %n) personality ptr @personality {
entry:
  %first = call ptr @_Znam(i64 256)
  %slot = alloca i32
  call void @free(ptr %slot)
  %p = invoke ptr @_Znwm(i64 %n) to label %done unwind label %failed
done:
  %result = phi ptr [ %p, %entry ]
  ret ptr %result
failed:
  %kept = phi ptr [ %first, %entry ]
  %pad = landingpad { ptr, i32 } cleanup
  ret ptr %kept
}

; CHECK-LABEL: @sized_delete(
; CHECK: [[SLICE:%.*]] = lshr i64 {{.*}}, 15
; CHECK: getelementptr i64, ptr @__memopt_heap_tags
; CHECK: [[GRANULES:%.*]] = sub i64 {{.*}}, [[SLICE]]
; CHECK: [[SPARE:%.*]] = sub i64 [[GRANULES]],
; CHECK: icmp ult i64 [[SPARE]], 2
; CHECK: [[BIN:%.*]] = getelementptr i8, ptr addrspace(257) {{%.*}}, i64 48
; CHECK: [[ROOM:%.*]] = load i64
; CHECK: icmp ne i64 [[ROOM]], 0
; CHECK: asm sideeffect "", "r,~{memory}"
; CHECK: [[NEXT:%.*]] = load ptr, ptr addrspace(257) [[BIN]]
; CHECK: store ptr [[NEXT]], ptr %p
; CHECK: store ptr %p, ptr addrspace(257) [[BIN]]
; CHECK: sub i64 [[ROOM]], 1
; CHECK: call void @_ZdlPvm(ptr %p, i64 48)
define void @sized_delete(ptr %p) {
  call void @_ZdlPvm(ptr %p, i64 48)
  ret void
}

; CHECK-LABEL: @small_code(
; CHECK-NOT: __memopt_heap_cache
define ptr @small_code() optsize {
  %p = call ptr @malloc(i64 17)
  ret ptr %p
}

; Nothing says that this is the default allocator.
; CHECK-LABEL: @unknown_rust_allocator(
; CHECK-NOT: __memopt_heap_cache
define ptr @unknown_rust_allocator() {
  %p = call ptr @_RNvCs1_7___rustc12___rust_alloc(i64 24, i64 8)
  ret ptr %p
}

declare ptr @malloc(i64)
declare void @free(ptr)
declare ptr @_Znwm(i64)
declare ptr @_Znam(i64)
declare void @_ZdlPvm(ptr, i64)
declare ptr @_RNvCs1_7___rustc12___rust_alloc(i64, i64)
declare i32 @personality(...)
