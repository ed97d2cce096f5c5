//! Puts a call of the runtime before each access in a module.
//!
//! It reads the text as LLVM prints it, an instruction a line, and so shares no code with the optimizer that it checks.

use std::fmt::Write;

use rustc_hash::FxHashSet;

const DECLARATIONS: &str = "
declare void @trace_read(ptr, i64)
declare void @trace_write(ptr, i64)
declare void @trace_ordered(ptr)
declare void @trace_fence()
declare void @trace_free(ptr)
";

const SYNCHRONIZING_ORDERS: [&str; 4] = [" acquire", " release", " acq_rel", " seq_cst"];

pub fn instrument(module: &str) -> String {
    let mut tracer = Tracer { text: String::with_capacity(2 * module.len()), allocas: FxHashSet::default() };
    for line in module.lines() {
        if line.starts_with('@') {
            // The runtime finds the globals by name.
            tracer.text += &line.replacen(" = internal ", " = ", 1);
        } else {
            tracer.before(line.trim_start());
            tracer.text += line;
        }
        tracer.text.push('\n');
    }
    tracer.text + DECLARATIONS
}

struct Tracer<'m> {
    text: String,
    /// The current function's allocas and their fields. They are not shared, and each call costs time to compile.
    allocas: FxHashSet<&'m str>,
}

impl<'m> Tracer<'m> {
    fn before(&mut self, line: &'m str) {
        let named = line.split_once(" = ").filter(|_| line.starts_with('%'));
        let (name, instruction) = named.unwrap_or(("", line));
        let (opcode, rest) = instruction.split_once(' ').unwrap_or((instruction, ""));
        match opcode {
            "define" => self.allocas.clear(),
            "alloca" => _ = self.allocas.insert(name),
            "getelementptr" if self.is_on_stack(operands(rest)[1]) => _ = self.allocas.insert(name),
            "load" | "store" | "atomicrmw" | "cmpxchg" => self.access(opcode, rest),
            "fence" => self.text += "  call void @trace_fence()\n",
            "call" | "tail" | "invoke" => self.call(rest),
            _ => {}
        }
    }

    fn access(&mut self, opcode: &str, rest: &str) {
        let operands = operands(rest);
        let (pointer, value) = match opcode {
            "load" | "store" => (operands[1], operands[0]),
            _ => (operands[0], operands[1]),
        };
        let pointer = &pointer[pointer.find("ptr ").expect("an access has a pointer")..];
        let mut orders = SYNCHRONIZING_ORDERS.iter().chain(&[" unordered", " monotonic"]);
        let pointer = orders.find_map(|order| pointer.strip_suffix(order)).unwrap_or(pointer);
        let ty = leading_type(value.trim_start_matches("atomic ").trim_start_matches("volatile "));
        self.trace(if opcode == "load" { "read" } else { "write" }, pointer, &format!("i64 {}", store_size(ty)));
        if SYNCHRONIZING_ORDERS.iter().any(|order| rest.contains(order)) {
            _ = writeln!(self.text, "  call void @trace_ordered({pointer})");
        }
    }

    fn call(&mut self, rest: &str) {
        if let Some((_, arguments)) = rest.split_once(" @free(") {
            _ = writeln!(self.text, "  call void @trace_free({})", operands(arguments)[0]);
        }
        let Some((_, intrinsic)) = rest.split_once(" @llvm.mem") else { return };
        let (name, arguments) = intrinsic.split_once('(').expect("a call has arguments");
        let arguments = operands(arguments);
        self.trace("write", arguments[0], arguments[2]);
        if !name.starts_with("set") {
            self.trace("read", arguments[1], arguments[2]);
        }
    }

    fn trace(&mut self, kind: &str, pointer: &str, size: &str) {
        if !self.is_on_stack(pointer) {
            _ = writeln!(self.text, "  call void @trace_{kind}({pointer}, {size})");
        }
    }

    fn is_on_stack(&self, pointer: &str) -> bool {
        pointer.rsplit_once(' ').is_some_and(|(_, name)| self.allocas.contains(name))
    }
}

/// Where the first `separator` outside all brackets is, or else the bracket that ends the list, or else the end.
fn end_of_item(text: &str, separator: u8) -> usize {
    let mut depth = 0;
    let is_end = |byte| {
        match byte {
            b'(' | b'[' | b'{' | b'<' => depth += 1,
            b')' | b']' | b'}' | b'>' => depth -= 1,
            _ => {}
        }
        depth < 0 || (depth == 0 && byte == separator)
    };
    text.bytes().position(is_end).unwrap_or(text.len())
}

fn operands(mut text: &str) -> Vec<&str> {
    let mut operands = Vec::new();
    loop {
        let (operand, rest) = text.split_at(end_of_item(text, b','));
        operands.push(operand.trim());
        let Some(rest) = rest.strip_prefix(',') else { return operands };
        text = rest;
    }
}

fn leading_type(text: &str) -> &str {
    &text[..end_of_item(text, b' ')]
}

/// How many bytes an access of this type covers, as a constant.
fn store_size(ty: &str) -> String {
    match bits(ty) {
        Some(bits) => bits.div_ceil(8).to_string(),
        // An access to an aggregate covers its padding too.
        None => format!("ptrtoint (ptr getelementptr ({ty}, ptr null, i64 1) to i64)"),
    }
}

fn bits(ty: &str) -> Option<u64> {
    if let Some(vector) = ty.strip_prefix('<') {
        let (lanes, lane) = vector.strip_suffix('>')?.split_once(" x ")?;
        return Some(lanes.parse::<u64>().ok()? * bits(lane)?);
    }
    match ty {
        "float" => Some(32),
        "double" | "ptr" => Some(64),
        _ => ty.strip_prefix('i')?.parse().ok(),
    }
}
