//! Checks an executable's unwind tables against its branches.

use std::collections::BTreeMap;
use std::path::Path;

use memopt_testkit::{llvm, run};

fn address(text: &str) -> Option<u64> {
    u64::from_str_radix(text.trim().trim_start_matches("0x"), 16).ok()
}

/// A branch does not change the frame, so the tables must find it in the same way at both ends.
pub fn assert_branches_keep_their_frame(binary: &Path) {
    let tables = run(llvm("llvm-dwarfdump").arg("--eh-frame").arg(binary));
    let rows = tables.lines().filter_map(|line| line.split_once(": CFA="));
    let frames: BTreeMap<_, _> =
        rows.filter_map(|(at, rules)| Some((address(at)?, rules.split(':').next()?))).collect();
    let frame_at = |address| frames.range(..=address).next_back().map_or("", |(_, frame)| *frame);

    let code = run(llvm("llvm-objdump").args(["-d", "--no-show-raw-insn", "--section=.text"]).arg(binary));
    let mut checked = 0;
    for line in code.lines() {
        let words: Vec<_> = line.split_whitespace().collect();
        let [from, mnemonic, .., to, symbol] = words[..] else { continue };
        let is_branch = mnemonic == "b" || ["j", "b.", "cb", "tb"].iter().any(|start| mnemonic.starts_with(start));
        // A target with no offset from its symbol is a tail call's.
        if is_branch
            && symbol.contains("+0x")
            && let Some((from, to)) = address(from.trim_end_matches(':')).zip(address(to))
        {
            let (from, to) = (frame_at(from), frame_at(to));
            // An AArch64 epilogue opens by counting the same frame from the stack pointer.
            let opens_epilogue = from.starts_with("W29+") && to.starts_with("WSP+");
            assert!(from == to || opens_epilogue, "{line}: from {from} to {to}");
            checked += 1;
        }
    }
    assert!(checked > 1000 && frames.len() > 1000, "{checked} branches and {} rows were found", frames.len());
}
