//! Makes and clones functions, and changes their headers and parameters.

use std::ops::Deref;
use std::sync::Arc;

use super::{ConstantKey, Function, LocalName, Op, SmallInts, Text, Value};
use crate::error::{Error, Result};
use crate::span::Span;
use crate::syntax::{summarize_function, summarize_value};
use crate::{Global, GlobalFlags, GlobalId, Header, Linkage, LinkageType, Module, Parameter, Symbol, Type, Types};

/// What passes know of a function's header.
#[derive(Clone, Debug)]
pub(crate) enum HeaderFacts<'m> {
    Read(&'m Global<'m>),
    Built(Arc<Global<'m>>),
}

impl<'m> Deref for HeaderFacts<'m> {
    type Target = Global<'m>;

    #[inline]
    fn deref(&self) -> &Global<'m> {
        match self {
            Self::Read(global) => global,
            Self::Built(global) => global,
        }
    }
}

impl<'m> Function<'m> {
    /// A function to be added to the module, with an empty entry block. `types` is the table of the header's types,
    /// and `origin` the global that it is made for, which is its [`id`](Self::id) and where its errors point.
    ///
    /// # Errors
    /// If the module defines a global of its name.
    pub fn new(module: &'m Module<'m>, origin: GlobalId, header: Header, types: Types<'m>) -> Result<Self> {
        module.check_undefined(&header.properties.name)?;
        let mut function = Self::empty(module, origin, 0);
        function.types = types;
        function.built.is_new = true;
        for parameter in &header.parameters {
            function.push_node(Op::Argument, parameter.ty);
        }
        function.push_block(LocalName::Fresh);
        function.install(header);
        Ok(function)
    }

    /// A copy under another name, to be added to the module. It has internal linkage, debug information of its own,
    /// and the same [`Value`]s and blocks. Its recursive calls still go to the original.
    ///
    /// # Errors
    /// If the module defines a global of that name, or a `blockaddress` names one of the blocks.
    pub fn duplicate(&self, name: Symbol) -> Result<Self> {
        self.module.check_undefined(&name)?;
        if self.blocks().any(|block| self.is_address_taken(block)) {
            return Err(Error::unsupported(self.module.offset(self.id), "a block's address cannot be cloned"));
        }
        let mut copy = self.clone();
        let mut header = copy.read_header()?;
        copy.built.node_copies = super::debug_clone::copy_local_nodes(self.module, self.id, &header)?;
        copy.built.module_edits = self.built.module_edits.declarations();
        copy.built.is_new = true;
        header.properties.name = name;
        header.properties.internalize();
        copy.install(header);
        Ok(copy)
    }

    /// Whether it was [made](Self::new) or [cloned](Self::duplicate), so that its [`id`](Self::id) is another global's.
    pub fn is_new(&self) -> bool {
        self.built.is_new
    }

    /// Its header as it is written.
    ///
    /// # Errors
    /// If that has syntax that the reader only skips.
    pub fn read_header(&mut self) -> Result<Header> {
        match &self.built.header {
            Some(header) => Ok(Header::clone(header)),
            None => self.module.header(self.id, &mut self.types),
        }
    }

    /// Changes the header, apart from the name and the types of the parameters. The `ret`s must suit the new result.
    ///
    /// # Panics
    /// If the name or the parameters' types differ, or an attribute's argument is malformed.
    pub fn set_header(&mut self, header: Header) {
        let arguments: Vec<Value> = self.arguments().collect();
        self.check_header(&header, &arguments);
        self.install(header);
    }

    /// Makes a value that becomes a parameter at the next [`set_signature`](Self::set_signature).
    pub fn add_argument(&mut self, ty: Type) -> Value {
        self.push_node(Op::Argument, ty)
    }

    /// Changes the header and the parameters. `arguments` has the old or [new](Self::add_argument) argument that each
    /// parameter is. Other arguments go, and any uses of them become poison.
    ///
    /// Arguments are a function's first values, so **every [`Value`] changes its number**. The function's calls, here and
    /// elsewhere, are for the caller to [rewrite](Self::set_call_site). Until the module is read again, a call that
    /// still has the old types also gets the old header's promises, so reorder parameters only in a clone.
    ///
    /// # Panics
    /// If the name differs, `arguments` does not suit the parameters, or an attribute's argument is malformed.
    pub fn set_signature(&mut self, header: Header, arguments: &[Value]) {
        self.check_header(&header, arguments);
        let mut is_kept = vec![false; self.value_count()];
        for &argument in arguments {
            assert!(!std::mem::replace(&mut is_kept[argument.index()], true), "an argument is listed twice");
            self.forget_number(argument);
        }
        let others: Vec<Value> = (0..is_kept.len()).filter(|&index| !is_kept[index]).map(Value::new).collect();
        for &value in &others {
            if self.op(value) == Op::Argument {
                self.drop_argument(value);
            }
        }
        let poisons = (is_kept.len()..self.value_count()).map(Value::new);
        self.renumber(&arguments.iter().copied().chain(others).chain(poisons).collect::<Vec<_>>());
        self.install(header);
    }

