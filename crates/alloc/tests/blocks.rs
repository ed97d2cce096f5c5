//! The allocator as a program's global one.

use std::collections::BTreeSet;
use std::hint::black_box;
use std::{ptr, thread};

#[global_allocator]
static ALLOCATOR: memopt_alloc::Allocator = memopt_alloc::Allocator;

/// Blocks that are each filled with one byte.
type Blocks = Vec<(u8, Vec<u8>)>;

/// Grows, shrinks and frees blocks at random, and checks that none has written to another.
fn churn(mut blocks: Blocks, seed: u64) -> Blocks {
    let mut random = fastrand::Rng::with_seed(seed);
    for _ in 0..20_000 {
        let (byte, block) = &mut blocks[random.usize(..500)];
        assert!(block.iter().all(|found| found == byte));
        let bits = random.u32(..14);
        if random.bool() {
            (*byte, *block) = (random.u8(..), Vec::new());
        }
        block.resize(random.usize(..1 << bits), *byte);
        block.shrink_to_fit();
    }
    blocks
}

#[test]
fn blocks_keep_their_contents_as_they_pass_between_threads() {
    let mut sets: Vec<Blocks> = vec![vec![Default::default(); 500]; 4];
    for round in 0..4 {
        let spawn = |(blocks, seed)| thread::spawn(move || churn(blocks, seed));
        let threads: Vec<_> = sets.into_iter().zip(4 * round..).map(spawn).collect();
        sets = threads.into_iter().map(|thread| thread.join().unwrap()).collect();
    }
}

#[test]
fn blocks_are_aligned() {
    #[derive(Clone)]
    #[repr(align(256))]
    struct Wide(#[expect(dead_code)] u8);

    let (mut wide, mut narrow) = (Vec::new(), Vec::new());
    for _ in 0..100 {
        wide.reserve_exact(1);
        narrow.reserve_exact(1);
        wide.push(Wide(0));
        narrow.push(0u128);
        assert!(wide.as_ptr().is_aligned() && narrow.as_ptr().is_aligned());
    }
}

#[test]
fn the_blocks_of_a_thread_that_has_ended_are_used_again() {
    let address =
        || thread::spawn(|| black_box(vec![0u8; 1000]).first().map(|byte| ptr::from_ref(byte).addr())).join().unwrap();
    let addresses: BTreeSet<_> = (0..1000).map(|_| address()).collect();
    assert!(addresses.len() < 500);
}

#[test]
fn a_block_may_outgrow_a_region() {
    let mut block = vec![7u8; 1 << 20];
    block.reserve_exact(200 << 20);
    block.resize(70 << 20, 7);
    assert!(block.iter().step_by(1000).all(|&byte| byte == 7));
}

#[test]
fn running_out_is_reported() {
    for size in [100, 100_000] {
        let mut block = vec![7u8; size];
        assert!(block.try_reserve(1 << 60).is_err());
        assert_eq!(block, vec![7; size]);
    }
}
