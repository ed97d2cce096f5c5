//! Checks the top fixes in the code that LLVM generates, without memopt.
//!
//! A fix that removes a load from the IR may still cost more than it saves: the value needs a register, which may have
//! to be saved on every call, however few iterations follow. So the function is compiled with the fix and without, and
//! its machine instructions are counted with the profile's branch weights.

mod machine;

use std::collections::{BTreeMap, BTreeSet};

use memopt_ir::{Function, Module};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use self::machine::Work;
use crate::experiment::{Change, Experiment, Outcome, Verdict};
use crate::finding::Finding;
use crate::insts::instructions;
use crate::profile::Profile;
use crate::report::Report;
use crate::words;

/// The fixes of this many findings are checked, and of as many causes.
const TOP: usize = 5;
/// LLVM takes seconds for a function with more bytes of IR, and would be asked for several versions.
const LARGEST_FUNCTION: usize = 1 << 20;
/// Any edit moves a few copies and jumps about, so a smaller change in the work is put down to chance.
const NOISE: f64 = 0.005;
/// Unrolled and vectorized loops would get weights that are guesses, where the profile has counts.
const OPTIMIZE: [&str; 5] =
    ["-O2", "-S", "-disable-loop-unrolling", "-vectorize-loops=false", "-interleave-loops=false"];
/// By this pass, registers are allocated, the frame is built and each jump is in place.
const GENERATE: [&str; 3] = ["-O2", "-relocation-model=pic", "-stop-after=block-placement"];

/// What a check needs from outside. An error is a sentence for the user.
pub trait Toolchain: Sync {
    /// The IR of the input that was explained under this name.
    fn module(&self, name: &str) -> Result<Vec<u8>, String>;

    /// What one of LLVM's tools writes, given these arguments and then these modules.
    fn run(&self, tool: &str, arguments: &[&str], modules: &[&[u8]]) -> Result<Vec<u8>, String>;
}

impl Outcome {
    fn new(before: Work, after: Work) -> Self {
        // An access costs about as much again as the instruction that makes it.
        let change = (after.instructions + after.accesses) / (before.instructions + before.accesses) - 1.0;
        let verdict = if change.abs() < NOISE {
            Verdict::Same
        } else if change < 0.0 {
            Verdict::Better
        } else {
            Verdict::Worse
        };
        let accesses = if before.accesses > 0.0 { after.accesses / before.accesses } else { 1.0 };
        Self { verdict, instructions: after.instructions / before.instructions, accesses }
    }
}

impl Report {
    /// Says of the top fixes whether they help without memopt, and withdraws those that do harm.
    pub fn check_in_generated_code(&mut self, profile: &Profile, toolchain: &dyn Toolchain) {
        let experiments = self.top_experiments();
        match outcomes(&experiments, profile, toolchain) {
            Ok(outcomes) => self.findings.iter_mut().for_each(|finding| record(finding, &outcomes)),
            Err(error) => _ = self.notes.insert(format!("no fix is checked in generated code: {error}")),
        }
    }

    fn top_experiments(&self) -> Vec<Experiment> {
        let experiments_of = |index: usize| self.findings[index].fixes.iter().filter_map(|fix| fix.experiment.as_ref());
        let has_run = |index: usize| self.findings[index].measured.is_some_and(|measured| measured.runs > 0);
        let is_candidate = |&index: &usize| has_run(index) && experiments_of(index).next().is_some();
        let findings = (0..self.findings.len()).filter(is_candidate).take(TOP);
        let leads = self.causes().into_iter().map(|cause| cause.lead).filter(is_candidate).take(TOP);
        let mut seen = FxHashSet::default();
        findings.chain(leads).flat_map(experiments_of).filter(|&experiment| seen.insert(experiment)).cloned().collect()
    }
}

fn record(finding: &mut Finding, outcomes: &FxHashMap<&Experiment, Outcome>) {
    for fix in &mut finding.fixes {
        fix.without_memopt = fix.experiment.as_ref().and_then(|experiment| outcomes.get(experiment)).copied();
    }
    let verdict = |outcome: Option<Outcome>| outcome.map(|outcome| outcome.verdict);
    for fix in finding.fixes.extract_if(.., |fix| verdict(fix.without_memopt) == Some(Verdict::Worse)) {
        let effect = fix.without_memopt.map(|outcome| words::effect(&fix, &outcome)).unwrap_or_default();
        finding.fix_notes.push(format!("do not {}: {effect}", fix.advice));
    }
    finding.fixes.sort_by_key(|fix| verdict(fix.without_memopt) == Some(Verdict::Same));
}

/// A function of an input, by their names.
type Name<'e> = (&'e str, &'e str);

impl Experiment {
    fn name(&self) -> Name<'_> {
        (&self.input, &self.function)
    }

    fn inlined(&self) -> Option<Name<'_>> {
        if let Change::Inline { callee, input } = &self.change { Some((input, callee)) } else { None }
    }
}

