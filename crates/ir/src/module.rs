//! The top level of a file: types, globals, attributes and metadata. Function bodies are only located.

mod edits;
mod link;

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

pub use self::edits::{Conflict, Edits};
pub(crate) use self::edits::{Edit, Part};
use crate::attributes::flag_set;
use crate::initializer::Initializer;
use crate::metadata::MetadataIndex;
use crate::span::{Name, Span};
use crate::{FnAttrs, LinkageType, Type, Types, ValueAttrs};

/// A variable, function or alias of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GlobalId(pub(crate) u32);

impl GlobalId {
    /// Its place among the module's globals.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What a global is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GlobalKind {
    /// A variable or a constant.
    Variable,
    /// A function.
    Function,
    /// An alias or an ifunc: another name for something that may be any global.
    Alias,
}

/// How far a global's definition in this module can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Linkage {
    /// `private` or `internal`.
    Local,
    /// The one definition in the program, unless a dynamic linker interposes another.
    External,
    /// `linkonce_odr`, `weak_odr` or `available_externally`: an equivalent definition may be used instead.
    Odr,
    /// `weak`, `linkonce`, `common` or `appending`: any other definition may be used instead.
    Replaceable,
    /// `extern_weak`, whose address may be null.
    ExternWeak,
}

impl Linkage {
    pub(crate) fn of(stated: LinkageType) -> Self {
        match stated {
            LinkageType::Private | LinkageType::Internal => Self::Local,
            LinkageType::External => Self::External,
            LinkageType::LinkOnceOdr | LinkageType::WeakOdr | LinkageType::AvailableExternally => Self::Odr,
            LinkageType::LinkOnce | LinkageType::Weak | LinkageType::Common | LinkageType::Appending => {
                Self::Replaceable
            }
            LinkageType::ExternWeak => Self::ExternWeak,
        }
    }
}

flag_set! {
    /// Facts about a global.
    GlobalFlags(u16) {
        DEFINED = 1, CONSTANT = 2, DSO_LOCAL = 4, THREAD_LOCAL = 8, EXTERNALLY_INITIALIZED = 16,
        // Named outside function bodies: by an initializer, an alias or a function's header.
        MENTIONED = 32,
        SECTION = 64,
        // `available_externally`: the definition here is never the one that is linked.
        DEFINED_ELSEWHERE = 256,
        // Has `!absolute_symbol`, so its address is a number that may be zero.
        ABSOLUTE = 128,
    }
}

/// A function's parameter.
#[derive(Clone, Debug)]
pub struct Parameter {
    /// Its type.
    pub ty: Type,
    /// What its attributes promise.
    pub attrs: ValueAttrs,
    pub(crate) name: Span,
}

/// What is known of a variable, a function or an alias. [`Module::header`] and [`Module::variable`] give all of one.
#[derive(Debug)]
pub struct Global<'s> {
    /// What it is.
    pub kind: GlobalKind,
    /// How far its definition can be trusted.
    pub linkage: Linkage,
    /// Facts about it.
    pub flags: GlobalFlags,
    /// The type of a variable's contents, or of a function's result.
    pub ty: Type,
    /// The base-two logarithm of the stated alignment.
    pub align: Option<u8>,
    /// What a function's attributes promise.
    pub attrs: FnAttrs,
    /// What is promised of a function's result.
    pub result: ValueAttrs,
    /// A function's parameters.
    pub parameters: Box<[Parameter]>,
    /// Whether a function takes more arguments than those.
    pub variadic: bool,
    pub(crate) name: Name<'s>,
    pub(crate) spelling: &'s [u8],
    /// All of its definition or declaration.
    pub(crate) whole: Span,
    /// Where it is named. Zero for an intrinsic that the source does not declare.
    pub(crate) offset: u32,
    /// A variable's initializer, or a function's body with its braces.
    pub(crate) body: Span,
    pub(crate) features: Span,
    pub(crate) initializer: OnceLock<Box<Initializer>>,
}

impl Global<'_> {
    /// The name without its `@`. Empty if the global has only a number.
    #[inline]
    pub fn name(&self) -> &[u8] {
        match &self.name {
            Name::Text(text) => text,
            Name::Number(_) => b"",
        }
    }

    /// Whether it is one of LLVM's intrinsics.
    #[inline]
    pub fn is_intrinsic(&self) -> bool {
        self.name.is_intrinsic()
    }

    /// The bytes of text in its body or initializer.
    pub fn text_size(&self) -> usize {
        (self.body.end - self.body.start) as usize
    }

    /// False for an intrinsic that the source does not declare.
    pub(crate) fn is_in_source(&self) -> bool {
        !self.whole.is_empty()
    }

    /// All of a function but its body.
    pub(crate) fn header_span(&self) -> Span {
        if self.body.is_empty() { self.whole } else { Span { end: self.body.start, ..self.whole } }
    }

    /// Adds what a function promises to what a call of it does.
    #[inline]
    pub(crate) fn add_promises(&self, attrs: &mut FnAttrs, result: &mut ValueAttrs, arguments: &mut [ValueAttrs]) {
        attrs.add(&self.attrs);
        result.add(&self.result);
        for (argument, parameter) in arguments.iter_mut().zip(&self.parameters) {
            argument.add(&parameter.attrs);
        }
    }
}

