//! What memopt needs to know of a linker's command line, in the syntax that lld shares with the GNU linkers.

use std::ffi::{OsStr, OsString};
use std::num::NonZeroUsize;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::thread;

use bstr::ByteSlice;

/// The options whose value may be the next argument, of those that are read here or whose value may name bitcode.
const WITH_VALUE: &[&str] = &[
    "L",
    "Map",
    "R",
    "T",
    "b",
    "defsym",
    "dependency-file",
    "exclude-libs",
    "format",
    "just-symbols",
    "l",
    "library",
    "library-path",
    "m",
    "mllvm",
    "o",
    "output",
    "plugin-opt",
    "script",
    "sysroot",
    "thinlto-cache-dir",
    "thinlto-cache-policy",
    "threads",
    "version-script",
    "wrap",
];

/// With these, bitcode is data, or the paths of the inputs reach other programs or name other files.
const NEED_OWN_INPUTS: &[&str] = &[
    "b",
    "format",
    "remap-inputs",
    "remap-inputs-file",
    "reproduce",
    "save-temps",
    "thinlto-distributor",
    "thinlto-emit-imports-files",
    "thinlto-emit-index-files",
    "thinlto-index-only",
    "thinlto-single-module",
];

/// LTO's options that act before a module is handed out, or that do not change what the code does.
const HARMLESS: &[&str] = &[
    "lto-known-safe-vtables",
    "lto-partitions",
    "lto-validate-all-vtables-have-type-infos",
    "lto-whole-program-visibility",
    "thinlto",
    "thinlto-cache-policy",
];

/// The ways to name a stream, which a second link would find empty.
const STREAMS: &[&str] = &["/dev/stdin", "/dev/fd/", "/proc/self/fd/"];

/// How far into a link its options let the transformation go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Nothing,
    /// Its inputs. LTO has an option whose effect memopt cannot repeat.
    Inputs,
    /// The modules that LTO makes.
    Lto,
}

/// A file that the command line names, by its path or with `-l`.
pub struct Named {
    pub path: PathBuf,
    pub arguments: Range<usize>,
}

/// What is being linked, as far as it decides how code refers to addresses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Product {
    Fixed,
    PositionIndependent,
    /// `-r`
    Relocatable,
}

pub struct Options {
    pub reach: Reach,
    pub output: PathBuf,
    pub product: Product,
    pub is_shared: bool,
    pub has_version_script: bool,
    /// The symbols of `--wrap` and `--defsym`.
    pub redefined: Vec<String>,
    pub files: Vec<Named>,
    /// Maps and the like, which name the inputs.
    pub reports: Vec<PathBuf>,
    pub dependency_file: Option<PathBuf>,
    pub has_cache: bool,
    pub reads_fat_objects: bool,
    pub warnings_are_fatal: bool,
    pub threads: NonZeroUsize,
    pub emulation: String,
    pub cpu: Option<String>,
    pub dwo_folder: Option<PathBuf>,
    pub llvm_flags: Vec<OsString>,
    level: u8,
    codegen_level: Option<u8>,
}

/// An option without its dashes.
struct Flag<'a> {
    name: &'a str,
    value: &'a OsStr,
}

impl<'a> Flag<'a> {
    fn split(text: &'a [u8]) -> Self {
        let (name, value) = text.split_once_str("=").unwrap_or((text, b""));
        Self { name: name.to_str().unwrap_or_default(), value: OsStr::from_bytes(value) }
    }

    /// Takes the option at `index` with its value. `None` if the argument is not an option.
    fn take(args: &'a [OsString], index: &mut usize) -> Option<Self> {
        let arg = args[*index].as_bytes();
        *index += 1;
        let text = arg.strip_prefix(b"--").or(arg.strip_prefix(b"-"))?;
        let mut flag = match arg {
            [b'-', b'l', name @ ..] => Self { name: "l", value: OsStr::from_bytes(name) },
            [b'-', b'L', folder @ ..] => Self { name: "L", value: OsStr::from_bytes(folder) },
            [b'-', b'T', script @ ..] => Self { name: "T", value: OsStr::from_bytes(script) },
            _ => Self::split(text),
        };
        if flag.name.as_bytes() == text && WITH_VALUE.contains(&flag.name) && *index < args.len() {
            flag.value = &args[*index];
            *index += 1;
        }
        Some(flag)
    }
}

/// A `-l`, which is looked up once every `-L` is known.
struct Library<'a> {
    name: &'a OsStr,
    is_static: bool,
    arguments: Range<usize>,
}

impl Library<'_> {
    fn find(self, folders: &[PathBuf]) -> Option<Named> {
        let name = self.name.as_bytes();
        let endings: &[&[u8]] = if self.is_static { &[b".a"] } else { &[b".so", b".a"] };
        let files = match name.strip_prefix(b":") {
            Some(file) => vec![file.to_vec()],
            None => endings.iter().map(|ending| [b"lib", name, ending].concat()).collect(),
        };
        let mut paths = folders.iter().flat_map(|folder| files.iter().map(|file| folder.join(OsStr::from_bytes(file))));
        Some(Named { path: paths.find(|path| path.exists())?, arguments: self.arguments })
    }
}

fn under_root(folder: &OsStr, root: &OsStr) -> PathBuf {
    match folder.as_bytes().strip_prefix(b"=").or(folder.as_bytes().strip_prefix(b"$SYSROOT")) {
        Some(rest) => OsStr::from_bytes(&[root.as_bytes(), b"/", rest].concat()).into(),
        None => folder.into(),
    }
}

