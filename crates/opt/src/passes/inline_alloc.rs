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
//! A release that knows its size, as Rust's and C++'s do, pushes the block on its bin if that has room. Working
//! programs give wrong sizes, so the tag of the block's address must confirm it. `free` stays a call.
//!
//! Sound because the called function begins with the same steps, on a cache that only this thread uses. Each access goes
//! through `%fs`, so no register holds the cache's address when a call moves a coroutine to another thread. Other passes
//! believe that the allocator touches no global, so only code generation may follow. It costs one scan.

use memopt_cfg::Block;
use memopt_ir::{Bundles, CallSite, FnFlags, Function, GlobalFlags, Op, Position, Predicate, Type, TypeKind, Value};

use crate::body::Body;
use crate::facts::fast_heap;
use crate::rewrite::bypass::{Bypass, gather_allocas, separate_lifetimes};

/// The step between sizes and the alignment of blocks. A bin is as large, so a rounded size is its bin's offset.
const GRANULE: u64 = 16;
/// A bin has its first block, and then the number of blocks that it has room for.
const ROOM_OFFSET: u64 = 8;
/// All blocks that start in one slice have one size. A tag is the slice's number plus that size in granules.
const SLICE_SHIFT: u64 = 15;
/// Slices share the tags in turn.
const TAG_COUNT: u64 = 1 << 16;
/// Above 128 bytes, mimalloc's sizes are two granules apart, so a block may have this many more than it was asked for.
const SPARE_GRANULES: u64 = 1;
/// On x86-64, addresses in this space are relative to `%fs`, the thread pointer.
const THREAD_SPACE: u32 = 257;
/// Gives the cache's address in that space, which is the same in every thread. IR has no constant for it.
const CACHE_OFFSET: &[u8] = b"movq $$__memopt_heap_cache@tpoff, $0";
/// A block that runs less often than this, for each call of its function, is not worth the code.
const RAREST_BLOCK: f64 = 0.1;
/// Each call that is inlined takes about 40 bytes, so a function made of little else must not inline them all.
const MOST_CALLS: usize = 16;
/// How much likelier a hit is than a miss.
const HIT_WEIGHTS: [u32; 2] = [100, 1];

#[derive(Clone, Copy)]
enum Kind {
    Allocation,
    Release,
}

struct Candidate {
    call: Value,
    kind: Kind,
    size: Value,
    frequency: f64,
}

#[derive(Clone, Copy)]
struct Cache {
    tags: Value,
    largest_size: u64,
}

pub(crate) fn run(body: &mut Body<'_>) {
    let module = body.module();
    let (Some(global), Some(tags)) = (fast_heap::cache(module), fast_heap::tags(module)) else { return };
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
        let cache = Cache { tags: f.global_address(tags, Type::PTR), largest_size };
        match kind {
            Kind::Allocation => cache.pop(f, call, size),
            Kind::Release => cache.push(f, call, size),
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
        (b"_ZdlPvm" | b"_ZdaPvm", &[_, size]) => (Kind::Release, size),
        (_, &[size, alignment]) if is_rust(b"7___rustc12___rust_alloc", alignment) => (Kind::Allocation, size),
        (_, &[_, size, alignment]) if is_rust(b"7___rustc14___rust_dealloc", alignment) => (Kind::Release, size),
        _ => return None,
    };
    let is_as_expected = match kind {
        Kind::Allocation => f.ty(call) == Type::PTR,
        Kind::Release => f.ty(call) == Type::VOID && f.ty(f.operand(call, 0)) == Type::PTR,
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
        f.set_branch_weights(branch, HIT_WEIGHTS);
        self.passed = next;
    }
}

/// The addresses of a bin's fields.
struct Bin {
    first: Value,
    room: Value,
}

impl Bin {
    fn at(f: &mut Function<'_>, position: Position, offset: Value) -> Self {
        let pointer = f.types_mut().intern(TypeKind::Ptr(THREAD_SPACE));
        let assembly = f.inline_assembly(CACHE_OFFSET, b"=r", false);
        let cache = f.insert_call(position, CallSite::new(assembly, pointer, &[]));
        let first = f.insert_typed(position, Op::Gep, pointer, Type::I8, &[cache, offset]);
        let room_offset = f.int(Type::I64, ROOM_OFFSET.into());
        let room = f.insert_typed(position, Op::Gep, pointer, Type::I8, &[first, room_offset]);
        Self { first, room }
    }
}

impl Cache {
    /// The offset of the bin for a size, after a test that there is one.
    fn bin_offset(self, f: &mut Function<'_>, tests: &mut Tests, size: Value) -> Value {
        if let Some(size) = f.as_unsigned(size) {
            return f.int(Type::I64, size.next_multiple_of(GRANULE.into()));
        }
        let [limit, slack, mask] =
            [self.largest_size + 1, GRANULE - 1, !(GRANULE - 1)].map(|number| f.int(Type::I64, number.into()));
        tests.require(f, Predicate::LT, size, limit);
        let padded = f.insert(tests.end(), Op::Add, Type::I64, &[size, slack]);
        f.insert(tests.end(), Op::And, Type::I64, &[padded, mask])
    }

    /// Tests that a block has about the size of a bin. Null passes only for bin 0, which never has room.
    ///
    /// Taking the bin from the tag instead would make the next allocation wait for this load.
    fn confirm_size(self, f: &mut Function<'_>, tests: &mut Tests, block: Value, rounded_size: Value) {
        let [slice_shift, mask, granule_shift, limit] =
            [SLICE_SHIFT, TAG_COUNT - 1, GRANULE.ilog2().into(), SPARE_GRANULES + 1]
                .map(|number| f.int(Type::I64, number.into()));
        let end = tests.end();
        let address = f.insert(end, Op::PtrToInt, Type::I64, &[block]);
        let slice = f.insert(end, Op::LShr, Type::I64, &[address, slice_shift]);
        let index = f.insert(end, Op::And, Type::I64, &[slice, mask]);
        let place = f.insert_typed(end, Op::Gep, Type::PTR, Type::I64, &[self.tags, index]);
        // Another thread may be setting it. This is one instruction, and either value is safe.
        let tag = f.insert(end, Op::Load, Type::I64, &[place]);
        let granules = f.insert(end, Op::Sub, Type::I64, &[tag, slice]);
        let claimed = f.insert(end, Op::LShr, Type::I64, &[rounded_size, granule_shift]);
        let spare = f.insert(end, Op::Sub, Type::I64, &[granules, claimed]);
        tests.require(f, Predicate::LT, spare, limit);
    }

    fn pop(self, f: &mut Function<'_>, call: Value, size: Value) {
        let bypass = Bypass::open(f, call);
        let mut tests = Tests { passed: bypass.test, miss: bypass.heap };
        let offset = self.bin_offset(f, &mut tests, size);
        let bin = Bin::at(f, tests.end(), offset);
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

    fn push(self, f: &mut Function<'_>, call: Value, size: Value) {
        let block = f.operand(call, 0);
        let bypass = Bypass::open(f, call);
        let mut tests = Tests { passed: bypass.test, miss: bypass.heap };
        let offset = self.bin_offset(f, &mut tests, size);
        self.confirm_size(f, &mut tests, block, offset);
        let bin = Bin::at(f, tests.end(), offset);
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
