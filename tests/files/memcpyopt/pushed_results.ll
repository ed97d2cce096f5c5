; RUN: %check memcpyopt
; In Rust, `make` in `vec.push(make())` writes into the vector if that has room.
target triple = "x86_64-unknown-linux-gnu"

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.lifetime.start.p0(ptr)
declare void @make(ptr captures(none))
declare void @compute(ptr captures(none), ptr captures(none)) nounwind nosync memory(argmem: readwrite)
declare void @compute_or_panic(ptr captures(none)) nosync memory(argmem: write)
declare void @fill(ptr captures(none)) nounwind nosync memory(argmem: write)
declare void @keep(ptr)
declare void @_ZN5alloc7raw_vec8grow_oneE(ptr captures(none))

; The vector escapes only after the loop.
; CHECK-LABEL: @local_vector(
; CHECK: [[FULL:%.*]] = icmp eq
; CHECK: [[END:%.*]] = getelementptr [4096 x i8]
; CHECK-NEXT: [[HOME:%.*]] = select i1 [[FULL]], ptr %t, ptr [[END]]
; CHECK-NEXT: call void @make(ptr [[HOME]]
; CHECK: br i1 [[FULL]]
; CHECK: call void @llvm.memcpy
define void @local_vector() {
start:
  %t = alloca [4096 x i8], align 8
  %v = alloca [24 x i8], align 8
  %pointer = getelementptr i8, ptr %v, i64 8
  %length = getelementptr i8, ptr %v, i64 16
  store i64 0, ptr %v
  store ptr inttoptr (i64 8 to ptr), ptr %pointer
  store i64 0, ptr %length
  br label %loop
loop:
  call void @llvm.lifetime.start.p0(ptr %t)
  call void @make(ptr %t)
  %len = load i64, ptr %length
  %cap = load i64, ptr %v
  %full = icmp eq i64 %len, %cap
  br i1 %full, label %grow, label %push
grow:
  call void @_ZN5alloc7raw_vec8grow_oneE(ptr %v)
  br label %push
push:
  %buffer = load ptr, ptr %pointer
  %end = getelementptr [4096 x i8], ptr %buffer, i64 %len
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %end, ptr align 8 %t, i64 4096, i1 false)
  %longer = add i64 %len, 1
  store i64 %longer, ptr %length
  %done = icmp eq i64 %longer, 100
  br i1 %done, label %exit, label %loop
exit:
  call void @keep(ptr %v)
  ret void
}

; CHECK-LABEL: @harmless_builder(
; CHECK: [[FULL:%.*]] = icmp eq
; CHECK: [[END:%.*]] = getelementptr [4096 x i8]
; CHECK-NEXT: [[HOME:%.*]] = select i1 [[FULL]], ptr %t, ptr [[END]]
; CHECK-NEXT: call void @fill(ptr [[HOME]]
; CHECK: br i1 [[FULL]]
; CHECK: call void @llvm.memcpy
define void @harmless_builder(ptr noalias dereferenceable(24) %v, ptr %p) {
start:
  %t = alloca [4096 x i8], align 8
  %pointer = getelementptr i8, ptr %v, i64 8
  %length = getelementptr i8, ptr %v, i64 16
  br label %loop
loop:
  call void @llvm.lifetime.start.p0(ptr %t)
  call void @fill(ptr %t)
  %len = load i64, ptr %length
  %cap = load i64, ptr %v
  %full = icmp eq i64 %len, %cap
  br i1 %full, label %grow, label %push
grow:
  call void @_ZN5alloc7raw_vec8grow_oneE(ptr %v)
  br label %push
push:
  %buffer = load ptr, ptr %pointer
  %end = getelementptr [4096 x i8], ptr %buffer, i64 %len
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %end, ptr align 8 %t, i64 4096, i1 false)
  %longer = add i64 %len, 1
  store i64 %longer, ptr %length
  %done = icmp eq i64 %longer, 100
  br i1 %done, label %exit, label %loop
exit:
  call void @keep(ptr %v)
  ret void
}

; CHECK-LABEL: @unknown_builder(
; CHECK-NOT: select
; CHECK: call void @llvm.memcpy
define void @unknown_builder(ptr noalias dereferenceable(24) %v, ptr %p) {
start:
  %t = alloca [4096 x i8], align 8
  %pointer = getelementptr i8, ptr %v, i64 8
  %length = getelementptr i8, ptr %v, i64 16
  br label %loop
loop:
  call void @llvm.lifetime.start.p0(ptr %t)
  call void @make(ptr %t)
  %len = load i64, ptr %length
  %cap = load i64, ptr %v
  %full = icmp eq i64 %len, %cap
  br i1 %full, label %grow, label %push
grow:
  call void @_ZN5alloc7raw_vec8grow_oneE(ptr %v)
  br label %push
push:
  %buffer = load ptr, ptr %pointer
  %end = getelementptr [4096 x i8], ptr %buffer, i64 %len
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %end, ptr align 8 %t, i64 4096, i1 false)
  %longer = add i64 %len, 1
  store i64 %longer, ptr %length
  %done = icmp eq i64 %longer, 100
  br i1 %done, label %exit, label %loop
exit:
  call void @keep(ptr %v)
  ret void
}

; CHECK-LABEL: @builder_may_unwind(
; CHECK-NOT: select
; CHECK: call void @llvm.memcpy
define void @builder_may_unwind(ptr noalias dereferenceable(24) %v, ptr %p) {
start:
  %t = alloca [4096 x i8], align 8
  %pointer = getelementptr i8, ptr %v, i64 8
  %length = getelementptr i8, ptr %v, i64 16
  br label %loop
loop:
  call void @llvm.lifetime.start.p0(ptr %t)
  call void @compute_or_panic(ptr %t)
  %len = load i64, ptr %length
  %cap = load i64, ptr %v
  %full = icmp eq i64 %len, %cap
  br i1 %full, label %grow, label %push
grow:
  call void @_ZN5alloc7raw_vec8grow_oneE(ptr %v)
  br label %push
push:
  %buffer = load ptr, ptr %pointer
  %end = getelementptr [4096 x i8], ptr %buffer, i64 %len
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %end, ptr align 8 %t, i64 4096, i1 false)
  %longer = add i64 %len, 1
  store i64 %longer, ptr %length
  %done = icmp eq i64 %longer, 100
  br i1 %done, label %exit, label %loop
exit:
  call void @keep(ptr %v)
  ret void
}

; CHECK-LABEL: @argument_may_be_in_buffer(
; CHECK-NOT: select
; CHECK: call void @llvm.memcpy
define void @argument_may_be_in_buffer(ptr noalias dereferenceable(24) %v, ptr %p) {
start:
  %t = alloca [4096 x i8], align 8
  %pointer = getelementptr i8, ptr %v, i64 8
  %length = getelementptr i8, ptr %v, i64 16
  br label %loop
loop:
  call void @llvm.lifetime.start.p0(ptr %t)
  call void @compute(ptr %t, ptr %p)
  %len = load i64, ptr %length
  %cap = load i64, ptr %v
  %full = icmp eq i64 %len, %cap
  br i1 %full, label %grow, label %push
grow:
  call void @_ZN5alloc7raw_vec8grow_oneE(ptr %v)
  br label %push
push:
  %buffer = load ptr, ptr %pointer
  %end = getelementptr [4096 x i8], ptr %buffer, i64 %len
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %end, ptr align 8 %t, i64 4096, i1 false)
  %longer = add i64 %len, 1
  store i64 %longer, ptr %length
  %done = icmp eq i64 %longer, 100
  br i1 %done, label %exit, label %loop
exit:
  call void @keep(ptr %v)
  ret void
}

; CHECK-LABEL: @builder_gets_vector(
; CHECK-NOT: select
; CHECK: call void @llvm.memcpy
define void @builder_gets_vector() {
start:
  %t = alloca [4096 x i8], align 8
  %v = alloca [24 x i8], align 8
  %pointer = getelementptr i8, ptr %v, i64 8
  %length = getelementptr i8, ptr %v, i64 16
  store i64 0, ptr %v
  store ptr inttoptr (i64 8 to ptr), ptr %pointer
  store i64 0, ptr %length
  br label %loop
loop:
  call void @llvm.lifetime.start.p0(ptr %t)
  call void @compute(ptr %t, ptr %v)
  %len = load i64, ptr %length
  %cap = load i64, ptr %v
  %full = icmp eq i64 %len, %cap
  br i1 %full, label %grow, label %push
grow:
  call void @_ZN5alloc7raw_vec8grow_oneE(ptr %v)
  br label %push
push:
  %buffer = load ptr, ptr %pointer
  %end = getelementptr [4096 x i8], ptr %buffer, i64 %len
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %end, ptr align 8 %t, i64 4096, i1 false)
  %longer = add i64 %len, 1
  store i64 %longer, ptr %length
  %done = icmp eq i64 %longer, 100
  br i1 %done, label %exit, label %loop
exit:
  call void @keep(ptr %v)
  ret void
}

; CHECK-LABEL: @buffer_escapes(
; CHECK-NOT: select
; CHECK: call void @llvm.memcpy
define void @buffer_escapes() {
start:
  %t = alloca [4096 x i8], align 8
  %v = alloca [24 x i8], align 8
  %pointer = getelementptr i8, ptr %v, i64 8
  %length = getelementptr i8, ptr %v, i64 16
  store i64 0, ptr %v
  store ptr inttoptr (i64 8 to ptr), ptr %pointer
  store i64 0, ptr %length
  br label %loop
loop:
  %old = load ptr, ptr %pointer
  call void @keep(ptr %old)
  call void @llvm.lifetime.start.p0(ptr %t)
  call void @make(ptr %t)
  %len = load i64, ptr %length
  %cap = load i64, ptr %v
  %full = icmp eq i64 %len, %cap
  br i1 %full, label %grow, label %push
grow:
  call void @_ZN5alloc7raw_vec8grow_oneE(ptr %v)
  br label %push
push:
  %buffer = load ptr, ptr %pointer
  %end = getelementptr [4096 x i8], ptr %buffer, i64 %len
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %end, ptr align 8 %t, i64 4096, i1 false)
  %longer = add i64 %len, 1
  store i64 %longer, ptr %length
  %done = icmp eq i64 %longer, 100
  br i1 %done, label %exit, label %loop
exit:
  call void @keep(ptr %v)
  ret void
}

; CHECK-LABEL: @cleared_in_between(
; CHECK-NOT: select
; CHECK: call void @llvm.memcpy
define void @cleared_in_between() {
start:
  %t = alloca [4096 x i8], align 8
  %v = alloca [24 x i8], align 8
  %pointer = getelementptr i8, ptr %v, i64 8
  %length = getelementptr i8, ptr %v, i64 16
  store i64 0, ptr %v
  store ptr inttoptr (i64 8 to ptr), ptr %pointer
  store i64 0, ptr %length
  br label %loop
loop:
  call void @llvm.lifetime.start.p0(ptr %t)
  call void @make(ptr %t)
  store i64 0, ptr %length
  %len = load i64, ptr %length
  %cap = load i64, ptr %v
  %full = icmp eq i64 %len, %cap
  br i1 %full, label %grow, label %push
grow:
  call void @_ZN5alloc7raw_vec8grow_oneE(ptr %v)
  br label %push
push:
  %buffer = load ptr, ptr %pointer
  %end = getelementptr [4096 x i8], ptr %buffer, i64 %len
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %end, ptr align 8 %t, i64 4096, i1 false)
  %longer = add i64 %len, 1
  store i64 %longer, ptr %length
  %done = icmp eq i64 %longer, 100
  br i1 %done, label %exit, label %loop
exit:
  call void @keep(ptr %v)
  ret void
}

; CHECK-LABEL: @other_element(
; CHECK-NOT: select
; CHECK: call void @llvm.memcpy
define void @other_element() {
start:
  %t = alloca [4096 x i8], align 8
  %v = alloca [24 x i8], align 8
  %pointer = getelementptr i8, ptr %v, i64 8
  %length = getelementptr i8, ptr %v, i64 16
  store i64 0, ptr %v
  store ptr inttoptr (i64 8 to ptr), ptr %pointer
  store i64 0, ptr %length
  br label %loop
loop:
  %cap.1 = load i64, ptr %length
  call void @llvm.lifetime.start.p0(ptr %t)
  call void @make(ptr %t)
  %len = load i64, ptr %length
  %cap = load i64, ptr %v
  %full = icmp eq i64 %len, %cap
  br i1 %full, label %grow, label %push
grow:
  call void @_ZN5alloc7raw_vec8grow_oneE(ptr %v)
  br label %push
push:
  %buffer = load ptr, ptr %pointer
  %end = getelementptr [4096 x i8], ptr %buffer, i64 %cap.1
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %end, ptr align 8 %t, i64 4096, i1 false)
  %longer = add i64 %len, 1
  store i64 %longer, ptr %length
  %done = icmp eq i64 %longer, 100
  br i1 %done, label %exit, label %loop
exit:
  call void @keep(ptr %v)
  ret void
}

; CHECK-LABEL: @slot_keeps_its_value(
; CHECK-NOT: select
; CHECK: call void @llvm.memcpy
define void @slot_keeps_its_value() {
start:
  %t = alloca [4096 x i8], align 8
  %v = alloca [24 x i8], align 8
  %pointer = getelementptr i8, ptr %v, i64 8
  %length = getelementptr i8, ptr %v, i64 16
  store i64 0, ptr %v
  store ptr inttoptr (i64 8 to ptr), ptr %pointer
  store i64 0, ptr %length
  br label %loop
loop:
  call void @make(ptr %t)
  %len = load i64, ptr %length
  %cap = load i64, ptr %v
  %full = icmp eq i64 %len, %cap
  br i1 %full, label %grow, label %push
grow:
  call void @_ZN5alloc7raw_vec8grow_oneE(ptr %v)
  br label %push
push:
  %buffer = load ptr, ptr %pointer
  %end = getelementptr [4096 x i8], ptr %buffer, i64 %len
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %end, ptr align 8 %t, i64 4096, i1 false)
  %longer = add i64 %len, 1
  store i64 %longer, ptr %length
  %done = icmp eq i64 %longer, 100
  br i1 %done, label %exit, label %loop
exit:
  call void @keep(ptr %v)
  ret void
}

declare i32 @personality(...)
declare void @drop_in_place(ptr)

; The drop stops short of the element.
; CHECK-LABEL: @dropped_on_panic(
; CHECK: select
define void @dropped_on_panic(i64 %i) personality ptr @personality {
start:
  %t = alloca [4096 x i8], align 8
  %v = alloca [24 x i8], align 8
  %pointer = getelementptr i8, ptr %v, i64 8
  %length = getelementptr i8, ptr %v, i64 16
  store i64 0, ptr %v
  store ptr inttoptr (i64 8 to ptr), ptr %pointer
  store i64 0, ptr %length
  br label %loop
loop:
  call void @llvm.lifetime.start.p0(ptr %t)
  invoke void @make(ptr %t) to label %made unwind label %pad
made:
  %len = load i64, ptr %length
  %cap = load i64, ptr %v
  %full = icmp eq i64 %len, %cap
  br i1 %full, label %grow, label %push
grow:
  call void @_ZN5alloc7raw_vec8grow_oneE(ptr %v)
  br label %push
push:
  %buffer = load ptr, ptr %pointer
  %end = getelementptr [4096 x i8], ptr %buffer, i64 %len
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %end, ptr align 8 %t, i64 4096, i1 false)
  %longer = add i64 %len, 1
  store i64 %longer, ptr %length
  %done = icmp eq i64 %longer, 100
  br i1 %done, label %exit, label %loop
pad:
  %panic = landingpad { ptr, i32 } cleanup
  call void @drop_in_place(ptr %v)
  resume { ptr, i32 } %panic
exit:
  call void @keep(ptr %v)
  ret void
}

; This index may be below the length.
; CHECK-LABEL: @live_element_dropped_on_panic(
; CHECK-NOT: select
; CHECK: call void @llvm.memcpy
define void @live_element_dropped_on_panic(i64 %i) personality ptr @personality {
start:
  %t = alloca [4096 x i8], align 8
  %v = alloca [24 x i8], align 8
  %pointer = getelementptr i8, ptr %v, i64 8
  %length = getelementptr i8, ptr %v, i64 16
  store i64 0, ptr %v
  store ptr inttoptr (i64 8 to ptr), ptr %pointer
  store i64 0, ptr %length
  br label %loop
loop:
  call void @llvm.lifetime.start.p0(ptr %t)
  invoke void @make(ptr %t) to label %made unwind label %pad
made:
  %len = and i64 %i, 3
  %cap = load i64, ptr %v
  %full = icmp eq i64 %len, %cap
  br i1 %full, label %grow, label %push
grow:
  call void @_ZN5alloc7raw_vec8grow_oneE(ptr %v)
  br label %push
push:
  %buffer = load ptr, ptr %pointer
  %end = getelementptr [4096 x i8], ptr %buffer, i64 %len
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %end, ptr align 8 %t, i64 4096, i1 false)
  %longer = add i64 %len, 1
  store i64 %longer, ptr %length
  %done = icmp eq i64 %longer, 100
  br i1 %done, label %exit, label %loop
pad:
  %panic = landingpad { ptr, i32 } cleanup
  call void @drop_in_place(ptr %v)
  resume { ptr, i32 } %panic
exit:
  call void @keep(ptr %v)
  ret void
}

; The program goes on, and may make the vector longer.
; CHECK-LABEL: @panic_is_caught(
; CHECK-NOT: select
; CHECK: call void @llvm.memcpy
define void @panic_is_caught(i64 %i) personality ptr @personality {
start:
  %t = alloca [4096 x i8], align 8
  %v = alloca [24 x i8], align 8
  %pointer = getelementptr i8, ptr %v, i64 8
  %length = getelementptr i8, ptr %v, i64 16
  store i64 0, ptr %v
  store ptr inttoptr (i64 8 to ptr), ptr %pointer
  store i64 0, ptr %length
  br label %loop
loop:
  call void @llvm.lifetime.start.p0(ptr %t)
  invoke void @make(ptr %t) to label %made unwind label %pad
made:
  %len = load i64, ptr %length
  %cap = load i64, ptr %v
  %full = icmp eq i64 %len, %cap
  br i1 %full, label %grow, label %push
grow:
  call void @_ZN5alloc7raw_vec8grow_oneE(ptr %v)
  br label %push
push:
  %buffer = load ptr, ptr %pointer
  %end = getelementptr [4096 x i8], ptr %buffer, i64 %len
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %end, ptr align 8 %t, i64 4096, i1 false)
  %longer = add i64 %len, 1
  store i64 %longer, ptr %length
  %done = icmp eq i64 %longer, 100
  br i1 %done, label %exit, label %loop
pad:
  %panic = landingpad { ptr, i32 } catch ptr null
  store i64 %i, ptr %length
  br label %exit
exit:
  call void @keep(ptr %v)
  ret void
}

!llvm.ident = !{!0}
!0 = !{!"rustc version 1.95.0"}
