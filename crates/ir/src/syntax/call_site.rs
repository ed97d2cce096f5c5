//! All that a `call`, an `invoke` or a `callbr` says, apart from its labels and metadata.

use super::attribute::read_convention;
use super::{Attribute, Header, read_list, read_string};
use crate::error::Result;
use crate::function::run;
use crate::read::{Cursor, address_space, read_type};
use crate::write::Printer;
use crate::{Flags, Function, Op, Type, TypeKind, Types, Value};

keywords! {
    /// What a `call` says about becoming a jump.
    TailMarker { Tail "tail", MustTail "musttail", NoTail "notail", }
}

/// A call as it is written. Unlike [`Call`](crate::Call), it has nothing of its callee's.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct CallSite {
    /// Its marker, which only a `call` can have.
    pub tail: Option<TailMarker>,
    /// Its calling convention, such as `fastcc`. None stands for C's.
    pub convention: Option<String>,
    /// The type of its result.
    pub result: Type,
    /// The attributes of its result.
    pub result_attributes: Vec<Attribute>,
    /// What it calls.
    pub callee: Value,
    /// Its arguments.
    pub arguments: Vec<Argument>,
    /// If the callee is variadic, how many of the arguments are its fixed ones.
    pub fixed_arguments: Option<usize>,
    /// Whether it is a `musttail` call that passes on its caller's variable arguments.
    pub forwards_varargs: bool,
    /// Its own attributes, with those of its groups.
    pub attributes: Vec<Attribute>,
    /// Its operand bundles.
    pub bundles: Vec<Bundle>,
}

/// An argument of a [`CallSite`].
#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    /// What is passed.
    pub value: Value,
    /// Its attributes.
    pub attributes: Vec<Attribute>,
}

impl From<Value> for Argument {
    fn from(value: Value) -> Self {
        Self { value, attributes: Vec::new() }
    }
}

/// An operand bundle.
#[derive(Clone, Debug, PartialEq)]
pub struct Bundle {
    /// Such as `funclet`.
    pub tag: Vec<u8>,
    /// Its operands.
    pub operands: Vec<Value>,
}

impl CallSite {
    /// A call with C's calling convention and no attributes.
    pub fn new(callee: Value, result: Type, arguments: &[Value]) -> Self {
        Self {
            tail: None,
            convention: None,
            result,
            result_attributes: Vec::new(),
            callee,
            arguments: arguments.iter().copied().map(Argument::from).collect(),
            fixed_arguments: None,
            forwards_varargs: false,
            attributes: Vec::new(),
            bundles: Vec::new(),
        }
    }

    /// A call that agrees with its callee's header: in its convention, and in the attributes of the result and the
    /// parameters, some of which say how they are passed.
    ///
    /// # Panics
    /// If the function does not take this many arguments.
    pub fn matching(header: &Header, callee: Value, arguments: &[Value]) -> Self {
        let fixed = header.parameters.len();
        assert!(
            arguments.len() == fixed || (header.is_variadic && arguments.len() > fixed),
            "wrong number of arguments"
        );
        let mut site = Self::new(callee, header.result, arguments);
        site.convention.clone_from(&header.convention);
        site.result_attributes.clone_from(&header.result_attributes);
        site.fixed_arguments = header.is_variadic.then_some(fixed);
        for (argument, parameter) in site.arguments.iter_mut().zip(&header.parameters) {
            argument.attributes.clone_from(&parameter.attributes);
        }
        site
    }

