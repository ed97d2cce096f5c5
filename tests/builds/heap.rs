//! Rust's heap blocks move to the stack under fat LTO.

const MANIFEST: &str = "package = { name = 'app', edition = '2024' }\nprofile.release.lto = 'fat'\n[workspace]";
const PROGRAM: &str = include_str!("../working_programs/heap_block_lent.rs");

#[test]
fn a_lent_block_moves_to_the_stack_only_if_it_is_freed() {
    let shell = crate::shell(&[("Cargo.toml", MANIFEST), ("src/main.rs", PROGRAM)]);
    assert_eq!(shell.run("cargo memopt run -qr").trim(), "340541 10830");
    let symbols = shell.run("llvm-nm target/memopt/release/app");
    assert!(symbols.lines().any(|line| line.contains("grow_one") && line.contains(".stack.")), "{symbols}");
}
