//! Advises inlining a small function of another file, where its calls are all that is in the way.
//!
//! The caller's module shows by a trial that the access goes if the callee leaves it alone. The callee's module shows
//! that it does. The two meet when reports are merged.

use std::collections::BTreeMap;

use memopt_ir::{FnFlags, Function, GlobalFlags, GlobalId, Linkage, Memory, MetadataOperand};
use memopt_ir::{ModRef, Module, Op, Value, ValueFlags};

use crate::debug::{Debug, Language};
use crate::experiment::{Change, Experiment};
use crate::finding::{Finding, Fix};
use crate::inlinable::{Inlinable, Tag};
use crate::insts::{LoadOrStore, instructions};
use crate::location::Location;
use crate::subject::Subject;

/// LLVM inlines up to about 45 instructions at `-O2`, whether or not that simplifies anything.
const MOST_INSTRUCTIONS: usize = 40;

/// By symbol, each function that other modules can call, with its details if it is worth inlining.
pub(crate) type Callees = BTreeMap<String, Option<Callee>>;

/// A small function that makes no calls, apart from those that report a failure and never return.
#[derive(Clone, Debug)]
pub(crate) struct Callee {
    input: String,
    declarations: Vec<Location>,
    accesses: Vec<Access>,
    /// Whether it names something that is `static` in its file, and so cannot move to a header.
    uses_statics: bool,
}

#[derive(Clone, Debug)]
struct Access {
    effect: ModRef,
    tag: Option<Tag>,
}

pub(crate) fn callees(debug: &Debug<'_>, subjects: &[Subject<'_>]) -> Callees {
    let exported = subjects.iter().filter(|subject| debug.module.global(subject.id()).linkage == Linkage::External);
    exported.map(|subject| (debug.symbol(subject.id()), Callee::of(debug, subject.case.original()))).collect()
}

impl Callee {
    fn of(debug: &Debug<'_>, f: &Function<'_>) -> Option<Self> {
        let module = debug.module;
        let insts: Vec<Value> = instructions(f).take(MOST_INSTRUCTIONS + 1).collect();
        if insts.len() > MOST_INSTRUCTIONS || is_noinline(module, f.id()) {
            return None;
        }
        let mut accesses = Vec::new();
        for &inst in &insts {
            let op = f.op(inst);
            if matches!(op, Op::Fence | Op::CmpXchg | Op::AtomicRmw | Op::VaArg)
                || op.is_call() && !is_harmless(f, inst)
            {
                return None;
            }
            let Some(LoadOrStore { address, effect, .. }) = LoadOrStore::of(f, inst) else { continue };
            if !is_own(f, address) {
                accesses.push(Access { effect, tag: Tag::of(f, inst) });
            }
        }
        let operands = insts.iter().flat_map(|&inst| f.operands(inst));
        let globals = operands.filter_map(|&operand| f.as_global(f.as_global_offset(operand)?.0));
        // A string literal is local too, but moves with the code.
        let is_literal =
            |id| module.global(id).flags.has(GlobalFlags::CONSTANT) && module.global(id).name().contains(&b'.');
        let uses_statics = globals.into_iter().any(|id| module.global(id).linkage == Linkage::Local && !is_literal(id));
        Some(Self { input: debug.input.to_owned(), declarations: debug.declarations(f.id()), accesses, uses_statics })
    }
}

fn is_noinline(module: &Module<'_>, id: GlobalId) -> bool {
    let header = module.header(id, &mut module.new_types());
    header.is_ok_and(|header| header.properties.attributes.iter().any(|attribute| attribute.is("noinline")))
}

fn is_harmless(f: &Function<'_>, call: Value) -> bool {
    let call = f.call(call);
    let is_marker = call.callee.is_some_and(|callee| f.module().global(callee).name().starts_with(b"llvm.lifetime."));
    let is_arithmetic = call.is_intrinsic && call.attrs.memory.without(Memory::INACCESSIBLE) == Memory::NONE;
    is_marker || is_arithmetic || call.attrs.flags.has(FnFlags::NORETURN)
}

