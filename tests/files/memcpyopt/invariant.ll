; RUN: %check memcpyopt
; A copy that writes the same bytes on every trip moves before the loop.

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)
declare void @may_throw() memory(none)

; CHECK-LABEL: @read_afterwards(
; CHECK: memcpy
; CHECK: loop:
; CHECK-NOT: memcpy
define void @read_afterwards(ptr %to, ptr %from, ptr noalias %out, i64 %n, i1 %c) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 64, i1 false)
  %v = load i8, ptr %to
  store i8 %v, ptr %out
  br label %latch
latch:
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @read_before(
; CHECK: loop:
; CHECK: call void @llvm.mem
define void @read_before(ptr %to, ptr %from, ptr noalias %out, i64 %n, i1 %c) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %v = load i8, ptr %to
  store i8 %v, ptr %out
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 64, i1 false)
  br label %latch
latch:
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @source_changes(
; CHECK: loop:
; CHECK: call void @llvm.mem
define void @source_changes(ptr %to, ptr %from, ptr noalias %out, i64 %n, i1 %c) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 64, i1 false)
  store i64 %i, ptr %from
  br label %latch
latch:
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @conditional(
; CHECK: loop:
; CHECK: call void @llvm.mem
define void @conditional(ptr %to, ptr %from, ptr noalias %out, i64 %n, i1 %c) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  br i1 %c, label %copy, label %latch
copy:
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 64, i1 false)
  br label %latch
latch:
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @may_not_be_reached(
; CHECK: loop:
; CHECK: call void @llvm.mem
define void @may_not_be_reached(ptr %to, ptr %from, ptr noalias %out, i64 %n, i1 %c) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  call void @may_throw()
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 64, i1 false)
  br label %latch
latch:
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @ends_may_overlap(
; CHECK: loop:
; CHECK: call void @llvm.mem
define void @ends_may_overlap(ptr %to, ptr %from, ptr noalias %out, i64 %n, i1 %c) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  call void @llvm.memmove.p0.p0.i64(ptr %to, ptr %from, i64 64, i1 false)
  br label %latch
latch:
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
