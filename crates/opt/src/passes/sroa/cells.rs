//! Cuts an alloca wherever an access starts or ends, so that every access covers whole cells.
//!
//! ```text
//! store i64     |---------------|
//! load i16              |---|
//! cells         |  i32  |i16|i16|
//! ```
//!
//! No store then changes just a part of a cell, and poison in one field cannot spread to its neighbour. A cell is poison
//! as a whole, but it is never wider than a scalar that the program declares or accesses there, and one poison byte
//! makes such a scalar poison in memory too.

use std::ops::Range;

use memopt_ir::{Type, TypeKind, Types, Value};
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

use crate::body::Body;
use crate::legality::calls;
use crate::legality::coercion::{self, Member, WIDEST_INTEGER, common_type, is_interchangeable, is_vector};
use crate::legality::promotion::{self, Refusal, Slice, SliceKind};

/// An aggregate or a vector with more members than this is not taken apart, since each becomes an instruction.
const MOST_MEMBERS: u64 = 64;
/// The same for the members at every depth, together.
const MOST_NESTED_MEMBERS: u64 = 2 * MOST_MEMBERS;
/// How many cells an instruction may cover on average. It bounds the growth of the code.
const CELLS_PER_SLICE: usize = 24;
/// Bytes that are only copied stay in memory if they would need more values than this, as a copy is then shorter.
const MOST_TILES: usize = 6;

#[derive(Clone, Debug)]
pub(super) struct Cell {
    pub bytes: Range<u64>,
    /// None for bytes that stay in memory.
    pub ty: Option<Type>,
}

/// In order of offset. Bytes that nothing reads may have no cell.
pub(super) struct Cells(pub SmallVec<[Cell; 2]>);

/// A type at an offset.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Field {
    pub start: u64,
    pub ty: Type,
}

impl Field {
    fn bytes(self, types: &Types<'_>) -> Range<u64> {
        self.start..self.start + types.store_size(self.ty).expect("an access has a size")
    }
}

/// The sorted offsets at which an access starts or ends.
struct Cuts(Vec<u64>);

impl Cuts {
    fn new(types: &Types<'_>, leaves: &[Field], slices: &[Slice]) -> Self {
        let accessed = leaves.iter().map(|leaf| leaf.bytes(types));
        let copied = mem_intrinsics(slices).map(|slice| slice.bytes.clone());
        let mut cuts: Vec<u64> = accessed.chain(copied).flat_map(|bytes| [bytes.start, bytes.end]).collect();
        cuts.sort_unstable();
        cuts.dedup();
        Self(cuts)
    }

    /// The indices of the atoms in a range.
    fn atoms_in(&self, bytes: &Range<u64>) -> Range<usize> {
        let index = |offset| self.0.partition_point(|&cut| cut < offset);
        index(bytes.start)..index(bytes.end)
    }
}

/// The bytes between two cuts.
#[derive(Clone, Copy, Default)]
struct Atom {
    /// That of the loads and stores that cover just these bytes.
    ty: Option<Type>,
    /// Whether it is part of a wider scalar.
    is_spanned: bool,
    is_in_mem_intrinsic: bool,
    is_copied_out: bool,
    /// Whether a `memset` may write other bytes than zero to it.
    has_pattern: bool,
}

