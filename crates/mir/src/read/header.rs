//! The YAML around a function's body.

use rustc_hash::FxHashMap;

use super::yaml::{Node, check_flow, quote};
use crate::error::Fault;
use crate::text::{self, Patch};

/// A `%bb.N` outside the body.
pub struct BlockReference<'a> {
    pub text: &'a str,
    pub in_jump_table: bool,
}

/// An entry under `callSites`.
pub struct CallSite<'a> {
    pub block: u32,
    pub offset: u32,
    /// The other fields, each after a comma, as an index into [`Header::call_site_fields`].
    pub fields: usize,
    pub place: &'a str,
}

pub struct Header<'a> {
    /// The lines after `body: |`.
    pub body: &'a str,
    /// What precedes and what follows the body.
    parts: Vec<Node<'a>>,
    pub call_sites: Vec<CallSite<'a>>,
    /// The distinct texts of what a call site holds besides its position.
    pub call_site_fields: Vec<String>,
}

impl<'a> Header<'a> {
    pub fn read(document: &'a str) -> Result<Self, Fault<'a>> {
        let (before, body, after) = split_at_body(document)?;
        let parts: Vec<_> = [Node::parse(before)?, Node::parse(after)?].into_iter().flatten().collect();
        // Lists are rewritten at the indentation that llc gives them.
        if let Some(key) = parts.iter().find_map(|part| part.indented_key(document)) {
            return Err(Fault::new(key, "expected this key at the start of a line"));
        }
        let mut header = Self { body, parts, call_sites: Vec::new(), call_site_fields: Vec::new() };
        (header.call_sites, header.call_site_fields) = header.read_call_sites()?;
        Ok(header)
    }

    fn entries(&self) -> impl Iterator<Item = (&'a str, &Node<'a>)> {
        self.parts.iter().flat_map(Node::entries)
    }

    pub fn get(&self, key: &str) -> Option<&Node<'a>> {
        self.parts.iter().find_map(|part| part.get(key))
    }

    fn items(&self, key: &str) -> &[Node<'a>] {
        self.get(key).map_or(&[], Node::items)
    }

