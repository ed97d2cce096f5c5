//! `memopt cc`: the compiler launcher.

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail};
use memopt_driver::Transform;
use memopt_driver::cc::{Allocator, Launcher, LinkTime, Place};
use memopt_driver::compare::Step;
use memopt_driver::shim::Filter;
use memopt_opt::allocator;

use crate::in_build::{self, Next};
use crate::profiled_build;

/// The names by which the shim asks for a transformation.
const OPTIMIZE: &str = "optimize";
const INSTRUMENT: &str = "instrument";

/// Compile C or C++ with clang and memopt, as in CC="memopt cc clang"
#[derive(clap::Args)]
pub struct Args {
    /// Print what identifies this memopt, its settings and the compiler, for a build cache
    #[arg(long)]
    fingerprint: bool,

    /// Instrument the code for `memopt explain --profile`, instead of optimizing it
    #[arg(long)]
    profile: bool,

    /// The compiler and its arguments
    #[arg(required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let (compiler, flags) = args.command.split_first().context("no compiler is given")?;
    if args.fingerprint {
        writeln!(
            io::stdout(),
            "memopt {}{}",
            memopt_driver::fingerprint()?,
            if args.profile { " profile" } else { "" }
        )?;
        let status = Command::new(compiler).arg("--version").status();
        let status = status.with_context(|| format!("cannot run `{}`", compiler.display()))?;
        return Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE });
    }
    if let Some(step) = Step::current() {
        step.enter(compiler, flags)?;
    }
    if args.profile {
        // `memopt explain` looks for the functions of each file in a profile, so LTO objects are instrumented at once.
        let transform = &profiled_build::instrument;
        return Launcher {
            transform,
            early_transform: transform,
            name: INSTRUMENT,
            place: Place::After,
            link_time: None,
        }
        .run(&args.command);
    }
    let place = match env::var_os("MEMOPT_PLACE").filter(|name| !name.is_empty()) {
        Some(name) => name.to_string_lossy().parse::<Place>().context("bad MEMOPT_PLACE")?,
        None => Place::default(),
    };
    let launcher = Launcher {
        transform: &|module| in_build::optimize(module, Next::CodeGeneration),
        early_transform: &|module| in_build::optimize(module, Next::Optimization),
        name: OPTIMIZE,
        place,
        link_time: link_time(place)?,
    };
    launcher.run(&args.command)
}

/// Does the shim's work on one module.
pub fn filter(filter: &Filter) -> Result<ExitCode> {
    filter.run(&|module| {
        let name = in_build::name_of(&module);
        let transformed = if filter.name == INSTRUMENT {
            profiled_build::instrument(module)
        } else {
            in_build::optimize(module, Next::CodeGeneration)
        };
        transformed.with_context(|| format!("cannot optimize {name}"))
    })
}

/// What is done to LTO objects, unless they are optimized when they are compiled.
fn link_time(place: Place) -> Result<Option<LinkTime<'static>>> {
    let waits_for_link = match env::var_os("MEMOPT_LTO").filter(|name| !name.is_empty()) {
        Some(name) if name == "compile" => false,
        Some(name) if name != "link" => bail!("bad MEMOPT_LTO: the choices are `link` and `compile`"),
        _ => place != Place::Before,
    };
    Ok(waits_for_link.then(|| LinkTime {
        // The profile is of each file's code, and its weights stay in the code through LTO.
        prepare: in_build::profile_file().map(|_| &in_build::apply_profile as Transform<'_>),
        resolved: &optimize_resolved,
        unresolved: &|module| in_build::rewrite(module, in_build::options(Next::Optimization)?),
        allocator: Allocator {
            functions: || allocator::replaceable_functions().collect(),
            inspectors: &allocator::INSPECTORS,
            system_mark: allocator::SYSTEM_ALLOCATOR,
            loaded_mark: allocator::LOADED_ALLOCATOR,
        },
    }))
}

/// It is not `whole_program`: a function that LTO leaves external may still be replaced when the program is loaded.
fn optimize_resolved(module: Vec<u8>) -> Result<Vec<u8>> {
    let mut options = in_build::options(Next::CodeGeneration)?;
    options.unseen_link = false;
    in_build::rewrite(module, options)
}
