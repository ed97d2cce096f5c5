//! Runs the transformation in a link that has bitcode among its inputs.
//!
//! The link that writes the output always sees the user's own symbols in the user's own order, so it is the linker
//! that resolves them, exactly as it would without memopt. Only the machine code that LTO yields is replaced, through
//! lld's interface for distributed ThinLTO. There are three routes:
//!
//! - **Whole program.** A first link stops after LLVM's LTO passes and gives the merged module, from which one object
//!   is made. The second link gets copies of the inputs that are marked as ThinLTO's. It asks for an object for each,
//!   and is given that one and empty ones.
//! - **ThinLTO.** Each job that the link asks for is run here, with the transformation before its code generation.
//! - **One by one.** The link gets transformed copies of its inputs. Any linker can do this.

use std::fmt;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::Path;
use std::process::{ExitStatus, Output, Stdio};
use std::sync::Mutex;
use std::{fs, panic, thread};

use anyhow::{Context, Error, Result, ensure};
use bstr::ByteSlice;

pub use self::allocator::Allocator;
use self::backend::Backend;
pub(crate) use self::inputs::escaped_for_make;
use self::inputs::{Inputs, Module};
use self::options::{Options, Product, Reach};
use super::job::Job;
use crate::bitstream::Summary;
use crate::heap::{self, Runtime};
use crate::process::{self, Scratch};
use crate::{Transform, bitcode, terminal, words};

mod allocator;
mod archive;
mod backend;
mod distributor;
mod inputs;
pub(crate) mod options;

/// What a build does to the code of LTO objects, whose transformation waits for the link.
#[derive(Clone, Copy)]
pub struct LinkTime<'a> {
    /// For each file as it is compiled. Without it, clang alone compiles the file.
    pub prepare: Option<Transform<'a>>,
    /// For a module in which LTO has settled which definition each name stands for.
    pub resolved: Transform<'a>,
    /// For a module whose external functions a linker may yet replace, as `--wrap` does.
    pub unresolved: Transform<'a>,
    /// What the modules of a link are told of its other inputs.
    pub allocator: Allocator<'a>,
}

/// Whether LTO objects for this target wait for the link. Other systems' linkers have other command lines.
pub fn supports(triple: &str) -> bool {
    triple.contains("-linux")
}

/// Marks an error of the transformation's own, such as a bad setting, which no other way of linking mends.
#[derive(Debug)]
struct Rejected;

impl fmt::Display for Rejected {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("cannot optimize at link time")
    }
}

pub struct Link<'a> {
    /// The job, without response files.
    job: Job,
    options: Options,
    inputs: Inputs,
    /// Where clang is installed.
    clang_folder: &'a Path,
    link_time: LinkTime<'a>,
    fast_heap: Option<&'a Runtime>,
}

impl<'a> Link<'a> {
    /// Whether it is a job of the linker's. Clang passes this flag in every link for Linux.
    pub fn is_link(job: &Job) -> bool {
        !job.is_clang() && job.has(&["--eh-frame-hdr"])
    }

    /// Recognizes a link that has bitcode to transform.
    pub fn new(planned: &Job, clang_folder: &'a Path, link_time: LinkTime<'a>) -> Option<Self> {
        // A pipe can be read only once.
        if !Self::is_link(planned) || planned.args.iter().any(|arg| words::names_stream(arg)) {
            return None;
        }
        let job = Job { program: planned.program.clone(), args: words::expand_response_files(&planned.args) };
        let options = Options::read(&job.args);
        if options.reach == Reach::Nothing {
            return None;
        }
        let inputs = Inputs::read(&options);
        let is_supported = inputs.modules().any(|module| supports(&module.triple));
        is_supported.then_some(Self { job, options, inputs, clang_folder, link_time, fast_heap: None })
    }

    /// For a job that has the fast heap's runtime among its inputs.
    pub fn with_fast_heap(self, runtime: &'a Runtime) -> Self {
        Self { fast_heap: Some(runtime), ..self }
    }

