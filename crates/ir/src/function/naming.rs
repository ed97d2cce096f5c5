//! Names new instructions after the values that they stand for.

use super::{Function, LocalName, Value};
use crate::span::Span;

/// LLVM refuses a local name of more than 1,024 bytes. This leaves room for a suffix and a number.
const LONGEST_STEM: u32 = 1000;

/// What tells a new instruction's name from that of the value that it is [named after](Function::name_after).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NameSuffix {
    /// Nothing: it takes the other's place.
    None,
    /// `.pre`: it is a copy that runs earlier.
    Pre,
}

impl NameSuffix {
    pub(crate) fn text(self) -> &'static str {
        match self {
            Self::None => "",
            Self::Pre => ".pre",
        }
    }
}

impl Function<'_> {
    /// Names a new instruction after another value, such as `%total` or `%total.pre`. If that name is in use when the
    /// function is written, it gets a number: `%total.1`.
    ///
    /// It does nothing if `namesake` has no name, or if the source gave `inst` one. A copy is named after its original,
    /// and a replacement after what it replaces, without this call.
    #[inline]
    pub fn name_after(&mut self, inst: Value, namesake: Value, suffix: NameSuffix) {
        let Some(stem) = self.stem(namesake) else { return };
        let is_new = matches!(self.details[inst.index()].name, LocalName::Fresh | LocalName::Derived(..));
        if is_new && self.op(inst).is_instruction() {
            self.details[inst.index()].name = LocalName::Derived(stem, suffix);
            self.has_derived_names = true;
        }
    }

    /// Whether the value has a name that others can be [named after](Self::name_after), and not just a number.
    #[inline]
    pub fn has_name(&self, value: Value) -> bool {
        self.stem(value).is_some()
    }

    #[inline]
    fn stem(&self, value: Value) -> Option<Span> {
        match self.details[value.index()].name {
            LocalName::Text(stem) | LocalName::Derived(stem, _) if stem.end - stem.start <= LONGEST_STEM => Some(stem),
            _ => None,
        }
    }
}
