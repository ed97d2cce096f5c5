//! What one rustc command builds, read from the arguments that Cargo gave it.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

/// A crate whose code goes through the transformation.
#[derive(Debug, Serialize, Deserialize)]
pub struct Unit {
    pub out_dir: PathBuf,
    /// What the names of all the crate's files start with.
    pub stem: String,
    /// The archives to change once rustc has written them.
    pub archives: Vec<PathBuf>,
    /// The linker that rustc would run, if the crate is linked.
    pub linker: Option<PathBuf>,
    /// What makes rustc keep its bitcode.
    pub rustc_flags: Vec<String>,
    /// What makes `llc` generate code as rustc does.
    pub llc_flags: Vec<String>,
    /// Whether the user asked for the bitcode too.
    pub keeps_bitcode: bool,
}

pub struct Arguments(Vec<String>);

impl Arguments {
    pub fn new(args: &[OsString]) -> Result<Self> {
        let mut expanded = Vec::new();
        for arg in args.iter().map(|arg| arg.to_string_lossy()) {
            match arg.strip_prefix('@') {
                Some(file) => {
                    let text = fs::read_to_string(file).with_context(|| format!("cannot read {file}"))?;
                    expanded.extend(text.lines().map(str::to_owned));
                }
                None => expanded.push(arg.into_owned()),
            }
        }
        // Whichever spelling of the level comes last counts.
        expanded.iter_mut().filter(|arg| *arg == "-O").for_each(|arg| *arg = "-Copt-level=3".into());
        Ok(Self(expanded))
    }

    /// The values of an option that has these names, in order.
    fn values(&self, names: &[&str]) -> Vec<&str> {
        let value = |index: usize, name: &str| match self.0[index].strip_prefix(name)? {
            "" => self.0.get(index + 1).map(String::as_str),
            attached if name.starts_with("--") => attached.strip_prefix('='),
            attached => Some(attached),
        };
        (0..self.0.len()).filter_map(|index| names.iter().find_map(|name| value(index, name))).collect()
    }

    fn value(&self, name: &str) -> Option<&str> {
        self.values(&[name]).pop()
    }

    fn list(&self, name: &str) -> Vec<&str> {
        self.values(&[name]).into_iter().flat_map(|list| list.split(',')).collect()
    }

    fn codegen_values(&self, key: &str) -> Vec<&str> {
        let options = self.values(&["-C", "--codegen"]).into_iter();
        let pairs = options.map(|option| option.split_once('=').unwrap_or((option, "yes")));
        pairs.filter(|(name, _)| name.replace('_', "-") == key).map(|(_, value)| value).collect()
    }

    fn codegen(&self, key: &str) -> Option<&str> {
        self.codegen_values(key).pop()
    }

    fn is_on(&self, key: &str) -> Option<bool> {
        self.codegen(key).map(|value| !matches!(value, "n" | "no" | "off" | "false"))
    }

    fn has(&self, flag: &str) -> bool {
        self.0.iter().any(|arg| arg == flag)
    }

    /// `None` for what is left to rustc: probes, checks, unoptimized crates, code that runs during the build, and
    /// libraries whose bitcode goes into a later LTO.
    pub fn unit(&self, host: &str) -> Result<Option<Unit>> {
        let (Some(name), Some(out_dir)) = (self.value("--crate-name"), self.value("--out-dir")) else {
            return Ok(None);
        };
        let level = self.codegen("opt-level").unwrap_or("0");
        let (emits, types) = (self.list("--emit"), self.list("--crate-type"));
        let has_type = |kinds: &[&str]| types.iter().any(|kind| kinds.contains(kind));
        let is_from_cargo = self.codegen("metadata").is_some() && emits.contains(&"link");
        if !is_from_cargo || level == "0" || has_type(&["proc-macro"]) || name.starts_with("build_script_") {
            return Ok(None);
        }

        let is_library = has_type(&["lib", "rlib"]);
        let is_linked = self.has("--test") || has_type(&["bin", "cdylib", "dylib"]) || types.is_empty();
        if self.is_on("linker-plugin-lto") == Some(true) {
            ensure!(!is_linked, "`-C linker-plugin-lto` leaves the code to the linker, out of memopt's reach");
            return Ok(None);
        }
        // Objects made again have no bitcode inside. A dylib is linked before the rlib takes the same objects.
        let feeds_lto = is_library && self.is_on("embed-bitcode") != Some(false);
        let is_linked = is_linked && !(feeds_lto && has_type(&["dylib"]));
        let (out_dir, stem) = (PathBuf::from(out_dir), [name, self.codegen("extra-filename").unwrap_or("")].concat());
        let archives = [(is_library && !feeds_lto, "rlib"), (has_type(&["staticlib"]), "a")];
        let archives = archives.iter().filter(|(is_made, _)| *is_made);
        let archives: Vec<_> = archives.map(|(_, extension)| out_dir.join(format!("lib{stem}.{extension}"))).collect();
        if !is_linked && archives.is_empty() {
            return Ok(None);
        }

        let target = self.value("--target").unwrap_or(host);
        ensure!(
            is_supported(target),
            "the target `{target}` is not supported: only x86-64 and AArch64 on Linux, macOS and FreeBSD are"
        );
        Ok(Some(Unit {
            out_dir,
            stem,
            archives,
            linker: is_linked.then(|| self.codegen("linker").unwrap_or("cc").into()),
            rustc_flags: self.rustc_flags(),
            llc_flags: self.llc_flags(level),
            keeps_bitcode: emits.iter().any(|kind| kind.starts_with("llvm-bc"))
                || self.is_on("save-temps") == Some(true),
        }))
    }