    /// Its values, in the order of an instruction's operands.
    pub(crate) fn operands_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let arguments = self.arguments.iter_mut().map(|argument| &mut argument.value);
        arguments.chain(self.bundles.iter_mut().flat_map(|bundle| &mut bundle.operands)).chain([&mut self.callee])
    }

    /// Reads a call that has not been rebuilt. Its values are the instruction's, so their text is only skipped.
    pub(crate) fn read<'m>(f: &Function<'m>, inst: Value, types: &mut Types<'m>) -> Result<Self> {
        let (node, body) = (f.node(inst), f.details[inst.index()].body);
        let spans = &f.operand_spans[run(node.first_operand, node.operand_count)];
        let mut operands = f.operands(inst).iter().copied().zip(spans);
        let (callee, callee_span) = operands.next_back().expect("a call has a callee");
        let mut site = Self::new(callee, node.ty, &[]);

        let cursor = &mut Cursor::new(&f.module.source[..body.end as usize], body.start as usize);
        site.tail = TailMarker::eat(cursor);
        cursor.word();
        while Flags::named(cursor.peek_word()).is_some() {
            cursor.word();
        }
        site.convention = read_convention(cursor)?;
        site.result_attributes = Attribute::read_of_result(cursor, types)?;
        address_space(cursor)?;
        let signature = read_type(cursor, types)?;
        if let TypeKind::Function { parameters, variadic: true, .. } = types.kind(signature) {
            site.fixed_arguments = Some(parameters.len());
        }
        cursor.advance_to(callee_span.end as usize);

        // None for `...`.
        let mut read_argument = |cursor: &mut Cursor<'m>, types: &mut Types<'m>| {
            if cursor.eat_word("...") {
                return Ok(None);
            }
            let (value, span) = operands.next().expect("the reader took each argument");
            let mut argument = Argument::from(value);
            read_type(cursor, types)?;
            while cursor.at < span.start as usize {
                argument.attributes.push(Attribute::read(cursor, types)?);
            }
            cursor.advance_to(span.end as usize);
            Ok(Some(argument))
        };
        cursor.expect(b'(')?;
        let arguments = read_list(cursor, b')', |cursor| read_argument(cursor, types))?;
        site.forwards_varargs = arguments.last() == Some(&None);
        site.arguments = arguments.into_iter().flatten().collect();
        while !cursor.is_at_end() && cursor.peek() != b'[' && cursor.peek_word() != b"to" {
            Attribute::read_or_expand(cursor, f.module, types, &mut site.attributes)?;
        }
        if cursor.eat(b'[') {
            site.bundles = read_list(cursor, b']', |cursor| {
                let tag = read_string(cursor)?;
                cursor.expect(b'(')?;
                let operands = read_list(cursor, b')', |cursor| read_argument(cursor, types))?;
                Ok(Bundle { tag, operands: operands.into_iter().flatten().map(|operand| operand.value).collect() })
            })?;
        }
        Ok(site)
    }
}

impl Printer<'_, '_> {
    /// Prints from the calling convention to the bundles, with a space first. `spell` prints a value of `f`.
    pub(crate) fn call_site(
        &mut self,
        f: &Function<'_>,
        op: Op,
        site: &CallSite,
        mut spell: impl FnMut(&mut Self, Value),
    ) {
        self.keyword(site.convention.as_deref());
        self.attributes(&site.result_attributes);
        let space = self.types.address_space(f.ty(site.callee)).unwrap_or(0);
        if op != Op::CallBr && (space != 0 || self.types.layout().program_space != 0) {
            self.display(format_args!(" addrspace({space})"));
        }
        self.between(" ", |printer| printer.ty(site.result), " ");
        if let Some(fixed) = site.fixed_arguments {
            self.text("(");
            for argument in &site.arguments[..fixed] {
                self.between("", |printer| printer.ty(f.ty(argument.value)), ", ");
            }
            self.text("...) ");
        }
        spell(self, site.callee);
        let mut operand = |printer: &mut Self, value: Value, attributes: &[Attribute]| {
            printer.ty(f.ty(value));
            printer.attributes(attributes);
            printer.text(" ");
            spell(printer, value);
        };
        self.text("(");
        self.list(&site.arguments, |printer, argument| operand(printer, argument.value, &argument.attributes));
        if site.forwards_varargs {
            self.text(if site.arguments.is_empty() { "..." } else { ", ..." });
        }
        self.text(")");
        self.attributes(&site.attributes);
        if !site.bundles.is_empty() {
            self.text(" [ ");
            self.list(&site.bundles, |printer, bundle| {
                printer.string(&bundle.tag);
                printer.text("(");
                printer.list(&bundle.operands, |printer, &value| operand(printer, value, &[]));
                printer.text(")");
            });
            self.text(" ]");
        }
    }
}
