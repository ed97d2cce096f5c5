//! When the analyses are computed again, and how their time is reported.

use memopt_ir::Module;
use memopt_opt::{Options, Outcome, optimize};

fn run(source: &str, passes: &str, time_passes: bool) -> (String, Outcome) {
    let mut options = Options::default();
    (options.pipeline, options.time_passes) = (passes.parse().unwrap(), time_passes);
    (options.statistics, options.verify_each, options.strict) = (true, true, true);
    let module = Module::parse(source.as_bytes()).unwrap();
    let outcome = optimize(&module, &options).unwrap();
    (String::from_utf8(outcome.text(&module).concat()).unwrap(), outcome)
}

/// How often `dse` had the alias facts swept, and how often repaired.
fn refreshes_for_dse(outcome: &Outcome) -> [u64; 2] {
    ["sweeps of alias analysis", "repairs of alias analysis"]
        .map(|what| outcome.statistics.get(&("dse", what)).copied().unwrap_or(0))
}

const PARTLY_REDUNDANT: &str = "declare void @unknown()
define void @f(ptr %p, i1 %c) {
entry:
  %first = load ptr, ptr %p
  store i8 0, ptr %first
  %again = load ptr, ptr %p
  br i1 %c, label %then, label %join
then:
  call void @unknown()
  br label %join
join:
  %last = load ptr, ptr %p
  store i8 1, ptr %last
  store i8 2, ptr %last
  store i8 3, ptr %again
  ret void
}";

#[test]
fn new_phis_and_loads_need_no_sweep() {
    let (text, outcome) = run(PARTLY_REDUNDANT, "gvn<quick>,dse", false);
    assert!(text.contains("phi ptr") && !text.contains("store i8 1"), "{text}");
    assert_eq!(refreshes_for_dse(&outcome), [0, 1]);
}

#[test]
fn a_pointer_that_turns_out_to_be_local_needs_a_sweep() {
    let source = "define void @f(ptr noalias %p, i64 %i) {
      %slot = alloca [8 x i8]
      store ptr %slot, ptr %p
      %same = load ptr, ptr %p
      %element = getelementptr i8, ptr %same, i64 %i
      store i8 1, ptr %element
      ret void
    }";
    let (text, outcome) = run(source, "early-cse,dse", false);
    assert!(!text.contains("store i8 1"), "{text}");
    assert_eq!(refreshes_for_dse(&outcome), [1, 0]);
}

#[test]
fn analyses_are_timed_apart_from_their_pass() {
    let names = |outcome: Outcome| outcome.times.into_iter().map(|(name, _)| name).collect::<Vec<_>>();
    let timed = names(run(PARTLY_REDUNDANT, "gvn", true).1);
    for name in ["gvn", "(alias facts)", "(control flow)", "(MemorySSA)", "(estimates)"] {
        assert!(timed.contains(&name), "{name} is not among {timed:?}");
    }
    assert!(names(run(PARTLY_REDUNDANT, "gvn", false).1).is_empty());
}