/// Whether a pointer is into the function's frame, its result or an argument that is passed by value.
fn is_own(f: &Function<'_>, pointer: Value) -> bool {
    let bases = std::iter::successors(Some(pointer), |&at| (f.op(at) == Op::Gep).then(|| f.operand(at, 0)));
    bases.take(MOST_INSTRUCTIONS).any(|base| match f.op(base) {
        Op::Argument => f.header().parameters[base.index()].attrs.flags.any(ValueFlags::SRET | ValueFlags::BYVAL),
        op => op == Op::Alloca,
    })
}

impl Inlinable {
    pub(super) fn new(
        debug: &Debug<'_>,
        f: &Function<'_>,
        access: Value,
        callee: GlobalId,
        also_removes: usize,
    ) -> Self {
        let flags = debug.module.named_metadata("llvm.module.flags");
        let mut names = flags.iter().filter_map(MetadataOperand::node).flat_map(|flag| debug.module.tuple(flag));
        Self {
            symbol: debug.symbol(callee),
            name: debug.function_name(callee),
            language: debug.language(f.id()),
            declarations: debug.declarations(callee),
            harm: if f.op(access) == Op::Load { ModRef::WRITE } else { ModRef::BOTH },
            tag: Tag::of(f, access),
            input: debug.input.to_owned(),
            caller: debug.symbol(f.id()),
            // clang sets this flag, to either value, with every kind of `-flto`.
            has_lto: names.any(|name| matches!(name, MetadataOperand::String(name) if *name == *b"EnableSplitLTOUnit")),
            also_removes,
        }
    }

    fn is_harmed_by(&self, access: &Access) -> bool {
        let tags = self.tag.as_ref().zip(access.tag.as_ref());
        access.effect.any(self.harm) && tags.is_none_or(|(own, other)| own.may_alias(other))
    }

    fn fixes(&self, callee: &Callee) -> Vec<Fix> {
        let name = &self.name;
        let (inline, lto) = match self.language {
            Language::Rust => (format!("put `#[inline]` on `{name}`"), "set `lto = \"thin\"` in Cargo's profile"),
            Language::Cpp => (format!("define `{name}` in its header, as `inline`"), "compile and link with `-flto`"),
            Language::C => {
                (format!("define `{name}` in its header, as `static inline`"), "compile and link with `-flto`")
            }
        };
        let change = Change::Inline { callee: self.symbol.clone(), input: callee.input.clone() };
        let experiment = Experiment { input: self.input.clone(), function: self.caller.clone(), change };
        // The trial took the callee to be harmless to all memory, and its types were compared with only this access's.
        let is_always_harmless = !callee.accesses.iter().any(|access| access.effect.any(self.harm));
        let fix = |kind, advice, location| Fix {
            also_removes: if is_always_harmless { self.also_removes } else { 0 },
            changes_callee: true,
            experiment: Some(experiment.clone()),
            location,
            ..Fix::new(kind, advice, None)
        };
        let mut declarations = [&self.declarations[..], &callee.declarations].concat();
        declarations.dedup();
        let inline = Fix { declarations, ..fix("inline", inline, callee.declarations.last().cloned()) };
        let lto = fix("lto", format!("{lto}, so that the link can inline `{name}`"), None);
        if callee.uses_statics && self.language != Language::Rust { vec![lto] } else { vec![inline, lto] }
    }
}

/// Completes a finding with what all the modules say of its blocker.
pub(crate) fn advise(finding: &mut Finding, callees: &Callees) {
    let Some(caller) = finding.inlinable.take() else { return };
    let name = &caller.name;
    match callees.get(&caller.symbol) {
        None if caller.declarations.is_empty() => {}
        None => finding.fix_notes.push(format!("to learn whether inlining `{name}` would help, explain its file too")),
        Some(Some(callee)) if !callee.accesses.iter().any(|access| caller.is_harmed_by(access)) => {
            if caller.has_lto {
                finding.fix_notes.push(format!("this build has LTO, so the link can inline `{name}` and remove it"));
            } else {
                // They ask for no promise, so they come first.
                finding.fixes.splice(..0, caller.fixes(callee));
            }
        }
        Some(_) => {}
    }
}
