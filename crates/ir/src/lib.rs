//! LLVM's textual IR without libLLVM: a lossless reader, a compact model, a writer and a verifier.
//!
//! A [`Module`] indexes the top level of a file. Each [`Function`] is then read, edited and written on its own, so
//! any number of threads can share one module. Text that was not edited is written back as it came.
//!
//! The module itself never changes. What is done to a function, and any addition, change or deletion of a global or of
//! metadata, ends up in a set of [`Edits`], which [`Module::write`] applies. Passes read summaries such as [`Global`] and
//! [`Call`]. To edit, they ask for the whole [`Header`], [`CallSite`], [`Atomic`], [`Variable`] or [`MetadataNode`].
//!
//! ```
//! use memopt_ir::{Function, Module, Op};
//!
//! let source = b"define i32 @f(i32 %x) {\n  %y = add i32 %x, 0\n  ret i32 %y\n}\n";
//! let module = Module::parse(source)?;
//! let id = module.definitions()[0];
//! let mut function = Function::parse(&module, id)?;
//! let add = function.insts(function.entry()).find(|&inst| function.op(inst) == Op::Add).unwrap();
//! function.replace_and_erase(add, function.operand(add, 0));
//! function.verify()?;
//! let text = module.write(&[function.write()]).concat();
//! assert_eq!(text, b"define i32 @f(i32 %x) {\n  ret i32 %x\n}\n");
//! # Ok::<(), memopt_ir::Error>(())
//! ```

#![warn(missing_docs)]

mod attributes;
mod error;
mod function;
mod initializer;
mod intrinsics;
mod layout;
mod metadata;
mod module;
mod read;
mod span;
mod syntax;
mod types;
mod verify;
mod write;

pub use attributes::{Captures, FnAttrs, FnFlags, Memory, ModRef, ValueAttrs, ValueFlags};
pub use error::Error;
pub use function::{
    Bundles, Call, Described, Flags, Function, MemoryIntrinsic, NameSuffix, Op, Ordering, Position, Predicate, Use,
    Value,
};
pub use layout::DataLayout;
pub use memopt_cfg::Block;
pub use metadata::{Metadata, MetadataKind, MetadataOperand};
pub use module::{Conflict, Edits, Global, GlobalFlags, GlobalId, GlobalKind, Linkage, Module, Parameter};
pub use syntax::{
    Argument, Atomic, AtomicOrdering, Attachment, Attribute, AttributeArgument, Bundle, CallSite, Constant,
    ConstantValue, DllStorage, Field, FieldValue, Header, HeaderParameter, LinkageType, MetadataNode, NodeRef,
    Properties, Symbol, TailMarker, TlsModel, UnnamedAddr, Variable, VariableKind, Visibility,
};
pub use types::{Type, TypeKind, Types};
