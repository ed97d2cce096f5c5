//! The edits: a buffer's alloca or parameter, the test before each call of the allocator, and the calls of clones.

use memopt_cfg::Block;
use memopt_ir::{
    Attribute, CallSite, Constant, ConstantValue, Function, HeaderParameter, MemoryIntrinsic, MetadataKind, Op,
    Position, Predicate, Symbol, TailMarker, Type, TypeKind, Value,
};

use crate::legality::allocator::{ALIGN, Primitive};
use crate::rewrite::bypass::{Bypass, gather_allocas, separate_lifetimes};

/// The bytes of a buffer after its capacity. glibc gives a block up to [`SLACK`] more bytes than that, and programs that
/// run over by a byte work because of it. The busy flag comes next.
pub(super) const TRAILER: u64 = 16;
const SLACK: u64 = 8;

/// What a clone and its calls may no longer promise, now that its blocks may be in a buffer that it is passed.
const FUNCTION_PROMISES: [&str; 6] =
    ["memory", "allockind", "allocsize", "alloc-family", "alloc-variant-zeroed", "speculatable"];
/// `captures` stays. A clone compares a pointer only with the buffer, and that is passed with no promise at all.
const POINTER_PROMISES: [&str; 10] = [
    "noalias",
    "readnone",
    "readonly",
    "writeonly",
    "writable",
    "initializes",
    "dead_on_unwind",
    "dead_on_return",
    "allocptr",
    "allocalign",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Action {
    Allocate(Primitive),
    Grow,
    Free,
}

impl Action {
    /// About how many instructions its test adds.
    fn size(self) -> usize {
        match self {
            Self::Allocate(_) => 8,
            Self::Grow => 20,
            Self::Free => 4,
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Test {
    pub call: Value,
    pub action: Action,
    pub buffer: usize,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Redirect {
    pub call: Value,
    pub clone: Symbol,
    pub buffers: Vec<usize>,
}

/// All that is done to one function.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Changes {
    /// By buffer: the function's new allocas or, in a clone, its new parameters.
    pub capacities: Vec<u64>,
    pub tests: Vec<Test>,
    pub redirects: Vec<Redirect>,
    pub tail_calls: Vec<Value>,
    /// How many values the function had when it was analyzed.
    pub analyzed_values: usize,
}

#[derive(Clone, Copy)]
struct Buffer {
    address: Value,
    capacity: u64,
}

impl Changes {
    /// About how many instructions they add.
    pub fn size(&self) -> usize {
        let passed: usize = self.redirects.iter().map(|redirect| redirect.buffers.len()).sum();
        self.tests.iter().map(|test| test.action.size()).sum::<usize>() + passed
    }

    pub fn make_in_owner(&self, f: &mut Function<'_>) {
        let start = Position::Before(gather_allocas(f));
        let mut buffers = Vec::new();
        for &capacity in &self.capacities {
            let ty = f.types_mut().intern(TypeKind::Array { element: Type::I8, count: capacity + TRAILER });
            let address = f.insert_typed(Position::Start(f.entry()), Op::Alloca, Type::PTR, ty, &[]);
            f.set_align(address, ALIGN);
            let buffer = Buffer { address, capacity };
            buffer.set_busy(f, start, false);
            buffers.push(buffer);
        }
        for &call in &self.tail_calls {
            if f.op(call) == Op::Call && f.call(call).is_tail {
                let mut site = f.call_site(call).expect("LLVM's calls can be read");
                site.tail = None;
                f.set_call_site(call, site);
            }
        }
        self.make(f, &buffers);
    }

    pub fn make_in_clone(&self, f: &mut Function<'_>) {
        gather_allocas(f);
        let mut arguments: Vec<Value> = f.arguments().collect();
        let buffers: Vec<Buffer> =
            self.capacities.iter().map(|&capacity| Buffer { address: f.add_argument(Type::PTR), capacity }).collect();
        self.make(f, &buffers);

        let mut header = f.read_header().expect("LLVM's headers can be read");
        forget(&mut header.properties.attributes, &FUNCTION_PROMISES);
        forget(&mut header.result_attributes, &POINTER_PROMISES);
        header.parameters.iter_mut().for_each(|parameter| forget(&mut parameter.attributes, &POINTER_PROMISES));
        header.parameters.extend(buffers.iter().map(|_| HeaderParameter { ty: Type::PTR, attributes: Vec::new() }));
        arguments.extend(buffers.iter().map(|buffer| buffer.address));
        f.set_signature(header, &arguments);
    }

    fn make(&self, f: &mut Function<'_>, buffers: &[Buffer]) {
        let mut new_values = (self.analyzed_values..f.value_count()).map(Value::new);
        let is_unseen_call = |value: Value| f.op(value).is_call() && !f.call(value).is_intrinsic;
        assert!(!new_values.any(is_unseen_call), "an early pass added a call that the analysis has not seen");
        // An early pass erases the calls that cannot be reached.
        for redirect in &self.redirects {
            if f.op(redirect.call) != Op::Erased {
                redirect.make(f, buffers);
            }
        }
        for test in &self.tests {
            match test.action {
                _ if f.op(test.call) == Op::Erased => {}
                Action::Allocate(primitive) => buffers[test.buffer].allocate(f, test.call, primitive),
                Action::Grow => buffers[test.buffer].grow(f, test.call),
                Action::Free => buffers[test.buffer].free(f, test.call),
            }
        }
    }
}

fn forget(attributes: &mut Vec<Attribute>, names: &[&str]) {
    attributes.retain(|attribute| names.iter().all(|name| attribute.name() != name.as_bytes()));
}

impl Redirect {
    fn make(&self, f: &mut Function<'_>, buffers: &[Buffer]) {
        let mut site = f.call_site(self.call).expect("LLVM's calls can be read");
        site.callee = f.constant(&Constant { ty: f.ty(site.callee), value: ConstantValue::Global(self.clone.clone()) });
        site.tail = site.tail.filter(|&marker| marker == TailMarker::NoTail);
        forget(&mut site.attributes, &FUNCTION_PROMISES);
        forget(&mut site.result_attributes, &POINTER_PROMISES);
        site.arguments.iter_mut().for_each(|argument| forget(&mut argument.attributes, &POINTER_PROMISES));
        site.arguments.extend(self.buffers.iter().map(|&buffer| buffers[buffer].address.into()));
        f.set_call_site(self.call, site);
        f.retain_metadata(self.call, |kind| matches!(kind, MetadataKind::Dbg | MetadataKind::Prof));
    }
}

impl Buffer {
    fn flag(self, f: &mut Function<'_>, position: Position) -> Value {
        let offset = f.int(Type::I64, (self.capacity + SLACK).into());
        f.insert_typed(position, Op::Gep, Type::PTR, Type::I8, &[self.address, offset])
    }

    fn set_busy(self, f: &mut Function<'_>, position: Position, is_busy: bool) {
        let flag = self.flag(f, position);
        let value = f.int(Type::I8, is_busy.into());
        f.insert(position, Op::Store, Type::VOID, &[value, flag]);
    }

    /// Whether a size is from one to the capacity. What a size of zero means is left to the allocator.
    fn fits(self, f: &mut Function<'_>, position: Position, size: Value) -> Value {
        let minus_one = f.int(Type::I64, u128::MAX);
        let last = f.insert(position, Op::Add, Type::I64, &[size, minus_one]);
        self.has_offset(f, position, last)
    }

    fn has_offset(self, f: &mut Function<'_>, position: Position, offset: Value) -> Value {
        let capacity = f.int(Type::I64, self.capacity.into());
        f.insert_compare(position, Predicate::LT, offset, capacity)
    }

    fn allocate(self, f: &mut Function<'_>, call: Value, primitive: Primitive) {
        let arguments = f.call_arguments(call).to_vec();
        let bypass = Bypass::open(f, call);
        let test = Position::End(bypass.test);
        let both = |f: &mut Function<'_>, a, b| f.insert(test, Op::And, Type::I1, &[a, b]);
        let mut zeroed_size = None;
        let fits = match primitive {
            Primitive::Calloc => {
                // The product cannot wrap if each factor fits.
                let size = *zeroed_size.insert(f.insert(test, Op::Mul, Type::I64, &arguments));
                let [a, b, product] = [arguments[0], arguments[1], size].map(|size| self.fits(f, test, size));
                let factors = both(f, a, b);
                both(f, factors, product)
            }
            Primitive::CreateString => {
                let length = f.insert(test, Op::Load, Type::I64, &[arguments[1]]);
                self.has_offset(f, test, length)
            }
            Primitive::Realloc => {
                let null = f.zero(Type::PTR);
                let is_new = f.insert_compare(test, Predicate::EQ, arguments[0], null);
                let fits = self.fits(f, test, arguments[1]);
                both(f, is_new, fits)
            }
            Primitive::Malloc | Primitive::New | Primitive::Free => self.fits(f, test, arguments[0]),
        };
        let flag = self.flag(f, test);
        let busy = f.insert(test, Op::Load, Type::I8, &[flag]);
        let zero = f.int(Type::I8, 0);
        let is_free = f.insert_compare(test, Predicate::EQ, busy, zero);
        let condition = both(f, fits, is_free);

        let take = bypass.branch(f, condition);
        self.set_busy(f, Position::End(take), true);
        if let Some(size) = zeroed_size {
            f.insert_memory_intrinsic(
                Position::End(take),
                MemoryIntrinsic::Set,
                [self.address, zero, size],
                [ALIGN, 0],
            );
        }
        f.append_branch(take, None, &[bypass.join]);
        bypass.merge(f, &[(self.address, take)]);
    }

    /// Opens a way round a call whose first argument may be the buffer, and returns the block that is then entered.
    fn intercept(self, f: &mut Function<'_>, call: Value) -> (Bypass, Block) {
        let bypass = Bypass::open(f, call);
        let is_buffer = f.insert_compare(Position::End(bypass.test), Predicate::EQ, f.operand(call, 0), self.address);
        let inside = bypass.branch(f, is_buffer);
        (bypass, inside)
    }

    /// Ends a block by making the buffer free.
    fn release(self, f: &mut Function<'_>, block: Block, next: Block) {
        separate_lifetimes(f, Position::End(block), self.address);
        self.set_busy(f, Position::End(block), false);
        f.append_branch(block, None, &[next]);
    }

    fn free(self, f: &mut Function<'_>, call: Value) {
        let (bypass, inside) = self.intercept(f, call);
        self.release(f, inside, bypass.join);
    }

    /// ```text
    /// if size fits: the buffer
    /// moved = realloc(null, size == 0 ? 1 : size)
    /// if moved is null: null, and the block stays
    /// if size == 0: realloc(moved, 0), whatever the C library makes of that
    /// else: moved, with the buffer's bytes
    /// ```
    fn grow(self, f: &mut Function<'_>, call: Value) {
        let size = f.operand(call, 1);
        let realloc = |f: &mut Function<'_>, block: Block, arguments: [Value; 2]| {
            let mut site = CallSite::new(f.operand(call, 2), Type::PTR, &arguments);
            site.attributes = vec![Attribute::flag("nounwind")];
            let new_call = f.insert_call(Position::End(block), site);
            f.copy_metadata(new_call, call, |kind| kind == MetadataKind::Dbg);
            new_call
        };
        let (bypass, inside) = self.intercept(f, call);
        let [emptied, copy, has_moved, outgrown] = [(); 4].map(|()| f.add_block(inside));
        let null = f.zero(Type::PTR);
        let [zero, one, capacity] = [0, 1, self.capacity].map(|number| f.int(Type::I64, number.into()));

        let fits = self.fits(f, Position::End(inside), size);
        f.append_branch(inside, Some(fits), &[bypass.join, outgrown]);

        let is_zero = f.insert_compare(Position::End(outgrown), Predicate::EQ, size, zero);
        let some = f.insert(Position::End(outgrown), Op::Select, Type::I64, &[is_zero, one, size]);
        let moved = realloc(f, outgrown, [null, some]);
        let has_failed = f.insert_compare(Position::End(outgrown), Predicate::EQ, moved, null);
        f.append_branch(outgrown, Some(has_failed), &[bypass.join, has_moved]);
        f.append_branch(has_moved, Some(is_zero), &[emptied, copy]);

        f.insert_memory_intrinsic(
            Position::End(copy),
            MemoryIntrinsic::Copy,
            [moved, self.address, capacity],
            [0, ALIGN],
        );
        self.release(f, copy, bypass.join);

        let nothing = realloc(f, emptied, [moved, zero]);
        self.release(f, emptied, bypass.join);
        bypass.merge(f, &[(self.address, inside), (null, outgrown), (moved, copy), (nothing, emptied)]);
    }
}
