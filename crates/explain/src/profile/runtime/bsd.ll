
; The part of the runtime that is for macOS and the BSDs.

@memopt.sig.setmask = private constant i32 3

define internal void @memopt.watch.threads() nounwind {
  ret void
}
