//! The inputs of a link that hold bitcode, and the changed copies that stand in for them.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Output;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection, ReadCache, ReadRef};

use super::archive::{self, Entry, Symbol};
use super::options::Options;
use crate::bitstream::{self, Outline, Summary};
use crate::cc::job::Job;
use crate::process::Scratch;

/// Where an object of `-ffat-lto-objects` has its bitcode.
const FAT_SECTION: &str = ".llvm.lto";

pub struct Module {
    pub triple: String,
    pub summary: Summary,
    /// Where the bitcode starts in its object.
    offset: usize,
}

/// An object, in an archive or by itself.
pub struct Member {
    pub name: Vec<u8>,
    pub bytes: Vec<u8>,
    module: Option<Module>,
}

impl Member {
    fn new(Entry { name, bytes }: Entry, options: &Options) -> Self {
        let module = bitcode_offset(&bytes[..], options).map(|offset| {
            // Bitcode that cannot be read still rules out the route that must know every module.
            let unknown = Outline { triple: String::new(), summary: Summary::Absent };
            let Outline { triple, summary } = bytes.get(offset..).and_then(bitstream::outline).unwrap_or(unknown);
            Module { triple, summary, offset }
        });
        Self { name, bytes, module }
    }

    /// The module, if the object is that and nothing else.
    pub fn lone_module(&self) -> Option<&Module> {
        self.module.as_ref().filter(|_| bitstream::count_modules(&self.bytes) == 1)
    }

    /// If the object is for full LTO, a copy that a linker takes for one of ThinLTO's.
    pub fn marked_as_thin(&self) -> Option<Vec<u8>> {
        let module = self.module.as_ref()?;
        let Summary::Full(summary) = module.summary else { return None };
        let mut bytes = self.bytes.clone();
        summary.make_thin(&mut bytes[module.offset..]);
        Some(bytes)
    }
}

fn bitcode_offset<'a>(object: impl ReadRef<'a>, options: &Options) -> Option<usize> {
    if bitstream::is_bitcode(object.read_bytes_at(0, 4).ok()?) {
        return Some(0);
    }
    if !options.reads_fat_objects {
        return None;
    }
    let (offset, _) = object::File::parse(object).ok()?.section_by_name(FAT_SECTION)?.file_range()?;
    usize::try_from(offset).ok()
}

/// Reads only headers, since every link asks this of every input.
fn holds_bitcode(path: &Path, options: &Options) -> bool {
    let open = |path: &Path| path.is_file().then(|| File::open(path).ok().map(ReadCache::new)).flatten();
    let Some(file) = open(path) else { return false };
    let Ok(archive) = ArchiveFile::parse(&file) else { return bitcode_offset(&file, options).is_some() };
    archive.members().map_while(Result::ok).any(|member| {
        if member.is_thin() {
            return open(&archive::path_of(&member, path)).is_some_and(|file| bitcode_offset(&file, options).is_some());
        }
        let (offset, size) = member.file_range();
        bitcode_offset(file.range(offset, size), options).is_some()
    })
}

struct Input {
    path: PathBuf,
    /// Each place where the command line names it.
    mentions: Vec<Range<usize>>,
    members: Vec<Member>,
    /// `None` unless it is an archive.
    index: Option<Vec<Symbol>>,
}

impl Input {
    fn read(path: &Path, mentions: Vec<Range<usize>>, options: &Options) -> Result<Self> {
        let bytes = fs::read(path)?;
        let (entries, index) = if ArchiveFile::parse(&*bytes).is_ok() {
            let (entries, symbols) = archive::read(path, &bytes)?;
            (entries, Some(symbols))
        } else {
            (vec![Entry { name: path.as_os_str().as_bytes().to_vec(), bytes }], None)
        };
        let members = entries.into_iter().map(|entry| Member::new(entry, options)).collect();
        Ok(Self { path: path.to_owned(), mentions, members, index })
    }

    /// The copy's path ends as the input's does, since `--exclude-libs` and linker scripts match on that.
    fn copy_path(&self, scratch: &Scratch) -> PathBuf {
        let names = self.path.iter().filter(|name| !matches!(name.as_bytes(), b"/" | b"." | b".."));
        scratch.path().join(format!("input-{}", self.mentions[0].start)).join(names.collect::<PathBuf>())
    }

    /// The contents with `change` applied to each member, unless it changes none.
    fn changed(&self, change: impl Fn(&Member) -> Result<Option<Vec<u8>>>) -> Result<Option<Vec<u8>>> {
        let mut changes: Vec<_> = self.members.iter().map(change).collect::<Result<_>>()?;
        let Some(index) = &self.index else { return Ok(changes.pop().flatten()) };
        if changes.iter().all(Option::is_none) {
            return Ok(None);
        }
        let entry = |(member, bytes): (&Member, Option<_>)| Entry {
            name: member.name.clone(),
            bytes: bytes.unwrap_or_else(|| member.bytes.clone()),
        };
        archive::write(&self.members.iter().zip(changes).map(entry).collect::<Vec<_>>(), index).map(Some)
    }
}

