//! Removes writes of what memory already holds.
//!
//! ```text
//! %v = load i32, ptr %p                %v = load i32, ptr %p
//! store i32 0, ptr %other      =>      store i32 0, ptr %other
//! store i32 %v, ptr %p
//! ```
//!
//! Each path back from the write must reach a load of the value, a branch that found a load equal to it, or a write of
//! it, before anything that may write something else. Storage may be reused at another type, so the TBAA tags must
//! agree. Costs a clobber query for each edge on those paths, and is tried only for a write that something suggests.

use memopt_cfg::{Block, Graph};
use memopt_ir::{Flags, Op, Predicate, Value};
use memopt_memssa::Access;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::alias::{AliasTags, Location, Pointer, RootId};
use crate::analysis::conditions::comparison;
use crate::body::{Body, Budget};
use crate::facts::Known;
use crate::facts::effects::{self, MaskedAccess};
use crate::legality::contents::{self, Contents, MOST_HARMLESS_WRITES};
use crate::legality::{calls, merge, operands, retyping};
use crate::rewrite::dead::DeadWorklist;

/// A load that is known to have given some value on the way from one block to another.
#[derive(Clone, Copy)]
struct Test {
    load: Value,
    from: Block,
    to: Block,
}

/// That memory holds `value` at a state in `block`, or on the edge from it to `toward`.
#[derive(Clone, Copy)]
struct Claim {
    value: Value,
    state: Access,
    block: Block,
    toward: Option<Block>,
    /// The join that needs it, by its place in the list of those reached.
    parent: Option<usize>,
}

enum Verdict {
    Holds,
    Fails,
    /// It holds if it does on every edge into this block.
    DependsOn(Block),
}

/// That a location, which is stored to with some alignment, holds a value at the start of a block.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Join {
    location: Location,
    align: u8,
    value: Value,
    block: Block,
}

/// A join that one search has come to.
struct Reached {
    join: Join,
    /// The join that needs it, by its place in the list of those reached.
    parent: Option<usize>,
}

/// A store or a `memset` that may be removed.
struct Write {
    inst: Value,
    /// Whether an earlier load or write suggests that memory may have its value. A branch may suggest that too.
    is_suspect: bool,
}

/// What has been written so far, in reverse post-order.
#[derive(Default)]
struct Seen {
    /// Each address, with the values that are stored there.
    stored: FxHashSet<(Pointer, Value)>,
    /// The bases of `memset`s, and zeroed allocations.
    memset_roots: FxHashSet<RootId>,
}

#[derive(Default)]
struct Evidence {
    /// By address and value, in the preorder of their targets.
    tests: FxHashMap<(Pointer, Value), Vec<Test>>,
    joins: FxHashMap<Join, bool>,
}

/// Takes the function's defs, in reverse post-order. Returns the objects, as roots without indices, of the writes that
/// seemed needless but stay.
pub(super) fn remove(body: &mut Body<'_>, defs: &[Value]) -> FxHashSet<RootId> {
    let mut seen = Seen::default();
    seen.stored.reserve(defs.len());
    let mut writes = Vec::with_capacity(defs.len());
    writes.extend(defs.iter().filter_map(|&def| seen.add(body, def)));

    let mut evidence = Evidence::new(body, &seen.stored);
    let mut worklist = DeadWorklist::default();
    let mut still_suspect = FxHashSet::default();
    for Write { inst, is_suspect } in writes {
        if !is_suspect && evidence.tests.is_empty() {
            continue;
        }
        let location = body.location(inst);
        let changes_nothing = if body.op(inst) == Op::Store {
            (is_suspect || evidence.tests.contains_key(&(location.pointer, body.operand(inst, 0))))
                && !operands::is_pinned(body, body.operand(inst, 1))
                && evidence.is_stored_already(body, inst, location)
        } else if body.known(inst) == Known::MaskedStore {
            is_masked_write_back(body, inst, location)
        } else {
            is_set_already(body, inst, location)
        };
        if changes_nothing && body.permit("writes of what is there already", inst) {
            worklist.erase(body, inst);
        } else if is_suspect {
            still_suspect.insert(body.alias().root(location.pointer.root).base_root);
        }
    }
    worklist.sweep(body);
    still_suspect
}

