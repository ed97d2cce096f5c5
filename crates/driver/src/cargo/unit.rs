//! What one rustc command builds.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::rustc::Arguments;

/// An optimized crate.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unit {
    pub name: String,
    pub out_dir: PathBuf,
    /// What the names of all the crate's files start with.
    pub stem: String,
    /// The archives to change once rustc has written them.
    pub archives: Vec<PathBuf>,
    /// The linker that rustc would run, if the crate is linked.
    pub linker: Option<PathBuf>,
    pub is_executable: bool,
}

/// Not so for probes, checks, unoptimized crates, and code that runs during the build.
fn is_optimized(args: &Arguments) -> bool {
    let is_from_cargo = args.setting("-Cmetadata").is_some() && args.list("--emit").contains(&"link");
    let runs_in_build = args.list("--crate-type").contains(&"proc-macro")
        || args.value("--crate-name").is_some_and(|name| name.starts_with("build_script_"));
    let only_prints = args
        .values(&["--print"])
        .iter()
        .any(|what| !what.starts_with("link-args") && !what.starts_with("native-static-libs"));
    is_from_cargo && !only_prints && !runs_in_build && args.setting("-Copt-level").is_some_and(|level| level != "0")
}

impl Unit {
    /// `None` unless the command builds an optimized crate.
    pub fn new(args: &Arguments) -> Option<Self> {
        let (name, out_dir) = (args.value("--crate-name")?, PathBuf::from(args.value("--out-dir")?));
        let types = args.list("--crate-type");
        let has_type = |kinds: &[&str]| types.iter().any(|kind| kinds.contains(kind));
        let is_linked = args.has("--test") || has_type(&["bin", "cdylib", "dylib"]) || types.is_empty();
        let is_only_bitcode =
            args.is_on("-Clinker-plugin-lto") == Some(true) && !is_linked && !has_type(&["staticlib"]);
        if !is_optimized(args) {
            return None;
        }

        let stem = [name, args.setting("-Cextra-filename").unwrap_or("")].concat();
        let mut archives = Vec::new();
        for (kinds, extension) in [(&["lib", "rlib"][..], "rlib"), (&["staticlib"], "a")] {
            if has_type(kinds) && !is_only_bitcode {
                archives.push(out_dir.join(format!("lib{stem}.{extension}")));
            }
        }
        Some(Self {
            name: name.to_owned(),
            out_dir,
            stem,
            archives,
            linker: is_linked.then(|| linker(args).into()),
            is_executable: args.has("--test") || types.iter().all(|kind| *kind == "bin"),
        })
    }

    /// A library that only feeds a later LTO has none.
    pub fn has_machine_code(&self) -> bool {
        self.linker.is_some() || !self.archives.is_empty()
    }

    /// Every file that Cargo may report as a product of the crate.
    pub fn products(&self) -> impl Iterator<Item = PathBuf> {
        let stem = &self.stem;
        let linked = [stem.clone(), format!("lib{stem}.so"), format!("lib{stem}.dylib")];
        linked.map(|name| self.out_dir.join(name)).into_iter().chain(self.archives.clone())
    }
}

/// Unless it is named, the linker follows from its flavor.
fn linker(args: &Arguments) -> &str {
    args.setting("-Clinker").unwrap_or(match args.setting("-Clinker-flavor").unwrap_or("gcc") {
        flavor if flavor.ends_with("cc") => "cc",
        flavor if flavor.contains("lld") => "lld",
        _ => "ld",
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::words::split;

    fn unit(flags: &str) -> Option<Unit> {
        let line = format!("--crate-name a --out-dir o --emit=dep-info,link -C metadata=1 -C opt-level=3 {flags}");
        Unit::new(&Arguments::new(&split(line.as_bytes())).unwrap())
    }

    #[test]
    fn some_crates_are_left_to_rustc() {
        for flags in [
            "--crate-type bin -Copt_level=0",
            "--crate-type proc-macro",
            "--crate-type lib --print file-names",
            "--crate-type bin --crate-name build_script_build",
            "--crate-type lib -C linker-plugin-lto",
        ] {
            assert!(unit(flags).is_none_or(|unit| !unit.has_machine_code()), "{flags}");
        }
    }

    #[test]
    fn the_linker_is_the_last_one_named_or_that_of_the_flavor() {
        for (flags, linker) in [
            ("", "cc"),
            ("-Clinker=a --codegen linker=b -Clinker-flavor=ld", "b"),
            ("-Clinker-flavor=ld", "ld"),
            ("-Clinker-flavor=ld.lld", "lld"),
            ("-Clinker-flavor=gnu-lld-cc", "cc"),
        ] {
            assert_eq!(unit(&format!("--test {flags}")).unwrap().linker, Some(linker.into()), "{flags}");
        }
    }
}
