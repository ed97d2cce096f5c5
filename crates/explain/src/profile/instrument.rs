//! Adds counters and their runtime to a module's text. The result needs nothing but the C library.

use std::fmt::Write;

use memchr::memmem;
use memopt_ir::{Error, Function, Linkage, Module, Op, Value};
use memopt_opt::inquiry::Inquiry;
use rustc_hash::FxHashMap;

use super::file::{self, Entry};
use super::watch::{self, Plan, Probe};
use super::{Edit, Shape, WATCH_COUNTERS, apply};
use crate::subject;

const RUNTIME: &str = include_str!("runtime.ll");
const POSIX_RUNTIME: &str = include_str!("posix.ll");
const WINDOWS_RUNTIME: &str = include_str!("windows.ll");

/// What the runtime calls: the name, the result and the parameters.
const C_LIBRARY: [(&str, &str, &str); 8] = [
    ("getcwd", "ptr", "ptr, i64"),
    ("pthread_atfork", "i32", "ptr, ptr, ptr"),
    ("getenv", "ptr", "ptr"),
    ("fopen", "ptr", "ptr, ptr"),
    ("setbuf", "void", "ptr, ptr"),
    ("fwrite", "i64", "ptr, i64, i64, ptr"),
    ("fclose", "i32", "ptr"),
    ("perror", "void", "ptr"),
];

const DESTRUCTOR_TYPE: &str = "{ i32, ptr, ptr }";
/// A low priority runs last, so the program's own destructors are counted.
const DESTRUCTOR: &str = "{ i32 101, ptr @memopt.save, ptr null }";
/// It runs before any constructor of the program's can fork, or change the working directory.
const CONSTRUCTOR: &str = "{ i32 1, ptr @memopt.start, ptr null }";

/// The module's text, made to add its counts to a profile when the program exits.
///
/// # Errors
/// If a function is not valid IR, or the module cannot hold the runtime.
pub fn instrument(module: &Module<'_>) -> Result<Vec<u8>, Error> {
    if let Some(record) = module.find_global(b"memopt.record") {
        return Err(Error::new(module.offset(record), "the module is instrumented already"));
    }
    let (source, inquiry) = (module.source(), Inquiry::new(module));
    let (subjects, _) = subject::examine(module, &inquiry)?;
    let plans: Vec<_> =
        subjects.iter().map(|subject| (Shape::of(subject.case.original()), Plan::new(subject))).collect();
    let entries: Vec<_> = plans.iter().map(|(shape, plan)| entry(shape, plan)).collect();
    if entries.is_empty() {
        return Ok(source.to_vec());
    }
    if module.types().store_size(memopt_ir::Type::PTR) != Some(8)
        || memmem::find(source, b"\ntarget datalayout = \"E").is_some()
    {
        return Err(Error::new(0, "only 64-bit little-endian targets can be profiled"));
    }
    let (heading, mut edits) = (file::heading(&entries), Vec::new());
    let mut words = heading.len() / 8;
    for ((subject, (shape, plan)), entry) in subjects.iter().zip(&plans).zip(&entries) {
        add_probes(subject.case.original(), shape, plan, words, &mut edits);
        words += entry.counters();
    }
    let system = if memmem::find(module.triple(), b"-windows").is_some() { WINDOWS_RUNTIME } else { POSIX_RUNTIME };
    let mut added = RUNTIME.to_owned() + system + &record(&heading, words - heading.len() / 8);
    for (name, result, parameters) in C_LIBRARY {
        match module.find_global(name.as_bytes()) {
            Some(id) if module.global(id).linkage == Linkage::Local => {
                return Err(Error::new(
                    module.offset(id),
                    format!("a profile needs the C library's `{name}`, which this hides"),
                ));
            }
            Some(_) => {}
            None => added += &format!("declare {result} @{name}({parameters})\n"),
        }
    }
    edits.push(add_to_list(module, "llvm.global_ctors", CONSTRUCTOR)?);
    edits.push(add_to_list(module, "llvm.global_dtors", DESTRUCTOR)?);
    edits.extend(forget_effects(source));
    edits.push((source.len()..source.len(), added));
    Ok(apply(source, edits))
}

/// The record, which is written to the file as it lies in memory.
fn record(heading: &[u8], counters: usize) -> String {
    let escaped = heading.iter().fold(String::new(), |mut text, &byte| {
        let is_plain = byte.is_ascii_graphic() && !matches!(byte, b'"' | b'\\');
        let _ = if is_plain { text.write_char(byte.into()) } else { write!(text, "\\{byte:02X}") };
        text
    });
    let (length, body) = (heading.len(), format!("[{counters} x i64]"));
    format!(
        "@memopt.record = internal global {{ [{length} x i8], {body} }} {{ [{length} x i8] c\"{escaped}\", {body} zeroinitializer }}, align 8\n\
         @memopt.heading.size = private constant i64 {length}\n\
         @memopt.size = private constant i64 {}\n",
        length + counters * 8
    )
}