/// A module with one function, which has the profile's weights.
struct Specimen {
    text: Vec<u8>,
    work: Work,
    /// By symbol, how often one call of it calls each function.
    calls: FxHashMap<String, f64>,
}

fn outcomes<'e>(
    experiments: &'e [Experiment],
    profile: &Profile,
    toolchain: &dyn Toolchain,
) -> Result<FxHashMap<&'e Experiment, Outcome>, String> {
    let mut wanted: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for (input, function) in
        experiments.iter().flat_map(|experiment| experiment.inlined().into_iter().chain([experiment.name()]))
    {
        wanted.entry(input).or_default().insert(function);
    }
    let by_input = wanted.par_iter().map(|(input, functions)| specimens(input, functions, profile, toolchain));
    let specimens: FxHashMap<Name<'_>, Specimen> =
        by_input.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect();
    // LLVM has compiled each function as it is, so a failure now is that of one change, which stays unchecked.
    let outcome = |experiment| Some((experiment, outcome(experiment, &specimens, toolchain)?));
    Ok(experiments.par_iter().filter_map(outcome).collect())
}

fn specimens<'e>(
    input: &'e str,
    functions: &BTreeSet<&'e str>,
    profile: &Profile,
    toolchain: &dyn Toolchain,
) -> Result<Vec<(Name<'e>, Specimen)>, String> {
    // The whole module may be huge, so LLVM reads it only once.
    let few = extract(toolchain, &toolchain.module(input)?, functions.iter().copied())?;
    let few = toolchain.run("opt", &["-strip-debug"], &[&few])?;
    let specimen = |&function: &&'e str| {
        let alone = extract(toolchain, &few, [function])?;
        let Some(calls) = calls_of(&alone, function, profile) else { return Ok(None) };
        let weighted = Module::parse(&alone).and_then(|module| profile.weigh_exactly(&module));
        let text = weighted.map_err(|error| error.to_string())?.text;
        Ok(work_of(toolchain, &text, function)?.map(|work| ((input, function), Specimen { text, work, calls })))
    };
    functions.par_iter().map(specimen).filter_map(Result::transpose).collect()
}

fn extract<'f>(
    toolchain: &dyn Toolchain,
    module: &[u8],
    functions: impl IntoIterator<Item = &'f str>,
) -> Result<Vec<u8>, String> {
    let options: Vec<String> = functions.into_iter().map(|function| format!("--func={function}")).collect();
    let arguments: Vec<&str> = options.iter().map(String::as_str).chain(["-S"]).collect();
    toolchain.run("llvm-extract", &arguments, &[module])
}

/// None if the function is too large, or the profile did not see it run.
fn calls_of(text: &[u8], function: &str, profile: &Profile) -> Option<FxHashMap<String, f64>> {
    let module = Module::parse(text).ok()?;
    let id = module.find_global(function.as_bytes()).filter(|&id| module.global(id).text_size() <= LARGEST_FUNCTION)?;
    let f = Function::parse(&module, id).ok()?;
    let counts = profile.counts(&f).filter(|counts| counts.calls(&f) > 0)?;
    let mut calls = FxHashMap::default();
    for call in instructions(&f).filter(|&inst| f.op(inst).is_call()) {
        let Some(callee) = f.call(call).callee else { continue };
        let symbol = String::from_utf8_lossy(module.global(callee).name()).into_owned();
        *calls.entry(symbol).or_default() += counts.runs(call).unwrap_or(0) as f64 / counts.calls(&f) as f64;
    }
    Some(calls)
}

fn work_of(toolchain: &dyn Toolchain, module: &[u8], function: &str) -> Result<Option<Work>, String> {
    let optimized = toolchain.run("opt", &OPTIMIZE, &[module])?;
    let mir = toolchain.run("llc", &GENERATE, &[&optimized])?;
    Ok(machine::work_of(&String::from_utf8_lossy(&mir), function))
}

fn outcome(
    experiment: &Experiment,
    specimens: &FxHashMap<Name<'_>, Specimen>,
    toolchain: &dyn Toolchain,
) -> Option<Outcome> {
    let own = specimens.get(&experiment.name())?;
    let (text, before) = match experiment.inlined() {
        Some(name @ (_, symbol)) => {
            let callee = specimens.get(&name)?;
            let linked = toolchain.run("llvm-link", &["-S"], &[&own.text, &callee.text]).ok()?;
            (linked, own.work + callee.work * *own.calls.get(symbol)?)
        }
        None => (own.text.clone(), own.work),
    };
    let changed = experiment.change.apply(&text, &experiment.function)?;
    Some(Outcome::new(before, work_of(toolchain, &changed, &experiment.function).ok()??))
}
