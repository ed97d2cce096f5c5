//! Unusual and broken input.

use memopt_mir::merge_tails;
use memopt_testkit::machine::Target::{self, AArch64, X86_64};

use crate::compiled::{SHAPES, mir_of};
use crate::support::Mir;

fn sample(target: Target) -> String {
    mir_of(SHAPES, target, &["-Os", "-g"], tempfile::tempdir().unwrap().path())
}

#[test]
fn line_ends_tabs_and_a_byte_order_mark_change_nothing() {
    let clean = sample(X86_64);
    let expected = merge_tails(clean.as_bytes()).unwrap();
    assert!(expected.statistics.tails_merged > 0 && clean.contains("\n  \n"));
    let changes: [fn(&str) -> String; 4] = [
        |text| text.replace("\n  \n", "\n\t  \t\n"),
        |text| text.replace('\n', "\r\n"),
        |text| format!("\u{feff}{text}"),
        |text| text.trim_end().into(),
    ];
    let all = changes.iter().fold(clean.clone(), |text, change| change(&text));
    for (index, text) in changes.iter().map(|change| change(&clean)).chain([all]).enumerate() {
        assert!(merge_tails(text.as_bytes()).unwrap().text == expected.text, "change {index}");
    }
}

#[test]
fn bytes_of_any_encoding_pass_through() {
    let text = Mir::diamond(X86_64, "; \u{e9}?", "").text();
    let bytes: Vec<_> = text.bytes().map(|byte| if byte == b'?' { 0xFF } else { byte }).collect();
    assert_eq!(merge_tails(&bytes).unwrap().text, bytes);
    assert_eq!(merge_tails(b"").unwrap().text, b"");
}

#[test]
fn an_error_names_its_place_and_cause() {
    let text = format!("\u{feff}{}", Mir::diamond(X86_64, "", "").text().replace('\n', "\r\n"));
    for (old, new, place, cause) in [
        ("x86_64-unknown", "riscv64-unknown", "riscv64", "works on x86-64 and AArch64"),
        ("unknown-linux-gnu", "pc-windows-msvc", "x86_64", "Windows unwind information"),
        ("target triple", "source_filename", " |", "no `target triple`"),
        ("--- |", "define", "define", "this is not MIR"),
        ("JMP_1 %bb.3", "JMP_1 %bb.9", "%bb.9", "there is no block"),
        ("bb.2:", "bb.1 :", "bb.1 :", "defined twice"),
        ("$eax = MOV32ri 1", "%0:gr32 = MOV32ri 1", "%0:", "after register allocation"),
        ("MOV32ri 2", "MOV32ri 2 :: (load", "$eax = MOV32ri 2", "not closed"),
        ("bb.2:", "bb.2 (landing-pad):", "landing-pad", "landing pads"),
        ("$eax = MOV32ri 1", "nomerge CALL64r $rdi", "nomerge", "cannot read back a call"),
        ("$eax = MOV32ri 1", "CFI_INSTRUCTION <unserializable cfi directive>", "<uns", "cannot read back this unwind"),
        ("MOV32ri 1", "MOV32ri 1, pre-instr-symbol <mcsymbol >", "<mc", "cannot read back an unnamed symbol"),
        ("name: f", "name: ]", "]", "invalid YAML"),
    ] {
        let broken = text.replace(old, new);
        let error = merge_tails(broken.as_bytes()).unwrap_err();
        assert!(error.message.contains(cause) && broken[error.offset..].starts_with(place), "{new}: {error:?}");
    }
}

#[test]
fn a_jump_table_too_wide_for_llc_to_read_back_is_refused() {
    let function = |stores: usize| {
        let jump = "early-clobber $x2, early-clobber $x3 = JumpTableDest32 $x0, $x1, %jump-table.0";
        Mir::new(AArch64, format!("bb.0:\n{jump}\n{}BR $x2", "STRXui $x0, $x1, 0\n".repeat(stores)))
    };
    assert!(function(66_000).refusal().message.contains("of this size"));
    assert!(merge_tails(function(50_000).text().as_bytes()).is_ok());
}

fn mutate(lines: &mut Vec<Vec<u8>>, random: &mut fastrand::Rng) {
    const PIECES: [&str; 24] = [
        "(",
        ")",
        "{",
        "}",
        "[",
        "'",
        "\"",
        "`",
        "/*",
        ":",
        " :: ",
        ";",
        "%bb.",
        "bb.",
        "$",
        "!",
        "-",
        "\t",
        "\r",
        "\0",
        "\u{e9}",
        "4294967295",
        "\n---\n",
        "- { ",
    ];
    let (here, there) = (random.usize(..lines.len()), random.usize(..lines.len()));
    let at = random.usize(..=lines[here].len());
    match random.u8(..8) {
        0 => lines[here].clear(),
        1 => lines.swap(here, there),
        2 => lines.insert(here, lines[there].clone()),
        3 => lines[here].truncate(at),
        4 => lines[here].insert(at, random.u8(..)),
        5 => _ = lines[here].splice(at..at, PIECES[random.usize(..PIECES.len())].bytes()),
        // A changed number mostly still parses, and so reaches the merger.
        _ => lines[here][at..]
            .iter_mut()
            .filter(|byte| byte.is_ascii_digit())
            .take(1)
            .for_each(|digit| *digit = random.u8(b'0'..=b'9')),
    }
}

#[test]
fn mutated_files_are_merged_or_refused() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut merged, mut refused) = (0, 0);
    for text in Target::ALL.map(sample) {
        let mut documents = text.split_inclusive("\n...\n");
        let is_needed = |line: &&str| !line.starts_with("  !") && !line.starts_with("    ");
        let module: Vec<_> = documents.next().unwrap().lines().filter(is_needed).collect();
        for function in documents {
            let original: Vec<Vec<u8>> = module.iter().copied().chain(function.lines()).map(Vec::from).collect();
            for _ in 0..400 {
                let mut lines = original.clone();
                (0..random.u8(1..5)).for_each(|_| mutate(&mut lines, &mut random));
                let input = lines.join(&b'\n');
                match merge_tails(&input) {
                    Ok(output) => merged += usize::from(output.statistics.tails_merged > 0),
                    Err(error) => {
                        assert!(error.offset <= input.len() && !error.message.is_empty());
                        refused += 1;
                    }
                }
            }
        }
    }
    assert!(merged > 500 && refused > 500, "{merged} merged and {refused} refused");
}
