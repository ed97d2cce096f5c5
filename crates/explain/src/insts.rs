//! What most of the crate asks of a function's instructions.

use memopt_ir::{Function, ModRef, Op, Type, Value};

/// All of them, in the order of the text.
pub(crate) fn instructions<'f>(f: &'f Function<'_>) -> impl Iterator<Item = Value> + 'f {
    f.blocks().flat_map(|block| f.insts(block))
}

pub(crate) struct LoadOrStore {
    pub address: Value,
    /// The type of the value that it moves.
    pub ty: Type,
    pub effect: ModRef,
}

impl LoadOrStore {
    pub fn of(f: &Function<'_>, inst: Value) -> Option<Self> {
        match f.op(inst) {
            Op::Load => Some(Self { address: f.operand(inst, 0), ty: f.ty(inst), effect: ModRef::READ }),
            Op::Store => {
                Some(Self { address: f.operand(inst, 1), ty: f.ty(f.operand(inst, 0)), effect: ModRef::WRITE })
            }
            _ => None,
        }
    }
}
