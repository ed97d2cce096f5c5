
; The part of the runtime that is for Windows.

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

define internal void @memopt.watch.forks() nounwind {
  ret void
}
