//! `memopt bisect`: finds the rewrite that breaks a program.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use memopt_driver::bisect::{self, Culprit, Report};
use memopt_driver::terminal;

use crate::files;

/// Find the one rewrite that makes a test fail, in a build that uses `memopt cc` or `cargo memopt`
#[derive(clap::Args)]
#[command(after_help = "Example:
  memopt bisect --build 'make -B CC=\"memopt cc clang\"' --test 'timeout 60 make check'")]
pub struct Args {
    /// A shell command that compiles everything again
    #[arg(long, value_name = "COMMAND")]
    build: OsString,

    /// A shell command that fails with memopt and passes without it
    #[arg(long, value_name = "COMMAND")]
    test: OsString,

    /// Where to save the module that holds the rewrite
    #[arg(short, value_name = "FILE", default_value = "memopt-bisect.ll")]
    output: PathBuf,
}

pub fn run(args: &Args) -> Result<()> {
    let Culprit { report: Report { name, rewrites, last, passes, unseen_link, .. }, module } =
        bisect::search(&args.build, &args.test)?;
    let print = |line: String| writeln!(io::stdout(), "{}", terminal::escape(line.as_bytes()));
    print(format!("The failure starts at rewrite {rewrites} of {name}, {last}"))?;
    files::write(&args.output, &[module])?;
    let quoted = |word: &str| format!("'{}'", word.replace('\'', r"'\''"));
    let flags = format!("-passes={}{}", quoted(&passes), if unseen_link { " -unseen-link" } else { "" });
    let command =
        |limit| format!("<(memopt {flags} -opt-bisect-limit={limit} {})", quoted(&args.output.to_string_lossy()));
    print(format!("To see it: diff {} {}", command(rewrites - 1), command(rewrites)))?;
    Ok(())
}