    fn rustc_flags(&self) -> Vec<String> {
        let mut flags = vec!["--emit=llvm-bc".to_owned()];
        // Emitting bitcode lowers the default to one unit, so the usual default is spelled out.
        if self.codegen("codegen-units").is_none() {
            flags.push(format!("-Ccodegen-units={}", if self.codegen("incremental").is_some() { 256 } else { 16 }));
        }
        flags
    }

    /// Only what the module does not say itself. The processor, its features and the code model are in the IR.
    fn llc_flags(&self, level: &str) -> Vec<String> {
        let level = if matches!(level, "s" | "z") { "2" } else { level };
        let relocation = self.codegen("relocation-model").filter(|&model| model != "pie" && model != "default");
        let mut flags = vec![format!("-O{level}"), format!("-relocation-model={}", relocation.unwrap_or("pic"))];
        let fixed = ["-function-sections", "-data-sections", "-trap-unreachable", "-no-trap-after-noreturn"];
        flags.extend(fixed.map(str::to_owned));
        let users: Vec<_> = self.codegen_values("llvm-args").into_iter().flat_map(str::split_whitespace).collect();
        if !users.iter().any(|flag| flag.contains("-generate-arange-section")) {
            flags.push("-generate-arange-section".to_owned());
        }
        flags.extend(users.into_iter().map(str::to_owned));
        flags
    }
}

/// Other targets have an ABI or a linker that only rustc's private description of the target gives.
fn is_supported(target: &str) -> bool {
    let systems = ["-linux-gnu", "-linux-musl", "-apple-darwin", "-freebsd"];
    (target.starts_with("x86_64-") || target.starts_with("aarch64-")) && systems.iter().any(|end| target.ends_with(end))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unit(flags: &str) -> Result<Option<Unit>> {
        let line = format!("--crate-name a --out-dir o --emit=dep-info,link -C metadata=1 -C opt-level=3 {flags}");
        let args: Vec<_> = line.split(' ').map(OsString::from).collect();
        Arguments::new(&args)?.unit("x86_64-unknown-linux-gnu")
    }

    #[test]
    fn some_crates_are_left_to_rustc() {
        for flags in [
            "--crate-type bin -Copt_level=0",
            "--crate-type proc-macro",
            "--crate-type bin --crate-name build_script_build",
            "--crate-type lib -C linker-plugin-lto",
            "--crate-type lib",
            "--crate-type lib --crate-type dylib",
        ] {
            assert!(unit(flags).unwrap().is_none(), "{flags}");
        }
    }

    #[test]
    fn the_last_spelling_of_an_option_wins() {
        let unit = unit("--test -Clinker=a --codegen linker=b --codegen=opt-level=s -C relocation-model=static");
        let unit = unit.unwrap().unwrap();
        assert_eq!(unit.linker, Some("b".into()));
        assert_eq!(unit.llc_flags[..2], ["-O2", "-relocation-model=static"]);
    }

    #[test]
    fn what_cannot_work_is_refused() {
        let refusal = |flags| unit(flags).unwrap_err().to_string();
        assert!(
            refusal("--test --target wasm32-unknown-unknown").contains("`wasm32-unknown-unknown` is not supported")
        );
        assert!(refusal("--test -Clinker-plugin-lto").contains("linker-plugin-lto"));
    }
}
