//! The model's memory. It refuses undefined accesses, and withdraws each promise that an access breaks.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::permissions::{Argument, Recorder};
use super::tags::{scopes_disjoint, tbaa_disjoint};
use super::tree::*;
use super::types::Type;

/// The statement being run has undefined behaviour, or a result that depends on where objects lie.
pub struct Undefined;

/// How many bits of a `ParamSet` each running call has.
const PARAMS_PER_CALL: usize = 4;
pub const MAX_CALL_DEPTH: usize = ParamSet::BITS as usize / PARAMS_PER_CALL;
/// A set of the parameters of the running calls.
type ParamSet = u32;

/// The default is null.
#[derive(Clone, Copy, Default)]
pub struct Pointer {
    pub object: usize,
    pub offset: i64,
    based_on: ParamSet,
    /// The part of `based_on` that did not come through memory or an integer.
    directly_based_on: ParamSet,
}

#[derive(Clone, Copy)]
pub enum Value {
    Bits(u128),
    Pointer(Pointer),
}

impl Value {
    pub fn bits(self) -> u128 {
        let Value::Bits(bits) = self else { unreachable!("trees are well typed") };
        bits
    }

    pub fn pointer(self) -> Pointer {
        match self {
            Value::Pointer(pointer) => pointer,
            Value::Bits(_) => Pointer::default(),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Byte {
    Uninitialized,
    Data(u8),
    /// An index into `Memory::stored_pointers`, and which of that pointer's bytes this is.
    OfPointer(u32, u8),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    Constant,
    Global,
    Heap,
    /// Belongs to the call at this depth.
    Stack(usize),
}

/// At most 64 bytes, so that a `u64` is a set of them.
pub struct Object {
    pub bytes: Vec<Byte>,
    pub storage: Storage,
    pub live: bool,
    align: u64,
    /// The bytes accessed with each TBAA tag.
    tbaa: FxHashMap<usize, u64>,
    /// The bytes accessed with each choice of scopes, for each execution of a domain.
    scopes: FxHashMap<(usize, usize), u64>,
}

struct Call<'t> {
    function: &'t Function,
    arguments: Vec<Pointer>,
    /// By parameter and object, the bytes accessed and written: without the parameter, then through it.
    footprints: FxHashMap<(usize, usize), [(u64, u64); 2]>,
    first_period: usize,
}

pub struct Memory<'t> {
    pub objects: Vec<Object>,
    stored_pointers: Vec<Pointer>,
    calls: Vec<Call<'t>>,
    pub recorder: Recorder<'t>,
}

pub fn byte_set(range: &Range<usize>) -> u64 {
    ((1u128 << range.end) - (1u128 << range.start)) as u64
}

fn param_bit(depth: usize, param: usize) -> ParamSet {
    1 << (depth * PARAMS_PER_CALL + param)
}

fn call_bits(depth: usize) -> ParamSet {
    ((1 << PARAMS_PER_CALL) - 1) << (depth * PARAMS_PER_CALL)
}

impl<'t> Memory<'t> {
    pub fn new(globals: &'t [Global]) -> Self {
        let recorder = Recorder::new(globals);
        let mut memory = Memory { objects: Vec::new(), stored_pointers: Vec::new(), calls: Vec::new(), recorder };
        memory.allocate(Vec::new(), 1, Storage::Constant);
        memory.objects[0].live = false;
        for global in globals {
            let bytes = match &global.contents {
                Contents::Data(ty, values) => {
                    values.iter().flat_map(|&bits| memory.encode(*ty, Value::Bits(bits))).collect()
                }
                Contents::Pointers(targets) => {
                    let pointers = targets.iter().map(|&(target, offset)| Pointer { offset, ..Self::global(target) });
                    pointers.flat_map(|pointer| memory.encode(Type::Ptr, Value::Pointer(pointer))).collect()
                }
            };
            let storage = if global.constant { Storage::Constant } else { Storage::Global };
            memory.allocate(bytes, global.mapped_align.unwrap_or(16), storage);
        }
        memory
    }

    pub fn global(index: usize) -> Pointer {
        Pointer { object: index + 1, ..Pointer::default() }
    }

