//! Writes a profile into a module's text as branch weights, from which memopt and LLVM work out frequencies.

use memchr::memmem;
use memopt_cfg::{Block, Graph};
use memopt_ir::{Error, Function, Module, Op};

use super::{Counts, Edit, Profile, apply};

/// A module with the branch weights that a profile measured.
#[derive(Debug)]
#[non_exhaustive]
pub struct Weighted {
    pub text: Vec<u8>,
    /// How many functions the profile is of.
    pub matched: usize,
    /// How many have other code than the profile has under their name.
    pub changed: usize,
}

impl Profile {
    /// Gives weights to each branch that ran, in place of those that it had.
    ///
    /// # Errors
    /// If a function is not valid IR.
    pub fn weigh(&self, module: &Module<'_>) -> Result<Weighted, Error> {
        let source = module.source();
        let (mut matched, mut changed, mut edits, mut nodes) = (0, 0, Vec::new(), String::new());
        let mut next_node = first_free_node(source);
        for &id in module.definitions() {
            let f = match Function::parse(module, id).and_then(|f| f.verify().map(|()| f)) {
                Err(error) if error.is_unsupported() => continue,
                parsed => parsed?,
            };
            let Some(counts) = self.counts(&f) else {
                changed += usize::from(self.names(&f));
                continue;
            };
            matched += 1;
            for block in f.blocks() {
                let Some((weights, edit)) = weights(&f, &counts, block).zip(attach(&f, block, next_node)) else {
                    continue;
                };
                let weights: String = weights.iter().map(|weight| format!(", i32 {weight}")).collect();
                nodes += &format!("\n!{next_node} = !{{!\"branch_weights\"{weights}}}");
                edits.push(edit);
                next_node += 1;
            }
        }
        edits.push((source.len()..source.len(), nodes + "\n"));
        Ok(Weighted { text: apply(source, edits), matched, changed })
    }
}

fn first_free_node(source: &[u8]) -> u64 {
    let number = |at: usize| {
        let digits = source[at + 1..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        str::from_utf8(&source[at + 1..][..digits]).ok()?.parse::<u32>().ok()
    };
    let is_definition =
        |&at: &usize| matches!(source[..at].iter().rfind(|byte| !b" \t".contains(byte)), None | Some(b'\n'));
    memchr::memchr_iter(b'!', source)
        .filter(is_definition)
        .filter_map(number)
        .max()
        .map_or(0, |last| u64::from(last) + 1)
}

/// Only blocks are counted. A successor with no other predecessor gives its edge exactly, and the other edges share
/// what is left, in proportion to what their targets could have had from here.
fn weights(f: &Function<'_>, counts: &Counts, block: Block) -> Option<Vec<u32>> {
    let (branch, successors) = (f.terminator(block), f.successors(block));
    if !matches!(f.op(branch), Op::Br | Op::Switch | Op::IndirectBr) || successors.len() < 2 {
        return None;
    }
    let total = counts.runs(branch).filter(|&runs| runs > 0)? as f64;
    let mut sorted = successors.to_vec();
    sorted.sort_unstable();
    let edge = |&next: &Block| {
        let parallel = sorted.partition_point(|&other| other <= next) - sorted.partition_point(|&other| other < next);
        let entries = f.insertion_point(next).and_then(|first| counts.runs(first)).unwrap_or(0) as f64;
        (entries.min(total) / parallel as f64, f.predecessors(next).len() == parallel)
    };
    let edges: Vec<_> = successors.iter().map(edge).collect();
    let [exact, shared] =
        [true, false].map(|kind| edges.iter().filter(|edge| edge.1 == kind).map(|edge| edge.0).sum::<f64>());
    let share = (total - exact).max(0.0) / shared.max(1.0);
    // Weights are 32-bit, and a path that never ran is rare but possible.
    let scale = (1e9 / total).min(1.0);
    Some(
        edges
            .iter()
            .map(|&(runs, is_exact)| (runs * scale * if is_exact { 1.0 } else { share }).round() as u32 + 1)
            .collect(),
    )
}

/// Makes a node the `!prof` of a block's terminator.
fn attach(f: &Function<'_>, block: Block, node: u64) -> Option<Edit> {
    const KEY: &str = ", !prof !";
    let branch = f.terminator(block);
    let (start, text) = (f.offset(branch), f.spell_instruction(branch));
    let has_weights = f.metadata(branch, memopt_ir::MetadataKind::Prof).is_some();
    let old = match memmem::rfind(text.as_bytes(), KEY.as_bytes()).filter(|_| has_weights) {
        Some(at) => at..text.len() - text[at + KEY.len()..].trim_start_matches(|c: char| c.is_ascii_digit()).len(),
        None => text.len()..text.len(),
    };
    // A branch that is not spelled as LLVM spells it stays as it is.
    let is_plain = f.module().source()[start..].starts_with(text.as_bytes()) && has_weights == (old.len() > KEY.len());
    is_plain.then(|| (start + old.start..start + old.end, format!("{KEY}{node}")))
}
