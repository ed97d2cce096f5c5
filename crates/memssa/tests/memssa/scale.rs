//! N queries over N defs must take near-linear work.

use memopt_cfg::Block;
use memopt_memssa::{Effect, Inst, Place, Walker};

use crate::program::Program;

const N: usize = 20_000;

/// Each query may spend 100 steps walking before it turns to the index.
#[track_caller]
fn assert_near_linear(walker: &Walker<u32>) {
    println!("{} steps for each of {N} defs", walker.steps() / N as u64);
    assert!(walker.steps() < 250 * N as u64);
}

fn write_a_cell_each(program: &mut Program, block: impl Fn(usize) -> usize) -> Vec<Inst> {
    (0..N).map(|cell| program.write(block(cell), &[cell as u32])).collect()
}

/// Block 1 switches to the arms, from block 3 on, which return to it. Block 2 is the exit.
fn switch_in_a_loop() -> Program {
    Program::new(N + 3, (3..N + 3).flat_map(|arm| [(1, arm), (arm, 1)]).chain([(0, 1), (1, 2)]))
}

/// Blocks 1 to `depth` are the headers, outermost first. Then come the latches, innermost first, and the exit.
fn loop_nest(depth: usize) -> Program {
    let chain = (0..=2 * depth).map(|block| (block, block + 1));
    Program::new(2 * depth + 2, chain.chain((1..=depth).map(|head| (2 * depth + 1 - head, head))))
}

#[test]
fn stores_then_loads_in_one_block() {
    let mut program = Program::new(1, []);
    let (stores, load) = (write_a_cell_each(&mut program, |_| 0), program.read(0));
    let (built, mut walker) = (program.build(), Walker::default());
    for (cell, store) in (0..).zip(stores) {
        assert_eq!(built.clobber(&mut walker, &mut program, load, cell), Some(built.access(store)));
    }
    assert_near_linear(&walker);
}

#[test]
fn a_nearby_query_stops_short_of_a_far_clobber() {
    let mut program = Program::new(1, []);
    let (stores, load) = (write_a_cell_each(&mut program, |_| 0), program.read(0));
    let (built, mut walker) = (program.build(), Walker::with_direct_steps(10));
    let (start, floor) = (built.ssa.defining(built.access(load)), built.ssa.live_on_entry());
    let cx = &mut built.context(&mut program.cells);
    assert_eq!(walker.clobber_nearby(cx, start, &(N as u32 - 5), floor), Some(built.access(stores[N - 5])));
    assert_eq!(walker.witness(), Some(stores[N - 5]));
    assert_eq!(walker.clobber_nearby(cx, start, &0, floor), Some(built.access(stores[N - 11])));
    assert_eq!((walker.witness(), walker.steps()), (None, 15));
}

#[test]
fn a_long_run_of_phis() {
    let mut program =
        Program::new(2 * N + 1, (0..2 * N).step_by(2).flat_map(|b| [(b, b + 1), (b, b + 2), (b + 1, b + 2)]));
    let (stores, load) = (write_a_cell_each(&mut program, |cell| 2 * cell + 1), program.read(2 * N));
    let (built, mut walker) = (program.build(), Walker::default());
    for (cell, store) in stores.into_iter().enumerate() {
        assert_eq!(
            built.clobber(&mut walker, &mut program, load, cell as u32),
            built.ssa.phi(Block::new(2 * cell + 2))
        );
        assert_eq!(walker.witness(), Some(store));
    }
    assert_near_linear(&walker);
}

#[test]
fn a_wide_switch_whose_witnesses_are_refuted() {
    let mut program = switch_in_a_loop();
    let (stores, load) = (write_a_cell_each(&mut program, |cell| cell + 3), program.read(2));
    let (built, mut walker) = (program.build(), Walker::default());
    for (cell, store) in (0..).zip(stores) {
        assert_eq!(built.clobber(&mut walker, &mut program, load, cell), built.ssa.phi(Block::new(1)));
        program.cells.writes[store.index()].clear();
        assert_eq!(built.clobber(&mut walker, &mut program, load, cell), None);
    }
    assert_near_linear(&walker);
}

#[test]
fn removing_each_witness_in_turn() {
    for (mut program, first_block, load_block) in [(Program::new(1, []), None, 0), (switch_in_a_loop(), Some(3), 2)] {
        (0..N).for_each(|k| _ = program.write(first_block.map_or(0, |first| first + k), &[0]));
        let load = program.read(load_block);
        let (mut built, mut walker) = (program.build(), Walker::with_direct_steps(0));
        let mut removed = 0;
        while built.clobber(&mut walker, &mut program, load, 0).is_some() {
            built.remove(walker.witness().unwrap());
            removed += 1;
        }
        assert_eq!((removed, built.ssa.is_pending()), (N, false));
        assert_near_linear(&walker);
    }
}

#[test]
fn a_deep_nest_that_writes_one_cell() {
    let mut program = loop_nest(N);
    let loads: Vec<_> = (1..=N).map(|head| (program.read(head), program.write(head, &[0])).0).collect();
    let (built, mut walker) = (program.build(), Walker::default());
    for (head, load) in (1..).zip(loads) {
        assert_eq!(built.clobber(&mut walker, &mut program, load, 0), built.ssa.phi(Block::new(head)));
        assert_eq!(built.clobber(&mut walker, &mut program, load, 1), None);
    }
    assert_near_linear(&walker);
}

/// Each cell has a phi at every level, so the work is quadratic. Keeping all buckets would take over 700 MB.
#[test]
fn a_deep_nest_that_writes_many_cells_takes_bounded_memory() {
    const DEPTH: usize = 3000;
    let mut program = loop_nest(DEPTH);
    let load = program.read(1);
    let stores: Vec<_> = (0..DEPTH as u32).map(|cell| program.write(DEPTH, &[cell])).collect();
    let (built, mut walker) = (program.build(), Walker::default());
    let allocated = allocation_counter::measure(|| {
        for (cell, store) in (0..).zip(stores) {
            assert_eq!(built.clobber(&mut walker, &mut program, load, cell), built.ssa.phi(Block::new(1)));
            assert_eq!(walker.witness(), Some(store));
        }
    });
    assert!(allocated.bytes_max < 200 << 20, "{allocated:?}");
}

#[test]
fn uses_inserted_at_one_spot_stay_ordered_and_keep_the_index() {
    let mut program = Program::new(1, []);
    let stores = write_a_cell_each(&mut program, |_| 0);
    let (mut built, mut walker) = (program.build(), Walker::default());
    let anchor = built.access(stores[N / 2]);
    for (cell, &store) in stores[..N / 2].iter().enumerate() {
        for place in [Place::Start(Block::new(0)), Place::Before(anchor), Place::After(anchor)] {
            let load = program.create(&[]);
            built.ssa.insert(load, Effect::Use, place);
            let expected = (place != Place::Start(Block::new(0))).then(|| built.access(store));
            assert_eq!(built.clobber(&mut walker, &mut program, load, cell as u32), expected);
        }
    }
    assert_eq!(built.ssa.verify(&built.graph, &built.tree), Ok(()));
    assert_near_linear(&walker);
}
