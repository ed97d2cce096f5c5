//! Our own generator: small programs in LLVM IR that do little but access memory, and whose output is known.

mod invent;
mod memory;
mod model;
mod permissions;
mod shrink;
mod ssa;
mod tags;
mod tree;
mod types;
mod write;

use crate::runner::{Batch, Expected, Runner};
pub use shrink::shrink;
use tree::Tree;

#[derive(Clone)]
pub struct Program {
    tree: Tree,
    expected: Expected,
}

impl Program {
    pub fn new(seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        std::iter::repeat_with(|| invent::tree(&mut rng)).find_map(Self::settled).expect("the iterator is endless")
    }

    fn settled(mut tree: Tree) -> Option<Self> {
        model::settle(&mut tree).map(|expected| Program { tree, expected })
    }
}

pub fn batch(runner: &Runner, programs: &[Program]) -> Batch {
    Batch {
        module: write::module(runner.target(), programs.iter().map(|program| &program.tree)),
        expected: programs.iter().map(|program| program.expected.clone()).collect(),
    }
}
