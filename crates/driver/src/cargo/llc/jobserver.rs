//! Parallel work within the limit of Cargo's jobserver.
//!
//! The `jobserver` crate needs `unsafe` to adopt inherited descriptors. Opening the pipe by a path does not, and the
//! path also serves the linker, which inherits no descriptors from rustc.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{env, panic, process, thread};

use anyhow::Result;
use rustix::fs::{Mode, OFlags};

/// A path to the pipe of the jobserver that Cargo gave this process. It is good while this process lives.
pub fn inherited() -> Option<PathBuf> {
    let flags = env::var("CARGO_MAKEFLAGS").ok()?;
    let address = flags.rsplit(' ').find_map(|flag| flag.strip_prefix("--jobserver-auth="))?;
    Some(match address.strip_prefix("fifo:") {
        Some(path) => path.into(),
        None => format!("/proc/{}/fd/{}", process::id(), address.split_once(',')?.0).into(),
    })
}

/// The right to run one more job, given back when dropped.
struct Token<'a>(&'a File, u8);

impl<'a> Token<'a> {
    fn try_take(mut pipe: &'a File) -> Option<Self> {
        let mut byte = [0];
        pipe.read_exact(&mut byte).ok().map(|()| Self(pipe, byte[0]))
    }
}

impl Drop for Token<'_> {
    fn drop(&mut self) {
        let _ = self.0.write_all(&[self.1]);
    }
}

fn open(path: &Path) -> Option<File> {
    let flags = OFlags::RDWR | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let pipe = File::from(rustix::fs::open(path, flags, Mode::empty()).ok()?);
    pipe.metadata().ok()?.file_type().is_fifo().then_some(pipe)
}

/// Does `work` on each item: on this thread, and on one more for each token that is free.
pub fn for_each<T: Sync>(jobserver: Option<&Path>, items: &[T], work: impl Fn(&T) -> Result<()> + Sync) -> Result<()> {
    let pipe = jobserver.and_then(open);
    let queue = Mutex::new(items.iter());
    let queue = || queue.lock().expect("taking an item cannot panic");
    let next = || queue().next();
    let work = &work;
    thread::scope(|scope| {
        let mut threads = Vec::new();
        while let Some(item) = next() {
            while queue().len() > 0
                && let Some(token) = pipe.as_ref().and_then(Token::try_take)
                && let Some(item) = next()
            {
                threads.push(scope.spawn(move || {
                    let _token = token;
                    std::iter::once(item).chain(std::iter::from_fn(next)).try_for_each(work)
                }));
            }
            work(item)?;
        }
        threads.into_iter().try_for_each(|thread| thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
    })
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::io;
    use std::os::fd::AsRawFd;

    use super::*;

    #[test]
    fn each_free_token_adds_one_thread_and_is_given_back() {
        for tokens in ["", "a", "ab"] {
            let (mut reader, mut writer) = io::pipe().unwrap();
            writer.write_all(tokens.as_bytes()).unwrap();
            let path = PathBuf::from(format!("/proc/self/fd/{}", reader.as_raw_fd()));
            let done = Mutex::new(Vec::new());
            let record = |&item: &u32| {
                thread::sleep(std::time::Duration::from_millis(20));
                done.lock().unwrap().push((item, thread::current().id()));
                Ok(())
            };
            for_each(Some(&path), &[0, 1, 2, 3, 4, 5, 6, 7], record).unwrap();
            let (mut items, threads): (Vec<_>, HashSet<_>) = done.into_inner().unwrap().into_iter().unzip();
            items.sort();
            assert_eq!(items, [0, 1, 2, 3, 4, 5, 6, 7]);
            assert_eq!(threads.len(), tokens.len() + 1);
            drop(writer);
            assert_eq!(reader.read_to_end(&mut Vec::new()).unwrap(), tokens.len());
        }
    }
}
