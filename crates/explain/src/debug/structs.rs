//! Reads the sizes and the fields of source types.

use std::collections::VecDeque;

use memopt_ir::{GlobalId, Metadata, MetadataOperand};
use rustc_hash::FxHashSet;

use super::{Debug, LONGEST_CHAIN, Language};
use crate::layout::{Field, Heat, LINE_SIZE, Layout};

/// Some byte of a struct.
#[derive(Clone, Copy)]
pub(crate) struct InStruct {
    pub ty: Metadata,
    pub offset: u64,
}

impl Debug<'_> {
    /// The types of a function's result and parameters.
    pub(super) fn signature(&self, function: GlobalId) -> Vec<Metadata> {
        let types = self.module.debug_node(function).and_then(|node| self.node(self.node(node, "type")?, "types"));
        types.iter().flat_map(|&list| self.module.tuple(list)).filter_map(|ty| MetadataOperand::node(&ty)).collect()
    }

    /// The name of the nearest type of this size that the roots are, hold or point to.
    pub(super) fn type_of_size(&self, roots: Vec<Metadata>, size: u64) -> Option<String> {
        let mut pending = VecDeque::from(roots);
        let mut seen = FxHashSet::default();
        while let Some(node) = pending.pop_front().filter(|_| seen.len() < LONGEST_CHAIN) {
            if !seen.insert(node) {
                continue;
            }
            let is_member = matches!(self.keyword(node, "tag"), b"DW_TAG_member" | b"DW_TAG_inheritance");
            if !is_member && self.size_of(node) == Some(size) && !self.is_rust_wrapper(node) {
                return self.type_name(node);
            }
            pending.extend(self.node(node, "baseType"));
            pending.extend(self.elements(node).filter(|&part| self.module.node_kind(part) != b"DISubprogram"));
        }
        None
    }

    /// Whether it only wraps the value that the user wrote.
    fn is_rust_wrapper(&self, ty: Metadata) -> bool {
        let wrappers = ["MaybeUninit<", "ManuallyDrop<", "MaybeDangling<"];
        self.text(ty, "name").is_some_and(|name| wrappers.iter().any(|wrapper| name.starts_with(wrapper)))
    }

    fn type_name(&self, ty: Metadata) -> Option<String> {
        let is_array = |ty| self.keyword(ty, "tag") == b"DW_TAG_array_type";
        let mut layers = self.follow(ty, "baseType");
        let ty = layers.find(|&ty| is_array(ty) || self.is_pointer_type(ty) || self.text(ty, "name").is_some())?;
        if !is_array(ty) {
            return self.text(ty, "name");
        }
        let name =
            self.follow(self.node(ty, "baseType")?, "baseType").find_map(|element| self.text(element, "name"))?;
        let counts = self.elements(ty).filter_map(|range| self.number(range, "count"));
        let is_rust = self.module.definitions().first().is_some_and(|&id| self.language(id) == Language::Rust);
        Some(
            counts.fold(
                name,
                |name, count| if is_rust { format!("[{name}; {count}]") } else { format!("{name}[{count}]") },
            ),
        )
    }

    fn is_struct(&self, ty: Metadata) -> bool {
        matches!(self.keyword(ty, "tag"), b"DW_TAG_structure_type" | b"DW_TAG_class_type")
    }

    /// The innermost struct that has a byte of a type, among the type itself and the elements of arrays in it.
    pub(super) fn innermost_element(&self, mut ty: Metadata, mut offset: u64) -> Option<InStruct> {
        let mut found = None;
        let mut is_element = true;
        for _ in 0..LONGEST_CHAIN {
            let Some(plain) = self.plain_type(ty) else { break };
            if self.keyword(plain, "tag") == b"DW_TAG_array_type" {
                ty = self.node(plain, "baseType")?;
                offset = offset.checked_rem(self.size_of(ty)?)?;
                is_element = true;
                continue;
            }
            if !self.is_struct(plain) {
                break;
            }
            if std::mem::take(&mut is_element) {
                found = Some(InStruct { ty: plain, offset });
            }
            let Some(&member) = self.members_at(plain, offset).first() else { break };
            (ty, offset) = (member.ty, offset - member.start);
        }
        found
    }

    /// The fields of one of the user's structs, all of them cold.
    pub fn layout(&self, ty: Metadata) -> Option<Layout> {
        let size = self.size_of(ty).filter(|_| !self.is_library_type(ty))?;
        let mut members: Vec<Field> = self.elements(ty).filter_map(|member| self.field(member)).collect();
        members.sort_by_key(|field| field.offset);
        let padding =
            |offset, end: u64| Field { name: None, offset, size: end - offset, heat: Heat::Padding, accesses: 0 };
        let mut fields = Vec::new();
        let mut end = 0;
        for member in members {
            // Of the bit-fields that share a byte, the first stands for all.
            if member.offset < end || member.offset.saturating_add(member.size) > size {
                continue;
            }
            fields.extend((member.offset > end).then(|| padding(end, member.offset)));
            end = member.offset + member.size;
            fields.push(member);
        }
        fields.extend((size > end).then(|| padding(end, size)));
        let name = self.text(ty, "name").unwrap_or_else(|| "struct".into());
        Some(Layout { name, size, line_size: LINE_SIZE, used: 0, fields })
    }

    fn field(&self, member: Metadata) -> Option<Field> {
        let ty = self.node(member, "baseType")?;
        let (name, size) = match self.keyword(member, "tag") {
            b"DW_TAG_member" => (self.text(member, "name"), self.number(member, "size")?.div_ceil(8)),
            // An empty base class has a size, but takes no room.
            b"DW_TAG_inheritance" => (self.type_name(ty), self.size_of(ty).filter(|&size| size > 1)?),
            _ => return None,
        };
        let name = Some(name.unwrap_or_else(|| "(unnamed)".into()));
        let offset = self.number(member, "offset").unwrap_or(0) / 8;
        (size > 0).then_some(Field { name, offset, size, heat: Heat::Cold, accesses: 0 })
    }
}
