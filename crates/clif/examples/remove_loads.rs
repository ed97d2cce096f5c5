//! Prints the functions of a `.clif` file without their redundant loads.

use std::io::Write;

use anyhow::{Context, Result, bail};
use cranelift_codegen::settings::{self, Flags};
use cranelift_codegen::verify_function;

fn main() -> Result<()> {
    let [path] = &std::env::args().skip(1).collect::<Vec<_>>()[..] else { bail!("usage: remove_loads FILE.clif") };
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {path}"))?;
    let functions = cranelift_reader::parse_functions(text.trim_start_matches('\u{feff}'));
    let flags = Flags::new(settings::builder());
    for mut function in functions.with_context(|| format!("cannot parse {path}"))? {
        verify_function(&function, &flags).with_context(|| format!("{path}: {} is invalid", function.name))?;
        let removed = memopt_clif::remove_redundant_loads(&mut function);
        verify_function(&function, &flags).with_context(|| format!("{path}: the pass broke {}", function.name))?;
        writeln!(std::io::stdout(), "; loads removed: {removed}\n{function}")?;
    }
    Ok(())
}
