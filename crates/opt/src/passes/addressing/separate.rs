//! `separate-const-offset-from-gep`: moves the constants in an address to its end, so that neighbours share a base.
//!
//! ```text
//!                                          %base = %a + 4 * %i
//! %p = %a + 4 * (%i + 1)           =>      %p = %base + 4
//! %q = %a + 4 * (%i + 2)                   %q = %base + 8
//! ```
//!
//! Sound because offsets wrap round at the pointer's width, where addition and multiplication may be reordered. The base
//! may lie outside the object, so nothing new has flags. Each `getelementptr` and each step of an index is looked at once.

use memopt_cfg::Graph;
use memopt_ir::{Op, Position, Value};
use rustc_hash::FxHashMap;

use super::displacement::{Displacement, index_bits};
use super::indices::{Indices, Term};
use super::web::is_choice;
use crate::analysis::pressure::is_folded;
use crate::body::Body;
use crate::cost::address_modes::{Indexing, Modes};
use crate::rewrite::address::{extend, index_by, offset_by};
use crate::rewrite::dead::DeadWorklist;
use crate::tables::recycle;

/// The entries that the tables of one block keep room for. Most blocks have fewer addresses.
const USUAL_ADDRESSES: usize = 16;

/// A pointer with no constant part: a value, or one of the roots that add a term to another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Base {
    Given(Value),
    Root(usize),
}

struct Root {
    parent: Base,
    term: Term,
    /// The offset of the first address that starts here, and whether another has a different one.
    first_offset: Option<i64>,
    has_neighbours: bool,
    /// Whether some address that starts here hides a constant.
    gains: bool,
    /// Where it was last computed.
    computed: Option<Value>,
}

#[derive(Clone, Copy)]
struct Address {
    base: Base,
    offset: i64,
    /// Whether a part of the offset is added before the last index is, where an access cannot take it over.
    hides_constant: bool,
}

/// An address whose users could add its offset themselves.
struct Candidate {
    gep: Value,
    root: usize,
    offset: i64,
}

struct Separator {
    modes: Modes,
    indices: Indices,
    roots: Vec<Root>,
    /// With few registers, a root belongs to one block.
    by_step: FxHashMap<(Base, Term), usize>,
    /// Those of the current block.
    addresses: FxHashMap<Value, Address>,
}

pub(crate) fn run(body: &mut Body<'_>) {
    let mut separator = Separator {
        modes: Modes::of(body.program.target),
        indices: Indices::default(),
        roots: Vec::new(),
        by_step: FxHashMap::default(),
        addresses: FxHashMap::default(),
    };
    let mut candidates = Vec::new();
    let mut matters = vec![false; body.block_count()];
    for gep in body.values_with(|op| op == Op::Gep).filter(|&gep| !is_folded(body, gep)) {
        let matters = &mut matters[body.block_of(gep).index()];
        *matters = *matters || separator.may_lead_to_gain(body, gep);
    }
    for &block in body.dominators().preorder().iter().filter(|block| matters[block.index()]) {
        recycle(&mut separator.addresses, USUAL_ADDRESSES);
        if separator.modes.has_few_registers {
            recycle(&mut separator.by_step, USUAL_ADDRESSES);
        }
        for gep in body.insts(block).filter(|&inst| body.op(inst) == Op::Gep) {
            candidates.extend(separator.consider(body, gep));
        }
    }
    candidates.retain(|candidate| separator.is_worthwhile(body, candidate.gep, candidate.root));
    let mut worklist = DeadWorklist::default();
    for Candidate { gep, root, offset } in candidates {
        if body.permit("constant offsets separated", gep) {
            let base = separator.compute(body, root, gep);
            let address = offset_by(body, Position::Before(gep), base, offset);
            worklist.replace(body, gep, address);
        }
    }
    worklist.sweep(body);
}

