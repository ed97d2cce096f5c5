//! The public API, as another crate uses it.

use memopt_ir::{Constant, ModRef, Module, Op, Position, Symbol, Type, Value, Variable};
use memopt_opt::{AliasResult, Clobber, Editor, Options, Outcome, Touched, analyze, optimize};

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

/// Shows the function named `@f` to `check`.
fn inspect(source: &str, check: impl Fn(&mut Editor)) {
    let mut is_checked = false;
    analyze(&Module::parse(source.as_bytes()).unwrap(), |f| {
        if f.header().name() == b"f" {
            check(f);
            is_checked = true;
        }
    })
    .unwrap();
    assert!(is_checked);
}

#[test]
fn no_alias_holds_across_iterations() {
    let source = "define void @f(ptr noalias %p, ptr %q, i1 %c) {
    entry:
      br label %loop
    loop:
      %i = phi i64 [0, %entry], [%next, %loop]
      %next = add i64 %i, 1
      %this = getelementptr i8, ptr %p, i64 %i
      %following = getelementptr i8, ptr %p, i64 %next
      %v = load i8, ptr %this
      store i8 0, ptr %this
      store i8 0, ptr %following
      store i8 0, ptr %q
      br i1 %c, label %loop, label %exit
    exit:
      ret void
    }";
    inspect(source, |f| {
        let (load, stores) = (find(f, Op::Load)[0], find(f, Op::Store));
        let answers: Vec<_> = stores.iter().map(|&store| f.alias(store, load).unwrap()).collect();
        assert_eq!(answers, [AliasResult::Must, AliasResult::May, AliasResult::No]);
        let effects: Vec<_> = stores.iter().map(|&store| f.mod_ref(store, load).unwrap()).collect();
        assert_eq!(effects, [ModRef::WRITE, ModRef::WRITE, ModRef::NONE]);
        assert_eq!(f.alias(load, find(f, Op::Ret)[0]), None);
    });
}

#[test]
fn a_call_tells_what_it_touches() {
    let source = "@g = internal global i8 0
    declare void @unknown()
    declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
    define internal void @save(ptr %ignored, ptr %from) {
      %v = load i8, ptr %from
      store i8 %v, ptr @g
      ret void
    }
    define void @f(ptr %p, ptr %q) {
      call void @save(ptr %p, ptr %q)
      call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 8, i1 false)
      call void @unknown()
      ret void
    }";
    inspect(source, |f| {
        let [save, copy, unknown] = find(f, Op::Call)[..] else { panic!("there are three calls") };
        let mut touched = f.touched_by(save).unwrap();
        // A callee that writes a global is taken to write inaccessible memory too.
        assert_eq!(touched.pop(), Some((Touched::Inaccessible, ModRef::WRITE)));
        let [(Touched::Argument(1), ModRef::READ), (Touched::Global(global), ModRef::WRITE)] = touched[..] else {
            panic!("{touched:?}")
        };
        assert_eq!(f.module().global(global).name(), b"g");
        let ends = [(Touched::Argument(0), ModRef::WRITE), (Touched::Argument(1), ModRef::READ)];
        assert_eq!(f.touched_by(copy).unwrap(), ends);
        let everything = [(Touched::Escaped, ModRef::BOTH), (Touched::Inaccessible, ModRef::BOTH)];
        assert_eq!(f.touched_by(unknown).unwrap(), everything);
    });
}

#[test]
fn rules_and_flow_follow_edits() {
    let source = "declare void @may_exit()
    define i8 @f(i8 %a, i8 %b) {
      %half = udiv exact i8 %a, 2
      call void @may_exit()
      %again = udiv i8 %a, 2
      %ratio = udiv i8 %again, %b
      ret i8 %ratio
    }";
    inspect(source, |f| {
        let (call, entry) = (find(f, Op::Call)[0], f.entry());
        let [half, again, ratio] = find(f, Op::UDiv)[..] else { panic!("there are three divisions") };
        assert!(f.is_speculatable(half) && !f.is_speculatable(ratio));
        assert!(f.is_removable(ratio) && !f.is_removable(call));
        assert!(!f.must_execute(entry, ratio));
        f.erase(call);
        assert!(f.must_execute(entry, ratio));

        f.replace_by_twin(again, half);
        assert_eq!(f.spell_instruction(half).trim(), "%half = udiv i8 %a, 2");

        assert_eq!(f.dominators().rpo(), [entry]);
        let tail = f.function_mut().split_block(ratio);
        f.function_mut().append_branch(entry, None, &[tail]);
        assert_eq!(f.dominators().rpo(), [entry, tail]);
    });
}
