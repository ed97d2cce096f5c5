//! The pass, judged by Cranelift's verifier and interpreter.

mod files;
mod generated;

use cranelift_codegen::data_value::DataValue;
use cranelift_codegen::ir::Function;
use cranelift_codegen::settings::{self, Flags};
use cranelift_codegen::verify_function;
use cranelift_interpreter::environment::FunctionStore;
use cranelift_interpreter::interpreter::{Interpreter, InterpreterState};
use cranelift_interpreter::step::ControlFlow;

/// The function without its redundant loads, and their number.
fn optimize(original: &Function) -> (Function, usize) {
    let verify = |function: &Function| {
        verify_function(function, &Flags::new(settings::builder())).unwrap_or_else(|e| panic!("{e}\n{function}"));
    };
    verify(original);
    let mut function = original.clone();
    let removed = memopt_clif::remove_redundant_loads(&mut function);
    verify(&function);
    (function, removed)
}

fn interpret(functions: &[Function], name: &str, arguments: &[DataValue]) -> Vec<DataValue> {
    let mut store = FunctionStore::default();
    functions.iter().for_each(|function| store.add(function.name.to_string(), function));
    match Interpreter::new(InterpreterState::default().with_function_store(store)).call_by_name(name, arguments) {
        Ok(ControlFlow::Return(results)) => results.to_vec(),
        other => panic!("{name} did not return: {other:?}"),
    }
}