    /// Links with the transformation, or else as usual. A link that fails both ways fails in the linker's own words.
    pub fn run(&self, scratch: &Scratch, link_as_usual: impl FnOnce() -> Result<ExitStatus>) -> Result<ExitStatus> {
        let error = match self.transform_and_link(scratch) {
            Ok(Some(linked)) => {
                io::stdout().write_all(&linked.stdout)?;
                io::stderr().write_all(&linked.stderr)?;
                return Ok(linked.status);
            }
            Ok(None) => return link_as_usual(),
            Err(error) if error.is::<Rejected>() => return Err(error),
            Err(error) => error,
        };
        let status = link_as_usual()?;
        if status.success() {
            leave(self.options.output.display(), error)?;
        }
        Ok(status)
    }

    /// `None` if the link turns out to use none of its bitcode.
    fn transform_and_link(&self, scratch: &Scratch) -> Result<Option<Output>> {
        let lld_version = backend::lld_version(&self.job.program);
        let backend = lld_version.and_then(|version| Backend::find(version, self.clang_folder, &self.options));
        let is_full = |module: &Module| matches!(module.summary, Summary::Full(_));
        let has_thin = self.inputs.modules().any(|module| module.summary == Summary::Thin);
        let mut linked = match &backend {
            Some(backend) if self.inputs.modules().all(is_full) => match self.whole_program(backend, scratch)? {
                Some(linked) => linked,
                None => return Ok(None),
            },
            Some(backend) if has_thin && backend.runs_thin_jobs() && self.inputs.have_ascii_names() => {
                self.thin(backend, scratch)?
            }
            _ => self.one_by_one(scratch)?,
        };
        ensure!(linked.status.success(), "it links only without memopt: {}", first_line(&linked.stderr));
        self.inputs.restore_names(&mut linked, &self.options, lld_version.is_some(), scratch)?;
        Ok(Some(linked))
    }

    fn whole_program(&self, backend: &Backend<'_>, scratch: &Scratch) -> Result<Option<Output>> {
        let merged = scratch.path().join("merged.bc");
        let first = self.job.clone().with(["--lto-emit-llvm", "--lto-partitions=1", "--trace", "-o"]).with([&merged]);
        let first = first.with(["-mllvm", "-preserve-bc-uselistorder"]);
        let first = capture(&first, Stdio::null(), scratch)?;
        ensure!(first.status.success(), "the linker gives no module: {}", first_line(&first.stderr));
        if !self.inputs.include_all_bitcode_of(&first.stdout, &self.options) {
            return self.one_by_one(scratch).map(Some);
        }
        let Ok(merged) = fs::read(merged) else { return Ok(None) };
        let object = scratch.path().join("merged.o");
        let mut text = backend.disassemble(&merged)?;
        if heap::may_load_allocator(&self.options) {
            allocator::mark(&mut text, self.link_time.allocator.loaded_mark);
        }
        let text = self.transform_linked(text)?;
        backend.generate_code(&text, 0, &object)?;

        let job = self.inputs.substitute(&self.job, scratch, |member| Ok(member.marked_as_thin()))?;
        // The cache would take the whole program's object for that of one module.
        let job = job.with(["--thinlto-cache-dir="]);
        let mut second = distributor::link(job, scratch, |request| {
            let (chosen, others) = request.jobs.split_first().context("the linker asks for no object")?;
            fs::copy(&object, chosen.output()?)?;
            others.iter().try_for_each(|job| Ok(fs::write(job.output()?, [])?))
        })?;
        // Both links warn of symbols, and only the first of what LLVM's passes find.
        let said: Vec<_> = self.inputs.with_own_names(&second.stderr, scratch);
        let unsaid = first.stderr.lines_with_terminator().filter(|line| !said.contains_str(line));
        second.stderr = bstr::concat(unsaid.chain([&backend.take_messages()[..], &said]));
        Ok(Some(second))
    }

