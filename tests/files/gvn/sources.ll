; RUN: %check gvn
; RUN: %check early-cse
; A load takes its value from a fill, a copy, a constant or a new object.

@constant = constant [2 x i32] [i32 5, i32 6]
@variable = global i32 5
@replaceable = weak constant i32 5
@loaded = externally_initialized constant i32 5

declare void @use(...) nosync memory(inaccessiblemem: readwrite)
declare ptr @malloc(i64)
declare ptr @calloc(i64, i64)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.lifetime.start.p0(ptr)

; CHECK-LABEL: @fill(
; CHECK: @use(i16 257, i32 %beyond)
define void @fill(ptr %p) {
  call void @llvm.memset.p0.i64(ptr %p, i8 1, i64 8, i1 false)
  %q = getelementptr i8, ptr %p, i64 6
  %inside = load i16, ptr %q
  %beyond = load i32, ptr %q
  call void (...) @use(i16 %inside, i32 %beyond)
  ret void
}

; CHECK-LABEL: @fill_with_a_variable(
; CHECK: [[V:%.*]] = mul i32 {{%.*}}, 16843009
; CHECK: ret i32 [[V]]
define i32 @fill_with_a_variable(ptr %p, i8 %byte) {
  call void @llvm.memset.p0.i64(ptr %p, i8 %byte, i64 8, i1 false)
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @volatile_fill(
; CHECK: load i32
define i32 @volatile_fill(ptr %p) {
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 8, i1 true)
  %v = load i32, ptr %p
  ret i32 %v
}

; What becomes of the source afterwards does not matter.
; CHECK-LABEL: @copy(
; CHECK: ret i32 %x
define i32 @copy(ptr noalias %to, ptr %from, i32 %x) {
  %from4 = getelementptr i8, ptr %from, i64 4
  store i32 %x, ptr %from4
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 8, i1 false)
  store i32 0, ptr %from4
  %to4 = getelementptr i8, ptr %to, i64 4
  %v = load i32, ptr %to4
  ret i32 %v
}

; CHECK-LABEL: @copy_of_a_changed_source(
; CHECK: load i32
define i32 @copy_of_a_changed_source(ptr noalias %to, ptr %from, ptr %other, i32 %x) {
  store i32 %x, ptr %from
  store i32 0, ptr %other
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 8, i1 false)
  %v = load i32, ptr %to
  ret i32 %v
}

; CHECK-LABEL: @constants(
; CHECK: @use(i32 5, i32 6, i32 %indexed, i32 %variable, i32 %replaceable, i32 %loaded)
define void @constants(ptr %p, i64 %i) {
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr @constant, i64 8, i1 false)
  %direct = load i32, ptr @constant
  %p4 = getelementptr i8, ptr %p, i64 4
  %copied = load i32, ptr %p4
  %element = getelementptr i32, ptr @constant, i64 %i
  %indexed = load i32, ptr %element
  %variable = load i32, ptr @variable
  %replaceable = load i32, ptr @replaceable
  %loaded = load i32, ptr @loaded
  call void (...) @use(i32 %direct, i32 %copied, i32 %indexed, i32 %variable, i32 %replaceable, i32 %loaded)
  ret void
}

; CHECK-LABEL: @new_objects(
; CHECK: @use(i32 undef, i32 undef, i32 undef, i32 0)
define void @new_objects() {
  %slot = alloca i32
  %reused = alloca i32
  store i32 1, ptr %reused
  call void @llvm.lifetime.start.p0(ptr %reused)
  %raw = call ptr @malloc(i64 4)
  %zeroed = call ptr @calloc(i64 1, i64 4)
  %a = load i32, ptr %slot
  %b = load i32, ptr %reused
  %c = load i32, ptr %raw
  %d = load i32, ptr %zeroed
  call void (...) @use(i32 %a, i32 %b, i32 %c, i32 %d)
  ret void
}

; CHECK-LABEL: @object_of_this_trip(
; CHECK: @use(i32 0)
define void @object_of_this_trip() {
entry:
  br label %loop
loop:
  %new = call ptr @calloc(i64 1, i64 4)
  %v = load i32, ptr %new
  call void (...) @use(i32 %v)
  store i32 7, ptr %new
  br label %loop
}
