//! Finds every function that a call can reach, where that is certain.

use memopt_ir::{Bundles, Flags, Function, GlobalFlags, GlobalId, GlobalKind, Op, Type, Value, ValueAttrs, ValueFlags};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::body::Body;
use crate::facts::effects;

/// How many selects, phis, loads and functions may stand behind one call.
const MOST_VALUES: usize = 64;
/// How many entries of a table are read.
const MOST_ENTRIES: u64 = 512;

pub(super) type Targets = SmallVec<[GlobalId; 1]>;

/// Finds the targets of the calls of one function.
#[derive(Default)]
pub(super) struct Resolver {
    by_pointer: FxHashMap<Value, Option<Targets>>,
}

impl Resolver {
    /// The functions that a call may reach, if each may have a summary that describes this call.
    pub fn targets(&mut self, body: &mut Body<'_>, call: Value) -> Option<Targets> {
        let pointer = *body.operands(call).last().expect("a call has a callee");
        let targets = match body.call(call).callee {
            _ if body.call(call).bundles > Bundles::Inert => return None,
            Some(callee) => smallvec![callee],
            None if body.op(pointer).is_constant() => return None,
            None => self.by_pointer.entry(pointer).or_insert_with(|| resolve(body, pointer)).clone()?,
        };
        targets.iter().all(|&target| body.program.can_summarize(target) && fits(body, call, target)).then_some(targets)
    }
}

/// Whether a call has the function's signature.
fn fits(f: &Function<'_>, call: Value, function: GlobalId) -> bool {
    let callee = f.module().global(function);
    let is_copy = |attrs: &ValueAttrs| attrs.flags.has(ValueFlags::BYVAL);
    let arguments = f.call_arguments(call).iter().zip(f.argument_attrs(call));
    let given = arguments.map(|(&value, attrs)| (f.ty(value), is_copy(attrs)));
    callee.ty == f.ty(call) && given.eq(callee.parameters.iter().map(|own| (own.ty, is_copy(&own.attrs))))
}

/// The functions that a pointer may be, if it is chosen among them or is loaded from a constant table of them.
fn resolve(body: &mut Body<'_>, pointer: Value) -> Option<Targets> {
    let mut values: SmallVec<[Value; 8]> = smallvec![pointer];
    let (mut targets, mut next) = (Targets::new(), 0);
    while let Some(&value) = values.get(next) {
        next += 1;
        let inputs = match body.op(value) {
            Op::Global => {
                targets
                    .push(body.as_global(value).filter(|&id| body.module().global(id).kind == GlobalKind::Function)?);
                continue;
            }
            Op::Zero if effects::null_is_invalid(body, body.ty(value)) => continue,
            Op::Phi => body.operands(value).to_vec(),
            Op::Select => body.operands(value)[1..].to_vec(),
            Op::Load if effects::is_plain_access(body, value) => entries(body, value)?,
            _ => return None,
        };
        for input in inputs {
            if !values.contains(&input) {
                (values.len() < MOST_VALUES).then(|| values.push(input))?;
            }
        }
    }
    Some(targets).filter(|targets| !targets.is_empty())
}

/// The constants that a load may find.
fn entries(body: &mut Body<'_>, load: Value) -> Option<Vec<Value>> {
    let (mut base, mut offset, mut stride) = (body.operand(load, 0), 0i64, 0);
    for _ in 0..MOST_VALUES {
        if body.op(base) != Op::Gep {
            break;
        }
        let (mut indices, element) = (body.operands(base)[1..].to_vec(), body.element_type(base));
        if let Some(position) = indices.iter().position(|&index| body.op(index) != Op::Int) {
            // Without `inbounds`, the product may wrap round to any offset.
            (stride == 0 && body.flags(base).has(Flags::INBOUNDS)).then_some(())?;
            let mut offset_for = |index| {
                indices[position] = body.int(Type::I64, index);
                body.constant_offset(element, &indices)
            };
            stride = u64::try_from(offset_for(1)?.checked_sub(offset_for(0)?)?).ok().filter(|&stride| stride > 0)?;
        }
        (base, offset) = (body.operand(base, 0), offset.checked_add(body.constant_offset(element, &indices)?)?);
    }
    let (table, start) = body.as_global_offset(base)?;
    let (id, offset) = (body.as_global(table)?, offset.checked_add(start)?);
    // Another module's copy of the table could name its own internal functions.
    let is_fixed = body.module().is_exact(id) && body.module().global(id).flags.has(GlobalFlags::CONSTANT);
    let size = body.program.object_size(body, table).filter(|_| is_fixed)?;
    let (ty, last) = (body.ty(load), size.checked_sub(body.types().store_size(body.ty(load))?)?);
    if stride == 0 {
        return Some(vec![body.initial_value(id, offset.try_into().ok()?, ty)?]);
    }
    let places = (offset.rem_euclid(stride as i64) as u64..=last).step_by(usize::try_from(stride).ok()?);
    (last / stride < MOST_ENTRIES).then(|| places.map(|place| body.initial_value(id, place, ty)).collect())?
}