impl Seen {
    /// Notes a def, and returns it if it is a write that could be removed.
    fn add(&mut self, body: &mut Body<'_>, inst: Value) -> Option<Write> {
        if body.op(inst) == Op::Store {
            let is_suspect = self.add_store(body, inst);
            return effects::is_unordered_access(body, inst).then_some(Write { inst, is_suspect });
        }
        match body.known(inst) {
            Known::MaskedStore => {
                (body.known(body.operand(inst, 0)) == Known::MaskedLoad).then_some(Write { inst, is_suspect: true })
            }
            Known::AllocateZeroed => {
                self.memset_roots.insert(body.pointer(inst).root);
                None
            }
            Known::Memset if calls::is_rewritable_mem_intrinsic(body.program, body, inst) => {
                let root = body.location(inst).pointer.root;
                let is_first = self.memset_roots.insert(body.alias().root(root).base_root);
                (!is_first).then_some(Write { inst, is_suspect: true })
            }
            _ => None,
        }
    }

    /// Returns whether the store is suspect.
    fn add_store(&mut self, body: &mut Body<'_>, store: Value) -> bool {
        let pointer = body.location(store).pointer;
        let value = body.operand(store, 0);
        if !self.stored.insert((pointer, value)) {
            return true;
        }
        match body.op(value) {
            // Every input must be in memory, so a look at the first is a fair test.
            Op::Phi => {
                let first = body.operand(value, 0);
                self.stored.contains(&(pointer, first)) || is_loaded_from(body, first, pointer)
            }
            op if op.is_constant() => self.memset_roots.contains(&body.alias().root(pointer.root).base_root),
            _ => is_loaded_from(body, value, pointer),
        }
    }
}

#[inline]
fn is_loaded_from(body: &mut Body<'_>, value: Value, pointer: Pointer) -> bool {
    body.op(value) == Op::Load && effects::is_unordered_access(body, value) && body.location(value).pointer == pointer
}

/// Whether a write leaves storage that may be read with the location's TBAA tag.
fn leaves_type(body: &mut Body<'_>, writer: Value, location: &Location) -> bool {
    body.op(writer) != Op::Store && !effects::is_plain_mem_intrinsic(body.program, body, writer)
        || [AliasTags::default().ty, location.tags.ty].contains(&body.location(writer).tags.ty)
}

/// Whether a masked store puts back the lanes that a load with the same mask took.
fn is_masked_write_back(body: &mut Body<'_>, store: Value, location: Location) -> bool {
    let load = body.operand(store, 0);
    let mask = |inst| MaskedAccess::of(body.program, body, inst).map(|access| access.mask);
    mask(load) == mask(store)
        && body.location(load).pointer == location.pointer
        && !retyping::may_change_type(body, &[load, store])
        && body.clobber_since(load, body.state_before(store), location.untyped()).is_none()
}

fn is_set_already(body: &mut Body<'_>, memset: Value, location: Location) -> bool {
    let clobber = body.clobber_anywhere(body.state_before(memset), location.untyped());
    let Some(writer) = body.inst_of(clobber) else { return false };
    let byte = body.operand(memset, 1);
    match body.known(writer) {
        Known::AllocateZeroed => {
            let object = body.alias().root(location.pointer.root).base;
            object == Some(writer) && body.as_unsigned(byte) == Some(0)
        }
        Known::Memset
            if effects::is_plain_mem_intrinsic(body.program, body, writer) && body.operand(writer, 1) == byte =>
        {
            contents::is_within(body, &location, writer) && leaves_type(body, writer, &location)
        }
        _ => false,
    }
}

