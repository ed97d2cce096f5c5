//! Advises keeping a value in a local variable, or says why that would be wrong.

use memopt_ir::{Function, MetadataKind, MetadataOperand, ModRef, Op, Value};
use memopt_opt::inquiry::{Address, Cause, LocalCopy, Waste};

use super::region::{self, GlobalUses};
use crate::debug::{Debug, Language, Names, Owner};
use crate::describe::Instance;
use crate::experiment::Change;
use crate::finding::{Finding, Fix};
use crate::insts::LoadOrStore;
use crate::location::Location;
use crate::subject::Subject;
use crate::words::{self, quoted};

pub(super) enum Advice {
    Fix(Box<Fix>),
    /// Why a copy would be wrong.
    Objection(String),
}

/// The advice for one finding, whose access a trial has removed.
pub(super) struct Adviser<'a, 'm> {
    pub debug: &'a Debug<'m>,
    pub subjects: &'a mut [Subject<'m>],
    pub names: &'a Names<'a, 'm>,
    pub globals: &'a mut GlobalUses,
    pub lead: &'a Instance,
}

/// What the code in which the copy would be used does to the memory.
struct Conflicts {
    is_stored: bool,
    /// The calls that are meant to use it in a way that the copy would miss.
    calls: Vec<Value>,
}

/// The words that each piece of advice is made of.
struct Terms {
    /// The value, as the function that has the loop would name it.
    name: Option<String>,
    /// Such as "the loop at line 3". None if the copy is not for a loop.
    the_loop: Option<String>,
    location: Option<Location>,
}

impl<'m> Adviser<'_, 'm> {
    pub fn advise(&mut self, obstacle: usize) -> Option<Advice> {
        let finding = &self.lead.finding;
        let subject = &self.subjects[self.lead.subject];
        let obstacle = subject.case.obstacles[obstacle].clone();
        let copy = LocalCopy {
            access: self.lead.access,
            waste: obstacle.waste,
            blocker: obstacle.blocker.and_then(|blocker| subject.original_of(blocker)),
            partner: obstacle.partner.and_then(|partner| subject.original_of(partner)),
        };
        let is_in_library = subject.chain(self.debug, copy.access).anchor > 0;
        if finding.owner == Some(Owner::Vtable) || is_vtable_pointer(subject.case.original(), copy.access) {
            return Some(Advice::against("the source has no name for a vtable pointer"));
        } else if finding.variable.is_none() && is_in_library {
            return Some(Advice::against("only the library's own code can name the value"));
        }
        let (conflicts, terms) = (self.conflicts(&copy)?, self.terms(&copy));
        let value = quoted(terms.name.as_deref(), "the value");
        if finding.owner.is_some() && (conflicts.is_stored || !conflicts.calls.is_empty()) {
            let who = if terms.the_loop.is_some() { "the loop itself" } else { "the code in between" };
            return Some(Advice::against(&format!("{who} changes {value}")));
        }
        // A profile sees what a call changes, but not what it reads.
        let never_changed =
            finding.measured.is_some_and(|measured| measured.repeats > 0 && !measured.confirms_blocker());
        if let Some(&call) = conflicts.calls.first().filter(|_| conflicts.is_stored || !never_changed) {
            let callee = self.callee_name(call).map_or_else(|| "a call".to_owned(), |name| format!("`{name}`"));
            return Some(Advice::against(&format!("{callee} works on {value} too")));
        }
        let is_guarded = matches!(obstacle.cause, Cause::MayFault | Cause::ConditionalStore);
        let subject = &self.subjects[self.lead.subject];
        let fix = match finding.owner {
            Some(owner) => of_object(owner, self.debug.language(subject.id()), &terms),
            None => of_scalar(&terms, conflicts.is_stored, is_guarded),
        };
        let fix = Fix { location: terms.location, ..fix };
        let change = Change::local_copy(subject.case.original(), &copy)?;
        Some(Advice::Fix(Box::new(fix.tried_by(self.debug, subject.id(), change))))
    }

    fn conflicts(&mut self, copy: &LocalCopy) -> Option<Conflicts> {
        let subject = &mut self.subjects[self.lead.subject];
        let (f, (_, loops)) = (subject.case.original(), subject.case.flow());
        let insts: Vec<Value> = match copy.waste {
            Waste::Reload => region::between(subject, copy.partner?, copy.access),
            _ => {
                let blocks = loops.blocks(subject.loop_around(copy.access, copy.blocker)?);
                blocks.iter().flat_map(|&block| f.insts(block)).collect()
            }
        };
        let stores: Vec<Value> = insts.iter().copied().filter(|&inst| f.op(inst) == Op::Store).collect();
        let mut calls: Vec<Value> = insts.into_iter().filter(|&inst| f.op(inst).is_call()).collect();
        let address = address_of(subject, copy.access)?;
        let is_stored = stores.into_iter().any(|store| self.changes(store, &address));
        // In a loop, the stores go to the copy alone, so whatever reads the memory would find an old value.
        let effect = if is_stored && copy.waste != Waste::Reload { ModRef::BOTH } else { ModRef::WRITE };
        calls.retain(|&call| self.is_used_by(call, &address, effect));
        Some(Conflicts { is_stored, calls })
    }

    /// Whether a store is to the finding's address, or to any word of its container.
    fn changes(&mut self, store: Value, address: &Address) -> bool {
        let (subject, finding) = (&mut self.subjects[self.lead.subject], &self.lead.finding);
        let Some(stored) = address_of(subject, store).filter(|stored| stored.base == address.base) else {
            return false;
        };
        if stored.offset == address.offset && stored.indices == address.indices {
            return true;
        }
        finding.owner.is_some() && {
            let subprogram = subject.chain(self.debug, self.lead.access).subprogram;
            self.names.accessed(&mut subject.case, store, subprogram).map(|found| found.text) == finding.variable
        }
    }

    fn is_used_by(&mut self, call: Value, address: &Address, effect: ModRef) -> bool {
        let f = self.subjects[self.lead.subject].case.original();
        let (global, callee) = (f.as_global(address.base), f.call(call).callee);
        global.zip(callee).is_some_and(|(global, callee)| self.globals.has(self.subjects, callee, global, effect))
            || region::is_handed(self.debug, &mut self.subjects[self.lead.subject], call, address, effect)
    }

    fn callee_name(&self, call: Value) -> Option<String> {
        Some(self.debug.function_name(self.subjects[self.lead.subject].case.original().call(call).callee?))
    }

    fn terms(&mut self, copy: &LocalCopy) -> Terms {
        let (subject, finding) = (&mut self.subjects[self.lead.subject], &self.lead.finding);
        let name = finding.variable.clone();
        if copy.waste == Waste::Reload {
            return Terms { name, the_loop: None, location: None };
        }
        let Some(head) = subject.loop_head(self.debug, copy.access, copy.blocker) else {
            return Terms { name, the_loop: Some("the loop".into()), location: None };
        };
        let name_there = self.names.accessed(&mut subject.case, copy.access, head.subprogram).map(|found| found.text);
        let location = head.frame().location.clone();
        Terms { name: name_there.or(name), the_loop: Some(the_loop(finding, &location)), location: Some(location) }
    }
}

