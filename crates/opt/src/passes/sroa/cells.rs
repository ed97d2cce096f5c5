//! Cuts an alloca wherever an access starts or ends, so that every access covers whole cells.
//!
//! No store then changes just a part of a cell, and poison in one field cannot spread to its neighbour.

use std::ops::Range;

use memopt_ir::{Bundles, Type, TypeKind, Types, Value};
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

use super::slices::{Slice, SliceKind};
use crate::body::Body;
use crate::legality::coercion::{member_at, plain_size};

/// An aggregate or a vector with more members than this is not taken apart.
const MOST_MEMBERS: u64 = 64;
/// How many cells an instruction may cover on average. It bounds the growth of the code.
const CELLS_PER_SLICE: usize = 24;
/// Bytes that are only copied stay in memory if they would need more values than this.
const MOST_TILES: usize = 6;
/// The widest integer that is split or joined.
const WIDEST: u64 = 16;

#[derive(Clone, Debug)]
pub(super) struct Cell {
    pub bytes: Range<u64>,
    /// None for bytes that stay in memory.
    pub ty: Option<Type>,
}

/// In order of offset. Bytes that nothing reads may have no cell.
pub(super) struct Cells(pub SmallVec<[Cell; 2]>);

/// The bytes between two cuts.
#[derive(Clone, Copy, Default)]
struct Atom {
    ty: Option<Type>,
    /// Whether it is part of a wider scalar.
    is_spanned: bool,
    is_mem_intrinsic: bool,
    is_copied_out: bool,
    has_pattern: bool,
}

/// A scalar or a vector that is accessed, and its offset.
type Leaf = (u64, Type);

impl Cells {
    /// None if the alloca should stay as it is.
    pub fn plan(body: &mut Body<'_>, alloca: Value, slices: &[Slice]) -> Option<Self> {
        let typed = slices.iter().filter_map(|slice| match slice.role {
            SliceKind::Load(ty) | SliceKind::Store(ty) => Some((slice.bytes.start, ty)),
            _ => None,
        });
        let intrinsic = || slices.iter().filter(|slice| slice.role.is_mem_intrinsic());
        let types = body.types();
        if let Some(first) = typed.clone().next()
            && typed.clone().all(|other| other == first)
            && intrinsic().next().is_none()
        {
            return Some(Self(smallvec![Cell { bytes: extent(types, first), ty: Some(first.1) }]));
        }
        // Any bytes may then hold a pointer whose state only a copy preserves.
        if types.layout().has_external_state() && intrinsic().any(|slice| slice.role == SliceKind::CopyOut) {
            return None;
        }
        let mut seen = FxHashSet::default();
        let mut leaves = flatten(types, typed.filter(|&access| seen.insert(access)), false)?;
        let cuts_of = |leaves: &[Leaf]| {
            let ranges =
                leaves.iter().map(|&leaf| extent(types, leaf)).chain(intrinsic().map(|slice| slice.bytes.clone()));
            let mut cuts: Vec<u64> = ranges.flat_map(|bytes| [bytes.start, bytes.end]).collect();
            cuts.sort_unstable();
            cuts.dedup();
            cuts
        };
        let mut cuts = cuts_of(&leaves);
        if leaves.iter().any(|&leaf| types.scalar(leaf.1) != leaf.1 && between(&cuts, &extent(types, leaf)).len() > 1) {
            leaves = flatten(types, leaves.into_iter(), true)?;
            cuts = cuts_of(&leaves);
        }
        if slices.iter().map(|slice| between(&cuts, &slice.bytes).len()).sum::<usize>() > CELLS_PER_SLICE * slices.len()
        {
            return None;
        }
        let mut atoms = vec![Atom::default(); cuts.len().saturating_sub(1)];
        for slice in intrinsic() {
            let has_pattern = slice.role == SliceKind::Fill && body.as_unsigned(body.operand(slice.inst, 1)) != Some(0);
            for atom in &mut atoms[between(&cuts, &slice.bytes)] {
                atom.is_mem_intrinsic = true;
                atom.is_copied_out |= slice.role == SliceKind::CopyOut;
                atom.has_pattern |= has_pattern;
            }
        }
        for &leaf in &leaves {
            let size = types.store_size(leaf.1)?;
            match &mut atoms[between(&cuts, &extent(types, leaf))] {
                [atom] => atom.ty = Some(atom.ty.map_or(Some(leaf.1), |other| common_type(types, other, leaf.1))?),
                several if is_plain(types, leaf.1) && size <= WIDEST => {
                    several.iter_mut().for_each(|atom| atom.is_spanned = true)
                }
                _ => return None,
            }
        }
        let cells = Self::of_atoms(body, alloca, &cuts, &atoms, !leaves.is_empty())?;
        let keeps_memory = cells.0.iter().any(|cell| cell.ty.is_none());
        (!keeps_memory || !leaves.is_empty() && intrinsic().all(|slice| can_trim(body, slice.inst))).then_some(cells)
    }

    fn of_atoms(body: &mut Body<'_>, alloca: Value, cuts: &[u64], atoms: &[Atom], may_tile: bool) -> Option<Self> {
        let (declared, types) = (body.element_type(alloca), body.types_mut());
        let mut cells = SmallVec::new();
        for (atom, bytes) in atoms.iter().zip(cuts.windows(2).map(|pair| pair[0]..pair[1])) {
            let size = bytes.end - bytes.start;
            match atom.ty {
                Some(ty) if (atom.is_mem_intrinsic || atom.is_spanned) && !is_plain(types, ty) => return None,
                Some(_) if atom.has_pattern && size > WIDEST => return None,
                Some(_) => cells.push(Cell { bytes, ty: atom.ty }),
                None if atom.is_spanned => cells.push(Cell { bytes, ty: Some(types.int(8 * size as u32)) }),
                None if atom.is_copied_out => match tile(types, declared, &bytes).filter(|_| may_tile) {
                    Some(tiles) => cells.extend(tiles),
                    None => cells.push(Cell { bytes, ty: None }),
                },
                None => {}
            }
        }
        Some(Self(cells))
    }

