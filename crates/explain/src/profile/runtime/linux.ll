
; The part of the runtime that is for Linux.

@memopt.sig.setmask = private constant i32 2

; glibc 2.32 and later clear this before they start a second thread.
@__libc_single_threaded = extern_weak global i8
@memopt.never = private constant i8 0
@memopt.is.alone = internal global ptr @memopt.never

define internal void @memopt.watch.threads() nounwind {
  %is.missing = icmp eq ptr @__libc_single_threaded, null
  %flag = select i1 %is.missing, ptr @memopt.never, ptr @__libc_single_threaded
  store ptr %flag, ptr @memopt.is.alone
  ret void
}
