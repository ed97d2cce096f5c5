//! The alias metadata that accesses can carry, and which pairs of it deny that two accesses overlap.

use rustc_hash::FxHashMap;

/// A TBAA access tag. Two tags may alias when one leads to the other through `within`.
pub struct Tbaa {
    base: &'static str,
    scalar: &'static str,
    offset: u64,
    within: usize,
}

const fn tag(base: &'static str, scalar: &'static str, offset: u64, within: usize) -> Tbaa {
    Tbaa { base, scalar, offset, within }
}

pub const TBAA: [Tbaa; 11] = [
    tag("char", "char", 0, 0),
    tag("int", "int", 0, 0),
    tag("long", "long", 0, 0),
    tag("float", "float", 0, 0),
    tag("Inner", "int", 0, 1),
    tag("Inner", "int", 4, 1),
    tag("Outer", "long", 0, 2),
    tag("Outer", "int", 8, 4),
    tag("Outer", "int", 12, 5),
    tag("Other", "int", 0, 1),
    tag("Other", "float", 4, 3),
];

pub fn tbaa_disjoint(a: usize, b: usize) -> bool {
    let (mut inner, outer) = (a.max(b), a.min(b));
    while inner > outer {
        inner = TBAA[inner].within;
    }
    inner != outer
}

/// The `!alias.scope` and `!noalias` lists of an access, as sets of a domain's three scopes.
pub const SCOPES: [(u8, u8); 7] = [(1, 6), (2, 5), (4, 3), (3, 4), (1, 0), (0, 1), (6, 0)];

pub fn scopes_disjoint(a: usize, b: usize) -> bool {
    let excludes = |(scopes, _): (u8, u8), (_, noalias): (u8, u8)| scopes != 0 && scopes & !noalias == 0;
    excludes(SCOPES[a], SCOPES[b]) || excludes(SCOPES[b], SCOPES[a])
}

/// The metadata nodes of a module.
#[derive(Default)]
pub struct Metadata {
    numbers: FxHashMap<String, usize>,
    domains: usize,
    pub text: String,
}

impl Metadata {
    /// The name of the node with these operands.
    pub fn node(&mut self, operands: String) -> String {
        let next = self.numbers.len();
        let number = self.numbers.entry(operands).or_insert_with_key(|operands| {
            self.text += &format!("!{next} = !{{{operands}}}\n");
            next
        });
        format!("!{number}")
    }

    pub fn tbaa(&mut self, tag: usize) -> String {
        let Tbaa { base, scalar, offset, .. } = TBAA[tag];
        let operands = format!("{}, {}, i64 {offset}", self.tbaa_type(base), self.tbaa_type(scalar));
        self.node(operands)
    }

    fn tbaa_type(&mut self, name: &str) -> String {
        let members: &[_] = match name {
            "root" => &[],
            "char" => &[("root", 0)],
            "Inner" => &[("int", 0), ("int", 4)],
            "Outer" => &[("long", 0), ("Inner", 8)],
            "Other" => &[("int", 0), ("float", 4)],
            _ => &[("char", 0)],
        };
        let members = members.iter().map(|(member, offset)| format!(", {}, i64 {offset}", self.tbaa_type(member)));
        let operands = format!("!\"{name}\"{}", members.collect::<String>());
        self.node(operands)
    }

    pub fn new_domain(&mut self) -> usize {
        self.domains += 1;
        self.domains
    }

    /// The list of a domain's scopes that are in the set.
    pub fn scope_list(&mut self, domain: usize, set: u8) -> String {
        let parent = self.node(format!("!\"domain {domain}\""));
        let members = (0..3).filter(|scope| set >> scope & 1 != 0);
        let scopes: Vec<_> = members.map(|scope| self.node(format!("!\"scope {domain}.{scope}\", {parent}"))).collect();
        self.node(scopes.join(", "))
    }
}
