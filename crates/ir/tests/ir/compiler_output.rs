//! What clang, rustc and llvm-stress emit.

use std::process::Command;

use memopt_testkit::{llvm, run};

use crate::support::{assert_contains, assert_round_trips, input, input_path};

/// Each construct must be in some output, so that a change of compiler cannot empty a test.
#[track_caller]
fn check(outputs: impl IntoIterator<Item = String>, constructs: &[&str]) {
    let all: String = outputs.into_iter().inspect(|text| assert_round_trips(text)).collect();
    assert_contains(&all, constructs);
}

#[track_caller]
fn check_clang(file: &str, target: &str, flags: &str, constructs: &[&str]) {
    let compile = |level: &str| {
        let mut clang = llvm("clang");
        clang
            .args(["-S", "-emit-llvm", "-w", "-o-", "-target", target])
            .args(file.ends_with("cpp").then_some("-std=c++20"));
        run(clang.args(level.split(' ')).args(flags.split_whitespace()).arg(input_path(file)))
    };
    check(["-O0", "-O2 -g", "-O1 -fno-discard-value-names -Xclang -disable-llvm-passes"].map(compile), constructs);
}

macro_rules! clang_tests {
    ($($name:ident: $file:literal $target:literal $flags:literal $constructs:expr;)*) => {
        $(#[test] fn $name() { check_clang($file, $target, $flags, &$constructs) })*
    };
}

clang_tests! {
    c: "features.c" "x86_64-linux-gnu" "" ["callbr", "indirectbr", "cmpxchg weak", "x86_fp80", "#dbg_assign"];
    c_with_masked_vectors: "features.c" "x86_64-linux-gnu" "-march=skylake-avx512 -ffast-math" ["masked.gather"];
    c_with_scalable_vectors: "features.c" "aarch64-linux-gnu" "-march=armv9-a" ["<vscale x 4 x i32>"];
    c_with_openmp: "features.c" "riscv64-linux-gnu" "-fopenmp" ["__kmpc_fork_call"];
    c_with_sanitizers: "features.c" "x86_64-linux-gnu" "-fsanitize=address,bounds,null,kcfi" ["__asan_", "\"kcfi\""];
    c_with_a_summary: "features.c" "armv7-linux-gnueabihf" "-flto=thin" ["^0 = module"];
    c_big_endian: "features.c" "powerpc64-linux-gnu" "" ["datalayout = \"E", "ppc_fp128"];
    c_for_windows: "features.c" "x86_64-windows-msvc" "-fms-extensions" ["llvm.localescape"];
    cpp_with_landing_pads: "features.cpp" "x86_64-linux-gnu" "" ["landingpad", "inrange(", "presplitcoroutine"];
    cpp_with_funclets: "features.cpp" "i686-windows-msvc" "" ["catchswitch", "cleanupret", "inalloca"];
    cpp_for_webassembly: "features.cpp" "wasm32" "-fwasm-exceptions -mtail-call" ["catchpad", "musttail"];
    cpp_with_signed_pointers: "features.cpp" "arm64e-apple-macos14" "-fptrauth-calls" ["ptrauth (", "\"ptrauth\""];
    c_with_a_program_address_space: "features.c" "avr" "-D_BitInt(n)=long" ["call addrspace(1)"];
    opencl_for_amd: "features.cl" "amdgcn-amd-amdhsa" "-cl-std=CL2.0 -nogpulib -cl-no-stdinc" ["addrspace(5)"];
    opencl_for_spirv: "features.cl" "spirv64" "-cl-std=CL2.0 -cl-no-stdinc" ["target(\"spirv.Image\""];
}

#[test]
fn rust() {
    let compile = |flags: [&str; 2]| {
        let mut rustc = Command::new("rustc");
        run(rustc
            .args(["--edition=2021", "--crate-type=lib", "--emit=llvm-ir=-"])
            .args(flags)
            .arg(input_path("features.rs")))
    };
    check([["-Copt-level=0", "-g"], ["-Copt-level=3", "-Cdebuginfo=0"]].map(compile), &["invoke", "atomicrmw", "i128"]);
}

#[test]
fn odd_types() {
    let generate = |seed| run(llvm("llvm-stress").args([format!("-seed={seed}"), "-size=300".into()]));
    check((0..5).map(generate), &["shufflevector"]);
}

#[test]
fn rare_constructs() {
    check(["constructs.ll", "debug.ll", "globals.ll"].map(input), &[]);
}
