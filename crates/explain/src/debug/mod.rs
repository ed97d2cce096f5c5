//! Reads debug information: source locations, and the names of functions and variables.

mod dependencies;
mod functions;
mod loops;
mod members;
mod names;
mod owner;
mod structs;
mod types;

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex};

use memchr::memmem;
use memopt_ir::{GlobalId, Metadata, MetadataOperand, Module};
use rustc_hash::FxHashMap;

use self::dependencies::Dependencies;
use self::members::Members;
pub(crate) use self::names::Names;
pub(crate) use self::owner::Owner;
pub(crate) use self::structs::InStruct;
use crate::location::{Frame, Location};

/// Chains of scopes, types and inlined calls end long before this, unless the metadata is cyclic.
const LONGEST_CHAIN: usize = 1000;

/// Where compilers and systems keep their headers and libraries.
const LIBRARY_ROOTS: [&str; 7] =
    ["/usr/include/", "/usr/lib/", "/usr/lib64/", "/usr/local/include/", "/opt/homebrew/", "/rustc/", "/rust/deps/"];
const LIBRARY_FOLDERS: [&str; 5] = ["/include/c++/", "/lib/clang/", "/lib/rustlib/", ".sdk/", "/sysroot/usr/"];

/// What C++'s libraries put in a symbol, and what the user wrote. Each applies to the result of those before it.
const SPELLINGS: [(&str, &str); 4] = [
    ("[abi:cxx11]", ""),
    ("std::__cxx11::", "std::"),
    ("std::__1::", "std::"),
    ("std::basic_string<char, std::char_traits<char>, std::allocator<char> >", "std::string"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    C,
    Cpp,
    Rust,
}

/// An instruction's inlining chain.
pub(crate) struct Chain {
    /// From the innermost function out. There is at least one.
    pub frames: Vec<Frame>,
    /// The innermost frame in the user's own code, or else the outermost.
    pub anchor: usize,
    /// The anchor's `DISubprogram`.
    pub subprogram: Option<Metadata>,
    pub is_library: bool,
}

impl Chain {
    pub fn frame(&self) -> &Frame {
        &self.frames[self.anchor]
    }
}

pub(crate) struct Debug<'m> {
    pub module: &'m Module<'m>,
    /// What to call the module's own text.
    pub input: &'m str,
    working_directory: PathBuf,
    dependencies: Dependencies,
    line_starts: std::sync::OnceLock<Vec<u32>>,
    /// By type, for those that have been searched.
    members: Mutex<FxHashMap<Metadata, Arc<Members>>>,
}

impl<'m> Debug<'m> {
    pub fn new(module: &'m Module<'m>, input: &'m str) -> Self {
        Self {
            module,
            input,
            working_directory: std::env::current_dir().unwrap_or_default(),
            dependencies: Dependencies::default(),
            line_starts: Default::default(),
            members: Default::default(),
        }
    }

    fn node(&self, node: Metadata, field: &str) -> Option<Metadata> {
        self.module.field(node, field)?.node()
    }

    fn number(&self, node: Metadata, field: &str) -> Option<u64> {
        u64::try_from(self.module.field(node, field)?.int()?).ok()
    }

    fn text(&self, node: Metadata, field: &str) -> Option<String> {
        let MetadataOperand::String(text) = self.module.field(node, field)? else { return None };
        Some(String::from_utf8_lossy(&text).into_owned()).filter(|text| !text.is_empty())
    }

