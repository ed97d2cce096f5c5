; RUN: %check sink-addr

target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: @same_base(
; CHECK-NOT: phi
; CHECK: join:
; CHECK-NEXT: [[P:%.+]] = getelementptr i8, ptr %a, i64 16
; CHECK-NEXT: load i32, ptr [[P]]
define i32 @same_base(i1 %c, ptr %a) {
  br i1 %c, label %left, label %right
left:
  %p = getelementptr inbounds i8, ptr %a, i64 16
  br label %join
right:
  %q = getelementptr inbounds i32, ptr %a, i64 4
  br label %join
join:
  %r = phi ptr [ %p, %left ], [ %q, %right ]
  %v = load i32, ptr %r
  ret i32 %v
}

; CHECK-LABEL: @two_bases_and_a_store_in_one_arm(
; CHECK: store i32 0, ptr %p
; CHECK-NOT: getelementptr
; CHECK: [[BASE:%.+]] = phi ptr [ %a, %left ], [ %b, %right ]
; CHECK-NEXT: [[P:%.+]] = getelementptr i8, ptr [[BASE]], i64 16
; CHECK-NEXT: load i32, ptr [[P]]
define i32 @two_bases_and_a_store_in_one_arm(i1 %c, ptr %a, ptr %b) {
  br i1 %c, label %left, label %right
left:
  %p = getelementptr inbounds i8, ptr %a, i64 16
  store i32 0, ptr %p
  br label %join
right:
  %q = getelementptr inbounds i8, ptr %b, i64 16
  br label %join
join:
  %r = phi ptr [ %p, %left ], [ %q, %right ]
  %v = load i32, ptr %r
  ret i32 %v
}

; CHECK-LABEL: @two_offsets(
; CHECK: %r = phi ptr [ %p, %left ], [ %q, %right ]
define i32 @two_offsets(i1 %c, ptr %a, ptr %b) {
  br i1 %c, label %left, label %right
left:
  %p = getelementptr inbounds i8, ptr %a, i64 16
  br label %join
right:
  %q = getelementptr inbounds i8, ptr %b, i64 20
  br label %join
join:
  %r = phi ptr [ %p, %left ], [ %q, %right ]
  %v = load i32, ptr %r
  ret i32 %v
}

; CHECK-LABEL: @two_indices(
; CHECK: [[I:%.+]] = phi i64 [ %i, %left ], [ %j, %right ]
; CHECK-NEXT: getelementptr [4 x i8], ptr %a, i64 [[I]]
define i32 @two_indices(i1 %c, ptr %a, i64 %i, i64 %j) {
  br i1 %c, label %left, label %right
left:
  %p = getelementptr inbounds i32, ptr %a, i64 %i
  br label %join
right:
  %q = getelementptr inbounds float, ptr %a, i64 %j
  br label %join
join:
  %r = phi ptr [ %p, %left ], [ %q, %right ]
  %v = load i32, ptr %r
  ret i32 %v
}

; CHECK-LABEL: @two_bases_with_one_index(
; CHECK: [[BASE:%.+]] = phi ptr [ %a, %left ], [ %b, %right ]
; CHECK-NEXT: getelementptr [4 x i8], ptr [[BASE]], i64 %i
define i32 @two_bases_with_one_index(i1 %c, ptr %a, ptr %b, i64 %i) {
  br i1 %c, label %left, label %right
left:
  %p = getelementptr inbounds i32, ptr %a, i64 %i
  br label %join
right:
  %q = getelementptr inbounds i32, ptr %b, i64 %i
  br label %join
join:
  %r = phi ptr [ %p, %left ], [ %q, %right ]
  %v = load i32, ptr %r
  ret i32 %v
}

; CHECK-LABEL: @two_scales(
; CHECK: %r = phi ptr [ %p, %left ], [ %q, %right ]
define i32 @two_scales(i1 %c, ptr %a, i64 %i, i64 %j) {
  br i1 %c, label %left, label %right
left:
  %p = getelementptr inbounds i32, ptr %a, i64 %i
  br label %join
right:
  %q = getelementptr inbounds i64, ptr %a, i64 %j
  br label %join
join:
  %r = phi ptr [ %p, %left ], [ %q, %right ]
  %v = load i32, ptr %r
  ret i32 %v
}

; CHECK-LABEL: @two_bases_and_two_indices(
; CHECK: %r = phi ptr [ %p, %left ], [ %q, %right ]
define i32 @two_bases_and_two_indices(i1 %c, ptr %a, ptr %b, i64 %i, i64 %j) {
  br i1 %c, label %left, label %right
left:
  %p = getelementptr inbounds i32, ptr %a, i64 %i
  br label %join
right:
  %q = getelementptr inbounds i32, ptr %b, i64 %j
  br label %join
join:
  %r = phi ptr [ %p, %left ], [ %q, %right ]
  %v = load i32, ptr %r
  ret i32 %v
}

; CHECK-LABEL: @an_offset_after_unlike_indices(
; CHECK: [[BASE:%.+]] = phi ptr [ %x, %left ], [ %b, %right ]
; CHECK-NEXT: getelementptr i8, ptr [[BASE]], i64 8
define i32 @an_offset_after_unlike_indices(i1 %c, ptr %a, ptr %b, i64 %i) {
  br i1 %c, label %left, label %right
left:
  %x = getelementptr inbounds i32, ptr %a, i64 %i
  %p = getelementptr inbounds i8, ptr %x, i64 8
  br label %join
right:
  %q = getelementptr inbounds i8, ptr %b, i64 8
  br label %join
join:
  %r = phi ptr [ %p, %left ], [ %q, %right ]
  %v = load i32, ptr %r
  ret i32 %v
}

; CHECK-LABEL: @several_offsets(
; CHECK: [[BASE:%.+]] = phi ptr [ %a, %left ], [ %b, %right ]
; CHECK-NEXT: [[P:%.+]] = getelementptr i8, ptr [[BASE]], i64 16
; CHECK-NEXT: %s = getelementptr inbounds i8, ptr [[P]], i64 4
define i32 @several_offsets(i1 %c, ptr %a, ptr %b) {
  br i1 %c, label %left, label %right
left:
  %p = getelementptr inbounds i8, ptr %a, i64 16
  br label %join
right:
  %q = getelementptr inbounds i8, ptr %b, i64 16
  br label %join
join:
  %r = phi ptr [ %p, %left ], [ %q, %right ]
  %s = getelementptr inbounds i8, ptr %r, i64 4
  store i32 0, ptr %s
  %v = load i32, ptr %r
  ret i32 %v
}

; CHECK-LABEL: @the_address_is_stored(
; CHECK: %r = phi ptr [ %p, %left ], [ %q, %right ]
define i32 @the_address_is_stored(i1 %c, ptr %a, ptr %b) {
  br i1 %c, label %left, label %right
left:
  %p = getelementptr inbounds i8, ptr %a, i64 16
  br label %join
right:
  %q = getelementptr inbounds i8, ptr %b, i64 16
  br label %join
join:
  %r = phi ptr [ %p, %left ], [ %q, %right ]
  store ptr %r, ptr %a
  %v = load i32, ptr %r
  ret i32 %v
}

; CHECK-LABEL: @an_arm_needs_its_address(
; CHECK: %r = phi ptr [ %p, %left ], [ %q, %right ]
define i32 @an_arm_needs_its_address(i1 %c, ptr %a, ptr %b) {
  br i1 %c, label %left, label %right
left:
  %p = getelementptr inbounds i8, ptr %a, i64 16
  store ptr %p, ptr %b
  br label %join
right:
  %q = getelementptr inbounds i8, ptr %b, i64 16
  br label %join
join:
  %r = phi ptr [ %p, %left ], [ %q, %right ]
  %v = load i32, ptr %r
  ret i32 %v
}

; CHECK-LABEL: @behind_casts(
; CHECK: [[BASE:%.+]] = phi ptr addrspace(3) [ %a, %left ], [ %b, %right ]
; CHECK-NEXT: [[P:%.+]] = getelementptr i8, ptr addrspace(3) [[BASE]], i64 16
; CHECK-NEXT: addrspacecast ptr addrspace(3) [[P]] to ptr
define i32 @behind_casts(i1 %c, ptr addrspace(3) %a, ptr addrspace(3) %b) {
  br i1 %c, label %left, label %right
left:
  %p0 = getelementptr i8, ptr addrspace(3) %a, i64 16
  %p = addrspacecast ptr addrspace(3) %p0 to ptr
  br label %join
right:
  %q0 = getelementptr i8, ptr addrspace(3) %b, i64 16
  %q = addrspacecast ptr addrspace(3) %q0 to ptr
  br label %join
join:
  %r = phi ptr [ %p, %left ], [ %q, %right ]
  %v = load i32, ptr %r
  ret i32 %v
}

; CHECK-LABEL: @casts_from_two_spaces(
; CHECK: %r = phi ptr [ %p, %left ], [ %q, %right ]
define i32 @casts_from_two_spaces(i1 %c, ptr addrspace(3) %a, ptr addrspace(1) %b) {
  br i1 %c, label %left, label %right
left:
  %p0 = getelementptr i8, ptr addrspace(3) %a, i64 16
  %p = addrspacecast ptr addrspace(3) %p0 to ptr
  br label %join
right:
  %q0 = getelementptr i8, ptr addrspace(1) %b, i64 16
  %q = addrspacecast ptr addrspace(1) %q0 to ptr
  br label %join
join:
  %r = phi ptr [ %p, %left ], [ %q, %right ]
  %v = load i32, ptr %r
  ret i32 %v
}

; CHECK-LABEL: @integers_stay_integers(
; CHECK: [[BASE:%.+]] = phi ptr [ %a, %left ], [ %b, %right ]
; CHECK-NEXT: [[N:%.+]] = ptrtoint ptr [[BASE]] to i64
; CHECK-NEXT: [[SUM:%.+]] = add i64 [[N]], 16
; CHECK-NEXT: inttoptr i64 [[SUM]] to ptr
define i32 @integers_stay_integers(i1 %c, ptr %a, ptr %b) {
  br i1 %c, label %left, label %right
left:
  %p0 = ptrtoint ptr %a to i64
  %p1 = add nuw i64 %p0, 16
  %p = inttoptr i64 %p1 to ptr
  br label %join
right:
  %q0 = ptrtoint ptr %b to i64
  %q1 = add nuw i64 %q0, 16
  %q = inttoptr i64 %q1 to ptr
  br label %join
join:
  %r = phi ptr [ %p, %left ], [ %q, %right ]
  %v = load i32, ptr %r
  ret i32 %v
}

; The two would not have the same provenance.
; CHECK-LABEL: @an_integer_and_a_pointer(
; CHECK: %r = phi ptr [ %p, %left ], [ %q, %right ]
define i32 @an_integer_and_a_pointer(i1 %c, ptr %a, ptr %b) {
  br i1 %c, label %left, label %right
left:
  %p0 = ptrtoint ptr %a to i64
  %p1 = add nuw i64 %p0, 16
  %p = inttoptr i64 %p1 to ptr
  br label %join
right:
  %q = getelementptr inbounds i8, ptr %b, i64 16
  br label %join
join:
  %r = phi ptr [ %p, %left ], [ %q, %right ]
  %v = load i32, ptr %r
  ret i32 %v
}
