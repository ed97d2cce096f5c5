//! Edits to a module, as a value apart from it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::error::{Error, Result};
use crate::span::Name;
use crate::write::{Printed, Printer, Target};
use crate::{
    Constant, GlobalFlags, GlobalId, GlobalKind, Header, Linkage, Metadata, MetadataNode, Module, NodeRef, Symbol,
    Type, Types, Variable,
};

/// A set of edits to one module, for [`Module::write`].
///
/// A set holds only printed text and borrows nothing, so any thread can build one while all share the module. To undo
/// it, drop it. [`Function::write`](crate::Function::write) gives the set for an edited or new function.
///
/// ```
/// use memopt_ir::{Constant, Edits, Module, Symbol, Type, Variable};
///
/// let module = Module::parse(b"@old = internal global i8 0")?;
/// let mut edits = Edits::default();
/// edits.delete(&module, module.find_global(b"old").unwrap());
/// let counter = Variable::new(Symbol::new("count"), Constant::int(Type::I64, 7));
/// edits.add_variable(&module, &counter, module.types())?;
/// assert_eq!(module.write(&[edits]).concat(), b"\n@count = internal global i64 7\n");
/// # Ok::<(), memopt_ir::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Edits {
    parts: FxHashMap<Part, Box<Edit>>,
}

/// What an edit is to. Additions are written in this order, so merging in another order gives the same text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Part {
    /// The header of a function that the source defines.
    Header(GlobalId),
    Body(GlobalId),
    Deleted(GlobalId),
    /// All of a global, which the source may or may not have.
    Global(Symbol),
    Node(Metadata),
    NamedMetadata(String),
}

#[derive(Clone, Debug)]
pub(crate) enum Edit {
    /// Text that no other set may also give for this part.
    Exclusive(Printed),
    /// `label_prefix` now precedes the number of each numbered block.
    Body { text: Printed, label_prefix: Option<String> },
    /// A declaration or a deletion, which any number of sets may make. A declaration gives way to a definition.
    Shared(Printed),
    /// An `appending` variable with more elements.
    List(Box<List>),
}

/// An array variable, in pieces that two sets can join.
#[derive(Clone, Debug)]
pub(crate) struct List {
    /// What precedes the array's length.
    pub head: Printed,
    pub element_type: String,
    pub old_elements: Vec<Printed>,
    pub new_elements: Vec<Printed>,
    /// What follows the initializer.
    pub tail: Printed,
}

/// Two sets of edits that change the same thing.
#[derive(Clone, Debug, thiserror::Error)]
#[error("two edits conflict over {0}")]
pub struct Conflict(String);

impl Part {
    pub fn deleted(&self) -> Option<GlobalId> {
        if let Self::Deleted(id) = self { Some(*id) } else { None }
    }

    fn conflict(&self) -> Conflict {
        Conflict(match self {
            Self::Header(_) => "the header of a function".to_owned(),
            Self::Body(_) | Self::Deleted(_) => "the body of a function".to_owned(),
            Self::Global(symbol) => format!("'{symbol}'"),
            Self::Node(node) => format!("'!{}'", node.0),
            Self::NamedMetadata(name) => format!("'!{name}'"),
        })
    }
}

impl Edit {
    fn agrees_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Shared(_), _) | (_, Self::Shared(_)) => true,
            (Self::List(own), Self::List(other)) => own.element_type == other.element_type,
            _ => false,
        }
    }

    /// Takes in an edit that [agrees](Self::agrees_with).
    fn absorb(&mut self, other: Self) {
        match (&mut *self, other) {
            (Self::List(own), Self::List(other)) => own.new_elements.extend(other.new_elements),
            // Either declaration will do, and the choice must not depend on the order.
            (Self::Shared(own), Self::Shared(other)) if own.bytes <= other.bytes => {}
            (Self::Shared(_), other) => *self = other,
            _ => {}
        }
    }

    /// Whether, as the edit of this part, it adds or replaces a whole global and not just a declaration.
    pub fn defines(&self, part: &Part) -> bool {
        matches!(part, Part::Global(_)) && !matches!(self, Self::Shared(_))
    }

    pub fn into_text(edit: Cow<'_, Self>) -> Cow<'_, Printed> {
        match edit {
            Cow::Borrowed(Self::Exclusive(text) | Self::Shared(text) | Self::Body { text, .. }) => Cow::Borrowed(text),
            Cow::Owned(Self::Exclusive(text) | Self::Shared(text) | Self::Body { text, .. }) => Cow::Owned(text),
            Cow::Borrowed(Self::List(list)) => Cow::Owned(list.text()),
            Cow::Owned(Self::List(list)) => Cow::Owned(list.text()),
        }
    }
}

