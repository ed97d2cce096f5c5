//! With no passes, `llc` makes the code that rustc makes, whatever the options.

use memopt_testkit::shell::{Shell, assert_has};

const MANIFEST: &str = "package = { name = 'app', edition = '2024' }
lib.crate-type = ['staticlib']
profile.release = { panic = 'abort', codegen-units = 1 }
[workspace]
";

/// Without `std`, LTO is quick. It still brings in code of `core`'s, which was compiled for no particular processor.
const LIBRARY: &str = "#![no_std]
#![feature(thread_local)]
#[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! { unsafe { stop() } }
unsafe extern \"C\" { fn stop() -> !; fn step(place: *mut u32) -> u32; }
static mut TABLE: [u32; 100] = [0; 100];
#[thread_local] static mut OWN: u32 = 0;
#[unsafe(no_mangle)] pub fn steps(n: u32) -> u32 { unsafe { step(&raw mut TABLE[1]) + step(&raw mut OWN) + n.count_ones() } }
#[unsafe(no_mangle)] pub fn scale(a: &mut [f32; 16]) { for x in a { *x *= 3.0 } }
#[unsafe(no_mangle)] pub fn never() { unsafe { core::hint::unreachable_unchecked() } }
#[unsafe(no_mangle)] pub fn of_core() -> fn(&u128, &mut core::fmt::Formatter) -> core::fmt::Result { core::fmt::Binary::fmt }
#[cfg(target_arch = \"x86_64\")] #[target_feature(enable = \"avx512f\")]
#[unsafe(no_mangle)] pub fn wide(a: &mut [f32; 16]) { for x in a { *x += 3.0 } }
";

/// The code, the relocations and the sections of the crate's own object.
fn object(shell: &Shell, folder: &str) -> String {
    shell.run(&format!(
        "library={folder}/release/libapp.a; llvm-ar p $library $(llvm-ar t $library | grep '^app-.*cgu.*o$') > app.o
         llvm-objdump -dr app.o; llvm-objdump -h app.o | awk '$2 !~ /tab$|comment/ {{ print $2, $3 }}'"
    ))
}

fn assert_same_code(lto: bool, cases: &[&str]) {
    let shell = crate::shell(&[("Cargo.toml", MANIFEST), ("src/lib.rs", LIBRARY)]).without_shim();
    let mut seen = Vec::new();
    for flags in cases {
        let build = format!("build -qr --config profile.release.lto={lto}");
        shell.succeed(&format!(
            "export RUSTC_BOOTSTRAP=1 MEMOPT_PASSES= RUSTFLAGS='-Awarnings {flags}'
             cargo {build}; cargo memopt {build} 2>&1 | tee /dev/stderr | cmp - /dev/null"
        ));
        let expected = object(&shell, "target");
        let actual = object(&shell, "target/memopt");
        let difference = expected.lines().zip(actual.lines()).find(|(expected, actual)| expected != actual);
        assert!(expected == actual, "{flags}: {difference:?}");
        assert!(!seen.contains(&expected), "{flags} changes nothing, and so tests nothing");
        seen.push(expected);
    }
}

const FEATURES: &str =
    if cfg!(target_arch = "x86_64") { "-Ctarget-feature=+avx2,+bmi2" } else { "-Ctarget-feature=+sve" };

#[test]
fn each_option_reaches_the_object() {
    assert_same_code(
        false,
        &[
            "",
            FEATURES,
            "-Ctarget-cpu=native -Copt-level=s",
            "-Crelocation-model=static -Cforce-frame-pointers -Copt-level=1",
            "-Crelocation-model=static -Ccode-model=large",
            "-Cllvm-args=-align-all-functions=6 -Zfunction-sections=no -Ztrap-unreachable=no",
            "-Zemit-stack-sizes -Zno-unique-section-names -Zrelax-elf-relocations",
            "-Ztls-model=emulated",
            "-Ztls-model=initial-exec -Zplt=yes",
            #[cfg(target_arch = "x86_64")]
            "-Ccode-model=medium -Zlarge-data-threshold=100",
        ],
    );
}

#[test]
fn the_processor_and_its_features_reach_what_lto_brings_in() {
    assert_same_code(true, &["", FEATURES, "-Ctarget-cpu=native -Zemit-stack-sizes"]);
}

const PROGRAM: &[(&str, &str)] = &[
    ("Cargo.toml", "package = { name = 'app', edition = '2024' }\n[workspace]"),
    ("src/lib.rs", "#[inline(never)] pub fn doubled(in_library: u32) -> u32 { in_library * 2 }"),
    (
        "src/main.rs",
        "fn main() { let in_program = std::hint::black_box(4); println!(\"{}\", app::doubled(in_program)) }",
    ),
];

/// Crates are compiled side by side, so even a temporary file there could spoil another's build.
#[test]
fn nothing_is_written_in_the_packages_folder() {
    let build = "cargo generate-lockfile -q; mkdir target; touch -d @0 .; cargo memopt build -qr";
    assert_eq!(crate::shell(PROGRAM).without_shim().run(&format!("{build}; stat -c %Y .")), "0\n");
}

#[test]
fn an_option_that_cannot_be_repeated_is_named_and_left_to_rustc() {
    let shell = crate::shell(PROGRAM).without_shim();
    let flags = "RUSTC_BOOTSTRAP=1 RUSTFLAGS='-g -Ztemps-dir=temps'";
    let ended = shell.succeed(&format!("mkdir temps; {flags} cargo memopt run -qr"));
    assert_has(&ended.stderr, &["app is left as it was: `-Ztemps-dir` is not supported"]);
    assert_eq!(ended.stdout, "8\n");
}

#[test]
fn split_debug_information_describes_the_new_objects() {
    let (with_shim, without) = (crate::shell(PROGRAM), crate::shell(PROGRAM).without_shim());
    for (shell, kind, files) in
        [(&with_shim, "unpacked", "deps/*.dwo"), (&without, "unpacked", "deps/*.dwo"), (&without, "packed", "app.dwp")]
    {
        let profile = format!("--config profile.release.debug=2 --config 'profile.release.split-debuginfo=\"{kind}\"'");
        assert_eq!(shell.run(&format!("rm -rf target; cargo memopt run -qr {profile}")), "8\n");
        let dump = |files: &str| {
            shell.run(&format!("llvm-dwarfdump --debug-info target/memopt/release/{files} | grep 'GNU_dwo_id\\|\"in_'"))
        };
        let split = dump(files);
        assert_has(&split, &["in_library", "in_program"]);
        let mut units = 0;
        for line in dump("app").lines().filter(|line| line.contains("dwo_id")) {
            assert_has(&split, &[line.trim()]);
            units += 1;
        }
        assert!(units >= 2, "{kind}");
    }
}

#[test]
fn the_linker_follows_from_its_flavor() {
    let manifest = "package = { name = 'app', edition = '2024' }\nlib.crate-type = ['cdylib']\n[workspace]";
    let library = "#![no_std]\n#[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }
                   #[unsafe(no_mangle)] pub extern \"C\" fn next(x: u32) -> u32 { x + 1 }";
    let shell = crate::shell(&[("Cargo.toml", manifest), ("src/lib.rs", library)]).without_shim();
    for flavor in ["ld", "ld.lld", "gcc"] {
        let build = format!("RUSTFLAGS='-Cpanic=abort -Clinker-flavor={flavor}' cargo memopt build -qr");
        assert_has(&shell.run(&format!("{build}; llvm-nm -D target/memopt/release/libapp.so")), &["T next"]);
    }
}
