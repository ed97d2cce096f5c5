//! Whether no other code can have the address of a local Rust `Vec`, or of its buffer, by the time that a call runs.
//!
//! Alias analysis cannot tell, since `RawVec::grow_one` puts the buffer's address in memory. Costs a walk over the
//! blocks that lead to the call, and over the uses of the vector and of its buffer.

use std::ops::Range;

use memchr::memmem;
use memopt_cfg::Graph;
use memopt_ir::{Op, Type, Value};
use rustc_hash::FxHashSet;

use super::fuel::Fuel;
use super::slot::{Slot, SlotUse, UseKind};
use crate::body::{Body, CopyRefusal};
use crate::facts::effects::{self, accessed};

/// Where a `Vec` has its buffer's address, after its capacity. One that is laid out otherwise is not recognized.
const POINTER_FIELD: Range<u64> = 8..16;

/// Whether it calls the standard library's `RawVec::grow_one`, which keeps no address but in the vector.
pub(crate) fn is_growth(body: &Body<'_>, inst: Value) -> bool {
    body.op(inst).is_call()
        && body.call_arguments(inst).len() == 1
        && calls_one_named(body, inst, b"5alloc7raw_vec")
        && calls_one_named(body, inst, b"8grow_one")
}

/// Whether a call's callee has this part in its mangled name.
pub(super) fn calls_one_named(body: &Body<'_>, call: Value, part: &[u8]) -> bool {
    body.call(call).callee.is_some_and(|callee| memmem::find(body.module().global(callee).name(), part).is_some())
}

/// The claim that `buffer` is the buffer of `vector`, and that both are private up to and during the call `until`.
pub(crate) struct PrivateBuffer {
    pub vector: Value,
    pub buffer: Value,
    pub until: Value,
}

impl PrivateBuffer {
    pub fn holds(&self, body: &Body<'_>, fuel: &mut Fuel) -> Result<bool, CopyRefusal> {
        let Ok(slot) = Slot::with_escapes(body, self.vector) else { return Ok(false) };
        fuel.spend(slot.uses.len())?;
        let is_earlier = self.earlier_code(body, fuel)?;
        if !slot.accesses().filter(|used| is_earlier(used.inst)).all(|used| self.is_own_use(body, used)) {
            return Ok(false);
        }
        let is_of_pointer = |used: &&SlotUse| used.kind == UseKind::Scalar && used.offset == Some(POINTER_FIELD.start);
        let field_accesses: FxHashSet<Value> = slot.uses.iter().filter(is_of_pointer).map(|used| used.inst).collect();
        let held = field_accesses.iter().filter(|&&inst| is_earlier(inst));
        let held = held.map(|&inst| if body.op(inst) == Op::Store { body.operand(inst, 0) } else { inst });

        // Each value that is, or is derived from, the address of a buffer: where it comes from, and where it goes.
        let mut pending: Vec<Value> = held.chain([self.buffer]).collect();
        let mut seen = FxHashSet::default();
        while let Some(address) = pending.pop() {
            // An empty vector has its alignment for an address.
            let is_dangling = body.op(address) == Op::Int || body.as_fixed_address(address).is_some();
            if is_dangling || !seen.insert(address) {
                continue;
            }
            match body.op(address) {
                Op::Phi => pending.extend(body.operands(address)),
                Op::Gep | Op::PtrToInt | Op::IntToPtr => pending.push(body.operand(address, 0)),
                _ if field_accesses.contains(&address) || body.known(address).is_allocation() => {}
                _ => return Ok(false),
            }
            for used in body.uses(address) {
                fuel.spend(1)?;
                match body.op(used.user) {
                    _ if !is_earlier(used.user) => {}
                    Op::Phi | Op::Gep | Op::PtrToInt | Op::IntToPtr => pending.push(used.user),
                    Op::Load | Op::ICmp => {}
                    Op::Store if used.index == 1 || field_accesses.contains(&used.user) => {}
                    _ if effects::is_plain_mem_intrinsic(body.program, body, used.user) => {}
                    _ => return Ok(false),
                }
            }
        }
        Ok(true)
    }

    /// Tells whether an instruction is the call, or may run before it.
    fn earlier_code<'a>(
        &self,
        body: &'a Body<'_>,
        fuel: &mut Fuel,
    ) -> Result<impl Fn(Value) -> bool + 'a, CopyRefusal> {
        let (until, last) = (self.until, body.block_of(self.until));
        let mut blocks = FxHashSet::default();
        let mut pending = vec![last];
        while let Some(block) = pending.pop() {
            fuel.spend(1)?;
            pending.extend(body.predecessors(block).iter().filter(|&&from| blocks.insert(from)));
        }
        Ok(move |inst| {
            let block = body.block_of(inst);
            blocks.contains(&block) || block == last && !body.comes_before(until, inst)
        })
    }

    /// Whether a use of the vector grows it or accesses one field, and hides no buffer's address in another type.
    fn is_own_use(&self, body: &Body<'_>, used: &SlotUse) -> bool {
        let (UseKind::Scalar, Some(offset)) = (used.kind, used.offset) else {
            return used.offset == Some(0) && is_growth(body, used.inst);
        };
        let expected = if POINTER_FIELD.contains(&offset) { Type::PTR } else { Type::I64 };
        // With a capacity that is set only on some paths, the slot may be an `Option` that holds no vector.
        let is_conditional = body.op(used.inst) == Op::Store && !body.is_available(used.inst, self.until);
        let is_field = offset % POINTER_FIELD.start == 0 && accessed(body, used.inst).1 == expected;
        is_field && !(is_conditional && offset < POINTER_FIELD.end)
    }
}
