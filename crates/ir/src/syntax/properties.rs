//! What functions, variables and aliases have in common: a name, linkage, placement and attachments.

use std::fmt;

use super::{Attachment, Attribute, read_string};
use crate::error::Result;
use crate::read::{self, Cursor};
use crate::span::Name;
use crate::write::Printer;
use crate::{GlobalId, Module};

/// The name of a global, which may be in a module or yet to be added to it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol(pub(crate) Name<'static>);

impl Symbol {
    /// The name with these bytes, given without its `@`. It is quoted when it is printed, if need be.
    pub fn new(name: impl Into<Vec<u8>>) -> Self {
        Self(Name::Text(name.into().into()))
    }

    /// Its bytes. Empty if the global has only a number.
    pub fn bytes(&self) -> &[u8] {
        match &self.0 {
            Name::Text(text) => text,
            Name::Number(_) => b"",
        }
    }

    pub(crate) fn of(name: &Name<'_>) -> Self {
        match name {
            Name::Text(text) => Self::new(&text[..]),
            &Name::Number(number) => Self(Name::Number(number)),
        }
    }

    pub(super) fn read(cursor: &mut Cursor<'_>) -> Result<Self> {
        Ok(Self::of(&cursor.name()?))
    }
}

impl fmt::Display for Symbol {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "@{}", self.0)
    }
}

impl Module<'_> {
    /// A global's name.
    pub fn symbol(&self, id: GlobalId) -> Symbol {
        Symbol::of(&self.global(id).name)
    }

    /// The global of this name.
    pub fn resolve(&self, symbol: &Symbol) -> Option<GlobalId> {
        let by_name: &rustc_hash::FxHashMap<Name<'_>, GlobalId> = &self.by_name;
        by_name.get(&symbol.0).copied()
    }
}

keywords! {
    /// A global's linkage, as IR states it. [`Linkage`](crate::Linkage) says what follows from it.
    LinkageType {
        External "external",
        Private "private",
        Internal "internal",
        AvailableExternally "available_externally",
        LinkOnce "linkonce",
        LinkOnceOdr "linkonce_odr",
        Weak "weak",
        WeakOdr "weak_odr",
        Common "common",
        Appending "appending",
        ExternWeak "extern_weak",
    }
}

keywords! {
    /// Whether other shared objects see a global.
    Visibility { Default "default", Hidden "hidden", Protected "protected", }
}

keywords! {
    /// Whether a global comes from a Windows DLL, or is offered by one.
    DllStorage { Import "dllimport", Export "dllexport", }
}

keywords! {
    /// Where a global's address does not matter: anywhere, or in this module.
    UnnamedAddr { Global "unnamed_addr", Local "local_unnamed_addr", }
}

/// What any global may have.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Properties {
    /// Its name.
    pub name: Symbol,
    /// Its linkage.
    pub linkage: LinkageType,
    /// Whether it is marked `dso_local`.
    pub is_dso_local: bool,
    /// Its visibility.
    pub visibility: Visibility,
    /// Its DLL storage class.
    pub dll_storage: Option<DllStorage>,
    /// Where its address does not matter.
    pub unnamed_addr: Option<UnnamedAddr>,
    /// Its address space, if that is stated.
    pub address_space: Option<u32>,
    /// The section that it must be in.
    pub section: Option<Vec<u8>>,
    /// The partition that it must be in.
    pub partition: Option<Vec<u8>>,
    /// The comdat that it is in, which the module must have.
    pub comdat: Option<Symbol>,
    /// The base-two logarithm of its stated alignment.
    pub align: Option<u8>,
    /// Its attributes, with those of its groups.
    pub attributes: Vec<Attribute>,
    /// Its metadata.
    pub attachments: Vec<Attachment>,
}

impl Properties {
    /// An external global with nothing but a name.
    pub fn new(name: Symbol) -> Self {
        Self {
            name,
            linkage: LinkageType::External,
            is_dso_local: false,
            visibility: Visibility::Default,
            dll_storage: None,
            unnamed_addr: None,
            address_space: None,
            section: None,
            partition: None,
            comdat: None,
            align: None,
            attributes: Vec::new(),
            attachments: Vec::new(),
        }
    }

    /// Gives the global internal linkage, and drops what only a global that the linker sees can have.
    pub fn internalize(&mut self) {
        self.linkage = LinkageType::Internal;
        self.is_dso_local = false;
        self.visibility = Visibility::Default;
        self.dll_storage = None;
        self.comdat = None;
    }

    /// Reads from the linkage to the DLL storage class.
    pub(super) fn read_linkage(&mut self, cursor: &mut Cursor<'_>) {
        self.linkage = LinkageType::eat(cursor).unwrap_or(LinkageType::External);
        cursor.eat_word("dso_preemptable");
        self.is_dso_local = cursor.eat_word("dso_local");
        self.visibility = Visibility::eat(cursor).unwrap_or(Visibility::Default);
        self.dll_storage = DllStorage::eat(cursor);
    }

    /// Reads `unnamed_addr` and the address space.
    pub(super) fn read_address(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        self.unnamed_addr = UnnamedAddr::eat(cursor);
        self.address_space = read::address_space(cursor)?;
        Ok(())
    }

    /// Reads a section, a partition, a comdat or an alignment. False if none is next.
    pub(super) fn read_placement(&mut self, cursor: &mut Cursor<'_>) -> Result<bool> {
        if cursor.eat_word("section") {
            self.section = Some(read_string(cursor)?);
        } else if cursor.eat_word("partition") {
            self.partition = Some(read_string(cursor)?);
        } else if cursor.eat_word("align") {
            self.align = Some(read::alignment(cursor)?);
        } else if !cursor.eat_word("comdat") {
            return Ok(false);
        } else if cursor.eat(b'(') {
            self.comdat = Some(Symbol::read(cursor)?);
            cursor.expect(b')')?;
        } else {
            self.comdat = Some(self.name.clone());
        }
        Ok(true)
    }
}

/// Each of these prints a space, or `separator`, before each thing that it prints.
impl Printer<'_, '_> {
    pub(super) fn linkage(&mut self, properties: &Properties) {
        self.keyword((properties.linkage != LinkageType::External).then(|| properties.linkage.keyword()));
        self.keyword(properties.is_dso_local.then_some("dso_local"));
        self.keyword((properties.visibility != Visibility::Default).then(|| properties.visibility.keyword()));
        self.keyword(properties.dll_storage.map(DllStorage::keyword));
    }

    pub(super) fn address(&mut self, properties: &Properties) {
        self.keyword(properties.unnamed_addr.map(UnnamedAddr::keyword));
        if let Some(space) = properties.address_space {
            self.display(format_args!(" addrspace({space})"));
        }
    }

    pub(super) fn placement(&mut self, properties: &Properties, separator: &str) {
        self.string_property(separator, "section", properties.section.as_deref());
        self.string_property(separator, "partition", properties.partition.as_deref());
        if let Some(comdat) = &properties.comdat {
            self.text(separator);
            self.between("comdat(", |printer| printer.symbol("$", comdat), ")");
        }
        if let Some(align) = properties.align {
            self.display(format_args!("{separator}align {}", 1u64 << align));
        }
    }

    pub(super) fn string_property(&mut self, separator: &str, keyword: &str, value: Option<&[u8]>) {
        if let Some(value) = value {
            self.display(format_args!("{separator}{keyword} "));
            self.string(value);
        }
    }
}
