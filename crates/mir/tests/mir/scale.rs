//! Merging has no limit on its candidates, and its work grows about linearly.

use memopt_testkit::machine::Target::AArch64;

use crate::operands::{arms, loads_pair, store_operands};
use crate::support::{Mir, merge, only_line_with};

/// Merges a function of this size, which must take little more than ten times the work of a tenth of it.
fn merge_in_linear_work(size: usize, function: impl Fn(usize) -> Mir) -> (usize, String) {
    let [small, large] = [size / 10, size].map(|size| merge(&function(size).text()));
    assert!(large.statistics.work < 12 * small.statistics.work, "{:?}\n{:?}", small.statistics, large.statistics);
    (large.statistics.tails_merged, String::from_utf8(large.text).unwrap())
}

#[test]
fn three_thousand_tails_become_one_with_their_two_operands() {
    let operand = |index| format!("(store (s64) into %ir.q, align {})", if index % 3 == 0 { 16 } else { 32 });
    let (count, merged) = merge_in_linear_work(3000, |size| arms((0..size).map(operand)));
    assert_eq!(count, 2999);
    assert_eq!(store_operands(&merged), format!("{}, {}", operand(0), operand(1)));
}

#[test]
fn three_thousand_different_operands_still_let_loads_pair() {
    let operand = |index| format!("(store (s64) into %ir.q + {})", 8 * index);
    let (count, merged) = merge_in_linear_work(3000, |size| arms((0..size).map(operand)));
    assert_eq!((count, store_operands(&merged)), (2999, "(store unknown-size into %ir.q, align 8)"));
    assert!(loads_pair(&merged));
}

/// Each merge is what makes the pair of blocks before it leave in the same way.
#[test]
fn two_equal_chains_merge_to_a_fixed_point() {
    let chains = |length: usize| {
        let (live, exit) = ("liveins: $x0, $x1", 2 * length + 1);
        let mut body = format!("bb.0:\nsuccessors: %bb.1, %bb.{}\n{live}\nCBZX $x1, %bb.{0}\n", length + 1);
        for number in 1..exit {
            let (step, next) = (number % length, number + 1);
            body += &format!("bb.{number}:\n");
            body += &match step {
                0 => format!("{live}\nSTRXui $x1, $x0, 0\nRET undef $lr\n"),
                _ => format!(
                    "successors: %bb.{next}, %bb.{exit}\n{live}\n$x1 = LDRXui $x0, {step}\nCBZX $x1, %bb.{exit}\n"
                ),
            };
        }
        Mir::new(AArch64, body + &format!("bb.{exit}:\nBRK 1"))
    };
    let (count, merged) = merge_in_linear_work(2000, chains);
    assert_eq!(count, 2000);
    only_line_with(&merged, "LDRXui $x0, 1999");
    assert_eq!(merge(&merged).text, merged.as_bytes());
}
