; RUN: %check shrink-wrap
; A call may be copied to a continuation only if nothing ties it to one place.

target triple = "x86_64-unknown-linux-gnu"

declare void @work()
declare void @llvm.assume(i1)

; CHECK-LABEL: define void @assumes(
; CHECK: tail call void @assumes.slow.0(
define void @assumes(i1 %fast, ptr %p) {
  br i1 %fast, label %done, label %slow
slow:
  call void @llvm.assume(i1 true) [ "align"(ptr %p, i64 8) ]
  call void @work()
  call void @work()
  br label %done
done:
  ret void
}

; CHECK-LABEL: define void @has_bundle(
; CHECK-NOT: has_bundle.slow
define void @has_bundle(i1 %fast, ptr %p) {
  br i1 %fast, label %done, label %slow
slow:
  call void @work() [ "deopt"(ptr %p) ]
  call void @work()
  br label %done
done:
  ret void
}

; CHECK-LABEL: define void @is_unique(
; CHECK-NOT: is_unique.slow
; CHECK: ret void
define void @is_unique(i1 %fast) {
  br i1 %fast, label %done, label %slow
slow:
  call void @work() noduplicate
  call void @work()
  br label %done
done:
  ret void
}

declare ptr @llvm.swift.async.context.addr()

; CHECK-LABEL: define void @names_its_context(
; CHECK-NOT: slow.0
; CHECK: @llvm.swift.async.context.addr()
define void @names_its_context(i1 %fast, ptr swiftasync %context) {
  br i1 %fast, label %done, label %slow
slow:
  call void @work()
  call void @work()
  %slot = call ptr @llvm.swift.async.context.addr()
  store ptr null, ptr %slot
  br label %done
done:
  ret void
}
