//! Runs a transformation of LLVM IR inside real builds: [`cc`] for clang, [`cargo`] for Rust, and [`bitcode`] for
//! single files. The transformation is a callback from text to text, so this crate knows nothing of the optimizer.
//!
//! This crate is a part of the `memopt` command, and has no public API.

#![doc(hidden)]

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::{env, fs};

use anyhow::{Context, Result};

pub mod bisect;
pub mod bitcode;
mod bitstream;
pub mod cargo;
pub mod cc;
pub mod compare;
pub mod heap;
mod interrupt;
pub mod llvm;
pub mod output;
mod process;
pub mod shim;
mod stand_in;
pub mod terminal;
mod tools;
mod words;

/// Names the profile to optimize with.
pub const PROFILE_VARIABLE: &str = "MEMOPT_USE_PROFILE";

/// What memopt calls itself in the objects that it has optimized. Its version follows.
pub const MARK: &str = "memopt version ";

/// Takes a module's text and returns the new text. It must keep to one thread: the build decides how many run.
pub type Transform<'a> = &'a (dyn Fn(Vec<u8>) -> Result<Vec<u8>> + Sync);

/// Whether a failure of memopt's own stops a build. Otherwise the code stays as the compiler made it, with a warning.
pub fn is_strict() -> bool {
    env::var_os("MEMOPT_STRICT").is_some_and(|value| !value.is_empty() && value != "0")
}

/// The variables of the environment whose names are accepted, in the order of their names.
fn variables(accepts: impl Fn(&[u8]) -> bool) -> Vec<(OsString, OsString)> {
    let mut variables: Vec<_> = env::vars_os().filter(|(name, _)| accepts(name.as_encoded_bytes())).collect();
    variables.sort();
    variables
}

/// Only the programs that memopt builds read `MEMOPT_PROFILE_*`.
fn is_setting(name: &[u8]) -> bool {
    let is_word = name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
    is_word && name.starts_with(b"MEMOPT_") && !name.starts_with(b"MEMOPT_PROFILE_")
}

/// A word that changes with the running executable and with its settings, for build caches to key on.
pub fn fingerprint() -> Result<String> {
    let executable = env::current_exe().and_then(fs::read).context("cannot read memopt's own executable")?;
    let profile = env::var_os(PROFILE_VARIABLE).and_then(|path| fs::read(path).ok());
    let mut hasher = DefaultHasher::new();
    (executable, variables(is_setting), profile).hash(&mut hasher);
    Ok(format!("{}-{:016x}", env!("CARGO_PKG_VERSION"), hasher.finish()))
}
