//! Large functions are optimized fully, and with work that grows in step with their size.

mod budget;

use std::num::NonZeroUsize;

use memopt_cfg::{Dominators, Loops};
use memopt_ir::{Function, Module, Op};
use memopt_opt::Options;

const SIZES: [usize; 2] = [400, 1600];

/// Which accesses are counted.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Function,
    Loops,
}

/// The text for each number from 0 to `n`, with `#` replaced by the number and `^` by the next.
fn repeat(n: usize, text: &str) -> String {
    (0..n).map(|k| text.replace('#', &k.to_string()).replace('^', &(k + 1).to_string()) + "\n").collect()
}

/// Defines `%sum` from `%l0` and the values after it, so that none of them is dead.
fn sum(n: usize) -> String {
    let steps = repeat(n, "%m# = mul i64 %s#, 31  %s^ = add i64 %m#, %l#");
    format!("%s0 = add i64 0, 1  {steps}  %sum = xor i64 %s{n}, 1")
}

/// A function whose loop counts `%i` up to `%trips`. The body ends in the block `latch`.
fn counted_loop(parameters: &str, before: &str, body: &str, latch: &str) -> String {
    format!(
        "define void @f({parameters} i64 %trips) nounwind {{
         entry: {before} br label %loop
         loop: %i = phi i64 [0, %entry], [%next, %{latch}] {body}
           %next = add nuw i64 %i, 1  %more = icmp ult i64 %next, %trips  br i1 %more, label %loop, label %exit
         exit: ret void }}"
    )
}

/// The loads and stores in a module's one function.
fn accesses(text: &[u8], scope: Scope) -> [usize; 2] {
    let module = Module::parse(text).unwrap();
    let f = Function::parse(&module, module.definitions()[0]).unwrap();
    let loops = Loops::new(&f, &Dominators::new(&f));
    let blocks = || f.blocks().filter(|&block| scope == Scope::Function || loops.in_cycle(block));
    [Op::Load, Op::Store].map(|op| blocks().flat_map(|block| f.insts(block)).filter(|&inst| f.op(inst) == op).count())
}

/// What the default pipeline makes of a module, and what that costs.
struct Run {
    text: String,
    steps: u64,
    bytes: u64,
    passes_over_budget: Vec<&'static str>,
}

impl Run {
    fn new(source: &str) -> Self {
        let mut options = Options::default();
        (options.threads, options.strict, options.statistics) = (NonZeroUsize::new(1), true, true);
        let (module, mut outcome) = (Module::parse(source.as_bytes()).unwrap(), None);
        let memory = allocation_counter::measure(|| outcome = Some(memopt_opt::optimize(&module, &options).unwrap()));
        let outcome = outcome.unwrap();
        let counts = |wanted| outcome.statistics.iter().filter(move |((_, what), _)| *what == wanted);
        Self {
            text: String::from_utf8(outcome.text(&module).concat()).unwrap(),
            steps: counts("steps charged to the budget").map(|(_, count)| count).sum(),
            bytes: memory.bytes_total,
            passes_over_budget: counts("functions that reached their budget").map(|((pass, _), _)| *pass).collect(),
        }
    }

    /// `smaller` had a quarter of the input.
    #[track_caller]
    fn assert_grows_in_step_from(&self, smaller: &Self) {
        assert!(smaller.steps > 0, "no steps were counted");
        assert!(self.steps <= 5 * smaller.steps, "{} steps after {}", self.steps, smaller.steps);
        assert!(self.bytes <= 5 * smaller.bytes, "{} bytes after {}", self.bytes, smaller.bytes);
    }
}

/// `shape` gives a module of some size, and the loads and stores that must be left of it. Returns the larger run.
#[track_caller]
fn assert_costs_scale(scope: Scope, shape: impl Fn(usize) -> (String, [usize; 2])) -> Run {
    let [small, large] = SIZES.map(|n| {
        let (source, ideal) = shape(n);
        let run = Run::new(&source);
        assert_eq!(accesses(run.text.as_bytes(), scope), ideal, "loads and stores at size {n}");
        run
    });
    large.assert_grows_in_step_from(&small);
    large
}

/// The same, where the budget must play no part in it.
#[track_caller]
fn assert_scales(scope: Scope, shape: impl Fn(usize) -> (String, [usize; 2])) {
    assert_eq!(assert_costs_scale(scope, shape).passes_over_budget, [""; 0]);
}

