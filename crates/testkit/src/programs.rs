//! The real programs that `bench/programs.toml` lists, each as one module of IR at three stages of optimization.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fmt};

use serde::Deserialize;

use crate::{crate_source, llvm, run, workspace_root};

/// Canonicalizes and inlines, without any of the passes that memopt replaces.
pub const READY_PIPELINE: &str = "inferattrs,\
    function(lower-expect,simplifycfg,sroa,instcombine<no-verify-fixpoint>,simplifycfg),\
    cgscc(inline,function-attrs,\
    function(sroa,instcombine<no-verify-fixpoint>,simplifycfg,loop(loop-rotate),simplifycfg)),globaldce";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    /// The front end's output.
    Raw,
    /// After `READY_PIPELINE`.
    Ready,
    /// After the compiler's full optimization.
    O2,
}

impl Stage {
    pub const ALL: [Stage; 3] = [Stage::Raw, Stage::Ready, Stage::O2];
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["raw", "ready", "O2"][*self as usize])
    }
}

#[derive(Default, Deserialize, Hash)]
#[serde(default, deny_unknown_fields)]
struct Recipe {
    #[serde(rename = "crate")]
    package: Option<String>,
    cargo: Option<String>,
    driver: Option<String>,
    sources: Vec<String>,
    include: Vec<String>,
    flags: Vec<String>,
    only_built: bool,
}

static RECIPES: LazyLock<BTreeMap<String, Recipe>> = LazyLock::new(|| {
    let path = home().join("programs.toml");
    toml::from_str(&read(&path)).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
});

fn home() -> PathBuf {
    workspace_root().join("bench")
}

/// A text file that must exist.
#[track_caller]
pub fn read(path: &Path) -> String {
    let bytes = fs::read(path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()));
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The files in a folder that match a glob. There must be some.
pub fn matching(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let pattern = format!("{}/{pattern}", glob::Pattern::escape(&folder.to_string_lossy()));
    let paths: Vec<_> = glob::glob(&pattern).expect("a valid pattern").flatten().collect();
    assert!(!paths.is_empty(), "no file matches {pattern}");
    paths
}

/// Runs a command that must succeed without a warning.
#[track_caller]
pub fn run_silently(command: &mut Command) {
    let output = command.output().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && complaint.is_empty(), "{command:?}: {}\n{complaint:.2000}", output.status);
}

/// The programs that can be prepared as one module.
pub fn names() -> Vec<&'static str> {
    all_names().into_iter().filter(|&name| !RECIPES[name].only_built).collect()
}

pub fn all_names() -> Vec<&'static str> {
    RECIPES.keys().map(String::as_str).collect()
}

/// How a program is built in the ordinary way, one file at a time.
pub enum Build {
    /// With these arguments, and an output.
    Clang(Vec<OsString>),
    /// In this folder, as the executable `workload`.
    Cargo(PathBuf),
}

impl Build {
    pub fn of(name: &str) -> Self {
        let recipe = Recipe::named(name);
        if let Some(project) = &recipe.cargo {
            return Self::Cargo(home().join(project));
        }
        let (sources, flags) = recipe.sources_and_flags();
        let files = sources.into_iter().chain(recipe.driver.iter().map(|driver| home().join(driver)));
        let flags = flags.into_iter().chain(["-lm".into(), "-lstdc++".into(), "-Wl,--strip-debug".into()]);
        Self::Clang(files.map(OsString::from).chain(flags.map(OsString::from)).collect())
    }
}

pub struct Program {
    pub name: String,
    recipe: &'static Recipe,
    folder: PathBuf,
}

impl Program {
    /// Builds the program's modules under `target/programs`, unless they are there already.
    pub fn prepare(name: &str) -> Self {
        let recipe = Recipe::named(name);
        let cache = workspace_root().join("target/programs");
        let program =
            Program { name: name.into(), recipe, folder: cache.join(format!("{name}-{:x}", recipe.fingerprint())) };
        let _lock = program.lock();
        if !program.file("expected.txt").exists() {
            program.build();
        }
        program
    }

    /// A C program built for a target at a level such as `Os`. It has only `Stage::O2`, which is at that level.
    pub fn variant(&self, triple: &str, level: &str) -> Self {
        let variant =
            Program { name: self.name.clone(), recipe: self.recipe, folder: self.file(&format!("{triple}-{level}")) };
        let _lock = variant.lock();
        if !variant.file("expected.txt").exists() {
            variant.compile_c(&[&format!("--target={triple}"), &format!("-{level}")]);
            let [raw, optimized] = [Stage::Raw, Stage::O2].map(|stage| variant.module(stage));
            run(llvm("opt").args(["-S", &format!("-passes=default<{level}>")]).arg(raw).arg("-o").arg(optimized));
            fs::copy(self.file("expected.txt"), variant.file("expected.txt")).expect("a writable target folder");
        }
        variant
    }

    fn lock(&self) -> File {
        fs::create_dir_all(&self.folder).expect("a writable target folder");
        let lock = File::create(self.file("lock")).expect("a writable target folder");
        lock.lock().expect("a file system with locks");
        lock
    }

    /// A path in the program's own folder.
    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub fn module(&self, stage: Stage) -> PathBuf {
        self.file(&format!("{stage}.ll"))
    }

