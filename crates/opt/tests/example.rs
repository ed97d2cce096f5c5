//! The pass in `examples/` hoists what it may, and nothing else.

#[expect(dead_code, reason = "only the example's own program calls its `main`")]
#[path = "../examples/hoist_loads.rs"]
mod hoist_loads;

/// Whether `%v` leaves a loop that has this body.
fn is_hoisted(body: &str) -> bool {
    let source = format!(
        "declare void @may_exit() memory(none)
         define void @f(ptr noalias %p, ptr %q, i1 %c, i64 %n) {{
         entry:
           br label %loop
         loop:
           %i = phi i64 [0, %entry], [%next, %latch]
           {body}
           br label %latch
         latch:
           %next = add i64 %i, 1
           %more = icmp ult i64 %next, %n
           br i1 %more, label %loop, label %exit
         exit:
           ret void
         }}"
    );
    let text = String::from_utf8(hoist_loads::optimize(source.as_bytes()).unwrap()).unwrap();
    text.find("%v = load").unwrap() < text.find("loop:").unwrap()
}

#[test]
fn an_invariant_load_is_hoisted() {
    assert!(is_hoisted("store i8 0, ptr %q  %v = load i8, ptr %p"));
}

#[test]
fn near_misses_stay() {
    for body in [
        "%v = load i8, ptr %p  store i8 0, ptr %p",
        "store i8 0, ptr %p  %v = load i8, ptr %p",
        "%v = load volatile i8, ptr %p",
        "%v = load atomic i8, ptr %p unordered, align 1",
        "%at = getelementptr i8, ptr %p, i64 %i  %v = load i8, ptr %at",
        "br i1 %c, label %guarded, label %latch  guarded: %v = load i8, ptr %p",
        "call void @may_exit()  %v = load i8, ptr %p",
    ] {
        assert!(!is_hoisted(body), "{body}");
    }
}
