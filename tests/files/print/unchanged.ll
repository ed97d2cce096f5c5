; RUN: memopt --passes='print<memoryssa>,print<memoryssa-walker>,aa-eval' %s 2>%t | cmp - %s
; RUN: FileCheck %s < %t
; Printing changes nothing, and covers functions that no pass may change.

; CHECK: MemorySSA for function: frozen
; CHECK: MemorySSA (walker) for function: frozen
; CHECK: Function: frozen: 1 pointers, 0 call sites
define i32 @frozen(ptr %p) noinline optnone {
  store i32 1, ptr %p
  %v = load i32, ptr %p
  ret i32 %v
}
