//! Which instructions count as the same, and what their shared copy keeps.

use memopt_testkit::machine::Target::{AArch64, X86_64};

use crate::support::{Mir, block, lines_with, only_line_with};

const STORE: &str = "MOV64mi32 $rdi, 1, $noreg, 0, $noreg, 7";

#[test]
fn the_shared_block_has_exact_live_ins() {
    let tail = "$rdx = MOV64rm $rsi, 1, $noreg, 0, $noreg\n$ecx = XOR32rr undef $ecx, undef $ecx, implicit-def $eflags\n\
                MOV64mr $rdi, 1, $noreg, 0, $noreg, $rdx";
    let merged = Mir::diamond(X86_64, tail, tail).merged();
    assert_eq!(block(&merged, 1).last(), Some(&"JMP_1 %bb.4"));
    assert_eq!(block(&merged, 2).last(), Some(&"$eax = MOV32ri 2"));
    assert_eq!(block(&merged, 4)[..2], ["successors: %bb.3(0x80000000)", "liveins: $eax, $rsi, $rdi"]);
    assert_eq!(block(&merged, 4)[2..], tail.lines().collect::<Vec<_>>());
}

#[test]
fn a_partial_write_leaves_the_rest_of_the_register_live() {
    let tail = "$dl = MOV8ri 3\nMOV16mr $rdi, 1, $noreg, 0, $noreg, $dx";
    assert_eq!(block(&Mir::diamond(X86_64, tail, tail).merged(), 4)[1], "liveins: $eax, $dh, $rdi");
}

#[test]
fn register_tuples_are_live_as_their_parts() {
    let tail = "ST1Onev16b $q0, $x1\n$x4, $x5 = LDPXi $x2, 0\nSTPXi $x4, $x5, $x1, 0";
    let [left, right] = [1, 2].map(|n| format!("$q0 = MOVIv2d_ns {n}\n{tail}"));
    assert_eq!(block(&Mir::diamond(AArch64, &left, &right).merged(), 4)[1], "liveins: $w0, $x1, $x2, $q0");
}

#[test]
fn a_different_operand_ends_the_tail() {
    for other in [STORE.replace('7', "8"), STORE.replace("rdi", "rsi"), STORE.replace("$rdi", "undef $rdi")] {
        Mir::diamond(X86_64, STORE, &other).assert_unchanged();
    }
}

#[test]
fn only_the_promises_of_both_copies_stay() {
    let left = "renamable $rdx = nuw nsw ADD64rr $rdx, killed $rsi, implicit-def dead $eflags";
    let right = "renamable $rdx = nsw ADD64rr killed $rdx, $rsi, implicit-def dead $eflags";
    for (left, right) in [(left, right), (right, left)] {
        assert_eq!(
            only_line_with(&Mir::diamond(X86_64, left, right).merged(), "ADD64rr"),
            "renamable $rdx = nsw ADD64rr $rdx, $rsi, implicit-def dead $eflags"
        );
    }
}

#[test]
fn what_is_not_understood_or_must_stay_is_not_moved() {
    let call = "CALL64pcrel32 @g, csr_64, implicit $rsp, implicit-def $eax";
    assert_eq!(lines_with(&Mir::diamond(X86_64, call, call).merged(), "CALL64").len(), 1);
    for (target, line) in [
        (X86_64, "INLINEASM &nop, 1"),
        (X86_64, "MFENCE"),
        (X86_64, &format!("{STORE}, pcsections !0")),
        (X86_64, &format!("frame-setup {STORE}")),
        (AArch64, "$x4 = LDXRX $x1"),
        (AArch64, "BUNDLE implicit $x1 {\nSTRXui $x1, $x1, 0\nSTRXui $x1, $x1, 1\n}"),
    ] {
        Mir { globals: "!0 = !{!\"section\"}", ..Mir::diamond(target, line, line) }.assert_unchanged();
    }
}

#[test]
fn a_prefix_is_not_parted_from_its_instruction() {
    let add = "ADD64mi32 $rdi, 1, $noreg, 0, $noreg, 1000, implicit-def $eflags";
    let merged = Mir::diamond(X86_64, &format!("LOCK_PREFIX\n{add}\n{STORE}"), &format!("{add}\n{STORE}")).merged();
    assert_eq!(block(&merged, 1)[3..5], ["LOCK_PREFIX", add]);
    assert_eq!(block(&merged, 4)[2..], [STORE]);
}

#[test]
fn copies_in_differently_described_frames_stay_apart() {
    let arms = |offsets: [u32; 2]| {
        let [left, right] = offsets.map(|offset| format!("CFI_INSTRUCTION def_cfa_offset {offset}\n{STORE}"));
        Mir::diamond(X86_64, &left, &right)
    };
    only_line_with(&arms([16, 16]).merged(), STORE);
    arms([16, 32]).assert_unchanged();
}

#[test]
fn a_label_in_a_directive_is_removed_whether_or_not_anything_merges() {
    for tail in ["", STORE] {
        let mut mir = Mir::diamond(X86_64, STORE, tail);
        mir.body = mir.body.replace("TEST64rr", "frame-setup CFI_INSTRUCTION def_cfa_offset <mcsymbol >32\nTEST64rr");
        let merged = mir.merged();
        assert_eq!(only_line_with(&merged, "CFI"), "frame-setup CFI_INSTRUCTION def_cfa_offset 32");
        only_line_with(&merged, STORE);
    }
}

#[test]
fn functions_that_must_not_or_cannot_be_edited_are_copied() {
    Mir { attributes: "noinline optnone", ..Mir::diamond(X86_64, STORE, STORE) }.assert_unchanged();
    let text = Mir::diamond(X86_64, STORE, STORE).text();
    for text in [text.replace("Liveness: true", "Liveness: false"), text.replace("bb.2:", "bb.2 (bbsections Cold):")] {
        let merged = crate::support::merge(&text);
        assert_eq!((merged.statistics.functions_skipped, merged.text), (1, text.into_bytes()));
    }
}
