//! Follows every pointer to the blocks of some allocations, to show that none outlives the function that owns them.
//!
//! Each value that may hold such a pointer, in whole or in part and of whatever type, is marked with its pointee. The
//! only memory that a marked value may be stored in is an alloca, a *holder*. Pointers to a holder are then followed in
//! the same way, so all its loads are found. Callees are followed once for each chain of calls that passes them a
//! marked value. The order of instructions plays no part.

use std::collections::BTreeSet;

use memopt_ir::{Flags, Function, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::contexts::{Context, Contexts, Site};
use super::offsets::Offsets;
use crate::body::HeapRefusal as Refusal;
use crate::facts::Language;
use crate::legality::allocator::{self, Primitive};

/// The bits of an address that a mask below this leaves say only how it is aligned.
const PAGE_SIZE: u128 = 4096;
/// The bits that an address on the stack needs.
const ADDRESS_BITS: u128 = 47;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Object {
    /// A block from any of the allocations.
    Block,
    Holder(Site),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Pointee {
    pub object: Object,
    pub offsets: Offsets,
}

impl Pointee {
    pub const BLOCK: Self = Self { object: Object::Block, offsets: Offsets::ANY };

    pub fn moved(self, by: Offsets) -> Self {
        Self { offsets: self.offsets.plus(by), ..self }
    }
}

pub(super) type Pointees = SmallVec<[Pointee; 2]>;

/// Some bytes of a holder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Place {
    pub holder: Site,
    pub bytes: Offsets,
}

#[derive(Default)]
pub(super) struct Holder {
    /// What may be stored where.
    cells: Vec<(Offsets, Pointees)>,
    readers: BTreeSet<Site>,
    /// Each instruction that may write it, with the bytes.
    pub writers: FxHashMap<Site, Offsets>,
}

pub(super) struct Escape<'b, 'a> {
    pub contexts: Contexts<'b, 'a>,
    /// Whether a pointer may be lent to a callee that only reads through it, now or later.
    pub may_lend: bool,
    pub is_lent: bool,
    /// The calls whose results are blocks.
    pub allocations: BTreeSet<Site>,
    /// The calls of `realloc` and `free` that may get a block.
    pub releases: BTreeSet<Site>,
    /// The owner's calls that have a marked argument.
    pub exposed_calls: BTreeSet<Value>,
    pub holders: FxHashMap<Site, Holder>,
    /// Subtractions, which are judged once all else has settled.
    pub differences: BTreeSet<Site>,
    /// The instruction that let a pointer out, or that could not be followed.
    pub lost_at: Option<Site>,
    outlives_owner: bool,
    marks: FxHashMap<Site, Pointees>,
    /// Addresses all of whose underlying objects are holders already.
    held_addresses: FxHashSet<Site>,
    pending: Vec<Site>,
}

impl<'b, 'a> Escape<'b, 'a> {
    pub fn new(contexts: Contexts<'b, 'a>, may_lend: bool) -> Self {
        Self {
            contexts,
            may_lend,
            is_lent: false,
            allocations: BTreeSet::new(),
            releases: BTreeSet::new(),
            exposed_calls: BTreeSet::new(),
            holders: FxHashMap::default(),
            differences: BTreeSet::new(),
            lost_at: None,
            outlives_owner: false,
            marks: FxHashMap::default(),
            held_addresses: FxHashSet::default(),
            pending: Vec::new(),
        }
    }

    /// Follows the allocation at the end of a path of calls, and those whose blocks take its place.
    pub fn follow(&mut self, path: &[Value]) -> Result<(), Refusal> {
        let (&allocation, calls) = path.split_last().expect("a path has an end");
        let context = calls.iter().try_fold(Context::OWNER, |context, &call| self.contexts.enter(context.at(call)))?;
        self.add_allocation(context.at(allocation));
        while !self.pending.is_empty() {
            while let Some(inst) = self.pending.pop() {
                self.visit(inst).inspect_err(|_| self.lost_at = Some(inst))?;
                if self.outlives_owner {
                    self.lost_at.get_or_insert(inst);
                }
            }
            if self.outlives_owner {
                return Err(Refusal::OutlivesFunction);
            }
            self.settle_sources()?;
        }
        Ok(())
    }

    pub fn add_allocation(&mut self, call: Site) {
        self.allocations.insert(call);
        self.mark(call, &[Pointee::BLOCK]);
    }

    pub fn has_pending(&self) -> bool {
        !self.pending.is_empty()
    }

    pub fn primitive(&self, inst: Site) -> Option<Primitive> {
        allocator::primitive(self.contexts.function(inst.context), inst.value)
    }

    pub fn pointees(&self, value: Site) -> Pointees {
        self.marks.get(&value).cloned().unwrap_or_default()
    }

    pub fn is_marked(&self, value: Site) -> bool {
        self.marks.contains_key(&value)
    }

    /// The bytes of holders that an access of this size, or of any, may touch.
    pub fn places(&self, address: Site, size: Option<u64>) -> SmallVec<[Place; 2]> {
        let place = |pointee: Pointee| match pointee.object {
            Object::Holder(holder) => Some(Place { holder, bytes: pointee.offsets.bytes(size) }),
            Object::Block => None,
        };
        self.pointees(address).into_iter().filter_map(place).collect()
    }

    pub fn mark(&mut self, value: Site, pointees: &[Pointee]) {
        if !pointees.is_empty() && join(self.marks.entry(value).or_default(), pointees) {
            let users = self.contexts.function(value.context).users(value.value);
            self.pending.extend(users.map(|user| value.context.at(user)));
        }
    }

    /// Marks an instruction with the pointees of some values of its function, moved by some offsets.
    pub fn derive(&mut self, inst: Site, from: &[Value], by: Offsets) {
        for &operand in from {
            let moved: Pointees =
                self.pointees(inst.context.at(operand)).iter().map(|pointee| pointee.moved(by)).collect();
            self.mark(inst, &moved);
        }
    }

    fn visit(&mut self, inst: Site) -> Result<(), Refusal> {
        let f = self.contexts.function(inst.context);
        let operands = f.operands(inst.value);
        self.contexts.charge(1 + operands.len() / 4)?;
        let unmoved = Offsets::exactly(0);
        match f.op(inst.value) {
            Op::ICmp | Op::FCmp | Op::Br | Op::Switch => {}
            Op::And
                if f.op(operands[0]) == Op::PtrToInt
                    && f.as_unsigned(operands[1]).is_some_and(|mask| mask < PAGE_SIZE) => {}
            // A program that is not position-independent may keep a heap address in 32 bits. Rust's always are.
            _ if self.contexts.bodies.language != Language::Rust && drops_high_bits(f, inst.value) => {
                return Err(Refusal::UnknownUse);
            }
            Op::Sub => _ = self.differences.insert(inst),
            Op::Gep => {
                self.derive(inst, &operands[..1], Offsets::of_gep(f, inst.value, |index| f.as_signed(index)));
                self.derive(inst, &operands[1..], Offsets::ANY);
            }
            Op::Select => self.derive(inst, &operands[1..], unmoved),
            Op::Phi | Op::Freeze | Op::PtrToInt | Op::IntToPtr | Op::ExtractValue | Op::InsertValue => {
                self.derive(inst, operands, unmoved);
            }
            op if op.is_arithmetic() => self.derive(inst, operands, Offsets::ANY),
            Op::Load => {
                let size = f.types().store_size(f.ty(inst.value));
                for (_, pointees) in self.read(inst, inst.context.at(operands[0]), size)? {
                    self.mark(inst, &pointees);
                }
            }
            Op::Store => self.visit_store(f, inst)?,
            Op::AtomicRmw | Op::CmpXchg => {
                let stores_pointer = operands[1..].iter().any(|&operand| self.is_marked(inst.context.at(operand)));
                if stores_pointer || !self.places(inst.context.at(operands[0]), None).is_empty() {
                    return Err(Refusal::UnknownUse);
                }
            }
            Op::Ret => match self.contexts.caller(inst.context) {
                Some(call) => self.mark(call, &self.pointees(inst.context.at(operands[0]))),
                None => self.outlives_owner = true,
            },
            Op::Call | Op::Invoke => self.visit_call(inst)?,
            _ => return Err(Refusal::UnknownUse),
        }
        Ok(())
    }

    fn visit_store(&mut self, f: &Function<'_>, store: Site) -> Result<(), Refusal> {
        let value = f.operand(store.value, 0);
        let address = store.context.at(f.operand(store.value, 1));
        let pointees = self.pointees(store.context.at(value));
        if !pointees.is_empty() {
            // A volatile pointer is how a program asks to keep its allocation.
            if f.flags(store.value).has(Flags::VOLATILE) {
                return Err(Refusal::UnknownUse);
            }
            self.hold(address)?;
        }
        for place in self.write(store, address, f.types().store_size(f.ty(value))) {
            self.add_cell(place, &pointees)?;
        }
        Ok(())
    }

    /// Follows a `memcpy` or a `memmove`.
    pub fn visit_copy(&mut self, copy: Site) -> Result<(), Refusal> {
        let f = self.contexts.function(copy.context);
        let [to, from] = [0, 1].map(|index| copy.context.at(f.operand(copy.value, index)));
        let size = constant_length(f, copy.value);
        let cells = self.read(copy, from, size)?;
        if !cells.is_empty() {
            self.hold(to)?;
        }
        let source_start = match self.places(from, Some(1))[..] {
            [only] => only.bytes.exact(),
            _ => None,
        };
        self.write(copy, to, size);
        for start in self.places(to, Some(1)) {
            let shift = start.bytes.exact().zip(source_start).and_then(|(to, from)| to.checked_sub(from));
            for (bytes, pointees) in &cells {
                let bytes = shift.map_or(start.bytes.bytes(size), |shift| bytes.plus(Offsets::exactly(shift)));
                self.add_cell(Place { bytes, ..start }, pointees)?;
            }
        }
        Ok(())
    }

    /// The cells that a read may find, cut to its bytes. The reader is visited again when there are more.
    pub fn read(
        &mut self,
        reader: Site,
        address: Site,
        size: Option<u64>,
    ) -> Result<Vec<(Offsets, Pointees)>, Refusal> {
        let mut found = Vec::new();
        for place in self.places(address, size) {
            let holder = self.holders.entry(place.holder).or_default();
            holder.readers.insert(reader);
            self.contexts.charge(holder.cells.len() / 4)?;
            found.extend(
                holder
                    .cells
                    .iter()
                    .filter_map(|(bytes, pointees)| Some((bytes.common(place.bytes)?, pointees.clone()))),
            );
        }
        Ok(found)
    }

    /// Records a write, and returns the bytes of holders that it may change.
    pub fn write(&mut self, writer: Site, address: Site, size: Option<u64>) -> SmallVec<[Place; 2]> {
        let places = self.places(address, size);
        for place in &places {
            let bytes = self.holders.entry(place.holder).or_default().writers.entry(writer).or_insert(place.bytes);
            *bytes = bytes.widened(place.bytes);
        }
        places
    }

    fn add_cell(&mut self, place: Place, pointees: &[Pointee]) -> Result<(), Refusal> {
        if pointees.is_empty() {
            return Ok(());
        }
        let holder = self.holders.entry(place.holder).or_default();
        self.contexts.charge((holder.cells.len() + holder.readers.len()) / 4)?;
        let index = holder.cells.iter().position(|(bytes, _)| *bytes == place.bytes).unwrap_or_else(|| {
            holder.cells.push((place.bytes, Pointees::new()));
            holder.cells.len() - 1
        });
        if join(&mut holder.cells[index].1, pointees) {
            self.pending.extend(&holder.readers);
        }
        Ok(())
    }

    /// Makes holders of all that an address may point into, since a marked value is stored through it.
    fn hold(&mut self, address: Site) -> Result<(), Refusal> {
        let mut addresses = vec![address];
        while let Some(address) = addresses.pop() {
            if !self.held_addresses.insert(address) {
                continue;
            }
            self.contexts.charge(1)?;
            let f = self.contexts.function(address.context);
            match f.op(address.value) {
                Op::Alloca => {
                    self.holders.entry(address).or_default();
                    self.mark(address, &[Pointee { object: Object::Holder(address), offsets: Offsets::exactly(0) }]);
                }
                Op::Argument => match self.contexts.argument(address) {
                    Some(argument) => addresses.push(argument),
                    None => self.outlives_owner = true,
                },
                _ => {
                    let bases = bases(f, address.value).ok_or(Refusal::Stored)?;
                    addresses.extend(bases.iter().map(|&base| address.context.at(base)));
                }
            }
        }
        Ok(())
    }
}

/// The operands that a value points into the same object as one of, if it is only an offset, a cast or a choice.
pub(super) fn bases<'f>(f: &'f Function<'_>, value: Value) -> Option<&'f [Value]> {
    match f.op(value) {
        Op::Gep | Op::Freeze | Op::PtrToInt | Op::IntToPtr => Some(&f.operands(value)[..1]),
        Op::Select => Some(&f.operands(value)[1..]),
        Op::Phi => Some(f.operands(value)),
        _ => None,
    }
}

/// Whether an instruction keeps only the low bits of a number.
pub(super) fn drops_high_bits(f: &Function<'_>, inst: Value) -> bool {
    let second = || f.as_unsigned(f.operand(inst, 1));
    match f.op(inst) {
        Op::Trunc => true,
        Op::And => second().is_some_and(|mask| mask >> (ADDRESS_BITS - 1) == 0),
        Op::Shl => second().is_some_and(|shift| shift > 64 - ADDRESS_BITS),
        _ => false,
    }
}

/// The length of a `memcpy`, a `memmove` or a `memset`.
pub(super) fn constant_length(f: &Function<'_>, call: Value) -> Option<u64> {
    f.as_unsigned(f.operand(call, 2)).and_then(|length| u64::try_from(length).ok())
}

/// Adds pointees to a set, and says whether that changed it.
fn join(set: &mut Pointees, more: &[Pointee]) -> bool {
    let mut has_changed = false;
    for &pointee in more {
        if let Some(known) = set.iter_mut().find(|known| known.object == pointee.object) {
            let offsets = known.offsets.widened(pointee.offsets);
            has_changed |= std::mem::replace(&mut known.offsets, offsets) != offsets;
        } else {
            set.push(pointee);
            has_changed = true;
        }
    }
    has_changed
}
