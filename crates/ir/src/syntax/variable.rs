//! Global variables with their initializers, and aliases with their targets.

use super::{Attachment, Attribute, Constant, LinkageType, Properties, Symbol, read_string, read_word};
use crate::error::{Error, Result};
use crate::read::{Cursor, read_type};
use crate::write::Printer;
use crate::{GlobalFlags, GlobalId, GlobalKind, Module, Type, Types};

keywords! {
    /// What a [`Variable`] is.
    VariableKind { Mutable "global", Constant "constant", Alias "alias", IFunc "ifunc", }
}

keywords! {
    /// How a thread finds its copy of a `thread_local` variable. IR leaves the first unsaid.
    TlsModel {
        GeneralDynamic "generaldynamic",
        LocalDynamic "localdynamic",
        InitialExec "initialexec",
        LocalExec "localexec",
    }
}

/// A global that is not a function.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Variable {
    /// Its name, linkage, placement, attributes and metadata.
    pub properties: Properties,
    /// What it is.
    pub kind: VariableKind,
    /// The type of its contents.
    pub ty: Type,
    /// Its first contents, an alias's target or an ifunc's resolver. None if it is only declared.
    pub initializer: Option<Constant>,
    /// Set if each thread has its own.
    pub thread_local: Option<TlsModel>,
    /// Whether it is marked `externally_initialized`.
    pub is_externally_initialized: bool,
    /// Its `code_model`.
    pub code_model: Option<Vec<u8>>,
    /// Its other keywords, such as `no_sanitize_address`.
    pub keywords: Vec<String>,
}

impl Variable {
    /// A mutable variable with internal linkage.
    pub fn new(name: Symbol, initializer: Constant) -> Self {
        let mut variable = Self::declared(name, initializer.ty);
        variable.properties.linkage = LinkageType::Internal;
        variable.initializer = Some(initializer);
        variable
    }

    /// A mutable variable that is defined elsewhere.
    pub fn declared(name: Symbol, ty: Type) -> Self {
        Self {
            properties: Properties::new(name),
            kind: VariableKind::Mutable,
            ty,
            initializer: None,
            thread_local: None,
            is_externally_initialized: false,
            code_model: None,
            keywords: Vec::new(),
        }
    }

    fn is_alias(&self) -> bool {
        matches!(self.kind, VariableKind::Alias | VariableKind::IFunc)
    }

    /// Reads from the name to the type.
    fn read_prefixes<'m>(&mut self, cursor: &mut Cursor<'m>, types: &mut Types<'m>) -> Result<()> {
        cursor.name()?;
        cursor.expect(b'=')?;
        self.properties.read_linkage(cursor);
        if cursor.eat_word("thread_local") {
            self.thread_local = Some(TlsModel::GeneralDynamic);
            if cursor.eat(b'(') {
                self.thread_local = TlsModel::eat(cursor);
                cursor.expect(b')')?;
            }
        }
        self.properties.read_address(cursor)?;
        self.is_externally_initialized = cursor.eat_word("externally_initialized");
        self.kind = VariableKind::eat(cursor).ok_or_else(|| cursor.expected("'global', 'constant' or 'alias'"))?;
        read_type(cursor, types).map(drop)
    }

    fn read<'m>(
        &mut self,
        cursor: &mut Cursor<'m>,
        module: &'m Module<'m>,
        id: GlobalId,
        types: &mut Types<'m>,
    ) -> Result<()> {
        self.read_prefixes(cursor, types)?;
        if self.is_alias() {
            cursor.expect(b',')?;
            let ty = if cursor.peek_word() == b"ptr" { read_type(cursor, types)? } else { Type::VOID };
            self.initializer = Some(Constant::read(cursor, types, ty, 0)?);
        } else if module.global(id).flags.has(GlobalFlags::DEFINED) {
            self.initializer = Some(Constant::read(cursor, types, self.ty, 0)?);
        }
        while cursor.eat(b',') {
            if cursor.peek() == b'!' {
                self.properties.attachments.push(Attachment::read(cursor)?);
            } else if cursor.eat_word("code_model") {
                self.code_model = Some(read_string(cursor)?);
            } else if !self.properties.read_placement(cursor)? {
                self.keywords.push(read_word(cursor, "a property of the variable")?);
            }
        }
        while !cursor.is_at_end() {
            Attribute::read_or_expand(cursor, module, types, &mut self.properties.attributes)?;
        }
        Ok(())
    }
}

impl<'m> Module<'m> {
    /// Reads a variable with its initializer, or an alias with its target.
    ///
    /// # Errors
    /// If the global is a function, or has syntax that memopt only skips.
    pub fn variable(&'m self, id: GlobalId, types: &mut Types<'m>) -> Result<Variable> {
        let global = self.global(id);
        if global.kind == GlobalKind::Function {
            return Err(Error::new(self.offset(id), format!("'{}' is a function", self.symbol(id))));
        }
        let mut cursor = Cursor::new(&self.source[..global.whole.end as usize], global.whole.start as usize);
        let mut variable = Variable::declared(self.symbol(id), global.ty);
        variable.read(&mut cursor, self, id, types).map_err(Error::into_unsupported)?;
        Ok(variable)
    }
}

impl Printer<'_, '_> {
    pub(crate) fn variable(&mut self, variable: &Variable) {
        self.variable_head(variable);
        self.ty(variable.ty);
        match &variable.initializer {
            Some(target) if variable.is_alias() => self.between(", ", |printer| printer.typed_constant(target), ""),
            Some(contents) => self.between(" ", |printer| printer.constant(contents), ""),
            None => {}
        }
        self.variable_tail(variable);
    }

    /// Prints what precedes the type.
    pub(crate) fn variable_head(&mut self, variable: &Variable) {
        let properties = &variable.properties;
        self.symbol("@", &properties.name);
        self.text(" =");
        let is_declared = variable.initializer.is_none() && properties.linkage == LinkageType::External;
        self.keyword(is_declared.then_some("external"));
        self.linkage(properties);
        match variable.thread_local {
            None => {}
            Some(TlsModel::GeneralDynamic) => self.text(" thread_local"),
            Some(model) => self.display(format_args!(" thread_local({})", model.keyword())),
        }
        self.address(properties);
        self.keyword(variable.is_externally_initialized.then_some("externally_initialized"));
        self.keyword(Some(variable.kind.keyword()));
        self.text(" ");
    }

    /// Prints what follows the initializer.
    pub(crate) fn variable_tail(&mut self, variable: &Variable) {
        let properties = &variable.properties;
        self.placement(properties, ", ");
        self.string_property(", ", "code_model", variable.code_model.as_deref());
        variable.keywords.iter().for_each(|keyword| self.display(format_args!(", {keyword}")));
        self.attachments(&properties.attachments, ", ");
        self.attributes(&properties.attributes);
    }
}
