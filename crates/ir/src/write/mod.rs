//! The writer. It copies the source wherever nothing changed, and decides nothing.

mod body;
mod instruction;
mod module;
mod names;
mod printed;
mod printer;

pub(crate) use self::printed::{NewNode, Printed, Target, node_references};
pub(crate) use self::printer::Printer;