impl Advice {
    fn against(why: &str) -> Self {
        Self::Objection(format!("a local copy is not advised: {why}"))
    }
}

/// TBAA tells where debug information does not.
fn is_vtable_pointer(f: &Function<'_>, access: Value) -> bool {
    let module = f.module();
    let ty = f.metadata(access, MetadataKind::Tbaa).and_then(|tag| module.first_element(tag)?.node());
    ty.and_then(|ty| module.first_element(ty)) == Some(MetadataOperand::String(b"vtable pointer".into()))
}

fn address_of(subject: &mut Subject<'_>, access: Value) -> Option<Address> {
    let pointer = LoadOrStore::of(subject.case.original(), access)?.address;
    subject.case.address(pointer)
}

fn the_loop(finding: &Finding, head: &Location) -> String {
    match head.file == finding.location.file {
        true => format!("the loop at line {}", head.line),
        false => format!("the loop at {}", words::place(head)),
    }
}

/// A member of an object, which may be spelled as what a pointer points to.
fn method(object: &str, name: &str) -> String {
    object.strip_prefix('*').map_or_else(|| format!("{object}.{name}"), |pointer| format!("{pointer}->{name}"))
}

fn of_scalar(terms: &Terms, is_stored: bool, is_guarded: bool) -> Fix {
    let value = quoted(terms.name.as_deref(), "the value");
    let (advice, condition) = match &terms.the_loop {
        Some(the_loop) if is_stored => (
            format!("keep {value} in a local variable during {the_loop}, and store it once afterwards"),
            "nothing else uses that memory during the loop, and that it may be written even if the loop would not",
        ),
        Some(the_loop) => (
            format!("copy {value} to a local variable before {the_loop}"),
            if is_guarded { "its address is valid before the loop" } else { "nothing else changes it during the loop" },
        ),
        None if is_stored => (
            format!("keep {value} in a local variable, update that wherever {value} is assigned, and use it here"),
            "nothing else changes it in between",
        ),
        None => (format!("keep {value} in a local variable, and use that here"), "nothing else changes it in between"),
    };
    Fix::new("local-copy", advice, Some(condition))
}

/// For a private member of a library's type, which the user can reach only through that type's interface.
fn of_object(owner: Owner, language: Language, terms: &Terms) -> Fix {
    let name = terms.name.as_deref().unwrap_or("it");
    let (when, during) = match &terms.the_loop {
        Some(the_loop) => (format!("before {the_loop}"), "during the loop"),
        None => ("where it is first read".to_owned(), "in between"),
    };
    let (kind, advice) = match owner {
        Owner::Sequence if language == Language::Rust => {
            let whole = name.trim_start_matches('*');
            ("slice", format!("take a slice, `&{whole}[..]` or `&mut {whole}[..]`, {when}, and use that"))
        }
        Owner::Sequence => {
            let (data, size) = (method(name, "data()"), method(name, "size()"));
            ("slice", format!("copy `{data}` and `{size}` to local variables {when}, and use those"))
        }
        Owner::SmartPointer => ("local-copy", format!("take a reference to what `{name}` points to {when}")),
        Owner::WidePointer => ("local-copy", format!("copy or reborrow `{name}` into a local variable {when}")),
        Owner::Other | Owner::Vtable => {
            ("local-copy", format!("copy what is needed of `{name}` to a local variable {when}"))
        }
    };
    Fix::new(kind, advice, Some(&format!("nothing changes `{name}` itself {during}")))
}
