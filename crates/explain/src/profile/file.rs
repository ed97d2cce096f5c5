//! The profile file: any number of records, one after another, so that a run merges by appending.
//!
//! A record has the magic word, three little-endian 64-bit numbers (the version, the length of the index and the
//! number of counters), the index in JSON, and the counters of each function of the index in turn. Any counters
//! after those are the rows of call paths.

use std::ops::Range;

use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::cache::Misses;
use super::paths::Row;
use super::{Profile, WATCH_COUNTERS};

const MAGIC: &[u8; 8] = b"MEMOPTPF";
const VERSION: u64 = 2;
/// Version 1 differs only in that it has no `lengths`, no `accesses` and no call paths.
const OLDEST_VERSION: u64 = 1;

/// A fault in a profile.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ProfileError {
    #[error("it is not a memopt profile")]
    NotAProfile,
    #[error("it has version {0} of the format, and this memopt reads up to {VERSION}: profile the program again")]
    Version(u64),
    #[error("it is cut short or damaged, and has no whole record")]
    Damaged,
}

/// A function in a record's index. Its counters are one for each stretch, then those of each watch, and then those of
/// each access.
#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    pub name: String,
    pub hash: u64,
    pub stretches: usize,
    /// How many instructions each stretch has.
    #[serde(default)]
    pub lengths: Vec<u32>,
    /// The places of the watched accesses.
    pub watches: Vec<u32>,
    /// The places of the accesses whose misses are counted.
    #[serde(default)]
    pub accesses: Vec<u32>,
}

impl Entry {
    pub fn counters(&self) -> usize {
        self.stretches + self.access_counters()
    }

    fn access_counters(&self) -> usize {
        self.watches.len() * WATCH_COUNTERS + self.accesses.len() * Misses::COUNTERS
    }
}

/// All of a record but its counters. The length is a multiple of eight.
pub(super) fn heading(entries: &[Entry], rows: usize) -> Vec<u8> {
    let mut index = serde_json::to_vec(entries).expect("an index is plain data");
    index.resize(index.len().next_multiple_of(8), b' ');
    let counters = entries.iter().map(Entry::counters).sum::<usize>() + rows * Row::WORDS;
    let numbers = [VERSION, index.len() as u64, counters as u64];
    [&MAGIC[..], numbers.map(u64::to_le_bytes).as_flattened(), &index].concat()
}

/// Where each record starts. A torn record's stated length would reach into the next one, so lengths cannot be used.
///
/// The magic word and a small version are in no index, since JSON has no zero byte, and no run counts that high.
fn record_starts(file: &[u8]) -> impl Iterator<Item = usize> {
    let has_version = |&start: &usize| number(&mut &file[start + MAGIC.len()..]).is_some_and(|version| version < 256);
    memmem::find_iter(file, MAGIC).filter(has_version)
}

fn take<'a>(bytes: &mut &'a [u8], count: u64) -> Option<&'a [u8]> {
    bytes.split_off(..usize::try_from(count).ok()?)
}

fn number(bytes: &mut &[u8]) -> Option<u64> {
    Some(u64::from_le_bytes(take(bytes, 8)?.try_into().ok()?))
}

fn numbers<const N: usize>(bytes: &mut &[u8]) -> [u64; N] {
    std::array::from_fn(|_| number(bytes).expect("a record has the counters that it lists"))
}

/// A record whose parts agree in size.
struct Record<'a> {
    entries: Vec<Entry>,
    counters: &'a [u8],
}

impl<'a> Record<'a> {
    /// Takes what follows a record's version. None if it is not whole.
    fn read(bytes: &mut &'a [u8]) -> Option<Self> {
        let index_length = number(bytes)?;
        let counter_count = number(bytes)?;
        let entries: Vec<Entry> = serde_json::from_slice(take(bytes, index_length)?).ok()?;
        let counters = take(bytes, counter_count.checked_mul(8)?)?;
        let listed: u128 = entries.iter().map(|entry| entry.stretches as u128 + entry.access_counters() as u128).sum();
        let unlisted = u128::from(counter_count).checked_sub(listed)?;
        unlisted.is_multiple_of(Row::WORDS as u128).then_some(Self { entries, counters })
    }
}

