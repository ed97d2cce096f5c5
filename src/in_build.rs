//! Optimizes one module of a build, with settings from the environment.

use std::env;
use std::io::{self, Write};
use std::num::NonZeroUsize;

use anyhow::{Context, Result};
use memopt_ir::Module;
use memopt_opt::Options;

pub fn optimize(source: Vec<u8>) -> Result<Vec<u8>> {
    let mut options = Options::default();
    // The build tool decides how many jobs run at once.
    options.threads = Some(NonZeroUsize::MIN);
    if let Some(passes) = env::var_os("MEMOPT_PASSES") {
        options.pipeline = passes.to_string_lossy().parse().context("bad MEMOPT_PASSES")?;
    }
    let module = Module::parse(&source)?;
    let outcome = memopt_opt::optimize(&module, &options)?;
    for warning in &outcome.warnings {
        writeln!(io::stderr(), "memopt: warning: {}", warning.message)?;
    }
    Ok(outcome.text(&module).concat())
}
