; RUN: %check memcpyopt --check-prefixes=CHECK,OTHER
; RUN: (cat %s; echo '!llvm.ident = !{!0} !0 = !{!"rustc version 1.90.0"}') | memopt --strict --passes=memcpyopt - -o - | grep -v '^;' | FileCheck %s --check-prefixes=CHECK,RUST
; Memory that has no value yet may be written on a path that never copies to it. Only Rust says that of a result.

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare i1 @parse(ptr captures(none))
declare void @look(ptr readonly captures(none))

; CHECK-LABEL: @returned_unless_it_fails(
; RUST: call i1 @parse(ptr %out)
; OTHER: call i1 @parse(ptr %slot)
define void @returned_unless_it_fails(ptr dead_on_unwind noalias writable sret([64 x i8]) %out) {
  %slot = alloca [64 x i8], align 1
  %ok = call i1 @parse(ptr %slot)
  br i1 %ok, label %good, label %bad
good:
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %slot, i64 64, i1 false)
  ret void
bad:
  store i8 2, ptr %out
  ret void
}

; CHECK-LABEL: @result_has_a_value(
; CHECK: call i1 @parse(ptr %slot)
define void @result_has_a_value(ptr dead_on_unwind noalias writable sret([64 x i8]) %out, i1 %c) {
  %slot = alloca [64 x i8], align 1
  br i1 %c, label %set, label %try
set:
  store i8 2, ptr %out
  br label %try
try:
  %ok = call i1 @parse(ptr %slot)
  br i1 %ok, label %good, label %bad
good:
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %slot, i64 64, i1 false)
  ret void
bad:
  ret void
}

; Once one slot has moved, the other must see that the result has a value.
; CHECK-LABEL: @value_from_another_slot(
; CHECK: call void @llvm.memcpy
define void @value_from_another_slot(ptr dead_on_unwind noalias writable sret([64 x i8]) %out) {
  %first = alloca [64 x i8], align 1
  %second = alloca [64 x i8], align 1
  %ignored = call i1 @parse(ptr %first)
  %ok = call i1 @parse(ptr %second)
  br i1 %ok, label %take_second, label %take_first
take_first:
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %first, i64 64, i1 false)
  ret void
take_second:
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %second, i64 64, i1 false)
  ret void
}

; CHECK-LABEL: @field_of_a_new_slot(
; CHECK-NOT: memcpy
; CHECK: ret
define void @field_of_a_new_slot() {
  %slot = alloca [64 x i8], align 1
  %outer = alloca [72 x i8], align 1
  %field = getelementptr i8, ptr %outer, i64 8
  %ok = call i1 @parse(ptr %slot)
  br i1 %ok, label %good, label %done
good:
  call void @llvm.memcpy.p0.p0.i64(ptr %field, ptr %slot, i64 64, i1 false)
  br label %done
done:
  call void @look(ptr %outer)
  ret void
}

; The middle copy goes first, and only then is it known that the last slot would be aligned.
; CHECK-LABEL: @unwrapped(
; CHECK-NOT: memcpy
; CHECK: ret
define void @unwrapped() {
  %result = alloca [72 x i8], align 8
  %middle = alloca [70 x i8], align 2
  %value = alloca [64 x i8], align 8
  %ok = call i1 @parse(ptr %result)
  %payload = getelementptr i8, ptr %result, i64 2
  call void @llvm.memcpy.p0.p0.i64(ptr %middle, ptr %payload, i64 70, i1 false)
  %inner = getelementptr i8, ptr %middle, i64 6
  call void @llvm.memcpy.p0.p0.i64(ptr %value, ptr %inner, i64 64, i1 false)
  %again = call i1 @parse(ptr %value)
  ret void
}