    pub fn allocate(&mut self, bytes: Vec<Byte>, align: u64, storage: Storage) -> Pointer {
        let (tbaa, scopes) = Default::default();
        self.objects.push(Object { bytes, storage, live: true, align, tbaa, scopes });
        Pointer { object: self.objects.len() - 1, ..Pointer::default() }
    }

    pub fn free(&mut self, pointer: Pointer) -> Result<(), Undefined> {
        let object = &self.objects[pointer.object];
        if object.storage != Storage::Heap || pointer.offset != 0 {
            return Err(Undefined);
        }
        self.touch(pointer, object.bytes.len() as u64, READ | WRITE)?;
        self.objects[pointer.object].live = false;
        self.withdraw(Promise::NoFree);
        self.affect(RUNTIME_MEMORY);
        for call in &self.calls {
            let params = call.function.params.iter().zip(&call.arguments);
            params
                .filter(|(_, argument)| argument.object == pointer.object)
                .for_each(|(p, _)| p.dereferenceable.set(0));
        }
        Ok(())
    }

    pub fn publish(&mut self, pointer: Pointer) -> Result<(), Undefined> {
        let object = &self.objects[pointer.object];
        if object.storage != Storage::Heap || !object.live || pointer.offset != 0 {
            return Err(Undefined);
        }
        self.escape(pointer);
        self.affect(RUNTIME_MEMORY);
        self.recorder.publish(pointer);
        Ok(())
    }

    pub fn alignment(&self, pointer: Pointer) -> u64 {
        1 << (self.objects[pointer.object].align | pointer.offset as u64).trailing_zeros()
    }

    /// Whether the pointer is in its object, live or not, or just past its end.
    pub fn in_bounds(&self, pointer: Pointer) -> bool {
        pointer.object != 0 && (0..=self.objects[pointer.object].bytes.len() as i64).contains(&pointer.offset)
    }

    /// How many bytes can be read from the pointer on.
    pub fn extent(&self, pointer: Pointer) -> u64 {
        let object = &self.objects[pointer.object];
        if object.live && self.in_bounds(pointer) { object.bytes.len() as u64 - pointer.offset as u64 } else { 0 }
    }

    pub fn equal(&self, a: Pointer, b: Pointer) -> Result<bool, Undefined> {
        let is_placed = |pointer: Pointer| self.extent(pointer) > 0 || (pointer.object, pointer.offset) == (0, 0);
        if !is_placed(a) || !is_placed(b) {
            return Err(Undefined);
        }
        self.withdraw_from_params(a.based_on | b.based_on, Promise::NotCompared);
        Ok((a.object, a.offset) == (b.object, b.offset))
    }

    /// The pointer as it comes back from memory or from an integer.
    pub fn escape(&self, pointer: Pointer) -> Pointer {
        self.withdraw_from_params(pointer.based_on, Promise::NotStored);
        Pointer { directly_based_on: 0, ..pointer }
    }

    pub fn encode(&mut self, ty: Type, value: Value) -> Vec<Byte> {
        match value {
            Value::Bits(bits) => {
                let bytes = bits.to_le_bytes().into_iter().zip(ty.mask().to_le_bytes()).take(ty.size() as usize);
                bytes.map(|(byte, mask)| if mask == 0 { Byte::Uninitialized } else { Byte::Data(byte) }).collect()
            }
            Value::Pointer(pointer) => {
                self.stored_pointers.push(self.escape(pointer));
                (0..8).map(|part| Byte::OfPointer(self.stored_pointers.len() as u32 - 1, part)).collect()
            }
        }
    }

    pub fn decode(&self, ty: Type, bytes: &[Byte]) -> Result<Value, Undefined> {
        if ty == Type::Ptr {
            return match bytes[0] {
                Byte::OfPointer(index, _)
                    if (0..8).all(|part| bytes[part as usize] == Byte::OfPointer(index, part)) =>
                {
                    Ok(Value::Pointer(self.stored_pointers[index as usize]))
                }
                _ if bytes == [Byte::Data(0); 8] => Ok(Value::Pointer(Pointer::default())),
                _ => Err(Undefined),
            };
        }
        let mut bits = [0; 16];
        for ((bits, byte), mask) in bits.iter_mut().zip(bytes).zip(ty.mask().to_le_bytes()) {
            match byte {
                _ if mask == 0 => {}
                Byte::Data(data) => *bits = *data,
                _ => return Err(Undefined),
            }
        }
        Ok(Value::Bits(u128::from_le_bytes(bits)))
    }

