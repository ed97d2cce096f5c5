//! Problems that other implementations of MemorySSA have had.

use memopt_cfg::{Block, Dominators};
use memopt_memssa::{AccessKind, Effect, Place, Walker};

use crate::program::{Program, both_walkers};

const A: u32 = 0;
const B: u32 = 1;

/// Block 1 is a loop between blocks 0 and 2.
fn simple_loop() -> Program {
    Program::new(3, [(0, 1), (1, 1), (1, 2)])
}

#[test]
fn a_cached_answer_does_not_outlive_a_removed_call() {
    for mut walker in both_walkers() {
        let mut program = simple_loop();
        let (store, call, call_in_loop) =
            (program.write(0, &[A]), program.write(0, &[A, B]), program.write(1, &[A, B]));
        let load = program.read(2);
        let mut built = program.build();
        assert_eq!(built.clobber(&mut walker, &mut program, load, A), Some(built.access(call_in_loop)));
        built.remove(call_in_loop);
        assert_eq!(built.clobber(&mut walker, &mut program, load, A), Some(built.access(call)));
        built.remove(call);
        assert_eq!(built.clobber(&mut walker, &mut program, load, A), Some(built.access(store)));
        assert_eq!(built.clobber(&mut walker, &mut program, load, B), None);
    }
}

#[test]
fn one_may_alias_pointer_affects_only_what_it_can_touch() {
    for mut walker in both_walkers() {
        let mut program = simple_loop();
        let (load, wide_store) = (program.read(1), program.write(1, &[A, B]));
        program.write(1, &[B, 2]);
        let built = program.build();
        assert_eq!(built.clobber(&mut walker, &mut program, load, A), built.ssa.phi(Block::new(1)));
        assert_eq!(walker.witness(), Some(wide_store));
        assert_eq!(built.clobber(&mut walker, &mut program, load, 3), None);
    }
}

#[test]
fn a_read_only_call_is_a_use_and_needs_no_phi() {
    let mut program = simple_loop();
    let (store, call, load) = (program.write(0, &[A]), program.read(1), program.read(1));
    let built = program.build();
    assert_eq!(built.ssa.kind(built.access(call)), AccessKind::Use);
    assert_eq!((built.ssa.phi(Block::new(1)), built.ssa.defining(built.access(load))), (None, built.access(store)));
}

#[test]
fn hoisting_a_load_and_sinking_a_store_need_no_rebuild() {
    for mut walker in both_walkers() {
        let mut program = simple_loop();
        let (first, load, store) = (program.write(0, &[A]), program.read(1), program.write(1, &[B]));
        let (in_loop, after) = (program.read(1), program.read(2));
        let mut built = program.build();
        built.ssa.move_to(built.access(load), Place::End(Block::new(0)));
        assert_eq!(built.ssa.defining(built.access(load)), built.access(first));
        assert_eq!(built.clobber(&mut walker, &mut program, in_loop, B), Some(built.access(store)));

        built.ssa.move_to(built.access(store), Place::Start(Block::new(2)));
        assert!(built.ssa.is_pending());
        built.commit(&program);
        assert_eq!(built.ssa.phi(Block::new(1)), None);
        assert_eq!(built.clobber(&mut walker, &mut program, in_loop, B), None);
        assert_eq!(built.clobber(&mut walker, &mut program, after, B), Some(built.access(store)));
    }
}

#[test]
fn a_sharper_alias_fact_changes_the_next_answer() {
    for mut walker in both_walkers() {
        let mut program = simple_loop();
        let (load, store) = (program.read(1), program.write(1, &[A, B]));
        let built = program.build();
        assert_eq!(built.clobber(&mut walker, &mut program, load, A), built.ssa.phi(Block::new(1)));
        program.cells.writes[store.index()] = vec![B];
        assert_eq!(built.clobber(&mut walker, &mut program, load, A), None);
    }
}

#[test]
fn reset_makes_the_walker_read_the_buckets_again() {
    let mut program = simple_loop();
    let (store, load) = (program.write(1, &[B]), program.read(2));
    let (built, mut walker) = (program.build(), Walker::with_direct_steps(0));
    assert_eq!(built.clobber(&mut walker, &mut program, load, A), None);
    program.cells.writes[store.index()].push(A);
    program.cells.buckets.insert(A, vec![store]);
    walker.reset();
    assert_eq!(built.clobber(&mut walker, &mut program, load, A), Some(built.access(store)));
}

#[test]
fn a_block_made_by_splitting_an_edge_can_be_queried() {
    let mut program = simple_loop();
    let store = program.write(1, &[A]);
    let mut built = program.build();
    let [body, latch] = [1, 3].map(Block::new);
    let phi = built.ssa.phi(body);
    program.code.push(Vec::new());
    program.edges.splice(1..2, [(body, latch), (latch, body)]);
    built.ssa.split_edge(body, body, latch);
    let load = built.ssa.insert(program.create(&[]), Effect::Use, Place::End(latch));
    built.commit(&program);
    assert_eq!((built.ssa.defining(load), built.ssa.phi(body)), (built.access(store), phi));
}

#[test]
fn the_verifier_notices_edits_it_was_not_told_about() {
    let mut program = Program::new(3, [(0, 1), (1, 2)]);
    let store = program.write(1, &[A]);
    let mut built = program.build();
    for (edges, problem) in [(vec![(0, 1), (1, 2), (1, 1)], "has no phi"), (vec![(0, 2)], "is unreachable")] {
        let graph = Program::new(3, edges).graph();
        let error = built.ssa.verify(&graph, &Dominators::new(&graph)).unwrap_err();
        assert!(error.contains(problem), "{error}");
    }
    built.ssa.move_to(built.access(store), Place::End(Block::new(0)));
    assert_eq!(built.ssa.verify(&built.graph, &built.tree), Err("edits are pending".into()));
}

#[test]
#[should_panic(expected = "already has a memory access")]
fn an_instruction_has_one_access_at_most() {
    let mut program = simple_loop();
    let load = program.read(1);
    program.build().ssa.insert(load, Effect::Use, Place::End(Block::new(0)));
}
