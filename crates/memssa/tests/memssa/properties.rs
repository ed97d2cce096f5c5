use fastrand::Rng;
use memopt_cfg::{Block, Graph};
use memopt_memssa::{Access, AccessKind, Effect, Inst, Place, Walker};

use crate::program::{Built, Program};
use crate::random;
use crate::reference::{self, Point};

const CELLS: u32 = 6;
/// Buckets numbered from here on are shared between cells, so that they have members the oracle refutes.
const SHARED: u32 = CELLS;

struct Case {
    rng: Rng,
    program: Program,
    built: Built,
}

/// A new instruction, filed for each cell it writes under one of that cell's keys, and under others at random.
fn random_inst(rng: &mut Rng, program: &mut Program) -> (Inst, Effect) {
    let effect = if rng.usize(..3) == 0 { Effect::Use } else { Effect::Def };
    let count = if effect == Effect::Def { rng.usize(..3) } else { 0 };
    let writes: Vec<u32> = (0..count).map(|_| rng.u32(..CELLS)).collect();
    let inst = program.create(&[]);
    let mut keys: Vec<u32> = (0..rng.usize(..2)).map(|_| rng.u32(..SHARED + 2)).collect();
    for cell in &writes {
        keys.extend(program.cells.keys[cell].iter().filter_map(|keys| rng.choice(keys)));
    }
    keys.into_iter().for_each(|key| program.cells.buckets.entry(key).or_default().push(inst));
    program.cells.writes[inst.index()] = writes;
    (inst, effect)
}

impl Case {
    fn new(seed: u64) -> Self {
        println!("seed {seed}");
        let mut rng = Rng::with_seed(seed);
        let count = rng.usize(1..if seed.is_multiple_of(8) { 80 } else { 16 });
        let mut program = Program { edges: random::edges(&mut rng, count), ..Program::new(count, []) };
        for cell in 0..CELLS {
            let more = (0..rng.usize(..3)).map(|_| rng.u32(..SHARED + 2));
            program.cells.keys.insert(cell, (cell > 0).then(|| more.chain([cell]).collect()));
        }
        for _ in 0..rng.usize(..3 * count) {
            let inst = random_inst(&mut rng, &mut program);
            program.code[rng.usize(..count)].push(inst);
        }
        let built = program.build();
        let mut case = Self { rng, program, built };
        case.clear_unreachable();
        case
    }

    fn clear_unreachable(&mut self) {
        for (block, code) in self.program.code.iter_mut().enumerate() {
            code.retain(|_| self.built.tree.is_reachable(Block::new(block)));
        }
    }

    fn block(&mut self) -> Block {
        Block::new(self.rng.usize(..self.program.code.len()))
    }

    /// A block and the index of an instruction in it.
    fn position(&mut self) -> Option<(usize, usize)> {
        let code = self.program.code.iter().enumerate();
        self.rng.choice(code.flat_map(|(block, code)| (0..code.len()).map(move |at| (block, at))).collect::<Vec<_>>())
    }

    /// Takes a random instruction out of the program, but not out of the graph.
    fn take(&mut self) -> Option<(Inst, Effect)> {
        self.position().map(|(block, at)| self.program.code[block].remove(at))
    }

    /// Puts an instruction somewhere in the program, and returns that place.
    fn put(&mut self, inst: (Inst, Effect)) -> Place {
        let whole =
            if self.rng.usize(..8) == 0 { self.block() } else { *self.rng.choice(self.built.tree.rpo()).unwrap() };
        let (anchor, choice) = (self.position(), self.rng.usize(..6));
        let access = |block: usize, at: usize| self.built.access(self.program.code[block][at].0);
        let (block, at, place) = match (anchor, choice) {
            (Some((block, at)), 0 | 1) => (block, at, Place::Before(access(block, at))),
            (Some((block, at)), 2 | 3) => (block, at + 1, Place::After(access(block, at))),
            (_, 4) => (whole.index(), 0, Place::Start(whole)),
            _ => (whole.index(), self.program.code[whole.index()].len(), Place::End(whole)),
        };
        self.program.code[block].insert(at, inst);
        place
    }

