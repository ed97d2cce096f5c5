; RUN: sed s/TRIPLE/x86_64-unknown-linux-gnu/ %s | memopt --strict --passes=shrink-wrap - | llc -O2 | FileCheck %s --check-prefixes=CHECK,UNIX
; RUN: sed s/TRIPLE/x86_64-pc-windows-msvc/ %s | memopt --strict --passes=shrink-wrap - | llc -O2 | FileCheck %s --check-prefixes=CHECK,WINDOWS
; A call that the code generator would make a jump is still a jump afterwards, and so is the way to it.

target triple = "TRIPLE"

declare void @tick()
declare i64 @seven(i64, i64, i64, i64, i64, i64, i64)
declare i64 @wide(i128, i128, i128, i64)
declare i64 @one(i64)

; The seventh argument is on the stack, where only this function has a slot for it.
; CHECK-LABEL: {{^}}on_the_stack:
; CHECK-NOT: .slow.
; UNIX: jmp seven
define i64 @on_the_stack(i64 %n, i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %last) {
entry:
  %is.done = icmp eq i64 %n, 0
  br i1 %is.done, label %done, label %more
more:
  call void @tick()
  %next = tail call i64 @seven(i64 %n, i64 1, i64 2, i64 3, i64 4, i64 5, i64 %last)
  br label %done
done:
  %result = phi i64 [ %a, %entry ], [ %next, %more ]
  ret i64 %result
}

; Four arguments take seven registers.
; CHECK-LABEL: {{^}}in_pairs:
; CHECK-NOT: .slow.
; UNIX: jmp wide
define i64 @in_pairs(i128 %a, i128 %b, i128 %c, i64 %last) {
entry:
  %is.done = icmp eq i128 %a, 0
  br i1 %is.done, label %done, label %more
more:
  call void @tick()
  %next = tail call i64 @wide(i128 1, i128 2, i128 3, i64 %last)
  ret i64 %next
done:
  ret i64 0
}

; LLVM would make a loop of this.
; CHECK-LABEL: {{^}}accumulates:
; CHECK-NOT: .slow.
define i64 @accumulates(i64 %n) {
entry:
  %is.done = icmp eq i64 %n, 0
  br i1 %is.done, label %done, label %more
more:
  call void @tick()
  %less = sub i64 %n, 1
  %rest = call i64 @accumulates(i64 %less)
  %sum = add i64 %rest, %n
  ret i64 %sum
done:
  ret i64 0
}

; Windows has four registers for arguments, so the call to the outlined function would be no jump.
; CHECK-LABEL: {{^}}five_live:
; UNIX: j{{[a-z]+}} five_live.slow.0
; WINDOWS-NOT: .slow.
; WINDOWS: jmp one
define i64 @five_live(ptr %a, ptr %b, ptr %c, ptr %d) {
entry:
  %n = load i64, ptr %a
  %is.done = icmp eq i64 %n, 0
  br i1 %is.done, label %done, label %more
more:
  call void @tick()
  store ptr %a, ptr %b
  store ptr %c, ptr %d
  %next = tail call i64 @one(i64 %n)
  ret i64 %next
done:
  ret i64 0
}

; A store follows, so this call was no jump to begin with.
; CHECK-LABEL: {{^}}not_last:
; CHECK: j{{[a-z]+}} not_last.slow.0
define void @not_last(ptr %out, i1 %is.done) {
entry:
  br i1 %is.done, label %done, label %more
more:
  %next = tail call i64 @seven(i64 0, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6)
  store i64 %next, ptr %out
  br label %done
done:
  ret void
}

; CHECK-LABEL: {{^}}in_registers:
; CHECK: j{{[a-z]+}} in_registers.slow.0
; CHECK-LABEL: {{^}}in_registers.slow.0:
; CHECK: jmp one
define i64 @in_registers(i64 %n) {
entry:
  %is.done = icmp eq i64 %n, 0
  br i1 %is.done, label %done, label %more
more:
  call void @tick()
  %next = tail call i64 @one(i64 %n)
  ret i64 %next
done:
  ret i64 0
}
