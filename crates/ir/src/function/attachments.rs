//! Metadata attached to instructions.

use smallvec::SmallVec;

use super::{Function, NONE, Text, Value, positions, run};
use crate::read::{Cursor, is_plain_name};
use crate::span::Span;
use crate::{Constant, FieldValue, Metadata, MetadataKind, MetadataNode, NodeRef, Type};

/// LLVM has about 50 kinds, and an instruction has at most one of each.
pub(crate) const MOST_ATTACHMENTS: usize = 100;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Attachment {
    pub kind: MetadataKind,
    /// `NONE` for a node that is new, or written in place.
    pub node: u32,
    /// `!kind !node`. If it is empty, it starts at the attachment's place among the built ones.
    pub text: Span,
}

impl Function<'_> {
    #[inline]
    pub(crate) fn attachments(&self, inst: Value) -> &[Attachment] {
        let node = self.node(inst);
        &self.attachments[run(node.first_attachment, node.attachment_count.into())]
    }

    /// The numbered nodes attached to an instruction.
    #[inline]
    pub fn all_metadata(&self, inst: Value) -> impl Iterator<Item = (MetadataKind, Metadata)> + '_ {
        self.attachments(inst).iter().filter(|found| found.node != NONE).map(|found| (found.kind, Metadata(found.node)))
    }

    /// The numbered node of this kind, if one is attached.
    #[inline]
    pub fn metadata(&self, inst: Value, kind: MetadataKind) -> Option<Metadata> {
        self.all_metadata(inst).find(|found| found.0 == kind).map(|found| found.1)
    }

    /// Whether a node of this kind is attached.
    #[inline]
    pub fn has_metadata(&self, inst: Value, kind: MetadataKind) -> bool {
        self.attachments(inst).iter().any(|found| found.kind == kind)
    }

    /// Whether any instruction has, or once had, a node of this kind. It looks at no instruction.
    pub fn may_have_metadata(&self, kind: MetadataKind) -> bool {
        self.attachments.iter().any(|found| found.kind == kind)
    }

    /// The numbered nodes of this kind that any instruction has, or once had. It looks at no instruction.
    #[doc(hidden)]
    pub fn attached_nodes(&self, kind: MetadataKind) -> impl Iterator<Item = Metadata> {
        let is_wanted = move |_, found: &Attachment| (found.kind == kind) & (found.node != NONE);
        positions(&self.attachments, is_wanted).map(|index| Metadata(self.attachments[index].node))
    }

    /// Whether a node is attached whose kind is [`Other`](MetadataKind::Other) and has this name.
    #[inline]
    pub fn has_other_metadata(&self, inst: Value, name: &str) -> bool {
        let is_named =
            |found: &Attachment| found.kind == MetadataKind::Other && self.kind_name(found) == name.as_bytes();
        self.attachments(inst).iter().any(is_named)
    }

    /// Drops the attachments that `keep` refuses.
    pub fn retain_metadata(&mut self, inst: Value, mut keep: impl FnMut(MetadataKind) -> bool) {
        self.retain_attachments(inst, |_, attachment| keep(attachment.kind));
    }

    /// Drops attachments, asking `keep` about each with whether `other` has the very same one.
    pub fn merge_metadata(&mut self, inst: Value, other: Value, mut keep: impl FnMut(MetadataKind, bool) -> bool) {
        self.retain_attachments(inst, |function, attachment| {
            keep(attachment.kind, function.attachments(other).iter().any(|found| function.are_same(found, attachment)))
        });
    }

    pub(crate) fn as_built(&self, attachment: &Attachment) -> Option<&crate::Attachment> {
        attachment.text.is_empty().then(|| &self.built.attachments[attachment.text.start as usize])
    }

    fn are_same(&self, a: &Attachment, b: &Attachment) -> bool {
        match (self.as_built(a), self.as_built(b)) {
            (None, None) => a.text.of(self.module.source) == b.text.of(self.module.source),
            (a, b) => a == b,
        }
    }

    fn kind_name(&self, attachment: &Attachment) -> &[u8] {
        match self.as_built(attachment) {
            Some(built) => built.kind.as_bytes(),
            None => Cursor::new(self.module.source, attachment.text.start as usize + 1).identifier(),
        }
    }

    /// Attaches a node, in place of any of the same kind, such as `prof`. With None, only removes that. Queries such as
    /// [`metadata`](Self::metadata) see a new node once the module is read again.
    ///
    /// # Panics
    /// If the kind is not made of letters, digits and `-$._`, or starts with a digit.
    pub fn set_metadata(&mut self, inst: Value, kind: &str, node: Option<NodeRef>) {
        assert!(is_plain_name(kind.as_bytes()), "metadata cannot have the kind {kind:?}");
        let others = self.attachments(inst).iter().filter(|found| self.kind_name(found) != kind.as_bytes());
        let mut all: SmallVec<[_; 8]> = others.copied().collect();
        if let Some(node) = node {
            let place = self.built.attachments.len();
            let number = node.in_source().map_or(NONE, |node| node.0);
            all.push(Attachment {
                kind: MetadataKind::named(kind.as_bytes()),
                node: number,
                text: Span::new(place, place),
            });
            self.built.attachments.push(crate::Attachment { kind: kind.to_owned(), node });
        }
        self.set_attachments(inst, &all);
    }

    /// Gives a branch a `!prof` with one weight for each of its successors.
    pub fn set_branch_weights(&mut self, branch: Value, weights: impl IntoIterator<Item = u32>) {
        let label = FieldValue::String(b"branch_weights".to_vec());
        let weights = weights.into_iter().map(|weight| FieldValue::Constant(Constant::int(Type::I32, weight.into())));
        let node = NodeRef::new(&MetadataNode::tuple([label].into_iter().chain(weights)), self.types());
        self.set_metadata(branch, "prof", Some(node));
    }

    fn retain_attachments(&mut self, inst: Value, mut keep: impl FnMut(&Self, &Attachment) -> bool) {
        let all = self.attachments(inst);
        let kept: SmallVec<[_; 8]> = all.iter().copied().filter(|attachment| keep(self, attachment)).collect();
        if kept.len() != all.len() {
            self.set_attachments(inst, &kept);
        }
    }

    /// Attaches to `inst` the chosen attachments of `from`, in place of its own of those kinds.
    pub fn copy_metadata(&mut self, inst: Value, from: Value, choose: impl Fn(MetadataKind) -> bool) {
        let own = self.attachments(inst).iter().filter(|found| !choose(found.kind));
        let all: SmallVec<[_; 8]> =
            own.chain(self.attachments(from).iter().filter(|found| choose(found.kind))).copied().collect();
        self.set_attachments(inst, &all);
    }

    // Copies of an instruction share its run of attachments, so a run is never edited in place.
    fn set_attachments(&mut self, inst: Value, attachments: &[Attachment]) {
        let (first, node) = (self.attachments.len() as u32, self.node_mut(inst));
        node.first_attachment = first;
        node.attachment_count = attachments.len().try_into().expect("the reader leaves room for more");
        self.attachments.extend_from_slice(attachments);
        self.touch(inst, Text::Outline);
    }
}
