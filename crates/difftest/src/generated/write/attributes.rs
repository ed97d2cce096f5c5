//! Spells the promises that the model has left standing. Each attribute comes with a space before it.

use crate::generated::tree::*;

fn spell(promises: &Promises, names: &[(Promise, &str)]) -> String {
    names.iter().filter(|(promise, _)| promises.has(*promise)).map(|(_, name)| format!(" {name}")).collect()
}

pub fn of_function(function: &Function) -> String {
    let names = [
        (Promise::NoUnwind, "nounwind"),
        (Promise::WillReturn, "willreturn"),
        (Promise::NoFree, "nofree"),
        (Promise::NoSync, "nosync"),
    ];
    let mut text = spell(&function.promises, &names);
    if function.promises.has(Promise::Memory) {
        let [argument, runtime, other] = [ARGUMENT_MEMORY, RUNTIME_MEMORY, OTHER_MEMORY]
            .map(|kind| ["none", "read", "write", "readwrite"][usize::from(function.effects[kind].get())]);
        text += &format!(" memory({other}, argmem: {argument}, inaccessiblemem: {runtime})");
    }
    text
}

/// The attributes that a call must repeat.
pub fn of_argument(passing: Passing) -> String {
    match passing {
        Passing::ByValue => format!(" byval([{RECORD} x i8]) align 8"),
        Passing::Result { sret: true, .. } => format!(" sret([{RECORD} x i8])"),
        Passing::Result { .. } | Passing::Plain => String::new(),
    }
}

pub fn of_param(param: &Param) -> String {
    let has = |promise| param.promises.has(promise);
    let mut text = of_argument(param.passing);
    text += &spell(&param.promises, &[(Promise::NoAlias, "noalias"), (Promise::NonNull, "noundef nonnull")]);
    match param.passing {
        Passing::ByValue => return text,
        Passing::Result { dead_on_unwind, .. } => {
            text += if dead_on_unwind { " dead_on_unwind" } else { "" };
            text += &format!(" writable dereferenceable({RECORD})");
        }
        Passing::Plain => {
            text += match (has(Promise::NotRead), has(Promise::NotWritten)) {
                (true, true) => " readnone",
                (true, false) => " writeonly",
                (false, true) => " readonly",
                (false, false) => "",
            };
            if param.dereferenceable.get() > 0 {
                text += &format!(" dereferenceable({})", param.dereferenceable.get());
            }
        }
    }
    if param.align.get() > 1 {
        text += &format!(" align {}", param.align.get());
    }
    if has(Promise::NotStored) {
        text += match (has(Promise::NotCompared), has(Promise::NotReturned)) {
            (true, true) => " captures(none)",
            (true, false) => " captures(ret: address, provenance)",
            (false, true) => " captures(address)",
            (false, false) => " captures(address, ret: address, provenance)",
        };
    }
    text
}
