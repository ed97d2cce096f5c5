//! Debug information for a clone. A subprogram can describe only one function, so the clone gets a copy of it, and of
//! each scope, variable and location within it. Types and the subprograms of inlined callees stay shared.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::write::{NewNode, Printed, Printer, Target, node_references};
use crate::{FieldValue, GlobalId, Header, Metadata, MetadataOperand, Module};

struct Copier<'m> {
    module: &'m Module<'m>,
    subprogram: Metadata,
    /// The list of the subprogram's variables and labels.
    retained: Option<Metadata>,
    /// Whether each scope that was asked about is within the subprogram.
    scopes: FxHashMap<Metadata, bool>,
    /// For each node that was seen, its place in `originals` if it is copied.
    places: FxHashMap<Metadata, Option<usize>>,
    originals: Vec<Metadata>,
}

/// The copy of each node that belongs to the function `id`, whose header is now `header`.
pub(super) fn copy_local_nodes(
    module: &Module<'_>,
    id: GlobalId,
    header: &Header,
) -> Result<FxHashMap<Metadata, NewNode>> {
    let described = header.properties.attachments.iter().find(|attachment| attachment.kind == "dbg");
    let Some(subprogram) = described.and_then(|attachment| attachment.node.in_source()) else {
        return Ok(FxHashMap::default());
    };
    let retained = module.field(subprogram, "retainedNodes").and_then(|list| list.node());
    let scopes = FxHashMap::from_iter([(subprogram, true)]);
    let mut copier =
        Copier { module, subprogram, retained, scopes, places: FxHashMap::default(), originals: Vec::new() };
    copier.place(subprogram);
    for (node, _) in node_references(module.global(id).body.of(module.source)) {
        copier.place(node);
    }
    let mut copies = Vec::new();
    while let Some(&original) = copier.originals.get(copies.len()) {
        let text = copier.text_of(original)?;
        copies.push(text.with_nodes_replaced(|node| copier.place(node).map(Target::Sibling)));
    }
    let group: Arc<[Printed]> = copies.into();
    let numbered = copier.originals.into_iter().enumerate();
    Ok(numbered.map(|(index, original)| (original, NewNode { group: group.clone(), index })).collect())
}

impl Copier<'_> {
    /// The index of a node's copy, if it needs one.
    fn place(&mut self, node: Metadata) -> Option<usize> {
        if let Some(&place) = self.places.get(&node) {
            return place;
        }
        let place = self.is_local(node).then_some(self.originals.len());
        self.originals.extend(place.map(|_| node));
        self.places.insert(node, place);
        place
    }

    fn is_local(&mut self, node: Metadata) -> bool {
        let module = self.module;
        match module.node_kind(node) {
            b"DILocation" | b"DIAssignID" => true,
            b"DILexicalBlock" | b"DILexicalBlockFile" | b"DILocalVariable" | b"DILabel" | b"DIImportedEntity" => {
                self.is_within_subprogram(node)
            }
            b"" => {
                let elements = module.tuple(node);
                // A loop's description has the locations of its start and end.
                let is_loop = elements
                    .iter()
                    .filter_map(MetadataOperand::node)
                    .any(|element| module.node_kind(element) == b"DILocation");
                // An empty list of retained nodes is also every other empty tuple.
                is_loop || (Some(node) == self.retained && !elements.is_empty())
            }
            _ => node == self.subprogram,
        }
    }

    fn is_within_subprogram(&mut self, node: Metadata) -> bool {
        let mut path = Vec::new();
        let mut scope = Some(node);
        let answer = loop {
            let Some(current) = scope else { break false };
            if let Some(&known) = self.scopes.get(&current) {
                break known;
            }
            // This also ends a cycle of scopes.
            self.scopes.insert(current, false);
            path.push(current);
            // A lambda or a local class may be within the function, but what is within them is not its own.
            let has_local_scope = current == node || self.module.node_kind(current).starts_with(b"DILexicalBlock");
            scope = self.module.field(current, "scope").and_then(|scope| scope.node()).filter(|_| has_local_scope);
        };
        if answer {
            self.scopes.extend(path.into_iter().map(|scope| (scope, true)));
        }
        answer
    }

    fn text_of(&mut self, node: Metadata) -> Result<Printed> {
        let module = self.module;
        if Some(node) != self.retained {
            return Ok(module.node_span(node).unwrap_or_default().of(module.source).to_vec().into());
        }
        // A subprogram may retain only its own nodes, so local types stay with the original.
        let mut types = module.new_types();
        let mut list = module.node(node, &mut types)?;
        list.fields.retain(|field| match &field.value {
            FieldValue::Node(element) => element.in_source().is_some_and(|element| self.place(element).is_some()),
            _ => true,
        });
        Ok(Printer::run(&types, |out| out.node(&list, Target::Source(node))))
    }
}
