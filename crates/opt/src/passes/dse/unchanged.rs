//! Removes writes of what memory already holds.
//!
//! Each path back from the write must reach a load of the value, a branch that found a load equal to it, or a write of
//! it, before anything that may write something else. Storage may be reused at another type, so the tags must agree.

use memopt_cfg::{Block, Graph};
use memopt_ir::{Flags, Op, Predicate, Value};
use memopt_memssa::Access;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::alias::{AliasTags, Location, Pointer};
use crate::analysis::conditions::comparison;
use crate::body::{Body, Budget};
use crate::facts::Known;
use crate::facts::effects;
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

/// A location that is stored to with some alignment, and a value there at the start of a block.
type Join = (Location, u8, Value, Block);

#[derive(Default)]
struct Evidence {
    /// By address and value, in the preorder of their targets.
    tests: FxHashMap<(Pointer, Value), Vec<Test>>,
    joins: FxHashMap<Join, bool>,
}

pub(super) fn remove(body: &mut Body<'_>) {
    let (mut stored, mut memset_roots, mut writes) = (FxHashSet::default(), FxHashSet::default(), Vec::new());
    let all = body.dominators().rpo().iter().flat_map(|&block| body.ssa().accesses(block));
    let mut defs = Vec::with_capacity(body.ssa().capacity());
    all.filter_map(|access| body.inst_of(access))
        .filter(|&inst| body.op(inst) != Op::Load)
        .for_each(|def| defs.push(def));
    writes.reserve(defs.len());
    stored.reserve(defs.len());
    for inst in defs {
        if body.op(inst) == Op::Store {
            let (pointer, value) = (body.location(inst).pointer, body.operand(inst, 0));
            let has_evidence = !stored.insert((pointer, value))
                || body.op(value).is_constant() && memset_roots.contains(&body.alias().root(pointer.root).base_root)
                || is_loaded_from(body, value, pointer)
                || body.op(value) == Op::Phi && {
                    let first = body.operand(value, 0);
                    stored.contains(&(pointer, first)) || is_loaded_from(body, first, pointer)
                };
            writes.extend(effects::is_plain_access(body, inst).then_some((inst, has_evidence)));
        } else if body.known(inst) == Known::AllocateZeroed {
            memset_roots.insert(body.pointer(inst).root);
        } else if body.known(inst) == Known::Memset && calls::is_rewritable_mem_intrinsic(body.program, body, inst) {
            let root = body.location(inst).pointer.root;
            writes.extend((!memset_roots.insert(body.alias().root(root).base_root)).then_some((inst, true)));
        }
    }
    let (mut evidence, mut worklist) = (Evidence::new(body, &stored), DeadWorklist::default());
    let has_tests = !evidence.tests.is_empty();
    for (write, has_evidence) in writes.into_iter().filter(|&(_, has_evidence)| has_evidence || has_tests) {
        let location = body.location(write);
        let is_idle = if body.op(write) == Op::Store {
            (has_evidence || evidence.tests.contains_key(&(location.pointer, body.operand(write, 0))))
                && !operands::is_pinned(body, body.operand(write, 1))
                && evidence.is_stored_already(body, write, location)
        } else {
            is_set_already(body, write, location)
        };
        if is_idle && body.permit("writes of what is there already", write) {
            worklist.erase(body, write);
        }
    }
    worklist.sweep(body);
}

#[inline]
fn is_loaded_from(body: &mut Body<'_>, value: Value, pointer: Pointer) -> bool {
    body.op(value) == Op::Load && effects::is_plain_access(body, value) && body.location(value).pointer == pointer
}

/// Whether a write leaves storage that may be read with the location's tag.
fn leaves_type(body: &mut Body<'_>, writer: Value, location: &Location) -> bool {
    body.op(writer) != Op::Store && !effects::is_plain_mem_intrinsic(body.program, body, writer)
        || [AliasTags::default().ty, location.tags.ty].contains(&body.location(writer).tags.ty)
}

fn is_set_already(body: &mut Body<'_>, memset: Value, location: Location) -> bool {
    let clobber = body.clobber_anywhere(body.state_before(memset), location.untyped());
    let (Some(writer), byte) = (body.inst_of(clobber), body.operand(memset, 1)) else { return false };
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
        let (value, state, block) = (body.operand(store, 0), body.state_before(store), body.block_of(store));
        let mut claims = vec![Claim { value, state, block, toward: None, parent: None }];
        let mut reached: Vec<(Join, Option<usize>)> = Vec::new();
        let deadline = body.budget.start_search();
        while let Some(claim) = claims.pop() {
            let holds = match self.judge(body, claim, location, body.align(store)) {
                Verdict::Holds => true,
                Verdict::Fails => false,
                Verdict::DependsOn(join) => {
                    let key = (location, body.align(store), claim.value, join);
                    let steps = Budget::cost_of::<Join>(1) + Budget::cost_of::<Claim>(body.predecessors(join).len());
                    match self.joins.get(&key) {
                        Some(&holds) => holds,
                        None if !body.budget.try_charge(deadline, steps) => false,
                        None => {
                            // Round a cycle it may be assumed, since it is then proved for one trip more.
                            self.joins.insert(key, true);
                            claims.extend(claim.before(body, join, reached.len()));
                            reached.push((key, claim.parent));
                            true
                        }
                    }
                }
            };
            if !holds {
                reached.iter().for_each(|(key, _)| _ = self.joins.remove(key));
                let failed = std::iter::successors(claim.parent, |&index| reached[index].1);
                self.joins.extend(failed.map(|index| (reached[index].0, false)));
                return false;
            }
        }
        true
    }

    fn judge(&self, body: &mut Body<'_>, claim: Claim, location: Location, align: u8) -> Verdict {
        let (Claim { value, mut state, .. }, untyped) = (claim, location.untyped());
        let tested = self.tests.get(&(location.pointer, value)).and_then(|tests| claim.proof_among(body, tests));
        let mut loads = [Some(value).filter(|&value| is_loaded_from(body, value, location.pointer)), tested];
        let mut keeps_type = |&load: &Value| {
            body.location(load).tags.ty == location.tags.ty && !retyping::may_change_type(body, &[load])
        };
        loads.iter_mut().for_each(|load| *load = load.filter(&mut keeps_type));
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
                let (join, home) = (body.ssa().block(def), body.block_of(value));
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
    let (branch, targets) = (body.terminator(from), body.successors(from));
    let (test, target) = (*body.operands(branch).first()?, targets[edge]);
    let (left, right) = match (body.op(branch), body.op(test)) {
        (Op::Switch, _) if edge > 0 && body.predecessors(target).len() == 1 => (test, body.operand(branch, edge)),
        (Op::Br, Op::Trunc) if body.flags(test).has(Flags::NUW) && targets[0] != targets[1] => {
            let (flag, ty) = (body.operand(test, 0), body.ty(body.operand(test, 0)));
            (flag, body.int(ty, (edge == 0).into()))
        }
        _ => {
            comparison(body, from, target).and_then(|(a, relation, b)| (relation == Predicate::EQ).then_some((a, b)))?
        }
    };
    let (load, value) = if body.op(left) == Op::Load { (left, right) } else { (right, left) };
    // Equal pointers may reach different objects, but null reaches none.
    let is_null = body.op(value) == Op::Zero && effects::null_is_invalid(body, body.ty(value));
    let is_exact = is_null || body.types().int_bits(body.ty(value)).is_some();
    (body.op(load) == Op::Load && is_exact && effects::is_plain_access(body, load)).then_some((load, value))
}
