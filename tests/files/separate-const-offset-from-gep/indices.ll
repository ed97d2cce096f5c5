; RUN: %check separate-const-offset-from-gep,sink-addr

target triple = "nvptx64-nvidia-cuda"

; CHECK-LABEL: @signed(
; CHECK-NEXT: [[I:%.+]] = sext i32 %i to i64
; CHECK-NEXT: [[BASE:%.+]] = getelementptr [4 x i8], ptr %a, i64 [[I]]
; CHECK-NEXT: [[P:%.+]] = getelementptr i8, ptr [[BASE]], i64 -4
; CHECK-NEXT: store i32 0, ptr [[P]]
define void @signed(ptr %a, i32 %i) {
  %j = add nsw i32 %i, -1
  %x = sext i32 %j to i64
  %p = getelementptr inbounds i32, ptr %a, i64 %x
  store i32 0, ptr %p
  ret void
}

; CHECK-LABEL: @signed_may_wrap(
; CHECK: %p = getelementptr inbounds i32, ptr %a, i64 %x
; CHECK-NEXT: store i32 0, ptr %p
define void @signed_may_wrap(ptr %a, i32 %i) {
  %j = add nuw i32 %i, 1
  %x = sext i32 %j to i64
  %p = getelementptr inbounds i32, ptr %a, i64 %x
  store i32 0, ptr %p
  ret void
}

; CHECK-LABEL: @unsigned(
; CHECK-NEXT: [[I:%.+]] = zext i32 %i to i64
; CHECK-NEXT: [[BASE:%.+]] = getelementptr [4 x i8], ptr %a, i64 [[I]]
; CHECK-NEXT: [[P:%.+]] = getelementptr i8, ptr [[BASE]], i64 -8
; CHECK-NEXT: store i32 0, ptr [[P]]
define void @unsigned(ptr %a, i32 %i) {
  %j = sub nuw i32 %i, 2
  %x = zext i32 %j to i64
  %p = getelementptr inbounds i32, ptr %a, i64 %x
  store i32 0, ptr %p
  ret void
}

; CHECK-LABEL: @unsigned_may_wrap(
; CHECK: %p = getelementptr inbounds i32, ptr %a, i64 %x
; CHECK-NEXT: store i32 0, ptr %p
define void @unsigned_may_wrap(ptr %a, i32 %i) {
  %j = add nsw i32 %i, 1
  %x = zext i32 %j to i64
  %p = getelementptr inbounds i32, ptr %a, i64 %x
  store i32 0, ptr %p
  ret void
}

; %i may be -1, so it must not be zero-extended.
; CHECK-LABEL: @not_negative(
; CHECK-NEXT: [[I:%.+]] = sext i32 %i to i64
; CHECK-NEXT: [[BASE:%.+]] = getelementptr [4 x i8], ptr %a, i64 [[I]]
; CHECK-NEXT: [[P:%.+]] = getelementptr i8, ptr [[BASE]], i64 4
; CHECK-NEXT: store i32 0, ptr [[P]]
define void @not_negative(ptr %a, i32 %i) {
  %j = add nsw i32 %i, 1
  %x = zext nneg i32 %j to i64
  %p = getelementptr inbounds i32, ptr %a, i64 %x
  store i32 0, ptr %p
  ret void
}

; CHECK-LABEL: @disjoint_or(
; CHECK-NEXT: [[I:%.+]] = zext i32 %i to i64
; CHECK-NEXT: [[BASE:%.+]] = getelementptr [4 x i8], ptr %a, i64 [[I]]
; CHECK-NEXT: [[P:%.+]] = getelementptr i8, ptr [[BASE]], i64 4
; CHECK-NEXT: store i32 0, ptr [[P]]
define void @disjoint_or(ptr %a, i32 %i) {
  %j = or disjoint i32 %i, 1
  %x = zext i32 %j to i64
  %p = getelementptr inbounds i32, ptr %a, i64 %x
  store i32 0, ptr %p
  ret void
}

; CHECK-LABEL: @plain_or(
; CHECK: %p = getelementptr inbounds i32, ptr %a, i64 %x
; CHECK-NEXT: store i32 0, ptr %p
define void @plain_or(ptr %a, i32 %i) {
  %j = or i32 %i, 1
  %x = zext i32 %j to i64
  %p = getelementptr inbounds i32, ptr %a, i64 %x
  store i32 0, ptr %p
  ret void
}

; CHECK-LABEL: @scaled(
; CHECK-NEXT: [[I:%.+]] = sext i32 %i to i64
; CHECK-NEXT: [[BASE:%.+]] = getelementptr [12 x i8], ptr %a, i64 [[I]]
; CHECK-NEXT: [[P:%.+]] = getelementptr i8, ptr [[BASE]], i64 12
; CHECK-NEXT: store i32 0, ptr [[P]]
define void @scaled(ptr %a, i32 %i) {
  %j = add nsw i32 %i, 1
  %k = mul nsw i32 %j, 3
  %x = sext i32 %k to i64
  %p = getelementptr inbounds i32, ptr %a, i64 %x
  store i32 0, ptr %p
  ret void
}

; CHECK-LABEL: @scale_may_wrap(
; CHECK: %p = getelementptr inbounds i32, ptr %a, i64 %x
; CHECK-NEXT: store i32 0, ptr %p
define void @scale_may_wrap(ptr %a, i32 %i) {
  %j = add nsw i32 %i, 1
  %k = mul i32 %j, 3
  %x = sext i32 %k to i64
  %p = getelementptr inbounds i32, ptr %a, i64 %x
  store i32 0, ptr %p
  ret void
}

; CHECK-LABEL: @signed_inside_unsigned(
; CHECK: %p = getelementptr inbounds i32, ptr %a, i64 %x
; CHECK-NEXT: store i32 0, ptr %p
define void @signed_inside_unsigned(ptr %a, i8 %i) {
  %j = add nsw i8 %i, 1
  %k = sext i8 %j to i32
  %x = zext i32 %k to i64
  %p = getelementptr inbounds i32, ptr %a, i64 %x
  store i32 0, ptr %p
  ret void
}

; CHECK-LABEL: @inside_a_sum(
; CHECK-NEXT: sext i32 %row to i64
; CHECK: sext i32 %i to i64
; CHECK: getelementptr i8, ptr %{{.+}}, i64 4
define void @inside_a_sum(ptr %a, i32 %i, i32 %row) {
  %j = add nsw i32 %i, 1
  %k = add nsw i32 %row, %j
  %x = sext i32 %k to i64
  %p = getelementptr inbounds i32, ptr %a, i64 %x
  store i32 0, ptr %p
  ret void
}

; CHECK-LABEL: @sum_may_wrap(
; CHECK: %p = getelementptr inbounds i32, ptr %a, i64 %x
; CHECK-NEXT: store i32 0, ptr %p
define void @sum_may_wrap(ptr %a, i32 %i, i32 %row) {
  %j = add nsw i32 %i, 1
  %k = add i32 %row, %j
  %x = sext i32 %k to i64
  %p = getelementptr inbounds i32, ptr %a, i64 %x
  store i32 0, ptr %p
  ret void
}

; The base loses `inbounds`, which may hold of only one of the addresses.
; CHECK-LABEL: @neighbours_share_a_base(
; CHECK-NEXT: [[BASE:%.+]] = getelementptr [4 x i8], ptr %a, i64 %i
; CHECK-NEXT: store i32 0, ptr [[BASE]]
; CHECK-NEXT: getelementptr i8, ptr [[BASE]], i64 4
define void @neighbours_share_a_base(ptr %a, i64 %i) {
  %p = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 0, ptr %p
  %j = add i64 %i, 1
  %q = getelementptr inbounds i32, ptr %a, i64 %j
  store i32 0, ptr %q
  ret void
}

; CHECK-LABEL: @rows(
; CHECK-NEXT: [[ROW:%.+]] = getelementptr [32 x i8], ptr %a, i64 %i
; CHECK-NEXT: [[BASE:%.+]] = getelementptr [4 x i8], ptr [[ROW]], i64 %column
; CHECK-NEXT: getelementptr i8, ptr [[BASE]], i64 32
; CHECK-NEXT: store
; CHECK-NEXT: store i32 0, ptr [[BASE]]
define void @rows(ptr %a, i64 %i, i64 %column) {
  %j = add i64 %i, 1
  %row = getelementptr inbounds [8 x i32], ptr %a, i64 %j
  %p = getelementptr inbounds i32, ptr %row, i64 %column
  store i32 0, ptr %p
  %q = getelementptr [8 x i32], ptr %a, i64 %i, i64 %column
  store i32 0, ptr %q
  ret void
}

; CHECK-LABEL: @neither_arm_dominates(
; CHECK-COUNT-2: getelementptr [4 x i8], ptr %a, i64 %i
define void @neither_arm_dominates(ptr %a, i64 %i, i1 %c) {
  br i1 %c, label %left, label %right
left:
  %j = add i64 %i, 1
  %p = getelementptr inbounds i32, ptr %a, i64 %j
  store i32 0, ptr %p
  ret void
right:
  %k = add i64 %i, 2
  %q = getelementptr inbounds i32, ptr %a, i64 %k
  store i32 0, ptr %q
  ret void
}

; CHECK-LABEL: @the_address_is_stored(
; CHECK: %p = getelementptr inbounds i32, ptr %a, i64 %x
; CHECK-NEXT: store i32 0, ptr %p
define void @the_address_is_stored(ptr %a, i64 %i) {
  %x = add i64 %i, 1
  %p = getelementptr inbounds i32, ptr %a, i64 %x
  store i32 0, ptr %p
  store ptr %p, ptr %a
  ret void
}

; CHECK-LABEL: @feeds_sink_addr(
; CHECK: [[BASE:%.+]] = phi ptr
; CHECK-NEXT: getelementptr i8, ptr [[BASE]], i64 4
define i32 @feeds_sink_addr(i1 %c, ptr %a, ptr %b, i64 %i, i64 %j) {
  br i1 %c, label %left, label %right
left:
  %x = add i64 %i, 1
  %p = getelementptr inbounds i32, ptr %a, i64 %x
  br label %join
right:
  %y = add i64 %j, 1
  %q = getelementptr inbounds i32, ptr %b, i64 %y
  br label %join
join:
  %r = phi ptr [ %p, %left ], [ %q, %right ]
  %v = load i32, ptr %r
  ret i32 %v
}
