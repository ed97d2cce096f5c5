//! Finds the C programs that work with clang alone, and not through the optimizer.

use super::{Build, Compiler, Program};
use crate::trial::{Symptom, Trial};

/// What each program prints if clang alone builds it, or nothing if optimizing changes that.
///
/// Some programs go beyond ISO C, and LLVM breaks a few valid ones. Only those that work are held against the optimizer.
pub struct Baseline {
    pub build: Build,
    outputs: Vec<Option<String>>,
}

impl Baseline {
    /// One without LTO, and one with it.
    pub fn both(programs: &[Program]) -> [Self; 2] {
        let run =
            |build: Build| build.run(Compiler::Clang, programs).unwrap_or_else(|why| panic!("with clang alone, {why}"));
        let meant = run(Build::Unoptimized);
        for (program, output) in programs.iter().zip(&meant) {
            assert!(!output.starts_with("signal"), "{} ends with {output} at -O0", program.name);
        }
        [Build::Optimized, Build::Lto].map(|build| {
            let outputs =
                run(build).into_iter().zip(&meant).map(|(output, meant)| (output == *meant).then_some(output));
            Baseline { build, outputs: outputs.collect() }
        })
    }

    pub fn working(&self) -> u64 {
        self.outputs.iter().flatten().count() as u64
    }

    /// The programs that fail, by position. If the batch cannot be built, that is the first that cannot be by itself.
    pub fn failures(&self, trial: &Trial, programs: &[Program]) -> Vec<(usize, Symptom)> {
        let run = |programs| self.build.run(Compiler::Launched(trial), programs);
        let outputs = match run(programs) {
            Ok(outputs) => outputs,
            Err(symptom) => {
                let alone = (0..programs.len()).find_map(|index| Some((index, run(&programs[index..=index]).err()?)));
                return vec![alone.unwrap_or((0, symptom))];
            }
        };
        let differences = outputs.iter().zip(&self.outputs).enumerate().filter_map(|(index, (got, want))| {
            let want = want.as_ref().filter(|&want| want != got)?;
            Some((index, Symptom::WrongResult(format!("gives {got}, not {want}"))))
        });
        differences.collect()
    }
}
