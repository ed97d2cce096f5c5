//! Interned types and their sizes. A function extends its module's frozen table, so no interner is shared.

use std::io::Write;

use rustc_hash::FxHashMap;

use crate::DataLayout;
use crate::span::Name;

/// A type. Two types of one function are equal exactly if their handles are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Type(pub(crate) u32);

/// The structure of a type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TypeKind<'s> {
    /// An integer of this many bits.
    Int(u32),
    /// A floating-point type: its keyword and its bits.
    Float(&'static str, u32),
    /// A pointer into this address space.
    Ptr(u32),
    /// `<count x element>`, times `vscale` if scalable.
    Vector {
        /// The type of each lane.
        element: Type,
        /// How many lanes it has at least.
        count: u32,
        /// Whether it has `vscale` times as many.
        scalable: bool,
    },
    /// `[count x element]`.
    Array {
        /// The type of each element.
        element: Type,
        /// How many there are.
        count: u64,
    },
    /// A struct.
    Struct {
        /// Its name with the `%`. Empty for a literal struct.
        name: &'s [u8],
        /// The types of its fields.
        fields: Box<[Type]>,
        /// Whether it has no padding.
        packed: bool,
    },
    /// A function's signature.
    Function {
        /// What it returns.
        result: Type,
        /// What it takes.
        parameters: Box<[Type]>,
        /// Whether it takes more than that.
        variadic: bool,
    },
    /// A type with no structure that memopt knows, such as `void`, `token` or an opaque struct, by its spelling.
    Other(&'s [u8]),
}

#[derive(Clone, Debug, Default)]
struct Shape {
    /// Bytes that an access covers, and bytes between array elements. None if unsized or scalable.
    sizes: Option<(u64, u64)>,
    align: u64,
    offsets: Box<[u64]>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct NamedType {
    pub ty: Type,
    /// Where it was first used, while it has no definition.
    pub undefined_at: Option<usize>,
}

/// A table of types.
#[derive(Clone, Debug)]
pub struct Types<'s> {
    base: Option<&'s Types<'s>>,
    /// The entries of `base`, which come before its own.
    inherited: &'s [(TypeKind<'s>, Shape)],
    entries: Vec<(TypeKind<'s>, Shape)>,
    by_kind: FxHashMap<TypeKind<'s>, Type>,
    pub(crate) named: FxHashMap<Name<'s>, NamedType>,
    /// Only the module's table has one, once its text has been read.
    layout: Option<Box<DataLayout>>,
}

macro_rules! common_types {
    ($($index:literal $name:ident $kind:expr;)*) => {
        impl Type {
            $(#[doc = concat!("The type `", stringify!($name), "`, in lower case.")] pub const $name: Self = Self($index);)*
        }
        fn common_kinds() -> Vec<TypeKind<'static>> {
            vec![$($kind),*]
        }
    };
}

common_types! {
    0 VOID TypeKind::Other(b"void");
    1 I1 TypeKind::Int(1);
    2 I8 TypeKind::Int(8);
    3 I16 TypeKind::Int(16);
    4 I32 TypeKind::Int(32);
    5 I64 TypeKind::Int(64);
    6 PTR TypeKind::Ptr(0);
    7 FLOAT TypeKind::Float("float", 32);
    8 DOUBLE TypeKind::Float("double", 64);
    9 LABEL TypeKind::Other(b"label");
    10 METADATA TypeKind::Other(b"metadata");
    11 TOKEN TypeKind::Other(b"token");
}

impl Type {
    /// Whether it is one of the integer types that every table starts with. They are in order of width.
    #[inline]
    pub(crate) fn is_common_int(self) -> bool {
        (Self::I1..=Self::I64).contains(&self)
    }
}

impl<'s> Types<'s> {
    pub(crate) fn new() -> Self {
        let mut types = Self::on(None);
        for kind in common_kinds() {
            types.intern(kind);
        }
        types
    }

    pub(crate) fn on(base: Option<&'s Self>) -> Self {
        Self {
            base,
            inherited: base.map_or(&[], |base| &base.entries),
            entries: Vec::new(),
            by_kind: FxHashMap::default(),
            named: FxHashMap::default(),
            layout: None,
        }
    }

