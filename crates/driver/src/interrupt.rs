//! Clears away child processes and temporary files when a signal ends the process.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fs, io, thread};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};
use signal_hook::consts::{SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

/// The signals that are sent to end a process, and that it can catch.
const FATAL: [i32; 9] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ];

/// What an interrupt has to clear away.
pub struct Live {
    is_watching: bool,
    pub children: Vec<Pid>,
    /// Files and folders.
    pub temporaries: Vec<PathBuf>,
    pub displaced: Vec<Displaced>,
}

/// A file of the user's that has been moved aside.
#[derive(Clone)]
pub struct Displaced {
    pub path: PathBuf,
    pub aside: PathBuf,
}

impl Displaced {
    /// If its folder has been removed meanwhile, there is nothing to put back.
    pub fn restore(&self) {
        let _ = fs::rename(&self.aside, &self.path);
    }
}

pub fn live() -> MutexGuard<'static, Live> {
    static LIVE: Mutex<Live> =
        Mutex::new(Live { is_watching: false, children: Vec::new(), temporaries: Vec::new(), displaced: Vec::new() });
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Makes interrupts wait until the result is dropped. From then on, they clear away what it lists.
pub fn defer() -> io::Result<MutexGuard<'static, Live>> {
    let mut live = live();
    if !live.is_watching {
        watch()?;
        live.is_watching = true;
    }
    Ok(live)
}

fn watch() -> io::Result<()> {
    let ignored = ignored_signals();
    let is_ignored = |signal: &i32| ignored >> (signal - 1) & 1 == 1;
    // While it is ignored, the system throws away the statuses of children.
    if is_ignored(&SIGCHLD) {
        signal_hook::flag::register(SIGCHLD, Arc::default())?;
    }
    let mut signals = Signals::new(FATAL.into_iter().filter(|signal| !is_ignored(signal)))?;
    thread::Builder::new().spawn(move || {
        // A write past the limit on file sizes also fails, and that error says more than the signal.
        let Some(signal) = signals.forever().find(|&signal| signal != SIGXFSZ) else { return };
        // The lock is never released, so the other threads start nothing more. Failures have no one to report to.
        let live = live();
        for &child in &live.children {
            let _ = kill_process(child, Signal::from_named_raw(signal).unwrap_or(Signal::TERM));
        }
        for &child in &live.children {
            let _ = waitid(WaitId::Pid(child), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
        }
        live.displaced.iter().for_each(Displaced::restore);
        for path in &live.temporaries {
            let _ = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
        }
        let _ = emulate_default_handler(signal);
    })?;
    Ok(())
}

/// A bit for each signal that must stay ignored, as under `nohup`. Only Linux tells without `unsafe`.
fn ignored_signals() -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()).unwrap_or(0)
}
