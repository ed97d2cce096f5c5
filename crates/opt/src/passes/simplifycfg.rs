//! Tidies control flow: folds branches that decide nothing, joins chains of blocks, and removes empty ones.
//!
//! ```text
//! entry: br i1 true, label %a, label %b
//! a:     call void @f()                       =>    entry: call void @f()
//!        br label %done                                    ret void
//! b:     br label %done
//! done:  ret void
//! ```
//!
//! Sound because every path runs the same instructions as before, and no instruction moves onto a new path. Costs three
//! walks over the blocks.

use memopt_cfg::{Block, Graph};
use memopt_ir::{MetadataKind, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::body::Body;
use crate::rewrite::branches::{fold_idle_branches, is_empty_jump};

pub(crate) fn run(body: &mut Body<'_>) {
    fold_idle_branches(body);
    merge_chains(body);
    bypass_empty_blocks(body);
}

fn merge_chains(body: &mut Body<'_>) {
    let blocks = body.dominators().rpo().to_vec();
    for &block in &blocks[1..] {
        if let &[source] = body.predecessors(block)
            && body.is_plain_jump(source)
            && !body.is_address_taken(block)
            && body.permit("blocks merged", body.terminator(source))
        {
            while let Some(phi) = body.first(block).filter(|&inst| body.op(inst) == Op::Phi) {
                body.replace_and_erase(phi, body.operand(phi, 0));
            }
            body.merge_into_predecessor(block);
        }
    }
}

fn bypass_empty_blocks(body: &mut Body<'_>) {
    let mut bypass = Bypass::default();
    // In post-order, a block's successor has been decided before it.
    for index in (1..body.dominators().rpo().len()).rev() {
        let block = body.dominators().rpo()[index];
        if !can_bypass(body, block) {
            continue;
        }
        let target = bypass.target(body.successors(block)[0]);
        match bypass.claim(body, block, target) {
            Ok(()) if body.permit("empty blocks removed", body.terminator(block)) => {
                bypass.targets.insert(block, target);
                bypass.sources.extend_from_slice(body.predecessors(block));
            }
            Ok(()) => {}
            Err(refusal) => body.journal.count(refusal.statistic(), 1),
        }
    }
    bypass.apply(body);
}

/// Why an empty block stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Refusal {
    /// Two loops would get one header and share their hints, so an endless one could come to promise progress.
    MergesLoops,
    /// A phi tells the block's edge from another, and has one value for all the edges from one block.
    NeededByPhi,
}

impl Refusal {
    fn statistic(self) -> &'static str {
        match self {
            Self::MergesLoops => "empty blocks kept: between two loops",
            Self::NeededByPhi => "empty blocks kept: needed by a phi",
        }
    }
}

/// The empty blocks that go.
#[derive(Default)]
struct Bypass {
    /// Where the edges into each of them go instead.
    targets: FxHashMap<Block, Block>,
    /// The blocks whose edges change.
    sources: Vec<Block>,
    /// The targets that have phis.
    joins: Vec<Block>,
    is_join: FxHashSet<Block>,
    /// The edges that those have or will get.
    join_edges: FxHashSet<(Block, Block)>,
    /// By target, the back edges that it has or will get.
    cycles: FxHashMap<Block, Cycles>,
}

impl Bypass {
    fn target(&self, block: Block) -> Block {
        self.targets.get(&block).copied().unwrap_or(block)
    }

    /// Checks that the edges into `block` may go to `target`, and notes that it will have them.
    fn claim(&mut self, body: &Body<'_>, block: Block, target: Block) -> Result<(), Refusal> {
        let own = Cycles::started_by(body, block);
        if own != Cycles::None {
            let theirs = self.cycles.entry(target).or_insert_with(|| Cycles::started_by(body, target));
            let both = own.max(*theirs);
            if *theirs != Cycles::None && both == Cycles::Hinted {
                return Err(Refusal::MergesLoops);
            }
            *theirs = both;
        }
        if body.phis(target).next().is_none() {
            return Ok(());
        }
        if self.is_join.insert(target) {
            self.join_edges.extend(body.predecessors(target).iter().map(|&from| (from, target)));
            self.joins.push(target);
        }
        match *body.predecessors(block) {
            [source] if !body.is_plain_jump(source) && self.join_edges.insert((source, target)) => Ok(()),
            _ => Err(Refusal::NeededByPhi),
        }
    }

    fn apply(mut self, body: &mut Body<'_>) {
        let is_bypassed = |block: &Block| self.targets.contains_key(block);
        let phis: Vec<Value> = self.joins.iter().flat_map(|&join| body.phis(join)).collect();
        for phi in phis {
            if body.incoming_blocks(phi).iter().any(is_bypassed) {
                let source = |&from: &Block| if is_bypassed(&from) { body.predecessors(from)[0] } else { from };
                let inputs = body.operands(phi).iter().copied().zip(body.incoming_blocks(phi).iter().map(source));
                let inputs: SmallVec<[_; 4]> = inputs.collect();
                body.set_incoming(phi, &inputs);
            }
        }
        self.sources.sort_unstable();
        self.sources.dedup();
        body.retarget(&self.sources, |to| self.target(to));
    }
}

/// The jump that closes a cycle stays, and so does one that carries a loop's hints.
fn can_bypass(body: &Body<'_>, block: Block) -> bool {
    is_empty_jump(body, block)
        && body.dominators().rpo_index(body.successors(block)[0]) > body.dominators().rpo_index(block)
        && !body.is_address_taken(block)
        && !body.has_metadata(body.terminator(block), MetadataKind::Loop)
        && body.predecessors(block).iter().all(|&from| matches!(body.op(body.terminator(from)), Op::Br | Op::Switch))
}

/// The back edges into a block.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cycles {
    None,
    Plain,
    Hinted,
}

impl Cycles {
    fn started_by(body: &Body<'_>, block: Block) -> Self {
        let goes_back = |&&from: &&Block| body.dominators().rpo_index(from) >= body.dominators().rpo_index(block);
        let has_hints = |from| body.has_metadata(body.terminator(from), MetadataKind::Loop);
        let latches = body.predecessors(block).iter().filter(goes_back);
        latches.map(|&from| if has_hints(from) { Self::Hinted } else { Self::Plain }).max().unwrap_or(Self::None)
    }
}