const FILL_FIELD: &str = "%f# = getelementptr inbounds i64, ptr %p, i64 #  %v# = add i64 %x, #  store i64 %v#, ptr %f#";

#[test]
fn fields_stored_and_then_loaded() {
    assert_scales(Scope::Function, |n| {
        let body = repeat(n, FILL_FIELD) + &repeat(n, "%l# = load i64, ptr %f#") + &sum(n);
        (format!("define i64 @f(ptr %p, i64 %x) {{ {body} ret i64 %sum }}"), [0, n])
    });
}

#[test]
fn a_far_store_that_wraps_round_a_small_address_space() {
    assert_scales(Scope::Function, |n| {
        let padding = repeat(n, "%z# = getelementptr i8, ptr %z, i16 #  store i8 %x, ptr %z#");
        let body = "%low = getelementptr i8, ptr %p, i16 32766  %high = getelementptr i8, ptr %low, i16 2
                    store i8 1, ptr %high  store i32 33686018, ptr %low";
        let header = "define i8 @f(ptr %p, ptr noalias %z, i8 %x)";
        let function = format!("{header} {{ {body} {padding} %v = load i8, ptr %high  ret i8 %v }}");
        (format!("target datalayout = \"p:16:16\"\n{function}"), [1, n + 2])
    });
}

#[test]
fn fields_stored_twice() {
    assert_scales(Scope::Function, |n| {
        let body = repeat(n, FILL_FIELD) + &repeat(n, "%w# = xor i64 %y, #  store i64 %w#, ptr %f#");
        (format!("define void @f(ptr %p, i64 %x, i64 %y) {{ {body} ret void }}"), [0, n])
    });
}

#[test]
fn branches_between_a_store_and_its_load() {
    assert_scales(Scope::Function, |n| {
        let branches = repeat(
            n,
            "%h^ = mul i64 %h#, 12345  %c# = icmp slt i64 %h^, 0  br i1 %c#, label %then#, label %join#
             then#: %f# = getelementptr inbounds i64, ptr %p, i64 ^  store i64 %h^, ptr %f#  br label %join#
             join#:",
        );
        let body = format!("store i64 %h0, ptr %p  {branches}  %l = load i64, ptr %p");
        (format!("define i64 @f(ptr %p, i64 %h0) {{ {body} ret i64 %l }}"), [0, n + 1])
    });
}

#[test]
fn a_chain_of_addresses() {
    assert_scales(Scope::Function, |n| {
        let link = "%p^ = getelementptr inbounds i64, ptr %p#, i64 1  store i64 %x, ptr %p^  %l# = load i64, ptr %q";
        let body = repeat(n, link) + &sum(n);
        (format!("define i64 @f(ptr noalias %p0, ptr noalias %q, i64 %x) {{ {body} ret i64 %sum }}"), [1, n])
    });
}

#[test]
fn slots_shown_to_a_call() {
    assert_scales(Scope::Function, |n| {
        let body = repeat(n, "%a# = alloca i64")
            + &repeat(n, "call void @llvm.lifetime.start.p0(ptr %a#)  store i64 %x, ptr %a#  call void @see(ptr %a#)")
            + &repeat(n, "%l# = load i64, ptr %a#  call void @llvm.lifetime.end.p0(ptr %a#)")
            + &sum(n);
        let declarations = "declare void @see(ptr readonly captures(none)) nounwind
            declare void @llvm.lifetime.start.p0(ptr)  declare void @llvm.lifetime.end.p0(ptr)";
        (format!("{declarations} define i64 @f(i64 %x) {{ {body} ret i64 %sum }}"), [0, n])
    });
}

#[test]
fn many_uses_of_a_pointer_that_never_escapes() {
    assert_scales(Scope::Function, |n| {
        let body = repeat(n, &format!("{FILL_FIELD}  call void @opaque()  %l# = load i64, ptr %f#")) + &sum(n);
        (format!("declare void @opaque() define i64 @f(ptr noalias %p, i64 %x) {{ {body} ret i64 %sum }}"), [0, n])
    });
}

/// A loop that adds to each of `n` globals, after it has computed `%salt`.
fn counters(n: usize, salt: &str) -> String {
    let update = "%step# = load i64, ptr @step#  %old# = load i64, ptr @count#  %d# = xor i64 %step#, %salt
        %new# = add i64 %old#, %d#  store i64 %new#, ptr @count#";
    repeat(n, "@step# = global i64 1\n@count# = global i64 0")
        + &counted_loop("ptr %table,", "", &format!("{salt} {}", repeat(n, update)), "loop")
}

