; RUN: memopt --passes='print<memoryssa>' --disable-output %s 2>&1 | FileCheck %s
; RUN: opt --passes='print<memoryssa>' --disable-output %s 2>&1 | FileCheck %s --check-prefix=SHARED
; RUN: memopt --passes='print<memoryssa>' --disable-output %s 2>&1 | FileCheck %s --check-prefix=SHARED
; RUN: memopt --passes='print<memoryssa-walker>' --disable-output %s 2>&1 | FileCheck %s --check-prefix=WALKER
; The notation is LLVM's. A use names its clobber, and a def the state before it.

declare i32 @peek(ptr) memory(argmem: read)

; CHECK-LABEL: MemorySSA for function: diamond
; CHECK: ; 1 = MemoryDef(liveOnEntry)
; CHECK-NEXT: store i32 1, ptr %p
; CHECK: ; 2 = MemoryDef(1)
; CHECK-NEXT: store i32 2, ptr %q
; CHECK: join:
; CHECK-NEXT: ; 3 = MemoryPhi({entry,1},{then,2})
; CHECK-NEXT: ; MemoryUse(1)
; CHECK-NEXT: load i32, ptr %p
; CHECK-NEXT: ; MemoryUse(3)
; CHECK-NEXT: call i32 @peek(ptr %q)
; CHECK-NEXT: ; MemoryUse(liveOnEntry)
; CHECK-NEXT: load i32, ptr %r
; CHECK-NEXT: ; 4 = MemoryDef(3)
; CHECK-NEXT: store i32 %a, ptr %p
; CHECK-NOT: Memory

; SHARED: MemorySSA for function: diamond
; SHARED: ; 1 = MemoryDef(liveOnEntry)
; SHARED: ; [[PHI:[0-9]]] = MemoryPhi({entry,1},{then,2}
; SHARED-NEXT: ; MemoryUse(1)
; SHARED: = MemoryDef([[PHI]])

; WALKER: ; 2 = MemoryDef(1) - clobbered by liveOnEntry
; WALKER: ; MemoryUse(3) - clobbered by 3 = MemoryPhi({entry,1},{then,2})
; WALKER: ; 4 = MemoryDef(3) - clobbered by 1 = MemoryDef(liveOnEntry)
define void @diamond(i1 %c, ptr noalias %p, ptr noalias %q, ptr noalias %r) {
entry:
  store i32 1, ptr %p
  br i1 %c, label %then, label %join
then:
  store i32 2, ptr %q
  br label %join
join:
  %a = load i32, ptr %p
  %b = call i32 @peek(ptr %q)
  %d = load i32, ptr %r
  store i32 %a, ptr %p
  ret void
unreached:
  store i32 3, ptr %p
  br label %join
}
