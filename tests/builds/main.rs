//! Real builds through the `memopt` and `cargo-memopt` executables.

mod bisect;
mod caches;
mod cargo;
mod cargo_profile;
mod codegen;
mod compare;
mod fast_heap;
mod heap;
mod launcher;
mod lto;
mod sanitizers;
mod shim;
mod systems;
mod trace;

use memopt_testkit::shell::Shell;

fn shell(files: &[(&str, &str)]) -> Shell {
    Shell::new(env!("CARGO_BIN_EXE_memopt"), files)
}
