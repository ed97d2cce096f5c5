//! Counts what one call of a function executes, from the machine IR that `llc` prints.

use std::collections::BTreeMap;
use std::ops::{Add, Mul};

/// LLVM's probability of an edge that is always taken.
const CERTAIN: f64 = (1_u64 << 31) as f64;
/// The chance of leaving a loop that has no exit. It is the smallest that LLVM can state.
const LEAST_CHANCE: f64 = 1.0 / CERTAIN;
/// The starts of the opcodes that become no code.
const MARKERS: [&str; 7] = ["CFI_INSTRUCTION", "DBG_", "EH_LABEL", "KILL", "IMPLICIT_DEF", "BUNDLE", "MEMBARRIER"];
/// x86 saves and restores registers with these, which state no memory operand.
const STACK_OPCODES: [&str; 4] = ["PUSH64", "POP64", "PUSH32", "POP32"];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Work {
    pub instructions: f64,
    pub accesses: f64,
}

impl Add for Work {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { instructions: self.instructions + other.instructions, accesses: self.accesses + other.accesses }
    }
}

impl Mul<f64> for Work {
    type Output = Self;

    fn mul(self, times: f64) -> Self {
        Self { instructions: self.instructions * times, accesses: self.accesses * times }
    }
}

#[derive(Default)]
struct Block {
    work: Work,
    /// The chance of going on to each block, by its number.
    successors: BTreeMap<u32, f64>,
}

/// None if the file has no function with this symbol.
pub(super) fn work_of(mir: &str, symbol: &str) -> Option<Work> {
    let is_named = |document: &&str| {
        let name = document.lines().next().and_then(|line| line.strip_prefix("name:"));
        name.is_some_and(|name| name.trim().trim_matches(['\'', '"']) == symbol)
    };
    let (_, body) = mir.split("\n---\n").find(is_named)?.split_once("\nbody:")?;
    let mut blocks: Vec<(u32, Block)> = Vec::new();
    for line in body.lines().skip(1).map(str::trim) {
        match line.strip_prefix("bb.") {
            Some(label) => blocks.push((leading_number(label)?, Block::default())),
            None => blocks.last_mut()?.1.read(line),
        }
    }
    expected_work(blocks)
}

fn leading_number(text: &str) -> Option<u32> {
    text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

impl Block {
    fn read(&mut self, line: &str) {
        if let Some(list) = line.strip_prefix("successors:") {
            for (target, chance) in list.split(',').filter_map(edge) {
                *self.successors.entry(target).or_default() += chance;
            }
            return;
        }
        let (operation, memory) = line.split_once(" :: ").unwrap_or((line, ""));
        let Some(opcode) = operation.split(' ').find(|word| word.starts_with(|c: char| c.is_ascii_uppercase())) else {
            return;
        };
        if !MARKERS.iter().any(|marker| opcode.starts_with(marker)) {
            let is_of_stack = STACK_OPCODES.iter().any(|stack| opcode.starts_with(stack));
            let operands = memory.matches("load (").count() + memory.matches("store (").count();
            self.work = self.work + Work { instructions: 1.0, accesses: (operands + usize::from(is_of_stack)) as f64 };
        }
    }
}

/// Reads `%bb.3(0x40000000)`.
fn edge(text: &str) -> Option<(u32, f64)> {
    let (target, chance) = text.trim().strip_prefix("%bb.")?.split_once("(0x")?;
    let chance = u32::from_str_radix(chance.strip_suffix(')')?, 16).ok()?;
    Some((leading_number(target)?, f64::from(chance) / CERTAIN))
}

/// The flow graph is a Markov chain, which is solved by folding each block into its predecessors, from the last up.
/// That is exact for any graph and any number of iterations.
fn expected_work(mut blocks: Vec<(u32, Block)>) -> Option<Work> {
    loop {
        let (number, mut last) = blocks.pop()?;
        let repeats = last.successors.remove(&number).unwrap_or(0.0);
        let runs = (1.0 - repeats).max(LEAST_CHANCE).recip();
        if blocks.is_empty() {
            return Some(last.work * runs);
        }
        for (_, block) in &mut blocks {
            let Some(chance) = block.successors.remove(&number) else { continue };
            block.work = block.work + last.work * (chance * runs);
            for (&next, onward) in &last.successors {
                *block.successors.entry(next).or_default() += chance * runs * onward;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loop_counts_once_for_each_iteration() {
        let mir = "--- |\n...\n---\nname:            f\nbody:             |
  bb.0 (%ir-block.1):
    successors: %bb.1(0x80000000)
    liveins: $rdi
    frame-setup PUSH64r killed $rbx, implicit-def $rsp
    frame-setup CFI_INSTRUCTION def_cfa_offset 16

  bb.1 (align 16):
    successors: %bb.2(0x80000000)
    ADD32mi $rdi, 1, $noreg, 0, $noreg, 1 :: (store (s32) into %ir.0), (load (s32) from %ir.0)

  bb.2:
    successors: %bb.1(0x60000000), %bb.3(0x20000000)
    JCC_1 %bb.1, 5, implicit $eflags

  bb.3:
    RET64
...
";
        assert_eq!(work_of(mir, "f"), Some(Work { instructions: 10.0, accesses: 9.0 }));
        assert_eq!(work_of(mir, "g"), None);
    }
}
