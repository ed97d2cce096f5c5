//! Names whole objects and their types, for the findings that are not of one scalar.

use memopt_ir::{Metadata, Op, Value};
use memopt_opt::inquiry::Case;

use super::{LONGEST_PATH, Names};
use crate::debug::{InStruct, Language};

/// The bytes of a vector or a string that hold its pointer, its length and its capacity.
const CONTAINER_SIZE: i64 = 24;

impl<'m> Names<'_, 'm> {
    /// The variable that holds a value, or a part of which does.
    pub fn holder(&self, value: Value, subprogram: Option<Metadata>) -> Option<String> {
        self.variable(value, false, subprogram).map(|(name, ..)| name)
    }

    /// The container or the variable at an address.
    pub fn object_at(&self, case: &mut Case<'m>, pointer: Value, subprogram: Option<Metadata>) -> Option<String> {
        let address = case.address(pointer)?;
        let f = case.original();
        let addresses = f.users(address.base).filter(|&user| f.op(user) == Op::Gep).chain([address.base]);
        let loads: Vec<Value> =
            addresses.flat_map(|near| f.users(near)).filter(|&inst| f.op(inst) == Op::Load).collect();
        let container = loads.into_iter().find_map(|load| {
            let loaded = case.address(case.original().operand(load, 0))?;
            let distance = loaded.offset.checked_sub(address.offset)?;
            let is_inside = (0..CONTAINER_SIZE).contains(&distance) && loaded.indices == address.indices;
            is_inside.then(|| self.accessed(case, load, subprogram))?.filter(|accessed| accessed.owner.is_some())
        });
        container.map(|accessed| accessed.text).or_else(|| Some(self.object(case, address.base, subprogram)?.0))
    }

    /// The name of a type of just this size, in or behind the variables that some pointers come from.
    pub fn type_behind(&self, case: &mut Case<'m>, pointers: &[Value], size: u64) -> Option<String> {
        let mut roots = Vec::new();
        for &pointer in pointers {
            let Some(address) = case.address(pointer) else { continue };
            let object = self.object(case, address.base, None);
            roots.extend(object.or_else(|| self.pointer(case, address.base, None, LONGEST_PATH)).map(|(_, ty)| ty));
        }
        // Most of what rustc moves is in temporaries, which it does not describe.
        if self.language == Language::Rust {
            let debug = self.debug;
            let variables = case.original().described_variables();
            roots.extend(variables.filter_map(|described| debug.node(described.variable, "type")));
            roots.extend(debug.signature(case.original().id()));
        }
        self.debug.type_of_size(roots, size)
    }

    /// The struct that an address is in. If that has an array of structs there, it is the element.
    pub fn struct_at(&self, case: &mut Case<'m>, pointer: Value) -> Option<InStruct> {
        let address = case.address(pointer)?;
        let f = case.original();
        let step_back = |&derived: &Value| (f.op(derived) == Op::Gep).then(|| f.operand(derived, 0));
        let mut bases: Vec<Value> = std::iter::successors(Some(pointer), step_back).take(LONGEST_PATH).collect();
        bases.push(address.base);
        bases.into_iter().rev().find_map(|base| {
            let offset = address.offset.checked_sub(case.address(base)?.offset)?;
            let ty = match self.object(case, base, None) {
                Some((_, ty)) => ty,
                None => self.debug.pointee(self.pointer(case, base, None, LONGEST_PATH)?.1)?,
            };
            let size = i64::try_from(self.debug.size_of(ty)?).ok()?;
            self.debug.innermost_element(ty, offset.checked_rem_euclid(size)?.unsigned_abs())
        })
    }
}
