//! Finds `blockaddress` constants, which may name a function's blocks from anywhere in the module.

use memchr::{memchr_iter, memmem, memrchr};

use super::Cursor;
use crate::span::{Name, Span};
use crate::{GlobalId, Module};

impl<'s> Module<'s> {
    /// The function and the label of each `blockaddress` in `text`, and where the label is spelled.
    pub(crate) fn block_addresses<'t>(&self, text: &'t [u8]) -> impl Iterator<Item = (GlobalId, Name<'t>, Span)> {
        let (mut scanned, mut quotes) = (0, 0);
        memmem::find_iter(text, "blockaddress").filter_map(move |start| {
            if let Some(line) = memrchr(b'\n', &text[scanned..start]) {
                (scanned, quotes) = (scanned + line, 0);
            }
            quotes += memchr_iter(b'"', &text[scanned..start]).count();
            scanned = start;
            let mut cursor = Cursor::new(text, start + "blockaddress".len());
            (quotes % 2 == 0 && cursor.eat(b'(') && cursor.peek() == b'@').then_some(())?;
            let by_name: &rustc_hash::FxHashMap<Name<'_>, GlobalId> = &self.by_name;
            let function = *by_name.get(&cursor.name().ok()?)?;
            (cursor.eat(b',') && cursor.peek() == b'%').then_some(())?;
            let label_start = cursor.at + 1;
            Some((function, cursor.name().ok()?, cursor.span_from(label_start)))
        })
    }
}
