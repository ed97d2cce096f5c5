//! What an address is based on, as far as a short walk up its operands shows. Summaries need no more than that.

use memopt_ir::{Flags, Function, GlobalFlags, GlobalId, GlobalKind, Op, Type, Value, ValueFlags};
use smallvec::{SmallVec, smallvec};

use crate::facts::{Bytes, Place, Program};

/// How many `getelementptr`s, and how many values behind a phi, are followed. Every access pays for its own walk.
const MOST_STEPS: usize = 24;

/// The underlying object of an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Object {
    /// A plain parameter.
    Parameter(Value),
    /// An alloca, a new allocation, or a `noalias` or `byval` parameter.
    Local(Value),
    Global(GlobalId),
    /// Whatever has escaped.
    Loaded,
    /// One of several parameters and allocas.
    SomeParameterOrAlloca,
    Anything,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Address {
    pub object: Object,
    /// The address is this value plus one of the offsets.
    pub base: Value,
    pub offsets: Bytes,
    /// Where a summary lists an access at the address. None if callers cannot see it, or see it through a parameter.
    pub listed_at: Option<(Place, Bytes)>,
}

impl Address {
    pub fn of(program: &Program<'_>, f: &Function<'_>, address: Value) -> Self {
        let (mut base, mut offsets) = (address, Bytes::at(0));
        for _ in 0..MOST_STEPS {
            if f.op(base) != Op::Gep {
                break;
            }
            offsets = offsets.plus(offsets_added_by(f, base));
            base = f.operand(base, 0);
        }
        if let Some((global, offset)) = f.as_global_offset(base) {
            base = global;
            offsets = offsets.plus(Bytes::at(offset));
        }
        let object = match f.op(base) {
            Op::Phi | Op::Select => object_behind(program, f, base),
            _ => object_at(program, f, base),
        };
        let listed_at = match object {
            Object::Parameter(_) | Object::SomeParameterOrAlloca => None,
            Object::Local(local) if !f.op(local).is_call() => None,
            Object::Global(id) if f.module().global(id).flags.has(GlobalFlags::CONSTANT) => None,
            Object::Global(id) if f.op(base) == Op::Global => Some((Place::Global(id), offsets)),
            Object::Global(id) => Some((Place::Global(id), Bytes::ANYWHERE)),
            Object::Local(_) | Object::Loaded | Object::Anything => Some((Place::Unknown, Bytes::ANYWHERE)),
        };
        Self { object, base, offsets, listed_at }
    }
}

/// The offsets that a `getelementptr` may add to its base.
pub(super) fn offsets_added_by(f: &Function<'_>, gep: Value) -> Bytes {
    match f.constant_offset(f.element_type(gep), &f.operands(gep)[1..]) {
        Some(offset) => Bytes::at(offset),
        None if f.flags(gep).has(Flags::INBOUNDS | Flags::NUW) => Bytes::ONWARD,
        None => Bytes::ANYWHERE,
    }
}

fn object_at(program: &Program<'_>, f: &Function<'_>, base: Value) -> Object {
    match f.op(base) {
        Op::Argument => {
            let flags = f.header().parameters[base.index()].attrs.flags;
            if flags.any(ValueFlags::NOALIAS | ValueFlags::BYVAL) {
                Object::Local(base)
            } else {
                Object::Parameter(base)
            }
        }
        Op::Alloca => Object::Local(base),
        Op::Call | Op::Invoke if program.returns_fresh_object(f, base) && !program.may_keep_result(f, base) => {
            Object::Local(base)
        }
        Op::Load => Object::Loaded,
        Op::Global if f.ty(base) == Type::PTR => match f.as_global(base) {
            Some(id) if f.module().global(id).kind != GlobalKind::Alias && program.is_separate_object(id) => {
                Object::Global(id)
            }
            _ => Object::Loaded,
        },
        _ => Object::Anything,
    }
}

/// What all the inputs of a web of phis and selects have in common.
fn object_behind(program: &Program<'_>, f: &Function<'_>, merge: Value) -> Object {
    let is_parameter_or_alloca = |object| match object {
        Object::Local(local) => !f.op(local).is_call(),
        _ => matches!(object, Object::Parameter(_) | Object::SomeParameterOrAlloca),
    };
    let mut web: SmallVec<[Value; MOST_STEPS]> = smallvec![merge];
    let mut common = None;
    let mut next = 0;
    while let Some(&value) = web.get(next) {
        next += 1;
        let inputs = match f.op(value) {
            Op::Phi => f.operands(value),
            Op::Select => &f.operands(value)[1..],
            Op::Gep | Op::GlobalOffset => &f.operands(value)[..1],
            _ => {
                let object = object_at(program, f, value);
                common = match common {
                    Some(other) if other == object => common,
                    Some(other) if is_parameter_or_alloca(other) && is_parameter_or_alloca(object) => {
                        Some(Object::SomeParameterOrAlloca)
                    }
                    Some(_) => return Object::Anything,
                    None => Some(object),
                };
                continue;
            }
        };
        for input in inputs {
            if !web.contains(input) {
                if web.len() == MOST_STEPS {
                    return Object::Anything;
                }
                web.push(*input);
            }
        }
    }
    common.unwrap_or(Object::Anything)
}
