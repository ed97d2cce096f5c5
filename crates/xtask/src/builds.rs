//! Measures ordinary builds through `memopt cc` and `cargo memopt`. `docs/builds.md` gives the method.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, iter, thread};

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;
use memopt_testkit::programs::{self, Build};
use memopt_testkit::{find_program, llvm, workspace_root};

use crate::bench::{Row, alternate, cachegrind, print_table};
use crate::tools;

#[derive(clap::Args)]
pub struct Arguments {
    /// The programs to use [default: all]
    #[arg(value_parser = PossibleValuesParser::new(programs::names()))]
    programs: Vec<String>,
    /// The values of MEMOPT_PLACE to compare. Rust has only the first
    #[arg(long, value_delimiter = ',', default_value = "after")]
    places: Vec<String>,
    /// A memopt with cargo-memopt beside it [default: built from this checkout]
    #[arg(long, value_name = "PROGRAM")]
    optimizer: Option<String>,
}

#[derive(Clone, Copy)]
enum Route<'a> {
    Plain,
    /// With no passes, so that what the route itself changes is not counted as memopt's work.
    Idle(&'a str),
    Memopt(&'a str),
}

struct Built {
    cpu: f64,
    output: String,
    accesses: f64,
    instructions: f64,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    tools::install_missing(&[tools::LLVM, tools::VALGRIND])?;
    let memopt = crate::optimizer(arguments.optimizer.as_deref(), "release")?;
    let memopt = find_program(&memopt.to_string_lossy()).context("cannot find memopt")?;
    let named: Vec<_> = arguments.programs.iter().map(String::as_str).collect();
    let mut tables = vec![(Vec::new(), Vec::new()); arguments.places.len()];
    for name in if named.is_empty() { programs::names() } else { named } {
        let build = Build::of(name);
        let places = &arguments.places[..if matches!(build, Build::Cargo(_)) { 1 } else { tables.len() }];
        let routes = places.iter().flat_map(|place| [Route::Idle(place), Route::Memopt(place)]);
        let built = measure_together(&build, iter::once(Route::Plain).chain(routes), &memopt)?;
        let (plain, pairs) = (&built[0], built[1..].as_chunks().0);
        for ((place, [idle, ours]), (names, rows)) in places.iter().zip(pairs).zip(&mut tables) {
            ensure!(idle.output == plain.output && ours.output == plain.output, "{name} prints the wrong output");
            let row = ratios(plain, idle, ours);
            eprintln!("{name}, {place}: {row:.3?}");
            names.push(name);
            rows.push(row);
        }
    }
    for (place, (names, rows)) in arguments.places.iter().zip(tables).filter(|(_, (names, _))| !names.is_empty()) {
        print_table(place, &names, &rows);
    }
    Ok(())
}

fn ratios(plain: &Built, idle: &Built, ours: &Built) -> Row {
    vec![
        ("accesses", ours.accesses / idle.accesses),
        ("instructions", ours.instructions / idle.instructions),
        ("accesses_to_plain", ours.accesses / plain.accesses),
        ("instructions_to_plain", ours.instructions / plain.instructions),
        ("idle_build_to_plain", idle.cpu / plain.cpu),
        ("build_to_plain", ours.cpu / plain.cpu),
    ]
}

/// The builds run at the same time, so that a change in the machine's speed affects them alike.
fn measure_together<'a>(build: &Build, routes: impl Iterator<Item = Route<'a>>, memopt: &Path) -> Result<Vec<Built>> {
    let root = workspace_root().join(format!("target/bench-builds-{}", std::process::id()));
    let finished: Vec<_> = thread::scope(|scope| {
        let start = |(index, route): (usize, _)| {
            let folder = root.join(index.to_string());
            scope.spawn(move || timed_build(build, route, memopt, &folder))
        };
        let threads: Vec<_> = routes.enumerate().map(start).collect();
        threads.into_iter().map(|thread| thread.join().expect("a build reports its own failure")).collect()
    });
    // A program's path is on its stack, so each runs under the same one.
    let binary = root.join("program");
    let run = |finished: Result<(f64, PathBuf)>| {
        let (cpu, built) = finished?;
        fs::rename(built, &binary)?;
        let output = memopt_testkit::run(&mut Command::new(&binary));
        let [reads, writes, instructions] = cachegrind(&binary)?;
        Ok(Built { cpu, output, accesses: reads + writes, instructions })
    };
    let built = finished.into_iter().map(run).collect();
    fs::remove_dir_all(root)?;
    built
}

/// The CPU time of a build, and its executable.
fn timed_build(build: &Build, route: Route<'_>, memopt: &Path, folder: &Path) -> Result<(f64, PathBuf)> {
    fs::create_dir_all(folder)?;
    let (mut command, built) = command(build, (!matches!(route, Route::Plain)).then_some(memopt), folder);
    match route {
        Route::Plain => &mut command,
        Route::Idle(place) => command.env("MEMOPT_PLACE", place).env("MEMOPT_PASSES", ""),
        Route::Memopt(place) => command.env("MEMOPT_PLACE", place).env("MEMOPT_STRICT", "1"),
    };
    Ok((alternate(&mut [command], 1)?[0][0].cpu, built))
}

/// The build, through memopt if that is given, and the executable that it writes in `folder`.
pub fn command(build: &Build, memopt: Option<&Path>, folder: &Path) -> (Command, PathBuf) {
    match build {
        Build::Clang(arguments) => {
            let mut command = llvm("clang");
            if let Some(memopt) = memopt {
                let clang = std::mem::replace(&mut command, Command::new(memopt));
                command.arg("cc").arg(clang.get_program());
            }
            let binary = folder.join("built");
            command.args(arguments).arg("-o").arg(&binary);
            (command, binary)
        }
        Build::Cargo(project) => {
            let mut command = crate::cargo();
            if let Some(memopt) = memopt {
                command = Command::new(memopt.with_file_name("cargo-memopt"));
                command.arg("memopt");
            }
            command.args(["build", "--release", "--locked", "--quiet", "--target-dir"]).arg(folder);
            command.current_dir(project);
            (command, folder.join(if memopt.is_some() { "memopt/release/workload" } else { "release/workload" }))
        }
    }
}
