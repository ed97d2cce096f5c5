//! Refuses functions on which the second llc would fail, because MIR does not hold all that the first one knew.

use super::header::Header;
use super::line::unreadable;
use super::module::Attributes;
use crate::block::Function;
use crate::error::Fault;
use crate::instruction::Instruction;
use crate::text::{self, words};

pub fn check<'a>(header: &Header<'a>, function: &Function<'a>, attributes: Attributes<'a>) -> Result<(), Fault<'a>> {
    let instructions = function.blocks.iter().flat_map(|block| &block.instructions);
    check_thunks(attributes)?;
    check_jump_tables(instructions.clone(), attributes)?;
    check_tag_stores(instructions.clone())?;
    check_base_pointer(header, instructions)
}

/// llc adds x86's thunks as new functions, and crashes on them when it has started from MIR.
fn check_thunks(attributes: Attributes<'_>) -> Result<(), Fault<'_>> {
    let refusal = |feature, kind| Fault::new(feature, format!("llc crashes on {kind} thunks when it starts from MIR"));
    if let Some(feature) = attributes.feature("lvi-cfi") {
        return Err(refusal(feature, "LVI"));
    }
    let retpolines = ["retpoline", "retpoline-indirect-calls", "retpoline-indirect-branches"];
    match retpolines.iter().find_map(|name| attributes.feature(name)) {
        Some(feature) if attributes.feature("retpoline-external-thunk").is_none() => Err(refusal(feature, "retpoline")),
        _ => Ok(()),
    }
}

/// MIR does not record the entry size of an AArch64 jump table. llc works it out again only while it shortens the
/// entries to 16 bits or fewer, which needs the size of every instruction.
fn check_jump_tables<'f, 'a: 'f>(
    instructions: impl Iterator<Item = &'f Instruction<'a>>,
    attributes: Attributes<'a>,
) -> Result<(), Fault<'a>> {
    /// What 16 bits can span, less room for padding and for the code that llc has yet to add.
    const MAX_BYTES: u64 = 240 << 10;
    let (mut table, mut has_assembly, mut bytes) = (None, false, 0);
    for instruction in instructions {
        table =
            table.or(Some(instruction.opcode).filter(|opcode| matches!(*opcode, "JumpTableDest32" | "BR_JumpTable")));
        has_assembly |= instruction.opcode.starts_with("INLINEASM");
        bytes += u64::from(instruction.size);
    }
    let Some(table) = table else { return Ok(()) };
    let kind = if table == "BR_JumpTable" {
        "that is hardened"
    } else if has_assembly {
        "in a function with inline assembly"
    } else if bytes > MAX_BYTES {
        "in a function of this size"
    } else if attributes.tuned_cpu().starts_with("exynos") && !attributes.minsize {
        "for an Exynos processor"
    } else if attributes.feature("force-32bit-jump-tables").is_some() && !attributes.minsize {
        "under `force-32bit-jump-tables`"
    } else {
        return Ok(());
    };
    Err(unreadable(table, &format!("a jump table {kind}: compile with -fno-jump-tables")))
}

/// A loop that tags a stack object has one memory operand for all of it, as in `(store (s560000) into %ir.3)`.
fn check_tag_stores<'f, 'a: 'f>(instructions: impl Iterator<Item = &'f Instruction<'a>>) -> Result<(), Fault<'a>> {
    /// The widest scalar that llc reads.
    const MAX_BITS: u32 = u16::MAX as u32;
    let is_tag_store = |opcode: &str| ["STG", "STZG", "ST2G", "STZ2G"].iter().any(|start| opcode.starts_with(start));
    for line in instructions.filter(|instruction| is_tag_store(instruction.opcode)).filter_map(|store| store.line) {
        let is_too_wide = |size: &&str| text::leading_number(size).is_none_or(|(bits, _)| bits > MAX_BITS);
        if let Some(size) = line.split("store (s").skip(1).find(is_too_wide) {
            return Err(unreadable(size, "the tagging of 8 KB of stack or more, as under -fsanitize=memtag-stack"));
        }
    }
    Ok(())
}

/// With SVE or SME, llc reserves `x19` in case a frame of variable size needs a base pointer. If none is needed, the
/// second llc does not reserve it, and rejects the prologue for saving a register that is not live.
fn check_base_pointer<'f, 'a: 'f>(
    header: &Header<'a>,
    mut instructions: impl Iterator<Item = &'f Instruction<'a>>,
) -> Result<(), Fault<'a>> {
    let Some(saved) = header.restored_registers().find(|&register| register == "$x19") else { return Ok(()) };
    let is_live_in = |line: &str| line.trim_ascii_start().starts_with("liveins:") && words(line).any(|it| it == "$x19");
    let sets_base =
        |line: &str| line.starts_with("$x19 = ") && words(line).any(|word| word == "$sp") && !line.contains("LDR");
    let is_used = header.body.lines().any(is_live_in) || instructions.any(|it| it.line.is_some_and(sets_base));
    if is_used || !header.is_set("tracksRegLiveness") {
        return Ok(());
    }
    Err(unreadable(saved, "a frame of variable size with SVE or SME enabled"))
}
