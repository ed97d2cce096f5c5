//! A module is refused with a place and a cause, or else optimized to one that is accepted in turn.

#![no_main]

use std::num::NonZeroUsize;

use memopt_ir::{Error, Module};
use memopt_opt::Options;

fn optimize(source: &[u8], passes: &str) -> Result<Vec<u8>, Error> {
    let mut options = Options::default();
    options.pipeline = passes.parse().expect("a known pipeline");
    (options.threads, options.strict, options.verify_each) = (Some(NonZeroUsize::MIN), true, true);
    let module = Module::parse(source)?;
    Ok(memopt_opt::optimize(&module, &options)?.text(&module).concat())
}

libfuzzer_sys::fuzz_target!(|source: &[u8]| {
    match optimize(source, "") {
        Ok(_) => {
            let output = optimize(source, "default").expect("what is read can be optimized");
            optimize(&output, "").expect("what is written can be read");
        }
        Err(error) => assert!(error.offset() <= source.len() && !error.to_string().is_empty()),
    }
});