#[test]
fn globals_updated_in_a_loop() {
    assert_scales(Scope::Loops, |n| (counters(n, "%salt = add i64 %i, 5"), [0, 0]));
}

#[test]
fn globals_beside_a_load_that_may_read_them() {
    let salt = "%slot = getelementptr inbounds i64, ptr %table, i64 %i  %salt = load i64, ptr %slot";
    assert_scales(Scope::Loops, |n| (counters(n, salt), [1, n]));
}

#[test]
fn calls_that_read_elsewhere() {
    assert_scales(Scope::Loops, |n| {
        let calls = repeat(n, "%r^ = call i64 @peek(ptr %q, i64 %r#)");
        let body = format!("%r0 = load i64, ptr %p  {calls}  store i64 %r{n}, ptr %p");
        let peek = "declare i64 @peek(ptr captures(none), i64) nounwind willreturn nosync memory(argmem: read)\n";
        (peek.to_owned() + &counted_loop("ptr noalias %p, ptr noalias %q,", "", &body, "loop"), [0, 0])
    });
}

#[test]
fn phis_that_carry_one_pointer() {
    assert_scales(Scope::Loops, |n| {
        let body = repeat(n, "%a# = phi ptr [%f#, %entry], [%b#, %latch]")
            + &repeat(n, "%l# = load i64, ptr %a#")
            + &sum(n)
            + " %c = icmp slt i64 %sum, %i  br i1 %c, label %write, label %latch
               write: %slot = getelementptr i64, ptr %q, i64 %i  store i64 %sum, ptr %slot  br label %latch
               latch: "
            + &repeat(n, "%b# = phi ptr [%a#, %loop], [%a#, %write]");
        let fields = repeat(n, "%f# = getelementptr inbounds i64, ptr %p, i64 #");
        (counted_loop("ptr noalias %p, ptr noalias %q,", &fields, &body, "latch"), [0, 1])
    });
}

#[test]
fn an_interpreter_with_many_opcodes() {
    assert_scales(Scope::Loops, |n| {
        let opcode = |k: usize| {
            let (target, source) = (k % 4, (k + 1) % 4);
            format!(
                "op{k}: %a{k} = load i64, ptr %reg{target}  %b{k} = load i64, ptr %reg{source}
                 %m{k} = mul i64 %a{k}, {k}3  %r{k} = add i64 %m{k}, %b{k}
                 store i64 %r{k}, ptr %reg{target}  br label %fetch\n"
            )
        };
        let (cases, opcodes) = (repeat(n, "i64 #, label %op#"), (0..n).map(opcode).collect::<String>());
        let registers = repeat(4, "%reg# = getelementptr inbounds i64, ptr %vm, i64 ^");
        let source = format!(
            "define void @f(ptr noalias writable align 8 dereferenceable(40) %vm, ptr noalias %code) {{
             entry: {registers} br label %fetch
             fetch: %pc = load i64, ptr %vm  %at = getelementptr i64, ptr %code, i64 %pc  %opcode = load i64, ptr %at
               %next = add i64 %pc, 1  store i64 %next, ptr %vm  switch i64 %opcode, label %exit [{cases}]
             {opcodes} exit: ret void }}"
        );
        (source, [1, 0])
    });
}