/// The contents of an `attributes #N` line.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct AttributeGroup {
    pub attrs: FnAttrs,
    pub features: Span,
}

/// An indexed file of IR.
#[derive(Debug)]
pub struct Module<'s> {
    pub(crate) source: &'s [u8],
    pub(crate) types: Types<'s>,
    pub(crate) triple: &'s [u8],
    pub(crate) globals: Vec<Global<'s>>,
    pub(crate) by_name: FxHashMap<Name<'s>, GlobalId>,
    pub(crate) definitions: Vec<GlobalId>,
    /// Where the bodies of functions name globals, in order.
    pub(crate) sigils: Vec<u32>,
    pub(crate) groups: FxHashMap<u32, AttributeGroup>,
    /// Where the contents of each group start. A group may be given in several lines.
    pub(crate) group_texts: FxHashMap<u32, Vec<u32>>,
    pub(crate) metadata: MetadataIndex<'s>,
    /// `uselistorder` directives, which any edit may make invalid.
    pub(crate) use_orders: Vec<Span>,
    /// The entries of ThinLTO's summary.
    pub(crate) summaries: Vec<Span>,
    /// The blocks that `blockaddress` names in each function.
    pub(crate) taken_labels: FxHashMap<GlobalId, Vec<(Name<'s>, Span)>>,
    pub(crate) has_assembly: bool,
    pub(crate) semantic_interposition: bool,
    /// Whether the text may be for an LLVM before 18, which allows no gaps between numbered values.
    pub(crate) needs_dense_numbers: bool,
}

impl<'s> Module<'s> {
    /// The text that was read.
    pub fn source(&self) -> &'s [u8] {
        self.source
    }

    /// The target triple, or nothing.
    pub fn triple(&self) -> &'s [u8] {
        self.triple
    }

    /// The types used outside function bodies.
    pub fn types(&self) -> &Types<'s> {
        &self.types
    }

    /// A table that has the module's types and takes new ones, for the structured forms of globals and metadata.
    pub fn new_types(&self) -> Types<'_> {
        Types::on(Some(&self.types))
    }

    /// The functions with a body, in source order.
    pub fn definitions(&self) -> &[GlobalId] {
        &self.definitions
    }

    /// Every global, in source order, and then the intrinsics that passes may add calls to.
    pub fn globals(&self) -> impl ExactSizeIterator<Item = GlobalId> + use<> {
        (0..self.globals.len() as u32).map(GlobalId)
    }

    /// What is known of a global.
    #[inline]
    pub fn global(&self, id: GlobalId) -> &Global<'s> {
        &self.globals[id.index()]
    }

    /// The global of this name, given without its `@`.
    pub fn find_global(&self, name: &[u8]) -> Option<GlobalId> {
        let by_name: &FxHashMap<Name<'_>, GlobalId> = &self.by_name;
        by_name.get(&Name::Text(name.into())).copied()
    }

    /// The global's name as the source spells it, with its `@`.
    pub fn spelling(&self, id: GlobalId) -> &'s [u8] {
        self.global(id).spelling
    }

    /// Where in the source the global is named.
    pub fn offset(&self, id: GlobalId) -> usize {
        self.global(id).offset as usize
    }

    /// A function's `"target-features"`.
    pub fn features(&self, id: GlobalId) -> &'s [u8] {
        self.global(id).features.of(self.source)
    }

    /// Whether there is module-level assembly, which may refer to any global by name.
    pub fn has_assembly(&self) -> bool {
        self.has_assembly
    }

    /// Whether the definition here is the very one that the program will use.
    pub fn is_exact(&self, id: GlobalId) -> bool {
        let global = self.global(id);
        let is_interposable = self.semantic_interposition && !global.flags.has(GlobalFlags::DSO_LOCAL);
        global.flags.has(GlobalFlags::DEFINED)
            && (global.linkage == Linkage::Local || (global.linkage == Linkage::External && !is_interposable))
    }

    /// Whether a variable's size and initial contents are those given here.
    pub fn is_definitive(&self, id: GlobalId) -> bool {
        let global = self.global(id);
        global.kind == GlobalKind::Variable
            && !global.flags.has(GlobalFlags::EXTERNALLY_INITIALIZED)
            && (self.is_exact(id) || (global.linkage == Linkage::Odr && global.flags.has(GlobalFlags::DEFINED)))
    }
}
