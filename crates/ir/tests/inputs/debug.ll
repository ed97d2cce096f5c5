define i32 @f(i32 %0, ptr %1) !dbg !3 {
  %3 = alloca i32, align 4
    #dbg_declare(ptr %3, !5, !DIExpression(), !7)
  %4 = add i32 %0, 0, !dbg !7
    #dbg_value(i32 %4, !5, !DIExpression(), !7)
  %5 = load i32, ptr %1, align 4, !dbg !7
    #dbg_value(!DIArgList(i32 %4, i32 %5), !5, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus), !7)
    #dbg_label(!8, !7)
  ret i32 %4, !dbg !7
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!llvm.ident = !{!9}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "f.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, line: 1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !{})
!5 = !DILocalVariable(name: "v", scope: !3, type: !6)
!6 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!7 = !DILocation(line: 2, scope: !3)
!8 = !DILabel(scope: !3, name: "out", file: !1, line: 3)
!9 = !{!"clang version 22.1.0"}
