//! Prints the functions of a `.clif` file without their redundant loads.

use std::io::Write;

use anyhow::{Context, Result, bail};
use cranelift_codegen::settings::FlagsOrIsa;
use cranelift_codegen::verify_function;
use cranelift_reader::{IsaSpec, ParseOptions, parse_test};

fn main() -> Result<()> {
    let [path] = &std::env::args().skip(1).collect::<Vec<_>>()[..] else { bail!("usage: remove_loads FILE.clif") };
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {path}"))?;
    let file = parse_test(text.trim_start_matches('\u{feff}'), ParseOptions::default())
        .with_context(|| format!("cannot parse {path}"))?;
    let flags: FlagsOrIsa = match &file.isa_spec {
        IsaSpec::None(flags) => flags.into(),
        IsaSpec::Some(targets) => targets[0].as_ref().into(),
    };
    for (mut function, _) in file.functions {
        verify_function(&function, flags).with_context(|| format!("{path}: {} is invalid", function.name))?;
        let removed = memopt_clif::remove_redundant_loads(&mut function);
        verify_function(&function, flags).with_context(|| format!("{path}: the pass broke {}", function.name))?;
        writeln!(std::io::stdout(), "; loads removed: {removed}\n{function}")?;
    }
    Ok(())
}
