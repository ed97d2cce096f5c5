//! Module passes and the phases around them, as another crate uses them.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use memopt_ir::{GlobalId, Memory, Module, Op, Symbol, Value};
use memopt_opt::{Clobber, Editor, ModulePass, Options, Outcome, Plan, Planner, analyze, optimize};

/// Two groups of functions that have nothing to do with each other.
const SOURCE: &str = "define internal i32 @a(i32 %unused, ptr %p) {
  store i32 1, ptr %p
  %v = load i32, ptr %p
  ret i32 %v
}

define i32 @calls_a(ptr %p) {
  %v = call i32 @a(i32 0, ptr %p)
  ret i32 %v
}

define internal i32 @b(i32 %unused, ptr %p) {
  %v = load i32, ptr %p
  ret i32 %v
}

define i32 @calls_b(ptr %p) {
  %v = call i32 @b(i32 0, ptr %p)
  ret i32 %v
}
";

/// Removes the first parameter of an internal function that does not use it, and the argument at each call.
#[derive(Default)]
struct DropFirstParameter {
    panics_in: Option<&'static str>,
}

struct Uses {
    is_first_parameter_unused: bool,
    calls: Vec<(Value, GlobalId)>,
}

impl ModulePass for DropFirstParameter {
    type Summary = Uses;

    fn summarize(&self, f: &Editor) -> Uses {
        let calls = f.blocks().flat_map(|block| f.insts(block)).filter(|&inst| f.op(inst).is_call());
        Uses {
            is_first_parameter_unused: f.arguments().next().is_some_and(|first| f.is_unused(first)),
            calls: calls.filter_map(|call| Some((call, f.call(call).callee?))).collect(),
        }
    }

    fn plan(&self, summaries: &[(GlobalId, &Uses)], planner: &mut Planner) {
        assert_ne!(self.panics_in, Some("planning"), "on purpose");
        for &(callee, uses) in summaries {
            if !uses.is_first_parameter_unused || !planner.sees_all_calls(callee) {
                continue;
            }
            let mut plan = Plan::default();
            plan.edit_function(callee, |f| {
                let f = f.function_mut();
                let mut header = f.read_header().unwrap();
                header.parameters.remove(0);
                f.set_signature(header, &f.arguments().skip(1).collect::<Vec<_>>());
            });
            for &(caller, uses) in summaries {
                for &(call, _) in uses.calls.iter().filter(|call| call.1 == callee) {
                    let panics_in = self.panics_in;
                    plan.edit_function(caller, move |f| {
                        assert_ne!(panics_in.map(str::as_bytes), Some(f.header().name()), "on purpose");
                        let mut site = f.function_mut().call_site(call).unwrap();
                        site.arguments.remove(0);
                        f.function_mut().set_call_site(call, site);
                    });
                }
            }
            planner.submit("parameters removed", callee, plan);
        }
    }
}

fn run(source: &str, adjust: impl FnOnce(&mut Options)) -> Result<(String, Outcome), memopt_ir::Error> {
    let mut options = Options::default();
    options.verify_each = true;
    adjust(&mut options);
    let module = Module::parse(source.as_bytes())?;
    let outcome = optimize(&module, &options)?;
    Ok((String::from_utf8(outcome.text(&module).concat()).unwrap(), outcome))
}

fn with_pass(panics_in: Option<&'static str>) -> impl Fn(&mut Options) {
    move |options| options.pipeline.push_module_pass("drop", DropFirstParameter { panics_in })
}

/// How many of a function's header and calls still have the first parameter.
fn old_signatures(text: &str, name: &str) -> usize {
    text.matches(&format!("@{name}(i32")).count()
}

#[test]
fn a_plan_changes_a_function_and_its_callers() {
    let (text, outcome) = run(SOURCE, with_pass(None)).unwrap();
    assert_eq!([old_signatures(&text, "a"), old_signatures(&text, "b")], [0, 0], "{text}");
    assert!(text.contains("ret i32 1") && outcome.warnings.is_empty(), "{text}");
}

#[test]
fn a_failure_in_one_step_drops_that_whole_plan_and_no_other() {
    let (text, outcome) = run(SOURCE, with_pass(Some("calls_a"))).unwrap();
    assert_eq!([old_signatures(&text, "a"), old_signatures(&text, "b")], [2, 0], "{text}");
    assert!(text.contains("ret i32 1"), "the functions are still optimized: {text}");
    let [warning] = &outcome.warnings[..] else { panic!("{:?}", outcome.warnings) };
    assert!(warning.message.starts_with("the plan of drop for @a is dropped: memopt failed in drop"), "{warning:?}");
    let strictly = |options: &mut Options| {
        with_pass(Some("calls_a"))(options);
        options.strict = true;
    };
    assert!(run(SOURCE, strictly).unwrap_err().to_string().contains("on purpose"));
}

#[test]
fn a_later_failure_in_one_of_its_functions_drops_the_plan_too() {
    let (text, outcome) = run(SOURCE, |options| {
        with_pass(None)(options);
        options.pipeline.push("later", |f| assert_ne!(f.header().name(), b"b", "on purpose"));
    })
    .unwrap();
    assert_eq!([old_signatures(&text, "a"), old_signatures(&text, "b")], [0, 2], "{text}");
    assert_eq!(outcome.warnings.len(), 2, "{:?}", outcome.warnings);
}