    /// Accesses memory for an instruction, whose scopes belong to the given execution of a domain.
    pub fn access(
        &mut self,
        access: &Access,
        domain: usize,
        pointer: Pointer,
        size: u64,
        effect: u8,
    ) -> Result<&mut [Byte], Undefined> {
        let align = self.alignment(pointer);
        if !matches!(access.order, Order::Plain | Order::Volatile) && align < size {
            return Err(Undefined);
        }
        let is_ordered = !matches!(access.order, Order::Plain | Order::Unordered);
        let range = self.touch(pointer, size, if is_ordered { READ | WRITE } else { effect })?;
        self.recorder.access(pointer, size, effect);
        access.align.update(|promised| promised.min(align));
        match access.order {
            Order::Plain | Order::Unordered => {}
            Order::Volatile => {
                self.withdraw(Promise::WillReturn);
                self.withdraw(Promise::NoSync);
                self.affect(RUNTIME_MEMORY);
            }
            Order::Monotonic | Order::Paired | Order::Sequential => self.synchronize(),
        }

        let (object, bytes) = (&mut self.objects[pointer.object], byte_set(&range));
        if let Some(tag) = access.tbaa.get() {
            if object.tbaa.iter().any(|(&other, seen)| seen & bytes != 0 && tbaa_disjoint(tag, other)) {
                access.tbaa.set(None);
            } else {
                *object.tbaa.entry(tag).or_default() |= bytes;
            }
        }
        if let Some(scopes) = access.scopes.get() {
            let mut overlapping = object.scopes.iter().filter(|(key, seen)| key.0 == domain && *seen & bytes != 0);
            if overlapping.any(|(&(_, other), _)| scopes_disjoint(scopes, other)) {
                access.scopes.set(None);
            } else {
                *object.scopes.entry((domain, scopes)).or_default() |= bytes;
            }
        }
        Ok(&mut object.bytes[range])
    }

    /// Checks an access and holds it against the promises of every running call. Returns its place in the object.
    pub fn touch(&mut self, pointer: Pointer, size: u64, effect: u8) -> Result<Range<usize>, Undefined> {
        let storage = self.objects[pointer.object].storage;
        if self.extent(pointer) < size.max(1) || (effect & WRITE != 0 && storage == Storage::Constant) {
            return Err(Undefined);
        }
        let range = pointer.offset as usize..pointer.offset as usize + size as usize;
        let bytes = byte_set(&range);
        for (depth, call) in self.calls.iter_mut().enumerate() {
            let effects = &call.function.effects;
            if pointer.based_on & call_bits(depth) != 0 {
                effects[ARGUMENT_MEMORY].update(|old| old | effect);
            }
            let is_local = matches!(storage, Storage::Stack(owner) if owner >= depth);
            if pointer.directly_based_on & call_bits(depth) == 0 && !is_local {
                effects[OTHER_MEMORY].update(|old| old | effect);
            }
            for (index, param) in call.function.params.iter().enumerate() {
                if call.arguments[index].object != pointer.object {
                    continue;
                }
                let through = pointer.based_on & param_bit(depth, index) != 0;
                // LLVM takes an `sret` parameter's type for the size of the whole object.
                let start = call.arguments[index].offset;
                let is_in_record = pointer.offset >= start && range.end as i64 <= start + RECORD as i64;
                if through && matches!(param.passing, Passing::Result { sret: true, .. }) && !is_in_record {
                    return Err(Undefined);
                }
                for (kind, promise) in [(READ, Promise::NotRead), (WRITE, Promise::NotWritten)] {
                    if through && effect & kind != 0 {
                        param.promises.withdraw(promise);
                    }
                }
                let footprints = call.footprints.entry((index, pointer.object)).or_default();
                let (accessed, written) = &mut footprints[usize::from(through)];
                *accessed |= bytes;
                *written |= if effect & WRITE != 0 { bytes } else { 0 };
                let [without, with] = *footprints;
                if (without.0 & with.1) | (without.1 & with.0) != 0 {
                    param.promises.withdraw(Promise::NoAlias);
                }
            }
        }
        Ok(range)
    }

