//! Boxes and pushes large results whose builder may panic, and reads the count of live blocks.

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::panic::{catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

static LIVE_BLOCKS: AtomicU64 = AtomicU64::new(0);

struct Counting;

// SAFETY: `System` does all the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LIVE_BLOCKS.fetch_add(1, Relaxed);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        LIVE_BLOCKS.fetch_sub(1, Relaxed);
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

struct Big([u64; 512]);

/// The last word is the number of live blocks. Every seventh seed panics.
#[inline(never)]
fn make(seed: u64) -> Big {
    let live = LIVE_BLOCKS.load(Relaxed);
    if seed % 7 == 6 {
        resume_unwind(Box::new(()));
    }
    Big(std::array::from_fn(|index| if index == 511 { live } else { seed + index as u64 }))
}

#[inline(never)]
fn boxed(seed: u64) -> Box<Big> {
    Box::new(make(seed))
}

#[inline(never)]
fn pushed(count: u64) -> Vec<Big> {
    let mut all = Vec::new();
    for seed in 0..count {
        all.push(make(seed));
    }
    all
}

fn main() {
    let before = LIVE_BLOCKS.load(Relaxed);
    let digest = |big: &Big| big.0[100] + 1000 * (big.0[511] - before);
    // A leak of the panicking calls' blocks would take 200 MB.
    let boxes: u64 = (0..50_000).map(|_| catch_unwind(|| boxed(black_box(6))).map_or(1, |_| 0)).sum();
    let values: u64 = (0..6).map(|seed| digest(&boxed(black_box(seed)))).sum();
    let total = |count| black_box(pushed(black_box(count))).iter().map(digest).sum::<u64>();
    let vectors = [6, 9].map(|count| catch_unwind(|| total(count)).ok());
    println!("{boxes} {values} {vectors:?} {}", LIVE_BLOCKS.load(Relaxed) - before);
}
