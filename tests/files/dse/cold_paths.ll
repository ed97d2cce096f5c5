; RUN: %check memcpyopt,dse
; A copy that only a clean-up needs is made there.

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)
declare ptr @grow()
declare void @drop(ptr)
declare i32 @personality(...)

; CHECK-LABEL: @pushed(
; CHECK-NOT: memcpy
; CHECK: done:
; CHECK-NEXT: memcpy{{.*}}(ptr %end, ptr %key, i64 64
; CHECK: memcpy{{.*}} ptr %value, i64 64
; CHECK: landingpad
; CHECK-DAG: memcpy{{.*}}(ptr %pair, ptr %key, i64 64
; CHECK-DAG: memcpy{{.*}}(ptr %second, ptr %value, i64 64
; CHECK: call void @drop(ptr %pair)
define void @pushed(ptr dead_on_return noalias readonly dereferenceable(64) %key, ptr dead_on_return noalias readonly dereferenceable(64) %value) personality ptr @personality {
  %pair = alloca [128 x i8], align 1
  %second = getelementptr i8, ptr %pair, i64 64
  call void @llvm.memcpy.p0.p0.i64(ptr %pair, ptr %key, i64 64, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %second, ptr %value, i64 64, i1 false)
  %end = invoke ptr @grow() to label %done unwind label %cleanup
done:
  call void @llvm.memcpy.p0.p0.i64(ptr %end, ptr %pair, i64 128, i1 false)
  ret void
cleanup:
  %exception = landingpad { ptr, i32 } cleanup
  call void @drop(ptr %pair)
  resume { ptr, i32 } %exception
}

; CHECK-LABEL: @source_may_change(
; CHECK: memcpy
; CHECK-NEXT: invoke
define void @source_may_change(ptr %value) personality ptr @personality {
  %tmp = alloca [64 x i8], align 1
  call void @llvm.memcpy.p0.p0.i64(ptr %tmp, ptr %value, i64 64, i1 false)
  %end = invoke ptr @grow() to label %done unwind label %cleanup
done:
  ret void
cleanup:
  %exception = landingpad { ptr, i32 } cleanup
  call void @drop(ptr %tmp)
  resume { ptr, i32 } %exception
}

; CHECK-LABEL: @escaped_before(
; CHECK: memcpy
; CHECK-NEXT: invoke
define void @escaped_before(ptr dead_on_return noalias readonly dereferenceable(64) %value) personality ptr @personality {
  %tmp = alloca [64 x i8], align 1
  call void @drop(ptr %tmp)
  call void @llvm.memcpy.p0.p0.i64(ptr %tmp, ptr %value, i64 64, i1 false)
  %end = invoke ptr @grow() to label %done unwind label %cleanup
done:
  ret void
cleanup:
  %exception = landingpad { ptr, i32 } cleanup
  call void @drop(ptr %tmp)
  resume { ptr, i32 } %exception
}

; The handler keeps the address, and the next call may read through it.
; CHECK-LABEL: @retried(
; CHECK: memcpy
; CHECK-NEXT: invoke
define void @retried(ptr dead_on_return noalias readonly dereferenceable(64) %value) personality ptr @personality {
  %tmp = alloca [64 x i8], align 1
  br label %again
again:
  call void @llvm.memcpy.p0.p0.i64(ptr %tmp, ptr %value, i64 64, i1 false)
  %end = invoke ptr @grow() to label %done unwind label %handler
done:
  ret void
handler:
  %exception = landingpad { ptr, i32 } catch ptr null
  call void @drop(ptr %tmp)
  br label %again
}

; CHECK-LABEL: @one_cold_path_after_another(
; CHECK: memcpy
; CHECK-NEXT: invoke
define void @one_cold_path_after_another(ptr dead_on_return noalias readonly dereferenceable(64) %value) personality ptr @personality {
  %tmp = alloca [64 x i8], align 1
  call void @llvm.memcpy.p0.p0.i64(ptr %tmp, ptr %value, i64 64, i1 false)
  %first = invoke ptr @grow() to label %next unwind label %handler
handler:
  %caught = landingpad { ptr, i32 } catch ptr null
  call void @drop(ptr %tmp)
  br label %next
next:
  %second = invoke ptr @grow() to label %done unwind label %cleanup
done:
  ret void
cleanup:
  %exception = landingpad { ptr, i32 } cleanup
  call void @drop(ptr %tmp)
  resume { ptr, i32 } %exception
}

; CHECK-LABEL: @one_element_in_each_iteration(
; CHECK: memcpy
; CHECK-NEXT: invoke
define void @one_element_in_each_iteration(ptr dead_on_return noalias readonly dereferenceable(64) %value) personality ptr @personality {
entry:
  %array = alloca [8 x [64 x i8]], align 1
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %element = getelementptr [64 x i8], ptr %array, i64 %i
  call void @llvm.memcpy.p0.p0.i64(ptr %element, ptr %value, i64 64, i1 false)
  %end = invoke ptr @grow() to label %latch unwind label %cleanup
latch:
  %next = add i64 %i, 1
  %is_last = icmp eq i64 %next, 8
  br i1 %is_last, label %done, label %loop
done:
  ret void
cleanup:
  %exception = landingpad { ptr, i32 } cleanup
  call void @drop(ptr %array)
  resume { ptr, i32 } %exception
}

; CHECK-LABEL: @within_a_moved_value(
; CHECK-NOT: memcpy
; CHECK: landingpad
; CHECK: memcpy
define void @within_a_moved_value(ptr dead_on_return noalias readonly dereferenceable(80) %value) personality ptr @personality {
  %tmp = alloca [64 x i8], align 1
  %source = getelementptr i8, ptr %value, i64 16
  call void @llvm.memcpy.p0.p0.i64(ptr %tmp, ptr %source, i64 64, i1 false)
  %end = invoke ptr @grow() to label %done unwind label %cleanup
done:
  ret void
cleanup:
  %exception = landingpad { ptr, i32 } cleanup
  call void @drop(ptr %tmp)
  resume { ptr, i32 } %exception
}

; In the rest, the call may free the source or protect its page.
; CHECK-LABEL: @within_a_reference(
; CHECK: memcpy
; CHECK-NEXT: invoke
define void @within_a_reference(ptr noalias readonly dereferenceable(80) %value) personality ptr @personality {
  %tmp = alloca [64 x i8], align 1
  %source = getelementptr i8, ptr %value, i64 16
  call void @llvm.memcpy.p0.p0.i64(ptr %tmp, ptr %source, i64 64, i1 false)
  %end = invoke ptr @grow() to label %done unwind label %cleanup
done:
  ret void
cleanup:
  %exception = landingpad { ptr, i32 } cleanup
  call void @drop(ptr %tmp)
  resume { ptr, i32 } %exception
}

; CHECK-LABEL: @anywhere_from_a_reference(
; CHECK: memcpy
; CHECK-NEXT: invoke
define void @anywhere_from_a_reference(ptr noalias readonly dereferenceable(80) %value, i64 %i) personality ptr @personality {
  %tmp = alloca [64 x i8], align 1
  %source = getelementptr i8, ptr %value, i64 %i
  call void @llvm.memcpy.p0.p0.i64(ptr %tmp, ptr %source, i64 64, i1 false)
  %end = invoke ptr @grow() to label %done unwind label %cleanup
done:
  ret void
cleanup:
  %exception = landingpad { ptr, i32 } cleanup
  call void @drop(ptr %tmp)
  resume { ptr, i32 } %exception
}

; CHECK-LABEL: @reference_with_a_guard_page(
; CHECK: memcpy
; CHECK-NEXT: invoke
define void @reference_with_a_guard_page(ptr noalias readonly dereferenceable(8192) %value) personality ptr @personality {
  %tmp = alloca [64 x i8], align 1
  %source = getelementptr i8, ptr %value, i64 4096
  call void @llvm.memcpy.p0.p0.i64(ptr %tmp, ptr %source, i64 64, i1 false)
  %end = invoke ptr @grow() to label %done unwind label %cleanup
done:
  ret void
cleanup:
  %exception = landingpad { ptr, i32 } cleanup
  call void @drop(ptr %tmp)
  resume { ptr, i32 } %exception
}

@mapped = external constant [0 x i8]

; CHECK-LABEL: @declared_constant(
; CHECK: memcpy
; CHECK-NEXT: invoke
define void @declared_constant(i64 %i) personality ptr @personality {
  %tmp = alloca [64 x i8], align 1
  %source = getelementptr i8, ptr @mapped, i64 %i
  call void @llvm.memcpy.p0.p0.i64(ptr %tmp, ptr %source, i64 64, i1 false)
  %end = invoke ptr @grow() to label %done unwind label %cleanup
done:
  ret void
cleanup:
  %exception = landingpad { ptr, i32 } cleanup
  call void @drop(ptr %tmp)
  resume { ptr, i32 } %exception
}
