//! Computes the known contents of memory, so that a load can go.

use memopt_ir::{Op, Position, Type, Value};

use super::coerce::repeat_byte;
use crate::body::Body;
use crate::legality::contents::{Contents, moved_value};
use crate::legality::merge;

impl Contents {
    /// The value, computed at `position` if need be, that can replace `load`.
    #[inline]
    pub fn materialize(&self, body: &mut Body<'_>, position: Position, load: Value) -> Value {
        let ty = body.ty(load);
        self.materialize_as(body, position, load, ty)
    }

    /// The same for contents of type `ty` that stand for a part of what `load` reads.
    #[inline]
    pub fn materialize_as(&self, body: &mut Body<'_>, position: Position, load: Value, ty: Type) -> Value {
        match *self {
            Self::Constant(constant) => constant,
            Self::Splat(byte) => repeat_byte(body, position, byte, ty),
            Self::Moved(access, ref coercion) => {
                match body.op(access) {
                    Op::Load if coercion.is_identity() => merge::stand_in(body, access, load),
                    Op::Load => merge::expose_contents(body, access),
                    _ => {}
                }
                coercion.apply(body, position, moved_value(body, access))
            }
        }
    }
}
