//! Files, streams and refusals.

use std::fs::{self, File};
use std::path::Path;

use memopt_testkit::programs::{read, run_silently};

use crate::memopt_mir;

const TWO_RETURNS: &str = "--- |
  target triple = \"aarch64-unknown-linux-gnu\"
  define void @f() optsize { ret void }
...
---
name: f
tracksRegLiveness: true
body: |
  bb.0:
    liveins: $x0
    CBZX $x0, %bb.2
  bb.1:
    liveins: $x0
    STRXui $xzr, $x0, 0
    RET undef $lr
  bb.2:
    liveins: $x0
    STRXui $xzr, $x0, 0
    RET undef $lr
...
";

#[test]
fn the_standard_streams_and_a_file_edited_in_place_agree() {
    let folder = tempfile::tempdir().unwrap();
    let (file, stream) = (folder.path().join("f.mir"), Path::new("-"));
    fs::write(&file, TWO_RETURNS).unwrap();
    let piped = memopt_mir(stream, stream).arg("--stats").stdin(File::open(&file).unwrap()).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&piped.stderr), "tails merged: 1\nfunctions: 1\nfunctions left alone: 0\n");
    run_silently(&mut memopt_mir(&file, &file));
    assert_eq!(read(&file), String::from_utf8_lossy(&piped.stdout));
    assert_eq!(read(&file).matches("STRXui").count(), 1);
}

#[test]
fn a_refusal_names_its_place_and_writes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let [input, new, old] = ["in.mir", "new.mir", "old.mir"].map(|name| folder.path().join(name));
    fs::write(&old, "kept").unwrap();
    for (text, message) in [
        (TWO_RETURNS.replace("aarch64", "riscv64"), "in.mir:2:20: error: the target `riscv64"),
        (TWO_RETURNS.replace("bb.2:", "bb.2 (landing-pad):"), "in.mir:16:9: error: llc loses the exception tables"),
    ] {
        fs::write(&input, text).unwrap();
        for output in [&new, &old] {
            let result = memopt_mir(&input, output).output().unwrap();
            let complaint = String::from_utf8_lossy(&result.stderr);
            assert!(result.status.code() == Some(1) && complaint.contains(message), "{complaint}");
        }
        assert!(!new.exists() && read(&old) == "kept");
    }
}
