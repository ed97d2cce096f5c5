; RUN: %check gvn
; Two aligned words at different addresses do not overlap.

; CHECK-LABEL: @unequal(
; CHECK: ret i32 1
define i32 @unequal(ptr %p, ptr %q) {
  %c = icmp ne ptr %p, %q
  br i1 %c, label %then, label %else
then:
  store i32 1, ptr %p, align 4
  store i32 2, ptr %q, align 4
  %v = load i32, ptr %p, align 4
  ret i32 %v
else:
  ret i32 9
}

; CHECK-LABEL: @same_field(
; CHECK: ret i32 1
define i32 @same_field(ptr %p, ptr %q) {
  %c = icmp ne ptr %p, %q
  br i1 %c, label %then, label %else
then:
  %p4 = getelementptr i8, ptr %p, i64 4
  %q4 = getelementptr i8, ptr %q, i64 4
  store i32 1, ptr %p4, align 4
  store i32 2, ptr %q4, align 4
  %v = load i32, ptr %p4, align 4
  ret i32 %v
else:
  ret i32 9
}

; CHECK-LABEL: @other_field(
; CHECK: ret i32 %v
define i32 @other_field(ptr %p, ptr %q) {
  %c = icmp ne ptr %p, %q
  br i1 %c, label %then, label %else
then:
  %p4 = getelementptr i8, ptr %p, i64 4
  %q4 = getelementptr i8, ptr %q, i64 8
  store i32 1, ptr %p4, align 4
  store i32 2, ptr %q4, align 4
  %v = load i32, ptr %p4, align 4
  ret i32 %v
else:
  ret i32 9
}

; CHECK-LABEL: @equal(
; CHECK: ret i32 {{%v|2}}
define i32 @equal(ptr %p, ptr %q) {
  %c = icmp eq ptr %p, %q
  br i1 %c, label %then, label %else
then:
  store i32 1, ptr %p, align 4
  store i32 2, ptr %q, align 4
  %v = load i32, ptr %p, align 4
  ret i32 %v
else:
  ret i32 9
}

; CHECK-LABEL: @underaligned(
; CHECK: ret i32 %v
define i32 @underaligned(ptr %p, ptr %q) {
  %c = icmp ne ptr %p, %q
  br i1 %c, label %then, label %else
then:
  store i32 1, ptr %p, align 2
  store i32 2, ptr %q, align 2
  %v = load i32, ptr %p, align 2
  ret i32 %v
else:
  ret i32 9
}

; CHECK-LABEL: @only_the_store_is_aligned(
; CHECK: ret i32 %v
define i32 @only_the_store_is_aligned(ptr %p, ptr %q) {
  %c = icmp ne ptr %p, %q
  br i1 %c, label %then, label %else
then:
  store i32 1, ptr %p, align 1
  store i32 2, ptr %q, align 4
  %v = load i32, ptr %p, align 1
  ret i32 %v
else:
  ret i32 9
}

; CHECK-LABEL: @wider_store(
; CHECK: ret i32 %v
define i32 @wider_store(ptr %p, ptr %q) {
  %c = icmp ne ptr %p, %q
  br i1 %c, label %then, label %else
then:
  store i32 1, ptr %p, align 4
  store i64 2, ptr %q, align 4
  %v = load i32, ptr %p, align 4
  ret i32 %v
else:
  ret i32 9
}

; Decompressors claim alignment that these next two do not have.
; CHECK-LABEL: @ordered(
; CHECK: ret i32 %v
define i32 @ordered(ptr %p, ptr %q) {
  %c = icmp ult ptr %p, %q
  br i1 %c, label %then, label %else
then:
  store i32 1, ptr %p, align 4
  store i32 2, ptr %q, align 4
  %v = load i32, ptr %p, align 4
  ret i32 %v
else:
  ret i32 9
}

; CHECK-LABEL: @bytes_apart(
; CHECK: ret i32 %v
define i32 @bytes_apart(ptr %p, i64 %n) {
  %q = getelementptr i8, ptr %p, i64 %n
  %c = icmp ne ptr %p, %q
  br i1 %c, label %then, label %else
then:
  store i32 1, ptr %p, align 4
  store i32 2, ptr %q, align 4
  %v = load i32, ptr %p, align 4
  ret i32 %v
else:
  ret i32 9
}

; CHECK-LABEL: @elements(
; CHECK: ret i32 1
define i32 @elements(ptr %a, i64 %i, i64 %j) {
  %p = getelementptr i32, ptr %a, i64 %i
  %q = getelementptr i32, ptr %a, i64 %j
  %c = icmp ne ptr %p, %q
  br i1 %c, label %then, label %else
then:
  store i32 1, ptr %p, align 4
  store i32 2, ptr %q, align 4
  %v = load i32, ptr %p, align 4
  ret i32 %v
else:
  ret i32 9
}

; CHECK-LABEL: @after_the_join(
; CHECK: ret i32 %v
define i32 @after_the_join(ptr %p, ptr %q) {
  %c = icmp ne ptr %p, %q
  br i1 %c, label %join, label %else
else:
  store i8 0, ptr %p
  br label %join
join:
  store i32 1, ptr %p, align 4
  store i32 2, ptr %q, align 4
  %v = load i32, ptr %p, align 4
  ret i32 %v
}
