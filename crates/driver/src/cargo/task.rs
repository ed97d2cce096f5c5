//! What is done to each module of one crate. rustc's wrapper decides, and leaves that in a file for the other parts.

use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::llc::Remaker;
use super::rustc::Arguments;
use super::unit::Unit;
use super::{DEBUG_VARIABLE, Settings, kept};
use crate::{Transform, heap};

pub const TASK_FILE: &str = "memopt-task.json";

#[derive(Serialize, Deserialize)]
pub struct Task {
    pub unit: Unit,
    /// `None` if rustc has the shim.
    pub remaker: Option<Remaker>,
    /// rustc's default, if that must be spelled out. Emitting bitcode for `llc` would lower it, and a profile holds only
    /// for code that was divided in the same way, on whichever route.
    pub codegen_units: Option<u32>,
    /// Whether modules are [kept] instead of transformed.
    pub keeps_modules: bool,
    pub wants_fast_heap: bool,
    /// Whether the crate's code can reach the fast heap's cache, which stays empty if the link has no fast heap.
    pub may_use_cache: bool,
    /// Whether nothing would read the debug information that LTO brings in from the standard library.
    pub may_strip: bool,
    /// LLVM's name for as much debug information as the user asked for, if the modules have more.
    emission_kind: Option<String>,
}

impl Task {
    /// Fails, with the name of the option or target, if the crate's code is out of reach.
    pub fn new(unit: Unit, args: &Arguments, settings: &Settings) -> Result<Self> {
        ensure!(
            args.is_on("-Clinker-plugin-lto") != Some(true),
            "`-Clinker-plugin-lto` leaves the code to the linker, out of memopt's reach"
        );
        ensure!(args.setting("-Zcodegen-backend").is_none_or(|name| name == "llvm"), "`-Zcodegen-backend` is not LLVM");
        let target = args.value("--target").unwrap_or(&settings.host);
        let keeps_modules = settings.index.is_some();
        let remaker = settings
            .llc_tools
            .as_ref()
            .map(|tools| Remaker::new(&unit, args, target, tools, keeps_modules))
            .transpose()?;
        let (wants_fast_heap, has_added_debug_information) =
            (heap::is_wanted()?, env::var_os(DEBUG_VARIABLE).is_some());
        let emission_kind = reduced_emission_kind(args);
        let is_stripped = unit.archives.is_empty()
            && args.list("--emit").iter().all(|kind| matches!(*kind, "link" | "dep-info"))
            && matches!(args.setting("-Cstrip"), Some("debuginfo" | "symbols"));
        let has_real_tls = args.setting("-Ztls-model") != Some("emulated")
            && heap::can_reach_cache(&args.setting_values("-Cllvm-args"));
        let must_name_units = remaker.is_some() || has_added_debug_information;
        Ok(Self {
            remaker,
            codegen_units: default_codegen_units(args).filter(|_| must_name_units),
            keeps_modules,
            wants_fast_heap,
            may_use_cache: wants_fast_heap && unit.is_executable && target == memopt_heap::TARGET && has_real_tls,
            // The link looks there for the global allocator.
            may_strip: is_stripped
                && emission_kind == Some(NO_DEBUG)
                && !has_added_debug_information
                && !wants_fast_heap,
            emission_kind: emission_kind.filter(|_| has_added_debug_information).map(str::to_owned),
            unit,
        })
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let file = folder.join(TASK_FILE);
        let task = fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?;
        Ok(serde_json::from_slice(&task)?)
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        let file = folder.join(TASK_FILE);
        fs::write(&file, serde_json::to_vec(self)?).with_context(|| format!("cannot write {}", file.display()))
    }

    pub fn transform(&self, mut module: Vec<u8>, transform: Transform<'_>) -> Result<Vec<u8>> {
        // rustc adds a module that only forwards to the allocator. It is no part of the crate. Nor is there work
        // in a module that defines no function.
        if module.lines().filter(|line| line.starts_with(b"define ")).all(|line| line.contains_str("7___rustc")) {
            return Ok(module);
        }
        if self.keeps_modules {
            return kept::save(&self.unit, &module).map(|()| module);
        }
        if self.may_use_cache {
            // The link gives the fast heap only to a program whose global allocator is the default one.
            module.extend([memopt_heap::CACHE, memopt_heap::RUST_USES_MALLOC].concat().as_bytes());
        }
        let module = transform(module).with_context(|| format!("cannot optimize {}", self.unit.stem))?;
        let Some(kind) = &self.emission_kind else { return Ok(module) };
        Ok(module.replace(", emissionKind: FullDebug", format!(", emissionKind: {kind}")))
    }
}

/// `None` if the user has chosen a number, or has lowered it to one by asking for code in another form.
fn default_codegen_units(args: &Arguments) -> Option<u32> {
    let is_chosen =
        args.setting("-Ccodegen-units").is_some() || ["asm", "llvm-", "obj"].iter().any(|kind| args.emits(kind));
    (!is_chosen).then(|| args.setting("-Cincremental").map_or(16, |_| 256))
}

const NO_DEBUG: &str = "NoDebug";

fn reduced_emission_kind(args: &Arguments) -> Option<&'static str> {
    match args.setting("-Cdebuginfo").unwrap_or("0") {
        "0" | "none" => Some(NO_DEBUG),
        "line-directives-only" => Some("DebugDirectivesOnly"),
        "line-tables-only" => Some("LineTablesOnly"),
        _ => None,
    }
}
