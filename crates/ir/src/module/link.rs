//! The edits that a linker makes: joining `appending` lists, and taking in another module.

use super::edits::{Edit, List, Part};
use crate::error::{Error, Result};
use crate::span::Name;
use crate::write::{Printed, Printer};
use crate::{
    Constant, ConstantValue, Edits, Function, GlobalFlags, GlobalKind, LinkageType, Module, Symbol, TypeKind, Types,
    Variable,
};

/// The lists that only keep their elements alive, and must not reach the object file.
const METADATA_LISTS: [&[u8]; 2] = [b"llvm.used", b"llvm.compiler.used"];

impl List {
    /// Takes apart the module's list of this name, or an empty one.
    fn of(module: &Module<'_>, name: &Symbol, element_type: String) -> Result<Self> {
        let mut types = module.new_types();
        let (mut variable, mut elements) = (Variable::declared(name.clone(), crate::Type::VOID), Vec::new());
        if let Some(id) = module.resolve(name) {
            variable = module.variable(id, &mut types)?;
            let refuse = || Error::new(module.offset(id), format!("cannot append to '{name}'"));
            let &TypeKind::Array { element, count } = types.kind(variable.ty) else { return Err(refuse()) };
            if variable.properties.linkage != LinkageType::Appending || types.spelling(element) != element_type {
                return Err(refuse());
            }
            elements = match variable.initializer.take().map(|initializer| initializer.value) {
                Some(ConstantValue::Aggregate(elements)) => elements,
                _ if count == 0 => Vec::new(),
                _ => return Err(refuse()),
            };
        } else if METADATA_LISTS.contains(&name.bytes()) {
            variable.properties.section = Some(b"llvm.metadata".to_vec());
        }
        variable.properties.linkage = LinkageType::Appending;
        Ok(Self {
            head: Printer::run(&types, |out| out.variable_head(&variable)),
            element_type,
            old_elements: elements
                .iter()
                .map(|element| Printer::run(&types, |out| out.typed_constant(element)))
                .collect(),
            new_elements: Vec::new(),
            tail: Printer::run(&types, |out| out.variable_tail(&variable)),
        })
    }

    pub fn text(&self) -> Printed {
        let mut text = self.head.clone();
        let count = self.old_elements.len() + self.new_elements.len();
        text.bytes.extend(format!("[{count} x {}] [", self.element_type).bytes());
        for (index, element) in self.old_elements.iter().chain(&self.new_elements).enumerate() {
            text.bytes.extend(if index > 0 { &b", "[..] } else { b"" });
            text.append(element);
        }
        text.bytes.push(b']');
        text.append(&self.tail);
        text
    }
}

impl Edits {
    /// Adds an element to an `appending` array such as `llvm.global_ctors` or `llvm.used`, which is made if it is
    /// missing. Several sets may append to one list.
    ///
    /// # Errors
    /// If the name is not that of such an array, with elements of this type.
    pub fn append(&mut self, module: &Module<'_>, list: &Symbol, element: &Constant, types: &Types<'_>) -> Result<()> {
        let (part, element_type) = (Part::Global(list.clone()), types.spelling(element.ty));
        if self.part_mut(&part).is_none() {
            self.set(part.clone(), Edit::List(Box::new(List::of(module, list, element_type.clone())?)));
        }
        match self.part_mut(&part) {
            Some(Edit::List(own)) if own.element_type == element_type => {
                own.new_elements.push(Printer::run(types, |out| out.typed_constant(element)));
                Ok(())
            }
            _ => Err(Error::new(0, format!("cannot append to '{list}'"))),
        }
    }

    /// The edits that link a small library, such as a runtime, into a module. Its functions are verified first.
    ///
    /// # Errors
    /// If the library defines what the module does, or declares what is local to the module. Also if it has anything
    /// that would need another name: metadata, attribute groups, named types, comdats or numbered globals.
    pub fn import(module: &Module<'_>, library: &Module<'_>) -> Result<Self> {
        let refuse = |what: &str| Err(Error::unsupported(0, format!("cannot import a module that has {what}")));
        if !library.metadata.is_empty() || !library.groups.is_empty() || !library.types.named.is_empty() {
            return refuse("metadata, attribute groups or named types");
        }
        if library.has_assembly {
            return refuse("assembly");
        }
        let (mut edits, mut types) = (Self::default(), library.new_types());
        for id in library.globals().filter(|&id| library.global(id).is_in_source()) {
            let global = library.global(id);
            let check = |comdat: &Option<Symbol>| match (&global.name, comdat) {
                (Name::Text(_), None) => Ok(()),
                _ => refuse("comdats or numbered globals").map(drop),
            };
            if global.kind != GlobalKind::Function {
                let variable = library.variable(id, &mut types)?;
                check(&variable.properties.comdat)?;
                edits.import_variable(module, &variable, &types)?;
                continue;
            }
            let header = library.header(id, &mut types)?;
            check(&header.properties.comdat)?;
            if global.flags.has(GlobalFlags::DEFINED) {
                let mut function = Function::parse(library, id)?;
                function.verify()?;
                let own_header = function.read_header()?;
                edits.add_definition(module, &header.properties.name, function.print_definition(&own_header))?;
            } else {
                edits.declare(module, &header, &types)?;
            }
        }
        Ok(edits)
    }

    fn import_variable(&mut self, module: &Module<'_>, variable: &Variable, types: &Types<'_>) -> Result<()> {
        match (variable.properties.linkage, &variable.initializer) {
            (LinkageType::Appending, Some(Constant { value: ConstantValue::Aggregate(elements), .. })) => {
                elements.iter().try_for_each(|element| self.append(module, &variable.properties.name, element, types))
            }
            _ => self.add_variable(module, variable, types),
        }
    }
}
