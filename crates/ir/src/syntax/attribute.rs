//! Attributes and calling conventions, known to memopt or not.

use super::{read_string, read_word};
use crate::error::Result;
use crate::module::AttributeGroup;
use crate::read::{self, Cursor, read_type};
use crate::write::Printer;
use crate::{FnAttrs, Module, Type, Types, ValueAttrs};

/// The attributes whose argument is a type.
const TYPED: [&str; 6] = ["byref", "byval", "elementtype", "inalloca", "preallocated", "sret"];

/// An attribute of a function, a call, a parameter, a result or a variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Attribute {
    /// One of LLVM's own, such as `nounwind` or `align 8`.
    Keyword(String, AttributeArgument),
    /// `"key"="value"`. An empty value is the same as none.
    String {
        /// Its name.
        key: Vec<u8>,
        /// What it is set to.
        value: Vec<u8>,
    },
}

/// What follows an attribute's keyword.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AttributeArgument {
    /// Nothing, as for `nounwind`.
    None,
    /// As in `align 8` and `dereferenceable(16)`.
    Number(u64),
    /// As in `byval(i32)`.
    Type(Type),
    /// Whatever else is between the parentheses, as in `memory(argmem: read)`.
    Other(Vec<u8>),
}

impl Attribute {
    /// An attribute with no argument.
    pub fn flag(keyword: &str) -> Self {
        Self::Keyword(keyword.to_owned(), AttributeArgument::None)
    }

    /// An attribute whose argument is a number.
    pub fn number(keyword: &str, number: u64) -> Self {
        Self::Keyword(keyword.to_owned(), AttributeArgument::Number(number))
    }

    /// Its keyword or its key.
    pub fn name(&self) -> &[u8] {
        match self {
            Self::Keyword(keyword, _) => keyword.as_bytes(),
            Self::String { key, .. } => key,
        }
    }

    /// Whether it is one of LLVM's own, with this keyword.
    pub fn is(&self, keyword: &str) -> bool {
        matches!(self, Self::Keyword(own, _) if own == keyword)
    }

    pub(super) fn read<'m>(cursor: &mut Cursor<'m>, types: &mut Types<'m>) -> Result<Self> {
        if cursor.peek() == b'"' {
            let key = read_string(cursor)?;
            let value = if cursor.eat(b'=') { read_string(cursor)? } else { Vec::new() };
            return Ok(Self::String { key, value });
        }
        let keyword = read_word(cursor, "an attribute")?;
        // An attribute group spells a number as in `alignstack=16`.
        let argument = if cursor.eat(b'=') || (keyword == "align" && cursor.peek() != b'(') {
            AttributeArgument::Number(cursor.unsigned()?)
        } else if cursor.peek() != b'(' {
            AttributeArgument::None
        } else if TYPED.contains(&keyword.as_str()) {
            cursor.expect(b'(')?;
            let ty = read_type(cursor, types)?;
            cursor.expect(b')')?;
            AttributeArgument::Type(ty)
        } else {
            let mut opening = *cursor;
            cursor.skip_group()?;
            let inside = &cursor.source[opening.at + 1..cursor.previous_end - 1];
            let number = opening.parenthesized_number();
            number.map_or_else(|_| AttributeArgument::Other(inside.to_vec()), AttributeArgument::Number)
        };
        Ok(Self::Keyword(keyword, argument))
    }

    /// Reads one attribute of a function or a call, or all those of the group that `#N` names.
    pub(super) fn read_or_expand<'m>(
        cursor: &mut Cursor<'m>,
        module: &'m Module<'m>,
        types: &mut Types<'m>,
        attributes: &mut Vec<Self>,
    ) -> Result<()> {
        if !cursor.eat(b'#') {
            return Self::read(cursor, types).map(|attribute| attributes.push(attribute));
        }
        for &start in module.group_texts.get(&cursor.small()?).into_iter().flatten() {
            let mut group = Cursor::new(module.source, start as usize);
            while group.peek() != b'}' {
                attributes.push(Self::read(&mut group, types)?);
            }
        }
        Ok(())
    }

    /// Reads the attributes that come before the type of a result.
    pub(super) fn read_of_result<'m>(cursor: &mut Cursor<'m>, types: &mut Types<'m>) -> Result<Vec<Self>> {
        let is_attribute = |word: &[u8]| !word.is_empty() && word != b"addrspace" && !read::is_type_word(word);
        let mut attributes = Vec::new();
        while cursor.peek() == b'"' || is_attribute(cursor.peek_word()) {
            attributes.push(Self::read(cursor, types)?);
        }
        Ok(attributes)
    }
}

/// Reads a calling convention, such as `fastcc`, `cc 10` or `riscv_vls_cc(128)`, if one is next.
pub(super) fn read_convention(cursor: &mut Cursor<'_>) -> Result<Option<String>> {
    if !read::is_calling_convention(cursor.peek_word()) {
        return Ok(None);
    }
    let mut convention = read_word(cursor, "a calling convention")?;
    if convention == "cc" {
        convention = format!("cc {}", cursor.unsigned()?);
    } else if cursor.peek() == b'(' {
        convention = format!("{convention}({})", cursor.parenthesized_number()?);
    }
    Ok(Some(convention))
}

impl Printer<'_, '_> {
    /// Prints each attribute with a space before it.
    pub(super) fn attributes(&mut self, attributes: &[Attribute]) {
        for attribute in attributes {
            self.text(" ");
            self.attribute(attribute);
        }
    }

    fn attribute(&mut self, attribute: &Attribute) {
        match attribute {
            Attribute::String { key, value } => {
                self.string(key);
                if !value.is_empty() {
                    self.text("=");
                    self.string(value);
                }
            }
            Attribute::Keyword(keyword, argument) => {
                self.text(keyword);
                match argument {
                    AttributeArgument::None => {}
                    AttributeArgument::Number(number) if keyword == "align" => self.display(format_args!(" {number}")),
                    AttributeArgument::Number(number) => self.display(format_args!("({number})")),
                    AttributeArgument::Type(ty) => self.between("(", |printer| printer.ty(*ty), ")"),
                    AttributeArgument::Other(text) => self.between("(", |printer| printer.bytes(text), ")"),
                }
            }
        }
    }
}

/// What the attributes of a function or a call promise. The reader decides, so that both ways agree.
pub(crate) fn summarize_function(attributes: &[Attribute], types: &Types<'_>) -> Result<FnAttrs> {
    let mut printer = Printer::new(types);
    printer.attributes(attributes);
    let (mut cursor, mut group) = (Cursor::new(&printer.out.bytes, 0), AttributeGroup::default());
    while !cursor.is_at_end() {
        if cursor.eat_word("align") {
            cursor.unsigned()?;
        } else if !read::function_attribute(&mut cursor, &mut group)? {
            read::unknown_attribute(&mut cursor, &mut group)?;
        }
    }
    Ok(group.attrs)
}

/// What the attributes of a parameter, an argument or a result promise.
pub(crate) fn summarize_value(attributes: &[Attribute], module: &Module<'_>, types: &Types<'_>) -> Result<ValueAttrs> {
    let mut printer = Printer::new(types);
    printer.attributes(attributes);
    let mut attrs = read::value_attributes(&mut Cursor::new(&printer.out.bytes, 0), &mut module.new_types())?;
    // The type that was just read belongs to another table.
    for attribute in attributes.iter().filter(|attribute| attribute.is("byval") || attribute.is("sret")) {
        if let Attribute::Keyword(_, AttributeArgument::Type(ty)) = attribute {
            attrs.pointee = *ty;
        }
    }
    Ok(attrs)
}
