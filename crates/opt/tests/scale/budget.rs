//! Where the search or its result would be quadratic, a large function gets the most valuable rewrites and no more.

use super::{Run, SIZES, Scope, accesses, counted_loop, repeat, sum};

/// A size at which no shape is costly.
const SMALL: usize = 8;
/// For each byte of a large input. The passes' fixed allowances are much of this.
const STEPS_PER_BYTE: u64 = 50;
const ALLOCATED_PER_BYTE: u64 = 300;

/// Checks that `pass` gives something up at large sizes only, and that work, memory and output stay in proportion.
/// Returns the small run and the largest.
#[track_caller]
fn assert_declines(pass: &str, shape: impl Fn(usize) -> String) -> [Run; 2] {
    let [small, large] = [SMALL, SIZES[1]].map(|n| Run::new(&shape(n)));
    assert_eq!(small.passes_over_budget, [""; 0]);
    assert!(large.passes_over_budget.contains(&pass), "{:?}", large.passes_over_budget);
    let input = shape(SIZES[1]).len();
    assert!(large.steps <= STEPS_PER_BYTE * input as u64, "{} steps for {input} bytes", large.steps);
    assert!(large.bytes <= ALLOCATED_PER_BYTE * input as u64, "{} bytes allocated for {input}", large.bytes);
    assert!(large.text.len() <= 2 * input, "{} bytes of output for {input}", large.text.len());
    [small, large]
}

/// The text of the block with this label.
fn block<'a>(run: &'a Run, label: &str) -> &'a str {
    let rest = run.text.split_once(&format!("\n{label}:")).unwrap_or_else(|| panic!("no {label}")).1;
    rest.split_once("br ").expect("it ends in a branch").0
}

#[test]
fn a_field_for_each_case_of_a_parser() {
    assert_declines("gvn<quick>", |n| {
        let case = "case#: %f# = getelementptr inbounds i64, ptr %p, i64 #  %old# = load i64, ptr %f#
                    %new# = mul i64 %old#, %key  store i64 %new#, ptr %f#  br label %fetch";
        format!(
            "define void @f(ptr noalias dereferenceable({}) %p, ptr %keys) {{ entry: br label %fetch
             fetch: %key = load volatile i64, ptr %keys  switch i64 %key, label %exit [{}]
             {} exit: ret void }}",
            8 * n,
            repeat(n, "i64 #, label %case#"),
            repeat(n, case)
        )
    });
}

#[test]
fn variables_that_all_reach_one_error_label() {
    let [small, large] = assert_declines("sroa", |n| {
        let step = "%v# = call i64 @make()  store i64 %v#, ptr %t#  %c# = icmp eq i64 %v#, 0
                    br i1 %c#, label %error, label %next#
                    next#: store i64 0, ptr %t#";
        format!(
            "declare i64 @make()
             define i64 @f(i64 %x) {{ {} %local = alloca i64  {} {} ret i64 0
             error: store i64 %x, ptr %local  {} br label %last
             last: %own = load i64, ptr %local  {} %all = add i64 %sum, %own  ret i64 %all }}",
            repeat(n, "%t# = alloca i64"),
            repeat(n, "store i64 0, ptr %t#"),
            repeat(n, step),
            repeat(n, "%l# = load i64, ptr %t#"),
            sum(n)
        )
    });
    assert!(!small.text.contains("alloca"));
    assert!(large.text.matches("alloca").count() < SIZES[1]);
    assert!(!large.text.contains("%local"), "what needs no phi is promoted all the same");
}

#[test]
fn a_counter_for_each_loop_of_a_nest() {
    let depth = |n: usize| n / 4;
    let [small, large] = assert_declines("licm", |n| {
        let n = depth(n);
        let head = "br label %head^
                    head^: %i^ = phi i64 [0, %head#], [%next^, %latch^]
                    %old^ = load i64, ptr @count#  %new^ = add i64 %old^, %i^  store i64 %new^, ptr @count#";
        // These weights keep the frequencies of the inner loops finite, and so apart.
        let latch = "latch^: %next^ = add i64 %i^, 1  %c^ = icmp ult i64 %next^, %trips
                     br i1 %c^, label %head^, label %latch#, !prof !0";
        format!(
            "{} define void @f(i64 %trips) {{ head0: {} br label %inner
             inner: %j = phi i64 [0, %head{n}], [%k, %inner]  %was = load i64, ptr @hot  %k = add i64 %was, %j
               store i64 %k, ptr @hot  %more = icmp ult i64 %k, %trips  br i1 %more, label %inner, label %latch{n}
             {} latch0: ret void }}
             !0 = !{{!\"branch_weights\", i32 1, i32 2}}",
            repeat(n, "@count# = global i64 0") + "@hot = global i64 0\n",
            repeat(n, head),
            repeat(n, latch)
        )
    });
    assert_eq!(accesses(small.text.as_bytes(), Scope::Loops)[0], 0);
    assert!(!block(&large, "inner").contains("@hot"), "the hottest loop comes last in the text, and is still served");
}

#[test]
fn stores_above_exits_that_each_overwrite_them() {
    let [small, large] = assert_declines("dse", |n| {
        let exit = format!(
            "%c# = load volatile i1, ptr %flag  br i1 %c#, label %leave#, label %stay#
             leave#: call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 {}, i1 false)  ret void
             stay#:",
            8 * n
        );
        format!(
            "declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
             define void @f(ptr noalias %p, ptr noalias %q, ptr %flag, i64 %x) nounwind {{
             store i64 %x, ptr %q  store i64 7, ptr %q  {} {} call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 {}, i1 false)
             ret void }}",
            repeat(n, "%f# = getelementptr inbounds i64, ptr %p, i64 #  store i64 %x, ptr %f#"),
            repeat(n, &exit),
            8 * n
        )
    });
    assert_eq!(accesses(small.text.as_bytes(), Scope::Function)[1], 1);
    assert!(accesses(large.text.as_bytes(), Scope::Function)[1] <= SIZES[1]);
    assert!(!large.text.contains("store i64 %x, ptr %q"), "a short search still runs when the budget is spent");
}

/// Scopes are not indexed, so each load is compared with every store above it.
#[test]
fn a_spent_budget_never_hides_a_clobber() {
    let [small, large] = assert_declines("gvn<quick>", |n| {
        let n = if n == SMALL { n } else { 2 * n };
        let other = "%a# = load volatile ptr, ptr @table, !noalias !2  store i64 %x, ptr %a#, !noalias !2";
        let own = "%f# = getelementptr inbounds i64, ptr %p, i64 ^  %l# = load i64, ptr %f#, !alias.scope !2";
        let body = format!(
            "store i64 1, ptr %p  store i64 2, ptr %maybe  {} {} {}
             %last = load i64, ptr %p, !alias.scope !2  %all = add i64 %sum, %last  store volatile i64 %all, ptr %maybe",
            repeat(n, other),
            repeat(n, own),
            sum(n)
        );
        let scopes = "\n@table = global ptr null\n!0 = distinct !{!0}\n!1 = distinct !{!1, !0}\n!2 = !{!1}";
        counted_loop("ptr %p, ptr %maybe, i64 %x,", "", &body, "loop") + scopes
    });
    assert!([small, large].iter().all(|run| block(run, "loop").contains("%last = load")));
}
