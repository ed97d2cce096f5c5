//! Finds out from a linker's command line, and from the files that it names, whether a program can have the fast heap.

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};

use super::symbols;
use crate::cc::link::options::{Options, Product, Reach};
use crate::words;

/// What the runtime defines of the C library, and what another copy of mimalloc would clash with.
const C_FUNCTIONS: &[&str] = &[
    "aligned_alloc",
    "calloc",
    "free",
    "malloc",
    "malloc_usable_size",
    "memalign",
    "mi_malloc",
    "posix_memalign",
    "pvalloc",
    "realloc",
    "valloc",
];

/// What [`memopt_heap::WRAPPERS`] may define.
const WRAPPERS: &[&str] = &["free_aligned_sized", "free_sized", "reallocarray", "strdup", "strndup"];

/// The mangled name of each replaceable `operator new` or `delete` is one of these starts with one of these ends.
const OPERATOR_STARTS: &[&str] = &["_Znwm", "_Znam", "_ZdlPv", "_ZdaPv", "_ZdlPvm", "_ZdaPvm"];
const OPERATOR_ENDS: &[&str] = &["", "RKSt9nothrow_t", "St11align_val_t", "St11align_val_tRKSt9nothrow_t"];

/// How the names of the libraries start whose allocator is there to be replaced.
const C_LIBRARIES: &[&str] = &["libc.a", "libc.so", "ld-linux"];
const CPP_LIBRARIES: &[&str] = &["libstdc++.", "libsupc++.", "libc++.", "libc++abi."];

/// GNU ld also looks for libraries here, though no compiler tells it to. Allocators are often installed here.
const IMPLIED_FOLDERS: &[&str] = &["-L/usr/local/lib", "-L/usr/local/lib64", "-L/usr/local/lib/x86_64-linux-gnu"];

/// Why a program goes without the fast heap.
pub enum Obstacle {
    Target,
    SharedLibrary,
    Sanitizer,
    OwnAllocator { file: PathBuf, symbol: String },
    Redefined { symbol: String },
    LocksMemory { file: PathBuf },
    GlobalAllocator,
    SharedRustLibrary,
    VersionScript,
    Unreadable,
    LeftToRustc,
    LinkFails(String),
}

impl fmt::Display for Obstacle {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Target => write!(out, "that works only from and for x86-64 Linux with glibc"),
            Self::SharedLibrary => {
                write!(out, "it is a shared library, and uses the heap of the program that loads it")
            }
            Self::Sanitizer => write!(out, "it is built with a sanitizer"),
            Self::OwnAllocator { file, symbol } => {
                write!(out, "it has its own `{}`, in {}", source_name(symbol), file.display())
            }
            Self::Redefined { symbol } => write!(out, "its link redefines `{}`", source_name(symbol)),
            Self::LocksMemory { file } => {
                write!(out, "`mlockall`, in {}, would lock all the memory that the heap reserves", file.display())
            }
            Self::GlobalAllocator => write!(out, "it has its own `#[global_allocator]`"),
            Self::SharedRustLibrary => write!(out, "it takes its allocator from Rust's shared library"),
            Self::VersionScript => write!(out, "its version script could hide `malloc` from its libraries"),
            Self::Unreadable => write!(out, "memopt cannot look into a link with these options"),
            Self::LeftToRustc => write!(out, "rustc alone builds it"),
            Self::LinkFails(complaint) => write!(out, "it links only without: {complaint}"),
        }
    }
}

fn source_name(symbol: &str) -> &str {
    match symbol.as_bytes() {
        [b'_', b'Z', b'n', ..] => "operator new",
        [b'_', b'Z', b'd', ..] => "operator delete",
        _ => symbol,
    }
}

pub struct Survey {
    pub output: PathBuf,
    /// Whether the output is an object for a later link.
    pub is_partial: bool,
    pub obstacle: Option<Obstacle>,
    pub has_cpp_library: bool,
    /// Whether the program brings its own `strdup` or the like, which the runtime must not displace.
    pub has_own_wrapper: bool,
    pub dependency_file: Option<PathBuf>,
}

