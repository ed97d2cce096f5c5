//! The examples in the manual are true. After `<!-- example: PASSES -->`, a page has two blocks of IR: an input, and
//! what those passes make of it. Blank lines and comments do not count.

use std::path::Path;

use memopt_ir::Module;
use memopt_opt::Options;

fn code(text: &str) -> Vec<&str> {
    let lines = text.lines().map(|line| line.split(';').next().unwrap_or_default().trim_end());
    lines.filter(|line| !line.is_empty()).collect()
}

fn check_page(_: &Path, page: String) -> datatest_stable::Result<()> {
    let examples: Vec<&str> = page.split("<!-- example: ").skip(1).collect();
    assert!(!examples.is_empty(), "the page has no example");
    for example in examples {
        let (passes, rest) = example.split_once(" -->").ok_or("the marker is not closed")?;
        let mut blocks = rest.split("```llvm\n").skip(1).filter_map(|block| block.split("```").next());
        let (before, after) = blocks.next().zip(blocks.next()).ok_or("an example needs two blocks")?;
        let mut options = Options::default();
        options.pipeline = passes.parse()?;
        options.strict = true;
        let module = Module::parse(before.as_bytes())?;
        let output = String::from_utf8(memopt_opt::optimize(&module, &options)?.text(&module).concat())?;
        assert_ne!(code(before), code(after), "the example of {passes} shows no change");
        assert!(code(&output) == code(after), "{passes} gives:\n{output}");
    }
    Ok(())
}

datatest_stable::harness! {
    { test = check_page, root = "docs", pattern = r"^(aliasing|architecture|calls|passes/.*)\.md$" },
}
