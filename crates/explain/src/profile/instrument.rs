//! Adds counters and their runtime to a module. The result needs nothing but the C library.

use memchr::memmem;
use memopt_ir::{
    Attribute, Constant, Edits, Error, Function, GlobalKind, LinkageType, Memory, Module, Symbol, Type, TypeKind,
    Value, Variable, VariableKind,
};
use memopt_opt::inquiry::Inquiry;
use rustc_hash::FxHashMap;

use super::file::{self, Entry};
use super::probes::{self, RECORD};
use super::watch::Plan;
use super::{Shape, read_function};
use crate::subject;

const POSIX_RUNTIME: &str = concat!(include_str!("runtime.ll"), include_str!("cache.ll"), include_str!("posix.ll"));
const WINDOWS_RUNTIME: &str = concat!(include_str!("runtime.ll"), include_str!("cache.ll"), include_str!("windows.ll"));

/// The attributes by which a function or a call promises to leave some memory alone.
const EFFECT_ATTRIBUTES: [&str; 7] = [
    "memory",
    "readnone",
    "readonly",
    "writeonly",
    "argmemonly",
    "inaccessiblememonly",
    "inaccessiblemem_or_argmemonly",
];

/// The module's text, made to add its counts to a profile when the program exits.
///
/// # Errors
/// If a function is not valid IR, or the module cannot hold the runtime.
pub fn instrument(module: &Module<'_>) -> Result<Vec<u8>, Error> {
    if let Some(record) = module.find_global(RECORD.as_bytes()) {
        return Err(Error::new(module.offset(record), "the module is instrumented already"));
    }
    let inquiry = Inquiry::new(module);
    let (subjects, _) = subject::examine(module, &inquiry)?;
    if subjects.is_empty() {
        return Ok(module.source().to_vec());
    }
    if module.types().store_size(Type::PTR) != Some(8) || module.types().layout().is_big_endian() {
        return Err(Error::new(0, "only 64-bit little-endian targets can be profiled"));
    }
    let shapes: Vec<Shape> = subjects.iter().map(|subject| Shape::of(subject.case.original())).collect();
    let plans: Vec<Plan> = subjects.iter().map(Plan::new).collect();
    let entries: Vec<Entry> = shapes.iter().zip(&plans).map(|(shape, plan)| entry(shape, plan)).collect();
    let heading = file::heading(&entries);

    let mut edits = vec![runtime(module)?, forget_effects_of_functions(module)?];
    let mut record_size = heading.len();
    let mut is_counted = vec![false; module.globals().len()];
    for (index, subject) in subjects.iter().enumerate() {
        let mut f = subject.case.original().clone();
        forget_effects_of_calls(&mut f)?;
        probes::insert(&mut f, &shapes[index], &plans[index], record_size);
        edits.push(f.write());
        record_size += entries[index].counters() * size_of::<u64>();
        is_counted[subject.id().index()] = true;
    }
    for &id in module.definitions().iter().filter(|id| !is_counted[id.index()]) {
        if let Some(mut f) = read_function(module, id)? {
            forget_effects_of_calls(&mut f)?;
            edits.push(f.write());
        }
    }
    edits.push(record(module, heading, record_size)?);
    Ok(module.write(&edits).concat())
}

fn entry(shape: &Shape, plan: &Plan) -> Entry {
    let places: FxHashMap<Value, u32> = shape.insts.iter().map(|&(inst, _)| inst).zip(0..).collect();
    let watches = plan.watches.iter().map(|access| places[access]).collect();
    let accesses = plan.modelled.iter().map(|modelled| places[&modelled.access]).collect();
    Entry { name: shape.key.0.clone(), hash: shape.key.1, stretches: shape.stretches.len(), watches, accesses }
}

fn runtime(module: &Module<'_>) -> Result<Edits, Error> {
    let is_windows = memmem::find(module.triple(), b"-windows").is_some();
    let text = if is_windows { WINDOWS_RUNTIME } else { POSIX_RUNTIME };
    let runtime = Module::parse(text.as_bytes()).expect("the runtime is valid IR");
    Edits::import(module, &runtime)
        .map_err(|error| Error::new(error.offset(), format!("cannot add the runtime: {error}")))
}

/// Defines the record, which is written to the file as it lies in memory, and its sizes in bytes.
fn record(module: &Module<'_>, heading: Vec<u8>, size: usize) -> Result<Edits, Error> {
    let (mut edits, mut types) = (Edits::default(), module.new_types());
    for (name, bytes) in [("memopt.heading.size", heading.len()), ("memopt.size", size)] {
        let mut variable = Variable::new(Symbol::new(name), Constant::int(Type::I64, bytes as i128));
        variable.kind = VariableKind::Constant;
        variable.properties.linkage = LinkageType::Private;
        edits.add_variable(module, &variable, &types)?;
    }
    let count = ((size - heading.len()) / size_of::<u64>()) as u64;
    let counters = Constant::zero(types.intern(TypeKind::Array { element: Type::I64, count }));
    let heading = Constant::bytes(&mut types, heading);
    let mut record = Variable::new(Symbol::new(RECORD), Constant::structure(&mut types, vec![heading, counters]));
    record.properties.align = Some(probes::WORD_ALIGN);
    edits.add_variable(module, &record, &types)?;
    Ok(edits)
}

fn forget_effects(attributes: &mut Vec<Attribute>) {
    attributes.retain(|attribute| !EFFECT_ATTRIBUTES.iter().any(|keyword| attribute.is(keyword)));
}

/// Functions now write counters, here and in other modules, so what their attributes said of memory is no longer true.
fn forget_effects_of_functions(module: &Module<'_>) -> Result<Edits, Error> {
    let (mut edits, mut types) = (Edits::default(), module.new_types());
    for id in module.globals() {
        let global = module.global(id);
        if global.kind == GlobalKind::Function && !global.is_intrinsic() && global.attrs.memory != Memory::ALL {
            let mut header = module.header(id, &mut types)?;
            forget_effects(&mut header.properties.attributes);
            edits.set_header(module, &header, &types)?;
        }
    }
    Ok(edits)
}

fn forget_effects_of_calls(f: &mut Function<'_>) -> Result<(), Error> {
    let calls = f.blocks().flat_map(|block| f.insts(block)).filter(|&inst| f.op(inst).is_call());
    let may_count = |&inst: &Value| !f.call(inst).is_intrinsic && !f.call(inst).is_assembly;
    let limited: Vec<Value> =
        calls.filter(may_count).filter(|&inst| f.call(inst).attrs.memory != Memory::ALL).collect();
    for call in limited {
        let mut site = f.call_site(call)?;
        forget_effects(&mut site.attributes);
        f.set_call_site(call, site);
    }
    Ok(())
}
