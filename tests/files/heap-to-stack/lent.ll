; RUN: %check heap-to-stack
; RUN: memopt --passes=heap-to-stack -stats %s -o /dev/null 2>&1 | FileCheck %s --check-prefix=STATS
; Rust's `&T` lets a callee keep a pointer for reading. That is safe if the block is freed on every way out.

; STATS-DAG: 4 heap-to-stack - blocks left: lent to unknown code, and may not be freed
; STATS-DAG: 1 heap-to-stack - blocks left: unknown code may keep or free them

declare ptr @malloc(i64) nounwind
declare ptr @calloc(i64, i64) nounwind
declare ptr @realloc(ptr, i64) nounwind
declare void @free(ptr) nounwind
declare void @use(ptr captures(none)) nofree nounwind
declare void @borrow(ptr readonly captures(address, read_provenance)) nocallback
declare void @borrow_mut(ptr) nocallback
declare void @other() nounwind nocallback
declare i32 @rust_eh_personality(...)

define internal void @drop(ptr %vec) nounwind {
  %capacity = load i64, ptr %vec
  %is_empty = icmp eq i64 %capacity, 0
  br i1 %is_empty, label %done, label %free
free:
  %pointer = getelementptr i8, ptr %vec, i64 8
  %p = load ptr, ptr %pointer
  call void @free(ptr %p)
  br label %done
done:
  ret void
}

; Any later call may read the buffer, so none is `tail`.
; CHECK-LABEL: @dropped(
; CHECK: align 16
; CHECK: {{^ *}}call void @other()
define void @dropped(i64 %n, i64 %other) personality ptr @rust_eh_personality {
start:
  %vec = alloca [2 x i64]
  %pointer = getelementptr i8, ptr %vec, i64 8
  %is_empty = icmp eq i64 %n, 0
  br i1 %is_empty, label %built, label %allocate
allocate:
  %block = call ptr @malloc(i64 %n)
  br label %built
built:
  %p = phi ptr [ inttoptr (i64 1 to ptr), %start ], [ %block, %allocate ]
  store i64 %n, ptr %vec
  store ptr %p, ptr %pointer
  invoke void @borrow(ptr %p) to label %done unwind label %cleanup
done:
  tail call void @other()
  call void @drop(ptr %vec)
  ret void
cleanup:
  %e = landingpad { ptr, i32 } cleanup
  call void @drop(ptr %vec)
  resume { ptr, i32 } %e
}

; CHECK-LABEL: @leaked_on_unwinding(
; CHECK-NOT: align 16
define void @leaked_on_unwinding(i64 %n, i64 %other) personality ptr @rust_eh_personality {
start:
  %vec = alloca [2 x i64]
  %pointer = getelementptr i8, ptr %vec, i64 8
  %is_empty = icmp eq i64 %n, 0
  br i1 %is_empty, label %built, label %allocate
allocate:
  %block = call ptr @malloc(i64 %n)
  br label %built
built:
  %p = phi ptr [ inttoptr (i64 1 to ptr), %start ], [ %block, %allocate ]
  store i64 %n, ptr %vec
  store ptr %p, ptr %pointer
  invoke void @borrow(ptr %p) to label %done unwind label %cleanup
done:
  tail call void @other()
  call void @drop(ptr %vec)
  ret void
cleanup:
  %e = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %e
}

; CHECK-LABEL: @capacity_may_be_zero(
; CHECK-NOT: align 16
define void @capacity_may_be_zero(i64 %n, i64 %other) personality ptr @rust_eh_personality {
start:
  %vec = alloca [2 x i64]
  %pointer = getelementptr i8, ptr %vec, i64 8
  %is_empty = icmp eq i64 %n, 0
  br i1 %is_empty, label %built, label %allocate
allocate:
  %block = call ptr @malloc(i64 %n)
  br label %built
built:
  %p = phi ptr [ inttoptr (i64 1 to ptr), %start ], [ %block, %allocate ]
  store i64 %other, ptr %vec
  store ptr %p, ptr %pointer
  invoke void @borrow(ptr %p) to label %done unwind label %cleanup
done:
  tail call void @other()
  call void @drop(ptr %vec)
  ret void
cleanup:
  %e = landingpad { ptr, i32 } cleanup
  call void @drop(ptr %vec)
  resume { ptr, i32 } %e
}

; CHECK-LABEL: @lent_for_writing(
; CHECK-NOT: align 16
define void @lent_for_writing(i64 %n, i64 %other) personality ptr @rust_eh_personality {
start:
  %vec = alloca [2 x i64]
  %pointer = getelementptr i8, ptr %vec, i64 8
  %is_empty = icmp eq i64 %n, 0
  br i1 %is_empty, label %built, label %allocate
allocate:
  %block = call ptr @malloc(i64 %n)
  br label %built
built:
  %p = phi ptr [ inttoptr (i64 1 to ptr), %start ], [ %block, %allocate ]
  store i64 %n, ptr %vec
  store ptr %p, ptr %pointer
  invoke void @borrow_mut(ptr %p) to label %done unwind label %cleanup
done:
  tail call void @other()
  call void @drop(ptr %vec)
  ret void
cleanup:
  %e = landingpad { ptr, i32 } cleanup
  call void @drop(ptr %vec)
  resume { ptr, i32 } %e
}

; CHECK-LABEL: @forgotten_on_one_path(
; CHECK-NOT: align 16
define void @forgotten_on_one_path(i1 %c) {
  %p = call ptr @malloc(i64 16)
  call void @borrow(ptr %p) nounwind
  br i1 %c, label %done, label %free
free:
  call void @free(ptr %p)
  br label %done
done:
  ret void
}

; CHECK-LABEL: @only_the_last_is_freed(
; CHECK-NOT: align 16
define void @only_the_last_is_freed() {
start:
  br label %loop
loop:
  %p = call ptr @malloc(i64 16)
  call void @borrow(ptr %p) nounwind
  %again = load i1, ptr %p
  br i1 %again, label %loop, label %done
done:
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: !llvm.ident
!llvm.ident = !{!0}
!0 = !{!"rustc version 1.95.0"}