fn entry(shape: &Shape, plan: &Plan) -> Entry {
    let places: FxHashMap<Value, u32> = shape.insts.iter().map(|&(inst, _)| inst).zip(0..).collect();
    let watches = plan.watches.iter().map(|access| places[access]).collect();
    Entry { name: shape.key.0.clone(), hash: shape.key.1, stretches: shape.stretches.len(), watches }
}

/// `first` is the word of the record at which the function's counters start. Every new value has a name, so the
/// numbered ones keep their numbers.
fn add_probes(f: &Function<'_>, shape: &Shape, plan: &Plan, first: usize, edits: &mut Vec<Edit>) {
    let mut insert = |inst: Value, text: String| edits.push((f.offset(inst)..f.offset(inst), text + "\n  "));
    let counter = |index: usize| format!("ptr getelementptr (i64, ptr @memopt.record, i64 {})", first + index);
    let counters = |watch: usize| counter(shape.stretches.len() + watch * WATCH_COUNTERS);
    let size = |range: &watch::Range| range.size.map_or_else(|length| f.spell(length), |size| size.to_string());
    let bytes = |range: &watch::Range| format!("ptr {}, i64 {}", f.spell(range.address), size(range));
    let start = f.first(f.entry()).expect("a verified block has a terminator");
    for slot in 0..plan.slots {
        insert(
            start,
            format!("%memopt.slot{slot} = alloca [2 x i64], align 8\n  store ptr null, ptr %memopt.slot{slot}"),
        );
    }
    // What follows one instruction comes before what precedes the next.
    for (inst, slot, probe) in &plan.probes {
        if let (Probe::Remember(range), Some(next)) = (probe, f.next(*inst)) {
            insert(next, format!("call void @memopt.remember(ptr %memopt.slot{slot}, {})", bytes(range)));
        }
    }
    for (index, &inst) in shape.stretches.iter().enumerate() {
        insert(inst, format!("%memopt.count{index} = atomicrmw add {}, i64 1 monotonic", counter(index)));
    }
    for &(inst, slot, ref probe) in &plan.probes {
        let slot = format!("ptr %memopt.slot{slot}");
        let text = match *probe {
            Probe::Remember(_) => continue,
            Probe::Clear => format!("store ptr null, {slot}"),
            Probe::Compare(ref range, watch) => {
                format!("call void @memopt.compare({slot}, {}, {})", bytes(range), counters(watch))
            }
            Probe::Overlap(ref range, watch) => {
                let access = plan.watches[watch];
                let moved = if f.op(access) == Op::Store { f.operand(access, 0) } else { access };
                let watched = f.types().store_size(f.ty(moved)).unwrap_or(0);
                format!("call void @memopt.overlap({slot}, {}, {}, i64 {watched})", bytes(range), counters(watch))
            }
        };
        insert(inst, text);
    }
}

/// Adds to the module's list of constructors or destructors.
fn add_to_list(module: &Module<'_>, name: &str, element: &str) -> Result<Edit, Error> {
    let (source, own) = (module.source(), format!("{DESTRUCTOR_TYPE} {element}"));
    let Some(list) = module.find_global(name.as_bytes()) else {
        let text = format!("\n@{name} = appending global [1 x {DESTRUCTOR_TYPE}] [{own}]\n");
        return Ok((source.len()..source.len(), text));
    };
    let start = module.offset(list);
    let line = source[start..].split(|&byte| byte == b'\n').next().and_then(|line| str::from_utf8(line).ok());
    let edit = line.and_then(|line| {
        let (before, rest) = line.split_once('[')?;
        let (count, rest) = rest.split_once(" x ")?;
        let (count, (_, rest)) = (count.parse::<u32>().ok()?, rest.split_once(']')?);
        let others = if count == 0 { "]".to_owned() } else { format!(", {}", rest.trim_start().strip_prefix('[')?) };
        Some((start..start + line.len(), format!("{before}[{} x {DESTRUCTOR_TYPE}] [{own}{others}", count + 1)))
    });
    edit.ok_or_else(|| Error::new(start, "cannot add to this list"))
}

/// Functions now write counters, so what their attributes said of memory is no longer true.
fn forget_effects(source: &[u8]) -> impl Iterator<Item = Edit> {
    memmem::find_iter(source, b"\nattributes #").filter_map(|start| {
        let line = source[start + 1..].split(|&byte| byte == b'\n').next()?;
        // Attributes in quotes come last, and may hold any text.
        let keywords = line.split(|&byte| byte == b'"').next()?;
        let from = memmem::find(keywords, b" memory(")? + 1;
        let to = from + memchr::memchr(b')', &keywords[from..])? + 1;
        Some((start + 1 + from..start + 1 + to, "\"memopt-profile\"".to_owned()))
    })
}