impl Options {
    fn new() -> Self {
        Self {
            reach: Reach::Lto,
            output: "a.out".into(),
            product: Product::Fixed,
            is_shared: false,
            has_version_script: false,
            redefined: Vec::new(),
            files: Vec::new(),
            reports: Vec::new(),
            dependency_file: None,
            has_cache: false,
            reads_fat_objects: false,
            warnings_are_fatal: false,
            threads: thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
            emulation: String::new(),
            cpu: None,
            dwo_folder: None,
            llvm_flags: Vec::new(),
            level: 2,
            codegen_level: None,
        }
    }

    pub fn read(args: &[OsString]) -> Self {
        let mut options = Self::new();
        let mut libraries = Vec::new();
        let mut folders = Vec::new();
        let mut root = OsStr::new("");
        let mut is_static = false;
        let mut pushed_states = Vec::new();
        let mut index = 0;
        while index < args.len() {
            let start = index;
            let Some(flag) = Flag::take(args, &mut index) else {
                options.files.push(Named { path: args[start].clone().into(), arguments: start..index });
                continue;
            };
            match flag.name {
                "l" | "library" => libraries.push(Library { name: flag.value, is_static, arguments: start..index }),
                "L" | "library-path" => folders.push(flag.value),
                "sysroot" => root = flag.value,
                "Bstatic" | "static" | "dn" | "non_shared" => is_static = true,
                "Bdynamic" | "dy" | "call_shared" => is_static = false,
                "push-state" => pushed_states.push(is_static),
                "pop-state" => is_static = pushed_states.pop().unwrap_or(is_static),
                _ => options.apply(&flag),
            }
        }
        let folders: Vec<_> = folders.into_iter().map(|folder| under_root(folder, root)).collect();
        options.files.extend(libraries.into_iter().filter_map(|library| library.find(&folders)));

        let reads_stream = args.iter().any(|arg| STREAMS.iter().any(|stream| arg.as_bytes().contains_str(stream)));
        let is_special = |path: &Path| path == "-" || path.metadata().is_ok_and(|found| !found.is_file());
        if reads_stream || is_special(&options.output) {
            options.reach = Reach::Nothing;
        }
        options
    }

    fn apply(&mut self, flag: &Flag<'_>) {
        let value = flag.value;
        self.is_shared |= matches!(flag.name, "shared" | "Bshareable");
        match flag.name {
            "o" | "output" => self.output = value.into(),
            "m" => self.emulation = value.to_string_lossy().into_owned(),
            "r" | "i" | "relocatable" => self.product = Product::Relocatable,
            "shared" | "Bshareable" | "pie" | "pic-executable" if self.product == Product::Fixed => {
                self.product = Product::PositionIndependent;
            }
            // Which of several such flags counts is for the linker to say.
            "no-pie" if self.product == Product::PositionIndependent => self.limit(Reach::Inputs),
            "Map" | "why-extract" | "print-archive-stats" => self.reports.push(value.into()),
            "dependency-file" => self.dependency_file = Some(value.into()),
            // LTO leaves on a function that is redefined, and on its callers, what it inferred from the old body.
            "wrap" | "defsym" => {
                self.redefined.push(Flag::split(value.as_bytes()).name.to_owned());
                self.limit(Reach::Inputs);
            }
            "T" | "script" => self.limit(Reach::Inputs),
            "version-script" => self.has_version_script = true,
            "fat-lto-objects" => self.reads_fat_objects = true,
            "no-fat-lto-objects" => self.reads_fat_objects = false,
            "fatal-warnings" => self.warnings_are_fatal = true,
            "no-fatal-warnings" => self.warnings_are_fatal = false,
            "threads" | "thinlto-jobs" => self.set_threads(value),
            "thinlto-cache-dir" => self.has_cache = true,
            "mllvm" => self.llvm_flags.push(value.into()),
            "plugin-opt" if value.as_bytes().starts_with(b"-") => self.llvm_flags.push(value.into()),
            "plugin-opt" => self.apply_to_plugin(&Flag::split(value.as_bytes())),
            name if NEED_OWN_INPUTS.contains(&name) => self.limit(Reach::Nothing),
            name if HARMLESS.contains(&name) => {}
            "lto-O0" | "lto-O1" | "lto-O2" | "lto-O3" => {
                self.level = level_after(flag.name, "lto-O").unwrap_or(self.level)
            }
            name if name.starts_with("lto-CGO") => self.codegen_level = level_after(name, "lto-CGO"),
            name if ["lto", "thinlto", "opt-remarks", "load-pass-plugin"].iter().any(|lto| name.starts_with(lto)) => {
                self.limit(Reach::Inputs);
            }
            _ => {}
        }
    }

    fn apply_to_plugin(&mut self, flag: &Flag<'_>) {
        match flag.name {
            "mcpu" => self.cpu = Some(flag.value.to_string_lossy().into_owned()),
            "dwo_dir" => self.dwo_folder = Some(flag.value.into()),
            "jobs" => self.set_threads(flag.value),
            name if NEED_OWN_INPUTS.contains(&name) => self.limit(Reach::Nothing),
            name if HARMLESS.contains(&name) => {}
            name => match level_after(name, "O") {
                Some(level) => self.level = level,
                None => self.limit(Reach::Inputs),
            },
        }
    }

    fn set_threads(&mut self, count: &OsStr) {
        self.threads = count.to_str().and_then(|count| count.parse().ok()).unwrap_or(self.threads);
    }

    fn limit(&mut self, reach: Reach) {
        self.reach = self.reach.min(reach);
    }

    /// Unless it is told otherwise, lld generates code at `-O2` or above.
    pub fn codegen_level(&self) -> u8 {
        self.codegen_level.unwrap_or(self.level.max(2))
    }
}

fn level_after(name: &str, prefix: &str) -> Option<u8> {
    name.strip_prefix(prefix)?.parse().ok()
}
