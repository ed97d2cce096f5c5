//! Tests of the reader, the verifier and the writer, with LLVM's own tools as the judge.

mod compiler_output;
mod dialects;
mod edits;
mod errors;
mod free_form;
mod layouts;
mod limits;
mod module_edits;
mod mutation;
mod reprint;
mod rewrites;
mod support;
