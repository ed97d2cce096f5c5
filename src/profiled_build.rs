//! Instruments each module of a build.

use anyhow::Result;
use memopt_ir::Module;

use crate::{failure, in_build};

pub fn instrument(source: Vec<u8>) -> Result<Vec<u8>> {
    // The build tool decides how many jobs run at once.
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    let instrumented =
        failure::catch(|| Ok(one_thread.install(|| memopt_explain::instrument(&Module::parse(&source)?))?));
    instrumented.or_else(|error| in_build::leave(source, error))
}
