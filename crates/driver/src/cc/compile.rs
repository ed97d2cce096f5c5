//! Splits one `clang -cc1` job into a front half that emits IR and a back half that finishes from IR.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::iter;
use std::path::Path;
use std::process::{Command, ExitStatus, Output, Stdio};

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::job::Job;
use super::{Place, link};
use crate::process::{self, Scratch};
use crate::{Transform, bitcode, terminal, words};

const IR_ACTIONS: &[&str] = &["-emit-llvm", "-emit-llvm-bc"];
const ACTIONS: &[&str] = &["-emit-obj", "-S", "-emit-llvm", "-emit-llvm-bc"];
const LTO: &[&str] = &["-flto", "-flto=*"];

/// Jobs that run no passes, or that are a part of a link.
const LEFT_ALONE: &[&str] = &["-disable-llvm-passes", "-disable-llvm-optzns", "-fthinlto-index=*"];

/// Jobs that link or embed other modules, which both halves would do.
const UNSPLITTABLE: &[&str] = &[
    "-fembed-bitcode=all",
    "-fembed-bitcode=bitcode",
    "-fembed-bitcode=marker",
    "-fembed-offload-object=*",
    "-mlink-bitcode-file",
    "-mlink-builtin-bitcode",
];

/// With these, LLVM's pipeline adds to the code or is cut short, so it must run exactly once.
const SINGLE_PIPELINE: &[&str] = &[
    "-flto*",
    "-fsanitize*",
    "-fexperimental-sanitize*",
    "-fprofile*",
    "-fmemory-profile*",
    "-fpseudo-probe*",
    "-finstrument*",
    "-fpass-plugin*",
    "-coverage*",
    "-ftest-coverage",
    "-pg",
];

/// Files that describe the source. Only the front half may write them.
pub const SOURCE_REPORTS: &[&str] =
    &["-dependency-file", "-header-include-file", "-serialize-diagnostic-file", "-opt-record-file"];

/// What the back half would report a second time, or on a source that it does not see.
const FRONT_FLAGS: &[&str] = &["-v", "-verify", "-verify=*", "-ftime-trace*", "-stats-file=*"];

pub struct Compile<'a> {
    /// The job without its action, output and input.
    options: Job,
    action: &'a OsStr,
    output: &'a OsStr,
    language: &'a OsStr,
    pub input: &'a OsStr,
}

impl<'a> Compile<'a> {
    /// Recognizes a job that turns one source into code.
    pub fn new(job: &'a Job) -> Option<Self> {
        let [mode, .., x, language, input] = &job.args[..] else { return None };
        if mode != "-cc1" || x != "-x" {
            return None;
        }
        let (action, output) = (job.last(ACTIONS)?, job.output()?);
        let options = Job { program: job.program.clone(), args: job.args[..job.args.len() - 3].to_vec() };
        Some(Self { options: options.without_flags(ACTIONS).without_options(&["-o"]), action, output, language, input })
    }

    /// Recognizes a job that the transformation applies to.
    pub fn optimized(job: &'a Job) -> Option<Self> {
        Self::new(job).filter(|_| job.last(&["-O*"]).is_some_and(|level| level != "-O0") && !job.has(LEFT_ALONE))
    }

    pub fn can_be_split(&self) -> bool {
        !self.options.has(UNSPLITTABLE)
    }

    /// Where the transformation runs, if it is wanted at this place.
    pub fn place(&self, wanted: Place) -> Place {
        let runs_twice = wanted == Place::BeforeVectorization;
        if runs_twice && self.options.has(SINGLE_PIPELINE) { Place::After } else { wanted }
    }

    pub fn writes_ir(&self) -> bool {
        IR_ACTIONS.iter().any(|action| self.action == *action)
    }

    fn writes_lto(&self) -> bool {
        self.options.has(LTO) && self.writes_ir()
    }

