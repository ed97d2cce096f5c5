//! The allocator of memopt's own commands.
//!
//! A run is short, so much of what memory costs is the kernel's clearing of new pages. And each function needs tables
//! of other sizes than the last, which an allocator with pages for each size cannot put in the same memory. So all
//! threads share one dlmalloc heap on huge pages, where free blocks merge. Only [small] blocks, which are nine in ten,
//! and a few medium ones stay with a thread and need no lock.

#![allow(unsafe_code)]

mod pages;
mod small;

use std::alloc::{GlobalAlloc, Layout};
use std::ptr;
use std::sync::{Mutex, MutexGuard, PoisonError};

use dlmalloc::Dlmalloc;

use self::pages::HugePages;
use self::small::Class;

/// The type for a `#[global_allocator]`.
pub struct Allocator;

fn heap() -> MutexGuard<'static, Dlmalloc<HugePages>> {
    static HEAP: Mutex<Dlmalloc<HugePages>> = Mutex::new(Dlmalloc::new_with_allocator(HugePages));
    HEAP.lock().unwrap_or_else(PoisonError::into_inner)
}

#[inline(never)]
fn allocate_large(layout: Layout) -> *mut u8 {
    let Some(class) = Class::medium(layout) else { return allocate_in_heap(layout) };
    class.release_room();
    class.allocate()
}

fn allocate_in_heap(layout: Layout) -> *mut u8 {
    // SAFETY: a layout's alignment is a power of two, and no size of zero comes here.
    unsafe { heap().malloc(layout.size(), layout.align()) }
}

/// # Safety
/// The block must be from [`allocate_large`], with this layout, and not be used again.
#[inline(never)]
unsafe fn free_large(block: *mut u8, layout: Layout) {
    let class = Class::medium(layout);
    let layout = class.map_or(layout, Class::layout);
    // SAFETY: as the caller promises. A medium block came from the heap with the layout of its class.
    unsafe {
        match class.filter(|class| class.claim_room()) {
            Some(class) => class.free(block),
            None => heap().free(block, layout.size(), layout.align()),
        }
    }
}

// SAFETY: the layout alone decides where a block comes from, and a caller frees it with the same layout. So each block
// goes back to where it came from.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        Class::small(layout).map_or_else(|| allocate_large(layout), Class::allocate)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller gives up a block of this layout.
        unsafe {
            match Class::small(layout) {
                Some(class) => class.free(block),
                None => free_large(block, layout),
            }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, old: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller promises that the size suits the alignment, and gives up a block of the old layout.
        unsafe {
            let new = Layout::from_size_align_unchecked(size, old.align());
            match (Class::of(old), Class::of(new)) {
                (None, None) => heap().realloc(block, old.size(), old.align(), size),
                (from, to) if from == to => block,
                _ => {
                    let moved = self.alloc(new);
                    if !moved.is_null() {
                        ptr::copy_nonoverlapping(block, moved, size.min(old.size()));
                        self.dealloc(block, old);
                    }
                    moved
                }
            }
        }
    }
}
