
; The part of the runtime that is for POSIX systems.

declare i32 @pthread_atfork(ptr, ptr, ptr)

define internal i1 @memopt.is.absolute(ptr %path) nounwind {
  %first = load i8, ptr %path
  %is.slash = icmp eq i8 %first, 47
  ret i1 %is.slash
}

; The parent reports what ran before a fork, so the child counts from zero.
define internal void @memopt.reset() nounwind {
entry:
  %first = load i64, ptr @memopt.heading.size
  %size = load i64, ptr @memopt.size
  br label %clear
clear:
  %offset = phi i64 [ %first, %entry ], [ %next, %clear ]
  %counter = getelementptr i8, ptr @memopt.record, i64 %offset
  store atomic i64 0, ptr %counter monotonic, align 8
  %next = add i64 %offset, 8
  %more = icmp ult i64 %next, %size
  br i1 %more, label %clear, label %done
done:
  ret void
}

define internal void @memopt.watch.forks() nounwind {
  %status = call i32 @pthread_atfork(ptr null, ptr null, ptr @memopt.reset)
  ret void
}
