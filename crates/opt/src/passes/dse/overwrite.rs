//! What an instruction is sure to replace, so that nothing written there before can be read after it.

use memopt_ir::{Op, Value, ValueFlags};

use super::piece::{Shape, Span, WrittenBytes, shared, span_of};
use crate::analysis::alias::{Location, Pointer};
use crate::body::Body;
use crate::facts::Extent;
use crate::facts::Known;
use crate::facts::effects::{self, MaskedAccess};
use crate::legality::removal;

#[derive(Clone, Copy, Debug)]
pub(super) struct Overwrite {
    pub pointer: Pointer,
    pub extent: Extent,
    pub shape: Option<Shape>,
    /// Whether it is all of the object that starts at the pointer.
    pub is_whole: bool,
    /// For `initializes`: the argument through which the call reads none of these bytes.
    pub argument: Option<u32>,
}

/// Past the end of any list.
const NO_PLACE: u32 = u32::MAX;

/// The overwrites of a function's instructions.
pub(super) struct Overwrites {
    /// In the order in which they were given.
    all: Vec<(Value, Overwrite)>,
    /// By value, its place in `all`, or [`NO_PLACE`].
    places: Vec<u32>,
}

impl Overwrites {
    pub fn new(body: &mut Body<'_>, insts: &[Value]) -> Self {
        let mut all = Vec::with_capacity(insts.len());
        let mut places = vec![NO_PLACE; body.value_count()];
        for &inst in insts {
            if let Some(overwrite) = Overwrite::of(body, inst) {
                places[inst.index()] = all.len() as u32;
                all.push((inst, overwrite));
            }
        }
        Self { all, places }
    }

    #[inline]
    pub fn of(&self, inst: Value) -> Option<&Overwrite> {
        self.all.get(*self.places.get(inst.index())? as usize).map(|entry| &entry.1)
    }

    pub fn iter(&self) -> impl Iterator<Item = &(Value, Overwrite)> {
        self.all.iter().filter(|entry| self.of(entry.0).is_some())
    }

    pub fn remove(&mut self, inst: Value) {
        self.places[inst.index()] = NO_PLACE;
    }
}

/// How much of a piece an event concerns.
pub(super) enum Overlap {
    Nothing,
    Part(Span),
    All,
}

impl Overwrite {
    pub fn of(body: &mut Body<'_>, inst: Value) -> Option<Self> {
        match body.op(inst) {
            Op::Store if removal::kills_earlier_stores(body, inst) => {
                let Location { pointer, extent, .. } = body.location(inst);
                match extent {
                    Extent::Exactly(size) => Some(Self::sized(body, pointer, size)),
                    Extent::Scalable(_) => Some(Self { pointer, extent, shape: None, is_whole: false, argument: None }),
                    _ => None,
                }
            }
            Op::Call | Op::Invoke => Self::of_call(body, inst),
            _ => None,
        }
    }

    pub fn sized(body: &Body<'_>, pointer: Pointer, size: u64) -> Self {
        let root = body.alias().root(pointer.root);
        let start = root.base.filter(|_| pointer.offset == 0 && root.step.is_none());
        let is_whole = start.is_some_and(|base| body.program.object_size(body, base) == Some(size));
        Self { pointer, extent: Extent::Exactly(size), shape: None, is_whole, argument: None }
    }

    fn whole(pointer: Pointer) -> Option<Self> {
        (pointer.offset == 0).then_some(Self {
            pointer,
            extent: Extent::Onward,
            shape: None,
            is_whole: true,
            argument: None,
        })
    }

