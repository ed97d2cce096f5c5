//! Pipes each module through a program between LLVM's optimizer and its code generator, inside the compiler's process.
//! So the compiler starts once and generates code once, with its own target machine and its own diagnostics.
//!
//! The library is preloaded, and stands in for the function of a shared LLVM that runs the code generator. A pass plugin
//! would not do: stable rustc loads none, one for clang needs the headers of that very LLVM, and neither can swap a
//! module for another.

#![allow(unsafe_code, reason = "the compiler calls it, and it calls LLVM")]

use std::env;
use std::ffi::{CStr, OsStr, c_void};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::process::{Command, Output, Stdio};

use self::llvm::{Llvm, Module};

mod llvm;
#[path = "../src/variables.rs"]
mod variables;

/// `llvm::legacy::PassManager::run`, which clang and rustc call only to generate code.
const RUN_PASSES: &CStr = c"_ZN4llvm6legacy11PassManager3runERNS_6ModuleE";
type RunPasses = extern "C" fn(manager: *mut c_void, Module) -> bool;

fn llvms_run_passes() -> Option<RunPasses> {
    // SAFETY: the name spells the function's signature.
    unsafe { llvm::symbol(llvm::AFTER_THIS_LIBRARY, RUN_PASSES) }
}

/// The passes know nothing of a module until they run, so they may be given another. Its context frees it.
#[unsafe(export_name = "_ZN4llvm6legacy11PassManager3runERNS_6ModuleE")]
extern "C" fn run_passes(manager: *mut c_void, mut module: Module) -> bool {
    match Llvm::find() {
        Some(llvm) => module = filter(llvm, module),
        None => eprintln!("memopt: warning: a module is left as it was: this LLVM lacks a function that memopt needs"),
    }
    llvms_run_passes().expect("the caller links to LLVM")(manager, module)
}

#[used]
#[unsafe(link_section = ".init_array")]
static START: extern "C" fn() = start;

/// Runs when the library is loaded. That also happens in the wrappers that start a compiler, which have no LLVM.
extern "C" fn start() {
    if llvms_run_passes().is_none() {
        return;
    }
    if let Some(answer) = env::var_os(variables::PROBE).filter(|_| Llvm::find().is_some()) {
        println!("{}", answer.display());
    }
    if env::var_os(variables::NOT_INHERITED).is_some() {
        let preloaded = env::var_os("LD_PRELOAD").unwrap_or_default();
        let others: Vec<_> = preloaded.as_bytes().split(|&byte| byte == b':').filter(|path| !is_ours(path)).collect();
        // SAFETY: a preloaded library starts before the program has a second thread.
        unsafe {
            match &others[..] {
                [] => env::remove_var("LD_PRELOAD"),
                others => env::set_var("LD_PRELOAD", OsStr::from_bytes(&others.join(&b':'))),
            }
        }
    }
}

fn is_ours(path: &[u8]) -> bool {
    path.ends_with(variables::FILE_NAME.as_bytes())
}

/// What the filter makes of a module. A failure ends the compiler, and memopt then decides what to do.
fn filter(llvm: &Llvm, module: Module) -> Module {
    let Some(program) = env::var_os(variables::FILTER) else { return module };
    if env::var_os(variables::STRIP).is_some() {
        llvm.strip_debug_information(module);
    }
    let text = llvm.print(module);
    let fail = |cause: String| -> ! {
        eprintln!("memopt: error: {}", cause.escape_debug());
        llvm.fail()
    };
    let filtered = match pipe(&program, &text) {
        Ok(output) if output.status.success() => output.stdout,
        // It has said why.
        Ok(output) if output.status.code().is_some() => llvm.fail(),
        Ok(output) => fail(format!("the optimizer ended with {}", output.status)),
        Err(error) => fail(format!("cannot run `{}`: {error}", program.display())),
    };
    if filtered == *text {
        return module;
    }
    drop(text);
    llvm.parse_beside(module, filtered).unwrap_or_else(|cause| fail(format!("LLVM rejects memopt's code: {cause}")))
}

fn pipe(program: &OsStr, text: &[u8]) -> io::Result<Output> {
    let mut command = Command::new(program);
    let mut child = command.arg(variables::FILTER_FLAG).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let written = child.stdin.take().expect("it is piped").write_all(text);
    let output = child.wait_with_output()?;
    if output.status.success() { written.map(|()| output) } else { Ok(output) }
}
