//! Compiles the runtime once, when memopt is built, so that no link has to.

use std::path::{Path, PathBuf};
use std::{env, fs};

const TARGET: &str = "x86_64-unknown-linux-gnu";

fn main() {
    println!("cargo::rerun-if-changed=runtime");
    println!("cargo::rustc-env=RUNTIME_TARGET={TARGET}");
    let variable = |name| env::var_os(name).unwrap_or_else(|| panic!("Cargo sets {name}"));
    let out = PathBuf::from(variable("OUT_DIR"));
    let mimalloc = Path::new(&variable("DEP_MIMALLOC_INCLUDE")).with_file_name("");
    println!("cargo::rustc-env=MIMALLOC={}", mimalloc.display());

    let licence = fs::read_to_string(mimalloc.join("LICENSE")).expect("mimalloc has a licence");
    let notice = format!("{:?}", format!("This program contains mimalloc.\n{licence}"));
    fs::write(out.join("notice.h"), format!("#define MIMALLOC_NOTICE {notice:?}\n")).expect("a writable folder");

    for name in ["malloc", "operators", "wrappers"] {
        let object = if variable("TARGET") == TARGET { compile(name, &mimalloc, &out) } else { Vec::new() };
        fs::write(out.join(name).with_extension("o"), object).expect("a writable folder");
    }
}

fn compile(name: &str, mimalloc: &Path, out: &Path) -> Vec<u8> {
    let mut build = cc::Build::new();
    build
        .file(format!("runtime/{name}.c"))
        .include(out)
        .include(mimalloc.join("include"))
        .include(mimalloc.join("src"));
    // The object is for users' programs, so it does not follow the settings of memopt's own build.
    build.opt_level(2).debug(false).inherit_rustflags(false).warnings(false).pic(false);
    build.flags(["-fPIE", "-fno-lto", "-fno-builtin-malloc", "-fno-builtin-calloc", "-fno-builtin-free"]);
    build.flags(["-fvisibility=hidden", "-ftls-model=local-exec", "-fexceptions", "-falign-functions=32"]);
    // With this, GCC drops the two thirds of mimalloc that nothing calls.
    build.flag_if_supported("-fwhole-program");
    fs::read(&build.compile_intermediates()[0]).expect("the compiler wrote the object")
}
