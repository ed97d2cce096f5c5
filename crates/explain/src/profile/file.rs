//! The profile file: any number of records, one after another, so that a run merges by appending.
//!
//! A record has the magic word, three little-endian 64-bit numbers (the version, the length of the index and the
//! number of counters), the index in JSON, and the counters of each function of the index in turn.

use serde::{Deserialize, Serialize};

use super::{Profile, WATCH_COUNTERS};

const MAGIC: &[u8; 8] = b"MEMOPTPF";
const VERSION: u64 = 1;

/// A fault in a profile.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ProfileError {
    #[error("it is not a memopt profile")]
    NotAProfile,
    #[error("it has version {0} of the format, and this memopt reads version {VERSION}: profile the program again")]
    Version(u64),
    #[error("it is cut short or damaged")]
    Damaged,
}

/// A function in a record's index. Its counters are one for each stretch, and then those of each watch.
#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    pub name: String,
    pub hash: u64,
    pub stretches: usize,
    /// The places of the watched accesses.
    pub watches: Vec<u32>,
}

impl Entry {
    pub fn counters(&self) -> usize {
        self.stretches + self.watches.len() * WATCH_COUNTERS
    }
}

/// All of a record but its counters. The length is a multiple of eight.
pub(super) fn heading(entries: &[Entry]) -> Vec<u8> {
    let mut index = serde_json::to_vec(entries).expect("an index is plain data");
    index.resize(index.len().next_multiple_of(8), b' ');
    let numbers = [VERSION, index.len() as u64, entries.iter().map(Entry::counters).sum::<usize>() as u64];
    [&MAGIC[..], numbers.map(u64::to_le_bytes).as_flattened(), &index].concat()
}

fn take<'a>(bytes: &mut &'a [u8], count: u64) -> Result<&'a [u8], ProfileError> {
    usize::try_from(count).ok().and_then(|count| bytes.split_off(..count)).ok_or(ProfileError::Damaged)
}

fn number(bytes: &mut &[u8]) -> Result<u64, ProfileError> {
    Ok(u64::from_le_bytes(take(bytes, 8)?.try_into().expect("eight bytes were taken")))
}

impl Profile {
    /// Adds the runs in a profile file.
    ///
    /// # Errors
    /// If the bytes are not a whole profile of this version.
    pub fn add(&mut self, mut bytes: &[u8]) -> Result<(), ProfileError> {
        if !bytes.starts_with(MAGIC) {
            return Err(ProfileError::NotAProfile);
        }
        while !bytes.is_empty() {
            bytes = bytes.strip_prefix(MAGIC).ok_or(ProfileError::Damaged)?;
            let version = number(&mut bytes)?;
            if version != VERSION {
                return Err(ProfileError::Version(version));
            }
            let (length, counters) = (number(&mut bytes)?, number(&mut bytes)?);
            let entries: Vec<Entry> =
                serde_json::from_slice(take(&mut bytes, length)?).map_err(|_| ProfileError::Damaged)?;
            let mut counters = take(&mut bytes, counters.saturating_mul(8))?;
            entries.into_iter().try_for_each(|entry| self.add_function(entry, &mut counters))?;
            if !counters.is_empty() {
                return Err(ProfileError::Damaged);
            }
        }
        Ok(())
    }

    fn add_function(&mut self, entry: Entry, counters: &mut &[u8]) -> Result<(), ProfileError> {
        if entry.stretches > counters.len() {
            return Err(ProfileError::Damaged);
        }
        let totals = self.functions.entry((entry.name, entry.hash)).or_default();
        totals.stretches.resize(totals.stretches.len().max(entry.stretches), 0);
        let mut add = |total: &mut u64| number(counters).map(|count| *total = total.saturating_add(count));
        totals.stretches[..entry.stretches].iter_mut().try_for_each(&mut add)?;
        entry
            .watches
            .into_iter()
            .try_for_each(|place| totals.watches.entry(place).or_default().iter_mut().try_for_each(&mut add))
    }

    /// A file with all the runs summed in one record.
    pub fn to_bytes(&self) -> Vec<u8> {
        let entry = |((name, hash), totals): (&(String, u64), &super::Totals)| {
            let (stretches, watches) = (totals.stretches.len(), totals.watches.keys().copied().collect());
            Entry { name: name.clone(), hash: *hash, stretches, watches }
        };
        let counters =
            self.functions.values().flat_map(|totals| totals.stretches.iter().chain(totals.watches.values().flatten()));
        let mut bytes = heading(&self.functions.iter().map(entry).collect::<Vec<_>>());
        bytes.extend(counters.flat_map(|count| count.to_le_bytes()));
        bytes
    }
}