    /// Modules for full LTO may be mixed in. The linker keeps those to itself, so they are transformed beforehand.
    fn thin(&self, backend: &Backend<'_>, scratch: &Scratch) -> Result<Output> {
        let mut job = self.with_transformed_inputs(scratch, |module| module.summary != Summary::Thin)?;
        let allocator = self.link_time.allocator;
        // The fast heap only stands in for the system's allocator.
        let mut users_job = self.job.clone();
        users_job.args.retain(|arg| !self.fast_heap.is_some_and(|runtime| runtime.has_object(arg)));
        let has_system_allocator =
            !heap::may_load_allocator(&self.options) && allocator.is_from_system(&users_job, scratch)?;
        if self.options.has_cache {
            // LLVM's options are a part of the cache's key, and this one only narrows what a debugging dump shows.
            let (fingerprint, has_fast_heap) = (crate::fingerprint()?, self.fast_heap.is_some());
            let key = format!("-filter-print-funcs=memopt-{fingerprint}-{has_system_allocator}-{has_fast_heap}");
            job = job.with(["-mllvm".to_owned(), key]);
        }
        let mut linked = distributor::link(job, scratch, |request| {
            in_parallel(&request.jobs, self.options.threads, |job| {
                let mut text = backend.import_and_optimize(&request.common.args, job)?;
                if has_system_allocator {
                    allocator::mark(&mut text, allocator.system_mark);
                }
                let text = self.transform_linked(text)?;
                backend.generate_code(&text, job.task()?, job.output()?)
            })
        })?;
        linked.stderr.splice(..0, backend.take_messages());
        Ok(linked)
    }

    fn one_by_one(&self, scratch: &Scratch) -> Result<Output> {
        capture(&self.with_transformed_inputs(scratch, |_| true)?, Stdio::inherit(), scratch)
    }

    fn with_transformed_inputs(&self, scratch: &Scratch, is_chosen: impl Fn(&Module) -> bool) -> Result<Job> {
        let clang = self.clang_folder.join("clang");
        self.inputs.substitute(&self.job, scratch, |member| {
            let Some(module) = member.lone_module().filter(|module| is_chosen(module)) else { return Ok(None) };
            let transformed = backend::to_text(&clang, module, &member.bytes).and_then(|mut text| {
                bitcode::strip_summary(&mut text);
                backend::to_bitcode(&clang, module, &(self.link_time.unresolved)(text).context(Rejected)?)
            });
            match transformed {
                Err(error) if !error.is::<Rejected>() => leave(member.name.as_bstr(), error).map(|()| None),
                other => other.map(Some),
            }
        })
    }

    fn transform_linked(&self, mut text: Vec<u8>) -> Result<Vec<u8>> {
        bitcode::strip_summary(&mut text);
        bitcode::disable_assembly_use_orders(&mut text);
        if self.fast_heap.is_some() && heap::can_reach_cache(&self.options.llvm_flags) {
            text.extend(memopt_heap::CACHE.as_bytes());
        }
        let is_linked_again = self.options.product == Product::Relocatable;
        let transform = if is_linked_again { self.link_time.unresolved } else { self.link_time.resolved };
        transform(text).context(Rejected)
    }
}

/// Warns that something goes without the transformation, or fails if the build is strict.
fn leave(name: impl fmt::Display, error: Error) -> Result<()> {
    if crate::is_strict() {
        return Err(error.context(format!("cannot optimize {name}")));
    }
    terminal::say(format_args!("memopt: warning: {name} is left as it was: {error:#}"));
    Ok(())
}

/// Runs a link and holds back what it prints, which must not be shown if the link is done again.
fn capture(job: &Job, input: Stdio, scratch: &Scratch) -> Result<Output> {
    process::run(job.command(scratch)?.stdin(input).stdout(Stdio::piped()).stderr(Stdio::piped()))
}

fn first_line(messages: &[u8]) -> &bstr::BStr {
    messages.lines().next().unwrap_or_default().as_bstr()
}

fn in_parallel<T: Sync>(items: &[T], threads: NonZeroUsize, work: impl Fn(&T) -> Result<()> + Sync) -> Result<()> {
    let queue = Mutex::new(items.iter());
    let next = || queue.lock().expect("taking an item cannot panic").next();
    let drain = || std::iter::from_fn(next).try_for_each(&work);
    thread::scope(|scope| {
        let others: Vec<_> = (1..threads.get().min(items.len())).map(|_| scope.spawn(drain)).collect();
        drain()?;
        others.into_iter().try_for_each(|thread| thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
    })
}
