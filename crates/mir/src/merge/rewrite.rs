//! Splits the host, and moves each guest's tail into the shared block.

use std::mem::take;

use rustc_hash::FxHashMap;

use super::candidates::SharedTail;
use super::{Facts, Merger, debug};
use crate::block::{Block, BlockId};
use crate::instruction::Instruction;

impl<'a> Merger<'_, 'a> {
    /// Takes a tail out of a block. If that leaves no code, the annotations at the top go with it.
    fn cut(&mut self, id: BlockId, tail: &SharedTail) -> Vec<Instruction<'a>> {
        let instructions = &mut self.function[id].instructions;
        let extent = &mut self.facts[id.0].extent;
        extent.shorten(tail);
        let mut code = (0..instructions.len()).rev().filter(|&index| !instructions[index].is_annotation());
        let start = match tail.length.checked_sub(1) {
            _ if extent.length == 0 => 0,
            Some(last) => code.nth(last).unwrap_or(0),
            None => instructions.len(),
        };
        instructions.split_off(start)
    }

    /// The block that holds just the host's tail.
    pub(super) fn split(&mut self, host: BlockId, tail: &SharedTail) -> BlockId {
        if self.is_all_tail(host, tail) {
            return host;
        }
        let shared = BlockId(self.function.blocks.len());
        let extent = self.facts[host.0].extent.of_tail(tail);
        let instructions = self.cut(host, tail);
        self.last_block_number += 1;
        let head = &mut self.function[host];
        let block = Block {
            number: self.last_block_number,
            label_suffix: ":",
            instructions,
            branches: take(&mut head.branches),
            otherwise: head.otherwise,
            jump: head.jump.take(),
            successors: take(&mut head.successors),
            ..Block::default()
        };
        head.continue_at(shared);
        let next = head.next;
        self.function.blocks.push(block);
        let frequency = self.facts[host.0].frequency;
        self.facts.push(Facts { predecessors: vec![host], reachable: true, frequency, extent, queued: false });
        for target in self.function[shared].direct_targets() {
            self.facts[target.0].predecessors.push(shared);
        }
        self.function.link(Some(host), Some(shared));
        self.function.link(Some(shared), next);
        shared
    }

    /// Replaces the guest's tail with an edge to the shared one.
    pub(super) fn redirect(&mut self, guest: BlockId, shared: BlockId, tail: &SharedTail) {
        self.blend_probabilities(shared, guest);
        let mut theirs = self.cut(guest, tail).into_iter().peekable();
        let mut ours = take(&mut self.function[shared].instructions).into_iter().peekable();
        let mut merged = Vec::with_capacity(ours.len());
        self.statistics.work += ours.len() + theirs.len();
        loop {
            let [our_annotations, their_annotations] = [&mut ours, &mut theirs]
                .map(|rest| std::iter::from_fn(|| rest.next_if(Instruction::is_annotation)).collect());
            merged.append(&mut debug::merge_annotations(our_annotations, their_annotations));
            let Some((mut instruction, twin)) = ours.next().zip(theirs.next()) else { break };
            self.absorb(&mut instruction, twin);
            merged.push(instruction);
        }
        let mut branches = take(&mut self.function[shared].branches);
        for (branch, twin) in branches.iter_mut().zip(take(&mut self.function[guest].branches)) {
            self.absorb(&mut branch.instruction, twin.instruction);
        }
        let block = &mut self.function[shared];
        (block.instructions, block.branches, block.jump) = (merged, branches, None);

        self.function[guest].continue_at(shared);
        self.facts[shared.0].predecessors.push(guest);
        self.facts[shared.0].frequency += self.facts[guest.0].frequency;
    }

    /// Makes an instruction stand for its twin too.
    fn absorb(&mut self, instruction: &mut Instruction<'a>, twin: Instruction<'a>) {
        if instruction.line != twin.line || twin.debug_number.is_some() || twin.memory.has_several() {
            instruction.line = None;
        }
        instruction.keep_common_promises(&twin);
        debug::merge_attachments(instruction, &twin, self.function.subprogram, &mut self.function.last_debug_number);
        instruction.memory.merge(twin.memory);
    }

    /// Averages the probabilities of two blocks with the same successors, weighted by how often each runs.
    fn blend_probabilities(&mut self, shared: BlockId, guest: BlockId) {
        let [our_weight, their_weight] = [shared, guest].map(|block| self.facts[block.0].frequency.max(1e-9));
        let share = their_weight / (our_weight + their_weight);
        let theirs: FxHashMap<_, _> =
            self.function[guest].successors.iter().map(|it| (it.target, it.probability)).collect();
        for edge in &mut self.function[shared].successors {
            let (ours, theirs) = (f64::from(edge.probability), f64::from(theirs[&edge.target]));
            edge.probability = (ours + (theirs - ours) * share).round() as u32;
        }
    }
}
