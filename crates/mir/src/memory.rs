//! The memory operands of a merged instruction: the union of both sides, widened if llc would ignore that many.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use crate::text::{self, words};

/// llc's alias queries give up on an instruction with more operands than this.
const LIMIT: usize = 16;

/// What an instruction may access. With no operands, it may access anything.
#[derive(Clone)]
pub enum MemoryOperands<'a> {
    /// The text after `::`.
    Read(&'a str),
    Merged(BTreeSet<&'a str>),
}

impl Default for MemoryOperands<'_> {
    fn default() -> Self {
        Self::Read("")
    }
}

impl<'a> MemoryOperands<'a> {
    fn into_set(self) -> BTreeSet<&'a str> {
        match self {
            Self::Read(list) => words(list).collect(),
            Self::Merged(set) => set,
        }
    }

    pub fn has_several(&self) -> bool {
        match self {
            Self::Read(list) => words(list).nth(1).is_some(),
            Self::Merged(set) => set.len() > 1,
        }
    }

    pub fn merge(&mut self, other: Self) {
        if matches!((&*self, &other), (Self::Read(ours), Self::Read(theirs)) if ours == theirs) {
            return;
        }
        let mut sets = [std::mem::take(self).into_set(), other.into_set()];
        // Adding the smaller to the larger keeps a series of merges from being quadratic.
        sets.sort_by_key(BTreeSet::len);
        let [smaller, mut larger] = sets;
        if !smaller.is_empty() {
            larger.extend(smaller);
            *self = Self::Merged(larger);
        }
    }

    /// Prints `::` and the operands, if there are any.
    pub fn write(&self, pointers: &Pointers<'_>, output: &mut String) {
        let set = self.clone().into_set();
        let mut operands = widen(&set, pointers).unwrap_or_else(|| set.iter().map(|&text| text.to_owned()).collect());
        operands.sort();
        if !operands.is_empty() {
            output.extend([" :: ", &operands.join(", ")]);
        }
    }
}

/// Finds the pointer that another is an offset from, in the IR of one function.
pub struct Pointers<'a> {
    ir: &'a str,
    roots: OnceCell<FxHashMap<&'a str, &'a str>>,
}

impl<'a> Pointers<'a> {
    pub fn new(ir: &'a str) -> Self {
        Self { ir, roots: OnceCell::new() }
    }

    /// The value behind any `getelementptr`s that lead to `%ir.name`, in the same notation.
    fn root(&self, pointer: &str) -> String {
        let roots = self.roots.get_or_init(|| {
            let mut roots = FxHashMap::default();
            for (name, base) in self.ir.lines().filter_map(offset_and_base) {
                roots.insert(name, roots.get(base).copied().unwrap_or(base));
            }
            roots
        });
        let root = pointer.strip_prefix("%ir.").and_then(|name| roots.get(name));
        root.map_or_else(|| pointer.to_owned(), |root| format!("%ir.{root}"))
    }
}

/// The two names in `%name = getelementptr T, ptr %base, ...`.
fn offset_and_base(line: &str) -> Option<(&str, &str)> {
    let mut rest = words(line);
    let name = rest.next()?.strip_prefix('%')?;
    rest.nth(1).filter(|&opcode| opcode == "getelementptr")?;
    // The element type may hold pointers too, but a type is never followed by a name without a comma between.
    let base = rest.find(|word| word.starts_with('%') && text::before(line, word).ends_with(", ptr "))?;
    Some((name, &base[1..]))
}

/// The steps by which operands give up precision, until few enough are left.
#[derive(Clone, Copy)]
enum Precision {
    /// The same bytes, with only the alignment and metadata that all agree on.
    Bytes,
    /// Any bytes of the same object.
    Object,
    /// Any address. Unlike having no operand, this still tells llc that the access is not volatile or atomic.
    Anywhere,
}

fn widen(operands: &BTreeSet<&str>, pointers: &Pointers<'_>) -> Option<Vec<String>> {
    if operands.len() <= LIMIT {
        return None;
    }
    let accesses: Vec<_> = operands.iter().map(|operand| Access::parse(operand)).collect::<Option<_>>()?;
    [Precision::Bytes, Precision::Object, Precision::Anywhere].into_iter().find_map(|precision| {
        let mut widened = BTreeMap::<String, Access<'_>>::new();
        for access in &accesses {
            let entry = widened.entry(access.describe(precision, pointers));
            entry.and_modify(|common| common.keep_common_facts(access)).or_insert_with(|| access.clone());
        }
        (widened.len() <= LIMIT).then(|| widened.iter().map(|(place, access)| access.print(place, precision)).collect())
    })
}

