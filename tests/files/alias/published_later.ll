; RUN: %check licm,memcpyopt,dse
; A release fence orders the accesses to an object that is handed to another thread only after it.

target triple = "x86_64-unknown-linux-gnu"

@box = global ptr null
@beat = global i32 0

declare noalias ptr @malloc(i64)
declare void @fill(ptr captures(none)) nounwind willreturn memory(argmem: write)
declare void @make(ptr captures(none)) nounwind willreturn memory(argmem: write)
declare void @use(ptr captures(none)) nounwind willreturn memory(argmem: read)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

; The second copy may not read the object.
; CHECK-LABEL: @copy_of_a_copy(
; CHECK: %out, ptr {{.*}}%kept,
define void @copy_of_a_copy(ptr noalias %kept, ptr noalias %out) {
  %object = call ptr @malloc(i64 128)
  call void @fill(ptr %object)
  call void @llvm.memcpy.p0.p0.i64(ptr %kept, ptr %object, i64 128, i1 false)
  fence release
  store atomic ptr %object, ptr @box monotonic, align 8
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %kept, i64 128, i1 false)
  ret void
}

; CHECK-LABEL: @copy_of_a_copy_without_a_fence(
; CHECK: %out, ptr {{.*}}%object,
define void @copy_of_a_copy_without_a_fence(ptr noalias %kept, ptr noalias %out) {
  %object = call ptr @malloc(i64 128)
  call void @fill(ptr %object)
  call void @llvm.memcpy.p0.p0.i64(ptr %kept, ptr %object, i64 128, i1 false)
  store atomic ptr %object, ptr @box monotonic, align 8
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %kept, i64 128, i1 false)
  ret void
}

