//! Splits a file into its YAML documents, and finds in the IR the few facts that merging needs.

use rustc_hash::FxHashMap;

use crate::error::Fault;
use crate::target::Target;
use crate::text::{self, words};

pub struct Module<'a> {
    pub target: &'static Target,
    /// The text of each machine function.
    pub functions: Vec<&'a str>,
    /// The IR of each defined function, from `define` on.
    definitions: FxHashMap<Vec<u8>, &'a str>,
    attribute_groups: FxHashMap<&'a str, Attributes<'a>>,
}

/// The function attributes that matter here.
#[derive(Clone, Copy, Default)]
pub struct Attributes<'a> {
    pub optimize_for_size: bool,
    pub minsize: bool,
    pub cold: bool,
    pub optnone: bool,
    features: &'a str,
    cpu: &'a str,
    tune_cpu: Option<&'a str>,
}

impl<'a> Attributes<'a> {
    fn add(&mut self, word: &'a str) {
        self.optimize_for_size |= matches!(word, "optsize" | "minsize");
        self.minsize |= word == "minsize";
        self.cold |= word == "cold";
        self.optnone |= word == "optnone";
        match word.split_once('=').map(|(key, value)| (key, value.trim_matches('"'))) {
            Some(("\"target-features\"", features)) => self.features = features,
            Some(("\"target-cpu\"", cpu)) => self.cpu = cpu,
            Some(("\"tune-cpu\"", cpu)) => self.tune_cpu = Some(cpu),
            _ => {}
        }
    }

    /// Where a target feature is turned on, if it is.
    pub fn feature(&self, name: &str) -> Option<&'a str> {
        self.features.rsplit(',').find(|feature| feature.get(1..) == Some(name)).filter(|last| last.starts_with('+'))
    }

    pub fn tuned_cpu(&self) -> &'a str {
        self.tune_cpu.unwrap_or(self.cpu)
    }
}

/// What the IR says about a function.
#[derive(Default)]
pub struct Definition<'a> {
    pub attributes: Attributes<'a>,
    pub subprogram: Option<&'a str>,
    pub text: &'a str,
}

impl<'a> Module<'a> {
    /// Returns `None` for a file with nothing in it.
    pub fn read(text: &'a str) -> Result<Option<Self>, Fault<'a>> {
        let documents = documents(text)?;
        let Some((&ir, functions)) = documents.split_first() else { return Ok(None) };
        if !ir.trim_ascii_start().starts_with('|') {
            return Err(Fault::new(ir, "expected `--- |` and the IR module, which names the target"));
        }
        let (mut triple, mut definitions, mut attribute_groups) = (None, FxHashMap::default(), FxHashMap::default());
        let mut open_definition = None;
        for line in ir.lines().map(str::trim_ascii) {
            if line.starts_with("define ") {
                open_definition = Some(line);
            } else if line.starts_with("target ") && words(line).nth(1).is_some_and(|key| key.starts_with("triple")) {
                triple = line.split('"').nth(1);
            } else if let Some(group) = line.strip_prefix("attributes ") {
                let mut attributes = Attributes::default();
                words(group).for_each(|word| attributes.add(word.trim_matches(['{', '}'])));
                attribute_groups.extend(words(group).next().map(|name| (name, attributes)));
            }
            if let Some(first) = open_definition
                && (line.starts_with('}') || open_definition == Some(line) && line.ends_with('}'))
            {
                let definition = &ir[text::offset_in(ir, first)..text::offset_in(ir, line) + line.len()];
                definitions.insert(defined_name(first), definition);
                open_definition = None;
            }
        }
        let triple = triple.ok_or_else(|| Fault::new(ir, "the IR module has no `target triple`"))?;
        Ok(Some(Self { target: target(triple)?, functions: functions.to_vec(), definitions, attribute_groups }))
    }

    pub fn definition(&self, name: &[u8]) -> Option<Definition<'a>> {
        let mut definition = Definition { text: self.definitions.get(name)?, ..Definition::default() };
        let line = definition.text.lines().next()?;
        let mut previous = "";
        for word in words(line).skip_while(|word| !word.starts_with('@')) {
            if let Some(group) = self.attribute_groups.get(word) {
                definition.attributes = *group;
            } else if previous == "!dbg" {
                definition.subprogram = Some(word);
            }
            definition.attributes.add(word);
            previous = word;
        }
        Some(definition)
    }
}

fn target(triple: &str) -> Result<&'static Target, Fault<'_>> {
    let unsupported = |reason| Fault::new(triple, format!("the target `{triple}` is not supported: {reason}"));
    if ["windows", "win32", "mingw", "cygwin", "uefi"].iter().any(|system| triple.contains(system)) {
        return Err(unsupported("memopt mir does not maintain Windows unwind information"));
    }
    Target::for_triple(triple).ok_or_else(|| unsupported("memopt mir works on x86-64 and AArch64"))
}

/// What follows each `---`, up to the next marker.
fn documents(text: &str) -> Result<Vec<&str>, Fault<'_>> {
    let marker = |line: &str, marker| line.strip_prefix(marker).is_some_and(|rest| rest.starts_with([' ', '\t', '\n']));
    let mut documents = Vec::new();
    let mut start = None;
    for line in text.split_inclusive('\n') {
        let (opens, offset) = (marker(line, "---"), text::offset_in(text, line));
        if opens || marker(line, "...") {
            documents.extend(start.map(|start| &text[start..offset]));
            start = opens.then_some(offset + "---".len());
        } else if start.is_none() && !is_blank_or_comment(line) {
            return Err(Fault::new(line, "expected `---`: this is not MIR as `llc -stop-after` writes it"));
        }
    }
    documents.extend(start.map(|start| &text[start..]));
    documents.retain(|document| !document.lines().all(is_blank_or_comment));
    Ok(documents)
}

fn is_blank_or_comment(line: &str) -> bool {
    line.trim_ascii_start().bytes().next().is_none_or(|first| first == b'#')
}

/// The name on a `define` line, with its escapes decoded.
fn defined_name(line: &str) -> Vec<u8> {
    let signature = words(line).find_map(|word| word.strip_prefix('@')).unwrap_or_default();
    let name = match signature.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => signature.split('(').next(),
    };
    let mut rest = name.unwrap_or_default();
    let mut decoded = String::new();
    while let Some((plain, escape)) = rest.split_once('\\') {
        let byte = escape.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        decoded.extend(plain.chars().chain([char::from(byte.unwrap_or(b'\\'))]));
        rest = if byte.is_some() { &escape[2..] } else { escape.strip_prefix('\\').unwrap_or(escape) };
    }
    text::encode(decoded + rest)
}
