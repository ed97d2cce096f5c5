//! Expands the grammars in `grammars/` into random text.
//!
//! ```text
//! # A comment
//! step:
//! | one choice, which may use @other rules
//! | another, of
//!   two lines
//! ```
//!
//! A rule whose name starts with a capital is expanded once for each program, so that all its uses agree.

use fastrand::Rng;
use rustc_hash::FxHashMap;

/// From this depth on, a rule takes its first choice, which must lead to an end. That keeps functions short.
const MAX_DEPTH: usize = 7;
/// The rule for the simple statements of a kind of program.
const STEP: &str = "step";

pub struct Expander<'g> {
    rules: FxHashMap<&'g str, Vec<String>>,
    settled: FxHashMap<String, String>,
    rng: Rng,
}

impl<'g> Expander<'g> {
    pub fn new(grammars: [&'g str; 2], mut rng: Rng) -> Self {
        let mut rules: FxHashMap<_, _> = grammars.into_iter().flat_map(parse).collect();
        // A program that lacks some kinds of step combines the others more often, and none of them hides a fault.
        let steps = rules.get_mut(STEP).expect("each grammar has steps");
        rng.shuffle(steps);
        steps.truncate(rng.usize(steps.len() / 2..=steps.len()));
        Expander { rules, settled: FxHashMap::default(), rng }
    }

    pub fn expand(&mut self, name: &str, depth: usize) -> String {
        if let Some(text) = self.settled.get(name) {
            return text.clone();
        }
        let is_settled = name.starts_with(char::is_uppercase);
        let choices = self.rules.get(name).unwrap_or_else(|| panic!("the grammar has no rule `{name}`"));
        let is_cut_short = depth >= MAX_DEPTH && choices.iter().any(|choice| choice.contains("@block"));
        let choice = choices[if is_cut_short { 0 } else { self.rng.usize(..choices.len()) }].clone();
        let text = self.substitute(&choice, depth + 1);
        if is_settled {
            self.settled.insert(name.into(), text.clone());
        }
        text
    }

    fn substitute(&mut self, choice: &str, depth: usize) -> String {
        let mut pieces = choice.split('@');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let name_length = piece.find(|c: char| !c.is_alphabetic() && c != '_').unwrap_or(piece.len());
            let (name, rest) = piece.split_at(name_length);
            let line = text.rsplit('\n').next().unwrap_or_default();
            let new_line = format!("\n{}", &line[..line.len() - line.trim_start().len()]);
            text += &self.expand(name, depth).replace('\n', &new_line);
            text += rest;
        }
        text
    }
}

fn parse(grammar: &str) -> Vec<(&str, Vec<String>)> {
    let mut rules: Vec<(&str, Vec<String>)> = Vec::new();
    for line in grammar.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Some(choice) = line.strip_prefix('|') {
            let (_, choices) = rules.last_mut().expect("a choice follows a rule's name");
            choices.push(choice.trim_start().into());
        } else if let Some(more) = line.strip_prefix("  ") {
            let choice = rules.last_mut().and_then(|(_, choices)| choices.last_mut());
            *choice.expect("an indented line follows a choice") += &format!("\n{more}");
        } else {
            rules.push((line.strip_suffix(':').expect("a colon follows a rule's name"), Vec::new()));
        }
    }
    rules
}
