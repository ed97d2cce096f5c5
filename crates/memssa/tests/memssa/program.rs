//! A toy host: instructions that write sets of numbered cells.

use std::collections::HashMap;

use memopt_cfg::{Block, Dominators, EdgeList, Frontiers};
use memopt_memssa::{Access, Context, Effect, Inst, MemorySsa, Oracle, Walker};

#[derive(Default)]
pub struct Program {
    pub edges: Vec<(Block, Block)>,
    pub code: Vec<Vec<(Inst, Effect)>>,
    pub cells: Cells,
}

/// The oracle. A location is a cell.
#[derive(Default)]
pub struct Cells {
    /// By instruction.
    pub writes: Vec<Vec<u32>>,
    pub buckets: HashMap<u32, Vec<Inst>>,
    /// The keys of the cells that have other keys than their own number.
    pub keys: HashMap<u32, Option<Vec<u32>>>,
    pub asked: Vec<Inst>,
}

impl Oracle for Cells {
    type Location = u32;
    type Key = u32;

    fn clobbers(&mut self, inst: Inst, cell: &u32) -> bool {
        self.asked.push(inst);
        self.writes[inst.index()].contains(cell)
    }

    fn keys(&mut self, cell: &u32, out: &mut Vec<u32>) -> bool {
        self.keys.get(cell).cloned().unwrap_or(Some(vec![*cell])).map(|keys| out.extend(keys)).is_some()
    }

    fn members(&mut self, key: u32, out: &mut Vec<Inst>) {
        out.extend(self.buckets.get(&key).into_iter().flatten());
    }
}

impl Program {
    pub fn new(blocks: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Self {
        let edges = edges.into_iter().map(|(from, to)| (Block::new(from), Block::new(to))).collect();
        Self { edges, code: vec![Vec::new(); blocks], cells: Cells::default() }
    }

    /// An instruction that is in no block yet, filed under each cell it writes.
    pub fn create(&mut self, writes: &[u32]) -> Inst {
        let inst = Inst::new(self.cells.writes.len());
        self.cells.writes.push(writes.to_vec());
        writes.iter().for_each(|&cell| self.cells.buckets.entry(cell).or_default().push(inst));
        inst
    }

    pub fn write(&mut self, block: usize, cells: &[u32]) -> Inst {
        let inst = self.create(cells);
        self.code[block].push((inst, Effect::Def));
        inst
    }

    pub fn read(&mut self, block: usize) -> Inst {
        let inst = self.create(&[]);
        self.code[block].push((inst, Effect::Use));
        inst
    }

    pub fn graph(&self) -> EdgeList {
        EdgeList::new(self.code.len(), Block::new(0), &self.edges)
    }

    pub fn build(&self) -> Built {
        let graph = self.graph();
        let tree = Dominators::new(&graph);
        let code = |block: Block| self.code[block.index()].iter().copied();
        let ssa = MemorySsa::build(&graph, &tree, &mut Frontiers::new(&graph, &tree), code);
        assert_eq!(ssa.verify(&graph, &tree), Ok(()));
        Built { graph, tree, ssa }
    }
}

pub struct Built {
    pub graph: EdgeList,
    pub tree: Dominators,
    pub ssa: MemorySsa,
}

impl Built {
    pub fn commit(&mut self, program: &Program) {
        self.graph = program.graph();
        self.tree = Dominators::new(&self.graph);
        self.ssa.commit(&self.graph, &self.tree, &mut Frontiers::new(&self.graph, &self.tree));
        assert_eq!(self.ssa.verify(&self.graph, &self.tree), Ok(()));
    }

    pub fn context<'a, O>(&'a self, oracle: &'a mut O) -> Context<'a, EdgeList, O> {
        Context { graph: &self.graph, dominators: &self.tree, ssa: &self.ssa, oracle }
    }

    pub fn access(&self, inst: Inst) -> Access {
        self.ssa.access(inst).expect("the instruction has an access")
    }

    pub fn remove(&mut self, inst: Inst) {
        self.ssa.remove(self.access(inst));
    }

    /// What clobbers `cell` above `inst`.
    pub fn clobber(&self, walker: &mut Walker<u32>, program: &mut Program, inst: Inst, cell: u32) -> Option<Access> {
        let start = self.ssa.defining(self.access(inst));
        walker.clobber(&mut self.context(&mut program.cells), start, &cell, self.ssa.live_on_entry())
    }
}

/// One that always uses the index, and one that never does.
pub fn both_walkers() -> [Walker<u32>; 2] {
    [0, usize::MAX].map(Walker::with_direct_steps)
}
