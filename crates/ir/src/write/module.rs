//! Joins a module's source and its edits.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};

use super::printed::{Numbering, Printed};
use crate::module::{Edit, Part};
use crate::read::{BYTE_ORDER_MARK, Cursor, is_name_byte, scan};
use crate::span::{Name, Span};
use crate::{Edits, GlobalId, Module};

/// Text for a part of the module.
struct Placed<'a> {
    /// What it replaces. None if it is an addition.
    span: Option<Span>,
    text: Cow<'a, Printed>,
}

impl Module<'_> {
    /// The module's text in pieces, with these edits. They must have been made for this module.
    ///
    /// # Panics
    /// If two of the sets conflict. [`Edits::merge`] finds that out without a panic.
    pub fn write<'a>(&'a self, sets: &'a [Edits]) -> Vec<Cow<'a, [u8]>> {
        let edits = Edits::combined(sets);
        let deleted: FxHashSet<GlobalId> = edits.keys().filter_map(|part| part.deleted()).collect();
        let label_prefixes: FxHashMap<GlobalId, &str> = sets.iter().flat_map(Edits::label_prefixes).collect();
        let mut placed: Vec<Placed<'a>> = Vec::with_capacity(edits.len());
        // Any edit may change a use list. A summary must list exactly the globals that the module defines.
        let stale_orders = if edits.is_empty() { &[] } else { &self.use_orders[..] };
        let changes_globals = edits.iter().any(|(part, edit)| part.deleted().is_some() || edit.defines(part));
        let stale_summaries = if changes_globals { &self.summaries[..] } else { &[] };
        for &span in stale_orders.iter().chain(stale_summaries) {
            placed.push(Placed { span: Some(span), text: Cow::default() });
        }
        for (part, edit) in edits {
            if part.deleted().is_some() || !self.owner(part).is_some_and(|id| deleted.contains(&id)) {
                placed.push(Placed { span: self.span_of(part), text: Edit::into_text(edit) });
            }
        }
        placed.sort_by_key(|placed| placed.span.map_or(u32::MAX, |span| span.start));

        let mut pieces = self.join(placed);
        self.retarget_block_addresses(label_prefixes, &mut pieces);
        self.poison_mentions(&deleted, &mut pieces);
        pieces
    }

    /// The global of the source's that a part is, or is a part of.
    fn owner(&self, part: &Part) -> Option<GlobalId> {
        match part {
            Part::Header(id) | Part::Body(id) | Part::Deleted(id) => Some(*id),
            Part::Global(symbol) => self.resolve(symbol).filter(|&id| self.global(id).is_in_source()),
            Part::Node(_) | Part::NamedMetadata(_) => None,
        }
    }

    fn span_of(&self, part: &Part) -> Option<Span> {
        match part {
            Part::Header(id) => Some(self.global(*id).header_span()),
            Part::Body(id) => Some(self.global(*id).body),
            Part::Deleted(_) | Part::Global(_) => self.owner(part).map(|id| self.global(id).whole),
            Part::Node(node) => self.node_span(*node),
            Part::NamedMetadata(name) => self.named_metadata_span(name),
        }
    }

    fn join<'a>(&'a self, placed: Vec<Placed<'a>>) -> Vec<Cow<'a, [u8]>> {
        let mut numbering = Numbering::new(self);
        let mut pieces = Vec::with_capacity(2 * placed.len() + 3);
        let mut copied = if self.source.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        let mut additions = Vec::new();
        // LLVM cannot read labels or fields once it has read a summary, so additions go before any that stays.
        let summary = self.summaries.first().map(|span| span.start as usize);
        // A new node is known by its address, so each text lives until all are numbered.
        for Placed { span, text } in &placed {
            let text = match text {
                Cow::Borrowed(text) => numbering.fill(text),
                Cow::Owned(text) => Cow::Owned(numbering.fill(text).into_owned()),
            };
            match span {
                Some(span) => {
                    pieces.extend([Cow::Borrowed(&self.source[copied..span.start as usize]), text]);
                    copied = span.end as usize;
                }
                None => additions.extend([Cow::Borrowed(&b"\n"[..]), text, Cow::Borrowed(&b"\n"[..])]),
            }
        }
        let end = summary.filter(|&start| start >= copied).unwrap_or(self.source.len());
        pieces.push(Cow::Borrowed(&self.source[copied..end]));
        pieces.append(&mut additions);
        let nodes = numbering.definitions();
        if !nodes.is_empty() {
            pieces.extend([Cow::Borrowed(&b"\n"[..]), Cow::Owned(nodes)]);
        }
        pieces.push(Cow::Borrowed(&self.source[end..]));
        pieces
    }

    /// Makes each `blockaddress` follow a numbered block that now has a prefix.
    fn retarget_block_addresses(&self, mut prefixes: FxHashMap<GlobalId, &str>, pieces: &mut [Cow<'_, [u8]>]) {
        prefixes.retain(|id, _| self.taken_labels.contains_key(id));
        for piece in pieces.iter_mut().filter(|_| !prefixes.is_empty()) {
            let numbered = self.block_addresses(piece).filter(|(_, label, _)| matches!(label, Name::Number(_)));
            let insertions = numbered
                .filter_map(|(function, _, label)| {
                    Some((Span { end: label.start, ..label }, *prefixes.get(&function)?))
                })
                .collect();
            patch(piece, insertions);
        }
    }

    /// Debug information may still name a deleted global.
    fn poison_mentions(&self, deleted: &FxHashSet<GlobalId>, pieces: &mut [Cow<'_, [u8]>]) {
        let by_name: &FxHashMap<Name<'_>, GlobalId> = &self.by_name;
        for piece in pieces.iter_mut().filter(|_| !deleted.is_empty()) {
            let mention = |start: usize| {
                let mut cursor = Cursor { source: piece, at: start, previous_end: start };
                let is_deleted = deleted.contains(by_name.get(&cursor.name().ok()?)?);
                // What holds the place of a numbered global is no mention.
                let is_mention = is_deleted && cursor.peek() != b'=';
                let touches_type = piece[..start].last().copied().is_some_and(is_name_byte);
                is_mention.then(|| (cursor.span_from(start), if touches_type { " poison" } else { "poison" }))
            };
            let mentions = scan::sigils(piece, b'@').filter_map(mention).collect();
            patch(piece, mentions);
        }
    }
}

/// Replaces spans of a piece, which are in order.
fn patch(piece: &mut Cow<'_, [u8]>, replacements: Vec<(Span, &str)>) {
    if replacements.is_empty() {
        return;
    }
    let mut text = Vec::with_capacity(piece.len());
    let mut copied = 0;
    for (span, replacement) in replacements {
        text.extend(&piece[copied..span.start as usize]);
        text.extend(replacement.as_bytes());
        copied = span.end as usize;
    }
    text.extend(&piece[copied..]);
    *piece = Cow::Owned(text);
}
