//! Turns a `malloc` whose block is then cleared into a `calloc`, which need not write pages that are new.
//!
//! ```text
//! %p = call ptr @malloc(i64 %n)        =>      %p = call ptr @calloc(i64 1, i64 %n)
//! memset(%p, 0, %n)
//! ```
//!
//! [`zeroed_allocation`] says when it is sound. Costs one clobber query for each such pair.

use memopt_ir::{Attribute, AttributeArgument, CallSite, Error, Function, Header, Symbol, Value};
use rustc_hash::FxHashSet;

use crate::body::Body;
use crate::legality::{early_allocation, zeroed_allocation};

struct Plan {
    malloc: Value,
    memset: Value,
}

/// Takes the function's `memset`s, some of which may be gone.
pub(super) fn run(body: &mut Body<'_>, memsets: &[Value]) {
    let mut plans = Vec::new();
    let mut planned = FxHashSet::default();
    for &memset in memsets {
        if let Some(malloc) = zeroed_allocation::cleared_malloc(body, memset)
            && is_always_cleared(body, malloc, memset)
            && planned.insert(malloc)
        {
            plans.push(Plan { malloc, memset });
        }
    }
    for Plan { malloc, memset } in plans {
        // A call that the reader cannot take apart stays as it is.
        if let Ok(site) = body.call_site(malloc)
            && body.permit("cleared allocations turned into calloc", memset)
            && call_calloc(body.function_mut(), malloc, site).is_ok()
        {
            body.erase(memset);
        }
    }
}

/// Whether the `memset` follows every allocation that succeeds. On any other path, clearing would be new work.
fn is_always_cleared(body: &Body<'_>, malloc: Value, memset: Value) -> bool {
    let block = body.block_of(memset);
    block == body.block_of(malloc) || early_allocation::on_success(body, malloc) == Some(block)
}

fn call_calloc(f: &mut Function<'_>, malloc: Value, old: CallSite) -> Result<(), Error> {
    let size = f.operand(malloc, 0);
    let size_type = f.ty(size);
    let callee = f.declare(&Header::new(Symbol::new("calloc"), old.result, [size_type; 2]))?;
    let one = f.int(size_type, 1);
    let mut site = CallSite::new(callee, old.result, &[one, size]);
    site.tail = old.tail;
    site.convention = old.convention;
    site.result_attributes = old.result_attributes;
    // Analyses do not see a new declaration, so the call itself says what it is.
    let keyword =
        |name: &str, argument: &str| Attribute::Keyword(name.into(), AttributeArgument::Other(argument.into()));
    site.attributes = vec![
        Attribute::flag("nounwind"),
        Attribute::flag("willreturn"),
        keyword("allockind", "\"alloc,zeroed\""),
        keyword("allocsize", "0,1"),
    ];
    f.set_call_site(malloc, site);
    Ok(())
}
