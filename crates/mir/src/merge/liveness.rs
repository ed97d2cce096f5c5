//! The registers that are live into a shared tail.

use crate::block::{BlockId, Function};
use crate::instruction::Instruction;
use crate::target::{Flow, RegisterFile, RegisterSet};
use crate::text::words;

/// Works a block's live-ins out from those of its successors. All its instructions must be understood.
pub fn recompute(function: &mut Function<'_>, id: BlockId) {
    let (block, registers) = (&function[id], &function.target.registers);
    let mut live = if block.last_flow() == Flow::Return { function.restored.clone() } else { RegisterSet::default() };
    for edge in &block.successors {
        live.add_all(&function[edge.target].live_ins);
    }
    for instruction in block.code().chain(block.branches.iter().map(|branch| &branch.instruction)).rev() {
        if instruction.opcode != "CFI_INSTRUCTION" {
            step_back(instruction, registers, &mut live);
        }
    }
    if function.has_frame_pointer {
        registers.parts(function.target.frame_pointer).flatten().for_each(|reserved| live.overwrite(reserved));
    }
    function[id].live_ins = live;
    function[id].live_in_lines = None;
}

fn step_back(instruction: &Instruction<'_>, registers: &RegisterFile, live: &mut RegisterSet) {
    let mut read = RegisterSet::default();
    let (mut is_result, mut is_written, mut is_undefined) = (true, false, false);
    for word in words(&instruction.operation) {
        match word {
            "implicit-def" | "def" => is_written = true,
            "undef" => is_undefined = true,
            _ if word == instruction.opcode => is_result = false,
            _ if word.starts_with('$') => {
                if is_result || is_written {
                    registers.parts(word).flatten().for_each(|register| live.overwrite(register));
                } else if !is_undefined {
                    registers.insert(word, &mut read);
                }
                (is_written, is_undefined) = (false, false);
            }
            // An unknown mask counts as preserving everything, which is safe: only what it preserves can be read later.
            _ => registers.preserved_by(word).into_iter().for_each(|preserved| live.keep_only(preserved)),
        }
    }
    live.add_all(&read);
}
