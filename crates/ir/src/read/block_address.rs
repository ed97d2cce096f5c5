//! Finds `blockaddress` constants, which may name a function's blocks from anywhere in the module.

use memchr::{memchr3, memmem};

use super::Cursor;
use crate::span::{Name, Span};
use crate::{GlobalId, Module};

impl<'s> Module<'s> {
    /// The function and the label of each `blockaddress` in `text`, and where the label is spelled.
    pub(crate) fn block_addresses<'t>(&self, text: &'t [u8]) -> impl Iterator<Item = (GlobalId, Name<'t>, Span)> {
        let mut scanned = 0;
        memmem::find_iter(text, "blockaddress").filter_map(move |start| {
            scanned = next_code(text, scanned, start);
            (scanned == start).then_some(())?;
            let mut cursor = Cursor::new(text, start + "blockaddress".len());
            (cursor.eat(b'(') && cursor.peek() == b'@').then_some(())?;
            let by_name: &rustc_hash::FxHashMap<Name<'_>, GlobalId> = &self.by_name;
            let function = *by_name.get(&cursor.name().ok()?)?;
            (cursor.eat(b',') && cursor.peek() == b'%').then_some(())?;
            let label_start = cursor.at + 1;
            Some((function, cursor.name().ok()?, cursor.span_from(label_start)))
        })
    }
}

/// The first place from `goal` on that is in no string or comment. `from` is such a place.
fn next_code(text: &[u8], mut from: usize, goal: usize) -> usize {
    let cursor = Cursor { source: text, at: 0, previous_end: 0 };
    while let Some(distance) = text.get(from..goal).and_then(|code| memchr3(b'"', b';', b'/', code)) {
        let at = from + distance;
        let end = if text[at] == b'"' { cursor.string_end(at).map(Some) } else { cursor.comment_end(at) };
        from = end.map_or(text.len(), |end| end.unwrap_or(at + 1));
    }
    from.max(goal)
}
