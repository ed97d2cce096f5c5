//! Optimizes one module of a build, with settings from the environment.

use std::env;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result};
use memopt_driver::bisect::{Report, Step};
use memopt_driver::{bitcode, compare, terminal};
use memopt_ir::Module;
use memopt_opt::{Options, Outcome, Pipeline};

use crate::{diagnostic, failure, profile, trace};

/// Any pipeline needs this pass, since LLVM's may follow in ways that a build does not show.
const UNTAG_PUNS: &str = "untag-puns";

/// What the compiler does to a module after memopt.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Next {
    CodeGeneration,
    Optimization,
}

/// Optimizes a module that has not been linked.
pub fn optimize(source: Vec<u8>, next: Next) -> Result<Vec<u8>> {
    rewrite(apply_profile(source)?, options(next)?)
}

/// The profile that the build is to use.
pub fn profile_file() -> Option<PathBuf> {
    env::var_os(memopt_driver::PROFILE_VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// Writes into the module what the build's profile knows of it.
pub fn apply_profile(source: Vec<u8>) -> Result<Vec<u8>> {
    let Some(file) = profile_file() else { return Ok(source) };
    // A module that cannot be read is reported when it is optimized.
    let Ok(module) = Module::parse(&source) else { return Ok(source) };
    let place = format!("<IR of {}>", name_of(&source));
    let weighted = profile::weigh(&[file], Path::new(&place), &module)?;
    // A few functions, such as Rust's `main`, are the same in every program. Changed ones have had their warning.
    if weighted.matched * 2 < weighted.eligible && weighted.changed == 0 && should_be_profiled() {
        let (matched, functions) = (weighted.matched, weighted.eligible);
        terminal::say(format_args!(
            "memopt: warning: {place}: the profile matches {matched} of its {functions} functions"
        ));
    }
    Ok(weighted.text)
}

/// The compiler's output is valid, so a module that memopt cannot handle is no reason to stop a build.
pub fn rewrite(source: Vec<u8>, mut options: Options) -> Result<Vec<u8>> {
    if let Some(step) = compare::Step::current() {
        step.record_module()?;
    }
    let step = Step::current()?;
    let name = name_of(&source);
    let place = format!("<IR of {name}>");
    let located = |error: memopt_ir::Error| diagnostic::at(Path::new(&place), &source, error.offset(), error);
    let result = failure::catch(|| {
        let module = Module::parse(&source).map_err(located)?;
        options.rewrite_limit = step.as_ref().map(|step| step.limit(key_of(&name, &module)));
        let mut outcome = memopt_opt::optimize(&module, &options).map_err(located)?;
        if has_passes(&options) {
            trace::mark(&module, outcome.edits_mut());
        }
        let report = options.rewrite_limit.map(|limit| report(&name, &module, &options, &outcome, limit));
        Ok((outcome.text(&module).concat(), outcome, report))
    });
    match result {
        Ok((text, outcome, report)) => {
            for warning in &outcome.warnings {
                terminal::say(format_args!("memopt: warning: {name}: {}", warning.message));
            }
            if options.statistics {
                terminal::say(format_args!("memopt: {name}: {}", trace::summary(&outcome)));
            }
            if let Some((step, report)) = step.zip(report) {
                step.record(&report, &source).context("cannot report to `memopt bisect`")?;
            }
            Ok(text)
        }
        Err(error) => leave(source, error),
    }
}

/// The module as it was, with a warning that gives the cause, unless the build is strict.
pub fn leave(source: Vec<u8>, error: Error) -> Result<Vec<u8>> {
    if memopt_driver::is_strict() {
        return Err(error);
    }
    let cause = format!("{error:#}").replacen(": error: ", ": ", 1);
    terminal::say(format_args!("memopt: warning: {} is left as it was: {cause}", name_of(&source)));
    Ok(source)
}

/// Whether a profile should know this module. Much of a Rust dependency is never linked.
fn should_be_profiled() -> bool {
    env::var_os("CARGO_CRATE_NAME").is_none() || env::var_os("CARGO_PRIMARY_PACKAGE").is_some()
}

/// The settings for a module whose link is still to come.
pub fn options(next: Next) -> Result<Options> {
    let mut options = Options::default();
    options.unseen_link = true;
    // The build tool decides how many jobs run at once.
    options.threads = Some(NonZeroUsize::MIN);
    options.strict = memopt_driver::is_strict();
    options.statistics = trace::wants_summary();
    if let Some(passes) = env::var_os("MEMOPT_PASSES") {
        options.pipeline = passes.to_string_lossy().parse().context("bad MEMOPT_PASSES")?;
        let is_missing = !options.pipeline.to_string().contains(UNTAG_PUNS);
        if is_missing && has_passes(&options) {
            options.pipeline.extend(UNTAG_PUNS.parse()?);
        }
    } else if next == Next::CodeGeneration {
        options.pipeline.extend("inline-mem".parse()?);
        if memopt_driver::heap::is_wanted()? {
            options.pipeline.extend("inline-alloc".parse()?);
        }
    }
    Ok(options)
}

fn has_passes(options: &Options) -> bool {
    !options.pipeline.to_string().is_empty()
}

pub fn name_of(source: &[u8]) -> String {
    String::from_utf8_lossy(bitcode::source_name(source).unwrap_or(b"a module")).into_owned()
}

/// Tells apart two compilations of one file, and yet does not change with `__TIME__`, as a hash of the text would.
fn key_of(name: &str, module: &Module<'_>) -> u64 {
    let mut hasher = DefaultHasher::new();
    name.hash(&mut hasher);
    for &id in module.definitions() {
        (module.spelling(id), module.global(id).text_size()).hash(&mut hasher);
    }
    hasher.finish()
}

fn report(name: &str, module: &Module<'_>, options: &Options, outcome: &Outcome, limit: u64) -> Report {
    let last = outcome.last_rewrite.as_ref().map(|last| {
        let id = module.definitions().iter().rfind(|&&id| module.offset(id) <= last.offset);
        let function = String::from_utf8_lossy(id.map_or(b"a function", |&id| module.spelling(id)));
        format!(
            "in {function}\n{}",
            diagnostic::locate("note", Path::new("IR"), module.source(), last.offset, &last.message)
        )
    });
    let rewrites = limit - outcome.rewrites_left.unwrap_or(limit);
    Report {
        key: key_of(name, module),
        name: name.to_owned(),
        rewrites,
        last: last.unwrap_or_default(),
        passes: options.pipeline.to_string().replacen(&Pipeline::default().to_string(), "default", 1),
        unseen_link: options.unseen_link,
    }
}
