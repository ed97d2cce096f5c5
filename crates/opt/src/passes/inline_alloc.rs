//! Takes small blocks from the fast heap's cache, and puts them back, without a call.
//!
//! ```llvm
//! %p = call ptr @malloc(i64 24)         %first = load ptr, ptr (@cache + 32)        ; The bin of 17 to 32 bytes.
//!                                       br i1 (%first != null), label %hit, label %miss
//!                                     hit:
//!                                       store ptr (load ptr, ptr %first), ptr (@cache + 32)
//!                                       store i64 (%room + 1), ptr (@cache + 40)
//!                                     miss:
//!                                       %called = call ptr @malloc(i64 24)
//! ```
//!
//! A release that knows its size, as Rust's and C++'s do, pushes the block on its bin if that has room. `free` has to
//! look the size up, and stays a call.
//!
//! Sound because the called function begins with the same steps, on a cache that only this thread uses. Other passes
//! believe that the allocator touches no global, so only code generation may follow. It costs one scan.

use memopt_cfg::Block;
use memopt_ir::{
    Bundles, Constant, FieldValue, FnFlags, Function, GlobalFlags, MetadataNode, NodeRef, Op, Position, Predicate,
    Type, Value,
};

use crate::body::Body;
use crate::facts::fast_heap;
use crate::rewrite::bypass::{Bypass, gather_allocas, separate_lifetimes};

/// The step between sizes and the alignment of blocks. A bin is as large, so a rounded size is its bin's offset.
const GRANULE: u64 = 16;
/// A bin has its first block, and then the number of blocks that it has room for.
const ROOM_OFFSET: u64 = 8;
/// A block that runs less often than this, for each call of its function, is not worth the code.
const RAREST_BLOCK: f64 = 0.1;
/// Each call that is inlined takes about 40 bytes, so a function made of little else must not inline them all.
const MOST_CALLS: usize = 16;
/// How much likelier a hit is than a miss.
const HIT_WEIGHTS: [i128; 2] = [100, 1];

#[derive(Clone, Copy)]
enum Kind {
    Allocation,
    Release { may_be_null: bool },
}

struct Candidate {
    call: Value,
    kind: Kind,
    size: Value,
    frequency: f64,
}

#[derive(Clone, Copy)]
struct Cache {
    address: Value,
    largest_size: u64,
}

pub(crate) fn run(body: &mut Body<'_>) {
    let module = body.module();
    let Some(global) = fast_heap::cache(module) else { return };
    let Some(bytes) = body.types().alloc_size(module.global(global).ty) else { return };
    if body.header().attrs.flags.any(FnFlags::OPTSIZE | FnFlags::COLD) {
        return;
    }
    let largest_size = bytes.saturating_sub(GRANULE);
    let insts = body.blocks().flat_map(|block| body.insts(block));
    let mut candidates: Vec<Candidate> = insts.filter_map(|inst| candidate(body, inst, largest_size)).collect();
    candidates.sort_by(|a, b| b.frequency.total_cmp(&a.frequency));
    for Candidate { call, kind, size, .. } in candidates.into_iter().take(MOST_CALLS) {
        if !body.permit("calls of the allocator inlined", call) {
            continue;
        }
        let f = body.function_mut();
        if f.block_of(call) == f.entry() {
            gather_allocas(f);
        }
        let cache = Cache { address: f.global_address(global, Type::PTR), largest_size };
        match kind {
            Kind::Allocation => cache.pop(f, call, size),
            Kind::Release { may_be_null } => cache.push(f, call, size, may_be_null),
        }
    }
}

fn candidate(body: &Body<'_>, call: Value, largest_size: u64) -> Option<Candidate> {
    if !matches!(body.op(call), Op::Call | Op::Invoke) {
        return None;
    }
    let (kind, size) = recognize(body, call)?;
    let is_cached = body.as_unsigned(size).is_none_or(|size| (1..=largest_size.into()).contains(&size));
    let frequency = body.frequency().of(body.block_of(call));
    (is_cached && frequency >= RAREST_BLOCK).then_some(Candidate { call, kind, size, frequency })
}

/// What a call does, and with which size, if it is one that the cache serves.
fn recognize(f: &Function<'_>, call: Value) -> Option<(Kind, Value)> {
    let details = f.call(call);
    let callee = f.module().global(details.callee?);
    if callee.flags.has(GlobalFlags::DEFINED) || details.bundles != Bundles::None || details.is_must_tail {
        return None;
    }
    let is_rust = |name: &[u8], alignment: Value| {
        callee.name().starts_with(b"_R")
            && callee.name().ends_with(name)
            && f.as_unsigned(alignment).is_some_and(|alignment| alignment <= GRANULE.into())
            && fast_heap::rust_uses_malloc(f.module())
    };
    let (kind, size) = match (callee.name(), f.call_arguments(call)) {
        (b"malloc" | b"_Znwm" | b"_Znam", &[size]) => (Kind::Allocation, size),
        (b"_ZdlPvm" | b"_ZdaPvm", &[_, size]) => (Kind::Release { may_be_null: true }, size),
        (_, &[size, alignment]) if is_rust(b"7___rustc12___rust_alloc", alignment) => (Kind::Allocation, size),
        (_, &[_, size, alignment]) if is_rust(b"7___rustc14___rust_dealloc", alignment) => {
            (Kind::Release { may_be_null: false }, size)
        }
        _ => return None,
    };
    let is_as_expected = match kind {
        Kind::Allocation => f.ty(call) == Type::PTR,
        Kind::Release { .. } => f.ty(call) == Type::VOID && f.ty(f.operand(call, 0)) == Type::PTR,
    };
    (is_as_expected && f.ty(size) == Type::I64).then_some((kind, size))
}

