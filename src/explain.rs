//! `memopt explain`: gathers modules, from files or by compiling sources, and reports on them.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use memopt_driver::cc::Source;

use crate::findings::{self, Input};

const SOURCE_EXTENSIONS: [&str; 10] = ["c", "i", "cc", "cp", "cpp", "cxx", "c++", "C", "ii", "m"];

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
        if path.extension().is_some_and(|extension| extension == "json") {
            sources.extend(Source::from_database(path)?.into_iter().filter(|source| is_source(&source.file)));
        } else if is_source(path) {
            let (file, compiler) = (path.clone(), OsString::new());
            sources.push(Source {
                args: vec!["-c".into(), Path::new(".").join(path).into()],
                file,
                directory: ".".into(),
                compiler,
            });
        } else {
            ensure!(path.extension() != Some("rs".as_ref()), "for Rust, run `cargo memopt explain` in the package");
            inputs.push(Input::Module(path.clone()));
        }
    }
    ensure!(args.flags.is_empty() || !sources.is_empty(), "there are flags for the compiler, but no source to compile");
    ensure!(!inputs.is_empty() || !sources.is_empty(), "the database has no C or C++ source");
    let is_clang = |source: &Source| {
        Path::new(&source.compiler).file_name().is_some_and(|name| name.to_string_lossy().contains("clang"))
    };
    let fallback = (args.compiler.is_none() && !sources.iter().all(is_clang)).then(find_clang).transpose()?;
    for mut source in sources {
        if let Some(compiler) = args.compiler.as_deref().or(fallback.filter(|_| !is_clang(&source))) {
            source.compiler = compiler.to_owned();
        }
        // Options go first, in case the command has a `--`.
        let end = source.args.iter().position(|arg| arg == "--").unwrap_or(source.args.len());
        let added = ["-g", "-fstandalone-debug", "-w"].map(OsString::from);
        source.args.splice(end..end, args.flags.iter().cloned().chain(added));
        // Any level that is given comes later, and so counts.
        source.args.insert(0, "-O2".into());
        inputs.push(Input::Source(source));
    }
    findings::report(&args.options, &inputs)
}

fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|extension| SOURCE_EXTENSIONS.iter().any(|known| extension == *known))
}

fn find_clang() -> Result<&'static OsStr> {
    let runs = |name: &&str| Command::new(name).arg("--version").output().is_ok();
    ["clang-22", "clang"].into_iter().find(runs).map(OsStr::new).context("cannot find clang: name it with `--compiler`")
}
