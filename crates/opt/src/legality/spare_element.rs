//! Whether `make` in a Rust `vec.push(make())` may write its result to the vector's first spare element.
//!
//! The element's address, and whether there is one, must be known before `make` runs. And nobody may see that the
//! element is written early. So either `make` touches neither the vector nor its buffer and does not unwind, or the
//! [buffer is private](super::private_buffer). If `make` then unwinds, nothing may be left to do but to drop the
//! vector.

use memopt_cfg::{Block, Graph};
use memopt_ir::{ModRef, Op, Predicate, Value};
use rustc_hash::FxHashSet;

use super::fuel::Fuel;
use super::private_buffer::{PrivateBuffer, calls_one_named, is_growth};
use super::result_slot::{MOST_INSTRUCTIONS, ResultSlot};
use super::slot::fixed_size;
use super::speculation;
use crate::analysis::alias::{AliasTags, Query};
use crate::body::{Body, CopyRefusal};
use crate::facts::{Extent, Known, effects};

/// A `Vec` is a capacity, a pointer and a length.
const VECTOR_BYTES: u64 = 24;
const LENGTH_FIELD: i64 = 16;

struct Element {
    buffer: Value,
    index: Value,
}

/// A copy that comes after a test of whether a vector must grow.
#[derive(Clone, Copy)]
pub(crate) struct Push {
    pub copy: Value,
    /// The branch on that test.
    pub branch: Value,
    /// The value of the branch's condition if the vector must grow.
    pub grows_if: bool,
    vector: Value,
}

/// One instruction between the builder and the copy, when the vector has room.
#[derive(Clone, Copy)]
pub(crate) enum Step {
    /// Arithmetic or a load, which gives the same result before the builder.
    Compute(Value),
    Phi {
        phi: Value,
        input: Value,
    },
}

pub(crate) struct SpareElement {
    pub push: Push,
    pub result: ResultSlot,
    pub steps: Vec<Step>,
}

impl Push {
    pub fn of(body: &Body<'_>, copy: Value) -> Option<Self> {
        let test = body.dominators().idom(body.block_of(copy))?;
        let branch = body.terminator(test);
        let (Op::Br, &[if_true, if_false]) = (body.op(branch), body.successors(test)) else { return None };
        let growth_in = |block| body.insts(block).take(MOST_INSTRUCTIONS).find(|&inst| is_growth(body, inst));
        let growth = growth_in(if_true).or_else(|| growth_in(if_false))?;
        Some(Self { copy, branch, grows_if: body.block_of(growth) == if_true, vector: body.operand(growth, 0) })
    }

    pub fn check(self, body: &mut Body<'_>, fuel: &mut Fuel) -> Result<SpareElement, CopyRefusal> {
        let result = ResultSlot::of(body, self.copy)?;
        let builder = result.builder();
        let Element { buffer, index } =
            self.element(body, result.slot.extent).ok_or(CopyRefusal::AddressKnownTooLate)?;
        result.slot.check_alignment(body, &result.built, body.argument_attrs(self.copy)[0].align)?;
        let steps = self.steps(body, &result)?;
        let is_hidden = self.is_left_alone(body, builder, &steps)
            || PrivateBuffer { vector: self.vector, buffer, until: builder }.holds(body, fuel)?
                && self.is_unseen_by_unwinding(body, builder, index, fuel)?;
        CopyRefusal::BuilderMayReachVector(builder).unless(is_hidden)?;
        Ok(SpareElement { push: self, result, steps })
    }

    /// The element that has the destination, if the test compares its index with the capacity.
    fn element(self, body: &mut Body<'_>, length: u64) -> Option<Element> {
        let test = body.operand(self.branch, 0);
        let when_full = if self.grows_if { Predicate::EQ } else { Predicate::NE };
        if body.op(test) != Op::ICmp || body.predicate(test) != when_full {
            return None;
        }
        let destination = body.location(self.copy).pointer;
        let [term] = body.alias().terms(destination.root)[..] else { return None };
        let end = u64::try_from(destination.offset).ok()?.checked_add(length)?;
        let is_spare = body.operands(test).contains(&term.index) && end <= u64::try_from(term.scale).ok()?;
        let buffer = body.alias().root(destination.root).base.filter(|_| is_spare)?;
        Some(Element { buffer, index: term.index })
    }

    /// Whether the builder's cleanup leaves the function, and does not read the element on its way.
    fn is_unseen_by_unwinding(
        self,
        body: &mut Body<'_>,
        builder: Value,
        index: Value,
        fuel: &mut Fuel,
    ) -> Result<bool, CopyRefusal> {
        if body.op(builder) != Op::Invoke {
            return Ok(true);
        }
        // The test may be the program's own `i == vec.len()`, and then the element may be one that a drop reads.
        let may_drop_elements = self.is_length_at(body, index, builder);
        let is_harmless = |inst| match body.op(inst) {
            Op::Load => may_drop_elements || is_in_frame(body, body.operand(inst, 0)),
            // A `#[global_allocator]` may keep counts.
            Op::AtomicRmw => body.as_global_offset(body.operand(inst, 0)).is_some(),
            op if op.is_call() => {
                is_release(body, inst) || may_drop_elements && calls_one_named(body, inst, b"drop_in_place")
            }
            op => op.is_arithmetic() || matches!(op, Op::LandingPad | Op::Phi | Op::Br | Op::Resume | Op::Unreachable),
        };
        let mut pending = vec![body.successors(body.block_of(builder))[1]];
        let mut seen = FxHashSet::default();
        while let Some(block) = pending.pop() {
            fuel.spend(body.insts(block).count())?;
            if !body.insts(block).all(is_harmless) {
                return Ok(false);
            }
            pending.extend(body.successors(block).iter().filter(|&&next| seen.insert(next)));
        }
        Ok(true)
    }

