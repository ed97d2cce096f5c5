//! Reads the entries of a `compile_commands.json`, as build systems write them.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use super::job::Job;
use super::source::{PrecompiledHeader, Source, Variable};
use crate::words;

/// Programs that run the rest of their command line. Others are known by the compiler's name that follows them.
const LAUNCHERS: [&str; 8] = ["ccache", "sccache", "buildcache", "distcc", "icecc", "env", "nice", "memopt"];
/// The options of those that take a value.
const LAUNCHER_OPTIONS: [&str; 3] = ["-u", "--unset", "-n"];
const HEADER_EXTENSIONS: [&str; 5] = ["h", "hh", "hpp", "hxx", "H"];

#[derive(Deserialize)]
struct Entry {
    file: PathBuf,
    directory: PathBuf,
    arguments: Option<Vec<String>>,
    #[serde(default)]
    command: String,
}

/// The compilations in a database, other than those that precompile a header.
pub fn read_database(path: &Path) -> Result<Vec<Source>> {
    let read = || {
        let text = fs::read(path)?;
        let entries: Vec<Entry> = serde_json::from_slice(words::without_byte_order_mark(&text))?;
        entries.into_iter().map(source_of).collect::<Result<Vec<_>>>()
    };
    let mut sources = read().with_context(|| format!("cannot read {}", path.display()))?;
    let headers: Vec<_> = sources.extract_if(.., |source| precompiles(source)).map(precompiled_header).collect();
    for source in &mut sources {
        source.precompiled.clone_from(&headers);
    }
    Ok(sources)
}

fn source_of(Entry { file, directory, arguments, command }: Entry) -> Result<Source> {
    let command: Vec<OsString> = match arguments {
        Some(arguments) => arguments.into_iter().map(OsString::from).collect(),
        None => {
            let words = shlex::bytes::split(command.as_bytes());
            let words = words.with_context(|| format!("the command for {} has an open quote", file.display()))?;
            words.into_iter().map(OsString::from_vec).collect()
        }
    };
    let (environment, [compiler, args @ ..]) = without_launchers(&command) else {
        bail!("the entry for {} names no compiler", file.display())
    };
    let (compiler, args) = (compiler.clone(), args.to_vec());
    Ok(Source { file, directory, environment, compiler, args, precompiled: Vec::new() })
}

/// The variables that a command sets for its compiler, and the command from the compiler on.
fn without_launchers(mut command: &[OsString]) -> (Vec<Variable>, &[OsString]) {
    let mut environment = Vec::new();
    loop {
        command = match command {
            [word, rest @ ..] if let Some(variable) = assignment(word) => {
                environment.push(variable);
                rest
            }
            [option, _, rest @ ..] if LAUNCHER_OPTIONS.iter().any(|known| option == known) => rest,
            [option, rest @ ..] if option.as_encoded_bytes().starts_with(b"-") => rest,
            [program, cc, rest @ ..] if name_of(program) == "memopt" && cc == "cc" => rest,
            [program, mode, rest @ ..] if name_of(program) == "cmake" && mode == "-E" => rest,
            [program, rest @ ..] if LAUNCHERS.contains(&name_of(program)) => rest,
            [_, next, ..] if is_compiler(next) || LAUNCHERS.contains(&name_of(next)) => &command[1..],
            _ => return (environment, command),
        };
    }
}

fn assignment(word: &OsStr) -> Option<Variable> {
    let (name, value) = word.to_str()?.split_once('=')?;
    let is_name = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    is_name.then(|| Variable { name: name.to_owned(), value: value.to_owned() })
}

/// Empty for an option, which may end in a path.
fn name_of(program: &OsStr) -> &str {
    let program = program.to_str().filter(|word| !word.starts_with(['-', '@'])).unwrap_or_default();
    program.rsplit('/').next().unwrap_or_default()
}

/// Whether the word is a name such as `cc`, `clang++-22` or `aarch64-linux-gnu-gcc`.
fn is_compiler(word: &OsStr) -> bool {
    let name = name_of(word).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.' || c == '-');
    matches!(name.rsplit('-').next(), Some("cc" | "c++" | "gcc" | "g++" | "clang" | "clang++"))
}

fn job_of(source: &Source) -> Job {
    Job { program: source.compiler.clone(), args: source.args.clone() }
}

fn precompiles(source: &Source) -> bool {
    let job = job_of(source);
    let language = job.value("-x").or(job.last(&["-xc*"]).map(OsString::as_os_str));
    let is_header = match language {
        Some(language) => language.as_encoded_bytes().ends_with(b"-header"),
        None => HEADER_EXTENSIONS.iter().any(|known| source.file.extension() == Some(known.as_ref())),
    };
    is_header || job.has(&["-emit-pch"])
}

fn precompiled_header(source: Source) -> PrecompiledHeader {
    let product = job_of(&source).output().map(|output| source.directory.join(output));
    PrecompiledHeader { header: source.directory.join(source.file), product }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn source(command: &str) -> Result<Source> {
        source_of(Entry { file: "a.c".into(), directory: ".".into(), arguments: None, command: command.to_owned() })
    }

    #[test]
    fn the_compiler_is_found_behind_launchers() {
        for launchers in [
            "",
            "ccache",
            "/opt/bin/memopt cc --profile",
            "env -u A X=1 ccache memopt cc",
            "X=1 nice -n 5",
            "/usr/bin/cmake -E env X=1",
            "./wrapper.sh",
            "./wrapper.sh sccache",
        ] {
            let source = source(&format!("{launchers} /bin/x86_64-linux-gnu-g++-12 -I/opt/gcc -c a.c")).unwrap();
            assert_eq!(source.compiler, "/bin/x86_64-linux-gnu-g++-12", "{launchers}");
            assert_eq!(source.args, ["-I/opt/gcc", "-c", "a.c"]);
            assert_eq!(source.environment.len(), launchers.matches('=').count());
        }
        assert_eq!(source("icx gcc.cc -c").unwrap().compiler, "icx");
        assert!(source("env X=1").is_err());
    }

    #[test]
    fn a_command_is_split_as_a_shell_would() {
        let args = source(r#"cc '-DA="\n"' "-DB=\"\t\"" -DC=\"c\ d\""#).unwrap().args;
        assert_eq!(args, [r#"-DA="\n""#, r#"-DB="\t""#, r#"-DC="c d""#]);
        assert_eq!(source("cc 'a.c").unwrap_err().to_string(), "the command for a.c has an open quote");
    }
}