    fn remove_one(&mut self) {
        if let Some((inst, _)) = self.take() {
            self.built.remove(inst);
        }
    }

    fn edit_accesses(&mut self) {
        match self.rng.usize(..4) {
            0 => self.remove_one(),
            1 => {
                let (inst, effect) = random_inst(&mut self.rng, &mut self.program);
                let place = self.put((inst, effect));
                self.built.ssa.insert(inst, effect, place);
            }
            2 => {
                let Some(moved) = self.take() else { return };
                let place = self.put(moved);
                self.built.ssa.move_to(self.built.access(moved.0), place);
            }
            _ => {
                let Some((block, at)) = self.position() else { return };
                let old = self.program.code[block][at].0;
                let new = self.program.create(&self.program.cells.writes[old.index()].clone());
                self.program.code[block][at].0 = new;
                self.built.ssa.set_inst(self.built.access(old), new);
            }
        }
    }

    fn edit_control_flow(&mut self) {
        let (a, b, edge) = (self.block(), self.block(), self.rng.choice(0..self.program.edges.len()));
        let (Program { edges, code, .. }, ssa) = (&mut self.program, &mut self.built.ssa);
        let new = Block::new(code.len());
        match (self.rng.usize(..8), edge) {
            (0 | 1, Some(edge)) => {
                let (from, to) = edges.swap_remove(edge);
                edges.extend([(from, new), (new, to)]);
                code.push(Vec::new());
                ssa.split_edge(from, to, new);
            }
            (2, Some(edge)) => {
                let (from, to) = edges.swap_remove(edge);
                ssa.remove_edge(from, to);
            }
            (3, _) if b.index() > 0 => {
                edges.retain(|&(from, to)| from != b && to != b);
                code[b.index()].clear();
                ssa.remove_block(b);
            }
            (4, Some(edge)) if edges[edge].0 != edges[edge].1 => {
                let (into, from) = edges[edge];
                edges.retain(|edge| edge.1 != from);
                edges.iter_mut().filter(|edge| edge.0 == from).for_each(|edge| edge.0 = into);
                let moved = std::mem::take(&mut code[from.index()]);
                code[into.index()].extend(moved);
                ssa.merge_blocks(into, from);
            }
            (5 | 6, _) if b.index() > 0 => {
                edges.push((a, b));
                ssa.add_edge(a, b);
            }
            _ => {
                code.push(Vec::new());
                edges.push((a, new));
                ssa.add_block(new);
                ssa.add_edge(a, new);
            }
        }
    }

    /// Puts random queries to each walker, and counts the answers that are none, a def and a phi.
    fn check_queries(&mut self, walkers: &mut [Walker<u32>], answers: &mut [usize; 3]) {
        let Built { graph, tree, ssa } = &self.built;
        for _ in 0..12 {
            let block = *self.rng.choice(tree.rpo()).unwrap();
            let mut chain = vec![ssa.exit_state(block)];
            while chain[chain.len() - 1] != ssa.live_on_entry() {
                chain.push(ssa.defining(chain[chain.len() - 1]));
            }
            let at = self.rng.usize(..chain.len().min(3));
            let floor = if self.rng.bool() { ssa.live_on_entry() } else { chain[self.rng.usize(at..chain.len())] };
            let steps =
                reference::walk(&self.program, graph, tree, block, Point::of(ssa, chain[at]), Point::of(ssa, floor));
            let (cells, cell) = (&mut self.program.cells, self.rng.u32(..CELLS));
            let expected =
                steps.iter().find(|(_, defs)| defs.iter().any(|def| cells.writes[def.index()].contains(&cell)));
            answers[expected.map_or(0, |step| 1 + usize::from(matches!(step.0, Point::Phi(_))))] += 1;
            for walker in &mut *walkers {
                let found = walker.clobber(&mut self.built.context(cells), chain[at], &cell, floor);
                assert_eq!(found.map(|found| Point::of(ssa, found)), expected.map(|step| step.0));
                if let Some((_, defs)) = expected {
                    let witness = walker.witness().expect("an answer has a witness");
                    assert!(defs.contains(&witness) && cells.writes[witness.index()].contains(&cell));
                }
                assert!(cells.asked.drain(..).all(|asked| steps.iter().any(|(_, defs)| defs.contains(&asked))));
            }
        }
    }
}

