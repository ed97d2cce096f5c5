//! Cargo's options that choose what to build, for commands that also have options of their own.

use std::ffi::OsString;

use clap::{Arg, ArgAction, ArgMatches, Args, Command, Error, FromArgMatches, value_parser};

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
