//! Keeps a variable in SSA values, making only the phis that are asked for.

use memopt_cfg::{Block, Graph, Reaching, Variable};
use memopt_ir::{Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::body::Body;

/// One variable. The flow analyses must be up to date while it is in use.
pub(crate) struct Register {
    variable: Variable,
    ty: Type,
    last_values: FxHashMap<Block, Value>,
    phis: FxHashMap<Block, Value>,
    /// The phis made so far, in order.
    pub made: Vec<Value>,
}

impl Register {
    /// A variable that is given these values in these blocks. The last one for a block counts. At first it is `undef`.
    pub fn new(body: &mut Body<'_>, ty: Type, definitions: impl IntoIterator<Item = (Block, Value)>) -> Self {
        let last_values: FxHashMap<Block, Value> = definitions.into_iter().collect();
        let variable = Variable::new(&body.dominators, &mut body.frontiers, last_values.keys().copied());
        Self { variable, ty, last_values, phis: FxHashMap::default(), made: Vec::new() }
    }

    pub fn at_entry(&mut self, body: &mut Body<'_>, block: Block) -> Value {
        self.complete(body, self.variable.at_entry(&body.dominators, block))
    }

    pub fn at_exit(&mut self, body: &mut Body<'_>, block: Block) -> Value {
        self.complete(body, self.variable.at_exit(&body.dominators, block))
    }

    fn complete(&mut self, body: &mut Body<'_>, reaching: Reaching) -> Value {
        let mut next = self.made.len();
        let value = self.name(body, reaching);
        while let Some(&phi) = self.made.get(next) {
            next += 1;
            let sources: SmallVec<[Block; 4]> = body.predecessors(body.block_of(phi)).into();
            let mut input = |source| (self.name(body, self.variable.at_exit(&body.dominators, source)), source);
            let inputs: SmallVec<[_; 4]> = sources.into_iter().map(&mut input).collect();
            body.set_incoming(phi, &inputs);
        }
        value
    }

    fn name(&mut self, body: &mut Body<'_>, reaching: Reaching) -> Value {
        let known = match reaching {
            Reaching::Undefined => return body.undef(self.ty),
            Reaching::Def(block) => self.last_values.get_mut(&block).expect("the block has a definition"),
            Reaching::Phi(block) => {
                self.phis.entry(block).or_insert_with(|| *self.made.push_mut(body.insert_phi(block, self.ty, &[])))
            }
        };
        // A definition may be a load that has been replaced since.
        *known = body.current(*known).expect("a definition is replaced before it is erased");
        *known
    }
}
