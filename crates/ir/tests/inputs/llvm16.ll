; What LLVM 16 writes and later versions do not.
@table = constant { [2 x ptr] } { [2 x ptr] [ptr null, ptr blockaddress(@f, %7)] }

define i32 @f(ptr nocapture readonly %0, i32 %1) !dbg !3 {
  %3 = alloca i32, align 4
  call void @llvm.lifetime.start.p0(i64 4, ptr nonnull %3)
  %4 = add i32 %1, 0, !dbg !6
  call void @llvm.dbg.value(metadata i32 %4, metadata !5, metadata !DIExpression()), !dbg !6
  %5 = load i32, ptr %0, align 4
  tail call void @llvm.dbg.value(metadata !DIArgList(i32 %4, i32 %5), metadata !5, metadata !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus)), !dbg !6
  %6 = icmp eq i32 %5, %4
  br i1 %6, label %7, label %8

7:                                                ; preds = %2
  br label %8

8:                                                ; preds = %7, %2
  %9 = phi i32 [ %4, %2 ], [ 1, %7 ]
  ret i32 %9
}

define i32 @expressions(ptr %0) {
  store ptr getelementptr inbounds ({ [2 x ptr] }, ptr @table, i64 0, inrange i32 0, i64 1), ptr %0, align 8
  ret i32 select (i1 icmp ult (ptr @table, ptr @f), i32 zext (i8 ptrtoint (ptr @f to i8) to i32), i32 2)
}

declare void @llvm.lifetime.start.p0(i64 immarg, ptr nocapture)
declare void @llvm.dbg.value(metadata, metadata, metadata)

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!llvm.ident = !{!7}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "old.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !{})
!5 = !DILocalVariable(name: "old", scope: !3)
!6 = !DILocation(line: 1, scope: !3)
!7 = !{!"Debian clang version 16.0.6"}
