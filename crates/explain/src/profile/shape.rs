//! How a profile knows a function and its instructions.

use memopt_cfg::Graph;
use memopt_ir::{Function, Op, Type, Value};

use super::paths::SiteId;
use crate::insts::instructions;

pub(crate) struct Shape {
    /// The function's name, and a hash of its code.
    pub(super) key: (String, u64),
    /// Each instruction in order, with its stretch if its runs are counted.
    pub(super) insts: Vec<(Value, Option<usize>)>,
    /// The last instruction of each stretch: a part of a block that no call, which might not return, interrupts.
    pub(super) stretches: Vec<Value>,
    /// How many instructions of each stretch are likely to become machine code.
    pub(super) lengths: Vec<u32>,
}

/// FNV-1a, since a hash must be the same in every build of memopt.
#[derive(Clone, Copy)]
struct Hash(u64);

impl Hash {
    const EMPTY: Self = Self(0xcbf2_9ce4_8422_2325);

    fn add(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.0 = (self.0 ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        }
    }
}

pub(super) fn name_of(f: &Function<'_>) -> String {
    let name = String::from_utf8_lossy(&f.module().spelling(f.id())[1..]);
    // ThinLTO adds a hash of the whole module.
    name.split(".llvm.").next().unwrap_or(&name).to_owned()
}

/// A Rust symbol without the digits of its hash, which depend on Cargo's settings.
pub(super) fn rust_path(name: &str) -> Option<&str> {
    const HASH_LENGTH: usize = "0123456789abcdefE".len();
    let name = name.trim_end_matches('"');
    name.get(..name.len().checked_sub(HASH_LENGTH)?).filter(|path| path.ends_with("17h"))
}

/// A symbol without what may differ between two builds of the same code.
pub(crate) fn stable_name(symbol: &str) -> &str {
    let name = symbol.split(".llvm.").next().unwrap_or(symbol);
    rust_path(name).unwrap_or(name)
}

/// Addresses and most casts are folded into other instructions, and an intrinsic that gives nothing is mostly a marker.
fn is_free(f: &Function<'_>, inst: Value) -> bool {
    let op = f.op(inst);
    let is_marker = op.is_call() && f.call(inst).is_intrinsic && f.ty(inst) == Type::VOID;
    is_marker && f.call_arguments(inst).len() <= 2
        || op.is_cast()
        || matches!(op, Op::Gep | Op::Alloca | Op::Freeze | Op::ExtractValue | Op::InsertValue)
}

impl Shape {
    pub fn of(f: &Function<'_>) -> Self {
        let insts: Vec<Value> = instructions(f).collect();
        let key = (name_of(f), hash_of_code(f, &insts));
        let mut shape = Self { key, insts: Vec::new(), stretches: Vec::new(), lengths: Vec::new() };
        let mut is_open = false;
        for inst in insts {
            let op = f.op(inst);
            // Nothing may come between a `musttail` call and its return.
            let is_return_of_call = op == Op::Ret && f.previous(inst).is_some_and(|last| f.op(last).is_call());
            let is_counted = op != Op::Phi && !op.is_pad() && !is_return_of_call;
            if is_counted && !std::mem::replace(&mut is_open, true) {
                shape.stretches.push(inst);
                shape.lengths.push(0);
            }
            let stretch = is_counted.then(|| shape.stretches.len() - 1);
            if let Some(stretch) = stretch {
                shape.stretches[stretch] = inst;
                shape.lengths[stretch] += u32::from(!is_free(f, inst));
            }
            shape.insts.push((inst, stretch));
            is_open &= !op.is_terminator() && (!op.is_call() || f.call(inst).is_intrinsic);
        }
        shape
    }

    /// Each instruction in order, with its id.
    pub fn sites(&self) -> impl Iterator<Item = (Value, SiteId)> {
        let mut function = Hash::EMPTY;
        function.add(stable_name(&self.key.0).as_bytes());
        function.add(&self.key.1.to_le_bytes());
        self.insts.iter().zip(0_u32..).map(move |(&(inst, _), place)| {
            let mut hash = function;
            hash.add(&place.to_le_bytes());
            (inst, ((hash.0 ^ hash.0 >> SiteId::BITS) as SiteId).max(1))
        })
    }
}

fn hash_of_code(f: &Function<'_>, insts: &[Value]) -> u64 {
    let mut places = vec![0_u64; f.value_count()];
    f.arguments().chain(insts.iter().copied()).zip(1..).for_each(|(value, place)| places[value.index()] = place);
    let mut hash = Hash::EMPTY;
    for &inst in insts {
        hash.add(f.op(inst).keyword().as_bytes());
        for &operand in f.operands(inst) {
            let number = f.as_unsigned(operand).map_or(places[operand.index()], |constant| constant as u64);
            hash.add(&number.to_le_bytes());
        }
        if f.op(inst).is_terminator() {
            for first in f.successors(f.block_of(inst)).iter().filter_map(|&next| f.first(next)) {
                hash.add(&places[first.index()].to_le_bytes());
            }
        }
    }
    hash.0
}
