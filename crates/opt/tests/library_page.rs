//! The examples of `docs/library.md` compile and run.
//!
//! The first three were released as they are here. Users have copied them, so they must compile whatever the page says.

use std::error::Error;
use std::io::Write;

use memopt_ir::{GlobalId, Module, Op, Value};
use memopt_opt::{Clobber, Editor, ModulePass, Options, Plan, Planner};

type Outcome = Result<(), Box<dyn Error>>;

const SOURCE: &[u8] = b"define internal void @uncalled() { ret void }
define internal void @called(ptr %p) { store volatile i8 0, ptr %p  ret void }
define i8 @f(ptr %p) { call void @called(ptr %p)  store i8 7, ptr %p  %v = load i8, ptr %p  ret i8 %v }
";

fn optimized(options: &Options) -> Result<String, Box<dyn Error>> {
    let module = Module::parse(SOURCE)?;
    Ok(String::from_utf8(memopt_opt::optimize(&module, options)?.text(&module).concat())?)
}

#[test]
fn parse_optimize_and_print() -> Outcome {
    let source = SOURCE.to_vec();
    let module = memopt_ir::Module::parse(&source)?;
    let outcome = memopt_opt::optimize(&module, &memopt_opt::Options::default())?;
    std::io::stdout().write_all(&outcome.text(&module).concat())?;
    assert!(String::from_utf8(outcome.text(&module).concat())?.contains("ret i8 7"));
    Ok(())
}

#[test]
fn ask_what_clobbers_a_load() -> Outcome {
    let module = Module::parse(SOURCE)?;
    memopt_opt::analyze(&module, |f| {
        let insts: Vec<_> = f.blocks().flat_map(|block| f.insts(block)).collect();
        for inst in insts {
            if let Some(Clobber::Instruction(writer)) = f.clobber(inst) {
                println!("{} <- {}", f.spell_instruction(inst), f.spell_instruction(writer));
            }
        }
    })?;
    Ok(())
}

/// Enough for `SOURCE`, where a load follows its store.
fn my_redundant_loads(f: &Editor) -> Vec<(Value, Value)> {
    let loads = f.insts(f.entry()).filter(|&inst| f.op(inst) == Op::Load);
    loads.map(|load| (load, f.operand(f.previous(load).unwrap(), 0))).collect()
}

#[test]
fn write_a_pass() -> Outcome {
    fn my_pass(f: &mut Editor) {
        for (load, value) in my_redundant_loads(f) {
            if f.permit("loads removed", load) {
                f.replace_and_erase(load, value);
            }
        }
    }

    let mut options = Options::default();
    options.pipeline.push("my-pass", my_pass);
    assert!(optimized(&options)?.contains("ret i8 7"));
    Ok(())
}

#[test]
fn write_a_module_pass() -> Outcome {
    struct DeleteUncalled;

    impl ModulePass for DeleteUncalled {
        type Summary = ();

        fn summarize(&self, _: &Editor) {}

        fn plan(&self, summaries: &[(GlobalId, &())], planner: &mut Planner) {
            for &(function, ()) in summaries {
                if planner.sees_all_calls(function) && planner.callers(function).is_empty() {
                    let mut plan = Plan::default();
                    plan.edits.delete(planner.module(), function);
                    planner.submit("functions deleted", function, plan);
                }
            }
        }
    }

    let mut options = Options::default();
    options.pipeline.push_module_pass("delete-uncalled", DeleteUncalled);
    let text = optimized(&options)?;
    assert!(!text.contains("@uncalled") && text.contains("define internal void @called"), "{text}");
    Ok(())
}

#[test]
fn the_page_has_no_other_code() {
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let compiled = words(concat!(include_str!("library_page.rs"), include_str!("../examples/hoist_loads.rs")));
    let blocks: Vec<&str> = include_str!("../../../docs/library.md").split("```rust").skip(1).collect();
    assert!(!blocks.is_empty());
    for block in blocks {
        let code = block.split("```").next().unwrap();
        assert!(compiled.contains(&words(code)), "no test compiles this:{code}");
    }
}