    /// Whether the job leaves its code to a link in which the transformation can run.
    pub fn can_wait_for_link(&self) -> bool {
        self.writes_lto() && self.options.value("-triple").and_then(OsStr::to_str).is_some_and(link::supports)
    }

    /// Whether the job generates code, and can be run a second time.
    pub fn suits_shim(&self) -> bool {
        let mut files = [self.input, self.output].into_iter().chain(self.options.value("-dependency-file"));
        !self.writes_ir() && Path::new(self.input).is_file() && !files.any(words::is_stream)
    }

    /// The job that writes the module's text to `ir`.
    pub fn front(&self, place: Place, ir: &Path) -> Job {
        let job = self.options.clone().without_flags(&["-emit-llvm-uselists"]);
        let job = job.with(match place {
            Place::After => None,
            // ThinLTO's first pipeline is the usual one, stopped where vectorization would begin.
            Place::BeforeVectorization => Some("-flto=thin"),
            Place::Before => Some("-disable-llvm-passes"),
        });
        job.with(["-emit-llvm", "-o"]).with([ir]).with(["-x".as_ref(), self.language, self.input])
    }

    /// The job that finishes from text on its standard input.
    fn back(&self, place: Place, remarks: &Path, output: &OsStr) -> Job {
        let job = if self.writes_lto() && place == Place::After {
            self.lto_writer()
        } else {
            let job = self.options.clone().without_flags(FRONT_FLAGS).without_options(SOURCE_REPORTS);
            let job = job.without_flags(&["-discard-value-names", "-disable-llvm-verifier"]);
            // In SARIF, having nothing to say takes a document too.
            let job = job.without_options(&["-fdiagnostics-format"]);
            let job =
                job.with(self.remarks().into_iter().flat_map(|_| [OsStr::new("-opt-record-file"), remarks.as_ref()]));
            job.with((place == Place::After).then_some("-disable-llvm-passes")).with(["-Wno-unknown-warning-option"])
        };
        job.with([self.action, "-o".as_ref(), output]).with(["-x", "ir", "-"])
    }

    /// The file of `-fsave-optimization-record`, if it is in YAML, to which the back half's remarks can be appended.
    fn remarks(&self) -> Option<&OsStr> {
        let is_yaml = self.options.value("-opt-record-format").is_none_or(|format| format == "yaml");
        self.options.value("-opt-record-file").filter(|_| is_yaml)
    }

    /// `-disable-llvm-passes` would also drop ThinLTO's summary. `-O0` keeps it, and without the other options it
    /// instruments nothing a second time.
    fn lto_writer(&self) -> Job {
        let kept = ["-flto*", "-fsplit-lto-unit", "-funified-lto", "-fthin-link-bitcode=*"];
        let flags = self.options.flags(&kept);
        let triple = self.options.value("-triple").into_iter().flat_map(|triple| ["-triple".as_ref(), triple]);
        let args = iter::once(OsString::from("-cc1")).chain(flags.cloned()).collect();
        Job { program: self.options.program.clone(), args }.with(triple).with(["-O0"])
    }

