; RUN: %check shrink-wrap
; The number of a caught type means something only in the function that has the landing pad.

target triple = "x86_64-unknown-linux-gnu"

@type = external constant ptr

declare void @work()
declare i32 @__gxx_personality_v0(...)
declare i32 @llvm.eh.typeid.for.p0(ptr)

; CHECK-LABEL: define i1 @numbered_early(
; CHECK-NOT: .slow.
; CHECK: landingpad
define i1 @numbered_early(i1 %idle) personality ptr @__gxx_personality_v0 {
entry:
  %number = call i32 @llvm.eh.typeid.for.p0(ptr @type)
  br i1 %idle, label %done, label %slow
slow:
  invoke void @work() to label %done unwind label %pad
pad:
  %caught = landingpad { ptr, i32 } catch ptr @type catch ptr null
  %selector = extractvalue { ptr, i32 } %caught, 1
  %matches = icmp eq i32 %selector, %number
  ret i1 %matches
done:
  ret i1 false
}

; CHECK-LABEL: define i1 @numbered_at_the_pad(
; CHECK: tail call i1 @numbered_at_the_pad.slow.0()
define i1 @numbered_at_the_pad(i1 %idle) personality ptr @__gxx_personality_v0 {
entry:
  br i1 %idle, label %done, label %slow
slow:
  invoke void @work() to label %done unwind label %pad
pad:
  %caught = landingpad { ptr, i32 } catch ptr @type catch ptr null
  %selector = extractvalue { ptr, i32 } %caught, 1
  %number = call i32 @llvm.eh.typeid.for.p0(ptr @type)
  %matches = icmp eq i32 %selector, %number
  ret i1 %matches
done:
  ret i1 false
}
