//! Writes a function's blocks, turning assignments to variables into phis.

use std::fmt::{Display, Write};
use std::rc::Rc;

use super::tree::Var;
use super::types::Type;

#[derive(Clone, Copy)]
pub struct Label(usize);

#[derive(Clone, PartialEq)]
enum Definition {
    Text(Rc<str>),
    Phi(usize),
}

struct Phi {
    block: usize,
    var: Var,
    used: bool,
}

#[derive(Default)]
struct BasicBlock {
    /// For each edge into the block, where it comes from and what the variables hold there.
    edges: Vec<(usize, Vec<Definition>)>,
    phis: String,
    text: String,
}

pub struct Builder<'t> {
    pub types: &'t [Type],
    vars: Vec<Definition>,
    blocks: Vec<BasicBlock>,
    layout: Vec<usize>,
    /// Nothing after a terminator.
    current: Option<usize>,
    phis: Vec<Phi>,
    values: usize,
}

impl<'t> Builder<'t> {
    pub fn new(types: &'t [Type], initial: impl Iterator<Item = String>) -> Self {
        let vars = initial.map(|text| Definition::Text(text.into())).collect();
        let blocks = vec![BasicBlock::default()];
        Builder { types, vars, blocks, layout: vec![0], current: Some(0), phis: Vec::new(), values: 0 }
    }

    pub fn is_reachable(&self) -> bool {
        self.current.is_some()
    }

    pub fn get(&mut self, var: Var) -> String {
        self.name(&self.vars[var].clone())
    }

    fn name(&mut self, definition: &Definition) -> String {
        match *definition {
            Definition::Text(ref text) => text.to_string(),
            Definition::Phi(phi) => {
                self.phis[phi].used = true;
                format!("%phi{phi}")
            }
        }
    }

    pub fn set(&mut self, var: Var, value: String) {
        self.vars[var] = Definition::Text(value.into());
    }

    pub fn line(&mut self, instruction: impl Display) {
        let block = &mut self.blocks[self.current.expect("unreachable code is not written")];
        writeln!(block.text, "  {instruction}").expect("strings grow");
    }

    /// Writes an instruction and returns the name of its result.
    pub fn value(&mut self, instruction: impl Display) -> String {
        self.values += 1;
        let name = format!("%v{}", self.values);
        self.line(format_args!("{name} = {instruction}"));
        name
    }

    pub fn label(&mut self) -> Label {
        self.blocks.push(BasicBlock::default());
        Label(self.blocks.len() - 1)
    }

    /// Adds an edge from the current block, and returns the operand that its terminator needs.
    pub fn edge(&mut self, to: Label) -> String {
        self.blocks[to.0].edges.push((self.current.expect("edges leave reachable blocks"), self.vars.clone()));
        format!("label %b{}", to.0)
    }

    pub fn terminate(&mut self, instruction: impl Display) {
        self.line(instruction);
        self.current = None;
    }

    pub fn jump(&mut self, to: Label) {
        if self.is_reachable() {
            let target = self.edge(to);
            self.terminate(format_args!("br {target}"));
        }
    }

    pub fn branch(&mut self, condition: &str, targets: [Label; 2]) {
        let [taken, other] = targets.map(|target| self.edge(target));
        self.terminate(format_args!("br i1 {condition}, {taken}, {other}"));
    }

    /// Continues at a label, if anything jumps to it. `changes_later` names what edges yet to be added may change.
    pub fn start(&mut self, Label(block): Label, changes_later: impl Fn(Var) -> bool) {
        let edges = &self.blocks[block].edges;
        self.current = edges.first().map(|_| block);
        let Some((_, first)) = edges.first() else { return };
        self.layout.push(block);
        for (var, definition) in first.iter().enumerate() {
            self.vars[var] = if changes_later(var) || edges.iter().any(|(_, other)| other[var] != *definition) {
                self.phis.push(Phi { block, var, used: false });
                Definition::Phi(self.phis.len() - 1)
            } else {
                definition.clone()
            };
        }
    }

    /// Merges the current path with those that have jumped to a label.
    pub fn join(&mut self, label: Label) {
        if !self.blocks[label.0].edges.is_empty() {
            self.jump(label);
            self.start(label, |_| false);
        }
    }

    /// The function's body, without the phis that nothing uses.
    pub fn finish(mut self) -> String {
        let mut written = vec![false; self.phis.len()];
        while let Some(phi) = (0..written.len()).find(|&phi| self.phis[phi].used && !written[phi]) {
            written[phi] = true;
            let Phi { block, var, .. } = self.phis[phi];
            let inputs: Vec<_> =
                self.blocks[block].edges.iter().map(|(from, vars)| (*from, vars[var].clone())).collect();
            let inputs: Vec<_> =
                inputs.iter().map(|(from, input)| format!("[ {}, %b{from} ]", self.name(input))).collect();
            self.blocks[block].phis += &format!("  %phi{phi} = phi {} {}\n", self.types[var], inputs.join(", "));
        }
        self.layout.iter().map(|&n| format!("b{n}:\n{}{}", self.blocks[n].phis, self.blocks[n].text)).collect()
    }
}