impl Separator {
    /// Whether an address with a variable index is a reason to look at its block.
    fn may_lead_to_gain(&mut self, body: &Body<'_>, gep: Value) -> bool {
        // Otherwise roots stay in their block, and only a constant inside an index counts as hidden.
        if !self.modes.has_few_registers || self.modes.indexing != Indexing::WithOffset {
            return true;
        }
        let Some(width) = index_bits(body, gep) else { return false };
        let mut indices = body.operands(gep)[1..].iter().filter(|&&index| body.op(index) != Op::Int);
        indices.any(|&index| self.indices.split(body, index, 1, width).constant != 0)
    }

    fn consider(&mut self, body: &Body<'_>, gep: Value) -> Option<Candidate> {
        let address = self.take_apart(body, gep)?;
        self.addresses.insert(gep, address);
        let Address { base: Base::Root(number), offset, hides_constant } = address else { return None };
        let mut uses = body.uses(gep).filter(|used| body.op(used.user) != Op::Gep).peekable();
        uses.peek()?;
        if !uses.all(|used| is_choice(body, used.user) || self.modes.folds(body, used, None, offset)) {
            return None;
        }
        let root = &mut self.roots[number];
        root.has_neighbours |= *root.first_offset.get_or_insert(offset) != offset;
        root.gains |= hides_constant;
        Some(Candidate { gep, root: number, offset })
    }

    /// Only looks through bases in the same block, so that nothing is brought back into a loop.
    fn take_apart(&mut self, body: &Body<'_>, gep: Value) -> Option<Address> {
        let step = Displacement::of(body, gep)?;
        let width = index_bits(body, gep)?;
        let parent = body.operand(gep, 0);
        let given = Address { base: Base::Given(parent), offset: 0, hides_constant: false };
        let is_near = body.op(parent) == Op::Gep && body.block_of(parent) == body.block_of(gep);
        let known = if is_near { self.addresses.get(&parent).copied() } else { None };
        let mut address = known.unwrap_or(given);
        address.offset = address.offset.wrapping_add(step.offset);
        for &(index, size) in &step.indices {
            let sum = self.indices.split(body, index, size, width);
            address.hides_constant |=
                sum.constant != 0 || address.offset != 0 && self.modes.indexing != Indexing::WithOffset;
            address.offset = address.offset.wrapping_add(sum.constant);
            for term in [sum.first].into_iter().chain(sum.second) {
                address.base = self.root_for(address.base, term);
            }
        }
        Some(address)
    }

    fn root_for(&mut self, parent: Base, term: Term) -> Base {
        let number = *self.by_step.entry((parent, term)).or_insert(self.roots.len());
        if number == self.roots.len() {
            self.roots.push(Root {
                parent,
                term,
                first_offset: None,
                has_neighbours: false,
                gains: false,
                computed: None,
            });
        }
        Base::Root(number)
    }

    /// Where an access can add an index, an address with no neighbour is as cheap as it can be.
    fn is_worthwhile(&self, body: &Body<'_>, gep: Value, root: usize) -> bool {
        let root = &self.roots[root];
        let feeds_choice = || body.users(gep).all(|user| is_choice(body, user));
        root.gains && (root.has_neighbours || self.modes.indexing == Indexing::None || feeds_choice())
    }

    /// The root's value before an instruction. Instructions must be asked about in preorder of the dominator tree.
    fn compute(&mut self, body: &mut Body<'_>, root: usize, before: Value) -> Value {
        let mut missing = Vec::new();
        let mut base = Base::Root(root);
        let mut address = loop {
            match base {
                Base::Given(value) => break body.current(value).expect("a base is only ever replaced"),
                Base::Root(number) => match self.roots[number].computed {
                    Some(value) if body.is_available(value, before) => break value,
                    _ => {
                        missing.push(number);
                        base = self.roots[number].parent;
                    }
                },
            }
        };
        let position = Position::Before(before);
        let width = index_bits(body, before).expect("it was taken apart");
        for number in missing.into_iter().rev() {
            let Term { index, is_unsigned, scale } = self.roots[number].term;
            let index = extend(body, position, index, is_unsigned, width);
            address = index_by(body, position, address, index, scale);
            self.roots[number].computed = Some(address);
        }
        address
    }
}
