//! Finds the globals that a body or an initializer names, without reading it.

use memchr::memrchr;

use super::{Cursor, scan};
use crate::span::Name;
use crate::{GlobalId, GlobalKind, Module};

/// How far before a name the start of its debug record is looked for.
const RECORD_PREFIX: usize = 512;

impl Module<'_> {
    /// Each global that is named in a function's body or a variable's initializer, with whether it is called there.
    /// Debug records do not count. The list may end early if the text is not valid.
    pub fn mentions(&self, id: GlobalId) -> impl Iterator<Item = (GlobalId, bool)> + '_ {
        let body = self.global(id).body;
        let (source, mut at) = (&self.source[..body.end as usize], body.start as usize);
        let by_name: &rustc_hash::FxHashMap<Name<'_>, GlobalId> = &self.by_name;
        let is_function = self.global(id).kind == GlobalKind::Function;
        let sigils = &self.sigils[self.sigils.partition_point(|&sigil| sigil < body.start)..];
        let mut sigils = sigils.iter().map(|&sigil| sigil as usize);
        std::iter::from_fn(move || {
            loop {
                at = if is_function { sigils.find(|&sigil| sigil >= at)? } else { scan::next_of(source, at, b"@\";/") };
                let mut cursor = Cursor { source, at, previous_end: at };
                match source.get(at)? {
                    b'"' => at = cursor.string_end(at).ok()?,
                    b'@' => {
                        let (start, name) = (at, cursor.name().ok()?);
                        let is_called = cursor.peek() == b'(';
                        let is_record = is_called && source[start..].starts_with(b"@llvm.dbg.");
                        if is_record {
                            cursor.skip_group().ok()?;
                        }
                        at = cursor.at;
                        if !is_record
                            && let Some(&named) = by_name.get(&name)
                            && (is_called || !is_in_record(source, start))
                        {
                            return Some((named, is_called));
                        }
                    }
                    _ => at = cursor.comment_end(at).ok()?.unwrap_or(at + 1),
                }
            }
        })
    }
}

fn is_in_record(source: &[u8], at: usize) -> bool {
    let floor = at.saturating_sub(RECORD_PREFIX);
    memrchr(b'\n', &source[floor..at]).is_some_and(|line| {
        let mut cursor = Cursor::new(source, floor + line);
        cursor.at < at
            && cursor.eat(b'#')
            && cursor.word().starts_with(b"dbg_")
            && cursor.skip_group().is_ok_and(|()| cursor.previous_end > at)
    })
}
