//! The memory operands of merged instructions, and what llc can still do with them.

use std::fs;

use memopt_testkit::machine::{self, NO_MERGING, Target::AArch64};
use memopt_testkit::programs::{read, run_silently};

use crate::support::{Mir, lines_with, merge, only_line_with, run_pass};

/// One arm for each list of operands, ending in two loads from `%p` with a store that has those operands between.
pub fn arms(operands: impl Iterator<Item = String>) -> Mir {
    let operands: Vec<_> = operands.collect();
    let (count, live) = (operands.len(), "liveins: $x0, $x1, $x2");
    let targets: Vec<_> = (1..=count).map(|number| format!("%bb.{number}")).collect();
    let mut body = format!("bb.0:\nsuccessors: {}\n{live}\nBR $x2\n", targets.join(", "));
    for (number, operands) in (1..).zip(operands) {
        let colons = if operands.is_empty() { "" } else { "::" };
        body += &format!(
            "bb.{number}:\n{live}\n$x2 = MOVZXi {number}, 0\n$x8 = LDRXui $x0, 0 :: (load (s64) from %ir.p)\n\
             STRXui $x2, $x1, 0 {colons} {operands}\n$x9 = LDRXui $x0, 1 :: (load (s64) from %ir.p + 8)\n\
             RET undef $lr, implicit $x8, implicit $x9\n"
        );
    }
    let globals = "!0 = !{!\"root\"}\n!1 = !{!\"long\", !0, i64 0}\n!2 = !{!1, !1, i64 0}";
    Mir { globals, ..Mir::new(AArch64, body) }
}

pub fn store_operands(merged: &str) -> &str {
    only_line_with(merged, "STRXui").split_once(" :: ").map_or("", |(_, operands)| operands)
}

pub fn loads_pair(text: &str) -> bool {
    run_pass("aarch64-ldst-opt", text).contains("LDPXi")
}

fn union_of(operands: &[&str]) -> String {
    store_operands(&arms(operands.iter().map(|&operand| operand.into())).merged()).into()
}

const FIRST: &str = "(store (s64) into %ir.q + 8)";
const SECOND: &str = "(volatile store (s64) into %ir.q)";

#[test]
fn the_union_is_sorted_and_has_no_duplicates() {
    assert_eq!(union_of(&[SECOND, FIRST, SECOND, FIRST]), format!("{FIRST}, {SECOND}"));
    assert_eq!(union_of(&[&format!("{SECOND}, {FIRST}, {SECOND}") as &str; 2]), format!("{FIRST}, {SECOND}"));
}

#[test]
fn a_copy_without_operands_leaves_none() {
    for operands in [["", FIRST, SECOND], [FIRST, "", SECOND], [FIRST, SECOND, ""]] {
        assert_eq!(union_of(&operands), "");
    }
}

fn at_offsets(count: usize) -> impl Iterator<Item = String> {
    (1..=count).map(|index| format!("(store (s64) into %ir.q + {}, !tbaa !2)", 8 * index))
}

#[test]
fn sixteen_operands_stay_exact() {
    let merged = arms(at_offsets(16)).merged();
    assert!(at_offsets(16).all(|operand| store_operands(&merged).contains(&operand)));
    assert!(loads_pair(&merged));
}

#[test]
fn seventeen_are_widened_to_their_object_which_keeps_the_pair() {
    let merged = arms(at_offsets(17)).merged();
    let widened = store_operands(&merged);
    assert_eq!(widened, "(store unknown-size into %ir.q, align 8)");
    assert!(loads_pair(&merged));
    assert!(!loads_pair(&merged.replace(widened, &at_offsets(17).collect::<Vec<_>>().join(", "))));
    assert!(!loads_pair(&merged.replace(&format!(":: {widened}"), "")));
}

#[test]
fn widening_keeps_the_one_operand_that_aliases() {
    assert!(!loads_pair(&arms(at_offsets(17).chain(["(store (s64) into %ir.p + 8)".into()])).merged()));
}

#[test]
fn widening_keeps_volatility_and_the_least_alignment() {
    let odd = ["(store (s64) into %ir.q + 2, align 2)".into(), SECOND.into()];
    assert_eq!(
        store_operands(&arms(at_offsets(17).chain(odd)).merged()),
        "(store unknown-size into %ir.q, align 2), (volatile store unknown-size into %ir.q, align 8)"
    );
}

#[test]
fn the_same_bytes_keep_what_all_copies_say_of_them() {
    let operands = (3..20).map(|power| format!("(store (s64) into %ir.q, align {}, !tbaa !2)", 1 << power));
    assert_eq!(store_operands(&arms(operands).merged()), "(store (s64) into %ir.q, align 8, !tbaa !2)");
}

#[test]
fn offsets_from_one_pointer_are_widened_to_it_and_unrelated_pointers_to_any_address() {
    for (definition, widened) in [
        ("getelementptr i64, ptr %q, i64 1", "(store unknown-size into %ir.q, align 8)"),
        ("load ptr, ptr %q", "(store (s64), align 8)"),
    ] {
        let values = (0..17).map(|index| format!("%v{index} = {definition}\n")).collect();
        let mir = Mir { values, ..arms((0..17).map(|index| format!("(store (s64) into %ir.v{index})"))) };
        assert_eq!(store_operands(&mir.merged()), widened);
    }
}

/// llc is stopped before it forms pairs, so that it meets the merged instructions.
#[test]
fn llc_forms_pairs_after_the_merge_only_because_the_operands_are_kept() {
    let folder = tempfile::tempdir().unwrap();
    let llc = |flag: &str, name: &str, text: &str| {
        let [input, output] = [name, "output"].map(|name| folder.path().join(name));
        fs::write(&input, text).unwrap();
        let flags = [flag, NO_MERGING, "-aarch64-enable-atomic-cfg-tidy=false"];
        run_silently(machine::llc().args(flags).arg(input).arg("-o").arg(&output));
        read(&output)
    };
    let merged = merge(&llc("-stop-before=branch-folder", "in.ll", include_str!("merged-pair.ll")));
    assert_eq!(merged.statistics.tails_merged, 1);
    let kept = String::from_utf8(merged.text).unwrap();
    assert!(lines_with(&kept, "PXi").iter().all(|pair| pair.contains("frame-")));
    let drop_operands = |line| if str::contains(line, "%ir.") { line.split(" :: ").next().unwrap() } else { line };
    let dropped: String = kept.lines().flat_map(|line| [drop_operands(line), "\n"]).collect();

    let pairs = |text: &str| {
        let assembly = llc("-start-before=branch-folder", "in.mir", text);
        ["ldp\t", "stp\t"].map(|pair| lines_with(&assembly, pair).iter().filter(|line| !line.contains("[sp")).count())
    };
    assert_eq!((pairs(&kept), pairs(&dropped)), ([1, 1], [0, 0]));
}