#[test]
fn a_deep_nest_of_loops() {
    assert_scales(Scope::Loops, |n| {
        let heads = repeat(
            n,
            "br label %head^
             head^: %i^ = phi i64 [0, %head#], [%next^, %latch^]
               %old^ = load i64, ptr @count  %new^ = add i64 %old^, %i^  store i64 %new^, ptr @count",
        );
        let latches = repeat(
            n,
            "latch^: %next^ = add i64 %i^, 1  %c^ = icmp ult i64 %next^, %trips  br i1 %c^, label %head^, label %latch#",
        );
        let body = format!("head0: {heads} br label %latch{n} {latches} latch0: ret void");
        (format!("@count = global i64 0\ndefine void @f(i64 %trips) {{ {body} }}"), [0, 0])
    });
}

#[test]
fn a_pointer_that_each_branch_may_advance() {
    assert_scales(Scope::Function, |n| {
        let step = "%c# = load volatile i1, ptr %flag  br i1 %c#, label %then#, label %at^
                    then#: %q# = getelementptr i8, ptr %p#, i64 ^7  br label %at^
                    at^: %p^ = phi ptr [%p#, %at#], [%q#, %then#]";
        let body = format!("at0: store i8 0, ptr %p0  {} %v = load i8, ptr %p{n}", repeat(n, step));
        (format!("define i8 @f(ptr noalias %p0, ptr %flag) {{ {body} ret i8 %v }}"), [n + 1, 1])
    });
}

#[test]
fn a_fill_under_conditional_stores() {
    assert_costs_scale(Scope::Function, |n| {
        let store = |k: usize| {
            let (at, then) = (2 * (k * 211 % n) + 1, format!("then{k}"));
            format!(
                "%c{k} = load volatile i1, ptr %flag  br i1 %c{k}, label %{then}, label %join{k}
                 {then}: %f{k} = getelementptr i32, ptr %p, i64 {at}  store i32 1, ptr %f{k}  br label %join{k}
                 join{k}: "
            )
        };
        let fill = format!("call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 {}, i1 false)", 8 * n + 8);
        let body = fill + "\n" + &(0..n).map(store).collect::<String>();
        let declaration = "declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)";
        (format!("{declaration} define void @f(ptr noalias %p, ptr %flag) {{ {body} ret void }}"), [n, n])
    });
}

#[test]
fn two_arrays_that_shift_into_each_other() {
    assert_scales(Scope::Loops, |n| {
        let copy =
            |to, from, size| format!("call void @llvm.memcpy.p0.p0.i64(ptr {to}, ptr {from}, i64 {size}, i1 0)\n");
        let before = format!("%a = alloca [{n} x i8]  %t = alloca [{n} x i8]  {}", copy("%a", "%p", n));
        let shift = copy("%t", "%rest", n - 1) + &copy("%a", "%t", n - 1);
        let body =
            format!("%v = load i8, ptr %a  call void @use(i8 %v)  %rest = getelementptr i8, ptr %a, i64 1 {shift}");
        let declarations = "declare void @use(i8)  declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)\n";
        (declarations.to_owned() + &counted_loop("ptr %p,", &before, &body, "loop"), [1, 1])
    });
}

#[test]
fn a_chain_of_equalities() {
    assert_scales(Scope::Function, |n| {
        let test = |k: usize| {
            format!(
                "%c{k} = icmp eq i32 %x{k}, %x{}  br i1 %c{k}, label %then{k}, label %exit
                 then{k}: store volatile i32 %x{n}, ptr %p\n",
                k + 1
            )
        };
        let body = repeat(n + 1, "%x# = load volatile i32, ptr %p") + &(0..n).rev().map(test).collect::<String>();
        let twice = "store i32 0, ptr %q  store i32 1, ptr %q";
        (format!("define void @f(ptr %p, ptr %q) {{ {body} br label %exit  exit: {twice} ret void }}"), [n + 1, n + 1])
    });
}

#[test]
fn a_load_after_each_copy_of_a_chain() {
    assert_scales(Scope::Function, |n| {
        let link = "call void @llvm.memcpy.p0.p0.i64(ptr @g^, ptr @g#, i64 256, i1 false)  %l# = load i64, ptr @g^";
        let body = repeat(n, link) + &sum(n);
        let declarations = repeat(n + 1, "@g# = external global [256 x i8]")
            + "declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)";
        (format!("{declarations} define i64 @f() {{ {body} ret i64 %sum }}"), [n, 0])
    });
}

#[test]
fn stores_that_a_far_fence_holds_back() {
    assert_scales(Scope::Loops, |n| {
        let others = repeat(n, "%f# = getelementptr i64, ptr %q, i64 #  store volatile i64 %i, ptr %f#");
        let body = format!("store i64 %i, ptr %p  {others}  fence release");
        (counted_loop("ptr noalias %p, ptr noalias %q,", "store i64 0, ptr %p", &body, "loop"), [0, n + 1])
    });
}

#[test]
fn a_ladder_of_labels_that_undo_acquisitions() {
    assert_scales(Scope::Function, |n| {
        let acquire = "%f# = getelementptr inbounds ptr, ptr %p, i64 #  %r# = call ptr @get()  store ptr %r#, ptr %f#
                       %c# = icmp eq ptr %r#, null  br i1 %c#, label %undo^, label %next#
                       next#:";
        let undo = "undo^: %l# = load ptr, ptr %f#  call void @put(ptr %l#)  store ptr null, ptr %f#  br label %undo#";
        let body = format!("{} ret void  {} undo0: ret void", repeat(n, acquire), repeat(n, undo));
        (format!("declare ptr @get()  declare void @put(ptr)  define void @f(ptr %p) {{ {body} }}"), [n - 1, 2 * n])
    });
}

#[test]
fn a_cursor_with_an_exit_after_each_step() {
    assert_scales(Scope::Loops, |n| {
        // Two cases share each edge out, so the phi has two inputs from every block.
        let step = "step#: %old# = load i64, ptr %p  %new# = add i64 %old#, 1  store i64 %new#, ptr %p
                    %at# = getelementptr i8, ptr %in, i64 %old#  %byte# = load i8, ptr %at#
                    switch i8 %byte#, label %step^ [i8 0, label %exit  i8 9, label %exit], !prof !0";
        let inputs = repeat(n, ", [#, %step#], [#, %step#]");
        let body = format!("br label %step0  {} step{n}: br label %step0", repeat(n, step));
        let exit = format!("exit: %result = phi i64 {} ret i64 %result", &inputs[1..]);
        let weights = r#"!0 = !{!"branch_weights", i32 1000000, i32 1, i32 1}"#;
        (format!("define i64 @f(ptr noalias %p, ptr noalias %in) {{ {body} {exit} }}\n{weights}"), [n, 0])
    });
}

#[test]
fn slots_that_are_all_written_before_the_first_escapes() {
    assert_scales(Scope::Function, |n| {
        let body = repeat(n, "%a# = alloca i64  store i64 #, ptr %a#")
            + &repeat(n, "%l# = load i64, ptr %a#  call void @keep(ptr %a#)")
            + &sum(n);
        (format!("declare void @keep(ptr)  define i64 @f() {{ {body} ret i64 %sum }}"), [0, n])
    });
}

#[test]
fn wide_fills_from_one_base() {
    assert_scales(Scope::Function, |n| {
        let member = "%b# = getelementptr inbounds [1000 x i8], ptr %p, i64 #
                      %f# = getelementptr inbounds i8, ptr %b#, i64 504  store i64 %x, ptr %f#";
        let body = repeat(n, member)
            + &repeat(n, "call void @llvm.memset.p0.i64(ptr %b#, i8 0, i64 900, i1 false)")
            + &repeat(n, "%l# = load i64, ptr %f#")
            + &sum(n);
        let declaration = "declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)";
        (format!("{declaration} define i64 @f(ptr %p, i64 %x) {{ {body} ret i64 %sum }}"), [0, 0])
    });
}

#[test]
fn a_variable_in_each_loop_of_a_nest() {
    assert_scales(Scope::Function, |n| {
        let head = "body#: store i64 0, ptr %i#  br label %head#
                    head#: %v# = load i64, ptr %i#  %c# = icmp ult i64 %v#, %trips  br i1 %c#, label %body^, label %latch#
                    latch^: %w# = add i64 %v#, 1  store i64 %w#, ptr %i#  br label %head#";
        let body = format!("{} br label %body0  {}", repeat(n, "%i# = alloca i64"), repeat(n, head));
        let innermost = format!("body{n}: store i64 0, ptr %p  store volatile i64 1, ptr %p  br label %latch{n}");
        (format!("define void @f(ptr %p, i64 %trips) {{ {body} {innermost} latch0: ret void }}"), [0, 2])
    });
}

#[test]
fn a_pointer_made_from_an_integer_before_its_slot_escapes() {
    assert_scales(Scope::Function, |n| {
        let padding = repeat(n, "%f# = getelementptr i64, ptr %q, i64 #  store i64 %x, ptr %f#");
        let body = format!(
            "%slot = alloca i64  %base = inttoptr i64 %x to ptr  {}
             store volatile ptr %slot, ptr @keep
             store i64 1, ptr %slot  store i64 2, ptr %base  {padding} %v = load i64, ptr %slot",
            repeat(n, "call void @opaque()")
        );
        let declarations = "@keep = global ptr null  declare void @opaque()";
        (format!("{declarations} define i64 @f(ptr noalias %q, i64 %x) {{ {body} ret i64 %v }}"), [1, n + 3])
    });
}

#[test]
fn a_far_fence_before_a_noalias_argument_escapes() {
    assert_scales(Scope::Function, |n| {
        let calls = repeat(n, "call void @opaque()");
        let body =
            format!("store i64 1, ptr %p  fence seq_cst  {calls} %v = load i64, ptr %p  call void @keep(ptr %p)");
        let declarations = "declare void @opaque()  declare void @keep(ptr)";
        (format!("{declarations} define i64 @f(ptr noalias %p) {{ {body} ret i64 %v }}"), [1, 1])
    });
}
