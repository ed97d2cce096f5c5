//! Where a profiled run's time went.

use serde::Serialize;

use crate::cycles;
use crate::finding::Category;
use crate::profile::{Misses, Profile, Tally};
use crate::words;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Summary {
    /// The estimated cost of all that the profile counted.
    pub cycles: f64,
    pub parts: [Part; 4],
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Part {
    pub category: Category,
    pub label: &'static str,
    /// Of the estimated run time, from 0 to 1.
    pub share: f64,
    /// What was counted.
    pub detail: String,
}

impl Summary {
    /// `repeats` is how many accesses the findings show to be wasted. None if the profile does not tell the time.
    pub fn of(profile: &Profile, repeats: u64) -> Option<Self> {
        let mut allocations = Tally::default();
        let mut copies = Tally::default();
        for (path, &tally) in &profile.paths {
            if path.is_copy { copies.add(tally) } else { allocations.add(tally) }
        }
        let mut misses = Misses::default();
        profile.misses().for_each(|&access| misses.add(access));

        let in_allocations = cycles::of_allocations(&allocations);
        let in_copies = cycles::of_copies(&copies);
        let in_misses: f64 = profile.misses().map(cycles::of_misses).sum();
        // The repeated accesses are among the instructions.
        let in_repeats = repeats as f64 * cycles::REPEAT;
        let in_instructions = (profile.instructions()? * cycles::INSTRUCTION).max(in_repeats);
        let total = (in_instructions + in_allocations + in_copies + in_misses).max(1.0);

        let part = |category, label, cycles: f64, detail| Part { category, label, share: cycles / total, detail };
        let blocks = words::counted(allocations.calls, "block", "blocks");
        let blocks = format!("{blocks}, of which {} replaced smaller ones", words::grouped(allocations.regrown));
        let copied = format!("{} in {}", words::bytes(copies.bytes), words::counted(copies.calls, "call", "calls"));
        let lines = words::counted(misses.scattered, "line", "lines");
        let lines = format!("{lines}, and {} more in streams", words::grouped(misses.streamed));
        let parts = [
            part(Category::Allocation, "allocation", in_allocations, blocks),
            part(Category::Copies, "copies and fills", in_copies, copied),
            part(Category::Misses, "cache misses", in_misses, lines),
            part(Category::Repeats, "repeated accesses", in_repeats, words::counted(repeats, "access", "accesses")),
        ];
        Some(Self { cycles: total, parts })
    }
}