    pub fn is_set(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| value.unquoted() == "true")
    }

    /// The callee-saved registers that the epilogue restores.
    pub fn restored_registers(&self) -> impl Iterator<Item = &'a str> {
        let slots = self.items("fixedStack").iter().chain(self.items("stack"));
        let restored = slots.filter(|slot| slot.get("callee-saved-restored").is_none_or(|flag| flag.text != "false"));
        restored
            .filter_map(|slot| slot.get("callee-saved-register"))
            .map(Node::unquoted)
            .filter(|name| !name.is_empty())
    }

    /// The instruction numbers on both sides of `debugValueSubstitutions`.
    pub fn substituted_numbers(&self) -> impl Iterator<Item = u32> {
        let sides = self.items("debugValueSubstitutions").iter().flat_map(|it| [it.get("srcinst"), it.get("dstinst")]);
        sides.filter_map(|number| number?.unquoted().parse().ok())
    }

    pub fn block_references(&self) -> Vec<BlockReference<'a>> {
        let mut references = Vec::new();
        for (key, value) in self.entries().filter(|&(key, _)| matches!(key, "jumpTable" | "frameInfo")) {
            value.for_each_scalar(&mut |scalar| {
                if scalar.unquoted().contains("%bb.") {
                    references.push(BlockReference { text: scalar.unquoted(), in_jump_table: key == "jumpTable" });
                }
            });
        }
        references
    }

    fn read_call_sites(&self) -> Result<(Vec<CallSite<'a>>, Vec<String>), Fault<'a>> {
        let (mut sites, mut texts, mut indices) = (Vec::new(), Vec::new(), FxHashMap::default());
        for site in self.items("callSites") {
            let number = |key| {
                let number = site.get(key).and_then(|value| value.unquoted().parse().ok());
                number.ok_or_else(|| Fault::new(site.text, format!("a call site needs a number for `{key}`")))
            };
            let text: String = site.flow_entries(&["bb", "offset"]).iter().flat_map(|entry| [", ", entry]).collect();
            if !indices.contains_key(&text) {
                check_flow(&format!("{{ bb: 0{text} }}"), site.text)?;
            }
            let fields = *indices.entry(text).or_insert_with_key(|text| {
                texts.push(text.clone());
                texts.len() - 1
            });
            sites.push(CallSite { block: number("bb")?, offset: number("offset")?, fields, place: site.text });
        }
        Ok((sites, texts))
    }

    /// Replaces the sequence under `key` with these items, which are in flow style.
    pub fn replace_items(&self, key: &str, items: &[String]) -> Option<Patch<'a>> {
        let part = self.parts.iter().find(|part| part.get(key).is_some())?;
        let (name, value) = part.entries().find(|&(name, _)| name == key)?;
        let end = text::offset_in(part.text, value.text) + value.text.len();
        let old = part.text.get(text::offset_in(part.text, name)..end)?;
        let lines: String = items.iter().flat_map(|item| ["\n  - ", item]).collect();
        // From the colon on, since the key may be quoted.
        Some((&old[old.find(':')?..], if items.is_empty() { ": []".to_owned() } else { format!(":{lines}") }))
    }

    /// llc prints the variables that share a stack slot run together, as `'!1!2'`, and cannot read that. This gives
    /// each a slot of its own at the same offset, which takes no room since the frame is already laid out.
    pub fn separate_shared_slots(&self) -> Result<Option<Patch<'a>>, Fault<'a>> {
        const FIELDS: [&str; 3] = ["debug-info-variable", "debug-info-expression", "debug-info-location"];
        let lists = |slot: &Node<'a>| FIELDS.map(|key| metadata_list(slot.get(key).map_or("", Node::unquoted)));
        let is_shared = |slot: &&Node<'a>| lists(slot)[0].len() > 1;
        let slots = self.items("stack");
        let Some(shared) = self.items("fixedStack").iter().chain(slots).find(is_shared) else { return Ok(None) };
        let refusal = |cause| Fault::new(shared.text, format!("llc cannot read this shared stack slot, and {cause}"));
        if self.items("fixedStack").iter().any(|slot| is_shared(&slot)) {
            return Err(refusal("a fixed slot cannot be repeated: compile without -g"));
        }
        if self.get("frameInfo").and_then(|frame| frame.get("isCalleeSavedInfoValid")).is_none_or(|v| v.text != "true")
        {
            return Err(refusal("the frame is not laid out yet: stop llc after block-placement"));
        }
        let id = |slot: &Node<'_>| slot.get("id").and_then(|id| id.unquoted().parse::<u32>().ok());
        let mut last_id = u64::from(slots.iter().filter_map(id).max().unwrap_or(0));
        let (mut items, mut added) = (Vec::new(), Vec::new());
        for slot in slots {
            let [variables, expressions, locations] = lists(slot);
            if variables.len() < 2 {
                items.push(slot.to_flow());
                continue;
            }
            if variables.len() != expressions.len() || variables.len() != locations.len() {
                return Err(refusal("its variables, expressions and locations differ in number"));
            }
            let place = ["type", "offset", "size", "alignment", "stack-id"].iter();
            let place: Vec<_> = place.filter_map(|&key| Some(format!("{key}: {}", slot.get(key)?.to_flow()))).collect();
            for (index, values) in variables.iter().zip(&expressions).zip(&locations).enumerate() {
                let ((variable, expression), location) = values;
                let (list, mut fields) = if index == 0 {
                    (&mut items, slot.flow_entries(&FIELDS))
                } else {
                    last_id += 1;
                    (&mut added, [&[format!("id: {last_id}")], &place[..]].concat())
                };
                let values = FIELDS.iter().zip([variable, expression, location]);
                fields.extend(values.map(|(key, value)| format!("{key}: {}", quote(value))));
                list.push(format!("{{ {} }}", fields.join(", ")));
            }
        }
        items.append(&mut added);
        items.iter().try_for_each(|item| check_flow(item, shared.text))?;
        Ok(self.replace_items("stack", &items))
    }
}

/// Splits `!1!DIExpression(...)!2` into its nodes.
fn metadata_list(text: &str) -> Vec<&str> {
    let (mut depth, mut starts) = (0_isize, Vec::new());
    for (offset, byte) in text.bytes().enumerate() {
        depth += isize::from(byte == b'(') - isize::from(byte == b')');
        if byte == b'!' && depth == 0 {
            starts.push(offset);
        }
    }
    starts.push(text.len());
    starts.windows(2).map(|bounds| &text[bounds[0]..bounds[1]]).collect()
}

/// The body is nearly all of a document and needs no YAML parser, so it is cut out first.
fn split_at_body(document: &str) -> Result<(&str, &str, &str), Fault<'_>> {
    let mut lines = document.split_inclusive('\n');
    let end = &document[document.len()..];
    let Some(key) = lines.find(|line| line.starts_with("body:")) else { return Ok((document, end, end)) };
    if !key["body:".len()..].trim_ascii_start().starts_with('|') {
        return Err(Fault::new(key, "expected `body: |`"));
    }
    let next_key = lines.find(|line| !line.starts_with([' ', '\t', '\n'])).unwrap_or(end);
    let (body_start, body_end) = (text::offset_in(document, key) + key.len(), text::offset_in(document, next_key));
    Ok((text::before(document, key), &document[body_start..body_end], &document[body_end..]))
}
