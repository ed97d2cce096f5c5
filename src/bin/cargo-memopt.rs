fn main() -> std::process::ExitCode {
    memopt::cargo_memopt()
}
