; RUN: %check sroa
; RUN: opt -disable-output %t.ll 2>&1 | count 0
; Before LLVM 19, debug records are calls, and a module may not mix the two forms.

; CHECK-LABEL: @variables(
; CHECK-NEXT: call void @llvm.dbg.value(metadata i32 %x, metadata !5, metadata !DIExpression()), !dbg !4
; CHECK-NEXT: call void @llvm.dbg.value(metadata i32 2, metadata !6, metadata !DIExpression(DW_OP_LLVM_fragment, 32, 32)), !dbg !4
; CHECK-NEXT: %escapes = alloca
; CHECK-NEXT: call void @llvm.dbg.declare(metadata ptr %escapes,
; CHECK: declare void @llvm.dbg.value(metadata, metadata, metadata)
define i32 @variables(i32 %x, ptr %out) !dbg !3 {
  %scalar = alloca i32
  %pair = alloca [2 x i32]
  call void @llvm.dbg.declare(metadata ptr %scalar, metadata !5, metadata !DIExpression()), !dbg !4
  call void @llvm.dbg.declare(metadata ptr %pair, metadata !6, metadata !DIExpression()), !dbg !4
  store i32 %x, ptr %scalar
  %second = getelementptr i32, ptr %pair, i64 1
  store i32 2, ptr %second
  %escapes = alloca i32
  call void @llvm.dbg.declare(metadata ptr %escapes, metadata !9, metadata !DIExpression()), !dbg !4
  store ptr %escapes, ptr %out
  %v = load i32, ptr %scalar
  ret i32 %v
}

declare void @llvm.dbg.declare(metadata, metadata, metadata)

!llvm.module.flags = !{!0}
!llvm.dbg.cu = !{!1}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C, file: !2, emissionKind: FullDebug)
!2 = !DIFile(filename: "a.c", directory: "")
!3 = distinct !DISubprogram(name: "variables", file: !2, unit: !1, spFlags: DISPFlagDefinition)
!4 = !DILocation(line: 1, scope: !3)
!5 = !DILocalVariable(name: "scalar", scope: !3, type: !7)
!6 = !DILocalVariable(name: "pair", scope: !3, type: !8)
!7 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!8 = !DICompositeType(tag: DW_TAG_structure_type, size: 64)
!9 = !DILocalVariable(name: "escapes", scope: !3, type: !7)