    /// Whether a value is what the vector's length is during the builder. Nothing is stored from there to the copy.
    fn is_length_at(self, body: &mut Body<'_>, value: Value, builder: Value) -> bool {
        let vector = body.pointer(self.vector);
        body.op(value) == Op::Load
            && body.is_available(builder, value)
            && body.location(value).pointer == body.alias().advance(vector, LENGTH_FIELD)
    }

    /// What runs between the builder and the copy if the vector has room. It must all be able to run earlier.
    fn steps(self, body: &mut Body<'_>, result: &ResultSlot) -> Result<Vec<Step>, CopyRefusal> {
        let builder = result.builder();
        let mut path: Vec<Value> = result.sequel(body).collect();
        CopyRefusal::AddressKnownTooLate.unless(path.last() == Some(&self.branch))?;
        let with_room = body.successors(body.block_of(self.branch))[usize::from(self.grows_if)];
        path.extend(run_from(body, with_room).take(MOST_INSTRUCTIONS));

        let mut steps = Vec::new();
        let mut came_from = body.block_of(builder);
        for inst in path {
            if inst == self.copy {
                return Ok(steps);
            }
            CopyRefusal::AddressKnownTooLate.unless(!body.operands(inst).contains(&builder))?;
            match (body.op(inst), body.known(inst)) {
                (Op::Br, _) => came_from = body.block_of(inst),
                (Op::Phi, _) => {
                    let input = body.incoming(inst, came_from).expect("the path takes that edge");
                    steps.push(Step::Phi { phi: inst, input });
                }
                (_, Known::Assume | Known::DeclareScope | Known::LifetimeStart | Known::LifetimeEnd) => {}
                _ if self.may_run_before(body, inst, builder) => steps.push(Step::Compute(inst)),
                _ => return Err(CopyRefusal::Interferes(inst)),
            }
        }
        Err(CopyRefusal::AddressKnownTooLate)
    }

    /// Whether it is harmless arithmetic, or a load of a field of the vector that cannot fault before the builder.
    fn may_run_before(self, body: &mut Body<'_>, inst: Value, builder: Value) -> bool {
        if body.op(inst) != Op::Load {
            return body.op(inst).is_arithmetic()
                && body.op(inst) != Op::Freeze
                && speculation::cannot_trap(body, inst);
        }
        let (vector, field) = (body.pointer(self.vector), body.location(inst));
        let end = field.size().and_then(|size| field.pointer.offset.checked_add_unsigned(size));
        let is_field = field.pointer.root == vector.root
            && field.pointer.offset >= vector.offset
            && end.is_some_and(|end| end.abs_diff(vector.offset) <= VECTOR_BYTES);
        let root = body.alias().root(vector.root);
        let room = root.base.filter(|_| root.step.is_none() && vector.offset >= 0).and_then(|base| room_at(body, base));
        let is_readable = end.zip(room).is_some_and(|(end, room)| end.unsigned_abs() <= room);
        let is_sure_to_run = !effects::guards_what_follows(body.program, body, builder);
        effects::is_plain_access(body, inst) && is_field && (is_readable || is_sure_to_run)
    }

    /// Whether alias analysis shows that the builder neither changes the vector nor touches its buffer.
    fn is_left_alone(self, body: &mut Body<'_>, builder: Value, steps: &[Step]) -> bool {
        let may_touch = |body: &mut Body<'_>, inst, interest| {
            let location = body.locate(body.operand(inst, 0), Extent::Anywhere, AliasTags::default());
            body.mod_ref(builder, &Query::new(location, body.block_of(builder)), interest) != ModRef::NONE
        };
        let changes_vector = steps.iter().any(|&step| {
            matches!(step, Step::Compute(load) if body.op(load) == Op::Load && may_touch(body, load, ModRef::WRITE))
        });
        let may_unwind = effects::may_unwind(body.program, body, builder);
        !may_unwind && !changes_vector && !may_touch(body, self.copy, ModRef::BOTH)
    }
}

fn is_in_frame(body: &Body<'_>, address: Value) -> bool {
    let base = if body.op(address) == Op::Gep { body.operand(address, 0) } else { address };
    body.op(base) == Op::Alloca
}

/// Whether a call only gives up memory, or the process, or says something to the optimizer.
fn is_release(body: &Body<'_>, call: Value) -> bool {
    matches!(body.known(call), Known::Free | Known::LifetimeEnd | Known::Assume | Known::DeclareScope)
        || calls_one_named(body, call, b"panic_in_cleanup")
}

/// The instructions from the start of a block, through plain jumps.
fn run_from<'a>(body: &'a Body<'_>, start: Block) -> impl Iterator<Item = Value> + 'a {
    let next = |&block: &Block| body.is_plain_jump(block).then(|| body.successors(block)[0]);
    std::iter::successors(Some(start), next).flat_map(|block| body.insts(block))
}

/// The bytes that can be read at `base` all through the function. Rust keeps an argument's referent alive so long.
fn room_at(body: &Body<'_>, base: Value) -> Option<u64> {
    match body.op(base) {
        Op::Argument => Some(body.header().parameters[base.index()].attrs.dereferenceable.into()),
        _ => fixed_size(body, base),
    }
}