impl Edits {
    /// Whether it changes nothing.
    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    /// Adds all of another set, or none of it, in time proportional to that set.
    ///
    /// Declarations and deletions never conflict, and a deletion outweighs any change to the same global. The order of
    /// merging shows only among elements that were [appended](Self::append) to one list.
    ///
    /// # Errors
    /// If both sets define or change one body, header, variable or node. This set is then as it was.
    pub fn merge(&mut self, other: Self) -> std::result::Result<(), Conflict> {
        let disagrees = |part: &&Part| self.parts.get(part).is_some_and(|own| !own.agrees_with(&other.parts[part]));
        if let Some(part) = other.parts.keys().filter(disagrees).min() {
            return Err(part.conflict());
        }
        for (part, edit) in other.parts {
            match self.parts.get_mut(&part) {
                Some(own) => own.absorb(*edit),
                None => _ = self.parts.insert(part, edit),
            }
        }
        Ok(())
    }

    /// The edits of several sets, in order of their parts.
    pub(crate) fn combined(sets: &[Self]) -> BTreeMap<&Part, Cow<'_, Edit>> {
        let mut all: BTreeMap<&Part, Cow<'_, Edit>> = BTreeMap::new();
        for (part, edit) in sets.iter().flat_map(|set| &set.parts) {
            match all.get_mut(part) {
                Some(earlier) if earlier.agrees_with(edit) => earlier.to_mut().absorb(Edit::clone(edit)),
                Some(_) => panic!("{}", part.conflict()),
                None => _ = all.insert(part, Cow::Borrowed(edit)),
            }
        }
        all
    }

    pub(crate) fn label_prefixes(&self) -> impl Iterator<Item = (GlobalId, &str)> {
        self.parts.iter().filter_map(|(part, edit)| match (part, &**edit) {
            (Part::Body(id), Edit::Body { label_prefix: Some(prefix), .. }) => Some((*id, prefix.as_str())),
            _ => None,
        })
    }

    /// The part of this set that a copy of its function needs too.
    pub(crate) fn declarations(&self) -> Self {
        let is_declaration = |part: &Part, edit: &Edit| matches!((part, edit), (Part::Global(_), Edit::Shared(_)));
        let parts = self.parts.iter().filter(|(part, edit)| is_declaration(part, edit));
        Self { parts: parts.map(|(part, edit)| (part.clone(), edit.clone())).collect() }
    }

    /// Within one set, a later edit of a part replaces an earlier one.
    pub(crate) fn set(&mut self, part: Part, edit: Edit) {
        self.parts.insert(part, Box::new(edit));
    }

    pub(crate) fn part_mut(&mut self, part: &Part) -> Option<&mut Edit> {
        self.parts.get_mut(part).map(|edit| &mut **edit)
    }

    /// Whether neither the module nor this set has a global of this name.
    pub fn is_free(&self, module: &Module<'_>, name: &Symbol) -> bool {
        module.resolve(name).is_none() && !self.parts.contains_key(&Part::Global(name.clone()))
    }

    /// `stem.N`, for the first `N` from zero that makes a [free](Self::is_free) name. Sets that are built side by side
    /// should start their stems with the names of their own functions.
    pub fn fresh_symbol(&self, module: &Module<'_>, stem: &[u8]) -> Symbol {
        let mut candidates = (0u64..).map(|number| Symbol::new([stem, format!(".{number}").as_bytes()].concat()));
        candidates.find(|name| self.is_free(module, name)).expect("some number is free")
    }

    pub(crate) fn add_declaration(&mut self, module: &Module<'_>, name: &Symbol, text: Printed) -> Result<()> {
        match module.resolve(name).filter(|&id| module.global(id).is_in_source()) {
            Some(id) if module.global(id).linkage == Linkage::Local => {
                Err(Error::new(module.offset(id), format!("the external '{name}' is needed, and this hides it")))
            }
            Some(_) => Ok(()),
            None => {
                self.parts.entry(Part::Global(name.clone())).or_insert_with(|| Box::new(Edit::Shared(text)));
                Ok(())
            }
        }
    }

    pub(crate) fn add_definition(&mut self, module: &Module<'_>, name: &Symbol, text: Printed) -> Result<()> {
        module.check_undefined(name)?;
        let (part, edit) = (Part::Global(name.clone()), Edit::Exclusive(text));
        if self.parts.get(&part).is_some_and(|own| !own.agrees_with(&edit)) {
            return Err(Error::new(0, format!("'{name}' is added twice")));
        }
        self.set(part, edit);
        Ok(())
    }

    /// Declares an external function, unless the module has it.
    ///
    /// # Errors
    /// If a local global of the module's has its name.
    pub fn declare(&mut self, module: &Module<'_>, header: &Header, types: &Types<'_>) -> Result<()> {
        self.add_declaration(module, &header.properties.name, Printer::run(types, |out| out.declaration(header)))
    }

    /// Adds a variable or an alias, which takes the place of a declaration of it. One with no initializer is
    /// [declared](Self::declare) as a function is.
    ///
    /// # Errors
    /// If its name is taken.
    pub fn add_variable(&mut self, module: &Module<'_>, variable: &Variable, types: &Types<'_>) -> Result<()> {
        let (name, text) = (&variable.properties.name, Printer::run(types, |out| out.variable(variable)));
        match variable.initializer {
            Some(_) => self.add_definition(module, name, text),
            None => self.add_declaration(module, name, text),
        }
    }

    /// Replaces the module's variable or alias of the same name.
    ///
    /// # Errors
    /// If it has none.
    pub fn set_variable(&mut self, module: &Module<'_>, variable: &Variable, types: &Types<'_>) -> Result<()> {
        let name = &variable.properties.name;
        if module.resolve(name).is_none_or(|id| module.global(id).kind == GlobalKind::Function) {
            return Err(Error::new(0, format!("the module has no variable '{name}'")));
        }
        self.set(Part::Global(name.clone()), Edit::Exclusive(Printer::run(types, |out| out.variable(variable))));
        Ok(())
    }

    /// Replaces the header of the module's function of the same name, without reading its body.
    ///
    /// # Errors
    /// If it has none, or if the types of a definition would change. That takes
    /// [`Function::set_signature`](crate::Function::set_signature).
    pub fn set_header(&mut self, module: &Module<'_>, header: &Header, types: &Types<'_>) -> Result<()> {
        let name = &header.properties.name;
        let id = module.resolve(name).filter(|&id| module.global(id).kind == GlobalKind::Function);
        let id = id.ok_or_else(|| Error::new(0, format!("the module has no function '{name}'")))?;
        let global = module.global(id);
        if !global.flags.has(GlobalFlags::DEFINED) {
            self.set(Part::Global(name.clone()), Edit::Exclusive(Printer::run(types, |out| out.declaration(header))));
            return Ok(());
        }
        let old_types = global.parameters.iter().map(|parameter| parameter.ty);
        if header.result != global.ty || !header.parameters.iter().map(|parameter| parameter.ty).eq(old_types) {
            return Err(Error::new(module.offset(id), format!("the body of '{name}' does not suit its new header")));
        }
        let names: Vec<_> =
            global.parameters.iter().map(|parameter| parameter.name.of(module.source).to_vec()).collect();
        self.set(Part::Header(id), Edit::Exclusive(Printer::run(types, |out| out.definition(header, &names))));
        Ok(())
    }

    /// Deletes a function, a variable or an alias. Whatever still names it, as debug information may, gets `poison`.
    pub fn delete(&mut self, module: &Module<'_>, id: GlobalId) {
        if !module.global(id).is_in_source() {
            return;
        }
        let text = match module.global(id).name {
            // LLVM before 19 allows no gaps between the numbers of globals.
            Name::Number(_) => {
                let mut placeholder = Variable::new(module.symbol(id), Constant::zero(Type::I8));
                placeholder.properties.linkage = crate::LinkageType::Private;
                Printer::run(module.types(), |out| out.variable(&placeholder))
            }
            Name::Text(_) => Printed::default(),
        };
        self.set(Part::Deleted(id), Edit::Shared(text));
    }

    /// Replaces the contents of one of the module's metadata nodes, for all that refer to it.
    pub fn set_node(&mut self, node: Metadata, contents: &MetadataNode, types: &Types<'_>) {
        self.set(
            Part::Node(node),
            Edit::Exclusive(Printer::run(types, |out| out.node(contents, Target::Source(node)))),
        );
    }

    /// Adds or replaces named metadata, such as `llvm.module.flags`. With no nodes, deletes it.
    ///
    /// # Panics
    /// If the name is not made of letters, digits and `-$._`, or starts with a digit.
    pub fn set_named_metadata(&mut self, module: &Module<'_>, name: &str, nodes: &[NodeRef]) {
        assert!(crate::read::is_plain_name(name.as_bytes()), "metadata cannot have the name {name:?}");
        let mut printer = Printer::new(module.types());
        if !nodes.is_empty() {
            printer.between(&format!("!{name} = !{{"), |out| out.list(nodes, Printer::node_ref), "}");
        }
        self.set(Part::NamedMetadata(name.to_owned()), Edit::Exclusive(printer.out));
    }
}

impl Module<'_> {
    /// Refuses the name of anything but a declaration.
    pub(crate) fn check_undefined(&self, name: &Symbol) -> Result<()> {
        let is_taken = |&id: &GlobalId| {
            self.global(id).flags.has(GlobalFlags::DEFINED) || self.global(id).kind == GlobalKind::Alias
        };
        match self.resolve(name).filter(is_taken) {
            Some(id) => Err(Error::new(self.offset(id), format!("'{name}' is to be added, and is defined already"))),
            None => Ok(()),
        }
    }
}
