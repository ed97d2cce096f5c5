//! Makes `llc` generate the code that rustc would.
//!
//! Most of rustc's options leave their mark in the IR, or act before or after code generation. The rest set up LLVM's
//! target machine, and each of those is either repeated for `llc` here or refused by name.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::cargo::rustc::Arguments;
use crate::process::{self, Scratch};

/// The options whose effect is known to survive. Any other, such as one from a later rustc, is refused.
const KNOWN_OPTIONS: &str = include_str!("options.txt");

/// A yes-or-no option of rustc's, and the flag of `llc`'s that it sets.
struct Switch {
    option: &'static str,
    flag: &'static str,
    /// The flag's value when the option is not given, on every supported target.
    default: bool,
    /// Whether the option turns the flag off.
    is_negated: bool,
}

impl Switch {
    const fn same(option: &'static str, flag: &'static str, default: bool) -> Self {
        Self { option, flag, default, is_negated: false }
    }

    const fn negated(option: &'static str, flag: &'static str) -> Self {
        Self { option, flag, default: true, is_negated: true }
    }
}

const SWITCHES: [Switch; 9] = [
    Switch::same("-Zfunction-sections", "-function-sections", true),
    Switch::same("-Zfunction-sections", "-data-sections", true),
    Switch::same("-Ztrap-unreachable", "-trap-unreachable", true),
    Switch::same("-Ztrap-unreachable", "-no-trap-after-noreturn", true),
    Switch::same("-Zemit-stack-sizes", "-stack-size-section", false),
    Switch::same("-Zrelax-elf-relocations", "-x86-relax-relocations", false),
    Switch::same("-Zuse-ctors-section", "-use-ctors", false),
    Switch::negated("-Zno-unique-section-names", "-unique-section-names"),
    Switch::negated("-Zno-generate-arange-section", "-generate-arange-section"),
];

/// The options that choose the processor and its features, or that a crate must share with `core`.
const PROBED_OPTIONS: [&str; 13] = [
    "-Ctarget-cpu",
    "-Ctarget-feature",
    "-Ccodegen-units",
    "-Clto",
    "-Cpanic",
    "-Cunsafe-allow-abi-mismatch",
    "-Zfixed-x18",
    "-Zindirect-branch-cs-prefix",
    "-Zretpoline",
    "-Zretpoline-external-thunk",
    "-Zsanitizer",
    "-Zsanitizer-cfi-normalize-integers",
    "-Zunstable-options",
];

/// What rustc tells LLVM besides the module.
#[derive(Debug, Serialize, Deserialize)]
pub struct Codegen {
    llc_flags: Vec<String>,
    /// In LLVM's spelling, as in `+avx,+avx2,-fma`.
    features: String,
    is_aarch64: bool,
}

impl Codegen {
    /// Fails, with the name of the option or target, if `llc` cannot do as rustc would.
    pub fn new(args: &Arguments, target: &str) -> Result<Self> {
        check(args, target)?;
        let probe = probe(args).context("cannot learn the target's features")?;
        let cpu = attribute(&probe, "target-cpu").map(|cpu| format!("-mcpu={cpu}"));
        Ok(Self {
            llc_flags: cpu.into_iter().chain(llc_flags(args)).collect(),
            features: attribute(&probe, "target-features").unwrap_or_default().to_owned(),
            is_aarch64: target.starts_with("aarch64-"),
        })
    }

    /// The flags with which to compile `module`.
    pub fn flags(&self, module: &[u8]) -> Vec<String> {
        let mut flags = self.llc_flags.clone();
        // AArch64's assembler takes only instructions of the features that it is given. `-mattr` also overrides each
        // function's own, so it turns none off.
        if self.is_aarch64 && module.contains_str("\nmodule asm ") {
            let features: Vec<_> = self.features.split(',').collect();
            let is_last_word =
                |index: usize| !features[index + 1..].iter().any(|later| later.get(1..) == features[index].get(1..));
            let enabled = (0..features.len()).filter(|&index| features[index].starts_with('+') && is_last_word(index));
            flags.extend(enabled.map(|index| format!("-mattr={}", features[index])));
        }
        flags
    }

    /// Gives the target's features to each function that names none, as those that LTO takes from `std` do.
    pub fn add_features(&self, module: Vec<u8>) -> Vec<u8> {
        if self.features.is_empty() {
            return module;
        }
        let addition = format!("\"target-features\"=\"{}\" \"target-cpu\"=", self.features);
        let mut text = Vec::with_capacity(module.len());
        for line in module.lines_with_terminator() {
            if line.starts_with(b"attributes #") && !line.contains_str("\"target-features\"=") {
                text.extend(line.replacen("\"target-cpu\"=", &addition, 1));
            } else {
                text.extend(line);
            }
        }
        text
    }
}

fn check(args: &Arguments, target: &str) -> Result<()> {
    ensure!(
        is_supported(target),
        "the target `{target}` is not supported: only x86-64 and AArch64 on Linux, macOS and FreeBSD are"
    );
    let known = KNOWN_OPTIONS.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace);
    let known: Vec<_> = known.chain(SWITCHES.iter().map(|switch| switch.option)).collect();
    if let Some(unknown) = args.settings().iter().find(|setting| !known.contains(&setting.name.as_str())) {
        bail!("`{}` is not supported", unknown.name);
    }
    Ok(())
}

