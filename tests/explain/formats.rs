//! The terminal, JSON and SARIF.

use memopt_testkit::shell::{Shell, assert_has};
use serde_json::{Value, json};

use crate::{FILL, explain, shell};

pub const ODD_FILE: &str = "<b>\"a&b\" [x](y) {0} é%.c";
pub const ODD_NAME: &str = "</script><img src=x onerror=document.title=1>[link](2){0}\u{1b}[31m\u{202e}";
pub const ODD_COMMENT: &str = "/* <!-- <script> </script><i>😀 &amp; \u{1b}]0;title\u{7} \u{202e} */";

/// Writes `odd.ll`, whose file, function and source have characters that mean something in each format.
pub fn compile_odd_text(shell: &Shell) {
    let source = FILL.replace("  for (", &format!("\t{ODD_COMMENT} for ("));
    shell.write(ODD_FILE, [source.trim_end().as_bytes(), b" // \xff\r\n"].concat());
    let module = shell.run(&format!("clang -w -O2 -g -S -emit-llvm '{ODD_FILE}' -o -"));
    let name: String = ODD_NAME.bytes().map(|byte| format!("\\{byte:02X}")).collect();
    shell.write("odd.ll", module.replace("\"fill\"", &format!("\"{name}\"")).replace("@fill", &format!("@\"{name}\"")));
}

#[test]
fn the_terminal_underlines_both_places() {
    let shell = shell(&[("a.c", FILL)]);
    let text = shell.run("memopt explain a.c");
    let excerpt = "warning[same-type]: `image->width` is loaded on every iteration in `fill`
 --> a.c:3:23
  |
3 |   for (int x = 0; x < image->width; x++)
  |   --- in this loop    ^^^^^^^^^^^^ estimated to run ";
    let blocker = "
4 |     out[x] = x;
  |            - this store to `out[x]` may change it";
    assert_has(&text, &[excerpt, blocker, "= help: declare `out` of `fill` `restrict`", "be sure that"]);
    assert!(!text.contains('\u{1b}') && shell.run("memopt explain a.c --color always").contains('\u{1b}'));
}

#[test]
fn a_source_that_is_gone_or_shorter_still_gets_its_places() {
    let shell = shell(&[("a.c", FILL)]);
    shell.run("clang -O2 -g -S -emit-llvm a.c");
    for change in ["echo > a.c", "rm a.c"] {
        assert_has(&shell.run(&format!("{change}; memopt explain a.ll")), &["a.c:3:30", "a.c:4:12: this store"]);
    }
}

#[test]
fn odd_text_does_nothing_to_a_terminal() {
    let shell = shell(&[]);
    compile_odd_text(&shell);
    let text = shell.run("memopt explain odd.ll");
    assert_has(
        &text,
        &[ODD_FILE, "</script><img src=x onerror=document.title=1>[link](2){0}?[31m", "^^^^^^^^^^^^ est"],
    );
    assert!(!text.contains(|c: char| c.is_control() && c != '\n' || c == '\u{202e}'), "{text:?}");
}

#[test]
fn odd_text_survives_json() {
    let shell = shell(&[]);
    compile_odd_text(&shell);
    let finding = &explain(&shell, "odd.ll")[0];
    assert_eq!(
        [&finding["function"], &finding["symbol"], &finding["location"]["file"]],
        [ODD_NAME, ODD_NAME, ODD_FILE]
    );
}

#[test]
fn sarif_has_rules_regions_and_escaped_text() {
    let shell = shell(&[]);
    compile_odd_text(&shell);
    let log: Value = serde_json::from_str(&shell.run("memopt explain odd.ll --format sarif")).unwrap();
    let (run, result) = (&log["runs"][0], &log["runs"][0]["results"][0]);
    assert_eq!([&log["version"], &result["ruleId"]], ["2.1.0", "same-type"]);
    assert_eq!(run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize]["id"], "same-type");
    let start = ODD_COMMENT.chars().count() + "\t for (int x = 0; x < ".len() + 1;
    let expected = json!({
        "artifactLocation": { "uri": "%3Cb%3E%22a%26b%22%20%5Bx%5D%28y%29%20%7B0%7D%20%C3%A9%25.c", "uriBaseId": "%SRCROOT%" },
        "region": { "startLine": 3, "startColumn": start, "endColumn": start + "image->width".len() },
    });
    assert_eq!(result["locations"][0]["physicalLocation"], expected);
    assert_eq!(result["relatedLocations"][0]["physicalLocation"]["region"]["startLine"], 4);
    assert_has(result["message"]["text"].as_str().unwrap(), &["\\[link\\](2){{0}}", "`out[x]`"]);
    let base = run["originalUriBaseIds"]["%SRCROOT%"]["uri"].as_str().unwrap();
    assert!(base.starts_with("file:///") && base.ends_with("/my%20work/"), "{base}");
}
