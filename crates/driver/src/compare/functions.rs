//! The functions that gained and lost most, from one more run of each build under `perf`.
//!
//! One run says little about the whole time, but much about how it is shared. So each function's share comes from
//! the samples, and the whole from the timing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use serde::Serialize;

use super::build::Build;
use super::runner::Runner;
use super::{Outcome, Progress, Settings, Verdict};
use crate::process::{self, end_of_log};

/// Enough to see a change of half a percent in a small function.
const WANTED_SAMPLES: f64 = 20_000.0;
/// Samples a second. More would slow the program noticeably.
const HIGHEST_RATE: f64 = 10_000.0;
const LOWEST_RATE: f64 = 100.0;
/// A change is listed only if it is this many times its sampling error, and this share of the whole run.
const STANDARD_ERRORS: f64 = 3.0;
const SMALLEST_CHANGE: f64 = 0.005;
const MOST_EACH_WAY: usize = 4;

#[derive(Clone, Debug, Serialize)]
pub struct Change {
    pub name: String,
    /// In the function's own time, as a share of the plain build's whole run. A gain is negative.
    pub change: f64,
}

/// By function.
type Samples = BTreeMap<String, f64>;

/// Fills in the functions of each outcome, if `perf` is installed.
pub fn compare(
    runner: &Runner,
    builds: &[Build],
    outcomes: &mut [Outcome],
    run_seconds: f64,
    settings: &Settings<'_>,
) -> Result<()> {
    let has_new_code = |outcome: &Outcome| outcome.same_code_as.is_none();
    if !outcomes.iter().any(has_new_code) || process::read(Command::new("perf").arg("--version")).is_err() {
        return Ok(());
    }
    (settings.progress)(Progress::Stage("Sampling with perf".into()));
    let rate = (WANTED_SAMPLES / run_seconds).clamp(LOWEST_RATE, HIGHEST_RATE);
    let plain = sample(runner, &builds[0], rate, settings)?;
    for (build, outcome) in builds[1..].iter().zip(outcomes).filter(|(_, outcome)| has_new_code(outcome)) {
        // A ratio that is only noise would show as a change in every function.
        let ratio = if outcome.verdict == Verdict::NoDifference { 1.0 } else { outcome.run_time.ratio };
        outcome.functions = changes(&plain, &sample(runner, build, rate, settings)?, ratio);
    }
    Ok(())
}

fn sample(runner: &Runner, build: &Build, rate: f64, settings: &Settings<'_>) -> Result<Samples> {
    let file = runner.folder.join(format!("{}.perf", build.variant.name()));
    let mut record = Command::new("perf");
    // Otherwise it keeps a copy of each program in the user's home.
    record.args(["record", "--no-buildid", "--no-buildid-cache", "--event=cpu-clock"]);
    record.arg(format!("--freq={rate:.0}")).arg("--output").arg(&file).args(["--", "sh"]);
    let status = runner.run(build, record, Stdio::null())?.status;
    ensure!(status.success(), "`perf record` failed ({status}){}", end_of_log(&runner.log()));

    // Symbols are read from the programs, so this must come before the next are put in place.
    let mut script = Command::new("perf");
    script.args(["script", "--no-demangle", "--fields=ip,sym,dso", "--input"]).arg(&file).stdin(Stdio::null());
    let mut samples = Samples::new();
    for line in String::from_utf8_lossy(&process::read(&mut script)?).lines() {
        if let Some(name) = function_of(line, settings.demangle) {
            *samples.entry(name).or_default() += 1.0;
        }
    }
    Ok(samples)
}

/// The function in a line such as `55e0a1 parse.cold (/usr/bin/app)`. Code without symbols goes by its file.
fn function_of(line: &str, demangle: fn(&str) -> Option<String>) -> Option<String> {
    let (_address, rest) = line.trim().split_once(' ')?;
    let (symbol, file) = rest.strip_suffix(')')?.split_once(" (")?;
    let file = Path::new(file).file_name()?.to_str()?.trim_matches(['[', ']']);
    if file.starts_with("kernel.") {
        return Some("[kernel]".to_owned());
    }
    if symbol == "[unknown]" {
        return Some(format!("[{file}]"));
    }
    // Clones and split parts have suffixes that differ between builds. Two dots are Rust's spelling of `::`.
    let starts_suffix = |&at: &usize| at > 0 && !symbol[..at].ends_with('.') && !symbol[at + 1..].starts_with('.');
    let end = symbol.match_indices('.').map(|(at, _)| at).find(starts_suffix).unwrap_or(symbol.len());
    Some(demangle(&symbol[..end]).unwrap_or_else(|| symbol[..end].to_owned()))
}

fn changes(before: &Samples, after: &Samples, ratio: f64) -> Vec<Change> {
    // What one sample stands for, as a share of the plain build's run.
    let unit_before = 1.0 / before.values().sum::<f64>().max(1.0);
    let unit_after = ratio / after.values().sum::<f64>().max(1.0);
    let mut changes = Vec::new();
    for name in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
        let [before, after] = [before, after].map(|samples| samples.get(name).copied().unwrap_or(0.0));
        let change = after * unit_after - before * unit_before;
        let error = f64::hypot(after.sqrt() * unit_after, before.sqrt() * unit_before);
        if change.abs() >= SMALLEST_CHANGE.max(STANDARD_ERRORS * error) {
            changes.push(Change { name: name.clone(), change });
        }
    }
    changes.sort_by(|a, b| a.change.total_cmp(&b.change));
    let (gains, losses) = changes.split_at(changes.partition_point(|function| function.change < 0.0));
    [&gains[..gains.len().min(MOST_EACH_WAY)], &losses[losses.len().saturating_sub(MOST_EACH_WAY)..]].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_of_a_function_have_one_name() {
        for (line, name) in [
            ("    55e0a1 parse.cold.1 (/my (own) work/app)", "parse"),
            ("55e0a1 _ZN4a..b3fooE.llvm.7 (/app)", "_ZN4a..b3fooE"),
            ("7f01 [unknown] (/usr/lib/libc.so.6)", "[libc.so.6]"),
            ("ffff8100 clear_page ([kernel.kallsyms])", "[kernel]"),
        ] {
            assert_eq!(function_of(line, |_| None).as_deref(), Some(name));
        }
    }

    #[test]
    fn only_changes_beyond_the_sampling_error_are_listed() {
        let samples =
            |counts: [f64; 3]| ["free", "parse", "steady"].map(str::to_owned).into_iter().zip(counts).collect();
        let listed = changes(&samples([2000.0, 1000.0, 7000.0]), &samples([500.0, 1400.0, 7100.0]), 0.9);
        let listed: Vec<_> =
            listed.iter().map(|function| format!("{} {:.2}", function.name, function.change)).collect();
        assert_eq!(listed, ["free -0.15", "parse 0.04"]);
    }
}
