//! The SSA updater: keeps a variable in SSA values, making only the phis that are asked for.
//!
//! Phis are placed at the iterated dominance frontier of the definitions. If those turn out to be one value, a phi is
//! trivial, and goes at the end of the pass with [the others](super::phis).

use memopt_cfg::{Block, Graph, Reaching};
use memopt_ir::{Flags, NameSuffix, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::reaching::ReachingDefs;
use crate::body::{Body, Deadline};

/// How many old phis that share an input with a new one are compared with it. Each comparison may walk a whole web.
const MOST_OLD_PHIS: usize = 2;

const NO_DEADLINE: &str = "an updater has no deadline";

/// One variable. No edge may change while it is in use.
pub(crate) struct SsaUpdater {
    defs: ReachingDefs,
    ty: Type,
    /// What the phis are named after.
    namesake: Option<Value>,
    last_values: FxHashMap<Block, Value>,
    phis: FxHashMap<Block, Value>,
    /// The phis made so far, in order.
    pub made: Vec<Value>,
}

impl SsaUpdater {
    /// A variable that is given these values in these blocks. The last one for a block counts. At first it is `undef`.
    pub fn new(body: &mut Body<'_>, ty: Type, definitions: impl IntoIterator<Item = (Block, Value)>) -> Self {
        let last_values: FxHashMap<Block, Value> = definitions.into_iter().collect();
        let is_named = |&value: &Value| body.op(value).is_instruction() && body.has_name(value);
        let namesake = last_values.values().copied().filter(is_named).min();
        let defs = ReachingDefs::new(body, last_values.keys().copied(), Deadline::NEVER).expect(NO_DEADLINE);
        Self { defs, ty, namesake, last_values, phis: FxHashMap::default(), made: Vec::new() }
    }

    /// Names the phis after this value, and not after one of the definitions.
    pub fn named_after(self, namesake: Value) -> Self {
        Self { namesake: Some(namesake), ..self }
    }

    pub fn at_entry(&mut self, body: &mut Body<'_>, block: Block) -> Value {
        let reaching = self.defs.at_entry(body, block).expect(NO_DEADLINE);
        self.value_with_inputs(body, reaching)
    }

    pub fn at_exit(&mut self, body: &mut Body<'_>, block: Block) -> Value {
        let reaching = self.defs.at_exit(body, block).expect(NO_DEADLINE);
        self.value_with_inputs(body, reaching)
    }

    /// How many inputs the phis made so far have.
    pub fn phi_inputs(&self, body: &Body<'_>) -> usize {
        self.made.iter().map(|&phi| body.operands(phi).len()).sum()
    }

    /// Replaces the phis that were made by older ones that agree with them wherever they are not `poison`.
    pub fn reuse_phis(self, body: &mut Body<'_>) {
        let made: FxHashSet<Value> = self.made.iter().copied().collect();
        let mut pending = self.made;
        while let Some(phi) = pending.pop() {
            let Some(pairs) = older_web(body, &made, phi) else { continue };
            for Match { new, old } in pairs {
                pending.extend(body.users(new).filter(|user| made.contains(user)));
                body.replace_and_erase(new, old);
            }
        }
    }

    fn value_with_inputs(&mut self, body: &mut Body<'_>, reaching: Reaching) -> Value {
        let mut next = self.made.len();
        let value = self.value(body, reaching);
        while let Some(&phi) = self.made.get(next) {
            next += 1;
            let sources: SmallVec<[Block; 4]> = body.predecessors(body.block_of(phi)).into();
            let mut input = |source| {
                let reaching = self.defs.at_exit(body, source).expect(NO_DEADLINE);
                (self.value(body, reaching), source)
            };
            let inputs: SmallVec<[_; 4]> = sources.into_iter().map(&mut input).collect();
            body.set_incoming(phi, &inputs);
        }
        value
    }

    /// The value that a definition or a phi stands for. A new phi has no inputs yet.
    fn value(&mut self, body: &mut Body<'_>, reaching: Reaching) -> Value {
        let known = match reaching {
            Reaching::Undefined => return body.undef(self.ty),
            Reaching::Def(block) => self.last_values.get_mut(&block).expect("the block has a definition"),
            Reaching::Phi(block) => self.phis.entry(block).or_insert_with(|| {
                let phi = body.insert_phi(block, self.ty, &[]);
                if let Some(namesake) = self.namesake {
                    body.name_after(phi, namesake, NameSuffix::None);
                }
                self.made.push(phi);
                phi
            }),
        };
        // A definition may be a load that has been replaced since.
        *known = body.current(*known).expect("a definition is replaced before it is erased");
        *known
    }
}

/// A phi that the updater made, and an older one that can replace it.
#[derive(Clone, Copy)]
struct Match {
    new: Value,
    old: Value,
}

/// An old phi for `phi` and for each new one that feeds it. It is looked for among the users of an old input.
fn older_web(body: &Body<'_>, made: &FxHashSet<Value>, phi: Value) -> Option<Vec<Match>> {
    let is_old = |value: Value| !made.contains(&value) && !body.op(value).is_constant();
    let input = body.operands(phi).iter().copied().find(|&input| is_old(input))?;
    let is_beside = |user: Value| body.op(user) == Op::Phi && body.block_of(user) == body.block_of(phi);
    let mut candidates = body.users(input).filter(|&user| is_beside(user) && is_old(user)).take(MOST_OLD_PHIS);
    candidates.find_map(|old| agreement(body, made, Match { new: phi, old }))
}

/// The matches that must hold for `first` to hold, itself included. None if one does not.
fn agreement(body: &Body<'_>, made: &FxHashSet<Value>, first: Match) -> Option<Vec<Match>> {
    let mut matches = vec![first];
    let mut assumed = FxHashMap::from_iter([(first.new, first.old)]);
    let mut next = 0;
    while let Some(&Match { new, old }) = matches.get(next) {
        next += 1;
        // With `nnan` or `ninf`, a phi may be poison where its input is not.
        let is_plain_phi = body.op(old) == Op::Phi && body.flags(old) == Flags::NONE;
        if !is_plain_phi || body.block_of(old) != body.block_of(new) || made.contains(&old) {
            return None;
        }
        let old_inputs: FxHashMap<Block, Value> =
            body.incoming_blocks(old).iter().copied().zip(body.operands(old).iter().copied()).collect();
        for (from, &input) in body.incoming_blocks(new).iter().zip(body.operands(new)) {
            let old_input = old_inputs[from];
            let expected = match body.op(input) {
                Op::Poison => continue,
                Op::Phi if made.contains(&input) => *assumed.entry(input).or_insert_with(|| {
                    matches.push(Match { new: input, old: old_input });
                    old_input
                }),
                _ => input,
            };
            if expected != old_input {
                return None;
            }
        }
    }
    Some(matches)
}
