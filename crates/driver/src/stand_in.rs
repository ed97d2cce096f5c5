//! A script that stands in for a compiler, and runs it through memopt.
//!
//! A cache such as sccache must be outside memopt, or it would store code that memopt has not seen. But all that it can be
//! given is a compiler's path. It remembers what it learns of each path, so the script stays where it is.

use std::ffi::{OsStr, OsString};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use etcetera::BaseStrategy;

/// Where scripts go if a build has no folder of its own.
pub fn users_folder() -> Result<PathBuf> {
    Ok(etcetera::choose_base_strategy().context("cannot find the folder for caches")?.cache_dir().join("memopt"))
}

/// The path of a script that has the name of `compiler`, and runs this executable with `own_args` and then the compiler.
/// It sets `variables` first, since a cache or wrapper need not pass them on. Its path and its contents change with `key`.
pub fn write(
    folder: &Path,
    variables: &[(OsString, OsString)],
    own_args: &[OsString],
    compiler: &OsStr,
    key: impl Hash,
) -> Result<PathBuf> {
    let executable = env::current_exe().context("cannot find memopt's own executable")?;
    let words = [executable.as_os_str()].into_iter().chain(own_args.iter().map(|arg| &**arg)).chain([compiler]);
    let mut command = Vec::new();
    for (name, value) in variables {
        let assignment = [name.as_bytes(), b"=", value.as_bytes()].concat();
        command.extend([b"export ", &*shlex::bytes::try_quote(&assignment)?, b"\n"].concat());
    }
    command.extend([&b"exec "[..], &shlex::bytes::try_join(words.map(OsStr::as_bytes))?].concat());
    let mut hasher = DefaultHasher::new();
    (&command, key).hash(&mut hasher);
    let key = format!("{:016x}", hasher.finish());

    let folder = folder.join(&key);
    let path = folder.join(Path::new(compiler).file_name().context("the compiler has no name")?);
    if !path.exists() {
        // sccache tries `+stable`, and would go round whatever takes that, as round a proxy of rustup's.
        let head = format!("#!/bin/sh\n# {key}\ncase $1 in +*) exit 1; esac\n");
        let create = || {
            fs::create_dir_all(&folder)?;
            let mut file =
                tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o777)).tempfile_in(&folder)?;
            file.write_all(&[head.as_bytes(), &command, b" \"$@\"\n"].concat())?;
            // It is closed first, since a file that is open for writing cannot be run.
            anyhow::Ok(file.into_temp_path().persist(&path)?)
        };
        create().with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(path)
}