/// One operand, such as `(volatile load (s32) from %ir.p + 8, align 8, !tbaa !3)`.
#[derive(Clone, Default)]
struct Access<'a> {
    /// Flags that hold only if they hold for every operand.
    promises: Vec<&'a str>,
    /// Direction, volatility and ordering.
    kind: Vec<&'a str>,
    value_type: &'a str,
    /// `from`, `into` or `on`, and the pointer.
    address: Option<(&'a str, &'a str)>,
    offset: i64,
    alignment: u64,
    address_space: Option<&'a str>,
    metadata: Vec<(&'a str, &'a str)>,
}

impl<'a> Access<'a> {
    fn parse(operand: &'a str) -> Option<Self> {
        let mut rest = words(operand.strip_prefix('(')?.strip_suffix(')')?);
        let mut access = Self::default();
        while access.value_type.is_empty() {
            match rest.next()? {
                word @ ("non-temporal" | "dereferenceable" | "invariant") => access.promises.push(word),
                word if word.starts_with('(') || word == "unknown-size" => access.value_type = word,
                word => access.kind.push(word),
            }
        }
        // llc leaves out an alignment that equals the size.
        let bits = access.value_type.strip_prefix("(s").and_then(text::leading_number);
        let size = bits.map(|(bits, _)| u64::from(bits / 8)).filter(|size| size.is_power_of_two());
        access.alignment = size.unwrap_or(1);
        while let Some(word) = rest.next() {
            let value = rest.next()?;
            match word {
                "from" | "into" | "on" => access.address = Some((word, value)),
                "+" | "-" => access.offset = format!("{word}{value}").parse().ok()?,
                "align" => access.alignment = value.parse().ok()?,
                "basealign" => {}
                "addrspace" => access.address_space = Some(value),
                _ if word.starts_with('!') => access.metadata.push((word, value)),
                _ => return None,
            }
        }
        access.alignment = access.alignment.min(1 << access.offset.trailing_zeros().min(32));
        Some(access)
    }

    fn describe(&self, precision: Precision, pointers: &Pointers<'_>) -> String {
        let (kind, value_type) = (self.kind.join(" "), self.value_type);
        let place = match (precision, self.address) {
            (Precision::Bytes, Some((direction, pointer))) if self.offset != 0 => {
                let sign = if self.offset < 0 { '-' } else { '+' };
                format!("{value_type} {direction} {pointer} {sign} {}", self.offset.unsigned_abs())
            }
            (Precision::Bytes, Some((direction, pointer))) => format!("{value_type} {direction} {pointer}"),
            (Precision::Object, Some((direction, pointer))) => {
                format!("unknown-size {direction} {}", pointers.root(pointer))
            }
            _ => value_type.to_owned(),
        };
        let address_space = self.address_space.map(|space| format!(", addrspace {space}")).unwrap_or_default();
        format!("{kind} {place}{address_space}")
    }

    fn keep_common_facts(&mut self, other: &Self) {
        self.promises.retain(|promise| other.promises.contains(promise));
        self.metadata.retain(|attachment| other.metadata.contains(attachment));
        self.alignment = self.alignment.min(other.alignment);
    }

    fn print(&self, description: &str, precision: Precision) -> String {
        let same_bytes = matches!(precision, Precision::Bytes);
        let promises: String =
            self.promises.iter().filter(|_| same_bytes).flat_map(|&promise| [promise, " "]).collect();
        // Scopes speak of the access, while a type or range speaks of the bytes that are no longer named.
        let holds = |name: &str| same_bytes || matches!(name, "!alias.scope" | "!noalias");
        let metadata = self.metadata.iter().filter(|(name, _)| holds(name));
        let metadata: String = metadata.flat_map(|&(name, node)| [", ", name, " ", node]).collect();
        format!("({promises}{description}, align {}{metadata})", self.alignment)
    }
}
