//! Tells the sources of Cargo's dependencies from the user's own, wherever they are kept.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;

/// Files that Cargo puts in the folder of a crate that it vendors, unpacks, checks out or packages.
const MARKERS: [&str; 3] = [".cargo-checksum.json", ".cargo-ok", ".cargo_vcs_info.json"];

/// Whether each folder that was asked about has a marker.
#[derive(Default)]
pub(super) struct Dependencies(Mutex<FxHashMap<PathBuf, bool>>);

impl Dependencies {
    /// Whether a file is in such a crate. One that holds the working directory is the one that the user works on.
    pub fn have(&self, file: &Path, working_directory: &Path) -> bool {
        if file.extension() != Some("rs".as_ref()) {
            return false;
        }
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut folders = file.ancestors().skip(1).take_while(|folder| !working_directory.starts_with(folder));
        folders.any(|folder| {
            let has_marker = || MARKERS.iter().any(|marker| folder.join(marker).exists());
            *known.entry(folder.to_owned()).or_insert_with(has_marker)
        })
    }
}
