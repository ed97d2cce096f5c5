//! The writer. It copies the source wherever nothing changed.

mod appendix;
mod body;
mod header;
mod instruction;
mod names;
mod split;

use std::borrow::Cow;

use crate::span::{Name, Span};
use crate::{GlobalId, Module};

/// A function's text, ready to be put in its module's.
#[derive(Clone, Debug)]
pub struct Written {
    id: GlobalId,
    /// None if the function was not edited.
    body: Option<Vec<u8>>,
    /// Intrinsics that it calls and the module does not declare.
    undeclared: Vec<GlobalId>,
    /// What now precedes the number of each numbered block, if anything does.
    label_prefix: Option<String>,
    /// The functions that continue it.
    appendix: appendix::Appendix,
}

impl Module<'_> {
    /// The module's text in pieces, with these functions' bodies in place of the original ones.
    pub fn write<'a>(&'a self, functions: &'a [Written]) -> Vec<Cow<'a, [u8]>> {
        let mut edits: Vec<(Span, &[u8])> = functions
            .iter()
            .filter_map(|written| Some((self.global(written.id).body, written.body.as_deref()?)))
            .collect();
        if !edits.is_empty() {
            edits.extend(self.use_orders.iter().map(|&span| (span, &b""[..])));
        }
        edits.sort_unstable_by_key(|(span, _)| span.start);
        let mut pieces = Vec::with_capacity(edits.len() * 2 + 2);
        let mut copied =
            if self.source.starts_with(crate::read::BYTE_ORDER_MARK) { crate::read::BYTE_ORDER_MARK.len() } else { 0 };
        for (span, text) in edits {
            pieces.extend([&self.source[copied..span.start as usize], text].map(Cow::Borrowed));
            copied = span.end as usize;
        }
        pieces.push(Cow::Borrowed(&self.source[copied..]));
        self.retarget_block_addresses(functions, &mut pieces);

        let mut undeclared: Vec<_> = functions.iter().flat_map(|written| written.undeclared.iter().copied()).collect();
        undeclared.sort_unstable();
        undeclared.dedup();
        let mut declarations = Vec::new();
        undeclared.into_iter().for_each(|id| self.write_declaration(id, &mut declarations));
        let mut continued: Vec<_> = functions.iter().filter(|written| !written.appendix.text.is_empty()).collect();
        continued.sort_unstable_by_key(|written| written.id);
        pieces.push(declarations.into());
        let mut highest = self.metadata.highest;
        pieces.extend(continued.into_iter().map(|written| written.appendix.numbered(&mut highest)));
        pieces
    }

    fn retarget_block_addresses(&self, functions: &[Written], pieces: &mut [Cow<'_, [u8]>]) {
        let renamed = functions.iter().filter(|written| self.taken_labels.contains_key(&written.id));
        let prefixes: rustc_hash::FxHashMap<_, _> =
            renamed.filter_map(|written| Some((written.id, written.label_prefix.as_ref()?))).collect();
        for piece in pieces.iter_mut().filter(|_| !prefixes.is_empty()) {
            let (mut text, mut copied) = (Vec::new(), 0);
            for (function, label, span) in self.block_addresses(piece) {
                if let (Some(prefix), Name::Number(_)) = (prefixes.get(&function), label) {
                    text.extend(&piece[copied..span.start as usize]);
                    text.extend(prefix.as_bytes());
                    copied = span.start as usize;
                }
            }
            if copied > 0 {
                text.extend(&piece[copied..]);
                *piece = text.into();
            }
        }
    }
}
