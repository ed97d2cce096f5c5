//! Which compilers wrote a module.

use memopt_ir::{MetadataOperand, Module};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Language {
    Rust,
    /// Rust and others, linked together. A Rust module that has memopt's mark counts too, which is the safe side.
    Mixed,
    Other,
}

impl Language {
    pub fn of(module: &Module<'_>) -> Self {
        let names_rustc =
            |ident| matches!(&module.tuple(ident)[..], [MetadataOperand::String(text)] if text.starts_with(b"rustc "));
        let idents = module.named_metadata("llvm.ident");
        match idents.iter().filter(|ident| ident.node().is_some_and(names_rustc)).count() {
            0 => Self::Other,
            count if count == idents.len() => Self::Rust,
            _ => Self::Mixed,
        }
    }
}
