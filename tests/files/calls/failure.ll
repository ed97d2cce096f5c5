; RUN: %check gvn,memcpyopt,dse
; What a callee does on its way to an exception or an exit does not reach the code after the call.

@seen = global i32 0
@record = global [8 x i64] zeroinitializer

declare void @fail() noreturn
declare void @report(i64)
declare i32 @personality(...)

define void @check(i1 %bad) {
  br i1 %bad, label %failure, label %exit
failure:
  call void @fail()
  unreachable
exit:
  ret void
}

; CHECK-LABEL: @after_a_return(
; CHECK: ret i32 7
define i32 @after_a_return(i1 %bad) {
  store i32 7, ptr @seen
  call void @check(i1 %bad)
  %v = load i32, ptr @seen
  ret i32 %v
}

; CHECK-LABEL: @failure_may_read(
; CHECK-NEXT: store i32 7
define void @failure_may_read(i1 %bad) {
  store i32 7, ptr @seen
  call void @check(i1 %bad) nounwind
  store i32 8, ptr @seen
  ret void
}

; CHECK-LABEL: @in_a_landing_pad(
; CHECK: ret i32 %v
define i32 @in_a_landing_pad(i1 %bad) personality ptr @personality {
  store i32 7, ptr @seen
  invoke void @check(i1 %bad) to label %exit unwind label %pad
pad:
  landingpad { ptr, i32 } catch ptr null
  %v = load i32, ptr @seen
  ret i32 %v
exit:
  ret i32 0
}

define void @catches(i1 %bad) personality ptr @personality {
  invoke void @check(i1 %bad) to label %exit unwind label %pad
pad:
  landingpad { ptr, i32 } catch ptr null
  br label %exit
exit:
  ret void
}

; CHECK-LABEL: @caught_on_the_way(
; CHECK: ret i32 %v
define i32 @caught_on_the_way(i1 %bad) {
  store i32 7, ptr @seen
  call void @catches(i1 %bad)
  %v = load i32, ptr @seen
  ret i32 %v
}

define i64 @first_or_fail(ptr noalias %p, i1 %bad) {
  %v = load i64, ptr %p
  br i1 %bad, label %failure, label %exit
failure:
  call void @report(i64 0)
  call void @report(i64 %v)
  call void @fail()
  unreachable
exit:
  ret i64 %v
}

; The failure may write the original while the callee counts on its argument staying the same.
; CHECK-LABEL: @copy_outlasts_the_failure(
; CHECK: call i64 @first_or_fail(ptr %copy
define i64 @copy_outlasts_the_failure(i1 %bad) {
  %copy = alloca [8 x i64], align 1
  call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr @record, i64 64, i1 false)
  %v = call i64 @first_or_fail(ptr %copy, i1 %bad)
  ret i64 %v
}
