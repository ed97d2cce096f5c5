//! `MEMOPT_HEAP=fast`: links the runtime of `memopt-heap` into executables.
//!
//! Only a link knows whether it makes an executable, and whether that has an allocator of its own. So objects and
//! libraries are the same with the switch and without, and only the modules that a link itself compiles are told of the
//! runtime's cache.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;

pub(crate) use self::survey::{Obstacle, Survey, may_load_allocator};
use crate::cc::link::escaped_for_make;
use crate::process::{self, Scratch};
use crate::terminal;

mod survey;
mod symbols;

/// Whether the user asks for the fast heap.
pub fn is_wanted() -> Result<bool> {
    match env::var_os("MEMOPT_HEAP").unwrap_or_default() {
        name if name == "fast" => Ok(true),
        name if name == "system" || name.is_empty() => Ok(false),
        name => bail!("bad MEMOPT_HEAP: `{}` is not known. The choices are `system` and `fast`", name.display()),
    }
}

/// Whether code that is generated with these options of LLVM's can reach the runtime's cache, which is in real TLS.
pub(crate) fn can_reach_cache(llvm_flags: &[impl AsRef<OsStr>]) -> bool {
    !llvm_flags.iter().any(|flag| flag.as_ref().as_bytes().contains_str("-emulated-tls"))
}

/// Tells the user that a product goes without the fast heap.
pub(crate) fn step_aside(product: &Path, obstacle: &Obstacle) {
    let name = product.file_name().unwrap_or_default().display();
    terminal::say(format_args!("memopt: note: {name} goes without the fast heap, because {obstacle}"));
}

/// The runtime's objects for one link.
pub(crate) struct Runtime {
    objects: Vec<PathBuf>,
    survey: Survey,
}

impl Runtime {
    /// `None` if the link cannot have the runtime. The user has then been told why.
    pub fn new(survey: Survey, scratch: &Scratch) -> Result<Option<Self>> {
        // The link that takes in its output will decide.
        if survey.is_partial {
            return Ok(None);
        }
        if let Some(obstacle) = &survey.obstacle {
            step_aside(&survey.output, obstacle);
            return Ok(None);
        }
        let write = |name: &str, object: &[u8]| {
            let path = scratch.path().join(name);
            fs::write(&path, object).context("cannot write the fast heap's runtime").map(|()| path)
        };
        let mut objects = vec![write("memopt-malloc.o", memopt_heap::MALLOC)?];
        if !survey.has_own_wrapper {
            objects.push(write("memopt-wrappers.o", memopt_heap::WRAPPERS)?);
        }
        if survey.has_cpp_library {
            objects.push(write("memopt-operators.o", memopt_heap::OPERATORS)?);
        }
        Ok(Some(Self { objects, survey }))
    }

    /// A linker's arguments with the runtime. It comes first, so that no library supplies what it defines.
    pub fn added_to(&self, args: &[OsString]) -> Vec<OsString> {
        self.objects.iter().map(OsString::from).chain(args.iter().cloned()).collect()
    }

    pub fn has_object(&self, path: &OsStr) -> bool {
        self.objects.iter().any(|object| object == path)
    }

    /// Runs a link that has the runtime or, if that fails, the usual one, whose errors are the user's own.
    pub fn link(&self, mut with: Command, usual: impl FnOnce() -> Result<ExitStatus>) -> Result<ExitStatus> {
        let linked = process::run(with.stdout(Stdio::piped()).stderr(Stdio::piped()))?;
        if linked.status.success() {
            io::stdout().write_all(&linked.stdout)?;
            io::stderr().write_all(&linked.stderr)?;
            return Ok(linked.status);
        }
        let status = usual()?;
        if status.success() {
            let complaint = linked.stderr.lines().next().unwrap_or_default().to_str_lossy().into_owned();
            step_aside(&self.survey.output, &Obstacle::LinkFails(complaint));
        }
        Ok(status)
    }

    /// Makes the link depend on memopt, and not on temporary objects, for which a build would link again for ever.
    pub fn mend_dependency_file(&self) -> Result<()> {
        let Some(file) = self.survey.dependency_file.as_ref().filter(|file| file.is_file()) else { return Ok(()) };
        let memopt = escaped_for_make(env::current_exe()?.as_os_str().as_bytes());
        let mut text = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
        for object in self.objects.iter().map(|object| object.as_os_str().as_bytes()) {
            // Only some linkers escape names.
            text = text.replace(escaped_for_make(object), &memopt).replace(object, &memopt);
        }
        fs::write(file, text).with_context(|| format!("cannot write {}", file.display()))
    }
}
