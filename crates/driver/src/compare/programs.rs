//! The executables and shared libraries under comparison, which take turns at the paths that the build wrote.

use std::ffi::OsString;
use std::fs::{self, File, FileTimes};
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use object::{Object, ObjectKind, ObjectSection, ReadCache, SectionKind};

use super::build::Build;
use crate::bisect::MUST_REBUILD;
use crate::interrupt::{Displaced, live};

/// The time of access that a program is given, so that a later one shows that it was used.
const UNREAD: SystemTime = SystemTime::UNIX_EPOCH;

/// The machine code of some programs.
#[derive(Default)]
pub struct Code {
    pub bytes: u64,
    pub hash: u64,
    /// Whether memopt optimized any of it.
    pub is_marked: bool,
}

pub struct Programs(Vec<Slot>);

/// A path whose own file has been moved aside. That comes back when this is dropped, or the process is interrupted.
struct Slot {
    displaced: Displaced,
    /// That of the original. Every variant gets it, so that `make check` finds nothing to build.
    modified: SystemTime,
    is_used: bool,
}

pub fn is_program(path: &Path) -> bool {
    let Ok(file) = File::open(path).map(ReadCache::new) else { return false };
    object::File::parse(&file).is_ok_and(|file| matches!(file.kind(), ObjectKind::Executable | ObjectKind::Dynamic))
}

impl Programs {
    /// Takes over the programs that every build wrote.
    pub fn new(builds: &[Build]) -> Result<Self> {
        let paths = builds[0].kept.keys().filter(|path| builds.iter().all(|build| build.kept.contains_key(*path)));
        let take = |path: &PathBuf| Slot::new(path).with_context(|| format!("cannot move {}", path.display()));
        let slots: Vec<_> = paths.map(take).collect::<Result<_>>()?;
        ensure!(!slots.is_empty(), "no program was written by all the builds. {MUST_REBUILD}");
        Ok(Self(slots))
    }

    /// Puts fresh copies in place. Where in memory a file is cached can change its speed, and so that varies by run.
    pub fn install(&self, build: &Build) -> Result<()> {
        for slot in &self.0 {
            let path = slot.path();
            slot.fill(&build.kept[path]).with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(())
    }

    /// Fails if the last run has replaced a program, and so has run something else.
    pub fn check_unchanged(&self) -> Result<()> {
        for slot in &self.0 {
            ensure!(
                fs::metadata(slot.path()).and_then(|file| file.modified()).is_ok_and(|time| time == slot.modified),
                "the run built or removed {}. It must only run what the build has made",
                slot.path().display()
            );
        }
        Ok(())
    }

    /// Notes which programs the last run read.
    pub fn note_use(&mut self) -> Result<()> {
        for slot in &mut self.0 {
            slot.is_used |= slot.may_have_been_read()?;
        }
        Ok(())
    }

    /// Lets go of the programs that no run has read, such as the project's tests.
    pub fn keep_used(&mut self) -> Result<()> {
        let example = self.0[0].path().to_owned();
        self.0.retain(|slot| slot.is_used);
        ensure!(
            !self.0.is_empty(),
            "the run uses no program that the build wrote, such as {}. If it runs a copy, name that with --programs",
            example.display()
        );
        Ok(())
    }

    pub fn code(&self, build: &Build) -> Result<Code> {
        let (mut code, mut hasher) = (Code::default(), DefaultHasher::new());
        for path in self.0.iter().map(Slot::path) {
            let added = add_code(&build.kept[path], &mut code, &mut hasher);
            added.with_context(|| format!("cannot read {}", path.display()))?;
        }
        Ok(Code { hash: hasher.finish(), ..code })
    }
}

/// Reads in pieces, because this process's memory is a floor under the peak that is measured for its children.
fn add_code(program: &Path, code: &mut Code, hasher: &mut DefaultHasher) -> Result<()> {
    let headers = ReadCache::new(File::open(program)?);
    let parsed = object::File::parse(&headers)?;
    let mut file = File::open(program)?;
    let sections = parsed.sections().filter(|section| section.kind() == SectionKind::Text);
    for (offset, size) in sections.filter_map(|section| section.file_range()) {
        code.bytes += size;
        file.seek(SeekFrom::Start(offset))?;
        let mut section = BufReader::new((&file).take(size));
        while let piece @ [_, ..] = section.fill_buf()? {
            hasher.write(piece);
            let length = piece.len();
            section.consume(length);
        }
    }
    let comment = parsed.section_by_name(".comment").and_then(|section| section.data().ok());
    code.is_marked |= comment.is_some_and(|comment| comment.contains_str(crate::MARK));
    Ok(())
}

impl Slot {
    fn new(path: &Path) -> io::Result<Self> {
        let name = OsString::from_iter([".memopt-".as_ref(), path.file_name().unwrap_or_default()]);
        let displaced = Displaced { path: path.to_owned(), aside: path.with_file_name(name) };
        let modified = fs::metadata(path)?.modified()?;
        let mut live = live();
        fs::rename(path, &displaced.aside)?;
        live.displaced.push(displaced.clone());
        Ok(Self { displaced, modified, is_used: false })
    }

    fn path(&self) -> &Path {
        &self.displaced.path
    }

    fn fill(&self, program: &Path) -> io::Result<()> {
        // An interrupt must not put the original back in the middle of this.
        let _live = live();
        if self.path().exists() {
            fs::remove_file(self.path())?;
        }
        fs::copy(program, self.path())?;
        File::open(self.path())?.set_times(FileTimes::new().set_modified(self.modified).set_accessed(UNREAD))
    }

    /// True too on a file system that records no reads.
    fn may_have_been_read(&self) -> io::Result<bool> {
        let was_read = || Ok::<_, io::Error>(fs::metadata(self.path())?.accessed()? != UNREAD);
        if was_read()? {
            return Ok(true);
        }
        File::open(self.path())?.read_exact(&mut [0])?;
        Ok(!was_read()?)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut live = live();
        self.displaced.restore();
        live.displaced.retain(|other| other.path != self.displaced.path);
    }
}
