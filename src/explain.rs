//! `memopt explain`: gathers modules, from files or by compiling sources, and reports on them.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use memopt_driver::cc::{self, Source, is_source};

use crate::findings::{self, Input};

/// Say why each costly access is still there, and what would remove it
#[derive(clap::Args)]
pub struct Args {
    /// Modules (.ll, .bc or -), C or C++ sources, or a compile_commands.json
    #[arg(required = true, value_name = "FILE")]
    inputs: Vec<PathBuf>,

    #[command(flatten)]
    options: findings::Options,

    /// The clang that compiles sources [default: the database's, or clang-22, or clang]
    #[arg(long, value_name = "PROGRAM")]
    compiler: Option<OsString>,

    /// Flags for the compiler. -g is added, and -O2 if no level is given
    #[arg(last = true, value_name = "FLAGS")]
    flags: Vec<OsString>,
}

pub fn run(args: &Args) -> Result<()> {
    let (mut inputs, mut sources) = (Vec::new(), Vec::new());
    for path in &args.inputs {
        if has_extension(path, "json") {
            sources.extend(cc::read_database(path)?.into_iter().filter(|source| is_source(&source.file)));
        } else if is_source(path) {
            let args = vec!["-c".into(), Path::new(".").join(path).into()];
            sources.push(Source { file: path.clone(), directory: ".".into(), args, ..Source::default() });
        } else {
            ensure!(path.extension() != Some("rs".as_ref()), "for Rust, run `cargo memopt explain` in the package");
            inputs.push(Input::Module(path.clone()));
        }
    }
    ensure!(args.flags.is_empty() || !sources.is_empty(), "there are flags for the compiler, but no source to compile");
    ensure!(!inputs.is_empty() || !sources.is_empty(), "the database has no C or C++ source");
    let fallback = (args.compiler.is_none() && !sources.iter().all(Source::has_clang)).then(find_clang).transpose()?;
    let added = ["-g", "-fstandalone-debug", "-w"].map(OsString::from);
    let flags = [&args.flags[..], &added].concat();
    for mut source in sources {
        if let Some(compiler) = args.compiler.as_deref().or(fallback.filter(|_| !source.has_clang())) {
            source.use_clang(compiler);
        }
        inputs.push(Input::Source { source, flags: flags.clone() });
    }
    findings::report(&args.options, &inputs)
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

fn find_clang() -> Result<&'static OsStr> {
    let runs = |name: &&str| Command::new(name).arg("--version").output().is_ok();
    ["clang-22", "clang"].into_iter().find(runs).map(OsStr::new).context("cannot find clang: name it with `--compiler`")
}
