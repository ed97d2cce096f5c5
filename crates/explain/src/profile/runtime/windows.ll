
; The part of the runtime that is for Windows.

; COFF has no weak thread-local variables, so call paths and lifetimes end at the module's edge.
@memopt.path = internal thread_local global i128 0, align 16
@memopt.clock = internal thread_local global i64 0
@memopt.newest.row = internal thread_local global i64 0
@memopt.newest.size = internal thread_local global i64 0

declare i32 @_getpid()

define internal i32 @memopt.process.id() nounwind {
  %id = call i32 @_getpid()
  ret i32 %id
}

; Whether it starts with a slash of either kind, or with a drive.
define internal i1 @memopt.is.absolute(ptr %path) nounwind {
entry:
  %first = load i8, ptr %path
  switch i8 %first, label %drive [
    i8 0, label %yes
    i8 47, label %yes
    i8 92, label %yes
  ]
drive:
  %after = getelementptr i8, ptr %path, i64 1
  %second = load i8, ptr %after
  %is.colon = icmp eq i8 %second, 58
  ret i1 %is.colon
yes:
  ret i1 true
}

define internal void @memopt.attach() nounwind {
  ret void
}

define internal i1 @memopt.detach() nounwind {
  ret i1 true
}
