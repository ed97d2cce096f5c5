; RUN: sed s/TARGET/x86_64/ %s | memopt --strict --verify-each --passes=sink-addr - | grep -v '^;' | FileCheck %s --check-prefixes=CHECK,X86
; RUN: sed s/TARGET/aarch64/ %s | memopt --strict --verify-each --passes=sink-addr - | grep -v '^;' | FileCheck %s --check-prefixes=CHECK,ARM
; RUN: sed s/TARGET/riscv64/ %s | memopt --strict --verify-each --passes=sink-addr - | grep -v '^;' | FileCheck %s --check-prefixes=CHECK,RISCV
; RUN: sed s/TARGET/nvptx64/ %s | memopt --strict --verify-each --passes=sink-addr - | grep -v '^;' | FileCheck %s --check-prefixes=CHECK,PTX

target triple = "TARGET"

declare void @opaque()

; CHECK-LABEL: @small_offset(
; CHECK: join:
; X86-NEXT: phi {{.*}} [ %{{[ai]}}, %left ]
; ARM-NEXT: phi {{.*}} [ %{{[ai]}}, %left ]
; RISCV-NEXT: phi {{.*}} [ %{{[ai]}}, %left ]
; PTX-NEXT: phi {{.*}} [ %{{[ai]}}, %left ]
define i32 @small_offset(i1 %c, ptr %a, ptr %b) {
  br i1 %c, label %left, label %right
left:
  %p = getelementptr inbounds i8, ptr %a, i64 -8
  br label %join
right:
  %q = getelementptr inbounds i8, ptr %b, i64 -8
  br label %join
join:
  %r = phi ptr [ %p, %left ], [ %q, %right ]
  %v = load i32, ptr %r
  ret i32 %v
}

; CHECK-LABEL: @offset_in_elements(
; CHECK: join:
; X86-NEXT: phi {{.*}} [ %{{[ai]}}, %left ]
; ARM-NEXT: phi {{.*}} [ %{{[ai]}}, %left ]
; RISCV-NEXT: %r = phi
; PTX-NEXT: phi {{.*}} [ %{{[ai]}}, %left ]
define i32 @offset_in_elements(i1 %c, ptr %a, ptr %b) {
  br i1 %c, label %left, label %right
left:
  %p = getelementptr inbounds i8, ptr %a, i64 4000
  br label %join
right:
  %q = getelementptr inbounds i8, ptr %b, i64 4000
  br label %join
join:
  %r = phi ptr [ %p, %left ], [ %q, %right ]
  %v = load i32, ptr %r
  ret i32 %v
}

; CHECK-LABEL: @odd_offset(
; CHECK: join:
; X86-NEXT: phi {{.*}} [ %{{[ai]}}, %left ]
; ARM-NEXT: %r = phi
; RISCV-NEXT: phi {{.*}} [ %{{[ai]}}, %left ]
; PTX-NEXT: phi {{.*}} [ %{{[ai]}}, %left ]
define i32 @odd_offset(i1 %c, ptr %a, ptr %b) {
  br i1 %c, label %left, label %right
left:
  %p = getelementptr inbounds i8, ptr %a, i64 1001
  br label %join
right:
  %q = getelementptr inbounds i8, ptr %b, i64 1001
  br label %join
join:
  %r = phi ptr [ %p, %left ], [ %q, %right ]
  %v = load i32, ptr %r
  ret i32 %v
}

; CHECK-LABEL: @huge_offset(
; CHECK: join:
; X86-NEXT: %r = phi
; ARM-NEXT: %r = phi
; RISCV-NEXT: %r = phi
; PTX-NEXT: %r = phi
define i32 @huge_offset(i1 %c, ptr %a, ptr %b) {
  br i1 %c, label %left, label %right
left:
  %p = getelementptr inbounds i8, ptr %a, i64 2147483648
  br label %join
right:
  %q = getelementptr inbounds i8, ptr %b, i64 2147483648
  br label %join
join:
  %r = phi ptr [ %p, %left ], [ %q, %right ]
  %v = load i32, ptr %r
  ret i32 %v
}

; CHECK-LABEL: @acquire(
; CHECK: join:
; X86-NEXT: phi {{.*}} [ %{{[ai]}}, %left ]
; ARM-NEXT: %r = phi
; RISCV-NEXT: %r = phi
; PTX-NEXT: phi {{.*}} [ %{{[ai]}}, %left ]
define i32 @acquire(i1 %c, ptr %a, ptr %b) {
  br i1 %c, label %left, label %right
left:
  %p = getelementptr inbounds i8, ptr %a, i64 8
  br label %join
right:
  %q = getelementptr inbounds i8, ptr %b, i64 8
  br label %join
join:
  %r = phi ptr [ %p, %left ], [ %q, %right ]
  %v = load atomic i32, ptr %r acquire, align 4
  ret i32 %v
}

; CHECK-LABEL: @index_of_the_accessed_size(
; CHECK: join:
; X86-NEXT: phi {{.*}} [ %{{[ai]}}, %left ]
; ARM-NEXT: phi {{.*}} [ %{{[ai]}}, %left ]
; RISCV-NEXT: %r = phi
; PTX-NEXT: %r = phi
define i32 @index_of_the_accessed_size(i1 %c, ptr %a, i64 %i, i64 %j) {
  br i1 %c, label %left, label %right
left:
  %p = getelementptr inbounds i32, ptr %a, i64 %i
  br label %join
right:
  %q = getelementptr inbounds i32, ptr %a, i64 %j
  br label %join
join:
  %r = phi ptr [ %p, %left ], [ %q, %right ]
  %v = load i32, ptr %r
  ret i32 %v
}

; CHECK-LABEL: @index_of_another_size(
; CHECK: join:
; X86-NEXT: phi {{.*}} [ %{{[ai]}}, %left ]
; ARM-NEXT: %r = phi
; RISCV-NEXT: %r = phi
; PTX-NEXT: %r = phi
define i32 @index_of_another_size(i1 %c, ptr %a, i64 %i, i64 %j) {
  br i1 %c, label %left, label %right
left:
  %p = getelementptr inbounds i64, ptr %a, i64 %i
  br label %join
right:
  %q = getelementptr inbounds i64, ptr %a, i64 %j
  br label %join
join:
  %r = phi ptr [ %p, %left ], [ %q, %right ]
  %v = load i32, ptr %r
  ret i32 %v
}

; CHECK-LABEL: @index_across_a_call(
; CHECK: join:
; X86-NEXT: %r = phi
; ARM-NEXT: %r = phi
; RISCV-NEXT: %r = phi
; PTX-NEXT: %r = phi
define i32 @index_across_a_call(i1 %c, ptr %a, i64 %i, i64 %j) {
  br i1 %c, label %left, label %right
left:
  %p = getelementptr inbounds i32, ptr %a, i64 %i
  br label %join
right:
  %q = getelementptr inbounds i32, ptr %a, i64 %j
  br label %join
join:
  %r = phi ptr [ %p, %left ], [ %q, %right ]
  call void @opaque()
  %v = load i32, ptr %r
  ret i32 %v
}

; CHECK-LABEL: @call_after_the_address(
; CHECK: join:
; X86-NEXT: %r = phi
; ARM-NEXT: %r = phi
; RISCV-NEXT: %r = phi
; PTX-NEXT: phi {{.*}} [ %{{[ai]}}, %left ]
define i32 @call_after_the_address(i1 %c, ptr %a, ptr %b) {
  br i1 %c, label %left, label %right
left:
  %p = getelementptr inbounds i8, ptr %a, i64 8
  call void @opaque()
  br label %join
right:
  %q = getelementptr inbounds i8, ptr %b, i64 8
  br label %join
join:
  %r = phi ptr [ %p, %left ], [ %q, %right ]
  %v = load i32, ptr %r
  ret i32 %v
}

; CHECK-LABEL: @call_before_the_address(
; CHECK: join:
; X86-NEXT: phi {{.*}} [ %{{[ai]}}, %left ]
; ARM-NEXT: phi {{.*}} [ %{{[ai]}}, %left ]
; RISCV-NEXT: phi {{.*}} [ %{{[ai]}}, %left ]
; PTX-NEXT: phi {{.*}} [ %{{[ai]}}, %left ]
define i32 @call_before_the_address(i1 %c, ptr %a, ptr %b) {
  br i1 %c, label %left, label %right
left:
  call void @opaque()
  %p = getelementptr inbounds i8, ptr %a, i64 8
  br label %join
right:
  %q = getelementptr inbounds i8, ptr %b, i64 8
  br label %join
join:
  %r = phi ptr [ %p, %left ], [ %q, %right ]
  %v = load i32, ptr %r
  ret i32 %v
}
