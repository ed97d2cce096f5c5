//! The public API, as another crate uses it.

use memopt_ir::{Constant, Module, Op, Position, Symbol, Type, Value, Variable};
use memopt_opt::{Clobber, Editor, Options, Outcome, analyze, optimize};

const TWO_STORES: &str = "define i8 @f(ptr %p) {
  store i8 1, ptr %p
  store i8 2, ptr %p
  %v = load i8, ptr %p
  ret i8 %v
}
";

fn find(f: &Editor, op: Op) -> Vec<Value> {
    f.blocks().flat_map(|block| f.insts(block)).filter(|&inst| f.op(inst) == op).collect()
}

fn describe(f: &mut Editor, inst: Value) -> String {
    match f.clobber(inst) {
        None => "none".into(),
        Some(Clobber::Entry) => "entry".into(),
        Some(Clobber::Instruction(writer)) => f.spell_instruction(writer).trim().into(),
        Some(Clobber::Merge(block)) => format!("merge at {}", f.spell_block(block)),
    }
}

fn run(source: &str, pass: fn(&mut Editor), adjust: fn(&mut Options)) -> Result<(String, Outcome), memopt_ir::Error> {
    let mut options = Options::default();
    (options.pipeline, options.verify_each) = ("".parse().unwrap(), true);
    options.pipeline.push("mine", pass);
    adjust(&mut options);
    let module = Module::parse(source.as_bytes())?;
    let outcome = optimize(&module, &options)?;
    Ok((String::from_utf8(outcome.text(&module).concat()).unwrap(), outcome))
}

#[test]
fn each_kind_of_clobber_is_told() {
    let source = b"define void @f(ptr noalias %p, ptr noalias %q, ptr noalias %r, i1 %c) {
      store i8 1, ptr %q
      br i1 %c, label %then, label %join
    then:
      store i8 2, ptr %r
      br label %join
    join:
      %a = load i8, ptr %p
      %b = load i8, ptr %q
      %d = load i8, ptr %r
      ret void
    never:
      %e = load i8, ptr %p
      br label %join
    }";
    let mut answers = Vec::new();
    analyze(&Module::parse(source).unwrap(), |f| {
        answers.extend([find(f, Op::Load), find(f, Op::Ret)].concat().into_iter().map(|inst| describe(f, inst)));
    })
    .unwrap();
    assert_eq!(answers, ["entry", "store i8 1, ptr %q", "merge at join", "none", "none"]);
}

#[test]
fn answers_follow_edits() {
    let mut answers = Vec::new();
    analyze(&Module::parse(TWO_STORES.as_bytes()).unwrap(), |f| {
        let (stores, load) = (find(f, Op::Store), find(f, Op::Load)[0]);
        answers.push(describe(f, load));
        f.function_mut().move_to(stores[0], Position::Before(load));
        answers.push(describe(f, load));
        f.erase(stores[0]);
        answers.push(describe(f, load));
        let function = f.function_mut();
        let tail = function.split_block(load);
        function.append_branch(function.entry(), None, &[tail]);
        f.erase(stores[1]);
        answers.push(describe(f, load));
    })
    .unwrap();
    assert_eq!(answers, ["store i8 2, ptr %p", "store i8 1, ptr %p", "store i8 2, ptr %p", "entry"]);
}

#[test]
fn a_pass_is_counted_and_limited() {
    let erase_stores: fn(&mut Editor) = |f| {
        for store in find(f, Op::Store) {
            if f.permit("stores erased", store) {
                f.erase(store);
            }
        }
    };
    let (_, outcome) = run(TWO_STORES, erase_stores, |options| options.statistics = true).unwrap();
    assert_eq!(outcome.statistics[&("mine", "stores erased")], 2);
    let (text, _) = run(TWO_STORES, erase_stores, |options| options.rewrite_limit = Some(1)).unwrap();
    assert_eq!(text, TWO_STORES.replace("  store i8 1, ptr %p\n", ""));
}

#[test]
fn a_global_stands_or_falls_with_the_function_that_adds_it() {
    let adds_counter: fn(&mut Editor) = |f| {
        f.erase(find(f, Op::Store)[0]);
        let (module, name) = (f.module(), f.header().name().to_vec());
        let counter = Variable::new(Symbol::new("counter"), Constant::int(Type::I8, name[0].into()));
        f.function_mut().module_edits().add_variable(module, &counter, module.types()).unwrap();
        assert!(name != b"a", "on purpose");
    };
    let [a, b, c] = ["@a", "@b", "@c"].map(|name| TWO_STORES.replace("@f", name));
    let (text, outcome) = run(&[&a[..], &b, &c].concat(), adds_counter, |_| {}).unwrap();
    let edited = b.replace("  store i8 1, ptr %p\n", "");
    assert_eq!(text, format!("{a}{edited}{c}\n@counter = internal global i8 {}\n", b'b'));
    assert_eq!(outcome.warnings[1].message, "@c is left as it was: two edits conflict over '@counter'");
}

#[test]
fn a_pass_that_panics_or_breaks_the_code_costs_only_that_function() {
    let panics: fn(&mut Editor) = |f| {
        f.erase(find(f, Op::Store)[0]);
        assert!(f.header().name() != b"f", "on purpose");
    };
    let breaks: fn(&mut Editor) = |f| {
        f.erase(find(f, Op::Store)[0]);
        if f.header().name() == b"f" {
            let (load, pointer) = (find(f, Op::Load)[0], f.arguments().next().unwrap());
            f.replace_and_erase(load, pointer);
        }
    };
    let source = [TWO_STORES, &TWO_STORES.replace("@f", "@g")].concat();
    for pass in [panics, breaks] {
        let (text, outcome) = run(&source, pass, |_| {}).unwrap();
        assert!(text.starts_with(TWO_STORES) && text.matches("store").count() == 3, "{text}");
        let [warning] = &outcome.warnings[..] else { panic!("{:?}", outcome.warnings) };
        assert!(warning.message.starts_with("@f is left as it was: memopt failed in mine"), "{warning:?}");
        assert!(run(&source, pass, |options| options.strict = true).unwrap_err().to_string().contains("in mine"));
    }
}

#[test]
fn a_function_that_fails_after_it_was_summarized_is_left_as_it_was() {
    let callee = "define internal i8 @f(ptr %p, ptr %q) {
  store i8 1, ptr %p
  store i8 2, ptr %q
  %v = load i8, ptr %p
  ret i8 %v
}
";
    let caller = "define void @g(ptr %q) {\n  %a = alloca i8\n  %v = call i8 @f(ptr %a, ptr %q)\n  ret void\n}\n";
    let panics: fn(&mut Editor) = |f| {
        if let [load] = find(f, Op::Load)[..] {
            let clobber = describe(f, load);
            f.erase(find(f, Op::Store)[0]);
            panic!("after {clobber}");
        }
    };
    let source = [callee, caller].concat();
    let (text, outcome) = run(&source, panics, |_| {}).unwrap();
    assert_eq!(text, source);
    let [warning] = &outcome.warnings[..] else { panic!("{:?}", outcome.warnings) };
    assert!(warning.message.ends_with("after store i8 1, ptr %p"), "{warning:?}");
}
