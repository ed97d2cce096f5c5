//! Debug information stays true, or says less.

use memopt_testkit::machine::Target::X86_64;

use crate::support::{Mir, block, lines_with, only_line_with, run_pass};

const METADATA: &str = "!llvm.dbg.cu = !{!0}
    !llvm.module.flags = !{!2}
    !0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, isOptimized: true, emissionKind: FullDebug)
    !1 = !DIFile(filename: \"f.c\", directory: \"\")
    !2 = !{i32 2, !\"Debug Info Version\", i32 3}
    !3 = distinct !DISubprogram(name: \"f\", file: !1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
    !4 = !DISubroutineType(types: !{})
    !5 = !DILocalVariable(name: \"x\", scope: !3)
    !6 = !DILocation(line: 6, scope: !3)
    !7 = !DILocation(line: 7, scope: !3)";
const LOAD: &str = "$rdx = MOV64rm $rsi, 1, $noreg, 0, $noreg";
const STORE: &str = "MOV64mr $rdi, 1, $noreg, 0, $noreg, $rdx";
const CALL: &str = "CALL64pcrel32 @g, csr_64, implicit $rsp, implicit $rdi, implicit $rsi, implicit-def $eax";

fn diamond(left: &str, right: &str) -> Mir {
    Mir { attributes: "optsize !dbg !3", globals: METADATA, ..Mir::diamond(X86_64, left, right) }
}

#[test]
fn a_location_stays_only_if_both_copies_have_it() {
    for (other, merged) in [("!6", "!6"), ("!7", "!DILocation(line: 0, scope: !3)")] {
        let [left, right, merged] = ["!6", other, merged].map(|place| format!("{STORE}, debug-location {place}"));
        assert_eq!(only_line_with(&diamond(&left, &right).merged(), STORE), merged);
    }
}

#[test]
fn a_variable_stays_available_only_if_both_copies_describe_it_alike() {
    let value =
        |place| format!("DBG_VALUE {place}, $noreg, !5, !DIExpression(DW_OP_LLVM_fragment, 0, 32), debug-location !6");
    for (other, merged) in [(value("$rdx"), "$rdx"), (value("$rsi"), "$noreg"), (String::new(), "$noreg")] {
        let [left, right] = [value("$rdx"), other].map(|annotation| format!("{LOAD}\n{annotation}\n{STORE}"));
        for (left, right) in [(&left, &right), (&right, &left)] {
            assert_eq!(block(&diamond(left, right).merged(), 4)[2..], [LOAD, &value(merged), STORE]);
        }
    }
}

#[test]
fn a_merged_value_gets_a_number_that_nothing_refers_to() {
    let reference = "DBG_INSTR_REF !5, !DIExpression(DW_OP_LLVM_arg, 0), dbg-instr-ref(3, 0), debug-location !6";
    let substitution = "debugValueSubstitutions:\n  - { srcinst: 3, srcop: 0, dstinst: 9, dstop: 0, subreg: 0 }";
    for (before, header, number) in
        [("", "", 3), (reference, "", 4), ("DBG_PHI $rsi, 3", "", 4), ("", substitution, 10)]
    {
        let [left, right] = [1, 2].map(|number| format!("{LOAD}, debug-instr-number {number}\n{STORE}"));
        let merged = Mir { header, ..diamond(&format!("{before}\n{left}"), &right) }.merged();
        assert_eq!(only_line_with(&merged, LOAD), format!("{LOAD}, debug-instr-number {number}"));
    }
}

/// As llc prints them, which is not quite YAML.
const SITES: [&str; 2] = [
    "callSites:
  - { bb: 1, offset: 1, fwdArgRegs: 
      - { arg: 0, reg: '$rdi' }
      - { arg: 1, reg: '$rsi' } }
  - { bb: 2, offset: 1, fwdArgRegs: 
      - { arg: 0, reg: '$rdi' }
      - { arg: 1, reg: '$rsi' } }",
    "callSites:
  - { bb: 1, offset: 1, fwdArgRegs: 
      - { arg: 0, reg: '$rdi' }, calleeTypeIds: [ 5 ] }
  - { bb: 2, offset: 1, fwdArgRegs: [] }",
];

#[test]
fn a_call_site_follows_its_call_and_blocks_are_numbered_by_position() {
    let merged = Mir { header: SITES[0], ..diamond(CALL, CALL) }.merged();
    assert_eq!(block(&merged, 3)[2], CALL);
    let reread = run_pass("none", &merged);
    assert!(only_line_with(&reread, "{ bb:").starts_with("- { bb: 3, offset: 0,"));
    assert_eq!(lines_with(&reread, "arg: "), ["- { arg: 0, reg: '$rdi' }", "- { arg: 1, reg: '$rsi' } }"]);
}

#[test]
fn call_sites_that_disagree_are_dropped() {
    let merged = Mir { header: SITES[1], ..diamond(CALL, CALL) }.merged();
    only_line_with(&merged, CALL);
    assert_eq!(only_line_with(&merged, "callSites"), "callSites: []");
}

#[test]
fn a_call_site_that_names_no_instruction_is_refused() {
    let header = "callSites:\n  - { bb: 1, offset: 9 }";
    assert!(Mir { header, ..diamond(CALL, CALL) }.refusal().message.contains("call site names no instruction"));
}

#[test]
fn rewritten_lists_stay_valid_yaml_whatever_their_scalars_hold() {
    let sites =
        "callSites:\n  - bb: 1\n    offset: 1\n    odd[key: a], {b\n      c's\n    text: |\n      d]\n    none:";
    let slots = "frameInfo:\n  isCalleeSavedInfoValid: true\nstack:\n  - { id: 0, debug-info-variable: x'!1!2', \
                 debug-info-expression: '!3!4', debug-info-location: \"!5'!6\" }";
    for header in [sites, slots] {
        let text = Mir { header, ..diamond(CALL, "") }.text().replace("bb.3", "bb.7");
        let merged = memopt_mir::merge_tails(text.as_bytes()).unwrap().text;
        assert_ne!(merged, text.as_bytes());
        assert_eq!(memopt_mir::merge_tails(&merged).unwrap().text, merged);
    }
}

#[test]
fn an_indented_header_is_refused() {
    let text = diamond(CALL, CALL).text().replace("name: f\ntracks", " name: f\n tracks");
    assert!(memopt_mir::merge_tails(text.as_bytes()).unwrap_err().message.contains("at the start of a line"));
}

#[test]
fn yaml_tags_and_anchors_are_refused() {
    for header in
        ["callSites:\n  - { bb: 1, offset: 1, !reg: '$rdi' }", "callSites:\n  - { bb: 1, offset: 1, a: &b 'c' }"]
    {
        assert!(Mir { header, ..diamond(CALL, CALL) }.refusal().message.contains("anchors or tags"));
    }
}

#[test]
fn a_block_after_an_attachment_is_refused() {
    for line in ["NOOP debug-location !1 %bb.3", "NOOP debug-location %bb.3"] {
        assert!(diamond(line, "").refusal().message.contains("among the operands"));
    }
}

#[test]
fn successors_are_renumbered_without_a_space_before_them() {
    let text = Mir { header: "callSites:\n  - { bb: 1, offset: 1 }", ..diamond(CALL, "") }.text();
    let text = text.replace("bb.3", "bb.7").replace("successors: ", "successors:");
    let merged = String::from_utf8(memopt_mir::merge_tails(text.as_bytes()).unwrap().text).unwrap();
    assert_eq!(lines_with(&merged, "bb.7"), [""; 0]);
}