impl Evidence {
    /// Finds the tests for these addresses and values.
    fn new(body: &mut Body<'_>, stored: &FxHashSet<(Pointer, Value)>) -> Self {
        let mut evidence = Self::default();
        for index in 0..body.dominators().rpo().len() {
            let from = body.dominators().rpo()[index];
            let is_loaded = |&value: &Value| body.op(value) == Op::Load;
            let tests_load = |test: &Value| is_loaded(test) || body.operands(*test).iter().any(is_loaded);
            if !body.operands(body.terminator(from)).first().is_some_and(tests_load) {
                continue;
            }
            for edge in 0..body.successors(from).len() {
                let Some((load, value)) = equality_on(body, from, edge) else { continue };
                let key = (body.location(load).pointer, value);
                if stored.contains(&key) {
                    evidence.tests.entry(key).or_default().push(Test { load, from, to: body.successors(from)[edge] });
                }
            }
        }
        evidence.tests.values_mut().for_each(|tests| tests.sort_by_key(|test| test.place(body)));
        evidence
    }

    fn is_stored_already(&mut self, body: &mut Body<'_>, store: Value, location: Location) -> bool {
        let value = body.operand(store, 0);
        let state = body.state_before(store);
        let block = body.block_of(store);
        let mut claims = vec![Claim { value, state, block, toward: None, parent: None }];
        let mut reached: Vec<Reached> = Vec::new();
        let deadline = body.budget.start_search();
        while let Some(claim) = claims.pop() {
            let holds = match self.examine(body, claim, location, body.align(store)) {
                Verdict::Holds => true,
                Verdict::Fails => false,
                Verdict::DependsOn(join) => {
                    let key = Join { location, align: body.align(store), value: claim.value, block: join };
                    let steps = Budget::cost_of::<Join>(1) + Budget::cost_of::<Claim>(body.predecessors(join).len());
                    match self.joins.get(&key) {
                        Some(&holds) => holds,
                        None if !body.budget.try_charge(deadline, steps) => false,
                        None => {
                            // Round a cycle it may be assumed, since it is then proved for one iteration more.
                            self.joins.insert(key, true);
                            claims.extend(claim.before(body, join, reached.len()));
                            reached.push(Reached { join: key, parent: claim.parent });
                            true
                        }
                    }
                }
            };
            if !holds {
                // What was assumed is unknown again, except for the joins that needed this claim.
                for assumed in &reached {
                    self.joins.remove(&assumed.join);
                }
                let failed = std::iter::successors(claim.parent, |&index| reached[index].parent);
                self.joins.extend(failed.map(|index| (reached[index].join, false)));
                return false;
            }
        }
        true
    }

    fn examine(&self, body: &mut Body<'_>, claim: Claim, location: Location, align: u8) -> Verdict {
        let Claim { value, mut state, .. } = claim;
        let untyped = location.untyped();
        let tested = self.tests.get(&(location.pointer, value)).and_then(|tests| claim.proof_among(body, tests));
        let loaded = is_loaded_from(body, value, location.pointer).then_some(value);
        let mut keeps_type = |&load: &Value| {
            body.location(load).tags.ty == location.tags.ty && !retyping::may_change_type(body, &[load])
        };
        // Each of these found the value in memory.
        let loads = [loaded.filter(&mut keeps_type), tested.filter(&mut keeps_type)];
        let anchor = body.alias().anchor(&location);
        for _ in 0..=MOST_HARMLESS_WRITES {
            let clobber = body.clobber_within(anchor, state, untyped);
            let is_current = |&load: &Value| {
                clobber.is_none_or(|def| body.ssa().dominates(body.dominators(), def, body.state_after(load)))
            };
            if loads.iter().flatten().any(is_current) {
                return Verdict::Holds;
            }
            let Some(def) = clobber else { return Verdict::Fails };
            let Some(writer) = body.inst_of(def) else {
                let join = body.ssa().block(def);
                let home = body.block_of(value);
                let is_named =
                    body.dominators().strictly_dominates(home, join) || home == join && body.op(value) == Op::Phi;
                return if is_named { Verdict::DependsOn(join) } else { Verdict::Fails };
            };
            if !leaves_type(body, writer, &location) || merge::restricts_contents(body, writer) {
                return Verdict::Fails;
            }
            let ty = body.ty(value);
            match Contents::left_by(body, clobber, location, ty) {
                Some(Contents::Constant(constant)) if constant == value => return Verdict::Holds,
                Some(Contents::Moved(store, ref coercion))
                    if store == writer && coercion.is_identity() && body.operand(store, 0) == value =>
                {
                    return Verdict::Holds;
                }
                _ if contents::keeps(body, writer, value, align) => state = body.state_before(writer),
                _ => break,
            }
        }
        Verdict::Fails
    }
}

