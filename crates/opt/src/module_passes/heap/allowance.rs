//! A limit that grows with the module's instructions. They are counted only as far as is needed, since that reads them.

use memopt_ir::GlobalId;

use super::bodies::Bodies;

pub(super) struct Allowance<'b, 'a> {
    bodies: &'b Bodies<'a>,
    /// Those that need no reading are at the end, and are counted first.
    uncounted: Vec<GlobalId>,
    /// The instructions of the other functions.
    counted: usize,
    least: usize,
    /// For each hundred instructions.
    percent: usize,
    spent: usize,
}

impl<'b, 'a> Allowance<'b, 'a> {
    pub fn new(bodies: &'b Bodies<'a>, least: usize, percent: usize) -> Self {
        let mut uncounted = bodies.program.module.definitions().to_vec();
        uncounted.sort_by_key(|&function| bodies.is_summarized(function));
        Self { bodies, uncounted, counted: 0, least, percent, spent: 0 }
    }

    fn known_left(&self) -> usize {
        self.least.max(self.counted * self.percent / 100).saturating_sub(self.spent)
    }

    /// As much of what is wanted as is left.
    pub fn up_to(&mut self, wanted: usize) -> usize {
        while self.known_left() < wanted
            && let Some(function) = self.uncounted.pop()
        {
            self.counted += self.bodies.outline(function).map_or(0, |outline| outline.size);
        }
        self.known_left().min(wanted)
    }

    pub fn spend(&mut self, amount: usize) {
        self.spent += amount;
    }
}