pub struct Inputs(Vec<Input>);

impl Inputs {
    /// A file that cannot be read is left for the linker to complain of.
    pub fn read(options: &Options) -> Self {
        let mut mentions = BTreeMap::<&Path, Vec<_>>::new();
        for file in &options.files {
            mentions.entry(&file.path).or_default().push(file.arguments.clone());
        }
        let with_bitcode = mentions.into_iter().filter(|(path, _)| holds_bitcode(path, options));
        Self(with_bitcode.filter_map(|(path, mentions)| Input::read(path, mentions, options).ok()).collect())
    }

    pub fn modules(&self) -> impl Iterator<Item = &Module> {
        self.0.iter().flat_map(|input| &input.members).filter_map(|member| member.module.as_ref())
    }

    /// LLVM garbles any other name in the index that it writes for a ThinLTO job.
    pub fn have_ascii_names(&self) -> bool {
        let is_ascii = |input: &Input| {
            input.path.as_os_str().is_ascii() && input.members.iter().all(|member| member.name.is_ascii())
        };
        self.0.iter().all(is_ascii)
    }

    /// Whether the files in lld's `--trace` have no bitcode but these. A linker script or a pragma can add some.
    pub fn include_all_bitcode_of(&self, trace: &[u8], options: &Options) -> bool {
        // A member is printed as `archive(member)`, and either name may have parentheses of its own.
        let candidates = trace.lines().flat_map(|line| line.find_iter("(").map(|end| &line[..end]).chain([line]));
        let mut paths: HashSet<_> = candidates.map(|name| Path::new(OsStr::from_bytes(name))).collect();
        for input in &self.0 {
            paths.remove(&*input.path);
        }
        !paths.into_iter().any(|path| holds_bitcode(path, options))
    }

    /// The link with a copy in the place of each input in which `change` gives new contents for a member.
    pub fn substitute(
        &self,
        link: &Job,
        scratch: &Scratch,
        change: impl Fn(&Member) -> Result<Option<Vec<u8>>>,
    ) -> Result<Job> {
        let mut args: Vec<_> = link.args.iter().cloned().map(Some).collect();
        for input in &self.0 {
            let Some(contents) = input.changed(&change)? else { continue };
            let copy = input.copy_path(scratch);
            let written = fs::create_dir_all(copy.with_file_name("")).and_then(|()| fs::write(&copy, contents));
            written.with_context(|| format!("cannot write a copy of {}", input.path.display()))?;
            for mention in &input.mentions {
                args[mention.clone()].fill(None);
                args[mention.start] = Some(copy.clone().into());
            }
        }
        Ok(Job { program: link.program.clone(), args: args.into_iter().flatten().collect() })
    }

    /// Makes what a link printed and reported name the inputs, and not their copies.
    pub fn restore_names(&self, linked: &mut Output, options: &Options, is_lld: bool, scratch: &Scratch) -> Result<()> {
        linked.stdout = self.with_own_names(&linked.stdout, scratch);
        linked.stderr = self.with_own_names(&linked.stderr, scratch);
        let restore = |file: &Path, spell: fn(&[u8]) -> Vec<u8>| {
            if !file.is_file() {
                return Ok(());
            }
            let text = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
            let restored = self.renamed(&text, scratch, spell);
            // The file may be a build's whole log, under the name `/dev/stdout`.
            if restored == text {
                return Ok(());
            }
            fs::write(file, restored).with_context(|| format!("cannot write {}", file.display()))
        };
        options.reports.iter().try_for_each(|file| restore(file, <[u8]>::to_vec))?;
        let spell = if is_lld { escaped_for_make } else { <[u8]>::to_vec };
        options.dependency_file.iter().try_for_each(|file| restore(file, spell))
    }

    pub fn with_own_names(&self, text: &[u8], scratch: &Scratch) -> Vec<u8> {
        self.renamed(text, scratch, <[u8]>::to_vec)
    }

    fn renamed(&self, text: &[u8], scratch: &Scratch, spell: fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
        // Only the folders differ, and lld names LTO's objects as if they were in them too.
        let spelled = |path: &Path| spell(path.with_file_name("").as_os_str().as_bytes());
        let rename =
            |text: Vec<u8>, input: &Input| text.replace(spelled(&input.copy_path(scratch)), spelled(&input.path));
        self.0.iter().fold(text.to_vec(), rename)
    }
}

pub fn escaped_for_make(path: &[u8]) -> Vec<u8> {
    path.replace(" ", "\\ ").replace("#", "\\#").replace("$", "$$")
}
