//! Fixes that change a declaration: which can be written, and how they are worded.

use memopt_ir::{GlobalId, Memory, ValueFlags};
use memopt_opt::inquiry::Assumption;

use crate::debug::{Debug, Language, Names};
use crate::experiment::Change;
use crate::finding::Fix;
use crate::subject::Subject;

/// Whether a function is declared in the user's own code.
pub(super) fn is_theirs(debug: &Debug<'_>, subject: &Subject<'_>, id: GlobalId) -> bool {
    let module = debug.module;
    match module.debug_node(id) {
        Some(node) => debug.declaration(node).is_some(),
        // With debug information, clang describes every declaration but those of the C library.
        None => module.debug_node(subject.id()).is_none() && !module.global(id).is_intrinsic(),
    }
}

/// Whether the user can promise this in the language, in code that is theirs.
pub(super) fn is_expressible<'m>(
    debug: &Debug<'m>,
    subject: &Subject<'m>,
    names: &Names<'_, 'm>,
    assumption: Assumption,
) -> bool {
    let (module, id) = (debug.module, subject.id());
    let is_rust = debug.language(id) == Language::Rust;
    match assumption {
        Assumption::Restrict(index) => {
            let attrs = &module.global(id).parameters[index].attrs;
            let is_raw_pointer =
                !attrs.flags.has(ValueFlags::NONNULL) && attrs.dereferenceable == 0 && attrs.align == 0;
            let takes_qualifier = match names.parameter(index, module.debug_node(id)) {
                Some((name, _)) if name == "this" && debug.is_member(id) => debug.may_qualify_this(id),
                Some((_, variable)) => debug.is_pointer_variable(variable),
                // It may be `this`, whose function cannot be judged without debug information.
                None => index > 0 || debug.language(id) != Language::Cpp,
            };
            is_theirs(debug, subject, id) && takes_qualifier && (!is_rust || is_raw_pointer)
        }
        Assumption::Pure(callee) | Assumption::Const(callee) => !is_rust && is_theirs(debug, subject, callee),
        // On a member, `static` means something else.
        Assumption::Static(callee) => !is_rust && is_theirs(debug, subject, callee) && !debug.is_member(callee),
        Assumption::LocalCopy(_) => true,
    }
}

pub(super) fn restrict<'m>(debug: &Debug<'m>, subject: &Subject<'m>, names: &Names<'_, 'm>, index: usize) -> Fix {
    let id = subject.id();
    let (function, subprogram) = (debug.function_name(id), debug.module.debug_node(id));
    let parameter = names.parameter(index, subprogram);
    let declared = parameter.as_ref().and_then(|(_, variable)| debug.declaration(*variable));
    let location = declared.or_else(|| debug.declaration(subprogram?));
    let name = parameter.map_or_else(|| format!("parameter {}", index + 1), |(name, _)| format!("`{name}`"));
    // A parameter's qualifier is no part of the function's type, so only the definition needs it.
    let mut declarations = Vec::from_iter(location.clone());
    let (kind, advice) = match debug.language(id) {
        Language::Rust => (
            "reference",
            format!("make {name} of `{function}` a `&mut` or `&` reference, and have its callers pass one"),
        ),
        Language::Cpp if name == "`this`" => {
            declarations = debug.declarations(id);
            ("restrict", format!("put `__restrict` after the parameters of `{function}`"))
        }
        Language::Cpp => ("restrict", format!("declare {name} of `{function}` `__restrict`")),
        Language::C => ("restrict", format!("declare {name} of `{function}` `restrict`")),
    };
    let condition =
        format!("during a call, memory that is reached through {name} and modified is reached in no other way");
    let fix = Fix { location, declarations, ..Fix::new(kind, advice, Some(&condition)) };
    fix.tried_by(debug, id, Change::Restrict(index))
}

/// `memory` is what the attribute leaves the callee free to do.
pub(super) fn attribute(debug: &Debug<'_>, subject: &Subject<'_>, callee: GlobalId, memory: Memory) -> Fix {
    let (kind, promise) = match memory {
        Memory::NONE => ("const", "its result depends on its arguments alone, it has no effects and it always returns"),
        _ => ("pure", "it writes no memory, throws nothing and always returns"),
    };
    let advice = format!("declare `{}` `__attribute__(({kind}))`", debug.function_name(callee));
    let fix = Fix { harmless: Some(debug.symbol(callee)), ..of_callee(debug, callee, kind, advice, promise) };
    fix.tried_by(debug, subject.id(), Change::Promise { callee: debug.symbol(callee), memory })
}

pub(super) fn internal_linkage(debug: &Debug<'_>, subject: &Subject<'_>, callee: GlobalId) -> Fix {
    let name = debug.function_name(callee);
    let advice = match debug.language(subject.id()) {
        Language::Cpp => format!("make `{name}` `static`, or put it in an unnamed namespace"),
        _ => format!("make `{name}` `static`"),
    };
    let fix = of_callee(debug, callee, "static", advice, "no other file calls or replaces this definition");
    let memory = subject.case.memory_of_body(callee);
    fix.tried_by(debug, subject.id(), Change::Promise { callee: debug.symbol(callee), memory })
}

fn of_callee(debug: &Debug<'_>, callee: GlobalId, kind: &'static str, advice: String, condition: &str) -> Fix {
    let declarations = debug.declarations(callee);
    let location = declarations.last().cloned();
    Fix { location, declarations, changes_callee: true, ..Fix::new(kind, advice, Some(condition)) }
}
