//! Puts one copy of an access into source terms.

use memopt_ir::{Op, Value};
use memopt_opt::inquiry::{Cause, Obstacle, Waste};

use crate::cycles;
use crate::debug::{Chain, Debug, Names};
use crate::finding::{Blocker, Category, Finding, Fix, Identity, Reason};
use crate::location::Mark;
use crate::profile::Counts;
use crate::subject::Subject;
use crate::words::{self, BUILD_WITH_MEMOPT};

/// A finding, and what it came from.
pub(crate) struct Instance {
    pub finding: Finding,
    /// The index of its subject.
    pub subject: usize,
    pub access: Value,
    /// The index of its obstacle. None for an access that memopt removes.
    pub obstacle: Option<usize>,
    pub is_library: bool,
}

pub(crate) struct Describer<'a, 'm> {
    pub debug: &'a Debug<'m>,
    pub subject: &'a mut Subject<'m>,
    pub index: usize,
    pub names: Names<'a, 'm>,
    pub counts: Option<&'a Counts>,
    pub has_profile: bool,
}

impl Describer<'_, '_> {
    /// An access that the compiler left and memopt removes.
    pub fn removable(&mut self, access: Value, estimate: f64) -> Option<Instance> {
        let mut instance = self.instance(access, None, estimate)?;
        instance.finding.fixes.push(Fix::new("memopt", BUILD_WITH_MEMOPT.into(), None));
        instance.finding.explanation = words::MEMOPT_REMOVES_IT.into();
        Some(instance)
    }

    /// None if a pass made the access or its blocker from nothing, so that the source has no such thing.
    pub fn obstacle(&mut self, index: usize) -> Option<Instance> {
        let obstacle = self.subject.case.obstacles[index].clone();
        let mut instance =
            self.instance(self.subject.original_of(obstacle.access)?, Some(obstacle.waste), obstacle.frequency)?;
        let finding = &mut instance.finding;
        if let Some(blocker) = obstacle.blocker {
            finding.blocker = Some(self.blocker(&obstacle, self.subject.original_of(blocker)?));
        }
        if let Some(partner) = obstacle.partner.and_then(|partner| self.subject.original_of(partner)) {
            let is_load = self.subject.case.original().op(partner) == Op::Load;
            finding.related = Some(self.mark(partner, words::partner_label(obstacle.waste, is_load).into()));
        }
        if obstacle.waste > Waste::Reload {
            self.add_loop(finding, instance.access, obstacle.blocker);
        }
        finding.reason = words::reason(obstacle.cause);
        finding.explanation = words::explanation(finding, self.debug.language(self.subject.id()));
        match obstacle.second_version {
            Some(Ok(())) => {
                let advice = format!("{BUILD_WITH_MEMOPT}, which gives the loop a second version without it");
                finding.fixes.push(Fix::new("memopt", advice, None));
            }
            Some(Err(why)) => {
                finding.versioning =
                    Some(format!("memopt makes no second version of the loop, as {}", words::declined(why)));
            }
            None => {}
        }
        instance.obstacle = Some(index);
        Some(instance)
    }

