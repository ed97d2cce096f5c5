; RUN: %check sroa
; RUN: opt -disable-output %t.ll 2>&1 | count 0
; A declared variable is described by the values that it takes.

; CHECK-LABEL: @variables(
; CHECK-NOT: dbg_declare
; CHECK: #dbg_value(i32 1, !5, !DIExpression(),
; CHECK: #dbg_value(i32 %x, !6, !DIExpression(DW_OP_LLVM_fragment, 32, 32),
; CHECK: then:
; CHECK-NEXT: #dbg_value(i32 %x, !5, !DIExpression(),
; CHECK: [[V:%.*]] = phi i32
; CHECK-NEXT: #dbg_value(i32 [[V]], !5, !DIExpression(),
define i32 @variables(i1 %c, i32 %x) !dbg !3 {
entry:
  %scalar = alloca i32
  %pair = alloca [3 x i32]
    #dbg_declare(ptr %scalar, !5, !DIExpression(), !4)
    #dbg_declare(ptr %pair, !6, !DIExpression(), !4)
  store i32 1, ptr %scalar
  %second = getelementptr i32, ptr %pair, i64 1
  store i32 %x, ptr %second
  %beyond_the_variable = getelementptr i32, ptr %pair, i64 2
  store i32 %x, ptr %beyond_the_variable
  br i1 %c, label %then, label %join
then:
  store i32 %x, ptr %scalar
  br label %join
join:
  %v = load i32, ptr %scalar
  ret i32 %v
}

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
!8 = !DIDerivedType(tag: DW_TAG_typedef, name: "pair", baseType: !9)
!9 = !DICompositeType(tag: DW_TAG_structure_type, size: 64)
