//! Profiles and reports are of the Cargo build that is asked for.

use memopt_testkit::shell::{Shell, assert_has};

const MAIN: &str = "use std::hint::black_box;
#[inline(never)]
unsafe fn FILL(width: *const u32, out: *mut u32, rare: fn(u32), common: fn(u32)) {
    let mut i = 0;
    while i < *width {
        *out.add(i as usize) = i;
        if i != 7 { rare(i) } else { common(i); common(3) }
        i += 1;
    }
}
fn main() { unsafe { FILL(black_box(&50), black_box([0; 50].as_mut_ptr()), black_box(|_| ()), black_box(|_| ())) } }
";

fn shell() -> Shell {
    let variant = |condition, name| format!("#[cfg({condition})] include!(\"{name}.rs\");\n");
    crate::shell(&[
        ("Cargo.toml", "package = { name = 'app', edition = '2021' }\nfeatures.alt = []\n[workspace]"),
        ("src/main.rs", &(variant("feature = \"alt\"", "other") + &variant("not(feature = \"alt\")", "usual"))),
        ("src/usual.rs", &MAIN.replace("FILL", "usual_fill")),
        ("src/other.rs", &MAIN.replace("FILL", "other_fill")),
    ])
}

#[test]
fn a_profile_changes_the_code_or_says_that_it_does_not_match() {
    let shell = shell();
    shell.run("cargo memopt profile run -q");
    let code = |setting| {
        shell.run(&format!(
            "{setting} cargo memopt run -qr; llvm-objcopy -Obinary -j.text target/memopt/release/app - | cksum"
        ))
    };
    assert_ne!(code("MEMOPT_USE_PROFILE=memopt.profile"), code(""));

    // These settings change the hashes in symbols, and not the code.
    let renamed = shell.succeed("cargo memopt explain --profile memopt.profile -- --config profile.release.debug=2");
    assert_has(&renamed.stdout, &["usual_fill", " ran "]);
    shell.run("MEMOPT_USE_PROFILE=memopt.profile cargo memopt build -qr --config profile.release.debug=2");

    shell.write("src/main.rs", "fn main() { std::env::vars().for_each(|pair| println!(\"{pair:?}\")) }");
    let other = shell.succeed("MEMOPT_USE_PROFILE=memopt.profile cargo memopt build -qr");
    assert_has(&other.stderr, &["memopt: warning: ", "the profile matches "]);
    // No profile has a function that memopt never optimizes.
    shell.write("a.c", "int f(void) { return 0; } __attribute__((optnone)) int g(void) { return 1; }");
    let foreign = shell.succeed("MEMOPT_USE_PROFILE=memopt.profile memopt cc clang -O2 -c a.c");
    assert_has(&foreign.stderr, &["<IR of a.c>: the profile matches 0 of its 1 functions"]);
}

#[test]
fn explain_reports_on_the_build_that_is_asked_for() {
    let shell = shell();
    for (arguments, present, absent) in [
        ("", "usual_fill", "other_fill"),
        ("--features alt", "other_fill", "usual_fill"),
        ("", "usual_fill", "other_fill"),
    ] {
        let report = shell.succeed(&format!("cargo memopt explain -- {arguments}")).stdout;
        assert!(report.contains(present) && !report.contains(absent), "{arguments}: {report}");
    }
}

#[test]
fn a_profile_fits_a_library_under_lto_and_adds_no_debug_information() {
    let library = "#![no_std]\n#[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }
                   #[unsafe(no_mangle)] pub extern \"C\" fn main() -> i32 { dep::count(core::hint::black_box(&[1, 2])) }";
    let manifest = "package = { name = 'app', edition = '2024' }\nlib.crate-type = ['staticlib']
                    dependencies.dep.path = 'dep'\nprofile.release = { lto = true, panic = 'abort' }\n[workspace]";
    let shell = crate::shell(&[
        ("Cargo.toml", manifest),
        ("src/lib.rs", library),
        ("dep/Cargo.toml", "package = { name = 'dep', edition = '2024' }"),
        (
            "dep/src/lib.rs",
            "#![no_std]\npub fn count(a: &[u8]) -> i32 { a.iter().take_while(|&&x| x > 5).count() as i32 }",
        ),
    ]);
    shell.run(
        "cargo memopt profile build -q; clang target/memopt-profile/release/libapp.a; ./a.out; cargo memopt build -qr",
    );
    let built = shell.succeed("MEMOPT_USE_PROFILE=memopt.profile cargo memopt build -r").stderr;
    assert!(built.contains("Compiling dep") && !built.contains("warning"), "{built}");
    let own = "library=target/memopt/release/libapp.a; llvm-ar x $library $(llvm-ar t $library | grep ^app-)";
    let sections = shell.run(&format!("{own}; llvm-objdump -h app-*.o"));
    assert!(sections.contains(".text.main") && !sections.contains(".debug_info"), "{sections}");
}