/// Everything that the graph says about each block.
fn describe(Built { graph, ssa, .. }: &Built) -> Vec<Vec<(AccessKind, Block, Point, Point)>> {
    let name = |a: Access| (ssa.kind(a), ssa.block(a), Point::of(ssa, a), Point::of(ssa, ssa.defining(a)));
    let ends = |block| [ssa.entry_state(block), ssa.exit_state(block)];
    let all = |block| ssa.phi(block).into_iter().chain(ssa.accesses(block)).chain(ends(block)).map(name).collect();
    (0..graph.block_count()).map(Block::new).map(all).collect()
}

fn walkers() -> [Walker<u32>; 4] {
    [0, 3, 10, usize::MAX].map(Walker::with_direct_steps)
}

#[test]
fn the_walker_equals_the_reference_as_defs_are_removed() {
    let (mut walkers, mut answers) = (walkers(), [0; 3]);
    for seed in 0..1500 {
        let mut case = Case::new(seed);
        for _ in 0..8 {
            case.check_queries(&mut walkers, &mut answers);
            (0..1 + case.program.code.len() / 8).for_each(|_| case.remove_one());
            assert_eq!(case.built.ssa.verify(&case.built.graph, &case.built.tree), Ok(()));
        }
    }
    assert!(answers.iter().all(|&count| count > 5000), "answers that are none, a def and a phi: {answers:?}");
}

#[test]
fn any_sequence_of_updates_equals_a_rebuild() {
    let (mut walkers, mut answers, mut immediate) = (walkers(), [0; 3], 0);
    for seed in 0..1000 {
        let mut case = Case::new(seed);
        for _ in 0..8 {
            for _ in 0..case.rng.usize(1..6) {
                if case.rng.usize(..4) == 0 {
                    case.edit_control_flow()
                } else {
                    case.edit_accesses()
                }
                if !case.built.ssa.is_pending() {
                    immediate += 1;
                    assert_eq!(case.built.ssa.verify(&case.built.graph, &case.built.tree), Ok(()));
                }
            }
            let insts = |case: &Case| case.program.code.concat().into_iter().map(|(inst, _)| inst);
            let before: Vec<_> = insts(&case).map(|inst| (inst, case.built.access(inst))).collect();
            case.built.commit(&case.program);
            case.clear_unreachable();
            assert_eq!(describe(&case.built), describe(&case.program.build()));
            assert!(insts(&case).all(|inst| before.contains(&(inst, case.built.access(inst)))));
            walkers.iter_mut().for_each(Walker::reset);
            case.check_queries(&mut walkers, &mut answers);
        }
    }
    assert!(immediate > 2000, "only {immediate} edits took effect at once");
}

#[test]
fn accesses_dominate_as_their_positions_say() {
    for seed in 0..200 {
        let Case { built: Built { tree, ssa, .. }, .. } = Case::new(seed);
        let mut all = vec![ssa.live_on_entry()];
        for &block in tree.rpo() {
            let forward: Vec<_> = ssa.accesses(block).collect();
            assert!(ssa.accesses(block).rev().eq(forward.iter().rev().copied()));
            assert!(forward.windows(2).all(|w| ssa.next(w[0]) == Some(w[1]) && ssa.previous(w[1]) == Some(w[0])));
            all.extend(ssa.phi(block).into_iter().chain(forward));
        }
        for (i, &a) in all.iter().enumerate() {
            for (j, &b) in all.iter().enumerate() {
                assert_eq!(ssa.dominates(&tree, a, b), i <= j && tree.dominates(ssa.block(a), ssa.block(b)));
            }
        }
    }
}