    pub fn synchronize(&self) {
        self.withdraw(Promise::NoSync);
        self.withdraw(Promise::Memory);
    }

    /// Notes that every running call reads and writes one kind of memory.
    pub fn affect(&self, kind: usize) {
        self.calls.iter().for_each(|call| call.function.effects[kind].set(READ | WRITE));
    }

    /// Withdraws a promise from every running call.
    pub fn withdraw(&self, promise: Promise) {
        self.calls.iter().for_each(|call| call.function.promises.withdraw(promise));
    }

    fn withdraw_from_params(&self, set: ParamSet, promise: Promise) {
        for (depth, call) in self.calls.iter().enumerate() {
            let params = call.function.params.iter().enumerate();
            params
                .filter(|(index, _)| set & param_bit(depth, *index) != 0)
                .for_each(|(_, p)| p.promises.withdraw(promise));
        }
    }

    pub fn depth(&self) -> usize {
        self.calls.len()
    }

    /// Starts a call, and returns the pointers that its parameters hold.
    pub fn enter(&mut self, function: &'t Function, mut arguments: Vec<Pointer>) -> Result<Vec<Pointer>, Undefined> {
        let depth = self.depth();
        for (index, (param, argument)) in function.params.iter().zip(&mut arguments).enumerate() {
            match param.passing {
                Passing::Plain => {}
                Passing::ByValue if self.alignment(*argument) < 8 => return Err(Undefined),
                Passing::ByValue => {
                    let range = self.touch(*argument, RECORD, READ)?;
                    self.recorder.access(*argument, RECORD, READ);
                    function.effects[ARGUMENT_MEMORY].update(|old| old | READ);
                    let copy = self.objects[argument.object].bytes[range].to_vec();
                    *argument = self.allocate(copy, 8, Storage::Stack(depth));
                }
                Passing::Result { .. } => _ = self.touch(*argument, RECORD, WRITE)?,
            }
            param.dereferenceable.update(|promised| promised.min(self.extent(*argument)));
            param.align.update(|promised| promised.min(self.alignment(*argument)));
            if self.extent(*argument) == 0 {
                param.promises.withdraw(Promise::NonNull);
            }
            argument.based_on |= param_bit(depth, index);
            argument.directly_based_on |= param_bit(depth, index);
        }
        let first_period = self.recorder.period();
        self.calls.push(Call {
            function,
            arguments: arguments.clone(),
            footprints: FxHashMap::default(),
            first_period,
        });
        for (param, &argument) in function.params.iter().zip(&arguments) {
            // `writable` lets the callee load the record and store it back, which no other promise may contradict.
            if matches!(param.passing, Passing::Result { .. }) {
                self.touch(argument, RECORD, READ | WRITE)?;
            }
        }
        Ok(arguments)
    }

    /// Ends the innermost call, and returns its result as the caller sees it.
    pub fn leave(&mut self, mut result: Pointer, unwinds: bool) -> Pointer {
        let depth = self.depth() - 1;
        self.withdraw_from_params(result.based_on & call_bits(depth), Promise::NotReturned);
        let call = self.calls.pop().expect("a call is running");
        for (index, (param, &pointer)) in call.function.params.iter().zip(&call.arguments).enumerate() {
            let written = call.footprints.get(&(index, pointer.object)).map_or(0, |&[_, (_, written)]| written);
            let periods = call.first_period..self.recorder.period() + 1;
            self.recorder.passed(Argument { param, pointer, written, periods });
        }
        if unwinds {
            call.function.promises.withdraw(Promise::NoUnwind);
            for (&(param, object), [_, (_, written)]) in &call.footprints {
                if matches!(call.function.params[param].passing, Passing::Result { dead_on_unwind: true, .. }) {
                    let bytes = self.objects[object].bytes.iter_mut().enumerate();
                    bytes.filter(|(at, _)| written >> at & 1 != 0).for_each(|(_, byte)| *byte = Byte::Uninitialized);
                }
            }
        }
        self.objects.iter_mut().for_each(|object| object.live &= object.storage != Storage::Stack(depth));
        for pointer in self.stored_pointers.iter_mut().chain([&mut result]) {
            pointer.based_on &= !call_bits(depth);
            pointer.directly_based_on &= !call_bits(depth);
        }
        result
    }
}
