; RUN: memopt --passes=aa-eval --disable-output %s 2>&1 | FileCheck %s
; Which objects two pointers may point into.

@a = global i32 0
@b = global i32 0
@also_a = alias i32, ptr @a
@declared = external global i32

declare ptr @malloc(i64)
declare noalias ptr @at_least(i64) allocsize(0)
declare void @keep(ptr)

; CHECK-LABEL: Function: globals:
; CHECK-DAG: NoAlias: i32* @a, i32* @b
; CHECK-DAG: MayAlias: i32* @a, i32* @also_a
; CHECK-DAG: MayAlias: i32* %p, i32* @a
define void @globals(ptr %p) {
  store i32 0, ptr @a
  store i32 0, ptr @b
  store i32 0, ptr @also_a
  store i32 0, ptr %p
  ret void
}

; CHECK-LABEL: Function: arguments:
; CHECK-DAG: MayAlias: i8* %p, i8* %q
; CHECK-DAG: NoAlias: i8* %own, i8* %p
; CHECK-DAG: NoAlias: i8* %copy, i8* %p
; CHECK-DAG: MayAlias: i8* %p, i8* %result
; CHECK-DAG: NoAlias: i8* %p, i8* %slot
; CHECK-DAG: NoAlias: i8* %heap, i8* %p
define void @arguments(ptr sret(i8) %result, ptr %p, ptr %q, ptr noalias %own, ptr byval(i8) %copy) {
  %slot = alloca i8
  %heap = call ptr @malloc(i64 1)
  store i8 0, ptr %result
  store i8 0, ptr %p
  store i8 0, ptr %q
  store i8 0, ptr %own
  store i8 0, ptr %copy
  store i8 0, ptr %slot
  store i8 0, ptr %heap
  ret void
}

; CHECK-LABEL: Function: sizes:
; CHECK-DAG: NoAlias: i32* @a, i64* %p
; CHECK-DAG: MayAlias: i32* @declared, i64* %p
; CHECK-DAG: NoAlias: i32* %exact, i64* %p
; CHECK-DAG: MayAlias: i32* %roomy, i64* %p
define void @sizes(ptr %holder) {
  %exact = call ptr @malloc(i64 4)
  %roomy = call ptr @at_least(i64 4)
  call void @keep(ptr %exact)
  call void @keep(ptr %roomy)
  %p = load ptr, ptr %holder
  store i64 0, ptr %p
  store i32 0, ptr @a
  store i32 0, ptr @declared
  store i32 0, ptr %exact
  store i32 0, ptr %roomy
  ret void
}

; CHECK-LABEL: Function: escape:
; CHECK-DAG: NoAlias: i8* %before, i8* %slot
; CHECK-DAG: MayAlias: i8* %after, i8* %slot
; CHECK-DAG: NoAlias: i8* %after, i8* %compared
; CHECK-DAG: MayAlias: i8* %after, i8* %numbered
define void @escape(ptr %holder) {
  %slot = alloca i8
  %compared = alloca i8
  %numbered = alloca i8
  %before = load ptr, ptr %holder
  call void @keep(ptr %slot)
  %c = icmp eq ptr %compared, %before
  %n = ptrtoint ptr %numbered to i64
  %after = load ptr, ptr %holder
  store i8 0, ptr %slot
  store i8 0, ptr %compared
  store i8 0, ptr %numbered
  store i8 0, ptr %before
  store i8 0, ptr %after
  ret void
}

; CHECK-LABEL: Function: phis_and_selects:
; CHECK-DAG: MayAlias: i8* %either, i8* %y
; CHECK-DAG: NoAlias: i8* %either, i8* %z
; CHECK-DAG: MayAlias: i8* %walker, i8* %z
; CHECK-DAG: NoAlias: i8* %walker, i8* %y
; CHECK-DAG: MustAlias: i8* %uniform, i8* %z
define void @phis_and_selects(i1 %c, ptr noalias %x, ptr noalias %y, ptr noalias %z) {
entry:
  %either = select i1 %c, ptr %x, ptr %y
  br label %loop
loop:
  %walker = phi ptr [ %z, %entry ], [ %next, %loop ]
  %uniform = phi ptr [ %z, %entry ], [ %partner, %loop ]
  %partner = phi ptr [ %z, %entry ], [ %uniform, %loop ]
  %next = getelementptr i8, ptr %walker, i64 1
  store i8 0, ptr %y
  store i8 0, ptr %z
  store i8 0, ptr %either
  store i8 0, ptr %walker
  store i8 0, ptr %uniform
  br label %loop
}
