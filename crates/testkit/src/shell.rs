//! A temporary folder in which command lines are typed as a user would type them.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use tempfile::TempDir;

use crate::llvm;

/// Settings of the caller's that would change what the commands do.
const FOREIGN_VARIABLES: &[&str] = &[
    "MEMOPT_",
    "CCACHE_",
    "SCCACHE_",
    "DISTCC_",
    "RUSTC_WRAPPER",
    "CARGO_INCREMENTAL",
    "CARGO_TARGET_DIR",
    "CARGO_BUILD_",
    "CARGO_PROFILE_",
    "MAKEFLAGS",
    "RUST_BACKTRACE",
];

pub struct Shell {
    root: TempDir,
    search_path: OsString,
    temporary_name: &'static str,
}

/// How a command line ended.
#[derive(Debug, PartialEq)]
pub struct Ended {
    /// As a shell reports it: 128 and more for a signal.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Shell {
    /// Has the folder of `program`, and LLVM 22's tools, first on its path. The working folder's name has a space.
    pub fn new(program: &str, files: &[(&str, &str)]) -> Self {
        let folders = [Path::new(program), Path::new(llvm("clang").get_program())].map(|path| path.with_file_name(""));
        let inherited = env::var_os("PATH").unwrap_or_default();
        let search_path = env::join_paths(folders.into_iter().chain(env::split_paths(&inherited))).expect("a path");
        let shell =
            Self { root: tempfile::tempdir().expect("a temporary folder"), search_path, temporary_name: "temporary" };
        for folder in [shell.path(""), shell.temporary_folder()] {
            fs::create_dir(folder).expect("a writable temporary folder");
        }
        files.iter().for_each(|(name, text)| shell.write(name, text));
        shell
    }

    /// Makes memopt do as it does for a compiler that is linked statically. The loader cannot be given a path with a space.
    pub fn without_shim(mut self) -> Self {
        self.temporary_name = "no shim";
        fs::create_dir(self.temporary_folder()).expect("a writable temporary folder");
        self
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.path().join("my work").join(name)
    }

    fn temporary_folder(&self) -> PathBuf {
        self.root.path().join(self.temporary_name)
    }

    /// What the commands have left in `$TMPDIR`.
    pub fn litter(&self) -> Vec<PathBuf> {
        fs::read_dir(self.temporary_folder()).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
    }

    pub fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.with_file_name(""))
            .and_then(|()| fs::write(path, contents))
            .expect("a writable folder");
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        crate::programs::read(&self.path(name))
    }

    /// Bash, ready to run `line` and to stop at its first failure.
    pub fn command(&self, line: &str) -> Command {
        let mut bash = Command::new("bash");
        for (name, _) in env::vars_os() {
            if FOREIGN_VARIABLES.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                bash.env_remove(name);
            }
        }
        bash.args(["-e", "-o", "pipefail", "-c", line]).current_dir(self.path("")).stdin(Stdio::null());
        bash.env("PATH", &self.search_path).env("TMPDIR", self.temporary_folder()).env("MEMOPT_STRICT", "1");
        bash
    }

    pub fn attempt(&self, line: &str) -> Ended {
        let output = self.command(line).output().expect("bash starts");
        let [stdout, stderr] = [output.stdout, output.stderr].map(|text| String::from_utf8_lossy(&text).into_owned());
        let status = output.status.code().or(output.status.signal().map(|signal| 128 + signal));
        Ended { status: status.expect("the command has ended"), stdout, stderr }
    }

    /// Runs a line that must succeed.
    #[track_caller]
    pub fn succeed(&self, line: &str) -> Ended {
        let ended = self.attempt(line);
        assert!(ended.status == 0, "`{line}` ended with {}\n{}{}", ended.status, ended.stdout, ended.stderr);
        ended
    }

    /// The standard output of a line that must succeed without a message.
    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        let ended = self.succeed(line);
        assert!(ended.stderr.is_empty(), "`{line}` printed\n{}", ended.stderr);
        ended.stdout
    }

    /// The message of a line that must end with status 1.
    #[track_caller]
    pub fn fail(&self, line: &str) -> String {
        let ended = self.attempt(line);
        assert!(ended.status == 1, "`{line}` ended with {}\n{}{}", ended.status, ended.stdout, ended.stderr);
        ended.stderr
    }
}

/// Asserts that each of `parts` is in `text`.
#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}