impl Profile {
    /// Adds the runs in each whole record of a profile file. Returns the ranges of bytes that are in no such record, as
    /// when a full disk cut one short.
    ///
    /// # Errors
    /// If the bytes are not a profile of a known version, or no record is whole.
    pub fn add(&mut self, file: &[u8]) -> Result<Vec<Range<usize>>, ProfileError> {
        // Even a first record that was torn inside its magic word has the first byte.
        if file.first() != MAGIC.first() || memmem::find(file, MAGIC).is_none() {
            return Err(ProfileError::NotAProfile);
        }
        let bounds: Vec<usize> = record_starts(file).chain([file.len()]).collect();
        let mut records = Vec::new();
        let mut skipped = Vec::new();
        let mut used = 0;
        for &[start, end] in bounds.array_windows() {
            let mut rest = file.get(start + MAGIC.len()..end).unwrap_or_default();
            match number(&mut rest) {
                Some(OLDEST_VERSION..=VERSION) => {}
                Some(version) => return Err(ProfileError::Version(version)),
                None => continue,
            }
            if let Some(record) = Record::read(&mut rest) {
                records.push(record);
                skipped.push(used..start);
                used = end - rest.len();
            }
        }
        if records.is_empty() {
            return Err(ProfileError::Damaged);
        }
        records.into_iter().for_each(|record| self.add_record(record));
        skipped.push(used..file.len());
        skipped.retain(|range| !range.is_empty());
        Ok(skipped)
    }

    fn add_record(&mut self, Record { entries, mut counters }: Record<'_>) {
        let add = |total: &mut u64, counters: &mut &[u8]| *total = total.saturating_add(numbers::<1>(counters)[0]);
        for entry in entries {
            let totals = self.functions.entry((entry.name, entry.hash)).or_default();
            totals.stretches.resize(totals.stretches.len().max(entry.stretches), 0);
            totals.stretches[..entry.stretches].iter_mut().for_each(|total| add(total, &mut counters));
            if !entry.lengths.is_empty() {
                totals.lengths = entry.lengths;
            }
            for place in entry.watches {
                totals.watches.entry(place).or_default().iter_mut().for_each(|total| add(total, &mut counters));
            }
            for place in entry.accesses {
                totals.misses.entry(place).or_default().add(Misses::from_words(numbers(&mut counters)));
            }
        }
        self.sites.take();
        while !counters.is_empty() {
            let Row { path, tally } = Row::from_words(numbers(&mut counters));
            self.paths.entry(path).or_default().add(tally);
        }
    }

    /// A file with all the runs summed in one record.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut entries = Vec::new();
        let mut counters = Vec::new();
        for ((name, hash), totals) in &self.functions {
            entries.push(Entry {
                name: name.clone(),
                hash: *hash,
                stretches: totals.stretches.len(),
                lengths: totals.lengths.clone(),
                watches: totals.watches.keys().copied().collect(),
                accesses: totals.misses.keys().copied().collect(),
            });
            counters.extend(&totals.stretches);
            counters.extend(totals.watches.values().flatten());
            counters.extend(totals.misses.values().flat_map(|misses| misses.to_words()));
        }
        counters.extend(self.paths.iter().flat_map(|(&path, &tally)| Row { path, tally }.to_words()));
        let mut bytes = heading(&entries, self.paths.len());
        bytes.extend(counters.into_iter().flat_map(u64::to_le_bytes));
        // Sums of damaged counters could spell the start of a record, and so cost the whole file. One of them changes by 1.
        for start in Vec::from_iter(record_starts(&bytes).skip(1)) {
            bytes[start.next_multiple_of(8)] ^= 1;
        }
        bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(name: &str, count: u64) -> Vec<u8> {
        let entry = Entry {
            name: name.to_owned(),
            hash: 1,
            stretches: 20,
            lengths: vec![4; 20],
            watches: vec![3],
            accesses: vec![3, 5],
        };
        let counters = count.to_le_bytes().repeat(entry.counters() + Row::WORDS);
        [heading(&[entry], 1), counters].concat()
    }

    #[test]
    fn sums_that_spell_the_start_of_a_record_can_be_read_again() {
        for offset in 0..8 {
            let spelled = [&[0; 8][..offset], MAGIC, &[0; 16][offset..]].concat();
            let mut profile = Profile::default();
            for part in [0x0f, 0xf0] {
                let entry = Entry {
                    name: "f".to_owned(),
                    hash: 1,
                    stretches: 3,
                    lengths: Vec::new(),
                    watches: Vec::new(),
                    accesses: Vec::new(),
                };
                profile
                    .add(&[heading(&[entry], 0), spelled.iter().map(|byte| byte & part).collect()].concat())
                    .unwrap();
            }
            assert_eq!(Profile::default().add(&profile.to_bytes()).unwrap(), [], "{offset}");
        }
    }

    #[test]
    fn a_record_torn_at_any_byte_costs_only_itself() {
        let [first, torn, last] = [record("f", 1), record("f", 20), record("MEMOPTPF", 300)];
        for (before, after) in [(&first[..], &last[..]), (&[], &last), (&first, &[])] {
            let mut expected = Profile::default();
            assert_eq!(expected.add(&[before, after].concat()).unwrap(), []);
            for length in 1..torn.len() {
                let mut profile = Profile::default();
                let skipped = profile.add(&[before, &torn[..length], after].concat()).unwrap();
                assert_eq!(skipped, std::slice::from_ref(&(before.len()..before.len() + length)));
                assert_eq!(profile.to_bytes(), expected.to_bytes());
            }
        }
    }
}
