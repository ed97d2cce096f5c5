//! Who can still see memory once the function is left.

use memopt_ir::{FnFlags, Memory, Op, Value, ValueFlags};

use crate::analysis::alias::{AT_RETURN, Location};
use crate::body::Body;
use crate::facts::effects;

/// Whether the function may be left at this instruction other than by returning: by an exception or by `longjmp`.
#[inline]
pub(crate) fn may_leave(body: &Body<'_>, inst: Value) -> bool {
    if !body.op(inst).is_call() {
        return effects::may_unwind(body.program, body, inst);
    }
    let attrs = body.program.call_attrs(body, inst);
    !attrs.flags.has(FnFlags::NOUNWIND) || !attrs.flags.has(FnFlags::WILLRETURN) && attrs.memory.any(Memory::WRITES)
}

/// Whether control may come back to this instruction along an edge that the graph does not show.
#[inline]
pub(crate) fn returns_twice(body: &Body<'_>, inst: Value) -> bool {
    body.op(inst).is_call() && body.call(inst).attrs.flags.has(FnFlags::RETURNS_TWICE)
}

/// After which ways of leaving the function some memory may be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Visibility {
    pub after_return: bool,
    pub after_unwind: bool,
}

impl Visibility {
    const ALWAYS: Self = Self { after_return: true, after_unwind: true };
    const NEVER: Self = Self { after_return: false, after_unwind: false };

    pub fn of(body: &Body<'_>, location: &Location) -> Self {
        let underlying = body.alias().root(location.pointer.root).underlying;
        // A `longjmp` may come back into the function, where its own objects are still alive.
        let Some(object) = underlying.object().filter(|_| !body.alias().returns_twice()) else { return Self::ALWAYS };
        match body.op(object) {
            Op::Alloca => Self::NEVER,
            Op::Argument => {
                let flags = body.header().parameters[object.index()].attrs.flags;
                if flags.any(ValueFlags::BYVAL | ValueFlags::DEAD_ON_RETURN) {
                    return Self::NEVER;
                }
                Self { after_return: true, after_unwind: !flags.has(ValueFlags::DEAD_ON_UNWIND) }
            }
            Op::Call | Op::Invoke => {
                let escape = body.alias().escape(underlying);
                Self { after_return: escape <= AT_RETURN, after_unwind: escape < AT_RETURN }
            }
            _ => Self::ALWAYS,
        }
    }

    /// Whether the location may be read because the function is left at this instruction.
    #[inline]
    pub fn is_exposed_by(self, body: &Body<'_>, location: &Location, inst: Value) -> bool {
        let underlying = body.alias().root(location.pointer.root).underlying;
        let is_still_private = || {
            underlying.object().is_some_and(|object| body.op(object).is_call())
                && !body.alias().escapes_by(body, underlying, inst)
        };
        self.after_unwind && may_leave(body, inst) && !is_still_private()
    }
}
