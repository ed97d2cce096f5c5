//! Random functions, irreducible ones included, that return a hash of everything they load.

use cranelift_codegen::data_value::DataValue;
use fastrand::Rng;

use crate::{interpret, optimize};

/// `v1` and `v2` point to the first two slots, and `v3` to either. Region 1 is the third slot, at `v4`.
const PROLOGUE: &str = r#"
function %scribble(i64, i64) {
block0(v0: i64, v1: i64):
    store v1, v0
    return
}
function %main(i64) -> i64 {
    ss0 = explicit_slot 32
    ss1 = explicit_slot 32
    ss2 = explicit_slot 32
    region0 = 0 "first two slots"
    region1 = 1 "third slot"
    fn0 = %scribble(i64, i64)
block0(v0: i64):
    v1 = stack_addr.i64 ss0
    v2 = stack_addr.i64 ss1
    v3 = select v0, v1, v2
    v4 = stack_addr.i64 ss2
    v5 = iconst.i64 1
    v6 = iconst.i64 8
    v7 = iconst.i64 0x9e37_79b9_7f4a_7c15
    v8 = iconst.i64 30
"#;

struct Writer {
    rng: Rng,
    text: String,
    values: usize,
    /// Bases and offsets. No base means the block's own pointer.
    places: [(Option<&'static str>, &'static str); 3],
}

impl Writer {
    fn line(&mut self, line: String) {
        self.text += &line;
        self.text.push('\n');
    }

    fn fresh(&mut self) -> String {
        self.values += 1;
        format!("v{}", self.values)
    }

    fn value(&mut self, expression: String) -> String {
        let value = self.fresh();
        self.line(format!("{value} = {expression}"));
        value
    }

    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.rng.usize(..choices.len())]
    }

    /// Writes one access, and returns the new hash.
    fn access(&mut self, hash: String, moving: &str) -> String {
        // Each function keeps to a few places, so that loads repeat.
        let place = self.rng.usize(..self.places.len());
        let (base, offset) = self.places[place];
        let base = base.unwrap_or(moving);
        let region = self.pick(&["", if base == "v4" { "region1" } else { "region0" }]);
        let flags = format!("{region} {}", if self.rng.usize(..8) == 0 { "big" } else { "" });
        let pointer = if self.rng.usize(..4) == 0 { self.value(format!("iadd {base}, v6")) } else { base.into() };
        match self.rng.usize(..20) {
            0 if base != "v4" => self.line(format!("call fn0({pointer}, {hash})")),
            0..6 => {
                let opcode = self.pick(&["store", "store", "istore8", "istore32"]);
                self.line(format!("{opcode} {flags} {hash}, {pointer}{offset}"));
            }
            _ => {
                let opcode = self.pick(&["load", "load", "load", "load", "uload8", "sload8", "uload32"]);
                let ty = if opcode == "uload32" { "" } else { ".i64" };
                let loaded = self.value(format!("{opcode}{ty} {flags} {pointer}{offset}"));
                let mixed = self.value(format!("iadd {hash}, {loaded}"));
                let spread = self.value(format!("imul {mixed}, v7"));
                return self.value(format!("rotl {spread}, v8"));
            }
        }
        hash
    }

    /// Every block takes the hash, the fuel left, and a pointer that changes from one visit to the next.
    fn block(&mut self, block: usize, count: usize) {
        let [mut hash, fuel, moving] = [(); 3].map(|()| self.fresh());
        self.line(format!("block{}({hash}: i64, {fuel}: i64, {moving}: i64):", 2 * block + 2));
        for _ in 0..self.rng.usize(..10) {
            hash = self.access(hash, &moving);
        }
        let left = self.value(format!("isub {fuel}, v5"));
        self.line(format!("brif {left}, block{0}, block1({hash})\nblock{0}:", 2 * block + 3));
        let bit = self.value(format!("band {hash}, v6"));
        let shifted = self.value(format!("iadd.i64 v1, {bit}"));
        let [first, second] = [(block + 1) % count, self.rng.usize(..count)].map(|target| {
            format!("block{}({hash}, {left}, {})", 2 * target + 2, self.pick(&["v1", "v2", &shifted, &moving]))
        });
        self.line(format!("brif {bit}, {first}, {second}"));
    }
}

fn generate(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let bases = [Some("v1"), Some("v1"), Some("v2"), Some("v3"), Some("v4"), None];
    let places = [(); 3].map(|()| (rng.choice(bases).unwrap(), rng.choice(["", "", "+8", "+3", "+7"]).unwrap()));
    let mut writer = Writer { rng, text: PROLOGUE.into(), values: 10, places };
    let count = writer.rng.usize(1..8);
    let second_entry = 2 * writer.rng.usize(..count) + 2;
    writer.line(format!("brif v0, block2(v7, v8, v1), block{second_entry}(v7, v8, v2)"));
    (0..count).for_each(|block| writer.block(block, count));
    writer.text + "block1(v9: i64):\nreturn v9\n}"
}

#[test]
fn random_functions_return_what_they_did_before() {
    let mut removed = 0;
    for seed in 0..1000 {
        let text = generate(seed);
        let before = cranelift_reader::parse_functions(&text).unwrap_or_else(|error| panic!("{error}\n{text}"));
        let (after, counts): (Vec<_>, Vec<_>) = before.iter().map(optimize).unzip();
        removed += counts.iter().sum::<usize>();
        for argument in [0, 1].map(|argument| [DataValue::I64(argument)]) {
            let (expected, found) = (interpret(&before, "%main", &argument), interpret(&after, "%main", &argument));
            assert_eq!(found, expected, "seed {seed}\n{text}");
        }
    }
    assert!(removed > 1000, "only {removed} loads were removed");
}

/// Far more stores lie between each pair of loads than the walker steps over directly.
#[test]
fn there_is_no_scan_limit() {
    const N: usize = 5000;
    for (region_of_one_store, expected) in [("region1", N), ("region0", 0), ("", 0)] {
        let loads = |first: usize| (0..N).map(move |k| format!("v{} = load.i64 region0 v0+{}\n", first + k, 8 * k));
        let store = |k| format!("store {} v0, v1\n", if k == N / 2 { region_of_one_store } else { "region1" });
        let body: String = loads(2).chain((0..N).map(store)).chain(loads(N + 2)).collect();
        let regions = "region0 = 0 \"a\"\nregion1 = 1 \"b\"";
        let text = format!("function %f(i64, i64) {{\n{regions}\nblock0(v0: i64, v1: i64):\n{body}return\n}}");
        assert_eq!(optimize(&cranelift_reader::parse_functions(&text).unwrap()[0]).1, expected);
    }
}
