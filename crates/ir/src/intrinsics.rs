//! Declarations of the intrinsics that passes may add calls to. The writer emits those that are used and missing.

use crate::span::{Name, Span};
use crate::{Edits, GlobalId, GlobalKind, MemoryIntrinsic, Module, Parameter, Type, ValueAttrs};

const INTRINSICS: [(MemoryIntrinsic, Type, &str); 6] = [
    (MemoryIntrinsic::Copy, Type::I64, "@llvm.memcpy.p0.p0.i64"),
    (MemoryIntrinsic::Copy, Type::I32, "@llvm.memcpy.p0.p0.i32"),
    (MemoryIntrinsic::Move, Type::I64, "@llvm.memmove.p0.p0.i64"),
    (MemoryIntrinsic::Move, Type::I32, "@llvm.memmove.p0.p0.i32"),
    (MemoryIntrinsic::Set, Type::I64, "@llvm.memset.p0.i64"),
    (MemoryIntrinsic::Set, Type::I32, "@llvm.memset.p0.i32"),
];

const DEBUG_VALUE: &str = "@llvm.dbg.value";

impl Module<'_> {
    pub(crate) fn add_intrinsics(&mut self) {
        for (intrinsic, length, spelling) in INTRINSICS {
            let source = if intrinsic == MemoryIntrinsic::Set { Type::I8 } else { Type::PTR };
            self.add_intrinsic(spelling, &[Type::PTR, source, length, Type::I1]);
        }
        self.add_intrinsic(DEBUG_VALUE, &[Type::METADATA; 3]);
    }

    fn add_intrinsic(&mut self, spelling: &'static str, parameters: &[Type]) {
        let name = Name::Text(spelling.as_bytes()[1..].into());
        if self.by_name.contains_key(&name) {
            return;
        }
        let parameter = |&ty| Parameter { ty, attrs: ValueAttrs::default(), name: Span::default() };
        let mut global = crate::read::blank(GlobalKind::Function);
        (global.name, global.spelling) = (name.clone(), spelling.as_bytes());
        global.parameters = parameters.iter().map(parameter).collect();
        self.by_name.insert(name, GlobalId(self.globals.len() as u32));
        self.globals.push(global);
    }

    pub(crate) fn debug_value(&self) -> GlobalId {
        self.find_global(&DEBUG_VALUE.as_bytes()[1..]).expect("every module has this intrinsic")
    }

    pub(crate) fn memory_intrinsic(&self, intrinsic: MemoryIntrinsic, length: Type) -> GlobalId {
        let entry = INTRINSICS.iter().find(|entry| (entry.0, entry.1) == (intrinsic, length));
        entry.and_then(|entry| self.find_global(&entry.2.as_bytes()[1..])).expect("every module has these intrinsics")
    }

    /// Declares one of these intrinsics if the source does not. LLVM gives it its attributes.
    pub(crate) fn declare_intrinsic(&self, id: GlobalId, edits: &mut Edits) {
        if !self.global(id).is_in_source() {
            let header = self.header(id, &mut self.new_types()).expect("it has no text to read");
            edits.declare(self, &header, &self.types).expect("the source has nothing of its name");
        }
    }
}