impl Cells {
    pub fn plan(body: &mut Body<'_>, alloca: Value, slices: &[Slice]) -> Result<Self, Refusal> {
        let types = body.types();
        // Most allocas are one variable, which may then have any type.
        if let Some(first) = typed_accesses(slices).next()
            && typed_accesses(slices).all(|other| other == first)
            && mem_intrinsics(slices).next().is_none()
        {
            return Ok(Self(smallvec![Cell { bytes: first.bytes(types), ty: Some(first.ty) }]));
        }
        if !promotion::may_split_copies(body) && slices.iter().any(|slice| slice.kind == SliceKind::CopyOut) {
            return Err(Refusal::TypesConflict);
        }

        let mut seen = FxHashSet::default();
        let distinct = typed_accesses(slices).filter(|&access| seen.insert(access));
        let mut leaves = flatten(types, distinct, |ty| types.is_aggregate(ty))?;
        let mut cuts = Cuts::new(types, &leaves, slices);
        let is_cut_vector = |leaf: &Field| is_vector(types, leaf.ty) && cuts.atoms_in(&leaf.bytes(types)).len() > 1;
        if leaves.iter().any(is_cut_vector) {
            leaves = flatten(types, leaves.into_iter(), |ty| is_vector(types, ty))?;
            cuts = Cuts::new(types, &leaves, slices);
        }
        let covered: usize = slices.iter().map(|slice| cuts.atoms_in(&slice.bytes).len()).sum();
        if covered > CELLS_PER_SLICE * slices.len() {
            return Err(Refusal::TooManyCells);
        }

        let atoms = atoms(body, &cuts, &leaves, slices)?;
        let has_typed_access = !leaves.is_empty();
        let cells = Self::of_atoms(body, alloca, &cuts, &atoms, has_typed_access)?;
        let keeps_memory = cells.0.iter().any(|cell| cell.ty.is_none());
        let can_trim = |slice: &Slice| calls::is_rewritable_mem_intrinsic(body.program, body, slice.inst);
        if keeps_memory && !(has_typed_access && mem_intrinsics(slices).all(can_trim)) {
            return Err(Refusal::OnlyCopied);
        }
        Ok(cells)
    }

    fn of_atoms(
        body: &mut Body<'_>,
        alloca: Value,
        cuts: &Cuts,
        atoms: &[Atom],
        may_tile: bool,
    ) -> Result<Self, Refusal> {
        let declared = body.element_type(alloca);
        let types = body.types_mut();
        let mut cells = SmallVec::new();
        for (atom, ends) in atoms.iter().zip(cuts.0.windows(2)) {
            let bytes = ends[0]..ends[1];
            let size = bytes.end - bytes.start;
            let is_seen_as_bytes = atom.is_in_mem_intrinsic || atom.is_spanned;
            match atom.ty {
                Some(ty) if is_seen_as_bytes && !is_interchangeable(types, ty) => return Err(Refusal::TypesConflict),
                Some(_) if atom.has_pattern && size > WIDEST_INTEGER => return Err(Refusal::TypesConflict),
                Some(_) => cells.push(Cell { bytes, ty: atom.ty }),
                None if atom.is_spanned => cells.push(Cell { bytes, ty: Some(types.int(8 * size as u32)) }),
                None if atom.is_copied_out => match tile(types, declared, &bytes).filter(|_| may_tile) {
                    Some(tiles) => cells.extend(tiles),
                    None => cells.push(Cell { bytes, ty: None }),
                },
                None => {}
            }
        }
        Ok(Self(cells))
    }

    /// The indices of the cells in a range that starts and ends at cuts.
    pub fn within(&self, bytes: &Range<u64>) -> Range<usize> {
        let index = |offset| self.0.partition_point(|cell| cell.bytes.start < offset);
        index(bytes.start)..index(bytes.end)
    }
}

fn typed_accesses(slices: &[Slice]) -> impl Iterator<Item = Field> {
    slices.iter().filter_map(|slice| match slice.kind {
        SliceKind::Load(ty) | SliceKind::Store(ty) => Some(Field { start: slice.bytes.start, ty }),
        _ => None,
    })
}

fn mem_intrinsics(slices: &[Slice]) -> impl Iterator<Item = &Slice> {
    slices.iter().filter(|slice| slice.kind.is_mem_intrinsic())
}

/// How the bytes between each two cuts are accessed.
fn atoms(body: &Body<'_>, cuts: &Cuts, leaves: &[Field], slices: &[Slice]) -> Result<Vec<Atom>, Refusal> {
    let types = body.types();
    let mut atoms = vec![Atom::default(); cuts.0.len().saturating_sub(1)];
    for slice in mem_intrinsics(slices) {
        let has_pattern = slice.kind == SliceKind::Memset && body.as_unsigned(body.operand(slice.inst, 1)) != Some(0);
        for atom in &mut atoms[cuts.atoms_in(&slice.bytes)] {
            atom.is_in_mem_intrinsic = true;
            atom.is_copied_out |= slice.kind == SliceKind::CopyOut;
            atom.has_pattern |= has_pattern;
        }
    }
    for leaf in leaves {
        let bytes = leaf.bytes(types);
        match &mut atoms[cuts.atoms_in(&bytes)] {
            [atom] => {
                let shared = common_type(types, atom.ty.unwrap_or(leaf.ty), leaf.ty);
                atom.ty = Some(shared.ok_or(Refusal::TypesConflict)?);
            }
            several if is_interchangeable(types, leaf.ty) && bytes.end - bytes.start <= WIDEST_INTEGER => {
                several.iter_mut().for_each(|atom| atom.is_spanned = true);
            }
            _ => return Err(Refusal::TypesConflict),
        }
    }
    Ok(atoms)
}

