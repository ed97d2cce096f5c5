; RUN: %check heap-to-stack
; RUN: memopt --passes=heap-to-stack -stats %s -o /dev/null 2>&1 | FileCheck %s --check-prefix=STATS
; A pointer is followed through values of any type and through allocas. Stored anywhere else, it escapes.

; STATS-DAG: 10 heap-to-stack - blocks left: a pointer is stored outside the frame
; STATS-DAG: 3 heap-to-stack - blocks left: a use is not understood
; STATS-DAG: 1 heap-to-stack - blocks left: lent to unknown code, and may not be freed
; STATS-DAG: 1 heap-to-stack - blocks left: they outlive their function
; STATS-DAG: 4 heap-to-stack - blocks left: unknown code may keep or free them

@global = global i64 0

declare ptr @malloc(i64) nounwind
declare ptr @calloc(i64, i64) nounwind
declare ptr @realloc(ptr, i64) nounwind
declare void @free(ptr) nounwind
declare void @use(ptr captures(none)) nofree nounwind
declare void @unknown(ptr) nocallback
declare void @may_free(ptr captures(none)) nocallback
declare void @may_keep(ptr) nofree
declare ptr @strchr(ptr, i32) nofree
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

; Only the other field leaves.
; CHECK-LABEL: @in_a_field(
; CHECK: alloca [48 x i8]
define void @in_a_field() {
  %s = alloca [3 x i64]
  %second = getelementptr i8, ptr %s, i64 8
  %p = call ptr @malloc(i64 32)
  store ptr %p, ptr %second
  %length = load i64, ptr %s
  store i64 %length, ptr @global
  %q = load ptr, ptr %second
  call void @free(ptr %q)
  ret void
}

; CHECK-LABEL: @field_read_as_integer(
; CHECK-NOT: alloca [48 x i8]
define void @field_read_as_integer() {
  %s = alloca [3 x i64]
  %second = getelementptr i8, ptr %s, i64 8
  %p = call ptr @malloc(i64 32)
  store ptr %p, ptr %second
  %bits = load i64, ptr %second
  store i64 %bits, ptr @global
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @field_read_by_bytes(
; CHECK-NOT: alloca [48 x i8]
define void @field_read_by_bytes(i64 %i) {
  %s = alloca [3 x i64]
  %second = getelementptr i8, ptr %s, i64 8
  %p = call ptr @malloc(i64 32)
  store ptr %p, ptr %second
  %at = getelementptr i8, ptr %s, i64 %i
  %byte = load i8, ptr %at
  store i8 %byte, ptr @global
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @other_field_copied_out(
; CHECK: alloca [48 x i8]
define void @other_field_copied_out() {
  %s = alloca [3 x i64]
  %second = getelementptr i8, ptr %s, i64 8
  %p = call ptr @malloc(i64 32)
  store ptr %p, ptr %second
  call void @llvm.memcpy.p0.p0.i64(ptr @global, ptr %s, i64 8, i1 false)
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @field_copied_out(
; CHECK-NOT: alloca [48 x i8]
define void @field_copied_out() {
  %s = alloca [3 x i64]
  %second = getelementptr i8, ptr %s, i64 8
  %p = call ptr @malloc(i64 32)
  store ptr %p, ptr %second
  call void @llvm.memcpy.p0.p0.i64(ptr @global, ptr %second, i64 8, i1 false)
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @copy_of_field_leaves(
; CHECK-NOT: alloca [48 x i8]
define void @copy_of_field_leaves() {
  %s = alloca [3 x i64]
  %second = getelementptr i8, ptr %s, i64 8
  %t = alloca ptr
  %p = call ptr @malloc(i64 32)
  store ptr %p, ptr %second
  call void @llvm.memcpy.p0.p0.i64(ptr %t, ptr %second, i64 8, i1 false)
  %q = load ptr, ptr %t
  call void @unknown(ptr %q)
  call void @free(ptr %p)
  ret void
}

; `captures(none)` says nothing of the pointers that the callee loads.
; CHECK-LABEL: @holder_is_passed(
; CHECK-NOT: alloca [48 x i8]
define void @holder_is_passed() {
  %s = alloca [3 x i64]
  %second = getelementptr i8, ptr %s, i64 8
  %p = call ptr @malloc(i64 32)
  store ptr %p, ptr %second
  call void @use(ptr %s)
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @holder_is_published(
; CHECK-NOT: alloca [48 x i8]
define void @holder_is_published() {
  %s = alloca [3 x i64]
  %second = getelementptr i8, ptr %s, i64 8
  %p = call ptr @malloc(i64 32)
  store ptr %s, ptr @global
  store ptr %p, ptr %second
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @holder_or_global(
; CHECK-NOT: alloca [48 x i8]
define void @holder_or_global(i1 %c) {
  %s = alloca [3 x i64]
  %second = getelementptr i8, ptr %s, i64 8
  %p = call ptr @malloc(i64 32)
  %to = select i1 %c, ptr %s, ptr @global
  store ptr %p, ptr %to
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @volatile_holder(
; CHECK-NOT: alloca [48 x i8]
define void @volatile_holder() {
  %s = alloca [3 x i64]
  %second = getelementptr i8, ptr %s, i64 8
  %p = call ptr @malloc(i64 32)
  store volatile ptr %p, ptr %second
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @exchanged(
; CHECK-NOT: alloca [48 x i8]
define void @exchanged() {
  %p = call ptr @malloc(i64 32)
  %old = atomicrmw xchg ptr @global, ptr %p seq_cst
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @stored_through_parameter(
; CHECK-NOT: alloca [48 x i8]
define void @stored_through_parameter(ptr %out) {
  %p = call ptr @malloc(i64 32)
  store ptr %p, ptr %out
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @stored_in_itself(
; CHECK-NOT: alloca [48 x i8]
define void @stored_in_itself() {
  %p = call ptr @malloc(i64 32)
  store ptr %p, ptr %p
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @callee_may_free(
; CHECK-NOT: alloca [48 x i8]
define void @callee_may_free() {
  %p = call ptr @malloc(i64 32)
  call void @may_free(ptr %p)
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @callee_may_keep(
; CHECK-NOT: alloca [48 x i8]
define void @callee_may_keep() {
  %p = call ptr @malloc(i64 32)
  call void @may_keep(ptr %p)
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @library_result_is_read(
; CHECK: alloca [48 x i8]
define void @library_result_is_read() {
  %p = call ptr @malloc(i64 32)
  %q = call ptr @strchr(ptr %p, i32 0)
  call void @use(ptr %q)
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @library_result_leaves(
; CHECK-NOT: alloca [48 x i8]
define void @library_result_leaves() {
  %p = call ptr @malloc(i64 32)
  %q = call ptr @strchr(ptr %p, i32 0)
  store ptr %q, ptr @global
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @length_leaves(
; CHECK: alloca [48 x i8]
define void @length_leaves(i64 %n) {
  %p = call ptr @malloc(i64 32)
  %end = getelementptr i8, ptr %p, i64 %n
  %a = ptrtoint ptr %end to i64
  %b = ptrtoint ptr %p to i64
  %difference = sub i64 %a, %b
  store i64 %difference, ptr @global
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @offset_from_other_leaves(
; CHECK-NOT: alloca [48 x i8]
define void @offset_from_other_leaves(i64 %n, ptr %other) {
  %p = call ptr @malloc(i64 32)
  %end = getelementptr i8, ptr %p, i64 %n
  %a = ptrtoint ptr %end to i64
  %b = ptrtoint ptr %other to i64
  %difference = sub i64 %a, %b
  store i64 %difference, ptr @global
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @offset_from_either_leaves(
; CHECK-NOT: alloca [48 x i8]
define void @offset_from_either_leaves(i64 %n, i1 %c, ptr %other) {
  %p = call ptr @malloc(i64 32)
  %base = select i1 %c, ptr %p, ptr %other
  %end = getelementptr i8, ptr %p, i64 %n
  %a = ptrtoint ptr %end to i64
  %b = ptrtoint ptr %base to i64
  %difference = sub i64 %a, %b
  store i64 %difference, ptr @global
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @offset_from_null_leaves(
; CHECK-NOT: alloca [48 x i8]
define void @offset_from_null_leaves(i64 %n, i1 %c) {
  %p = call ptr @malloc(i64 32)
  %base = select i1 %c, ptr %p, ptr null
  %end = getelementptr i8, ptr %p, i64 %n
  %a = ptrtoint ptr %end to i64
  %b = ptrtoint ptr %base to i64
  %difference = sub i64 %a, %b
  store i64 %difference, ptr @global
  call void @free(ptr %base)
  ret void
}

; CHECK-LABEL: @offset_from_stored_null_leaves(
; CHECK-NOT: alloca [48 x i8]
define void @offset_from_stored_null_leaves(i1 %c) {
  %slot = alloca ptr
  store ptr null, ptr %slot
  %p = call ptr @malloc(i64 32)
  br i1 %c, label %set, label %join
set:
  store ptr %p, ptr %slot
  br label %join
join:
  %base = load ptr, ptr %slot
  %a = ptrtoint ptr %p to i64
  %b = ptrtoint ptr %base to i64
  %difference = sub i64 %a, %b
  store i64 %difference, ptr @global
  call void @free(ptr %base)
  ret void
}

; CHECK-LABEL: @length_of_empty_leaves(
; CHECK: alloca [48 x i8]
define void @length_of_empty_leaves(i64 %n, i1 %c) {
  %p = call ptr @malloc(i64 32)
  %last = getelementptr i8, ptr %p, i64 %n
  %base = select i1 %c, ptr %p, ptr null
  %end = select i1 %c, ptr %last, ptr null
  %a = ptrtoint ptr %end to i64
  %b = ptrtoint ptr %base to i64
  %difference = sub i64 %a, %b
  store i64 %difference, ptr @global
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @alignment_leaves(
; CHECK: alloca [48 x i8]
define void @alignment_leaves() {
  %p = call ptr @malloc(i64 32)
  %a = ptrtoint ptr %p to i64
  %low = and i64 %a, 15
  store i64 %low, ptr @global
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @byte_of_address_leaves(
; CHECK-NOT: alloca [48 x i8]
define void @byte_of_address_leaves() {
  %p = call ptr @malloc(i64 32)
  %a = ptrtoint ptr %p to i64
  %high = lshr i64 %a, 8
  %low = and i64 %high, 255
  store i64 %low, ptr @global
  call void @free(ptr %p)
  ret void
}