    fn instance(&mut self, access: Value, waste: Option<Waste>, estimate: f64) -> Option<Instance> {
        let case = &self.subject.case;
        let (kind, instruction) = (words::access(case.kind_of(case.original(), access)?), self.instruction(access));
        let chain = self.subject.chain(self.debug, access);
        let accessed = self.names.accessed(&mut self.subject.case, access, chain.subprogram);
        let (variable, owner) = accessed.map_or((None, None), |accessed| (Some(accessed.text), accessed.owner));
        let field = variable.as_deref().and_then(|name| name.split('[').next()?.rsplit(['.', '>', '*']).next());
        let (frame, Chain { frames, is_library, .. }) = (chain.frame().clone(), chain);
        let field = field.unwrap_or_default().to_owned();
        let measured = self.counts.map(|counts| counts.of(access, waste));
        let weight = if self.has_profile { measured.map_or(0.0, |measured| measured.wasted as f64) } else { estimate };
        let finding = Finding {
            identity: Identity { location: frame.location.clone(), access: kind, field, is_removable: waste.is_none() },
            function: frame.function,
            symbol: self.debug.symbol(self.subject.id()),
            access: kind,
            kind: words::kind(waste),
            category: Category::Repeats,
            message: words::message(waste, kind, variable.as_deref(), owner),
            variable,
            owner,
            location: frame.location,
            inlining: if frames.len() > 1 { frames } else { Vec::new() },
            instruction,
            reason: Reason::Removable,
            cycles: weight * cycles::REPEAT,
            weight,
            estimate,
            measured,
            copies: 1,
            fixes_checked: true,
            ..Finding::default()
        };
        Some(Instance { finding, subject: self.index, access, obstacle: None, is_library })
    }

    fn add_loop(&self, finding: &mut Finding, access: Value, blocker: Option<Value>) {
        let blocker = blocker.and_then(|blocker| self.subject.original_of(blocker));
        let Some(head) = self.subject.loop_head(self.debug, access, blocker) else { return };
        let location = head.frame().location.clone();
        // All that a loop does to the words of one container is one finding.
        if let Some(container) = finding.variable.clone().filter(|_| finding.owner.is_some()) {
            finding.identity =
                Identity { location: location.clone(), access: "words", field: container, is_removable: false };
        }
        finding.places.push(Mark { location, label: "in this loop".into() });
    }

    fn blocker(&mut self, obstacle: &Obstacle, inst: Value) -> Blocker {
        let (debug, chain) = (self.debug, self.subject.chain(self.debug, inst));
        let (case, verb) = (&self.subject.case, words::verb(obstacle.blocker_reads));
        let (f, access) = (case.original(), case.kind_of(case.original(), inst));
        let is_call = access.is_none() && f.op(inst).is_call();
        let kind = access.map_or_else(|| words::operation(f.op(inst)), words::access);
        let name = match is_call {
            true => f.call(inst).callee.map(|callee| debug.function_name(callee)),
            false => self.names.accessed(&mut self.subject.case, inst, chain.subprogram).map(|found| found.text),
        };
        let target = if obstacle.waste == Waste::Copy { "the original" } else { "it" };
        let (mut inside, mut escape) = (None, None);
        match obstacle.cause {
            Cause::VisibleCall(_, Some(found)) => {
                let chain = found.location.and_then(|location| debug.chain(found.function, location));
                let chain = chain.unwrap_or_else(|| debug.chain_in_ir(found.function, found.site));
                let what = if found.is_opaque { "call" } else { "access" };
                let label = format!("inside the call, this {what} in `{}` may {verb} {target}", chain.frame().function);
                inside = Some(Mark { location: chain.frame().location.clone(), label });
            }
            Cause::Escaped(Some(at)) => {
                escape = self.subject.original_of(at).map(|at| self.mark(at, "the address escapes here".into()));
            }
            _ => {}
        }
        let caveat = match self.counts.and_then(|counts| counts.runs(inst)) {
            Some(0) => " (it never ran)",
            Some(_) if is_call && obstacle.blocker_reads => " (a profile cannot tell)",
            _ => "",
        };
        let mark = Mark {
            location: chain.frame().location.clone(),
            label: format!("this {} may {verb} {target}{caveat}", words::blocker(kind, name.as_deref())),
        };
        Blocker { mark, kind, name, instruction: self.instruction(inst), inside, escape }
    }

    fn mark(&self, inst: Value, label: String) -> Mark {
        Mark { location: self.subject.chain(self.debug, inst).frame().location.clone(), label }
    }

    fn instruction(&self, inst: Value) -> String {
        words::without_metadata(&self.subject.case.original().spell_instruction(inst)).to_owned()
    }
}
