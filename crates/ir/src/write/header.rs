//! The header of a function that continues another: what it may inherit, and which functions can have none.

use crate::read::Cursor;
use crate::{Function, GlobalFlags, Metadata, ValueFlags};

/// Attributes that say how to compile the code, and so go with it.
const INHERITED: &[&str] = &[
    "denormal_fpenv",
    "hot",
    "mustprogress",
    "noimplicitfloat",
    "noredzone",
    "nounwind",
    "null_pointer_is_valid",
    "ssp",
    "sspreq",
    "sspstrong",
    "uwtable",
    "vscale_range",
    "approx-func-fp-math",
    "branch-target-enforcement",
    "denormal-fp-math",
    "denormal-fp-math-f32",
    "frame-pointer",
    "guarded-control-stack",
    "min-legal-vector-width",
    "no-builtins",
    "no-infs-fp-math",
    "no-jump-tables",
    "no-nans-fp-math",
    "no-signed-zeros-fp-math",
    "no-trapping-math",
    "prefer-vector-width",
    "probe-stack",
    "sign-return-address",
    "sign-return-address-key",
    "stack-protector-buffer-size",
    "target-cpu",
    "target-features",
    "tune-cpu",
    "unsafe-fp-math",
];
/// Those that describe a call of the whole function.
const DROPPED: &[&str] = &[
    "allockind",
    "allocsize",
    "inlinehint",
    "local_unnamed_addr",
    "memory",
    "nocallback",
    "nofree",
    "noinline",
    "nonlazybind",
    "norecurse",
    "nosync",
    "speculatable",
    "unnamed_addr",
    "willreturn",
    "alloc-family",
    "alloc-variant-zeroed",
];

/// What the continuations of one function have in common.
#[derive(Debug, Default)]
pub struct Heritage {
    /// Their names, in quotes.
    pub(super) names: Vec<String>,
    /// The calling convention and how the result is extended, each with a space after it.
    pub(super) convention: Vec<u8>,
    /// What follows the parameters.
    pub(super) trailer: Vec<u8>,
    placement: Vec<u8>,
    pub(super) subprogram: Option<Metadata>,
}

impl Function<'_> {
    /// None if the header has anything that another function could not take over, or that memopt does not know,
    /// or if one of the `count` names is taken.
    #[doc(hidden)]
    pub fn heritage(&self, count: usize) -> Option<Heritage> {
        let (module, header, mut heritage) = (self.module, self.header, Heritage::default());
        let special = ValueFlags::SRET | ValueFlags::BYVAL | ValueFlags::PINNED | ValueFlags::UNKNOWN;
        if header.variadic
            || header.name().is_empty()
            || header.flags.has(GlobalFlags::DEFINED_ELSEWHERE)
            || header.parameters.iter().any(|parameter| parameter.attrs.flags.any(special))
        {
            return None;
        }
        let mut cursor = Cursor::new(module.source, header.start as usize);
        while cursor.at < header.offset as usize {
            match cursor.word() {
                word @ (b"fastcc" | b"zeroext" | b"signext") => heritage.convention.extend([word, b" "].concat()),
                word if word == b"inreg" || word.ends_with(b"cc") || word.starts_with(b"cc") => return None,
                b"" => cursor.advance_to(header.offset as usize),
                _ if cursor.peek() == b'(' => cursor.skip_group().ok()?,
                _ => {}
            }
        }
        cursor.name().and_then(|_| cursor.skip_group()).ok()?;
        while cursor.at < header.body.start as usize {
            self.inherit(&mut cursor, &mut heritage)?;
        }
        heritage.names = (0..count).map(|index| self.continuation_name(index)).collect::<Option<_>>()?;
        heritage.trailer.append(&mut heritage.placement);
        let is_written_in_place = || memchr::memmem::find(header.body.of(module.source), b"!DILocation").is_some();
        (heritage.subprogram.is_none() || module.metadata.highest < 1 << 30 && !is_written_in_place())
            .then_some(heritage)
    }

    fn continuation_name(&self, index: usize) -> Option<String> {
        let name = [self.header.name(), format!(".slow.{index}").as_bytes()].concat();
        let mut quoted = String::with_capacity(name.len() + 2);
        for &byte in &name {
            match byte {
                b'!' | b'#'..=b'[' | b']'..=b'~' => quoted.push(byte.into()),
                _ => quoted += &format!("\\{byte:02X}"),
            }
        }
        self.module.find_global(&name).is_none().then(|| format!("\"{quoted}\""))
    }

    fn inherit(&self, cursor: &mut Cursor<'_>, heritage: &mut Heritage) -> Option<()> {
        let (source, start) = (self.module.source, cursor.at);
        if cursor.eat(b'#') {
            for &text in self.module.group_texts.get(&cursor.small().ok()?)? {
                let mut group = Cursor::new(source, text as usize);
                while group.peek() != b'}' {
                    inherit_attribute(&mut group, heritage)?;
                }
            }
        } else if cursor.peek() == b'!' {
            let is_subprogram = cursor.eat(b'!') && cursor.identifier() == b"dbg";
            let node = cursor.expect(b'!').and_then(|()| cursor.small()).ok()?;
            heritage.subprogram = heritage.subprogram.or(is_subprogram.then_some(Metadata(node)));
        } else if cursor.eat_word("align") {
            cursor.unsigned().ok()?;
        } else if cursor.peek_word() == b"comdat" {
            // Inside the comdat, the linker could discard a continuation that an inlined copy of the function still
            // calls. Outside it, the program would keep one from every object.
            return None;
        } else if matches!(cursor.peek_word(), b"section" | b"personality") {
            match cursor.word() {
                b"section" => cursor.string().map(drop),
                _ => cursor.expect_word("ptr").and_then(|()| cursor.name()).map(drop),
            }
            .ok()?;
            heritage.placement.extend([b" ", cursor.span_from(start).of(source)].concat());
        } else {
            inherit_attribute(cursor, heritage)?;
        }
        Some(())
    }
}

fn inherit_attribute(cursor: &mut Cursor<'_>, heritage: &mut Heritage) -> Option<()> {
    let start = cursor.at;
    let name = if cursor.peek() == b'"' { cursor.string().ok()? } else { cursor.word() };
    if cursor.peek() == b'(' {
        cursor.skip_group().ok()?;
    } else if cursor.eat(b'=') {
        cursor.string().ok()?;
    }
    let is_in = |names: &[&str]| names.iter().any(|known| known.as_bytes() == name);
    if is_in(INHERITED) || name.starts_with(b"no-builtin-") {
        heritage.trailer.extend([b" ", cursor.span_from(start).of(cursor.source)].concat());
        return Some(());
    }
    is_in(DROPPED).then_some(())
}
