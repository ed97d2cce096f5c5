//! A function as blocks in a layout. Branches are kept apart from the other instructions, and a jump is not stored at
//! all: the writer adds one wherever a block does not continue with its neighbour.

use std::ops::{Index, IndexMut};

use crate::instruction::{Instruction, Role};
use crate::target::{Flow, RegisterSet, Target};

/// LLVM's probability of an edge that is always taken.
pub const CERTAIN: u32 = 1 << 31;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BlockId(pub usize);

pub const ENTRY: BlockId = BlockId(0);

#[derive(Clone, Copy)]
pub struct Edge {
    pub target: BlockId,
    /// Out of [`CERTAIN`].
    pub probability: u32,
}

/// A conditional branch. The block named in its text is out of date once it has been edited.
#[derive(Clone)]
pub struct Branch<'a> {
    pub instruction: Instruction<'a>,
    pub target: BlockId,
    /// A branch and its inverse have one identity, and differ in this.
    pub negated: bool,
}

/// What it takes for a block to reach its `otherwise`.
pub enum Exit {
    /// It has none.
    Stops,
    FallsThrough,
    /// This inverse of its last branch goes there, and it falls through to the branch's old target.
    Inverts(String, BlockId),
    Jumps(BlockId),
}

#[derive(Default)]
pub struct Block<'a> {
    /// The N of `bb.N`.
    pub number: u64,
    /// The name and attributes between the number and the end of the line.
    pub label_suffix: &'a str,
    /// Something that cannot be edited leads here, so the block must stay.
    pub pinned: bool,
    pub aligned: bool,
    /// One of the instructions is a [`Flow::SideExit`].
    pub has_side_exit: bool,
    pub live_ins: RegisterSet,
    /// The lines that list `live_ins`, until those are recomputed.
    pub live_in_lines: Option<Vec<&'a str>>,
    pub instructions: Vec<Instruction<'a>>,
    pub branches: Vec<Branch<'a>>,
    /// Where control goes if it passes all the branches.
    pub otherwise: Option<BlockId>,
    /// The jump to `otherwise` that was read, for its debug location.
    pub jump: Option<Instruction<'a>>,
    pub successors: Vec<Edge>,
    pub previous: Option<BlockId>,
    pub next: Option<BlockId>,
    /// The block has left the layout, and this one stands for it.
    pub replacement: Option<BlockId>,
}

impl<'a> Block<'a> {
    /// The instructions that are not annotations.
    pub fn code(&self) -> impl DoubleEndedIterator<Item = &Instruction<'a>> {
        self.instructions.iter().filter(|instruction| !instruction.is_annotation())
    }

    pub fn last_flow(&self) -> Flow {
        self.code().rfind(|last| last.role != Role::BundleEnd).map_or(Flow::Continues, |last| last.flow)
    }

    /// The targets of the branches and of the jump or fall-through.
    pub fn direct_targets(&self) -> impl Iterator<Item = BlockId> {
        self.branches.iter().map(|branch| branch.target).chain(self.otherwise)
    }

    /// The share of this block's executions that continue at `target`.
    pub fn chance_of(&self, target: BlockId) -> f64 {
        let edge = self.successors.iter().find(|edge| edge.target == target);
        edge.map_or(0.0, |edge| f64::from(edge.probability) / f64::from(CERTAIN))
    }

    /// How the block leaves when `next` follows it in the layout.
    pub fn exit(&self, target: &Target, next: Option<BlockId>) -> Exit {
        match (self.otherwise, &self.branches[..]) {
            (None, _) => Exit::Stops,
            (otherwise, _) if otherwise == next => Exit::FallsThrough,
            (Some(otherwise), [.., last]) if Some(last.target) == next => (target.invert)(&last.instruction.operation)
                .map_or(Exit::Jumps(otherwise), |it| Exit::Inverts(it, otherwise)),
            (Some(otherwise), _) => Exit::Jumps(otherwise),
        }
    }

    /// Makes the block continue at `target` and nowhere else.
    pub fn continue_at(&mut self, target: BlockId) {
        self.branches.clear();
        self.jump = None;
        self.otherwise = Some(target);
        self.successors = vec![Edge { target, probability: CERTAIN }];
    }
}

pub struct Function<'a> {
    pub target: &'static Target,
    /// The blocks that were read, in their order, and then the new ones.
    pub blocks: Vec<Block<'a>>,
    /// Whether everything that merging relies on is understood.
    pub editable: bool,
    pub optimize_for_size: bool,
    pub cold: bool,
    /// The callee-saved registers that the epilogue restores, which a return implicitly reads.
    pub restored: RegisterSet,
    /// The prologue sets up a frame pointer, which makes that register reserved.
    pub has_frame_pointer: bool,
    /// The `!N` of the function's debug information.
    pub subprogram: Option<&'a str>,
    /// The highest number that debug information has given to a value, including values that are gone.
    pub last_debug_number: u32,
    /// The function's IR, in which memory operands name their pointers.
    pub ir: &'a str,
}

impl Function<'_> {
    pub fn layout(&self) -> impl Iterator<Item = BlockId> {
        std::iter::successors((!self.blocks.is_empty()).then_some(ENTRY), |&block| self[block].next)
    }

    /// The block in the layout that stands for `block`.
    pub fn resolve(&self, mut block: BlockId) -> BlockId {
        while let Some(replacement) = self[block].replacement {
            block = replacement;
        }
        block
    }

    /// Makes two blocks neighbours in the layout.
    pub fn link(&mut self, first: Option<BlockId>, second: Option<BlockId>) {
        if let Some(first) = first {
            self[first].next = second;
        }
        if let Some(second) = second {
            self[second].previous = first;
        }
    }

    /// The reachable blocks, each before its successors except along back edges.
    pub fn reverse_postorder(&self) -> Vec<BlockId> {
        let mut seen = vec![false; self.blocks.len()];
        let mut stack: Vec<_> = self.layout().take(1).map(|entry| (entry, self[entry].successors.iter())).collect();
        let mut order = Vec::new();
        while let Some((block, edges)) = stack.last_mut() {
            seen[block.0] = true;
            if let Some(edge) = edges.find(|edge| !seen[edge.target.0]) {
                stack.push((edge.target, self[edge.target].successors.iter()));
            } else {
                order.push(*block);
                stack.pop();
            }
        }
        order.reverse();
        order
    }
}

impl<'a> Index<BlockId> for Function<'a> {
    type Output = Block<'a>;

    fn index(&self, block: BlockId) -> &Block<'a> {
        &self.blocks[block.0]
    }
}

impl IndexMut<BlockId> for Function<'_> {
    fn index_mut(&mut self, block: BlockId) -> &mut Self::Output {
        &mut self.blocks[block.0]
    }
}
