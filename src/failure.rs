//! Turns errors and panics into a message and exit status 1.

use std::env;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;

use anyhow::{Result, bail};
use memopt_driver::terminal;

use crate::diagnostic::Located;

/// Runs a whole command.
pub fn report(command: impl FnOnce() -> Result<ExitCode>) -> ExitCode {
    // Every panic is told by whoever catches it. Rust's own report is for those who ask for a backtrace.
    if env::var_os("RUST_BACKTRACE").is_none_or(|wanted| wanted == "0") {
        panic::set_hook(Box::new(|_| {}));
    }
    catch(command).unwrap_or_else(|error| {
        // A reader such as `head` closes its pipe on purpose.
        if error.downcast_ref::<io::Error>().is_none_or(|error| error.kind() != io::ErrorKind::BrokenPipe) {
            let prefix = if error.is::<Located>() { "" } else { "memopt: error: " };
            terminal::say(format_args!("{prefix}{error:#}"));
        }
        ExitCode::FAILURE
    })
}

/// Prints clap's message. It may quote an argument, and so loses its styles if one has to be escaped.
pub fn print_usage(message: &clap::Error) -> io::Result<()> {
    let is_plain = |arg: &[u8]| terminal::escape(arg).as_bytes() == arg;
    if !message.use_stderr() || env::args_os().all(|arg| is_plain(arg.as_encoded_bytes())) {
        return message.print();
    }
    terminal::say(message.to_string().trim_end());
    Ok(())
}

/// The result of `work`, with a panic as an error.
pub fn catch<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|cause| {
        let text = cause.downcast_ref::<String>().map(String::as_str).or(cause.downcast_ref::<&str>().copied());
        bail!("memopt failed, which is a bug of its own: {}", text.unwrap_or("a panic"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error_with_its_message() {
        let number = std::hint::black_box(3);
        let error = catch::<()>(|| panic!("index {number}")).unwrap_err();
        assert_eq!(error.to_string(), "memopt failed, which is a bug of its own: index 3");
    }
}
