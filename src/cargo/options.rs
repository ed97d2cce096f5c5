//! Cargo's options that choose what to build, for commands that also have options of their own.

use std::ffi::OsString;
use std::process;

use clap::Parser;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, Error, FromArgMatches, value_parser};

use crate::failure;

const FLAGS: [&str; 14] = [
    "release",
    "workspace",
    "lib",
    "bins",
    "examples",
    "tests",
    "benches",
    "all-targets",
    "all-features",
    "no-default-features",
    "locked",
    "offline",
    "frozen",
    "quiet",
];
const WITH_VALUE: [&str; 11] = [
    "package",
    "exclude",
    "bin",
    "example",
    "test",
    "bench",
    "features",
    "target",
    "target-dir",
    "manifest-path",
    "config",
];

/// The options as Cargo is to be given them.
pub struct CargoOptions(pub Vec<OsString>);

fn option(name: &'static str) -> Arg {
    let short = match name {
        "release" => Some('r'),
        "quiet" => Some('q'),
        "package" => Some('p'),
        "features" => Some('F'),
        _ => None,
    };
    Arg::new(name).long(name).short(short).help_heading("As for `cargo build`")
}

impl Args for CargoOptions {
    fn augment_args(command: Command) -> Command {
        let flags = FLAGS.map(|name| option(name).action(ArgAction::SetTrue));
        let with_value = |name| option(name).action(ArgAction::Append).value_parser(value_parser!(OsString));
        command.args(flags).args(WITH_VALUE.map(|name| with_value(name).value_name("VALUE")))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for CargoOptions {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, Error> {
        let flags = FLAGS.into_iter().filter(|name| matches.get_flag(name));
        let mut words: Vec<OsString> = flags.map(|name| format!("--{name}").into()).collect();
        for name in WITH_VALUE {
            for value in matches.get_many::<OsString>(name).into_iter().flatten() {
                words.extend([format!("--{name}").into(), value.clone()]);
            }
        }
        Ok(Self(words))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), Error> {
        Self::from_arg_matches(matches).map(|options| *self = options)
    }
}

/// Reads a command line, or ends the process with its usage.
pub fn parse<T: Parser>(args: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> T {
    T::try_parse_from(args).unwrap_or_else(|message| {
        let _ = failure::print_usage(&message);
        process::exit(message.use_stderr().into())
    })
}

/// Whether the argument chooses a profile, alone or in a cluster such as `-qr`, or asks for help.
pub fn chooses_profile_or_help(arg: &str) -> bool {
    let short = arg.strip_prefix('-').map(|letters| letters.trim_start_matches(['q', 'v']));
    ["--release", "--help"].contains(&arg)
        || arg.starts_with("--profile")
        || arg.starts_with("--cargo-profile")
        || short.is_some_and(|letters| letters.starts_with(['r', 'h']))
}