    fn keyword(&self, node: Metadata, field: &str) -> &'m [u8] {
        if let Some(MetadataOperand::Other(word)) = self.module.field(node, field) { word } else { b"" }
    }

    /// The node, and those that this field leads to from it.
    fn follow(&self, node: Metadata, field: &'static str) -> impl Iterator<Item = Metadata> {
        std::iter::successors(Some(node), move |&node| self.node(node, field)).take(LONGEST_CHAIN)
    }

    fn subprogram_of(&self, node: Metadata) -> Option<Metadata> {
        self.follow(node, "scope").find(|&scope| self.module.node_kind(scope) == b"DISubprogram")
    }

    /// The file of a scope, a type or a variable, and whether it is a library's.
    fn file_of(&self, node: Metadata) -> Option<(String, bool)> {
        let file = self.node(node, "file")?;
        let path =
            normalize(&Path::new(&self.text(file, "directory").unwrap_or_default()).join(self.text(file, "filename")?));
        let shown =
            path.strip_prefix(&self.working_directory).ok().filter(|_| self.working_directory.parent().is_some());
        let is_library = is_in_library_folder(&path.to_string_lossy());
        let is_library = is_library && shown.is_none() || self.dependencies.have(&path, &self.working_directory);
        Some((shown.unwrap_or(&path).to_string_lossy().into_owned(), is_library))
    }

    /// Where a function or a variable is declared, if that is in the user's own code.
    pub fn declaration(&self, node: Metadata) -> Option<Location> {
        let (file, _) = self.file_of(node).filter(|(_, is_library)| !is_library)?;
        Some(Location { file, line: u32::try_from(self.number(node, "line")?).ok()?, column: 0 })
    }

    /// The chain of a `DILocation` in a function. None if it has no line.
    pub fn chain(&self, function: GlobalId, location: Metadata) -> Option<Chain> {
        let (mut frames, mut anchor) = (Vec::new(), None);
        for step in self.follow(location, "inlinedAt") {
            let scope = self.node(step, "scope")?;
            let ((file, is_library), subprogram) = (self.file_of(scope)?, self.subprogram_of(scope)?);
            let [line, column] = ["line", "column"].map(|field| self.number(step, field).unwrap_or(0) as u32);
            if !is_library {
                anchor.get_or_insert((frames.len(), subprogram));
            }
            let function = match self.node(step, "inlinedAt") {
                None => self.function_name(function),
                Some(_) => self.subprogram_name(subprogram).unwrap_or_default(),
            };
            frames.push(Frame { function, location: Location { file, line, column } });
        }
        let (is_library, subprogram) = (anchor.is_none(), anchor.map(|found| found.1));
        let chain = Chain { anchor: anchor.map_or(frames.len() - 1, |found| found.0), frames, subprogram, is_library };
        (chain.frame().location.line > 0).then_some(chain)
    }

    /// The chain of an instruction of which only the function is known.
    pub fn chain_of_function(&self, function: GlobalId, subprogram: Metadata) -> Option<Chain> {
        let ((file, is_library), line) = (self.file_of(subprogram)?, self.number(subprogram, "line")? as u32);
        let frame = Frame { function: self.function_name(function), location: Location { file, line, column: 0 } };
        Some(Chain { frames: vec![frame], anchor: 0, subprogram: Some(subprogram), is_library })
    }

    /// The chain of an instruction that has no source line: its place in the IR.
    pub fn chain_in_ir(&self, function: GlobalId, offset: usize) -> Chain {
        let starts = self.line_starts.get_or_init(|| {
            [0].into_iter().chain(memchr::memchr_iter(b'\n', self.module.source()).map(|end| end as u32 + 1)).collect()
        });
        let line = starts.partition_point(|&start| start as usize <= offset);
        let location =
            Location { file: self.input.to_owned(), line: line as u32, column: offset as u32 - starts[line - 1] + 1 };
        let frames = vec![Frame { function: self.function_name(function), location }];
        Chain { frames, anchor: 0, subprogram: None, is_library: false }
    }

    fn subprogram_name(&self, subprogram: Metadata) -> Option<String> {
        self.text(subprogram, "linkageName")
            .and_then(|symbol| demangle(&symbol))
            .or_else(|| self.text(subprogram, "name"))
    }

    pub fn symbol(&self, id: GlobalId) -> String {
        let name = self.module.global(id).name();
        String::from_utf8_lossy(if name.is_empty() { self.module.spelling(id) } else { name }).into_owned()
    }

    pub fn function_name(&self, id: GlobalId) -> String {
        let symbol = self.symbol(id);
        demangle(&symbol).or_else(|| self.subprogram_name(self.module.debug_node(id)?)).unwrap_or(symbol)
    }

    pub fn language(&self, function: GlobalId) -> Language {
        let unit = self.module.debug_node(function).and_then(|subprogram| self.node(subprogram, "unit"));
        let stated =
            unit.map(|unit| [self.keyword(unit, "language"), self.keyword(unit, "sourceLanguageName")].concat());
        let producers = self.module.named_metadata("llvm.ident");
        let mut producers = producers.iter().filter_map(MetadataOperand::node).flat_map(|node| self.module.tuple(node));
        match stated {
            Some(name) if name.ends_with(b"Rust") => Language::Rust,
            Some(name) if memmem::find(&name, b"plus_plus").is_some() => Language::Cpp,
            Some(_) => Language::C,
            None if producers
                .any(|name| matches!(name, MetadataOperand::String(name) if name.starts_with(b"rustc"))) =>
            {
                Language::Rust
            }
            None if self.module.global(function).name().starts_with(b"_Z") => Language::Cpp,
            None => Language::C,
        }
    }
}

/// Whether an absolute path is where a system, a compiler or Cargo keeps libraries.
pub(crate) fn is_in_library_folder(path: &str) -> bool {
    let is_crate =
        path.ends_with(".rs") && ["/registry/src/", "/git/checkouts/"].iter().any(|part| path.contains(part));
    is_standard(path) || is_crate
}

/// A source file, or nothing. Debug information can name anything, and a device or a pipe may never end.
pub(crate) fn read_source(file: &str) -> Vec<u8> {
    fs::metadata(file).ok().filter(fs::Metadata::is_file).and_then(|_| fs::read(file).ok()).unwrap_or_default()
}

pub(crate) fn source_line(location: &Location) -> Option<String> {
    let index = (location.line as usize).checked_sub(1)?;
    String::from_utf8_lossy(&read_source(&location.file)).lines().nth(index).map(str::to_owned)
}

/// Whether a file is a system's, or a part of a language's own library.
pub(crate) fn is_standard(file: &str) -> bool {
    LIBRARY_ROOTS.iter().any(|root| file.starts_with(root))
        || LIBRARY_FOLDERS.iter().any(|folder| file.contains(folder))
}

/// The path without `.` and `..`.
fn normalize(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => drop(plain.pop()),
            _ => plain.push(part),
        }
    }
    plain
}

/// The name in the source of a Rust or C++ symbol.
pub fn demangle(symbol: &str) -> Option<String> {
    if let Ok(name) = rustc_demangle::try_demangle(symbol) {
        return Some(format!("{name:#}"));
    }
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    let symbol = cpp_demangle::Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z"))?;
    let name = symbol.demangle_with_options(&options).ok()?;
    Some(SPELLINGS.iter().fold(name, |name, (mangled, written)| name.replace(mangled, written)))
}