    fn of_call(body: &mut Body<'_>, call: Value) -> Option<Self> {
        match body.known(call) {
            Known::Memcpy | Known::Memmove | Known::Memset => {
                if !effects::is_plain_mem_intrinsic(body.program, body, call) {
                    return None;
                }
                let Location { pointer, extent, .. } = body.location(call);
                Some(match extent {
                    Extent::Exactly(size) => Self::sized(body, pointer, size),
                    _ => Self {
                        pointer,
                        extent,
                        shape: Some(Shape::Length(body.operand(call, 2))),
                        is_whole: false,
                        argument: None,
                    },
                })
            }
            Known::MaskedStore => {
                let MaskedAccess { mask, data, .. } = MaskedAccess::of(body.program, body, call)?;
                let Location { pointer, extent, .. } = body.location(call);
                let lane_bits = body.types().bits(body.types().scalar(body.ty(data)))?;
                let lane = body.types_mut().int(lane_bits.try_into().ok()?);
                Some(Self {
                    pointer,
                    extent,
                    shape: Some(Shape::Masked { mask, lane }),
                    is_whole: false,
                    argument: None,
                })
            }
            Known::LifetimeStart | Known::LifetimeEnd => {
                let object = body.program.marked_object(body, call)?;
                Self::whole(body.pointer(object))
            }
            Known::Free => {
                let is_freed =
                    |&index: &usize| body.program.argument_attrs(body, call, index).flags.has(ValueFlags::ALLOCPTR);
                let freed = body.operand(call, (0..body.call_arguments(call).len()).find(is_freed)?);
                Self::whole(body.pointer(freed))
            }
            // On the edge to a landing pad, nothing need have been written.
            _ if body.op(call) == Op::Invoke && effects::may_unwind(body.program, body, call) => None,
            _ => Self::initialized_by(body, call),
        }
    }

    fn initialized_by(body: &mut Body<'_>, call: Value) -> Option<Self> {
        let (index, attrs) = body.argument_attrs(call).iter().enumerate().find(|(_, attrs)| {
            attrs.initializes.0 < attrs.initializes.1 && !attrs.flags.any(ValueFlags::BYVAL | ValueFlags::PINNED)
        })?;
        let (start, end) = attrs.initializes;
        let argument = body.pointer(body.operand(call, index));
        let range = Self::sized(body, body.alias().advance(argument, start.into()), end.abs_diff(start).into());
        Some(Self { argument: Some(index as u32), ..range })
    }

    /// Its offsets, if they are constant.
    #[inline]
    pub fn span(&self, body: &Body<'_>) -> Option<Span> {
        if self.shape.is_some() { None } else { span_of(body, self.pointer, self.extent) }
    }

    #[inline(always)]
    pub fn overlap_with(&self, body: &Body<'_>, piece: &WrittenBytes) -> Overlap {
        let Location { pointer, extent, .. } = piece.location;
        // An allocator may keep records of its own below the pointer that it is given.
        let is_below = pointer.root == self.pointer.root && pointer.offset < 0;
        if self.is_whole && piece.object == Some(self.pointer.root) && !is_below {
            return Overlap::All;
        }
        if pointer.root != self.pointer.root || extent == Extent::Anywhere {
            return Overlap::Nothing;
        }
        if self.shape.is_some() && self.pointer == pointer && self.shape == piece.shape {
            return Overlap::All;
        }
        if let Extent::Scalable(least) = self.extent {
            if self.pointer == pointer && matches!(extent, Extent::Scalable(size) if size <= least) {
                return Overlap::All;
            }
            let certain = span_of(body, self.pointer, Extent::Exactly(least));
            return certain.map_or(Overlap::Nothing, |span| Overlap::of(body, piece, &span));
        }
        self.span(body).map_or(Overlap::Nothing, |span| Overlap::of(body, piece, &span))
    }
}

impl Overlap {
    /// What these offsets from its own root cover of a piece.
    pub fn of(body: &Body<'_>, piece: &WrittenBytes, cover: &Span) -> Self {
        let Some(span) = piece.span(body) else { return Self::Nothing };
        match shared(&span, cover) {
            None => Self::Nothing,
            Some(part) if part == span => Self::All,
            Some(part) => Self::Part(part),
        }
    }
}
