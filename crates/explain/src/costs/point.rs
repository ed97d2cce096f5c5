//! An instruction in source terms, and the finding that is placed at it.

use memopt_ir::Metadata;
use memopt_opt::inquiry::Case;

use super::{At, Cost, Surveyor};
use crate::debug::{self, Language, Names};
use crate::finding::{Category, Details, Finding, Identity, Measured, Reason};
use crate::location::{Frame, Location, Mark};
use crate::words;

/// Whose code something is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    Own,
    Dependency,
    /// The language's library, or a system's header.
    Standard,
}

#[derive(Clone, Debug)]
pub(super) struct Point {
    /// From the innermost function out.
    pub frames: Vec<Frame>,
    /// The frame that a finding is placed in.
    pub anchor: usize,
    pub standing: Standing,
    /// The anchor's `DISubprogram`, while the module is surveyed.
    pub subprogram: Option<Metadata>,
    pub symbol: String,
    pub instruction: String,
    pub language: Language,
    pub variable: Option<String>,
    /// How often it is expected to run in one call of its function.
    pub estimate: f64,
}

/// What the kinds of finding say in their own ways.
pub(super) struct Account {
    pub reason: Reason,
    pub category: Category,
    pub access: &'static str,
    pub message: String,
    pub evidence: String,
    pub explanation: String,
    pub cycles: f64,
    pub measured: Option<Measured>,
    pub details: Details,
}

impl<'a, 'm> Surveyor<'a, 'm> {
    pub(super) fn point(&self, at: At) -> Point {
        let subject = &self.subjects[at.subject];
        let chain = subject.chain(self.debug, at.inst);
        let outside_standard = chain.frames.iter().position(|frame| !debug::is_standard(&frame.location.file));
        let (anchor, standing) = match outside_standard {
            _ if !chain.is_library => (chain.anchor, Standing::Own),
            Some(anchor) if chain.frames[anchor].location.line > 0 => (anchor, Standing::Dependency),
            _ => (chain.anchor, Standing::Standard),
        };
        Point {
            frames: chain.frames,
            anchor,
            standing,
            subprogram: chain.subprogram,
            symbol: self.debug.symbol(subject.id()),
            instruction: words::without_metadata(&subject.case.original().spell_instruction(at.inst)).to_owned(),
            language: self.debug.language(subject.id()),
            variable: None,
            estimate: subject.case.frequency(at.inst),
        }
    }

    pub(super) fn location(&self, at: At) -> Location {
        self.point(at).location().clone()
    }

    /// Asks a question of a function's variables.
    pub(super) fn with_names<T>(&mut self, subject: usize, ask: impl FnOnce(&Names<'a, 'm>, &mut Case<'m>) -> T) -> T {
        let case = &mut self.subjects[subject].case;
        ask(self.names.entry(subject).or_insert_with(|| Names::new(self.debug, case)), case)
    }
}

impl Point {
    pub fn frame(&self) -> &Frame {
        &self.frames[self.anchor]
    }

    pub fn location(&self) -> &Location {
        &self.frame().location
    }

    pub fn mark(&self, label: String) -> Mark {
        Mark { location: self.location().clone(), label }
    }

    /// In a dependency, a name may come from the standard library's code. One that is on the line is the crate's own.
    pub fn may_name(&self, variable: &str) -> bool {
        let start = variable.split(['.', '[']).next().unwrap_or(variable);
        self.standing != Standing::Dependency
            || debug::source_line(self.location()).is_some_and(|line| line.contains(start))
    }

    /// The variable in backquotes, or else the fallback.
    pub fn subject(&self, fallback: &str) -> String {
        words::quoted(self.variable.as_deref(), fallback)
    }

    /// A finding here, with no fix yet. `estimate` is summed over its `copies`.
    pub fn cost(&self, account: Account, estimate: f64, copies: usize) -> Cost {
        let Account { reason, category, access, message, evidence, explanation, cycles, measured, details } = account;
        let location = self.location().clone();
        let field = self.variable.clone().unwrap_or_default();
        let finding = Finding {
            identity: Identity { location: location.clone(), access: reason.name(), field, is_removable: false },
            function: self.frame().function.clone(),
            symbol: self.symbol.clone(),
            access,
            kind: reason.name(),
            category,
            variable: self.variable.clone(),
            message,
            location,
            inlining: if self.frames.len() > 1 { self.frames.clone() } else { Vec::new() },
            instruction: self.instruction.clone(),
            reason,
            explanation,
            evidence: Some(evidence),
            details: Some(details),
            cycles,
            weight: measured.map_or(estimate, |measured| measured.wasted as f64),
            estimate,
            measured,
            copies,
            fixes_checked: true,
            ..Finding::default()
        };
        Cost { finding, standing: self.standing }
    }
}

/// The last part of a function's name, without the arguments of a template.
pub(super) fn short_name(function: &str) -> &str {
    let mut depth = 0_usize;
    let mut name = 0..function.len();
    for (index, character) in function.char_indices() {
        match character {
            '<' if depth == 0 && index > name.start => (depth, name.end) = (1, index),
            '<' => depth += 1,
            '>' => depth = depth.saturating_sub(1),
            ':' if depth == 0 && !function[index + 1..].trim_start_matches(':').starts_with('<') => {
                name = index + 1..function.len();
            }
            _ => {}
        }
    }
    function[name].trim_end_matches(':')
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_short_name_has_no_path_and_no_arguments() {
        for (function, short) in [
            ("xmalloc", "xmalloc"),
            ("<alloc::string::String as core::clone::Clone>::clone", "clone"),
            ("alloc::raw_vec::RawVec<T,A>::grow_one", "grow_one"),
            ("core::ptr::drop_in_place::<alloc::string::String>", "drop_in_place"),
            ("std::vector<int, std::allocator<int> >::_M_realloc_append<int const&>", "_M_realloc_append"),
        ] {
            assert_eq!(super::short_name(function), short);
        }
    }
}
