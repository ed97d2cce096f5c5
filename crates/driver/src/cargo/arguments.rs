//! What memopt needs to know of Cargo's command line.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};

/// The options of `cargo run` that take a value.
const LONG_OPTIONS: [&str; 13] = [
    "bin",
    "color",
    "config",
    "example",
    "features",
    "jobs",
    "lockfile-path",
    "manifest-path",
    "message-format",
    "package",
    "profile",
    "target",
    "target-dir",
];
const SHORT_OPTIONS: &[u8] = b"FZjmp";

/// The arguments with a `--` before those of the program, which `cargo run` also takes without one.
pub fn separated(subcommand: &str, args: &[OsString]) -> Vec<OsString> {
    let (mut args, mut index) = (args.to_vec(), 0);
    while let Some(arg) = args.get(index).filter(|_| subcommand == "run") {
        let takes_value = match arg.as_bytes() {
            b"--" => break,
            [b'-', b'-', name @ ..] => LONG_OPTIONS.iter().any(|option| option.as_bytes() == name),
            [b'-', flags @ .., last] => {
                SHORT_OPTIONS.contains(last) && !flags.iter().any(|flag| SHORT_OPTIONS.contains(flag))
            }
            _ => {
                args.insert(index, "--".into());
                break;
            }
        };
        index += 1 + usize::from(takes_value);
    }
    args
}

/// Whether the arguments ask for help, or give nextest tests that are built already.
pub fn builds_nothing(args: &[OsString]) -> bool {
    args.iter().map(|arg| arg.as_bytes()).any(|arg| {
        matches!(arg, b"--help" | b"-h")
            || arg.starts_with(b"--archive-file") && args[0] != "archive"
            || arg.starts_with(b"--binaries-metadata")
    })
}

/// Removes every `option value` and `option=value`, and returns the values.
pub fn take_option(args: &mut Vec<OsString>, option: &str) -> Vec<OsString> {
    let mut values = Vec::new();
    let mut given = std::mem::take(args).into_iter().peekable();
    while let Some(arg) = given.next() {
        match arg.as_bytes().strip_prefix(option.as_bytes()) {
            Some([]) if given.peek().is_some() => values.extend(given.next()),
            Some([b'=', value @ ..]) => values.push(OsStr::from_bytes(value).into()),
            _ => args.push(arg),
        }
    }
    values
}

/// The last wrapper of rustc that a `--config` names, in a file or in place.
pub fn configured_wrapper(args: &[OsString]) -> Option<PathBuf> {
    take_option(&mut args.to_vec(), "--config").iter().rev().find_map(|config| {
        // A file's paths start at the folder above its own.
        let (text, base) = match fs::read_to_string(config) {
            Ok(text) => (text, path::absolute(config).ok()?.ancestors().nth(2).unwrap_or(Path::new("/")).to_owned()),
            Err(_) => (config.to_str()?.to_owned(), path::absolute(".").ok()?),
        };
        let table: toml::Table = text.parse().ok()?;
        let wrapper = table.get("build")?.get("rustc-wrapper")?.as_str()?;
        Some(if wrapper.contains('/') { base.join(wrapper) } else { wrapper.into() })
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::words::split;

    #[test]
    fn the_programs_arguments_start_at_the_first_plain_word() {
        for (given, expected) in [
            ("-r a -h", "-r -- a -h"),
            ("--bin a --jobs=2 b", "--bin a --jobs=2 -- b"),
            ("-rp a -papp b -- c", "-rp a -papp -- b -- c"),
            ("-r -- a", "-r -- a"),
            ("-", "-- -"),
        ] {
            let given = split(given.as_bytes());
            assert_eq!(separated("run", &given), split(expected.as_bytes()));
            assert_eq!(separated("test", &given), given);
        }
    }

    #[test]
    fn the_last_configured_wrapper_counts() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("sub/extra.toml");
        fs::create_dir(folder.path().join("sub")).unwrap();
        fs::write(&file, "[build]\nrustc-wrapper = 'tools/wrapper'").unwrap();
        let mut args = vec!["--config=net.offline=true".into()];
        assert_eq!(configured_wrapper(&args), None);
        args.push("--config=build.rustc-wrapper='sccache'".into());
        assert_eq!(configured_wrapper(&args), Some("sccache".into()));
        args.extend(["--config".into(), file.into()]);
        assert_eq!(configured_wrapper(&args), Some(folder.path().join("tools/wrapper")));
    }
}
