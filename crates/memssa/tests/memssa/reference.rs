//! The reference walker. It follows paths through the program's own instruction lists, and reads no MemorySSA.

use memopt_cfg::{Block, Dominators, EdgeList, Graph};
use memopt_memssa::{Access, AccessKind, Effect, Inst, MemorySsa};

use crate::program::Program;
use crate::random::flood;

/// An access, named so that two graphs of one program can be compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Point {
    LiveOnEntry,
    Phi(Block),
    Inst(Inst),
}

impl Point {
    pub fn of(ssa: &MemorySsa, access: Access) -> Self {
        match ssa.kind(access) {
            AccessKind::LiveOnEntry => Self::LiveOnEntry,
            AccessKind::Phi => Self::Phi(ssa.block(access)),
            AccessKind::Use | AccessKind::Def => Self::Inst(ssa.inst(access).unwrap()),
        }
    }
}

/// A candidate answer, and the defs that can make it one.
pub type Step = (Point, Vec<Inst>);

/// Everything from `start`, which is in `block`, up to but without `floor`.
pub fn walk(
    program: &Program,
    graph: &EdgeList,
    tree: &Dominators,
    block: Block,
    start: Point,
    floor: Point,
) -> Vec<Step> {
    let defs = |block: Block| {
        program.code[block.index()].iter().filter(|(_, effect)| *effect == Effect::Def).map(|&(inst, _)| inst)
    };
    let mut steps = Vec::new();
    for block in std::iter::successors(Some(block), |&block| tree.idom(block)) {
        steps.extend(defs(block).rev().map(|def| (Point::Inst(def), vec![def])));
        let between = flood(graph, graph.predecessors(block), tree.idom(block), Graph::predecessors);
        let region = tree.rpo().iter().filter(|block| between[block.index()]).flat_map(|&block| defs(block));
        steps.push((Point::Phi(block), region.collect()));
    }
    steps.into_iter().skip_while(|step| step.0 != start).take_while(|step| step.0 != floor).collect()
}
