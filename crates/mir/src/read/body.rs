//! Parses a function's body into blocks, and works out how each one ends.

use rustc_hash::{FxHashMap, FxHashSet};

use super::line;
use crate::block::{Block, BlockId, Branch, CERTAIN, Edge, Function};
use crate::error::Fault;
use crate::instruction::{Instruction, Role};
use crate::target::Flow;
use crate::text::{self, words};

/// Finds blocks by the numbers they had in the input.
#[derive(Default)]
pub struct Numbering(FxHashMap<u32, BlockId>);

impl Numbering {
    pub fn get(&self, number: u32) -> Option<BlockId> {
        self.0.get(&number).copied()
    }

    /// The block that a `%bb.N` at the start of `reference` names.
    pub fn find<'a>(&self, reference: &'a str) -> Result<BlockId, Fault<'a>> {
        let number = reference.strip_prefix("%bb.").and_then(text::leading_number);
        let (number, _) = number.ok_or_else(|| Fault::new(reference, "expected a block such as `%bb.1`"))?;
        self.get(number).ok_or_else(|| Fault::new(reference, format!("there is no block `bb.{number}`")))
    }
}

/// The text after `successors:` in each block that has any.
pub type SuccessorLines<'a> = Vec<Vec<&'a str>>;

/// Fills in the blocks with all their instructions, branches included, but no edges.
pub fn blocks<'a>(body: &'a str, function: &mut Function<'a>) -> Result<(Numbering, SuccessorLines<'a>), Fault<'a>> {
    let (mut numbering, mut successor_lines) = (Numbering::default(), SuccessorLines::new());
    let mut open_bundle = None;
    for line in body.lines().map(str::trim_ascii).filter(|line| !line.is_empty()) {
        if let Some(label) = line.strip_prefix("bb.") {
            if open_bundle.is_some() {
                break;
            }
            let (number, suffix) = text::leading_number(label).ok_or_else(|| Fault::new(label, "expected a number"))?;
            if numbering.0.insert(number, BlockId(function.blocks.len())).is_some() {
                return Err(Fault::new(line, format!("`bb.{number}` is defined twice")));
            }
            start_block(number, suffix, function)?;
            successor_lines.push(Vec::new());
            continue;
        }
        let (Some(block), Some(successors)) = (function.blocks.last_mut(), successor_lines.last_mut()) else {
            if line.starts_with(';') {
                continue;
            }
            return Err(Fault::new(line, "expected a block label such as `bb.0:`"));
        };
        if let Some(list) = line.strip_prefix("successors:") {
            successors.push(list);
        } else if let Some(list) = line.strip_prefix("liveins:") {
            function.editable &= words(list).all(|word| function.target.registers.insert(word, &mut block.live_ins));
            block.live_in_lines.get_or_insert_default().push(line);
        } else if line.starts_with([';', '}']) {
            let role = if line.starts_with(';') { Role::Comment } else { Role::BundleEnd };
            if role == Role::BundleEnd && open_bundle.take().is_none() {
                return Err(Fault::new(line, "this `}` closes no bundle"));
            }
            block.instructions.push(Instruction { line: Some(line), ..Instruction::new(line, role) });
        } else {
            let mut instruction = line::instruction(line, function.target)?;
            if line.contains('{') && words(line).last() == Some("{") {
                open_bundle = Some(line);
            }
            if open_bundle.is_some() {
                instruction.role = Role::Unknown;
            }
            block.instructions.push(instruction);
        }
    }
    match open_bundle {
        Some(line) => Err(Fault::new(line, "this bundle is not closed")),
        None => Ok((numbering, successor_lines)),
    }
}

fn start_block<'a>(number: u32, label_suffix: &'a str, function: &mut Function<'a>) -> Result<(), Fault<'a>> {
    let label = words(label_suffix).last().and_then(|last| last.strip_suffix(':'));
    let label = label.ok_or_else(|| Fault::new(label_suffix, "expected `:` after the block label"))?;
    let mut block = Block { number: number.into(), label_suffix, live_in_lines: Some(Vec::new()), ..Block::default() };
    block.pinned = function.blocks.is_empty();
    for attribute in words(label.strip_prefix('(').and_then(|list| list.strip_suffix(')')).unwrap_or_default()) {
        match attribute {
            "landing-pad" | "ehfunclet-entry" | "ehscope-entry" => return Err(line::landing_pad(attribute)),
            "ir-block-address-taken" | "machine-block-address-taken" | "inlineasm-br-indirect-target" => {
                block.pinned = true;
            }
            "align" => block.aligned = true,
            _ => function.editable &= attribute.starts_with("%ir-block.") || attribute.parse::<u64>().is_ok(),
        }
    }
    let id = BlockId(function.blocks.len());
    function.blocks.push(block);
    function.link(id.0.checked_sub(1).map(BlockId), Some(id));
    Ok(())
}