; Nor may the load.
; CHECK-LABEL: @snapshot(
; CHECK: load i64
; CHECK: fence
define i64 @snapshot(i64 %i) {
  %kept = alloca [16 x i64]
  %object = call ptr @malloc(i64 128)
  call void @fill(ptr %object)
  call void @llvm.memcpy.p0.p0.i64(ptr %kept, ptr %object, i64 128, i1 false)
  fence release
  store atomic ptr %object, ptr @box monotonic, align 8
  %at = getelementptr inbounds i64, ptr %kept, i64 %i
  %value = load i64, ptr %at
  ret i64 %value
}

; CHECK-LABEL: @snapshot_without_a_fence(
; CHECK: store atomic
; CHECK: load i64
define i64 @snapshot_without_a_fence(i64 %i) {
  %kept = alloca [16 x i64]
  %object = call ptr @malloc(i64 128)
  call void @fill(ptr %object)
  call void @llvm.memcpy.p0.p0.i64(ptr %kept, ptr %object, i64 128, i1 false)
  store atomic ptr %object, ptr @box monotonic, align 8
  %at = getelementptr inbounds i64, ptr %kept, i64 %i
  %value = load i64, ptr %at
  ret i64 %value
}

; The copy may not sink to the path that needs it.
; CHECK-LABEL: @copy_for_one_path(
; CHECK: @llvm.memcpy
; CHECK: fence
define void @copy_for_one_path(i1 %needed) {
  %kept = alloca [16 x i64]
  %object = call ptr @malloc(i64 128)
  call void @fill(ptr %object)
  call void @llvm.memcpy.p0.p0.i64(ptr %kept, ptr %object, i64 128, i1 false)
  fence release
  store atomic ptr %object, ptr @box monotonic, align 8
  br i1 %needed, label %then, label %else
then:
  call void @use(ptr %kept)
  call void @fill(ptr %kept)
  ret void
else:
  ret void
}

; CHECK-LABEL: @copy_for_one_path_without_a_fence(
; CHECK: then:
; CHECK-NEXT: @llvm.memcpy
define void @copy_for_one_path_without_a_fence(i1 %needed) {
  %kept = alloca [16 x i64]
  %object = call ptr @malloc(i64 128)
  call void @fill(ptr %object)
  call void @llvm.memcpy.p0.p0.i64(ptr %kept, ptr %object, i64 128, i1 false)
  store atomic ptr %object, ptr @box monotonic, align 8
  br i1 %needed, label %then, label %else
then:
  call void @use(ptr %kept)
  call void @fill(ptr %kept)
  ret void
else:
  ret void
}

; The load may not sink out of its loop.
; CHECK-LABEL: @last_element(
; CHECK: load i64
; CHECK: fence
define i64 @last_element(i64 %n) {
entry:
  %object = call ptr @malloc(i64 128)
  call void @fill(ptr %object)
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr i64, ptr %object, i64 %i
  %value = load i64, ptr %at
  fence release
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  store atomic ptr %object, ptr @box monotonic, align 8
  ret i64 %value
}

; CHECK-LABEL: @last_element_without_a_fence(
; CHECK: exit:
; CHECK: load i64
define i64 @last_element_without_a_fence(i64 %n) {
entry:
  %object = call ptr @malloc(i64 128)
  call void @fill(ptr %object)
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr i64, ptr %object, i64 %i
  %value = load i64, ptr %at
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  store atomic ptr %object, ptr @box monotonic, align 8
  ret i64 %value
}

; The other thread reads what this one never does.
; CHECK-LABEL: @never_read_here(
; CHECK: store i64 42
define void @never_read_here() {
  %object = alloca i64
  store i64 42, ptr %object
  fence release
  store atomic ptr %object, ptr @box monotonic, align 8
  br label %forever
forever:
  %old = atomicrmw add ptr @beat, i32 1 monotonic
  br label %forever
}

; CHECK-LABEL: @never_read_here_without_a_fence(
; CHECK-NOT: store i64 42
; CHECK: forever:
define void @never_read_here_without_a_fence() {
  %object = alloca i64
  store i64 42, ptr %object
  store atomic ptr %object, ptr @box monotonic, align 8
  br label %forever
forever:
  store atomic i32 1, ptr @beat monotonic, align 4
  br label %forever
}

declare void @publish(ptr captures(none), ptr readnone) nosync nounwind willreturn memory(argmem: readwrite)
declare void @sleep_forever() noreturn nosync nounwind memory(none)
declare void @look(ptr)

; CHECK-LABEL: @published_by_a_callee(
; CHECK: store i64 42
define void @published_by_a_callee() {
  %object = alloca i64
  store i64 42, ptr %object
  fence release
  call void @publish(ptr @box, ptr %object)
  call void @sleep_forever()
  unreachable
}

; CHECK-LABEL: @replaced_before_it_is_published(
; CHECK-NOT: store i64 42
; CHECK: store i64 43
define void @replaced_before_it_is_published() {
  %object = alloca i64
  store i64 42, ptr %object
  fence release
  store i64 43, ptr %object
  call void @look(ptr %object)
  ret void
}

; The other thread may change the object, which the slot's reader must not see.
; CHECK-LABEL: @slot_read_after_its_copy(
; CHECK: %slot = alloca
; CHECK-LABEL: @slot_not_read_again(
; CHECK-NOT: alloca
; CHECK: ret
define i64 @slot_read_after_its_copy() {
  %slot = alloca [128 x i8], align 1
  %object = call ptr @malloc(i64 128)
  call void @make(ptr %slot)
  call void @llvm.memcpy.p0.p0.i64(ptr %object, ptr %slot, i64 128, i1 false)
  fence release
  store atomic ptr %object, ptr @box monotonic, align 8
  call void @use(ptr %slot)
  ret i64 0
}

define i64 @slot_not_read_again() {
  %slot = alloca [128 x i8], align 1
  %object = call ptr @malloc(i64 128)
  call void @make(ptr %slot)
  call void @llvm.memcpy.p0.p0.i64(ptr %object, ptr %slot, i64 128, i1 false)
  fence release
  store atomic ptr %object, ptr @box monotonic, align 8
  ret i64 0
}

; CHECK-LABEL: @returned_to_be_published(
; CHECK: store i64
; CHECK: fence
define ptr @returned_to_be_published(i64 %n) {
entry:
  %object = call ptr @malloc(i64 8)
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  store i64 %i, ptr %object
  fence release
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret ptr %object
}

; CHECK-LABEL: @lent_to_be_published(
; CHECK: store i64
; CHECK: fence
define ptr @lent_to_be_published(ptr noalias %object, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  store i64 %i, ptr %object
  fence release
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret ptr null
}

; CHECK-LABEL: @never_published(
; CHECK: fence
; CHECK: store i64
define ptr @never_published(i64 %n) {
entry:
  %object = alloca i64
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  store i64 %i, ptr %object
  fence release
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  call void @use(ptr %object)
  ret ptr null
}
