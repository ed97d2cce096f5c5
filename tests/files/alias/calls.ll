; RUN: memopt --passes=aa-eval --disable-output %s 2>&1 | FileCheck %s
; What a call may do to a location.

@constant = constant i8 0

declare void @f(...)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare i64 @strlen(ptr)
declare ptr @strchr(ptr, i32)
declare ptr @malloc(i64)
declare void @free(ptr)

; CHECK-LABEL: Function: shared_memory:
; CHECK-NEXT: Both ModRef: {{.*}} @f(i32 0)
; CHECK-NEXT: Just Ref: {{.*}} @f(i32 1)
; CHECK-NEXT: Just Mod: {{.*}} @f(i32 2)
; CHECK-NEXT: Just Mod: {{.*}} @f(i32 3)
; CHECK-NEXT: Both ModRef: {{.*}} @f(i32 4)
; CHECK-NEXT: Just Mod: {{.*}} @f(i32 5)
; CHECK-NEXT: Just Ref: {{.*}} @f(i32 6)
; CHECK-NEXT: Both ModRef: {{.*}} @f(i32 7)
; CHECK-NEXT: NoModRef: {{.*}} @f(i32 8)
define void @shared_memory(ptr %p) {
  store i8 0, ptr %p
  call void (...) @f(i32 0)
  call void (...) @f(i32 1) memory(read)
  call void (...) @f(i32 2) nosync memory(write)
  call void (...) @f(i32 3) nosync memory(inaccessiblemem: readwrite)
  call void (...) @f(i32 4) memory(inaccessiblemem: readwrite)
  call void (...) @f(i32 5) nosync memory(errnomem: write)
  call void (...) @f(i32 6) memory(none) [ "deopt"() ]
  call void (...) @f(i32 7) memory(none) [ "unknown"() ]
  call void (...) @f(i32 8) memory(none) [ "kcfi"(i32 0) ]
  ret void
}

; CHECK-LABEL: Function: local_memory:
; CHECK-NEXT: NoModRef: {{.*}} @f(i32 0)
; CHECK-NEXT: Just Ref: {{.*}} @f(ptr readonly
; CHECK-NEXT: Just Mod: {{.*}} @f(ptr writeonly
; CHECK-NEXT: Just Ref: {{.*}} @f(ptr byval
; CHECK-NEXT: Both ModRef: {{.*}} @f(ptr captures(address)
; CHECK-NEXT: NoModRef: {{.*}} @f(i32 1)
; CHECK-NEXT: Both ModRef: {{.*}} @f(ptr readnone
; CHECK-NEXT: Both ModRef: {{.*}} @f(i32 2)
define void @local_memory() {
  %slot = alloca i8
  store i8 0, ptr %slot
  call void (...) @f(i32 0)
  call void (...) @f(ptr readonly captures(none) %slot)
  call void (...) @f(ptr writeonly captures(none) %slot)
  call void (...) @f(ptr byval(i8) %slot)
  call void (...) @f(ptr captures(address) %slot)
  call void (...) @f(i32 1)
  call void (...) @f(ptr readnone %slot)
  call void (...) @f(i32 2)
  ret void
}

; CHECK-LABEL: Function: constant_memory:
; CHECK-NEXT: Just Ref: Ptr: i8* @constant
; CHECK: Just Ref: Ptr: i8* %frozen
; CHECK: Just Ref: Ptr: i8* %invariant
; CHECK: Both ModRef: Ptr: i8* %read_only_here
define void @constant_memory(ptr noalias readonly %frozen, ptr %invariant, ptr readonly %read_only_here) {
  %a = load i8, ptr @constant
  %b = load i8, ptr %frozen
  %c = load i8, ptr %invariant, !invariant.load !0
  %d = load i8, ptr %read_only_here
  call void (...) @f(ptr %frozen)
  ret void
}

; CHECK-LABEL: Function: copies:
; CHECK-NEXT: NoModRef: {{.*}} i64 4,
; CHECK-NEXT: Just Mod: {{.*}} i64 5,
; CHECK-NEXT: Just Ref: {{.*}} i64 %n,
define void @copies(ptr %p, ptr noalias %q, i64 %n) {
  %p4 = getelementptr i8, ptr %p, i64 4
  store i8 0, ptr %p4
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 4, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 5, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %q, ptr %p, i64 %n, i1 false)
  ret void
}

; CHECK-LABEL: Function: library:
; CHECK-NEXT: Just Ref: {{.*}} @strlen(ptr %slot)
; CHECK-NEXT: Just Ref: {{.*}} @strchr
; CHECK-NEXT: NoModRef: {{.*}} @malloc
; CHECK-NEXT: NoModRef: {{.*}} @free
; CHECK-NEXT: Both ModRef: {{.*}} @strlen(ptr %slot) nobuiltin
; CHECK-NEXT: MayAlias: i8* %found, i8* %slot
define void @library() {
  %slot = alloca [8 x i8]
  store i8 0, ptr %slot
  %length = call i64 @strlen(ptr %slot)
  %found = call ptr @strchr(ptr %slot, i32 0)
  store i8 0, ptr %found
  %heap = call ptr @malloc(i64 1)
  call void @free(ptr %heap)
  %own = call i64 @strlen(ptr %slot) nobuiltin
  ret void
}

!0 = !{}
