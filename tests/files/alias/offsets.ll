; RUN: memopt --passes=aa-eval --disable-output %s 2>&1 | FileCheck %s
; Whether two accesses at one base can overlap.

; CHECK-LABEL: Function: constants:
; CHECK-DAG: NoAlias: i32* %p, i32* %p4
; CHECK-DAG: PartialAlias: i32* %p, i32* %p3
; CHECK-DAG: MustAlias: i32* %field, i32* %p4
define void @constants(ptr %p) {
  %p3 = getelementptr i8, ptr %p, i64 3
  %p4 = getelementptr i8, ptr %p, i64 4
  %field = getelementptr { i8, i32 }, ptr %p, i64 0, i32 1
  store i32 0, ptr %p
  store i32 0, ptr %p3
  store i32 0, ptr %p4
  store i32 0, ptr %field
  ret void
}

; CHECK-LABEL: Function: neighbours:
; CHECK-DAG: NoAlias: i32* %at, i32* %next
; CHECK-DAG: MayAlias: i32* %at, i32* %other
define void @neighbours(ptr %p, i32 %i, i32 %j) {
  %i1 = add nsw i32 %i, 1
  %sum = add i32 %i, %j
  %at = getelementptr i32, ptr %p, i32 %i
  %next = getelementptr i32, ptr %p, i32 %i1
  %other = getelementptr i32, ptr %p, i32 %sum
  store i32 0, ptr %at
  store i32 0, ptr %next
  store i32 0, ptr %other
  ret void
}

; CHECK-LABEL: Function: extensions:
; CHECK-DAG: MustAlias: i8* %after, i8* %exact
; CHECK-DAG: MayAlias: i8* %after, i8* %wrapping
define void @extensions(ptr %p, i8 %i) {
  %wide = zext i8 %i to i64
  %at = getelementptr i8, ptr %p, i64 %wide
  %after = getelementptr i8, ptr %at, i64 1
  %nuw = add nuw i8 %i, 1
  %nuw.wide = zext i8 %nuw to i64
  %exact = getelementptr i8, ptr %p, i64 %nuw.wide
  %nsw = add nsw i8 %i, 1
  %nsw.wide = zext i8 %nsw to i64
  %wrapping = getelementptr i8, ptr %p, i64 %nsw.wide
  store i8 0, ptr %after
  store i8 0, ptr %exact
  store i8 0, ptr %wrapping
  ret void
}

; Only a power of two survives wrapping.
; CHECK-LABEL: Function: strides:
; CHECK-DAG: NoAlias: i32* %first, i32* %second
; CHECK-DAG: MayAlias: i32* %first, i32* %wrapping
define void @strides(ptr %p, i64 %i, i64 %j) {
  %first = getelementptr inbounds [3 x i32], ptr %p, i64 %i, i64 0
  %second = getelementptr inbounds [3 x i32], ptr %p, i64 %j, i64 1
  %wrapping = getelementptr [3 x i32], ptr %p, i64 %j, i64 1
  store i32 0, ptr %first
  store i32 0, ptr %second
  store i32 0, ptr %wrapping
  ret void
}

; CHECK-LABEL: Function: bounds:
; CHECK-DAG: NoAlias: i32* %element, i32* %p4
; CHECK-DAG: MayAlias: i32* %element, i32* %p3
define void @bounds(ptr %p, i64 %i) {
  %index = and i64 %i, 3
  %element = getelementptr i32, ptr %p, i64 %index
  %p3 = getelementptr i32, ptr %p, i64 3
  %p4 = getelementptr i32, ptr %p, i64 4
  store i32 0, ptr %element
  store i32 0, ptr %p3
  store i32 0, ptr %p4
  ret void
}

; CHECK-LABEL: Function: scalable:
; CHECK-DAG: NoAlias: <vscale x 1 x i8>* %p, i8* %before
; CHECK-DAG: MayAlias: <vscale x 1 x i8>* %p, i8* %far
define void @scalable(ptr %p) {
  %before = getelementptr i8, ptr %p, i64 -1
  %far = getelementptr i8, ptr %p, i64 1000
  store <vscale x 1 x i8> zeroinitializer, ptr %p
  store i8 0, ptr %before
  store i8 0, ptr %far
  ret void
}
