//! A pass that moves invariant loads out of loops. Every condition is a question to memopt.
//!
//! ```text
//! cargo run -p memopt-opt --example hoist_loads < input.ll
//! ```

use std::error::Error;
use std::io::{self, Read, Write};

use memopt_ir::{Block, Module, Op, Value};
use memopt_opt::{Clobber, Editor, Options};

fn hoist_loads(f: &mut Editor) {
    let insts = f.dominators().rpo().iter().flat_map(|&block| f.insts(block));
    let loads: Vec<Value> = insts.filter(|&inst| f.op(inst) == Op::Load).collect();
    for load in loads {
        if let Some(preheader) = destination(f, load)
            && f.permit("loads hoisted", load)
        {
            f.hoist(load, preheader);
        }
    }
}

/// The preheader of the load's innermost loop, if the load gives the same result there and cannot newly fault.
fn destination(f: &mut Editor, load: Value) -> Option<Block> {
    let inner = f.loops().innermost(f.block_of(load))?;
    let preheader = f.preheader(inner)?;
    let last_written_in = match f.clobber(load)? {
        Clobber::Entry => f.entry(),
        Clobber::Instruction(writer) => f.block_of(writer),
        Clobber::Merge(block) => block,
    };
    let is_legal = f.is_simple_access(load)
        && f.is_available(f.operand(load, 0), f.terminator(preheader))
        && !f.loops().contains(inner, last_written_in)
        && f.must_execute(preheader, load);
    is_legal.then_some(preheader)
}

/// Runs the pass, and no other, on a module's text.
pub(crate) fn optimize(source: &[u8]) -> Result<Vec<u8>, Box<dyn Error>> {
    let mut options = Options::default();
    options.pipeline = "".parse()?;
    options.pipeline.push("hoist-loads", hoist_loads);
    options.strict = true;
    let module = Module::parse(source)?;
    Ok(memopt_opt::optimize(&module, &options)?.text(&module).concat())
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut source = Vec::new();
    io::stdin().read_to_end(&mut source)?;
    Ok(io::stdout().write_all(&optimize(&source)?)?)
}
