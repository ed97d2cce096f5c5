; RUN: %check shrink-wrap

target triple = "x86_64-unknown-linux-gnu"

declare i1 @step(ptr)

; The outlined function has its own copy of the subprogram and of all within it. The variable that never changes is still
; known there, and the other is not given its old value.
; CHECK-LABEL: define void @drain(
; CHECK: tail call void @drain.slow.0(ptr %queue), !dbg !7
; CHECK-LABEL: define internal void @drain.slow.0(
; CHECK-SAME: ptr %[[QUEUE:[^)]*]]) {{.*}} !dbg ![[OWN:[0-9]+]] {
; CHECK: #dbg_value(ptr %[[QUEUE]], ![[VARIABLE:[0-9]+]], !DIExpression(), ![[FIRST:[0-9]+]])
; CHECK-NOT: #dbg_value(i32 0
; CHECK: !llvm.loop ![[LOOP:[0-9]+]]
; CHECK: ![[OWN]] = distinct !DISubprogram(name: "drain", file: !1, line: 1, type: !4,
; CHECK-DAG: ![[VARIABLE]] = !DILocalVariable(name: "queue", arg: 1, scope: ![[OWN]], file: !1, line: 1, type: !9)
; CHECK-DAG: ![[LOOP]] = distinct !{![[LOOP]], ![[FIRST]]}
; CHECK-DAG: ![[FIRST]] = !DILocation(line: 2, /* a " in a comment starts no string */ scope: ![[OWN]])
define void @drain(ptr %queue, i1 %any) !dbg !3 {
entry:
    #dbg_value(ptr %queue, !5, !DIExpression(), !7)
    #dbg_value(i32 0, !6, !DIExpression(), !7)
    #dbg_value(i32 1, !6, !DIExpression(), !7)
  %none = xor i1 %any, true
  br i1 %none, label %done, label %loop, !dbg !7
loop:
  %more = call i1 @step(ptr %queue), !dbg !7
  br i1 %more, label %loop, label %done, !dbg !7, !llvm.loop !8
done:
  ret void, !dbg !7
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "drain.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "drain", file: !1, line: 1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !{null})
!5 = !DILocalVariable(name: "queue", arg: 1, scope: !3, file: !1, line: 1, type: !9)
!6 = !DILocalVariable(name: "count", scope: !3, file: !1, line: 2, type: !9)
!7 = !DILocation(line: 2, /* a " in a comment starts no string */ scope: !3)
!8 = distinct !{!8, !7}
!9 = !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed)
