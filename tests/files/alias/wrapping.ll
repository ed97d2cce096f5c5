; RUN: %check early-cse,memcpyopt
; Offsets wrap round a small address space, and a huge constant in an index wraps any.

target datalayout = "e-p:32:32-p1:64:64"

%triple = type { i32, i32, i32 }

; CHECK-LABEL: @stride_in_32_bits(
; CHECK: %v = load
define i32 @stride_in_32_bits(ptr %a, i32 %i, i32 %j) {
  %p = getelementptr inbounds %triple, ptr %a, i32 %j
  store i32 1, ptr %p
  %k = add nsw i32 %i, 357913942
  %q = getelementptr inbounds %triple, ptr %a, i32 %k
  store i32 2, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @stride_in_64_bits(
; CHECK: ret i32 1
define i32 @stride_in_64_bits(ptr addrspace(1) %a, i64 %i, i64 %j) {
  %p = getelementptr inbounds %triple, ptr addrspace(1) %a, i64 %j
  store i32 1, ptr addrspace(1) %p
  %k = add nsw i64 %i, 3
  %q = getelementptr inbounds %triple, ptr addrspace(1) %a, i64 %k, i32 1
  store i32 2, ptr addrspace(1) %q
  %v = load i32, ptr addrspace(1) %p
  ret i32 %v
}

; CHECK-LABEL: @unequal_indices_in_32_bits(
; CHECK: %v = load
define i32 @unequal_indices_in_32_bits(ptr %a, i32 %i, i32 %j) {
  %differ = icmp ne i32 %i, %j
  br i1 %differ, label %then, label %else
then:
  %p = getelementptr inbounds i32, ptr %a, i32 %j
  store i32 1, ptr %p
  %k = add nsw i32 %i, 1073741824
  %q = getelementptr inbounds i32, ptr %a, i32 %k
  store i32 2, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
else:
  ret i32 0
}

; The constants of the indices together pass 2^64.
; CHECK-LABEL: @huge_constants_in_64_bits(
; CHECK: %v = load
define i8 @huge_constants_in_64_bits(ptr addrspace(1) %a, i64 %i, i64 %j) {
  %p = getelementptr inbounds [2147483647 x i8], ptr addrspace(1) %a, i64 %j
  store i8 1, ptr addrspace(1) %p
  %k = add nsw i64 %i, 2147483647
  %q1 = getelementptr inbounds [2147483647 x i8], ptr addrspace(1) %a, i64 %k
  %q2 = getelementptr inbounds [2147483647 x i8], ptr addrspace(1) %q1, i64 %k
  %q3 = getelementptr inbounds [2147483647 x i8], ptr addrspace(1) %q2, i64 %k
  %q4 = getelementptr inbounds [2147483647 x i8], ptr addrspace(1) %q3, i64 %k
  %l = add nsw i64 %j, 8
  %q = getelementptr inbounds [2147483647 x i8], ptr addrspace(1) %q4, i64 %l
  store i8 2, ptr addrspace(1) %q
  %v = load i8, ptr addrspace(1) %p
  ret i8 %v
}

; CHECK-LABEL: @stores_at_both_ends(
; CHECK: store i64 0, ptr %high
; CHECK-NEXT: store i64 0, ptr %low
; CHECK-NEXT: load volatile
define void @stores_at_both_ends(ptr %p) {
  %low = getelementptr i8, ptr %p, i32 -1200000000
  %high = getelementptr i8, ptr %p, i32 1200000000
  %next = getelementptr i8, ptr %p, i32 1200000008
  store i64 0, ptr %high
  store i64 0, ptr %low
  load volatile i64, ptr %high
  store i64 0, ptr %next
  ret void
}