/// The tests that lead to a hit, each of which goes to the call if it fails.
struct Tests {
    /// The block that has passed them all so far. It has no terminator yet.
    passed: Block,
    miss: Block,
}

impl Tests {
    fn end(&self) -> Position {
        Position::End(self.passed)
    }

    fn require(&mut self, f: &mut Function<'_>, predicate: Predicate, left: Value, right: Value) {
        let condition = f.insert_compare(self.end(), predicate, left, right);
        let next = f.add_block(self.passed);
        let branch = f.append_branch(self.passed, Some(condition), &[next, self.miss]);
        let label = FieldValue::String(b"branch_weights".to_vec());
        let weights = HIT_WEIGHTS.map(|weight| FieldValue::Constant(Constant::int(Type::I32, weight)));
        let node = NodeRef::new(&MetadataNode::tuple([label].into_iter().chain(weights)), f.types());
        f.set_metadata(branch, "prof", Some(node));
        self.passed = next;
    }
}

/// The addresses of a bin's fields.
struct Bin {
    first: Value,
    room: Value,
}

impl Cache {
    /// The bin for a size, after a test that there is one.
    fn bin(self, f: &mut Function<'_>, tests: &mut Tests, size: Value) -> Bin {
        let offset = match f.as_unsigned(size) {
            Some(size) => f.int(Type::I64, size.next_multiple_of(GRANULE.into())),
            None => {
                let [limit, slack, mask] =
                    [self.largest_size + 1, GRANULE - 1, !(GRANULE - 1)].map(|number| f.int(Type::I64, number.into()));
                tests.require(f, Predicate::LT, size, limit);
                let padded = f.insert(tests.end(), Op::Add, Type::I64, &[size, slack]);
                f.insert(tests.end(), Op::And, Type::I64, &[padded, mask])
            }
        };
        let first = f.insert_typed(tests.end(), Op::Gep, Type::PTR, Type::I8, &[self.address, offset]);
        let room_offset = f.int(Type::I64, ROOM_OFFSET.into());
        let room = f.insert_typed(tests.end(), Op::Gep, Type::PTR, Type::I8, &[first, room_offset]);
        Bin { first, room }
    }

    fn pop(self, f: &mut Function<'_>, call: Value, size: Value) {
        let bypass = Bypass::open(f, call);
        let mut tests = Tests { passed: bypass.test, miss: bypass.heap };
        let bin = self.bin(f, &mut tests, size);
        let block = f.insert(tests.end(), Op::Load, Type::PTR, &[bin.first]);
        let null = f.zero(Type::PTR);
        tests.require(f, Predicate::NE, block, null);

        let hit = tests.end();
        let next = f.insert(hit, Op::Load, Type::PTR, &[block]);
        f.insert(hit, Op::Store, Type::VOID, &[next, bin.first]);
        let room = f.insert(hit, Op::Load, Type::I64, &[bin.room]);
        let one = f.int(Type::I64, 1);
        let more_room = f.insert(hit, Op::Add, Type::I64, &[room, one]);
        f.insert(hit, Op::Store, Type::VOID, &[more_room, bin.room]);
        f.append_branch(tests.passed, None, &[bypass.join]);
        bypass.merge(f, &[(block, tests.passed)]);
    }

    fn push(self, f: &mut Function<'_>, call: Value, size: Value, may_be_null: bool) {
        let block = f.operand(call, 0);
        let bypass = Bypass::open(f, call);
        let mut tests = Tests { passed: bypass.test, miss: bypass.heap };
        if may_be_null {
            let null = f.zero(Type::PTR);
            tests.require(f, Predicate::NE, block, null);
        }
        let bin = self.bin(f, &mut tests, size);
        let room = f.insert(tests.end(), Op::Load, Type::I64, &[bin.room]);
        let [zero, one] = [0, 1].map(|number| f.int(Type::I64, number));
        tests.require(f, Predicate::NE, room, zero);

        let hit = tests.end();
        separate_lifetimes(f, hit, block);
        let next = f.insert(hit, Op::Load, Type::PTR, &[bin.first]);
        f.insert(hit, Op::Store, Type::VOID, &[next, block]);
        f.insert(hit, Op::Store, Type::VOID, &[block, bin.first]);
        let less_room = f.insert(hit, Op::Sub, Type::I64, &[room, one]);
        f.insert(hit, Op::Store, Type::VOID, &[less_room, bin.room]);
        f.append_branch(tests.passed, None, &[bypass.join]);
    }
}