/// Other targets have an ABI or a linker that only rustc's private description of the target gives.
fn is_supported(target: &str) -> bool {
    let systems = ["-linux-gnu", "-linux-musl", "-apple-darwin", "-freebsd"];
    (target.starts_with("x86_64-") || target.starts_with("aarch64-")) && systems.iter().any(|end| target.ends_with(end))
}

fn llc_flags(args: &Arguments) -> Vec<String> {
    let level = args.setting("-Copt-level").filter(|level| !matches!(*level, "s" | "z"));
    let relocation = args.setting("-Crelocation-model").filter(|model| !matches!(*model, "pie" | "default"));
    let mut flags =
        vec![format!("-O{}", level.unwrap_or("2")), format!("-relocation-model={}", relocation.unwrap_or("pic"))];
    for switch in &SWITCHES {
        let value = args.is_on(switch.option).map_or(switch.default, |is_on| is_on != switch.is_negated);
        flags.push(format!("{}={value}", switch.flag));
    }
    flags.extend(args.setting("-Ccode-model").map(|model| format!("-code-model={model}")));
    flags.extend(args.setting("-Zlarge-data-threshold").map(|bytes| format!("-large-data-threshold={bytes}")));
    if args.setting("-Ztls-model") == Some("emulated") {
        flags.push("-emulated-tls".into());
    }
    // They come last, and so count.
    flags.extend(args.setting_values("-Cllvm-args").into_iter().flat_map(str::split_whitespace).map(str::to_owned));
    flags
}

/// The IR of an empty function. Only rustc knows what `native` is, what a feature implies, and LLVM's name for it.
fn probe(args: &Arguments) -> Result<String> {
    let mut rustc = Command::new(args.program().context("there is no rustc to run")?);
    // With `-o-`, its temporary file would be in the package's folder, where probes for other crates have the same name.
    let scratch = Scratch::new()?;
    let output = scratch.path().join("probe.ll");
    rustc.args(["-", "--crate-type=lib", "--emit=llvm-ir", "-o"]).arg(&output);
    for option in ["--target", "--sysroot"] {
        rustc.args(args.value(option).map(|value| format!("{option}={value}")));
    }
    // With `-Zbuild-std`, `core` is among the dependencies.
    let standard_crates = args.values(&["--extern"]).into_iter().filter(|name| name.contains("noprelude"));
    rustc.args(standard_crates.map(|name| format!("--extern={name}")));
    let folders = args.values(&["-L"]).into_iter().filter(|folder| folder.starts_with("dependency="));
    rustc.args(folders.map(|folder| format!("-L{folder}")));
    for setting in args.settings().into_iter().filter(|setting| PROBED_OPTIONS.contains(&setting.name.as_str())) {
        rustc.arg(setting.value.map_or(setting.name.clone(), |value| format!("{}={value}", setting.name)));
    }
    rustc.arg("-Ccodegen-units=1").stdin(process::input(b"#![no_std] #[no_mangle] pub fn probe() {}")?);
    process::read(&mut rustc)?;
    Ok(fs::read_to_string(output)?)
}

fn attribute<'a>(module: &'a str, name: &str) -> Option<&'a str> {
    module.split_once(&format!("\"{name}\"=\""))?.1.split('"').next()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::words::split;

    fn codegen(flags: &str) -> Result<Codegen> {
        let args = Arguments::new(&split(format!("rustc {flags}").as_bytes()))?;
        Codegen::new(&args, args.value("--target").unwrap_or("x86_64-unknown-linux-gnu"))
    }

    #[test]
    fn the_last_spelling_of_an_option_wins() {
        let flags = codegen("-O --codegen=opt-level=s -Crelocation-model=pie -C relocation_model=static").unwrap();
        assert_eq!(flags.llc_flags[1..3], ["-O2", "-relocation-model=static"]);
    }

    #[test]
    fn what_llc_cannot_repeat_is_refused_by_name() {
        for (flags, name) in [
            ("--target wasm32-unknown-unknown", "`wasm32-unknown-unknown`"),
            ("-Z debuginfo-compression=zlib", "`-Zdebuginfo-compression`"),
            ("-Zcodegen-backend=cranelift", "`-Zcodegen-backend`"),
            ("-Cyet-to-come", "`-Cyet-to-come`"),
        ] {
            assert!(codegen(flags).unwrap_err().to_string().contains(name), "{flags}");
        }
    }

    #[test]
    fn a_function_keeps_features_of_its_own() {
        let codegen = Codegen { llc_flags: Vec::new(), features: "+a,+b,-a,-c".into(), is_aarch64: true };
        let own = "attributes #1 = { \"target-cpu\"=\"x\" \"target-features\"=\"+c\" }\n";
        let module = codegen.add_features(format!("attributes #0 = {{ \"target-cpu\"=\"x\" }}\n{own}").into());
        let given = "attributes #0 = { \"target-features\"=\"+a,+b,-a,-c\" \"target-cpu\"=\"x\" }\n";
        assert_eq!(module.as_bstr(), format!("{given}{own}"));
        assert!(codegen.flags(&module).is_empty());
        assert_eq!(codegen.flags(b"\nmodule asm \"nop\""), ["-mattr=+b"]);
    }
}
