; RUN: %check memcpyopt
; A value that is built on the stack and copied out is built in its destination, if nobody can tell.

target triple = "x86_64-unknown-linux-gnu"

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @make(ptr captures(none)) nounwind willreturn nosync memory(argmem: write)
declare void @make_or_throw(ptr captures(none))
declare void @make_and_compare(ptr captures(address)) nounwind willreturn nosync memory(argmem: write)

; CHECK-LABEL: @either_branch(
; CHECK: call void @make(ptr %out)
; CHECK: store i64 1, ptr %out, align 1
; CHECK-NOT: memcpy
define void @either_branch(ptr %out, i1 %which) {
  %t = alloca [32 x i8], align 1
  br i1 %which, label %call, label %store
call:
  call void @make(ptr %t)
  br label %done
store:
  store i64 1, ptr %t, align 1
  br label %done
done:
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %t, i64 32, i1 false)
  ret void
}

; CHECK-LABEL: @not_always_copied(
; CHECK: call void @make(ptr %t)
define void @not_always_copied(ptr %out, i1 %wanted) {
  %t = alloca [32 x i8], align 1
  call void @make(ptr %t)
  br i1 %wanted, label %copy, label %done
copy:
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %t, i64 32, i1 false)
  br label %done
done:
  ret void
}

; CHECK-LABEL: @result_dies_on_unwind(
; CHECK: call void @make_or_throw(ptr %out)
; CHECK-NEXT: ret
define void @result_dies_on_unwind(ptr dead_on_unwind noalias writable sret([32 x i8]) align 8 %out) {
  %t = alloca [32 x i8], align 8
  call void @make_or_throw(ptr %t)
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %t, i64 32, i1 false)
  ret void
}

; CHECK-LABEL: @result_seen_on_unwind(
; CHECK: call void @make_or_throw(ptr %t)
define void @result_seen_on_unwind(ptr noalias writable sret([32 x i8]) align 8 %out) {
  %t = alloca [32 x i8], align 8
  call void @make_or_throw(ptr %t)
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %t, i64 32, i1 false)
  ret void
}

; CHECK-LABEL: @destination_may_be_read(
; CHECK: call void @make(ptr %t)
define i8 @destination_may_be_read(ptr %out, ptr %other) {
  %t = alloca [32 x i8], align 1
  call void @make(ptr %t)
  %old = load i8, ptr %other
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %t, i64 32, i1 false)
  ret i8 %old
}

; CHECK-LABEL: @address_compared(
; CHECK: call void @make_and_compare(ptr %t)
define void @address_compared(ptr %out) {
  %t = alloca [32 x i8], align 1
  call void @make_and_compare(ptr %t)
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %t, i64 32, i1 false)
  ret void
}

; CHECK-LABEL: @callee_needs_alignment(
; CHECK: call void @make(ptr %t)
define void @callee_needs_alignment(ptr %out) {
  %t = alloca [32 x i8], align 16
  call void @make(ptr %t)
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %out, ptr %t, i64 32, i1 false)
  ret void
}

; CHECK-LABEL: @half_is_copied(
; CHECK: call void @make(ptr %t)
define void @half_is_copied(ptr %out) {
  %t = alloca [32 x i8], align 1
  call void @make(ptr %t)
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %t, i64 16, i1 false)
  ret void
}

; CHECK-LABEL: @finite_loop(
; CHECK: getelementptr i32, ptr %out
; CHECK: store i32 7, ptr %at, align 2
; CHECK-NOT: memcpy
define void @finite_loop(ptr %out, i64 %n) mustprogress {
entry:
  %t = alloca [8 x i32]
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr i32, ptr %t, i64 %i
  store i32 7, ptr %at
  %next = and i64 %n, 7
  %more = icmp ne i64 %next, %i
  br i1 %more, label %loop, label %done
done:
  call void @llvm.memcpy.p0.p0.i64(ptr align 2 %out, ptr %t, i64 32, i1 false)
  ret void
}

; CHECK-LABEL: @loop_may_be_endless(
; CHECK: store i32 7, ptr %t
define void @loop_may_be_endless(ptr %out, i1 %more) {
  %t = alloca i32
  br label %loop
loop:
  store i32 7, ptr %t
  br i1 %more, label %loop, label %done
done:
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %t, i64 4, i1 false)
  ret void
}

; The slot carries its second half from one destination to the next.
; CHECK-LABEL: @destination_changes(
; CHECK: memcpy{{.*}}ptr %t
define void @destination_changes(ptr %out, i64 %n) mustprogress {
entry:
  %t = alloca [2 x i32]
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %to = getelementptr [2 x i32], ptr %out, i64 %i
  %at = getelementptr i32, ptr %t, i64 %i
  store i32 7, ptr %at
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %t, i64 8, i1 false)
  %next = add i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