    pub fn run(&self, place: Place, transform: Transform<'_>, scratch: &Scratch) -> Result<ExitStatus> {
        let place = self.place(place);
        let file = scratch.path().join("module.ll");
        let piped_source = (self.input == "-").then(read_standard_input).transpose()?;
        let from_source = |job: Job| -> Result<Command> {
            let mut command = job.command(scratch)?;
            if let Some(source) = &piped_source {
                command.stdin(process::input(source)?);
            }
            command.stderr(Stdio::piped());
            Ok(command)
        };
        let front = process::run(&mut from_source(self.front(place, &file))?)?;
        // An action given with `-Xclang` can take the place of ours, and then there is no module.
        if !front.status.success() || !file.exists() {
            return report(&front);
        }
        let transformed = take_module(&file).and_then(transform).and_then(|text| process::input(&text));
        let module = transformed
            .inspect_err(|_| drop(report(&front)))
            .with_context(|| format!("cannot optimize {}", self.input.display()))?;
        let remarks = scratch.path().join("remarks.yaml");
        // A stream must get only the output that counts.
        let held = words::is_stream(self.output).then(|| scratch.path().join("output"));
        let back = self.back(place, &remarks, held.as_ref().map_or(self.output, AsRef::as_ref));
        let back = process::run(back.command(scratch)?.stdin(module).stderr(Stdio::piped()))?;
        if let Some(held) = held.filter(|_| back.status.success()) {
            send(&held, self.output).with_context(|| format!("cannot write {}", self.output.display()))?;
        }
        if let Some(record) = self.remarks().filter(|_| remarks.exists()) {
            move_to_end(&remarks, record.as_ref()).with_context(|| format!("cannot write {}", record.display()))?;
        }
        if back.status.success() && back.stderr.is_empty() {
            return report(&front);
        }

        // The back half has no source to point into, so its messages are better told by an ordinary compilation.
        let can_repeat = piped_source.is_some() || Path::new(self.input).is_file();
        if can_repeat && back.status.success() {
            let rehearsal = self.rehearsal(&scratch.path().join("rehearsal"));
            let whole = process::run(from_source(rehearsal)?.stdout(Stdio::null()))?;
            if !whole.status.success() || whole.stderr != front.stderr {
                return report(&whole);
            }
        } else if can_repeat {
            let whole = process::run(&mut from_source(self.whole(self.options.clone(), self.output.as_ref()))?)?;
            if !whole.status.success() {
                return report(&whole);
            }
            let input = self.input.display();
            if !crate::is_strict() {
                let cause = back.stderr.lines().next().unwrap_or_default().as_bstr();
                terminal::say(format_args!(
                    "memopt: warning: {input} compiles only without memopt, and so is left as it was: {cause}"
                ));
                return report(&whole);
            }
            terminal::say(format_args!("memopt: note: {input} fails to compile only with memopt"));
        }
        report(&front)?;
        let told: HashSet<_> = front.stderr.lines_with_terminator().collect();
        let stderr = bstr::concat(back.stderr.lines_with_terminator().filter(|line| !told.contains(line)));
        report(&Output { stderr, ..back })
    }

    /// The job as clang planned it, but for its outputs.
    fn rehearsal(&self, output: &Path) -> Job {
        let job =
            self.options.clone().without_options(&["-split-dwarf-output", "-stack-usage-file", "-opt-record-file"]);
        self.whole(job.without_flags(&["-fthin-link-bitcode=*"]), output)
    }

    /// The compilation in one piece, without memopt.
    fn whole(&self, options: Job, output: &Path) -> Job {
        options.with([self.action, "-o".as_ref(), output.as_ref(), "-x".as_ref(), self.language, self.input])
    }
}

fn read_standard_input() -> Result<Vec<u8>> {
    let mut source = Vec::new();
    io::stdin().read_to_end(&mut source).context("cannot read standard input")?;
    Ok(source)
}

/// Reads and removes the file that a front half wrote.
pub fn take_module(file: &Path) -> Result<Vec<u8>> {
    let mut text = fs::read(file).context("cannot read the IR that clang wrote")?;
    fs::remove_file(file)?;
    bitcode::strip_summary(&mut text);
    Ok(text)
}

fn send(file: &Path, stream: &OsStr) -> io::Result<()> {
    let bytes = fs::read(file)?;
    if stream == "-" {
        return io::stdout().write_all(&bytes).and_then(|()| io::stdout().flush());
    }
    fs::File::options().append(true).open(stream)?.write_all(&bytes)
}

fn move_to_end(from: &Path, to: &Path) -> io::Result<()> {
    io::copy(&mut File::open(from)?, &mut File::options().append(true).open(to)?)?;
    fs::remove_file(from)
}

fn report(output: &Output) -> Result<ExitStatus> {
    io::stderr().write_all(&output.stderr)?;
    Ok(output.status)
}