    /// The type of this name. While the module is being read, it may be defined later.
    pub(crate) fn find_named(&mut self, name: Name<'s>, spelling: &'s [u8], offset: usize) -> Option<Type> {
        let known = self.base.unwrap_or(self).named.get(&name).map(|named| named.ty);
        if known.is_some() || self.base.is_some() {
            return known;
        }
        let ty = self.push(TypeKind::Other(spelling));
        self.named.insert(name, NamedType { ty, undefined_at: Some(offset) });
        Some(ty)
    }

    #[inline]
    fn entry(&self, ty: Type) -> &(TypeKind<'s>, Shape) {
        self.inherited.get(ty.0 as usize).unwrap_or_else(|| self.own_entry(ty))
    }

    #[cold]
    fn own_entry(&self, ty: Type) -> &(TypeKind<'s>, Shape) {
        &self.entries[ty.0 as usize - self.inherited.len()]
    }

    /// The type with this structure.
    pub fn intern(&mut self, kind: TypeKind<'s>) -> Type {
        if let Some(&known) = self.base.and_then(|base| base.by_kind.get(&kind)).or_else(|| self.by_kind.get(&kind)) {
            return known;
        }
        let ty = self.push(kind.clone());
        self.by_kind.insert(kind, ty);
        ty
    }

    pub(crate) fn push(&mut self, kind: TypeKind<'s>) -> Type {
        let shape = if self.base.is_some() { self.shape_of(&kind) } else { Shape::default() };
        self.entries.push((kind, shape));
        Type((self.inherited.len() + self.entries.len() - 1) as u32)
    }

    pub(crate) fn define(&mut self, ty: Type, kind: TypeKind<'s>) {
        self.entries[ty.0 as usize].0 = kind;
    }

    /// Computes every size. The error is a type that contains itself.
    pub(crate) fn freeze(&mut self, layout: DataLayout) -> Result<(), Type> {
        self.layout = Some(Box::new(layout));
        let (mut entered, mut done) = (vec![false; self.entries.len()], vec![false; self.entries.len()]);
        let mut stack: Vec<_> = (0..self.entries.len()).rev().map(|index| (index, false)).collect();
        while let Some((index, parts_done)) = stack.pop() {
            if parts_done {
                self.entries[index].1 = self.shape_of(&self.entries[index].0);
                done[index] = true;
            } else if !done[index] {
                if std::mem::replace(&mut entered[index], true) {
                    return Err(Type(index as u32));
                }
                stack.push((index, true));
                let parts = match &self.entries[index].0 {
                    TypeKind::Vector { element, .. } | TypeKind::Array { element, .. } => std::slice::from_ref(element),
                    TypeKind::Struct { fields, .. } => fields,
                    _ => &[],
                };
                stack.extend(parts.iter().map(|part| (part.0 as usize, false)));
            }
        }
        Ok(())
    }

    fn shape_of(&self, kind: &TypeKind<'_>) -> Shape {
        let layout = self.layout();
        let plain = |bits: u64, align: u64| {
            let bytes = bits.div_ceil(8);
            Shape { sizes: Some((bytes, bytes.next_multiple_of(align))), align, offsets: Box::default() }
        };
        // Offsets are signed, and sums of two must not overflow.
        let whole = |size: Option<u64>| size.filter(|&size| size < 1 << 61).map(|size| (size, size));
        match *kind {
            TypeKind::Int(bits) => plain(bits.into(), layout.integer_align(bits.into()).abi),
            TypeKind::Float(_, bits) => plain(bits.into(), layout.float_align(bits.into()).abi),
            TypeKind::Ptr(space) => plain(layout.pointer(space).bits, layout.pointer(space).align.abi),
            TypeKind::Vector { element, count, scalable } => {
                let lane = self.bits(element);
                let bits = lane.unwrap_or(8).saturating_mul(count.into()).min(1 << 61);
                let shape = plain(bits, layout.vector_align(bits).abi);
                Shape { sizes: shape.sizes.filter(|_| !scalable && lane.is_some()), ..shape }
            }
            TypeKind::Array { element, count } => {
                let sizes = whole(self.alloc_size(element).and_then(|size| size.checked_mul(count)));
                Shape { sizes, align: self.align(element), offsets: Box::default() }
            }
            TypeKind::Struct { ref fields, packed, .. } => {
                let (mut end, mut align, mut offsets) = (Some(0u64), 1, Vec::with_capacity(fields.len()));
                for &field in fields {
                    let field_align = if packed { 1 } else { self.align(field) };
                    align = align.max(field_align);
                    let start = end.and_then(|end| end.checked_next_multiple_of(field_align));
                    offsets.extend(start);
                    end = start.zip(self.alloc_size(field)).and_then(|(start, size)| start.checked_add(size));
                }
                let size = end.and_then(|end| end.checked_next_multiple_of(align));
                let align = if packed { 1 } else { align.max(layout.aggregate_align.abi) };
                let sizes = whole(size).map(|(size, _)| (size, size.next_multiple_of(align)));
                Shape { sizes, align, offsets: offsets.into() }
            }
            TypeKind::Function { .. } | TypeKind::Other(_) => Shape::default(),
        }
    }

