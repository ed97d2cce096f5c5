//! The header of a function: all of its definition or declaration but the body.

use super::attribute::read_convention;
use super::{Attachment, Attribute, Constant, Properties, Symbol, read_list, read_string};
use crate::error::{Error, Result};
use crate::read::{Cursor, alignment, read_type};
use crate::write::Printer;
use crate::{GlobalId, GlobalKind, Module, Type, Types};

/// A function's header.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Header {
    /// Its name, linkage, placement, attributes and metadata.
    pub properties: Properties,
    /// Its calling convention, such as `fastcc`. None stands for C's.
    pub convention: Option<String>,
    /// The type of its result.
    pub result: Type,
    /// The attributes of its result.
    pub result_attributes: Vec<Attribute>,
    /// Its parameters. Their names belong to the body.
    pub parameters: Vec<HeaderParameter>,
    /// Whether it takes more arguments than those.
    pub is_variadic: bool,
    /// The base-two logarithm of its `prefalign`.
    pub preferred_align: Option<u8>,
    /// The name of its garbage collector.
    pub gc: Option<Vec<u8>>,
    /// The data before its entry point.
    pub prefix: Option<Constant>,
    /// The data at its entry point.
    pub prologue: Option<Constant>,
    /// The function that handles its exceptions.
    pub personality: Option<Constant>,
}

/// A parameter in a [`Header`].
#[derive(Clone, Debug, PartialEq)]
pub struct HeaderParameter {
    /// Its type.
    pub ty: Type,
    /// Its attributes.
    pub attributes: Vec<Attribute>,
}

impl From<Type> for HeaderParameter {
    fn from(ty: Type) -> Self {
        Self { ty, attributes: Vec::new() }
    }
}

impl Header {
    /// An external function with C's calling convention and no attributes.
    pub fn new(name: Symbol, result: Type, parameters: impl IntoIterator<Item = Type>) -> Self {
        Self {
            properties: Properties::new(name),
            convention: None,
            result,
            result_attributes: Vec::new(),
            parameters: parameters.into_iter().map(HeaderParameter::from).collect(),
            is_variadic: false,
            preferred_align: None,
            gc: None,
            prefix: None,
            prologue: None,
            personality: None,
        }
    }

    fn read<'m>(&mut self, cursor: &mut Cursor<'m>, module: &'m Module<'m>, types: &mut Types<'m>) -> Result<()> {
        while cursor.peek() == b'!' {
            self.properties.attachments.push(Attachment::read(cursor)?);
        }
        self.properties.read_linkage(cursor);
        self.convention = read_convention(cursor)?;
        self.result_attributes = Attribute::read_of_result(cursor, types)?;
        read_type(cursor, types)?;
        cursor.name()?;
        cursor.expect(b'(')?;
        let parameters = read_list(cursor, b')', |cursor| read_parameter(cursor, types))?;
        self.parameters = parameters.into_iter().flatten().collect();
        self.properties.read_address(cursor)?;
        while !cursor.is_at_end() {
            self.read_suffix(cursor, module, types)?;
        }
        Ok(())
    }

    /// Reads one of the things that may follow the parameters.
    fn read_suffix<'m>(
        &mut self,
        cursor: &mut Cursor<'m>,
        module: &'m Module<'m>,
        types: &mut Types<'m>,
    ) -> Result<()> {
        if cursor.peek() == b'!' {
            self.properties.attachments.push(Attachment::read(cursor)?);
        } else if cursor.eat_word("prefalign") {
            self.preferred_align = Some(alignment(cursor)?);
        } else if cursor.eat_word("gc") {
            self.gc = Some(read_string(cursor)?);
        } else if cursor.eat_word("prefix") {
            self.prefix = Some(Constant::read_typed(cursor, types, 0)?);
        } else if cursor.eat_word("prologue") {
            self.prologue = Some(Constant::read_typed(cursor, types, 0)?);
        } else if cursor.eat_word("personality") {
            self.personality = Some(Constant::read_typed(cursor, types, 0)?);
        } else if !self.properties.read_placement(cursor)? {
            Attribute::read_or_expand(cursor, module, types, &mut self.properties.attributes)?;
        }
        Ok(())
    }
}

/// None for `...`.
fn read_parameter<'m>(cursor: &mut Cursor<'m>, types: &mut Types<'m>) -> Result<Option<HeaderParameter>> {
    if cursor.eat_word("...") {
        return Ok(None);
    }
    let mut parameter = HeaderParameter::from(read_type(cursor, types)?);
    while !matches!(cursor.peek(), b'%' | b',' | b')') {
        parameter.attributes.push(Attribute::read(cursor, types)?);
    }
    if cursor.peek() == b'%' {
        cursor.name()?;
    }
    Ok(Some(parameter))
}

impl<'m> Module<'m> {
    /// Reads the header of a function, defined or declared.
    ///
    /// # Errors
    /// If the global is no function, or its header has syntax that memopt only skips.
    pub fn header(&'m self, id: GlobalId, types: &mut Types<'m>) -> Result<Header> {
        let global = self.global(id);
        if global.kind != GlobalKind::Function {
            return Err(Error::new(self.offset(id), format!("'{}' is not a function", self.symbol(id))));
        }
        let mut header =
            Header::new(self.symbol(id), global.ty, global.parameters.iter().map(|parameter| parameter.ty));
        header.is_variadic = global.variadic;
        if global.is_in_source() {
            let span = global.header_span();
            let mut cursor = Cursor::new(&self.source[..span.end as usize], span.start as usize);
            cursor.word();
            header.read(&mut cursor, self, types).map_err(Error::into_unsupported)?;
        }
        Ok(header)
    }
}

impl Printer<'_, '_> {
    pub(crate) fn declaration(&mut self, header: &Header) {
        self.text("declare");
        self.attachments(&header.properties.attachments, " ");
        self.header(header, &[]);
    }

    /// Prints up to the body's opening brace. Each name has its `%`, or is empty.
    pub(crate) fn definition(&mut self, header: &Header, parameter_names: &[Vec<u8>]) {
        self.text("define");
        self.header(header, parameter_names);
        self.attachments(&header.properties.attachments, " ");
        self.text(" ");
    }

    fn header(&mut self, header: &Header, parameter_names: &[Vec<u8>]) {
        let properties = &header.properties;
        self.linkage(properties);
        self.keyword(header.convention.as_deref());
        self.attributes(&header.result_attributes);
        self.between(" ", |printer| printer.ty(header.result), " ");
        self.symbol("@", &properties.name);
        self.text("(");
        self.list(header.parameters.iter().enumerate(), |printer, (index, parameter)| {
            printer.ty(parameter.ty);
            printer.attributes(&parameter.attributes);
            if let Some(name) = parameter_names.get(index).filter(|name| !name.is_empty()) {
                printer.text(" ");
                printer.bytes(name);
            }
        });
        if header.is_variadic {
            self.text(if header.parameters.is_empty() { "..." } else { ", ..." });
        }
        self.text(")");
        self.address(properties);
        self.attributes(&properties.attributes);
        self.placement(properties, " ");
        if let Some(align) = header.preferred_align {
            self.display(format_args!(" prefalign({})", 1u64 << align));
        }
        self.string_property(" ", "gc", header.gc.as_deref());
        let data =
            [(" prefix ", &header.prefix), (" prologue ", &header.prologue), (" personality ", &header.personality)];
        for (keyword, constant) in data {
            if let Some(constant) = constant {
                self.text(keyword);
                self.typed_constant(constant);
            }
        }
    }
}