impl Survey {
    pub fn of(linker_args: &[OsString]) -> Self {
        // A pipe can be read only once.
        let reads_stream = linker_args.iter().any(|arg| words::names_stream(arg));
        let mut args = if reads_stream { linker_args.to_vec() } else { words::expand_response_files(linker_args) };
        args.extend(IMPLIED_FOLDERS.iter().map(OsString::from));
        let options = Options::read(&args);
        Self {
            is_partial: options.product == Product::Relocatable,
            obstacle: if reads_stream { Some(Obstacle::Unreadable) } else { check(&options).err() },
            has_cpp_library: options.files.iter().any(|file| is_among(&file.path, CPP_LIBRARIES)),
            has_own_wrapper: has_own_wrapper(&options),
            output: options.output,
            dependency_file: options.dependency_file,
        }
    }
}

fn check(options: &Options) -> Result<(), Obstacle> {
    let files = || options.files.iter().map(|file| file.path.as_path());
    let require = |holds: bool, obstacle| if holds { Ok(()) } else { Err(obstacle) };
    require(!options.is_shared, Obstacle::SharedLibrary)?;
    require(memopt_heap::IS_BUILT && options.emulation == "elf_x86_64" && files().any(is_glibc), Obstacle::Target)?;
    require(!files().any(is_sanitizer), Obstacle::Sanitizer)?;
    require(!options.has_version_script, Obstacle::VersionScript)?;
    require(options.reach > Reach::Nothing, Obstacle::Unreadable)?;
    if let Some(symbol) = options.redefined.iter().find(|symbol| is_allocator(symbol.as_bytes())) {
        return Err(Obstacle::Redefined { symbol: symbol.clone() });
    }
    if let Some(obstacle) = own_allocator(files()) {
        return Err(obstacle);
    }
    let locker = files().find(|file| !is_standard_library(file) && symbols::refers_to(file, "mlockall"));
    locker.map_or(Ok(()), |file| Err(Obstacle::LocksMemory { file: name_of(file).into() }))
}

fn has_own_wrapper(options: &Options) -> bool {
    let is_wrapper = |symbol: &[u8]| WRAPPERS.iter().any(|wrapper| wrapper.as_bytes() == symbol);
    let mut files = options.files.iter().map(|file| file.path.as_path());
    files.any(|file| !is_standard_library(file) && symbols::find_definition(file, is_wrapper).is_some())
}

fn own_allocator<'a>(files: impl Iterator<Item = &'a Path>) -> Option<Obstacle> {
    files.filter(|file| !is_standard_library(file)).find_map(|file| {
        let symbol = symbols::find_definition(file, is_allocator)?;
        Some(Obstacle::OwnAllocator { file: file.file_name().unwrap_or_default().into(), symbol })
    })
}

/// Whether the loader may give the link's output another allocator than the system's: that of one of its shared
/// libraries or, if it is one itself, that of the program.
pub fn may_load_allocator(options: &Options) -> bool {
    let libraries = options.files.iter().map(|file| file.path.as_path()).filter(|file| name_of(file).contains(".so"));
    options.is_shared || own_allocator(libraries).is_some()
}

fn name_of(file: &Path) -> &str {
    file.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

fn is_among(file: &Path, starts: &[&str]) -> bool {
    starts.iter().any(|start| name_of(file).starts_with(start))
}

fn is_standard_library(file: &Path) -> bool {
    is_among(file, C_LIBRARIES) || is_among(file, CPP_LIBRARIES)
}

/// Other C libraries have no such file beside them.
fn is_glibc(file: &Path) -> bool {
    is_among(file, C_LIBRARIES) && file.with_file_name("libc_nonshared.a").exists()
}

/// As in `libclang_rt.ubsan_standalone.a`, `librustc-nightly_rt.asan.a` or GCC's `libtsan.so`.
fn is_sanitizer(file: &Path) -> bool {
    name_of(file).split_once("_rt.").is_some_and(|(_, kind)| kind.contains("san"))
        || is_among(file, &["libasan.", "libhwasan.", "liblsan.", "libtsan.", "libubsan."])
}

fn is_allocator(symbol: &[u8]) -> bool {
    let is_among = |text: &[u8], words: &[&str]| words.iter().any(|word| word.as_bytes() == text);
    let mut ends = OPERATOR_STARTS.iter().filter_map(|start| symbol.strip_prefix(start.as_bytes()));
    is_among(symbol, C_FUNCTIONS) || ends.any(|end| is_among(end, OPERATOR_ENDS))
}
