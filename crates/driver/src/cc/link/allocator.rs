//! Tells the modules of a link whether the program has an allocator of its own.
//!
//! Full LTO marks the declarations that other objects define. ThinLTO's modules show nothing of them, so the linker is
//! asked, in a link that stops when it is given no objects.

use std::io::Write;

use anyhow::Result;
use bstr::ByteSlice;

use super::distributor;
use crate::cc::job::Job;
use crate::process::Scratch;

#[derive(Clone, Copy)]
pub struct Allocator<'a> {
    /// A program has its own allocator if it defines one of these.
    pub functions: fn() -> Vec<&'static str>,
    /// It looks inside its allocator if it names one of these.
    pub inspectors: &'a [&'a str],
    /// The named metadata that each module of a ThinLTO link gets if it does neither.
    pub system_mark: &'a str,
    /// The named metadata that a module gets if the loader may bring an allocator, which no module shows.
    pub loaded_mark: &'a str,
}

impl Allocator<'_> {
    pub(super) fn is_from_system(&self, link: &Job, scratch: &Scratch) -> Result<bool> {
        let functions = (self.functions)();
        let traces = functions.iter().chain(self.inspectors).map(|name| format!("--trace-symbol={name}"));
        let probe = link.clone().with(traces).with(["--thinlto-cache-dir=", "-o"]).with([scratch.path().join("probe")]);
        let trace = distributor::link(probe, scratch, |_| Ok(()))?.stdout;
        let any_is =
            |names: &[&str], what: &str| names.iter().any(|name| trace.contains_str(format!(": {what} {name}\n")));
        // The first test also shows that the link came as far as to resolve symbols.
        Ok(any_is(&functions, "shared definition of")
            && !any_is(&functions, "definition of")
            && !any_is(self.inspectors, "reference to"))
    }
}

/// Named metadata needs an element to be told from none, and any node will do.
pub(super) fn mark(module: &mut Vec<u8>, name: &str) {
    if let Some(first_node) = module.find("\n!0 = ") {
        let rest = module.split_off(first_node);
        write!(module, "\n!{name} = !{{!0}}").expect("a vector takes any write");
        module.extend(rest);
    }
}
