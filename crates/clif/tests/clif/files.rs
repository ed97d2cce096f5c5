//! In each file, exactly the loads marked `; redundant` go, and every `; run:` line holds before and after.

use cranelift_reader::{ParseOptions, parse_run_command, parse_test};

use crate::{interpret, optimize};

/// Returns the number of `; run:` lines.
fn check(text: &str) -> usize {
    let parsed = parse_test(text, ParseOptions::default()).unwrap().functions;
    let (mut before, mut after, mut commands) = (Vec::new(), Vec::new(), Vec::new());
    for (function, details) in parsed {
        let (optimized, count) = optimize(&function);
        let insts = function.layout.blocks().flat_map(|block| function.layout.block_insts(block));
        let gone: Vec<_> = insts.filter(|&inst| optimized.layout.inst_block(inst).is_none()).collect();
        let marked = details.comments.iter().filter(|comment| comment.text.trim_end() == "; redundant");
        assert!(marked.map(|comment| comment.entity).eq(gone.iter().map(|&inst| inst.into())), "{optimized}");
        assert_eq!(count, gone.len());
        for comment in &details.comments {
            commands.extend(parse_run_command(comment.text, &function.signature).unwrap());
        }
        before.push(function);
        after.push(optimized);
    }
    for command in &commands {
        for functions in [&before, &after] {
            command.run(|name, arguments| Ok(interpret(functions, &format!("%{name}"), arguments))).unwrap();
        }
    }
    commands.len()
}

#[test]
fn each_rule_fires_and_its_near_miss_does_not() {
    assert_eq!(check(include_str!("rules.clif")), 0);
}

#[test]
fn programs_give_the_same_results() {
    assert_eq!(check(include_str!("programs.clif")), 7);
}

#[test]
fn a_function_with_no_body_is_left_alone() {
    assert_eq!(memopt_clif::remove_redundant_loads(&mut cranelift_codegen::ir::Function::new()), 0);
}
