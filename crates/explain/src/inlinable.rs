//! What a finding keeps of a callee in another module, until that module's report is there to compare it with.

use memopt_ir::{Function, MetadataKind, MetadataOperand, ModRef, Value};

use crate::debug::Language;
use crate::location::Location;

/// A TBAA type has this few ancestors unless the metadata is cyclic.
const DEEPEST_TYPE: usize = 16;

/// What the caller's module knows of a finding that only one callee is in the way of.
#[derive(Clone, Debug)]
pub(crate) struct Inlinable {
    pub symbol: String,
    pub name: String,
    pub language: Language,
    /// The declarations that the caller sees.
    pub declarations: Vec<Location>,
    /// What the callee must not do to the location.
    pub harm: ModRef,
    pub tag: Option<Tag>,
    pub input: String,
    pub caller: String,
    pub has_lto: bool,
    pub also_removes: usize,
}

/// A TBAA tag by its names, which are the same in every module.
#[derive(Clone, Debug)]
pub(crate) struct Tag {
    /// The struct, and the field's offset in it.
    field: Option<(Vec<u8>, i64)>,
    /// The accessed type, and then ever more general ones.
    types: Vec<Vec<u8>>,
}

impl Tag {
    pub fn of(f: &Function<'_>, access: Value) -> Option<Self> {
        let module = f.module();
        let name = |ty| match module.first_element(ty)? {
            MetadataOperand::String(name) => Some(name.into_owned()),
            _ => None,
        };
        let tag = module.tuple(f.metadata(access, MetadataKind::Tbaa)?);
        let (base, ty, offset) = (tag.first()?.node()?, tag.get(1)?.node()?, tag.get(2)?.int()?);
        let ancestors = std::iter::successors(Some(ty), |&ty| module.tuple(ty).get(1)?.node());
        let types = ancestors.take(DEEPEST_TYPE).map(name).collect::<Option<_>>()?;
        Some(Self { field: name(base).filter(|name| base != ty && !name.is_empty()).zip(Some(offset)), types })
    }

    pub fn may_alias(&self, other: &Self) -> bool {
        let has_other_root = self.types.last() != other.types.last();
        let are_related = self.types.contains(&other.types[0]) || other.types.contains(&self.types[0]);
        let fields = self.field.as_ref().zip(other.field.as_ref());
        let are_other_fields = fields.is_some_and(|(own, other)| own.0 == other.0 && own.1 != other.1);
        has_other_root || are_related && !are_other_fields
    }
}
