//! Finds the field or element that an offset into a source type names.

use memchr::memmem;
use memopt_ir::{Metadata, MetadataOperand};

use super::{Debug, Owner};

/// How many levels of members and elements are searched.
const DEEPEST: usize = 24;
/// How many types are looked at in all, since nested unions multiply the ways down.
const MOST_TRIES: u32 = 400;

pub(super) enum Step {
    /// A member that the user can name.
    Member(String),
    /// The only field of a Rust tuple struct.
    Newtype,
    /// A member that only the library or the compiler can name, of this kind of object.
    Private(Owner),
    Element(Index),
}

pub(super) enum Index {
    Constant(u64),
    /// Just the variable index of the address that has this position.
    Variable(usize),
    /// A multiple or a sum.
    Computed,
}

/// The bytes that are looked for in a type.
#[derive(Clone, Copy)]
pub(super) struct Sought<'a> {
    pub offset: u64,
    /// None for a copy of unknown length.
    pub size: Option<u64>,
    pub is_scalar: bool,
    pub is_pointer: bool,
    /// The scale of each variable index, largest first, and how many of them the levels above have used.
    pub scales: &'a [i64],
    pub used: usize,
}

impl Debug<'_> {
    /// The type without its typedefs and qualifiers.
    pub(super) fn plain_type(&self, ty: Metadata) -> Option<Metadata> {
        self.follow(ty, "baseType").find(|&ty| {
            self.module.node_kind(ty) != b"DIDerivedType"
                || self.is_pointer_type(ty)
                || self.number(ty, "size").is_some()
        })
    }

    pub(super) fn is_pointer_type(&self, ty: Metadata) -> bool {
        self.keyword(ty, "tag") == b"DW_TAG_pointer_type" || self.is_reference(ty)
    }

    pub(super) fn is_reference(&self, ty: Metadata) -> bool {
        self.keyword(ty, "tag").ends_with(b"reference_type")
    }

    pub(super) fn pointee(&self, ty: Metadata) -> Option<Metadata> {
        self.plain_type(self.node(self.plain_type(ty).filter(|&ty| self.is_pointer_type(ty))?, "baseType")?)
    }

    pub(super) fn size_of(&self, ty: Metadata) -> Option<u64> {
        self.number(self.plain_type(ty)?, "size").map(|bits| bits / 8)
    }

    pub(super) fn elements(&self, ty: Metadata) -> impl Iterator<Item = Metadata> {
        let list = self.node(ty, "elements").map(|list| self.module.tuple(list)).unwrap_or_default();
        list.into_iter().filter_map(|element| MetadataOperand::node(&element))
    }

    /// Adds the steps from a type down to the sought bytes, and gives their type. None if they are not one thing.
    pub(super) fn descend(&self, ty: Metadata, sought: Sought<'_>, steps: &mut Vec<Step>) -> Option<Metadata> {
        let mut tries = MOST_TRIES;
        self.descend_within(ty, sought, steps, &mut tries, DEEPEST)
    }

    /// Unions make this a search, which `tries` keeps short.
    fn descend_within(
        &self,
        ty: Metadata,
        sought: Sought<'_>,
        steps: &mut Vec<Step>,
        tries: &mut u32,
        depth: usize,
    ) -> Option<Metadata> {
        let (ty, depth, before) = (self.plain_type(ty)?, depth.checked_sub(1)?, steps.len());
        *tries = tries.checked_sub(1)?;
        let (tag, size) = (self.keyword(ty, "tag"), self.size_of(ty));
        let is_whole =
            sought.offset == 0 && sought.used == sought.scales.len() && sought.size.is_none_or(|own| Some(own) == size);
        let is_leaf = self.module.node_kind(ty) != b"DICompositeType" || tag == b"DW_TAG_enumeration_type";
        if is_leaf || is_whole && !sought.is_scalar {
            return (is_whole && (!sought.is_pointer || self.is_pointer_type(ty))).then_some(ty);
        }
        if tag == b"DW_TAG_array_type" {
            let element = self.node(ty, "baseType")?;
            let counts: Vec<_> = self.elements(ty).map(|range| self.number(range, "count").unwrap_or(1)).collect();
            let (mut inner, element_size) = (sought, self.size_of(element)?);
            for dimension in 1..=counts.len() {
                let stride = counts[dimension..].iter().try_fold(element_size, |all, &count| all.checked_mul(count))?;
                steps.push(inner.take_element(stride)?);
            }
            return self.descend_within(element, inner, steps, tries, depth);
        }
        let is_library = self.is_library_type(ty);
        for member in self.members_at(ty, sought.offset) {
            let (inner, offset) = (member.ty, sought.offset - member.start);
            steps.extend(self.step_to(member.node, ty, is_library));
            if let Some(found) = self.descend_within(inner, Sought { offset, ..sought }, steps, tries, depth) {
                return Some(found);
            }
            steps.truncate(before);
        }
        is_whole.then_some(ty).filter(|_| !sought.is_pointer || tag != b"DW_TAG_union_type")
    }

    /// None for a base class or an anonymous member, which the source passes over.
    fn step_to(&self, member: Metadata, parent: Metadata, is_library: bool) -> Option<Step> {
        let name = self.text(member, "name")?;
        let parent_name = self.text(parent, "name").unwrap_or_default();
        let position = name.strip_prefix("__").filter(|rest| rest.parse::<u32>().is_ok());
        let flags = self.keyword(member, "flags");
        let is_hidden = [&b"Private"[..], b"Protected"].iter().any(|flag| memmem::find(flags, flag).is_some());
        let is_reserved = name.starts_with('_') && position.is_none();
        Some(if name.starts_with("_vptr$") {
            Step::Private(Owner::Vtable)
        } else if ["&", "*const ", "*mut ", "alloc::boxed::Box<"].iter().any(|start| parent_name.starts_with(start)) {
            Step::Private(Owner::WidePointer)
        } else if is_library && (is_hidden || is_reserved) {
            Step::Private(Owner::named(&parent_name))
        } else if position.is_some() && self.elements(parent).count() == 1 {
            Step::Newtype
        } else {
            Step::Member(position.map_or(name.clone(), str::to_owned))
        })
    }

    pub(super) fn is_library_type(&self, ty: Metadata) -> bool {
        // rustc gives types no file.
        let namespace = self.follow(ty, "scope").last().filter(|&scope| self.module.node_kind(scope) == b"DINamespace");
        let name = namespace.and_then(|namespace| self.text(namespace, "name"));
        matches!(name.as_deref(), Some("std" | "core" | "alloc")) || self.file_of(ty).is_some_and(|file| file.1)
    }
}

impl Sought<'_> {
    /// Moves into an element of this many bytes.
    pub(super) fn take_element(&mut self, stride: u64) -> Option<Step> {
        let constant = self.offset.checked_div(stride)?;
        self.offset %= stride;
        let first = self.used;
        let is_multiple = |scale: &&i64| scale.unsigned_abs().is_multiple_of(stride);
        self.used += self.scales[first..].iter().take_while(is_multiple).count();
        // An index that is left for an inner level may still step over whole elements of this one.
        let is_stepped_over = self.scales[self.used..].iter().any(|scale| scale.unsigned_abs() >= stride);
        Some(match self.used - first {
            _ if is_stepped_over => Step::Element(Index::Computed),
            0 => Step::Element(Index::Constant(constant)),
            1 if constant == 0 && self.scales[first] as u64 == stride => Step::Element(Index::Variable(first)),
            _ => Step::Element(Index::Computed),
        })
    }
}
