//! `memopt mir`: merges identical tails in machine IR, between two runs of llc.

use std::path::PathBuf;

use anyhow::Result;

use crate::{diagnostic, files};

/// Merge identical tails in machine IR for x86-64 or AArch64, keeping memory operands
#[derive(clap::Args)]
#[command(after_help = "Example:
  llc -O2 -relocation-model=pic -stop-after=block-placement in.ll -o in.mir
  memopt mir in.mir -o out.mir
  llc -O2 -relocation-model=pic -start-after=block-placement -filetype=obj out.mir -o out.o")]
pub struct Args {
    /// The MIR file, or - for standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// Where to write the result
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    /// Print how many tails were merged and how many functions were left alone
    #[arg(long)]
    stats: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let source = files::read(&args.input)?;
    let merged = memopt_mir::merge_tails(&source)
        .map_err(|error| diagnostic::at(&args.input, &source, error.offset, error.message))?;
    files::write(&args.output, &[merged.text])?;
    if args.stats {
        let memopt_mir::Statistics { tails_merged, functions, functions_skipped, .. } = merged.statistics;
        eprintln!("tails merged: {tails_merged}\nfunctions: {functions}\nfunctions left alone: {functions_skipped}");
    }
    Ok(())
}
