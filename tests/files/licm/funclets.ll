; RUN: %check licm
; A call that does not name a funclet may not sink into one. A landing pad asks for nothing.

declare i32 @personality(...)
declare void @may_throw()
declare i32 @pure(i32) nounwind willreturn memory(none)

; CHECK-LABEL: @landing_pad(
; CHECK: give_up:
; CHECK-NEXT: @pure
define i32 @landing_pad(i1 %retry, ptr %out) personality ptr @personality {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %v = call i32 @pure(i32 %i)
  invoke void @may_throw() to label %latch unwind label %unwind
unwind:
  %pad = landingpad { ptr, i32 } catch ptr null
  br i1 %retry, label %latch, label %give_up
latch:
  %next = add i32 %i, 1
  br label %loop
give_up:
  store i32 %v, ptr %out
  ret i32 1
}

; CHECK-LABEL: @funclet(
; CHECK: @pure
; CHECK-NEXT: invoke
define i32 @funclet(i1 %retry, ptr %out) personality ptr @personality {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %v = call i32 @pure(i32 %i)
  invoke void @may_throw() to label %latch unwind label %unwind
unwind:
  %switch = catchswitch within none [label %catch] unwind to caller
catch:
  %pad = catchpad within %switch [ptr null, i32 64, ptr null]
  br i1 %retry, label %again, label %give_up
again:
  catchret from %pad to label %latch
latch:
  %next = add i32 %i, 1
  br label %loop
give_up:
  store i32 %v, ptr %out
  catchret from %pad to label %done
done:
  ret i32 1
}
