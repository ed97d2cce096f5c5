//! What one `getelementptr` adds to its base.

use memopt_ir::{Function, Op, Value};
use smallvec::SmallVec;

pub(super) struct Displacement {
    /// Each index that is not constant, with its size in bytes.
    pub indices: SmallVec<[(Value, i64); 2]>,
    pub offset: i64,
}

/// The width of offsets from a scalar pointer, if it is at most 64 bits.
pub(super) fn index_bits(f: &Function<'_>, pointer: Value) -> Option<u32> {
    let space = f.types().address_space(f.ty(pointer)).filter(|_| f.types().is_pointer(f.ty(pointer)))?;
    Some(f.types().layout().index_bits(space)).filter(|&bits| bits <= i64::BITS)
}

impl Displacement {
    /// None unless the value is a scalar `getelementptr` over types of a fixed size.
    pub fn of(f: &Function<'_>, gep: Value) -> Option<Self> {
        if f.op(gep) != Op::Gep {
            return None;
        }
        index_bits(f, gep)?;
        let types = f.types();
        let mut sum = Self { indices: SmallVec::new(), offset: 0 };
        let mut outer = None;
        for &index in &f.operands(gep)[1..] {
            let element = outer.map_or(Some(f.element_type(gep)), |outer| types.array_element(outer));
            let bytes = if let Some(element) = element {
                let size = types.alloc_size(element)? as i64;
                outer = Some(element);
                let count = f.as_signed(index);
                if count.is_none() && size != 0 {
                    sum.indices.push((index, size));
                }
                (count.unwrap_or(0) as i64).wrapping_mul(size)
            } else {
                let record = outer?;
                let field = f.as_unsigned(index)? as u64;
                outer = Some(types.member(record, field)?);
                types.member_offset(record, field)? as i64
            };
            sum.offset = sum.offset.wrapping_add(bytes);
        }
        Some(sum)
    }

    /// The bytes that a `getelementptr` adds, if all its indices are constant.
    pub fn constant(f: &Function<'_>, gep: Value) -> Option<i64> {
        Self::of(f, gep).filter(|sum| sum.indices.is_empty()).map(|sum| sum.offset)
    }
}