    /// The target's data layout.
    #[inline]
    pub fn layout(&self) -> &DataLayout {
        self.base.unwrap_or(self).layout.as_deref().expect("sizes are asked for only once the module is read")
    }

    /// The type's structure.
    #[inline]
    pub fn kind(&self, ty: Type) -> &TypeKind<'s> {
        &self.entry(ty).0
    }

    /// The bytes that a load or store of the type covers. None if it is unsized or scalable.
    #[inline]
    pub fn store_size(&self, ty: Type) -> Option<u64> {
        self.entry(ty).1.sizes.map(|(store, _)| store)
    }

    /// The bytes from one array element to the next.
    #[inline]
    pub fn alloc_size(&self, ty: Type) -> Option<u64> {
        self.entry(ty).1.sizes.map(|(_, alloc)| alloc)
    }

    /// The alignment that the ABI gives the type.
    pub fn align(&self, ty: Type) -> u64 {
        self.entry(ty).1.align.max(1)
    }

    /// The alignment of an alloca that states none, in bytes.
    pub(crate) fn preferred_align(&self, mut ty: Type) -> u64 {
        while let TypeKind::Array { element, .. } = *self.kind(ty) {
            ty = element;
        }
        let layout = self.layout();
        let alignment = match *self.kind(ty) {
            TypeKind::Int(bits) => layout.integer_align(bits.into()),
            TypeKind::Float(_, bits) => layout.float_align(bits.into()),
            TypeKind::Ptr(space) => layout.pointer(space).align,
            TypeKind::Vector { .. } if let Some(bits) = self.bits(ty) => layout.vector_align(bits),
            TypeKind::Struct { .. } => layout.aggregate_align,
            _ => return self.align(ty),
        };
        alignment.preferred.max(self.align(ty))
    }

    /// The bits of a scalar or of a vector of fixed length.
    pub fn bits(&self, ty: Type) -> Option<u64> {
        match *self.kind(ty) {
            TypeKind::Int(bits) | TypeKind::Float(_, bits) => Some(bits.into()),
            TypeKind::Ptr(space) => Some(self.layout().pointer(space).bits),
            TypeKind::Vector { element, count, scalable: false } => self.bits(element)?.checked_mul(count.into()),
            _ => None,
        }
    }

    /// The width, if the type is a scalar integer.
    #[inline]
    pub fn int_bits(&self, ty: Type) -> Option<u32> {
        if let TypeKind::Int(bits) = *self.kind(ty) { Some(bits) } else { None }
    }

    /// The address space, if the type is a scalar pointer.
    #[inline]
    pub fn address_space(&self, ty: Type) -> Option<u32> {
        if let TypeKind::Ptr(space) = *self.kind(ty) { Some(space) } else { None }
    }

    /// Whether the type is a scalar pointer.
    #[inline]
    pub fn is_pointer(&self, ty: Type) -> bool {
        ty == Type::PTR || (ty > Type::TOKEN && self.address_space(ty).is_some())
    }

    /// Whether the type is a struct or an array.
    #[inline]
    pub fn is_aggregate(&self, ty: Type) -> bool {
        ty > Type::TOKEN && matches!(self.kind(ty), TypeKind::Struct { .. } | TypeKind::Array { .. })
    }

    /// Whether a value can have the type.
    #[inline]
    pub(crate) fn is_value(&self, ty: Type) -> bool {
        ty != Type::VOID && (ty <= Type::TOKEN || !matches!(self.kind(ty), TypeKind::Function { .. }))
    }

    /// Whether the type can be in memory, or in an aggregate.
    #[inline]
    pub(crate) fn is_data(&self, ty: Type) -> bool {
        self.is_value(ty) && !matches!(ty, Type::LABEL | Type::METADATA | Type::TOKEN)
    }

    /// Whether the type is a named struct with no body, or none yet.
    #[inline]
    pub(crate) fn is_opaque(&self, ty: Type) -> bool {
        ty > Type::TOKEN && matches!(self.kind(ty), TypeKind::Other([b'%', ..]))
    }

    /// A vector's element type, or else the type itself.
    #[inline]
    pub fn scalar(&self, ty: Type) -> Type {
        match (ty > Type::TOKEN).then(|| self.kind(ty)) {
            Some(&TypeKind::Vector { element, .. }) => element,
            _ => ty,
        }
    }

    /// The integer type of this width.
    pub fn int(&mut self, bits: u32) -> Type {
        match bits {
            8 => Type::I8,
            32 => Type::I32,
            64 => Type::I64,
            _ => self.intern(TypeKind::Int(bits)),
        }
    }

    /// `element`, as a vector of the same length if `like` is a vector.
    #[inline]
    pub(crate) fn shaped_like(&mut self, like: Type, element: Type) -> Type {
        match *self.kind(like) {
            TypeKind::Vector { count, scalable, .. } => self.intern(TypeKind::Vector { element, count, scalable }),
            _ => element,
        }
    }

    /// The type of a struct's field, or of an array's or vector's elements.
    #[inline]
    pub fn member(&self, ty: Type, index: u64) -> Option<Type> {
        match self.kind(ty) {
            TypeKind::Struct { fields, .. } => fields.get(usize::try_from(index).ok()?).copied(),
            TypeKind::Array { element, .. } | TypeKind::Vector { element, .. } => Some(*element),
            _ => None,
        }
    }

    /// The element of an array, or of a vector whose elements lie as an array's would.
    #[inline]
    pub fn array_element(&self, ty: Type) -> Option<Type> {
        match *self.kind(ty) {
            TypeKind::Array { element, .. } => Some(element),
            TypeKind::Vector { element, .. } if self.bits(element)? == self.alloc_size(element)? * 8 => Some(element),
            _ => None,
        }
    }

    /// Where a struct's field or an array's element starts.
    #[inline]
    pub fn member_offset(&self, ty: Type, index: u64) -> Option<u64> {
        match self.entry(ty) {
            (TypeKind::Array { element, .. }, _) => self.alloc_size(*element)?.checked_mul(index),
            (_, shape) => shape.offsets.get(usize::try_from(index).ok()?).copied(),
        }
    }

    /// The type as IR spells it.
    pub fn spelling(&self, ty: Type) -> String {
        let mut text = Vec::new();
        self.write(ty, &mut text);
        String::from_utf8_lossy(&text).into_owned()
    }

    pub(crate) fn write(&self, ty: Type, out: &mut Vec<u8>) {
        let list = |types: &[Type], out: &mut Vec<u8>| {
            for (index, &ty) in types.iter().enumerate() {
                out.extend(if index > 0 { &b", "[..] } else { b"" });
                self.write(ty, out);
            }
        };
        match self.kind(ty) {
            TypeKind::Int(64) => out.extend(b"i64"),
            TypeKind::Int(32) => out.extend(b"i32"),
            TypeKind::Int(bits) => {
                out.push(b'i');
                out.extend(itoa::Buffer::new().format(*bits).as_bytes());
            }
            TypeKind::Float(name, _) => out.extend(name.as_bytes()),
            TypeKind::Ptr(0) => out.extend(b"ptr"),
            TypeKind::Ptr(space) => drop(write!(out, "ptr addrspace({space})")),
            TypeKind::Vector { element, count, scalable } => {
                drop(write!(out, "<{}{count} x ", if *scalable { "vscale x " } else { "" }));
                self.write(*element, out);
                out.push(b'>');
            }
            TypeKind::Array { element, count } => {
                out.push(b'[');
                out.extend(itoa::Buffer::new().format(*count).as_bytes());
                out.extend(b" x ");
                self.write(*element, out);
                out.push(b']');
            }
            TypeKind::Struct { name: [], fields, packed } => {
                out.extend(if *packed { &b"<{ "[..] } else { b"{ " });
                list(fields, out);
                out.extend(if *packed { &b" }>"[..] } else { b" }" });
            }
            TypeKind::Function { result, parameters, variadic } => {
                self.write(*result, out);
                out.extend(b" (");
                list(parameters, out);
                out.extend(match (variadic, parameters.is_empty()) {
                    (false, _) => &b")"[..],
                    (true, true) => b"...)",
                    (true, false) => b", ...)",
                });
            }
            TypeKind::Struct { name, .. } | TypeKind::Other(name) => out.extend(*name),
        }
    }
}
