fn main() -> std::process::ExitCode {
    memopt::memopt()
}