    fn build(&self) {
        let [raw, ready, optimized] = Stage::ALL.map(|stage| self.module(stage));
        let opt =
            |passes: &str, to: &Path| run(llvm("opt").args(["-S", "-passes", passes]).arg(&raw).arg("-o").arg(to));
        if let Some(project) = &self.recipe.cargo {
            self.compile_rust(project, "-Cno-prepopulate-passes", Stage::Raw);
            self.compile_rust(project, "", Stage::O2);
        } else {
            self.compile_c(&[]);
            opt("default<O2>", &optimized);
        }
        opt(READY_PIPELINE, &ready);
        // Some library functions exist only to be inlined, so the front end's output would not link without this.
        opt("always-inline,globaldce", &raw);
        let expected = output_of(&self.link(&optimized, "-O0"));
        fs::write(self.file("expected.txt"), expected).expect("a writable target folder");
    }

    fn compile_c(&self, flags: &[&str]) {
        let (sources, own_flags) = self.recipe.sources_and_flags();
        let clang = |source: &Path, output: &Path| {
            let mut clang = llvm("clang");
            clang.arg("-c").args(&own_flags).args(flags).arg(source).arg("-o").arg(output);
            clang
        };
        let mut link = llvm("llvm-link");
        for (index, source) in sources.iter().enumerate() {
            let part = self.file(&format!("part{index}.bc"));
            run(clang(source, &part).args(["-Xclang", "-disable-llvm-passes", "-emit-llvm"]));
            link.arg(part);
        }
        run(link.args(["-S", "-o"]).arg(self.module(Stage::Raw)));
        if let Some(driver) = &self.recipe.driver {
            run(&mut clang(&home().join(driver), &self.file("driver.o")));
        }
    }

    fn compile_rust(&self, project: &str, flags: &str, stage: Stage) {
        let target = self.file(&format!("cargo-{stage}"));
        let mut cargo = Command::new(env!("CARGO"));
        // The caller's settings are meant for memopt's own build.
        for (name, _) in env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("CARGO_PROFILE_")) {
            cargo.env_remove(name);
        }
        cargo.current_dir(home().join(project)).env("CARGO_ENCODED_RUSTFLAGS", flags).env("CARGO_TARGET_DIR", &target);
        run(cargo.args(["rustc", "--release", "--locked", "--", "--emit=llvm-ir"]));
        fs::copy(&matching(&target, "release/deps/workload-*.ll")[0], self.module(stage))
            .expect("a writable target folder");
    }

    fn link(&self, module: &Path, level: &str) -> PathBuf {
        let (object, binary) = (module.with_extension("o"), module.with_extension("bin"));
        // Broken debug information is only a warning.
        run_silently(llvm("opt").arg("-disable-output").arg(module));
        run(llvm("llc").args([level, "-relocation-model=pic", "-filetype=obj"]).arg(module).arg("-o").arg(&object));
        let driver = self.recipe.driver.as_ref().map(|_| self.file("driver.o"));
        run(llvm("clang++").arg(object).args(driver).args(["-lm", "-Wl,--strip-debug", "-o"]).arg(&binary));
        binary
    }

    /// Verifies a version of the program, compiles it at one of llc's levels and checks what it prints.
    /// Returns the executable, which lies beside the module.
    #[track_caller]
    pub fn check(&self, module: &Path, level: &str) -> PathBuf {
        let binary = self.link(module, level);
        assert_eq!(
            output_of(&binary),
            read(&self.file("expected.txt")),
            "{} prints the wrong output",
            module.display()
        );
        binary
    }
}

fn output_of(binary: &Path) -> String {
    run(Command::new("timeout").arg("60").arg(binary))
}

impl Recipe {
    fn named(name: &str) -> &'static Self {
        RECIPES.get(name).unwrap_or_else(|| panic!("no program {name}: there are {}", all_names().join(", ")))
    }

    fn sources_and_flags(&self) -> (Vec<PathBuf>, Vec<String>) {
        let root = self.package.as_ref().map_or_else(home, |package| {
            let (name, version) = package.split_once('@').expect("`crate` has the form name@version");
            crate_source(name, version)
        });
        let mut sources: Vec<_> = self.sources.iter().flat_map(|pattern| matching(&root, pattern)).collect();
        sources.sort();
        let includes = self.include.iter().map(|folder| format!("-I{}", root.join(folder).display()));
        (sources, ["-O2".into(), "-w".into()].into_iter().chain(self.flags.clone()).chain(includes).collect())
    }

    /// Changes with the recipe, the compilers and the sources in `bench`.
    fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        let mut local: Vec<_> =
            self.driver.iter().chain(self.sources.iter().filter(|_| self.package.is_none())).cloned().collect();
        local.extend(
            self.cargo.iter().flat_map(|project| ["Cargo.*", "src/*"].map(|files| format!("{project}/{files}"))),
        );
        local.iter().flat_map(|pattern| matching(&home(), pattern)).for_each(|path| read(&path).hash(&mut hasher));
        let versions = [llvm("clang"), Command::new(env!("CARGO"))].map(|mut compiler| run(compiler.arg("--version")));
        (self, READY_PIPELINE, versions).hash(&mut hasher);
        hasher.finish()
    }
}
