//! `memopt profile`: instruments a module, or merges profiles. The other commands read theirs here too.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use memopt_driver::{bitcode, terminal};
use memopt_explain::{Profile, Weighted};
use memopt_ir::Module;

use crate::{diagnostic, files};

/// Instrument a module, so that running it writes a profile for `memopt explain --profile`
///
/// When the program exits, it adds its counts to memopt.profile, or to the file that MEMOPT_PROFILE_FILE names. For a
/// whole build, use `memopt cc --profile` or `cargo memopt profile`.
#[derive(clap::Args)]
pub struct Args {
    /// The module, or with --merge the profiles
    #[arg(required = true, value_name = "FILE")]
    inputs: Vec<PathBuf>,

    /// Where to write the result
    #[arg(short, value_name = "FILE", default_value = "-")]
    output: PathBuf,

    /// Sum profiles into one
    #[arg(long, requires = "output")]
    merge: bool,
}

pub fn run(args: &Args) -> Result<()> {
    if args.merge {
        return files::write(&args.output, &[read_profiles(&args.inputs)?.to_bytes()]);
    }
    let [input] = &args.inputs[..] else { bail!("name one module, or add `--merge` if these are profiles") };
    let (source, origin) =
        bitcode::to_text(files::read(input)?).with_context(|| format!("cannot read {}", input.display()))?;
    let text = Module::parse(&source).and_then(|module| memopt_explain::instrument(&module));
    let text = [text.map_err(|error| diagnostic::at(input, &source, error.offset(), error))?];
    match bitcode::for_path(&args.output, &text, origin)? {
        Some(bitcode) => files::write(&args.output, &[bitcode]),
        None => files::write(&args.output, &text),
    }
}

pub fn read_profiles(paths: &[PathBuf]) -> Result<Profile> {
    let mut profile = Profile::default();
    for path in paths {
        let name = path.display();
        for torn in profile.add(&files::read(path)?).with_context(|| format!("cannot use {name}"))? {
            let (length, offset) = (torn.len(), torn.start);
            terminal::say(format_args!(
                "memopt: warning: {name}: skipped {length} bytes at offset {offset}: not a whole record"
            ));
        }
    }
    Ok(profile)
}

/// A module with the branch weights of some profiles, and a warning if it has changed since.
pub fn weigh(profiles: &[PathBuf], name: &Path, module: &Module<'_>) -> Result<Weighted> {
    let weighted = read_profiles(profiles)?.weigh(module);
    let weighted = weighted.map_err(|error| diagnostic::at(name, module.source(), error.offset(), error))?;
    if weighted.changed > 0 {
        let (name, changed) = (name.display(), weighted.changed);
        terminal::say(format_args!(
            "memopt: warning: {name}: the profile is of other code for {changed} of its functions"
        ));
    }
    Ok(weighted)
}
