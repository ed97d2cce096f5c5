//! The command line that Cargo gives rustc.

use std::ffi::OsString;
use std::fs;

use anyhow::{Context, Result};

pub struct Arguments(Vec<String>);

/// One `-C` or `-Z` option.
#[derive(Clone)]
pub struct Setting<'a> {
    /// With its group and with dashes, as in `-Copt-level`.
    pub name: String,
    pub value: Option<&'a str>,
}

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
        // Whichever spelling comes last counts.
        for (short, long) in [("-O", "-Copt-level=3"), ("-g", "-Cdebuginfo=2")] {
            expanded.iter_mut().filter(|arg| *arg == short).for_each(|arg| *arg = long.into());
        }
        Ok(Self(expanded))
    }

    /// rustc itself, which follows any wrappers.
    pub fn program(&self) -> Option<&str> {
        self.0.iter().take_while(|arg| !arg.starts_with('-')).last().map(String::as_str)
    }

    pub fn has(&self, flag: &str) -> bool {
        self.0.iter().any(|arg| arg == flag)
    }

    /// The values of an option that has these names, in order.
    pub fn values(&self, names: &[&str]) -> Vec<&str> {
        let value = |index: usize, name: &str| match self.0[index].strip_prefix(name)? {
            "" => self.0.get(index + 1).map(String::as_str),
            attached if name.starts_with("--") => attached.strip_prefix('='),
            attached => Some(attached),
        };
        (0..self.0.len()).filter_map(|index| names.iter().find_map(|name| value(index, name))).collect()
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        self.values(&[name]).pop()
    }

    pub fn list(&self, name: &str) -> Vec<&str> {
        self.values(&[name]).into_iter().flat_map(|list| list.split(',')).collect()
    }

    /// Whether `--emit` has a kind that starts so.
    pub fn emits(&self, kind: &str) -> bool {
        self.list("--emit").iter().any(|given| given.starts_with(kind))
    }

    /// The `-C` options in order, and then the `-Z` options.
    pub fn settings(&self) -> Vec<Setting<'_>> {
        let mut settings = Vec::new();
        for spellings in [&["-C", "--codegen"][..], &["-Z"]] {
            for option in self.values(spellings) {
                let (key, value) = option.split_once('=').map_or((option, None), |(key, value)| (key, Some(value)));
                settings.push(Setting { name: format!("{}{}", spellings[0], key.replace('_', "-")), value });
            }
        }
        settings
    }

    /// Every value of a setting such as `-Cllvm-args`. One that is given bare has the value `yes`.
    pub fn setting_values(&self, name: &str) -> Vec<&str> {
        let named = self.settings().into_iter().filter(|setting| setting.name == name);
        named.map(|setting| setting.value.unwrap_or("yes")).collect()
    }

    pub fn setting(&self, name: &str) -> Option<&str> {
        self.setting_values(name).pop()
    }

    pub fn is_on(&self, name: &str) -> Option<bool> {
        self.setting(name).map(|value| !matches!(value, "n" | "no" | "off" | "false"))
    }
}
