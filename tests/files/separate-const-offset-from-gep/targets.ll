; RUN: sed s/TARGET/x86_64/ %s | memopt --strict --verify-each --passes=separate-const-offset-from-gep - | grep -v '^;' | FileCheck %s --check-prefixes=CHECK,X86
; RUN: sed s/TARGET/aarch64/ %s | memopt --strict --verify-each --passes=separate-const-offset-from-gep - | grep -v '^;' | FileCheck %s --check-prefixes=CHECK,ARM
; RUN: sed s/TARGET/riscv64/ %s | memopt --strict --verify-each --passes=separate-const-offset-from-gep - | grep -v '^;' | FileCheck %s --check-prefixes=CHECK,RISCV
; RUN: sed s/TARGET/nvptx64/ %s | memopt --strict --verify-each --passes=separate-const-offset-from-gep - | grep -v '^;' | FileCheck %s --check-prefixes=CHECK,PTX

target triple = "TARGET"

; CHECK-LABEL: @alone(
; X86: store i32 0, ptr %q
; ARM: store i32 0, ptr %q
; RISCV: getelementptr i8, ptr %{{.+}}, i64 4
; PTX: getelementptr i8, ptr %{{.+}}, i64 4
define void @alone(ptr %a, i64 %i) {
  %j = add i64 %i, 1
  %q = getelementptr inbounds i32, ptr %a, i64 %j
  store i32 0, ptr %q
  ret void
}

; CHECK-LABEL: @far_neighbour(
; X86: getelementptr i8, ptr %{{.+}}, i64 4000
; ARM: getelementptr i8, ptr %{{.+}}, i64 4000
; RISCV: store i32 0, ptr %q
; PTX: getelementptr i8, ptr %{{.+}}, i64 4000
define void @far_neighbour(ptr %a, i64 %i) {
  %p = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 0, ptr %p
  %j = add i64 %i, 1000
  %q = getelementptr inbounds i32, ptr %a, i64 %j
  store i32 0, ptr %q
  ret void
}

; CHECK-LABEL: @neighbours_in_two_blocks(
; CHECK: next:
; X86-NEXT: %k = add
; ARM-NEXT: %k = add
; RISCV-NEXT: getelementptr [4 x i8], ptr %a, i64 %i
; PTX-NEXT: getelementptr i8, ptr %{{.+}}, i64 8
define void @neighbours_in_two_blocks(ptr %a, i64 %i) {
  %j = add i64 %i, 1
  %p = getelementptr inbounds i32, ptr %a, i64 %j
  store i32 0, ptr %p
  br label %next
next:
  %k = add i64 %i, 2
  %q = getelementptr inbounds i32, ptr %a, i64 %k
  store i32 0, ptr %q
  ret void
}