impl Test {
    fn place(&self, body: &Body<'_>) -> (u32, Block) {
        (body.dominators().preorder_index(self.to), self.from)
    }
}

impl Claim {
    /// The load of the test that is on the claim's edge, or of the nearest that all paths to its block have passed.
    fn proof_among(&self, body: &Body<'_>, tests: &[Test]) -> Option<Value> {
        let search = |place| tests.partition_point(|test| test.place(body) < place);
        let on_edge = self.toward.and_then(|to| {
            let found = tests.get(search((body.dominators().preorder_index(to), self.block)))?;
            (found.from == self.block && found.to == to).then_some(found)
        });
        let above = tests[..search((body.dominators().preorder_index(self.block) + 1, Block::new(0)))].last();
        let is_passed =
            |test: &&Test| body.predecessors(test.to).len() == 1 && body.dominators().dominates(test.to, self.block);
        on_edge.or(above.filter(is_passed)).map(|test| test.load)
    }

    /// The same claim on each edge into `join`.
    fn before<'a>(self, body: &'a Body<'_>, join: Block, parent: usize) -> impl Iterator<Item = Self> + 'a {
        let is_merged = body.block_of(self.value) == join;
        let sources = if is_merged { body.incoming_blocks(self.value) } else { body.predecessors(join) };
        sources.iter().enumerate().map(move |(index, &block)| Self {
            value: if is_merged { body.operand(self.value, index) } else { self.value },
            state: body.ssa().exit_state(block),
            block,
            toward: Some(join),
            parent: Some(parent),
        })
    }
}

/// A plain load, and what it is known to have given when the block is left by this edge.
#[inline]
fn equality_on(body: &mut Body<'_>, from: Block, edge: usize) -> Option<(Value, Value)> {
    let branch = body.terminator(from);
    let test = *body.operands(branch).first()?;
    let targets = body.successors(from);
    let target = targets[edge];
    let (left, right) = match (body.op(branch), body.op(test)) {
        (Op::Switch, _) if edge > 0 && body.predecessors(target).len() == 1 => (test, body.operand(branch, edge)),
        (Op::Br, Op::Trunc) if body.flags(test).has(Flags::NUW) && targets[0] != targets[1] => {
            let flag = body.operand(test, 0);
            (flag, body.int(body.ty(flag), (edge == 0).into()))
        }
        _ => match comparison(body, from, target)? {
            (left, Predicate::EQ, right) => (left, right),
            _ => return None,
        },
    };
    let (load, value) = if body.op(left) == Op::Load { (left, right) } else { (right, left) };
    // Equal pointers may reach different objects, but null reaches none.
    let is_null = body.op(value) == Op::Zero && effects::null_is_invalid(body, body.ty(value));
    let is_exact = is_null || body.types().int_bits(body.ty(value)).is_some();
    (body.op(load) == Op::Load && is_exact && effects::is_plain_access(body, load)).then_some((load, value))
}