/// Each member of an aggregate or a vector. None if it cannot be taken apart.
pub(super) fn members(types: &Types<'_>, ty: Type) -> Option<SmallVec<[Member; 8]>> {
    let count = match *types.kind(ty) {
        TypeKind::Struct { ref fields, .. } => fields.len() as u64,
        TypeKind::Array { count, .. } => count,
        TypeKind::Vector { count, .. } if types.array_element(ty).is_some() => count.into(),
        _ => return None,
    };
    if count > MOST_MEMBERS {
        return None;
    }
    (0..count).map(|index| coercion::member(types, ty, index)).collect()
}

/// The accesses, with those whose type `is_split` taken apart.
fn flatten(
    types: &Types<'_>,
    accesses: impl Iterator<Item = Field>,
    is_split: impl Fn(Type) -> bool,
) -> Result<Vec<Field>, Refusal> {
    let mut leaves = Vec::new();
    let mut pending = Vec::new();
    for access in accesses {
        let mut allowance = MOST_NESTED_MEMBERS;
        pending.push(access);
        while let Some(field) = pending.pop() {
            allowance = allowance.checked_sub(1).ok_or(Refusal::TooManyCells)?;
            if is_split(field.ty) {
                let members = members(types, field.ty).ok_or(Refusal::TooManyCells)?;
                pending.extend(members.iter().map(|member| Field { start: field.start + member.start, ty: member.ty }));
            } else {
                leaves.push(field);
            }
        }
    }
    Ok(leaves)
}

/// Cells for bytes that are only copied: the fields that the declared type has there, and integers for padding.
fn tile(types: &mut Types<'_>, declared: Type, bytes: &Range<u64>) -> Option<SmallVec<[Cell; MOST_TILES]>> {
    let mut tiles = SmallVec::new();
    let mut start = bytes.start;
    while start < bytes.end && tiles.len() < MOST_TILES {
        let ty = tile_type(types, declared, start..bytes.end)?;
        let bytes = Field { start, ty }.bytes(types);
        start = bytes.end;
        tiles.push(Cell { bytes, ty: Some(ty) });
    }
    (start == bytes.end).then_some(tiles)
}

/// The type of the first tile in a range: its field's, or else the widest aligned integer that reaches no other field.
fn tile_type(types: &mut Types<'_>, declared: Type, Range { start, end }: Range<u64>) -> Option<Type> {
    let field = scalar_at_or_before(types, declared, start)?;
    if field.start == start
        && is_interchangeable(types, field.ty)
        && field.bytes(types).end <= end.min(start + WIDEST_INTEGER)
    {
        return Some(field.ty);
    }
    let fits = |&size: &u64| {
        start.is_multiple_of(size)
            && start + size <= end
            && scalar_at_or_before(types, declared, start + size - 1) == Some(field)
    };
    let size = [8, 4, 2, 1].into_iter().find(fits)?;
    Some(types.int(8 * size as u32))
}

/// The scalar in a type that has this byte, or that the padding with this byte follows.
fn scalar_at_or_before(types: &Types<'_>, declared: Type, offset: u64) -> Option<Field> {
    let mut field = Field { start: 0, ty: declared };
    while types.is_aggregate(field.ty) || is_vector(types, field.ty) {
        let member = coercion::member_at(types, field.ty, offset - field.start)?;
        field = Field { start: field.start + member.start, ty: member.ty };
    }
    (!coercion::is_non_integral_pointer(types, field.ty)).then_some(field)
}
