//! Branches, successors, probabilities and jump tables after a merge.

use memopt_testkit::machine::Target::{AArch64, X86_64};

use crate::support::{Mir, block, lines_with, only_line_with};

const STORES: &str = "STRXui $x1, $x2, 0\nSTRXui $x1, $x2, 2\nSTRXui $x1, $x2, 4";
const LIVE: &str = "liveins: $x1, $x2, $x3";
const RETURN: &str = "RET undef $lr";

/// Two returning arms, of which the second is taken `percent` times in 100.
fn two_returns(percent: u32, attributes: &'static str) -> Mir {
    let body = format!(
        "bb.0:\nsuccessors: %bb.1({}), %bb.2({percent})\n{LIVE}\nCBZX $x3, %bb.2\n\
         bb.1:\n{LIVE}\n$x1 = MOVZXi 1, 0\n{STORES}\n{RETURN}\n\
         bb.2:\n{LIVE}\n$x1 = MOVZXi 2, 0\n{STORES}\n{RETURN}",
        100 - percent
    );
    Mir { attributes, ..Mir::new(AArch64, body) }
}

#[test]
fn a_hot_path_gets_a_jump_only_when_optimizing_for_size() {
    two_returns(50, "").assert_unchanged();
    for attributes in ["optsize", "minsize", "cold"] {
        only_line_with(&two_returns(50, attributes).merged(), RETURN);
    }
}

#[test]
fn the_colder_copy_jumps_to_the_hotter() {
    for (percent, cold) in [(2, 2), (98, 1)] {
        let merged = two_returns(percent, "").merged();
        assert_eq!(block(&merged, cold).last(), Some(&only_line_with(&merged, "B %bb.3")));
    }
}

#[test]
fn a_tail_no_longer_than_a_jump_stays() {
    let mir = two_returns(50, "optsize");
    Mir { body: mir.body.replace(STORES, ""), ..mir }.assert_unchanged();
}

#[test]
fn a_branch_between_equal_arms_is_removed() {
    let mut mir = Mir::diamond(AArch64, STORES, STORES);
    mir.body = mir.body.replace("MOVZWi 2", "MOVZWi 1");
    let merged = mir.merged();
    only_line_with(&merged, "MOVZWi");
    assert_eq!(lines_with(&merged, "%bb.").len(), lines_with(&merged, "(0x80000000)").len(), "{merged}");
}

/// Two arms that end in the same stores and then in these branches.
fn two_exits(left: &str, right: &str) -> Mir {
    let body = format!(
        "bb.0:\nsuccessors: %bb.1(3), %bb.2(1)\n{LIVE}\nCBZX $x3, %bb.2\n\
         bb.1:\nsuccessors: %bb.3(1), %bb.4(0)\n{LIVE}\n$x1 = MOVZXi 1, 0\n{STORES}\n{left}\n\
         bb.2:\nsuccessors: %bb.3(0), %bb.4(1)\n{LIVE}\n$x1 = MOVZXi 2, 0\n{STORES}\n{right}\n\
         bb.3:\n$w0 = MOVZWi 3, 0\n{RETURN}, implicit $w0\n\
         bb.4:\n$w0 = MOVZWi 4, 0\n{RETURN}, implicit $w0"
    );
    Mir::new(AArch64, body)
}

#[test]
fn a_branch_merges_with_its_inverse_and_the_probabilities_are_blended() {
    let merged = two_exits("CBZX $x2, %bb.3\nB %bb.4", "CBNZX $x2, %bb.4").merged();
    let shared = block(&merged, 5);
    assert_eq!(shared[0], "successors: %bb.3(0x60000000), %bb.4(0x20000000)");
    assert_eq!(shared.last(), Some(&only_line_with(&merged, "CBNZX $x2, %bb.4")));
    only_line_with(&merged, "STRXui $x1, $x2, 0");
}

#[test]
fn branches_that_decide_differently_stay_apart() {
    two_exits("CBZX $x2, %bb.3\nB %bb.4", "CBZX $x2, %bb.4").assert_unchanged();
    two_exits("CBZX $x2, %bb.3\nB %bb.4", "CBNZX $x3, %bb.4").assert_unchanged();
}

/// A jump through a table to two equal blocks, the first with these attributes.
fn table(attributes: &str) -> Mir {
    let case = "liveins: $rsi\nMOV64mi32 $rsi, 1, $noreg, 0, $noreg, 7\nRET64";
    let body = format!(
        "bb.0:\nsuccessors: %bb.1(1), %bb.2(1), %bb.3(2)\nliveins: $rdi, $rsi\n\
         JMP64m $noreg, 8, $rdi, %jump-table.0, $noreg\nbb.1{attributes}:\n{case}\nbb.2{attributes}:\n{case}\nbb.3:\nTRAP"
    );
    let header = "jumpTable:\n  kind: block-address\n  entries:\n    - id: 0\n      \
                  blocks: [ '%bb.1', '%bb.2', '%bb.3', '%bb.2' ]";
    Mir { header, ..Mir::new(X86_64, body) }
}

#[test]
fn a_jump_table_follows_a_removed_block() {
    let merged = table("").merged();
    assert_eq!(only_line_with(&merged, "blocks:"), "blocks: [ '%bb.1', '%bb.1', '%bb.3', '%bb.1' ]");
    assert_eq!(block(&merged, 0)[0], "successors: %bb.1(0x40000000), %bb.3(0x40000000)");
    assert!(!merged.contains("bb.2"));
}

#[test]
fn a_block_whose_address_is_taken_stays() {
    let merged = table(" (machine-block-address-taken)").merged();
    only_line_with(&merged, "MOV64mi32");
    assert_eq!(only_line_with(&merged, "blocks:"), "blocks: [ '%bb.1', '%bb.2', '%bb.3', '%bb.2' ]");
    assert_eq!(lines_with(&merged, "address-taken").len(), 2);
}

#[test]
fn nothing_jumps_to_the_entry() {
    let body = format!(
        "bb.0:\nsuccessors: %bb.1\n{LIVE}\n{STORES}\nbb.1:\nsuccessors: %bb.2, %bb.3\n{LIVE}\n\
         CBZX $x3, %bb.3\nbb.2:\nsuccessors: %bb.1\n{LIVE}\n{STORES}\nB %bb.1\nbb.3:\n{RETURN}"
    );
    let merged = Mir::new(AArch64, body).merged();
    only_line_with(&merged, "STRXui $x1, $x2, 0");
    assert!(!merged.contains("%bb.0"), "{merged}");
}