    /// The indices of the cells in a range that starts and ends at cuts.
    pub fn within(&self, bytes: &Range<u64>) -> Range<usize> {
        let index = |offset| self.0.partition_point(|cell| cell.bytes.start < offset);
        index(bytes.start)..index(bytes.end)
    }
}

fn extent(types: &Types<'_>, (start, ty): Leaf) -> Range<u64> {
    start..start + types.store_size(ty).expect("an access has a size")
}

/// The indices of the atoms in a range.
fn between(cuts: &[u64], bytes: &Range<u64>) -> Range<usize> {
    let index = |offset| cuts.partition_point(|&cut| cut < offset);
    index(bytes.start)..index(bytes.end)
}

/// The offset and type of each member of an aggregate or a vector. None if it cannot be taken apart.
pub(super) fn members(types: &Types<'_>, ty: Type) -> Option<SmallVec<[Leaf; 8]>> {
    let count = match *types.kind(ty) {
        TypeKind::Struct { ref fields, .. } => fields.len() as u64,
        TypeKind::Array { count, .. } => count,
        TypeKind::Vector { count, .. } => types.array_element(ty).map(|_| count.into())?,
        _ => return None,
    };
    let member = |index| {
        let member = types.member(ty, index)?;
        Some((types.member_offset(ty, index).or_else(|| Some(index * types.alloc_size(member)?))?, member))
    };
    (count <= MOST_MEMBERS).then(|| (0..count).map(member).collect())?
}

fn flatten(types: &Types<'_>, accesses: impl Iterator<Item = Leaf>, splits_vectors: bool) -> Option<Vec<Leaf>> {
    let (mut leaves, mut pending) = (Vec::new(), Vec::new());
    for access in accesses {
        let mut allowance = 2 * MOST_MEMBERS;
        pending.push(access);
        while let Some((start, ty)) = pending.pop() {
            allowance = allowance.checked_sub(1)?;
            if types.is_aggregate(ty) || splits_vectors && types.scalar(ty) != ty {
                pending.extend(members(types, ty)?.into_iter().map(|(offset, member)| (start + offset, member)));
            } else {
                leaves.push((start, ty));
            }
        }
    }
    Some(leaves)
}

/// Whether every pattern of its bytes is a value of the type, which converts to any other such type of its size.
fn is_plain(types: &Types<'_>, ty: Type) -> bool {
    plain_size(types, ty).is_some()
        && (ty == Type::PTR || !types.is_pointer(ty))
        && (types.scalar(ty) == ty || types.array_element(ty).is_some())
}

/// The one of two types of a size that can hold the other's values. Pointers have provenance, and lanes have poison.
fn common_type(types: &Types<'_>, a: Type, b: Type) -> Option<Type> {
    let lane = |ty| types.store_size(types.scalar(ty));
    match (a, b) {
        _ if a == b => Some(a),
        _ if !is_plain(types, a) || !is_plain(types, b) => None,
        (Type::PTR, _) | (_, Type::PTR) => (lane(a) == lane(b)).then_some(Type::PTR),
        _ => Some(if lane(b) < lane(a) { b } else { a }),
    }
}

/// Cells for bytes that are only copied: the fields that the declared type has there, and integers for padding.
fn tile(types: &mut Types<'_>, declared: Type, bytes: &Range<u64>) -> Option<SmallVec<[Cell; MOST_TILES]>> {
    let field_before = |types: &Types<'_>, offset: u64| {
        let (mut start, mut ty) = (0, declared);
        while types.is_aggregate(ty) || types.scalar(ty) != ty {
            let (_, member, inside) = member_at(types, ty, offset - start)?;
            (start, ty) = (start + inside, member);
        }
        // An integer cannot carry a pointer that has more to it than its bits.
        types.address_space(ty).is_none_or(|space| types.layout().is_integral(space)).then_some((start, ty))
    };
    let (mut tiles, mut start) = (SmallVec::new(), bytes.start);
    while start < bytes.end && tiles.len() < MOST_TILES {
        let field = field_before(types, start)?;
        let is_whole =
            field.0 == start && is_plain(types, field.1) && extent(types, field).end <= bytes.end.min(start + WIDEST);
        let ty = if is_whole {
            field.1
        } else {
            let fits = |&size: &u64| {
                start % size == 0 && start + size <= bytes.end && field_before(types, start + size - 1) == Some(field)
            };
            let size = [8, 4, 2, 1].into_iter().find(fits)?;
            types.int(8 * size as u32)
        };
        let bytes = extent(types, (start, ty));
        start = bytes.end;
        tiles.push(Cell { bytes, ty: Some(ty) });
    }
    (start == bytes.end).then_some(tiles)
}

/// Whether a plain `memcpy` or `memset` can do a part of the work of this call.
fn can_trim(body: &Body<'_>, call: Value) -> bool {
    let (details, arguments) = (body.call(call), body.call_arguments(call));
    let is_inline =
        |callee| body.module().global(callee).name().split(|&byte| byte == b'.').any(|part| part == b"inline");
    details.bundles == Bundles::None
        && !details.callee.is_some_and(is_inline)
        && matches!(
            [0, 1, 2].map(|index| body.ty(arguments[index])),
            [Type::PTR, Type::PTR | Type::I8, Type::I32 | Type::I64]
        )
}
