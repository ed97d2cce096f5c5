//! Adds counters and their runtime to a module. The result needs nothing but the C library.

use memchr::memmem;
use memopt_ir::{
    Attribute, Constant, ConstantValue, Edits, Error, Function, GlobalId, GlobalKind, LinkageType, Memory, Module, Op,
    Symbol, Type, TypeKind, Value, Variable, VariableKind,
};
use memopt_opt::inquiry::Inquiry;
use rustc_hash::{FxHashMap, FxHashSet};

use super::builder::WORD_ALIGN;
use super::file::{self, Entry};
use super::probes::{self, Placement, RECORD};
use super::watch::Plan;
use super::{Shape, read_function, tracing};
use crate::insts::instructions;
use crate::subject::{self, Subject};

const RUNTIME: &str = concat!(
    include_str!("runtime/file.ll"),
    include_str!("runtime/digest.ll"),
    include_str!("runtime/cache.ll"),
    include_str!("runtime/paths.ll")
);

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
    let resolvers = ifunc_resolvers(module);
    let may_call_runtime = |subject: &Subject<'_>| !resolvers.contains(&subject.id()) && !has_windows_handler(subject);
    let plan = |subject| if may_call_runtime(subject) { Plan::new(subject) } else { Plan::default() };
    let plans: Vec<Plan> = subjects.iter().map(plan).collect();
    let entries: Vec<Entry> = shapes.iter().zip(&plans).map(|(shape, plan)| entry(shape, plan)).collect();
    let heading = file::heading(&entries, 0);

    let mut edits = vec![runtime(module)?, forget_effects_of_functions(module)?];
    let is_linux = is_for(module, "-linux");
    let mut record_size = heading.len();
    let mut is_counted = vec![false; module.globals().len()];
    for (index, subject) in subjects.iter().enumerate() {
        let mut f = subject.case.original().clone();
        forget_effects_of_calls(&mut f)?;
        let placement = Placement { first_counter: record_size, may_be_alone: is_linux && may_call_runtime(subject) };
        probes::insert(&mut f, &shapes[index], &plans[index], placement);
        if may_call_runtime(subject) {
            tracing::insert(&mut f, &tracing::plan(subject, &shapes[index]));
        }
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

/// The resolvers of ifuncs and what they call, which run before thread-local variables can be reached.
fn ifunc_resolvers(module: &Module<'_>) -> FxHashSet<GlobalId> {
    let resolver = |id: GlobalId| {
        let ifunc =
            module.variable(id, &mut module.new_types()).ok().filter(|found| found.kind == VariableKind::IFunc)?;
        let ConstantValue::Global(name) = ifunc.initializer?.value else { return None };
        module.find_global(name.bytes())
    };
    let aliases = module.globals().filter(|&id| module.global(id).kind == GlobalKind::Alias);
    let mut pending: Vec<GlobalId> = aliases.filter_map(resolver).collect();
    let mut resolvers = FxHashSet::default();
    while let Some(id) = pending.pop() {
        if resolvers.insert(id) {
            pending.extend(module.mentions(id).filter_map(|(named, is_called)| is_called.then_some(named)));
        }
    }
    resolvers
}

/// In a Windows exception handler, the code generator makes `unreachable` of a call that does not name it.
fn has_windows_handler(subject: &Subject<'_>) -> bool {
    let f = subject.case.original();
    instructions(f).any(|inst| matches!(f.op(inst), Op::CatchPad | Op::CleanupPad))
}

fn entry(shape: &Shape, plan: &Plan) -> Entry {
    let places: FxHashMap<Value, u32> = shape.insts.iter().map(|&(inst, _)| inst).zip(0..).collect();
    let watches = plan.watches.iter().map(|access| places[access]).collect();
    let accesses = plan.modelled.iter().map(|modelled| places[&modelled.access]).collect();
    let (name, hash) = shape.key.clone();
    Entry { name, hash, stretches: shape.stretches.len(), lengths: shape.lengths.clone(), watches, accesses }
}

fn is_for(module: &Module<'_>, system: &str) -> bool {
    memmem::find(module.triple(), system.as_bytes()).is_some()
}

fn runtime(module: &Module<'_>) -> Result<Edits, Error> {
    let system = if is_for(module, "-windows") {
        include_str!("runtime/windows.ll")
    } else if is_for(module, "-linux") {
        concat!(include_str!("runtime/posix.ll"), include_str!("runtime/linux.ll"))
    } else {
        concat!(include_str!("runtime/posix.ll"), include_str!("runtime/bsd.ll"))
    };
    let text = [RUNTIME, system].concat();
    let runtime = Module::parse(text.as_bytes()).expect("the runtime is valid IR");
    Edits::import(module, &runtime)
        .map_err(|error| Error::new(error.offset(), format!("cannot add the runtime: {error}")))
}

/// Defines the record, which lies in memory as it does in the file, and what else the runtime leaves to each module.
fn record(module: &Module<'_>, heading: Vec<u8>, size: usize) -> Result<Edits, Error> {
    let (mut edits, mut types) = (Edits::default(), module.new_types());
    for (name, bytes) in [("memopt.heading.size", heading.len()), ("memopt.size", size)] {
        let mut variable = Variable::new(Symbol::new(name), Constant::int(Type::I64, bytes as i128));
        variable.kind = VariableKind::Constant;
        variable.properties.linkage = LinkageType::Private;
        edits.add_variable(module, &variable, &types)?;
    }
    let words = types.intern(TypeKind::Array { element: Type::I64, count: (size / size_of::<u64>()) as u64 });
    let written = Variable::new(Symbol::new("memopt.written"), Constant::zero(words));
    edits.add_variable(module, &written, &types)?;
    let count = ((size - heading.len()) / size_of::<u64>()) as u64;
    let counters = Constant::zero(types.intern(TypeKind::Array { element: Type::I64, count }));
    let heading = Constant::bytes(&mut types, heading);
    let mut record = Variable::new(Symbol::new(RECORD), Constant::structure(&mut types, vec![heading, counters]));
    record.properties.align = Some(WORD_ALIGN);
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
    let calls = instructions(f).filter(|&inst| f.op(inst).is_call());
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
