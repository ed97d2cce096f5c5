//! Shortens paths to what they are within the project, wherever the report was made from.

use std::env;
use std::path::{Path, PathBuf};

use crate::debug::is_in_library_folder;
use crate::finding::Finding;

/// Paths below the working folder are relative already. This serves a report that is made in a build folder, say.
#[derive(Default)]
pub(super) struct Project {
    /// The deepest folder that has all of the user's files, with a final slash. Empty if no path needs shortening.
    root: String,
    /// The working folder within that.
    working_folder: PathBuf,
}

impl Project {
    pub fn of(findings: &[Finding]) -> Self {
        let working_folder = env::current_dir().unwrap_or_default();
        let places =
            findings.iter().flat_map(|finding| finding.marks().map(|mark| &mark.location).chain([&finding.location]));
        let files: Vec<&Path> =
            places.filter(|place| !is_in_library_folder(&place.file)).map(|place| Path::new(&place.file)).collect();
        let Some(first) = files.iter().find(|file| file.is_absolute()) else { return Self::default() };
        let holds_all = |folder: &&Path| {
            files
                .iter()
                .all(|file| if file.is_absolute() { file } else { working_folder.as_path() }.starts_with(folder))
        };
        match first.ancestors().skip(1).find(holds_all).filter(|root| root.parent().is_some()) {
            Some(root) => Self {
                root: format!("{}/", root.display()),
                working_folder: working_folder.strip_prefix(root).map(Path::to_owned).unwrap_or_default(),
            },
            None => Self::default(),
        }
    }

    pub fn file(&self, file: &str) -> String {
        // Joining leaves an absolute path as it is.
        let file = self.working_folder.join(file).display().to_string();
        file.strip_prefix(&self.root).unwrap_or(&file).to_owned()
    }

    /// A sentence that may name files.
    pub fn prose(&self, text: &str) -> String {
        text.replace(&self.root, "")
    }
}
