//! Builds each program with memopt and without, as a user would, and times both. `docs/benchmark.md` gives the method.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use memopt_testkit::find_program;
use memopt_testkit::machine::text_size;
use memopt_testkit::programs::{self, Build};

use crate::bench::{Cost, Row, alternate, median, on_one_core, print_table};
use crate::{builds, tools};

/// Each program runs at least this often and this long. With fewer pairs, the median varies by more than 2%.
const FEWEST_PAIRS: usize = 11;
const SHORTEST_TIMING: Duration = Duration::from_secs(6);

#[derive(clap::Args)]
pub struct Options {
    /// Build both sides without LTO
    #[arg(long)]
    no_lto: bool,
    /// Run the plain build with this library preloaded, such as libmimalloc.so.2
    #[arg(long, value_name = "LIBRARY")]
    preload: Option<String>,
    /// Let a program's threads run at once, instead of keeping it on one core
    #[arg(long)]
    all_cores: bool,
}

struct Built {
    binary: PathBuf,
    cpu: f64,
}

pub fn run(options: &Options, named: &[&str], optimizer: Option<&str>) -> Result<()> {
    tools::install_missing(&[tools::LLVM, &[tools::LLD]])?;
    let memopt = crate::optimizer(optimizer, "release")?;
    let memopt = find_program(&memopt.to_string_lossy()).context("cannot find memopt")?;
    let mut names = named.to_vec();
    if names.is_empty() {
        // `threads` only tests the allocator, so it would flatter a mean.
        names.extend(programs::all_names().into_iter().filter(|name| !name.ends_with("-debug") && *name != "threads"));
    }
    let mut rows = Vec::new();
    for name in &names {
        let row = options.measure(&Build::of(name), &memopt).with_context(|| format!("cannot measure {name}"))?;
        eprintln!("{name}: {row:.3?}");
        rows.push(row);
    }
    print_table("Time", &names, &rows);
    Ok(())
}

impl Options {
    fn measure(&self, build: &Build, memopt: &Path) -> Result<Row> {
        let folder = tempfile::tempdir()?;
        // The builds run at the same time, so that a change in the machine's speed affects them alike.
        let (plain, ours) = thread::scope(|scope| {
            let plain = scope.spawn(|| self.build(build, None, &folder.path().join("plain")));
            let ours = self.build(build, Some(memopt), &folder.path().join("ours"));
            (plain.join().expect("a build reports its own failure"), ours)
        });
        let (plain, ours) = (plain?, ours?);

        let mut commands = [&ours, &plain].map(|built| Command::new(&built.binary));
        commands[1].envs(self.preload.iter().map(|library| ("LD_PRELOAD", library)));
        let [our_output, plain_output] = [commands[0].output()?, commands[1].output()?];
        // The loader only warns of a library that it cannot find.
        ensure!(plain_output.stderr.is_empty(), "{}", String::from_utf8_lossy(&plain_output.stderr));
        ensure!(our_output == plain_output, "the build with memopt prints the wrong output");

        let pairs = if self.all_cores { time(&mut commands) } else { on_one_core(|| time(&mut commands)) }?;
        Ok(vec![
            ("run_time", median(&pairs, |[ours, plain]| ours.cpu / plain.cpu)),
            ("peak_memory", median(&pairs, |[ours, plain]| ours.memory / plain.memory)),
            ("code_size", f64::from(text_size(&ours.binary)) / f64::from(text_size(&plain.binary))),
            ("build_cost", ours.cpu / plain.cpu),
        ])
    }

    /// Functions are aligned, so that where they happen to lie changes the time less.
    fn build(&self, build: &Build, memopt: Option<&Path>, folder: &Path) -> Result<Built> {
        fs::create_dir(folder)?;
        let (mut command, binary) = builds::command(build, memopt, folder);
        match build {
            Build::Clang(_) => {
                command.args(["-falign-functions=64", "-fuse-ld=lld", if self.no_lto { "-fno-lto" } else { "-flto" }]);
            }
            Build::Cargo(_) => {
                command.env("CARGO_ENCODED_RUSTFLAGS", "-Cllvm-args=-align-all-functions=6");
                if self.no_lto {
                    command.env("CARGO_PROFILE_RELEASE_LTO", "false").env("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "16");
                }
            }
        }
        Ok(Built { binary, cpu: alternate(&mut [command], 1)?[0][0].cpu })
    }
}

fn time(commands: &mut [Command; 2]) -> Result<Vec<[Cost; 2]>> {
    for command in commands.iter_mut() {
        // This makes the start a true `fork`. Otherwise the child's peak memory is at least that of this process.
        command.gid(rustix::process::getegid().as_raw());
    }
    let start = Instant::now();
    let mut pairs = alternate(commands, FEWEST_PAIRS)?;
    while start.elapsed() < SHORTEST_TIMING {
        pairs.extend(alternate(commands, 1)?);
    }
    Ok(pairs)
}
