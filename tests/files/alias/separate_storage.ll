; RUN: %check gvn,licm
; What is based on one of two separate pointers misses what is based on the other, once the assumption has run.

declare void @llvm.assume(i1)
declare void @may_exit() memory(none)

; CHECK-LABEL: @assumed(
; CHECK: ret i32 1
define i32 @assumed(ptr %a, ptr %b, i64 %i) {
  call void @llvm.assume(i1 true) [ "separate_storage"(ptr %a, ptr %b) ]
  %q = getelementptr i32, ptr %b, i64 %i
  store i32 1, ptr %a, align 4
  store i32 2, ptr %q, align 4
  %v = load i32, ptr %a, align 4
  ret i32 %v
}

; CHECK-LABEL: @second_bundle(
; CHECK: ret i32 1
define i32 @second_bundle(ptr %a, ptr %b, ptr %c) {
  call void @llvm.assume(i1 true) [ "separate_storage"(ptr %c, ptr %a), "separate_storage"(ptr %a, ptr %b) ]
  store i32 1, ptr %b, align 4
  store i32 2, ptr %a, align 4
  %v = load i32, ptr %b, align 4
  ret i32 %v
}

; CHECK-LABEL: @across_two_bundles(
; CHECK: ret i32 %v
define i32 @across_two_bundles(ptr %a, ptr %b, ptr %c) {
  call void @llvm.assume(i1 true) [ "separate_storage"(ptr %c, ptr %a), "separate_storage"(ptr %a, ptr %b) ]
  store i32 1, ptr %b, align 4
  store i32 2, ptr %c, align 4
  %v = load i32, ptr %b, align 4
  ret i32 %v
}

; CHECK-LABEL: @other_bundles(
; CHECK: ret i32 %v
define i32 @other_bundles(ptr %a, ptr %b) {
  call void @llvm.assume(i1 true) [ "nonnull"(ptr %a), "nonnull"(ptr %b) ]
  store i32 1, ptr %a, align 4
  store i32 2, ptr %b, align 4
  %v = load i32, ptr %a, align 4
  ret i32 %v
}

; CHECK-LABEL: @on_one_path(
; CHECK: ret i32 %v
define i32 @on_one_path(ptr %a, ptr %b, i1 %c) {
  br i1 %c, label %then, label %join
then:
  call void @llvm.assume(i1 true) [ "separate_storage"(ptr %a, ptr %b) ]
  br label %join
join:
  store i32 1, ptr %a, align 4
  store i32 2, ptr %b, align 4
  %v = load i32, ptr %a, align 4
  ret i32 %v
}

; CHECK-LABEL: @assumed_too_late(
; CHECK: ret i32 %v
define i32 @assumed_too_late(ptr %a, ptr %b) {
  store i32 1, ptr %a, align 4
  store i32 2, ptr %b, align 4
  %v = load i32, ptr %a, align 4
  call void @may_exit()
  call void @llvm.assume(i1 true) [ "separate_storage"(ptr %a, ptr %b) ]
  ret i32 %v
}

; CHECK-LABEL: @either_pointer(
; CHECK: ret i32 %v
define i32 @either_pointer(ptr %a, ptr %b, i1 %c) {
  call void @llvm.assume(i1 true) [ "separate_storage"(ptr %a, ptr %b) ]
  %q = select i1 %c, ptr %a, ptr %b
  store i32 1, ptr %a, align 4
  store i32 2, ptr %q, align 4
  %v = load i32, ptr %a, align 4
  ret i32 %v
}

; CHECK-LABEL: @walked_in_a_loop(
; CHECK: ret i32 1
define i32 @walked_in_a_loop(ptr %a, ptr %b, ptr %end) {
entry:
  call void @llvm.assume(i1 true) [ "separate_storage"(ptr %a, ptr %b) ]
  store i32 1, ptr %a
  br label %loop
loop:
  %q = phi ptr [ %b, %entry ], [ %next, %loop ]
  store i32 2, ptr %q
  %next = getelementptr i8, ptr %q, i64 4
  %more = icmp ne ptr %next, %end
  br i1 %more, label %loop, label %exit
exit:
  %v = load i32, ptr %a
  ret i32 %v
}

; The next iteration's `%b` may be this one's `%a`.
; RUN: %check dse --check-prefix=DSE
; DSE-LABEL: @new_pair_in_each_iteration(
; DSE: store i32 1, ptr %a
define void @new_pair_in_each_iteration(ptr noalias %table) {
entry:
  br label %loop
loop:
  %at = phi ptr [ %table, %entry ], [ %second, %loop ]
  %second = getelementptr i8, ptr %at, i64 8
  %a = load ptr, ptr %second
  %b = load ptr, ptr %at
  call void @llvm.assume(i1 true) [ "separate_storage"(ptr %a, ptr %b) ]
  %v = load i32, ptr %b
  store i32 1, ptr %a
  %more = icmp ne i32 %v, 0
  br i1 %more, label %loop, label %exit
exit:
  store i32 2, ptr %a
  ret void
}