#[test]
fn a_failure_while_planning_costs_only_that_pass() {
    let (text, outcome) = run(SOURCE, with_pass(Some("planning"))).unwrap();
    assert_eq!(text, run(SOURCE, |_| {}).unwrap().0);
    assert_eq!(outcome.warnings.len(), 1);
}

#[test]
fn bisection_numbers_each_plan() {
    let limited = |limit| {
        let adjust = |options: &mut Options| {
            with_pass(None)(options);
            options.rewrite_limit = Some(limit);
        };
        let (text, outcome) = run(SOURCE, adjust).unwrap();
        (old_signatures(&text, "a"), old_signatures(&text, "b"), outcome.last_rewrite.map(|last| last.message))
    };
    assert_eq!(limited(0), (2, 2, None));
    assert_eq!(limited(1), (0, 2, Some("drop: parameters removed".into())));
    assert_eq!(limited(3), (0, 0, Some("gvn<quick>: loads replaced by known values".into())));
}

#[test]
fn the_result_does_not_depend_on_threads() {
    let group = |n| {
        SOURCE.replace("@a", &format!("@a{n}")).replace("@b", &format!("@b{n}")).replace("@calls", &format!("@c{n}"))
    };
    let source: String = (0..400).map(group).collect();
    let on = |threads| {
        let adjust = |options: &mut Options| {
            with_pass(Some("c7_a"))(options);
            options.threads = NonZeroUsize::new(threads);
        };
        run(&source, adjust).unwrap().0
    };
    let text = on(1);
    assert_eq!(text.matches("%unused").count(), 1);
    assert_eq!(text, on(4));
}

struct CloneA;

impl ModulePass for CloneA {
    type Summary = ();

    fn summarize(&self, _: &Editor) {}

    fn plan(&self, _: &[(GlobalId, &())], planner: &mut Planner) {
        let original = planner.module().find_global(b"a").unwrap();
        let plan = |name| {
            let mut plan = Plan::default();
            plan.clone_function(original, Symbol::new(name), |f| {
                let store = f.first(f.entry()).unwrap();
                let f = f.function_mut();
                let two = f.int(memopt_ir::Type::I32, 2);
                f.set_operand(store, 0, two);
            });
            plan
        };
        assert!(planner.submit("functions cloned", original, plan("copy")));
        assert!(!planner.submit("functions cloned again", original, plan("second")), "one function has one plan");
    }
}

#[test]
fn a_clone_is_edited_and_optimized_apart_from_its_original() {
    let (text, outcome) = run(SOURCE, |options| options.pipeline.push_module_pass("clone", CloneA)).unwrap();
    let (original, copy) = text.split_once("@copy(").unwrap();
    assert!(original.contains("ret i32 1") && copy.contains("ret i32 2") && outcome.warnings.is_empty(), "{text}");
}

#[test]
fn a_function_pass_may_hold_state() {
    let seen = Arc::new(AtomicUsize::new(0));
    let counter = seen.clone();
    run(SOURCE, |options| options.pipeline.push("count", move |_| _ = counter.fetch_add(1, Ordering::Relaxed)))
        .unwrap();
    assert_eq!(seen.load(Ordering::Relaxed), 4);
}

#[test]
fn analyze_knows_what_callees_do() {
    let source = b"define internal void @first_field(ptr %p) { store i8 1, ptr %p  ret void }
        define i8 @f(ptr %p) {
          call void @first_field(ptr %p)
          %second = getelementptr i8, ptr %p, i64 1
          %v = load i8, ptr %second
          ret i8 %v
        }";
    let mut answers = Vec::new();
    analyze(&Module::parse(source).unwrap(), |f| {
        let load = f.insts(f.entry()).find(|&inst| f.op(inst) == Op::Load);
        answers.extend(load.and_then(|load| f.clobber(load)));
    })
    .unwrap();
    assert_eq!(answers, [Clobber::Entry]);
}

/// Counts the functions that are known not to write.
struct CountReaders(Arc<AtomicUsize>);

impl ModulePass for CountReaders {
    type Summary = ();

    fn summarize(&self, _: &Editor) {}

    fn plan(&self, summaries: &[(GlobalId, &())], planner: &mut Planner) {
        let readers = summaries.iter().filter(|(id, _)| !planner.inferred_attrs(*id).memory.any(Memory::WRITES));
        self.0.store(readers.count(), Ordering::Relaxed);
    }
}

#[test]
fn a_planner_knows_what_follows_from_bodies_and_callees() {
    let count = Arc::new(AtomicUsize::new(0));
    let caller = "define void @top(ptr %p) { call i32 @calls_a(ptr %p) call i32 @calls_b(ptr %p) ret void }";
    run(&[SOURCE, caller].concat(), |options| options.pipeline.push_module_pass("count", CountReaders(count.clone())))
        .unwrap();
    assert_eq!(count.load(Ordering::Relaxed), 2, "@b and @calls_b");
}
