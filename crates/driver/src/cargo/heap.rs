//! The fast heap in a link of rustc's.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::Result;
use bstr::ByteSlice;
use object::{Object, ObjectSection, ObjectSymbol};

use crate::heap::{Obstacle, Runtime, Survey};
use crate::process::{self, Scratch};
use crate::words;

/// The default global allocator's function for a release. A program with its own never refers to it.
const DEFAULT_RELEASE: &str = "__rdl_dealloc";

/// `None` if the link cannot have it. The user has then been told why.
pub fn runtime(linker: &Path, args: &[OsString], scratch: &Scratch) -> Result<Option<Runtime>> {
    let mut survey = Survey::of(&linker_command(linker, args));
    let mut own_objects = args.iter().filter(|arg| arg.as_encoded_bytes().ends_with(b".rcgu.o"));
    if !own_objects.any(|object| shows_default_allocator(object.as_ref()) == Some(true)) {
        let is_dynamic = args.iter().any(|arg| names_shared_std(arg.as_encoded_bytes()));
        survey.obstacle.get_or_insert(if is_dynamic { Obstacle::SharedRustLibrary } else { Obstacle::GlobalAllocator });
    }
    Runtime::new(survey, scratch)
}

/// The linker's own arguments. rustc usually runs a C compiler instead, which adds libraries and their folders.
fn linker_command(linker: &Path, args: &[OsString]) -> Vec<OsString> {
    let mut compiler = Command::new(linker);
    compiler.arg("-###").args(args).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
    let plan = process::run(&mut compiler).map(|output| output.stderr).unwrap_or_default();
    let job = plan.lines().rfind(|line| line.starts_with(b" ") && line.contains_str("--eh-frame-hdr"));
    job.map_or_else(|| args.to_vec(), |line| words::split(line).split_off(1))
}

fn names_shared_std(arg: &[u8]) -> bool {
    arg.starts_with(b"-lstd-") || arg.contains_str("/libstd-") && arg.ends_with(b".so")
}

/// It is called or, if LTO has inlined it, the standard library's debug information still has its name.
fn shows_default_allocator(path: &Path) -> Option<bool> {
    let bytes = fs::read(path).ok()?;
    let object = object::File::parse(&*bytes).ok()?;
    let mut called = object.symbols().filter(|symbol| symbol.is_undefined()).filter_map(|symbol| symbol.name().ok());
    if called.any(|name| name.ends_with(DEFAULT_RELEASE)) {
        return Some(true);
    }
    Some(object.section_by_name(".debug_str")?.data().ok()?.contains_str(DEFAULT_RELEASE))
}
