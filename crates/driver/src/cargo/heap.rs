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

/// The fast heap for one executable.
pub struct FastHeap {
    pub runtime: Runtime,
    /// What to add to each module of the linked crate.
    pub declarations: String,
}

/// How an object shows that the global allocator is the default one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    /// LTO has inlined it, and only the standard library's debug information still has its name.
    Inlined,
    /// It is called.
    Called,
}

impl FastHeap {
    /// `None` if the link cannot have it. The user has then been told why.
    pub fn new(linker: &Path, args: &[OsString], scratch: &Scratch) -> Result<Option<Self>> {
        let mut survey = Survey::of(&linker_command(linker, args));
        let inputs = || args.iter().map(Path::new);
        let own_objects = inputs().filter(|input| input.as_os_str().as_encoded_bytes().ends_with(b".rcgu.o"));
        let evidence = own_objects.filter_map(evidence_in).max();
        if evidence.is_none() {
            let is_dynamic = args.iter().any(|arg| names_shared_std(arg.as_encoded_bytes()));
            survey.obstacle.get_or_insert(if is_dynamic {
                Obstacle::SharedRustLibrary
            } else {
                Obstacle::GlobalAllocator
            });
        }
        let mut declarations = memopt_heap::CACHE.to_owned();
        if evidence == Some(Evidence::Called) {
            declarations += memopt_heap::RUST_USES_MALLOC;
        }
        Ok(Runtime::new(survey, scratch)?.map(|runtime| Self { runtime, declarations }))
    }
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

fn evidence_in(path: &Path) -> Option<Evidence> {
    let bytes = fs::read(path).ok()?;
    let object = object::File::parse(&*bytes).ok()?;
    let mut called = object.symbols().filter(|symbol| symbol.is_undefined()).filter_map(|symbol| symbol.name().ok());
    if called.any(|name| name.ends_with(DEFAULT_RELEASE)) {
        return Some(Evidence::Called);
    }
    let names = object.section_by_name(".debug_str")?.data().ok()?;
    names.contains_str(DEFAULT_RELEASE).then_some(Evidence::Inlined)
}