/// Gives a block its successors, and takes the branches out of its instructions.
pub fn connect<'a>(
    id: BlockId,
    successor_lines: &[&'a str],
    numbering: &Numbering,
    function: &mut Function<'a>,
) -> Result<(), Fault<'a>> {
    let mut mentioned = Vec::new();
    for line in function[id].instructions.iter().filter(|line| line.role != Role::Comment).filter_map(|line| line.line)
    {
        if line.contains("%bb.") {
            for operand in words(line).filter(|word| word.starts_with("%bb.")) {
                mentioned.push(numbering.find(operand)?);
            }
        }
    }
    let block = &mut function.blocks[id.0];
    let last_flow = block.last_flow();
    let fall_through = block.next.filter(|_| matches!(last_flow, Flow::Continues | Flow::Branch | Flow::SideExit));
    block.successors = if successor_lines.is_empty() {
        // llc leaves the list out when it can guess it, and the guess depends on whether the last instruction returns.
        let may_stop = |last: &Instruction<'_>| last.role == Role::Unknown || matches!(last.opcode, "TRAP" | "BRK");
        let last = block.code().rfind(|last| last.role != Role::BundleEnd);
        function.editable &= fall_through.is_none() || !last.is_some_and(may_stop);
        let mut seen = FxHashSet::default();
        edges(mentioned.iter().copied().chain(fall_through).filter(|&target| seen.insert(target)).map(|to| (to, None)))
    } else {
        let listed = successor_lines.iter().flat_map(|list| words(list)).map(|word| successor(word, numbering));
        edges(listed.collect::<Result<Vec<_>, _>>()?.into_iter())
    };
    let successors: FxHashSet<_> = block.successors.iter().map(|edge| edge.target).collect();
    block.otherwise = fall_through.filter(|next| successors.contains(next));

    // A branch is the last to mention a block, so the mentions come off the end with the branches.
    let is_direct = |last: &mut Instruction<'_>, flow| {
        last.flow == flow && last.role == Role::Movable && last.block_operands().count() == 1
    };
    if let Some(jump) = block.instructions.pop_if(|last| is_direct(last, Flow::Jump)) {
        (block.jump, block.otherwise) = (Some(jump), mentioned.pop());
    }
    while let Some(instruction) = block.instructions.pop_if(|last| is_direct(last, Flow::Branch)) {
        block.branches.extend(mentioned.pop().map(|target| Branch { instruction, target, negated: false }));
    }
    block.branches.reverse();
    block.has_side_exit = block.instructions.iter().any(|instruction| instruction.flow == Flow::SideExit);

    let explained: FxHashSet<_> = block.direct_targets().chain(mentioned.iter().copied()).collect();
    let is_indirect = last_flow == Flow::IndirectJump;
    function.editable &= successors.len() == block.successors.len()
        && (explained == successors || is_indirect && explained.is_empty())
        && (block.branches.is_empty() || block.otherwise.is_some())
        && (mentioned.is_empty()
            || block.code().all(|it| it.flow == Flow::SideExit || it.block_operands().count() == 0))
        && ends_only_at_its_end(block);
    for target in mentioned {
        function[target].pinned = true;
    }
    Ok(())
}

fn ends_only_at_its_end(block: &Block<'_>) -> bool {
    let mut code = block.code().filter(|instruction| instruction.role != Role::BundleEnd);
    let leaves = matches!(block.last_flow(), Flow::Return | Flow::IndirectJump);
    if leaves && block.otherwise.is_none() {
        code.next_back();
    }
    code.all(|instruction| matches!(instruction.flow, Flow::Continues | Flow::SideExit))
}

/// Parses `%bb.N` or `%bb.N(weight)`.
fn successor<'a>(word: &'a str, numbering: &Numbering) -> Result<(BlockId, Option<u32>), Fault<'a>> {
    let weight = word.split_once('(').map(|(_, weight)| {
        let digits = weight.trim_end_matches(')');
        let parsed = digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| u32::from_str_radix(hex, 16));
        parsed.map_err(|_| Fault::new(weight, "expected a probability of 32 bits"))
    });
    Ok((numbering.find(word)?, weight.transpose()?))
}

/// Scales weights to probabilities, as llc does. With no weights, all edges are equally likely.
fn edges(weighted: impl Iterator<Item = (BlockId, Option<u32>)>) -> Vec<Edge> {
    let mut edges: Vec<_> =
        weighted.map(|(target, weight)| Edge { target, probability: weight.unwrap_or(0) }).collect();
    let (count, total) = (edges.len() as u64, edges.iter().map(|edge| u64::from(edge.probability)).sum::<u64>());
    // What llc prints is off by its rounding only, and is kept as it is.
    if total.abs_diff(CERTAIN.into()) > count {
        for edge in &mut edges {
            let share = (u64::from(edge.probability) * u64::from(CERTAIN)).checked_div(total);
            edge.probability = share.unwrap_or(u64::from(CERTAIN) / count) as u32;
        }
    }
    edges
}
