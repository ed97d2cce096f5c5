//! Walking through phis of addresses.

use std::collections::{HashMap, HashSet};

use fastrand::Rng;
use memopt_cfg::{Block, Graph};
use memopt_memssa::{Access, Inst, MemorySsa, Oracle, Walker};

use crate::program::{Built, Program};
use crate::random;
use crate::reference::Point;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Address {
    Cell(u32),
    /// The phi of addresses in this block.
    Phi(Block),
}

struct Pointers<'a> {
    program: &'a Program,
    /// By edge, the input of the target's phi.
    inputs: HashMap<(Block, Block), Address>,
}

impl Oracle for Pointers<'_> {
    type Location = Address;
    type Key = u32;

    fn clobbers(&mut self, inst: Inst, address: &Address) -> bool {
        let writes = &self.program.cells.writes[inst.index()];
        match address {
            Address::Cell(cell) => writes.contains(cell),
            Address::Phi(_) => !writes.is_empty(),
        }
    }

    fn translate(&mut self, address: &Address, block: Block, predecessor: Block) -> Option<Address> {
        match *address {
            Address::Phi(own) => (own == block).then(|| self.inputs[&(predecessor, block)]),
            cell => Some(cell),
        }
    }

    fn floor(&mut self, ssa: &MemorySsa, address: &Address) -> Option<Access> {
        if let Address::Phi(block) = address { Some(ssa.entry_state(*block)) } else { None }
    }
}

/// The answer for the phi of addresses in `block`, asked at that block's start.
fn through_phis(built: &Built, pointers: &mut Pointers<'_>, block: Block) -> Point {
    let start = built.ssa.entry_state(block);
    Point::of(
        &built.ssa,
        Walker::default().clobber_through_phis(&mut built.context(pointers), start, &Address::Phi(block)),
    )
}

#[test]
fn a_phi_is_passed_when_each_arm_writes_the_other_arms_address() {
    let [left, right, join] = [1, 2, 3].map(Block::new);
    for (written_on_the_left, passes) in [(2, true), (1, false)] {
        let mut program = Program::new(4, [(0, 1), (0, 2), (1, 3), (2, 3)]);
        program.write(0, &[1]);
        let nearest = program.write(0, &[2]);
        program.write(0, &[3]);
        program.write(1, &[written_on_the_left]);
        program.write(2, &[1]);
        let inputs = HashMap::from([((left, join), Address::Cell(1)), ((right, join), Address::Cell(2))]);
        let answer = through_phis(&program.build(), &mut Pointers { program: &program, inputs }, join);
        assert_eq!(answer, if passes { Point::Inst(nearest) } else { Point::Phi(join) });
    }
}

#[test]
fn no_path_to_the_answer_has_a_clobber() {
    let mut passed = 0;
    for seed in 0..4000 {
        let mut rng = Rng::with_seed(seed);
        let count = rng.usize(2..14);
        let mut program = Program { edges: random::edges(&mut rng, count), ..Program::new(count, []) };
        (0..2 * count).for_each(|_| _ = program.write(rng.usize(..count), &[rng.u32(..12)][..rng.usize(..2)]));
        let built = program.build();
        let mut input = |from: Block| match built.tree.idom(from) {
            Some(above) if above.index() > 0 && rng.usize(..4) == 0 => Address::Phi(above),
            Some(_) if rng.usize(..3) == 0 => Address::Phi(from),
            _ => Address::Cell(rng.u32(..12)),
        };
        let inputs = program.edges.iter().map(|&edge| (edge, input(edge.0))).collect();
        let mut pointers = Pointers { program: &program, inputs };
        for &start in &built.tree.rpo()[1..] {
            let answer = through_phis(&built, &mut pointers, start);
            passed += usize::from(answer != Point::of(&built.ssa, built.ssa.entry_state(start)));
            let (mut work, mut seen) = (vec![(start, Address::Phi(start))], HashSet::new());
            while let Some((block, address)) = work.pop() {
                if answer == Point::Phi(block) || !seen.insert((block, address)) {
                    continue;
                }
                assert!(block.index() > 0 || answer == Point::LiveOnEntry, "seed {seed}: a path misses {answer:?}");
                for &from in built.graph.predecessors(block).iter().filter(|&&from| built.tree.is_reachable(from)) {
                    let address =
                        if address == Address::Phi(block) { pointers.inputs[&(from, block)] } else { address };
                    let mut defs = program.code[from.index()].iter().rev().map(|&(def, _)| def);
                    match defs.find(|&def| answer == Point::Inst(def) || pointers.clobbers(def, &address)) {
                        Some(def) => assert_eq!(Point::Inst(def), answer, "seed {seed}"),
                        None => work.push((from, address)),
                    }
                }
            }
        }
    }
    assert!(passed > 500, "only {passed} queries got past a phi");
}