    fn drop_argument(&mut self, argument: Value) {
        if !self.is_unused(argument) {
            let poison = self.poison(self.ty(argument));
            self.replace_uses(argument, poison);
        }
        self.node_mut(argument).op = Op::Erased;
    }

    fn check_header(&self, header: &Header, arguments: &[Value]) {
        assert!(header.properties.name == Symbol::of(&self.header.name), "only a clone can have another name");
        let given = arguments.iter().map(|&argument| (self.op(argument), self.ty(argument)));
        let expected = header.parameters.iter().map(|parameter| (Op::Argument, parameter.ty));
        assert!(given.eq(expected), "the arguments do not suit the header's parameters");
    }

    fn install(&mut self, header: Header) {
        let facts = self
            .summarize_header(&header)
            .unwrap_or_else(|error| panic!("a header has a malformed attribute: {error}"));
        if facts.ty != self.header.ty {
            // The verifier looks again only at what was edited.
            let returns: Vec<Value> =
                (0..self.value_count()).map(Value::new).filter(|&inst| self.op(inst) == Op::Ret).collect();
            returns.into_iter().for_each(|inst| self.touch(inst, Text::Outline));
        }
        self.header = HeaderFacts::Built(Arc::new(facts));
        self.built.header = Some(Box::new(header));
        self.edits += 1;
    }

    /// What the reader would make of the header.
    fn summarize_header(&self, header: &Header) -> Result<Global<'m>> {
        let (properties, mut facts) = (&header.properties, self.header.copy_header());
        facts.kind = crate::GlobalKind::Function;
        facts.name = properties.name.0.clone();
        facts.linkage = Linkage::of(properties.linkage);
        facts.flags = GlobalFlags::DEFINED;
        let is_dso_local = properties.is_dso_local || properties.visibility != crate::Visibility::Default;
        for (flag, is_set) in [
            (GlobalFlags::DSO_LOCAL, is_dso_local),
            (GlobalFlags::SECTION, properties.section.is_some()),
            (GlobalFlags::DEFINED_ELSEWHERE, properties.linkage == LinkageType::AvailableExternally),
            (GlobalFlags::MENTIONED, !self.is_new() && self.header.flags.has(GlobalFlags::MENTIONED)),
        ] {
            facts.flags |= if is_set { flag } else { GlobalFlags::NONE };
        }
        facts.ty = header.result;
        facts.align = properties.align;
        facts.variadic = header.is_variadic;
        facts.attrs = summarize_function(&properties.attributes, &self.types)?;
        facts.result = summarize_value(&header.result_attributes, self.module, &self.types)?;
        let parameters = header.parameters.iter().map(|parameter| {
            let attrs = summarize_value(&parameter.attributes, self.module, &self.types)?;
            Ok(Parameter { ty: parameter.ty, attrs, name: Span::default() })
        });
        facts.parameters = parameters.collect::<Result<_>>()?;
        Ok(facts)
    }

    /// Gives each value its place in `order` as its number.
    fn renumber(&mut self, order: &[Value]) {
        let mut numbers = vec![Value::NONE; order.len()];
        order.iter().enumerate().for_each(|(index, old)| numbers[old.index()] = Value::new(index));
        let update = |value: &mut Value| *value = numbers.get(value.index()).copied().unwrap_or(Value::NONE);

        self.nodes = order.iter().map(|old| self.nodes[old.index()]).collect();
        self.details = order.iter().map(|old| self.details[old.index()]).collect();
        self.nodes.iter_mut().flat_map(|node| [&mut node.previous, &mut node.next]).for_each(update);
        self.details.iter_mut().map(|details| &mut details.replacement).for_each(update);
        self.operands.iter_mut().for_each(update);
        self.links.iter_mut().map(|link| &mut link.user).for_each(update);
        self.blocks.iter_mut().flat_map(|block| [&mut block.first, &mut block.last]).for_each(update);
        self.records.iter_mut().map(|record| &mut record.value).for_each(update);
        self.record_operands.iter_mut().map(|(_, value)| value).for_each(update);
        self.built.constants.values_mut().for_each(update);
        self.small_ints = SmallInts::default();
        for (mut key, mut constant) in std::mem::take(&mut self.constants) {
            update(&mut constant);
            if let ConstantKey::Simple(Op::GlobalOffset, _, [_, base]) = &mut key {
                *base = numbers[*base as usize].0.into();
            }
            self.constants.insert(key, constant);
        }
    }
}
