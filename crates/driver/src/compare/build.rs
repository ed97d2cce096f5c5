//! Builds each variant, makes sure that it is what it claims to be, and keeps its programs.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;

use super::programs::Code;
use super::{Progress, Project, Settings, Step, Variant};
use crate::bisect::MUST_REBUILD;
use crate::process::{self, end_of_log};

/// A build can warn of every file, and a few show the kind.
const MOST_MESSAGES: usize = 3;

pub struct Build {
    pub variant: Variant,
    pub seconds: f64,
    /// For each program that it wrote, where a copy is.
    pub kept: BTreeMap<PathBuf, PathBuf>,
    /// Of the programs that the run uses, once those are known.
    pub code: Code,
    sources: BTreeSet<PathBuf>,
    /// memopt's own warnings and notes.
    messages: Vec<String>,
}

/// The plain build, memopt's and perhaps the fast heap's, in that order.
pub fn all(
    project: &mut dyn Project,
    settings: &Settings<'_>,
    folder: &Path,
    notes: &mut Vec<String>,
) -> Result<Vec<Build>> {
    let count = if settings.fast_heap { 3 } else { 2 };
    let mut number = 0;
    let mut build = |variant| {
        number += 1;
        (settings.progress)(Progress::Stage(format!("Building {variant} ({number} of {count})")));
        Build::new(project, variant, folder)
    };
    // The last one stays in place, so it is the one that the command makes by itself.
    let plain = build(Variant::Plain)?;
    let fast_heap = settings.fast_heap.then(|| build(Variant::FastHeap)).transpose()?;
    let memopt = build(Variant::Memopt)?;

    // A configure step's probes are compiled once, and then removed.
    if let Some(source) = plain.sources.difference(&memopt.sources).find(|source| source.exists()) {
        notes.push(format!("{} was not compiled again with memopt. {MUST_REBUILD}.", source.display()));
    }
    let of_heap = fast_heap.iter().flat_map(|build| &build.messages).filter(|line| !memopt.messages.contains(line));
    notes.extend(memopt.messages.iter().take(MOST_MESSAGES).chain(of_heap.take(MOST_MESSAGES)).cloned());
    Ok([plain, memopt].into_iter().chain(fast_heap).collect())
}

impl Build {
    fn new(project: &mut dyn Project, variant: Variant, parent: &Path) -> Result<Self> {
        let step = Step::new(parent, variant)?;
        let (output, log) = (step.folder.join("output"), step.folder.join("log"));
        let mut command = project.start_build()?;
        step.apply(&mut command);
        command.stdin(Stdio::null()).stdout(File::create(&output)?).stderr(File::create(&log)?);
        let usage = process::measure(&mut command)?;
        if !usage.status.success() {
            let hint = if variant == Variant::FastHeap { ". --no-fast-heap leaves it out" } else { "" };
            bail!("the build {variant} failed ({}){hint}{}", usage.status, end_of_log(&log));
        }
        let sources = step.sources().with_context(|| match variant {
            Variant::Plain => format!(
                "the build compiled nothing through `memopt cc` or `cargo memopt build --release`. \
                 It must use one, as in CC=\"memopt cc clang\". {MUST_REBUILD}{}",
                end_of_log(&log)
            ),
            _ => format!("nothing was compiled again, so the build without memopt is still in place. {MUST_REBUILD}"),
        })?;
        ensure!(
            variant == Variant::Plain || step.has_optimized(),
            "memopt optimized nothing. Compile with `-O2`, and with `-flto` link through `memopt cc` too. {MUST_REBUILD}"
        );

        let mut kept = BTreeMap::new();
        for (index, program) in project.finish_build(&output)?.into_iter().enumerate() {
            let copy = step.folder.join(index.to_string());
            fs::copy(&program, &copy).with_context(|| format!("cannot keep a copy of {}", program.display()))?;
            kept.insert(program, copy);
        }
        let (seconds, messages) = (usage.cpu_time.as_secs_f64(), own_messages(&fs::read(log)?));
        Ok(Self { variant, seconds, kept, code: Code::default(), sources, messages })
    }
}

fn own_messages(log: &[u8]) -> Vec<String> {
    let is_own = |line: &&[u8]| line.starts_with(b"memopt: warning: ") || line.starts_with(b"memopt: note: ");
    let distinct: BTreeSet<_> = log.lines().filter(is_own).collect();
    distinct.into_iter().map(|line| line.to_str_lossy().into_owned()).collect()
}
