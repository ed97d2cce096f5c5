; RUN: %check heap-to-stack
; RUN: memopt --passes=heap-to-stack -stats %s -o /dev/null 2>&1 | FileCheck %s --check-prefix=STATS
; A frame grows by at most 1,024 bytes, and one that may recurse at most doubles.

; STATS-DAG: 4 heap-to-stack - blocks left: the frame is full

declare ptr @malloc(i64) nounwind
declare ptr @calloc(i64, i64) nounwind
declare ptr @realloc(ptr, i64) nounwind
declare void @free(ptr) nounwind
declare void @use(ptr captures(none)) nofree nounwind
declare void @outside()
declare i32 @sched_yield()
declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)

; CHECK-LABEL: @small_frame(
; CHECK-NOT: align 16
define void @small_frame(i64 %n, ptr %callback) {
  %p = call ptr @malloc(i64 %n)
  call void @use(ptr %p)
  call void @small_frame(i64 %n, ptr null)
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @large_frame(
; CHECK: alloca [144 x i8]
define void @large_frame(i64 %n, ptr %callback) {
  %a = alloca [200 x i8]
  call void @use(ptr %a)
  %p = call ptr @malloc(i64 %n)
  call void @use(ptr %p)
  call void @large_frame(i64 %n, ptr null)
  call void @free(ptr %p)
  ret void
}

; The two allocas take 100 bytes between them.
; CHECK-LABEL: @shared_slots(
; CHECK: alloca [80 x i8]
define void @shared_slots(i64 %n, ptr %callback) {
  %a = alloca [100 x i8]
  %b = alloca [100 x i8]
  call void @llvm.lifetime.start.p0(ptr %a)
  call void @use(ptr %a)
  call void @llvm.lifetime.end.p0(ptr %a)
  call void @llvm.lifetime.start.p0(ptr %b)
  call void @use(ptr %b)
  call void @llvm.lifetime.end.p0(ptr %b)
  %p = call ptr @malloc(i64 %n)
  call void @use(ptr %p)
  call void @shared_slots(i64 %n, ptr null)
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @through_a_pointer(
; CHECK-NOT: align 16
define void @through_a_pointer(i64 %n, ptr %callback) {
  %p = call ptr @malloc(i64 %n)
  call void @use(ptr %p)
  call void %callback(i64 %n, ptr null)
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @through_other_code(
; CHECK-NOT: align 16
define void @through_other_code(i64 %n, ptr %callback) {
  %p = call ptr @malloc(i64 %n)
  call void @use(ptr %p)
  call void @outside()
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @system_call(
; CHECK: alloca [272 x i8]
define void @system_call(i64 %n) {
  %p = call ptr @malloc(i64 %n)
  call void @use(ptr %p)
  call i32 @sched_yield()
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @full(
; CHECK: alloca [528 x i8]
; CHECK-NOT: alloca
define void @full() {
  %p = call ptr @malloc(i64 512)
  %q = call ptr @malloc(i64 512)
  call void @use(ptr %p)
  call void @use(ptr %q)
  call void @free(ptr %p)
  call void @free(ptr %q)
  ret void
}
