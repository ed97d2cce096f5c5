; RUN: %check early-cse
; RUN: %check gvn
; A load that stands for another may not be poison where the other was not.

declare void @use(...)

; CHECK-LABEL: @one_sided_promise(
; CHECK: %a = load ptr, ptr %p, align 8, !nonnull !0{{$}}
; CHECK: @use(ptr %a, ptr %a)
define void @one_sided_promise(ptr %p) {
  %a = load ptr, ptr %p, align 8, !nonnull !0, !align !1
  %b = load ptr, ptr %p, align 8, !nonnull !0
  call void (...) @use(ptr %a, ptr %b)
  ret void
}

; CHECK-LABEL: @a_defined_load_keeps_its_promises(
; CHECK: %a = load i8, ptr %p, align 1, !range !2, !noundef !0
; CHECK: @use(i8 %a, i8 %a)
define void @a_defined_load_keeps_its_promises(ptr %p) {
  %a = load i8, ptr %p, align 1, !range !2, !noundef !0
  %b = load i8, ptr %p, align 1
  call void (...) @use(i8 %a, i8 %b)
  ret void
}

; CHECK-LABEL: @the_later_promise_is_not_taken_over(
; CHECK: %a = load i8, ptr %p, align 1{{$}}
; CHECK: @use(i8 %a)
; CHECK-NEXT: ret i8 %a
define i8 @the_later_promise_is_not_taken_over(ptr %p) {
  %a = load i8, ptr %p, align 1
  call void (...) @use(i8 %a) memory(none)
  %b = load i8, ptr %p, align 4, !range !2, !noundef !0
  ret i8 %b
}

; CHECK-LABEL: @read_at_another_type(
; CHECK: %a = load i32, ptr %p, align 4{{$}}
; CHECK-NOT: load
; CHECK: @use
define void @read_at_another_type(ptr %p) {
  %a = load i32, ptr %p, align 4, !range !3
  %b = load float, ptr %p, align 4
  call void (...) @use(i32 %a, float %b)
  ret void
}

; CHECK-LABEL: @variables(
; CHECK-NEXT: store i32 %x, ptr %p, align 4, !dbg !8
; CHECK-NEXT: #dbg_value(i32 %x, !9,
; CHECK-NEXT: #dbg_value(i32 poison, !9,
; CHECK-NEXT: ret i32 %x
define i32 @variables(ptr %p, ptr %q, i32 %x) !dbg !7 {
  store i32 %x, ptr %p, align 4, !dbg !8
  %forwarded = load i32, ptr %p, !dbg !8
    #dbg_value(i32 %forwarded, !9, !DIExpression(), !8)
  %only_described = load i32, ptr %q, !dbg !8
    #dbg_value(i32 %only_described, !9, !DIExpression(), !8)
  ret i32 %forwarded
}

!llvm.module.flags = !{!4}
!llvm.dbg.cu = !{!5}
!0 = !{}
!1 = !{i64 8}
!2 = !{i8 0, i8 2}
!3 = !{i32 0, i32 2}
!4 = !{i32 2, !"Debug Info Version", i32 3}
!5 = distinct !DICompileUnit(language: DW_LANG_C, file: !6, emissionKind: FullDebug)
!6 = !DIFile(filename: "a.c", directory: "")
!7 = distinct !DISubprogram(name: "variables", file: !6, unit: !5, spFlags: DISPFlagDefinition)
!8 = !DILocation(line: 1, scope: !7)
!9 = !DILocalVariable(name: "v", scope: !7)
