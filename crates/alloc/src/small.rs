//! Small and medium blocks. Each thread has a free list for each size. It never gives a small block back to the heap,
//! and keeps only a few medium ones.
//!
//! A block joins the list of the thread that frees it. A thread that ends leaves its lists to the others.

use std::alloc::Layout;
use std::cell::Cell;
use std::ptr;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The alignment of blocks, and the step between their sizes.
const GRAIN: usize = 16;
const SMALL_CLASSES: usize = 64;
const LARGEST_SMALL: usize = SMALL_CLASSES * GRAIN;
/// Medium sizes have four steps to each doubling.
const MEDIUM_CLASSES: usize = 12;
const CLASSES: usize = SMALL_CLASSES + MEDIUM_CLASSES;
/// How many medium blocks of each class a thread keeps. They cannot merge with their free neighbours.
const MOST_KEPT: u8 = 4;
/// An empty list of small blocks gets about this many bytes of new ones.
const BATCH: usize = 4 << 10;

/// The start of a free block.
struct Free {
    next: *mut Free,
    /// In the first block of a spare list, that of the next such list.
    next_list: *mut Free,
}

/// By class, the first free block, or null.
struct Lists([Cell<*mut Free>; CLASSES]);

// SAFETY: a free block belongs to its list alone.
unsafe impl Send for Lists {}

impl Lists {
    const fn new() -> Self {
        Self([const { Cell::new(ptr::null_mut()) }; CLASSES])
    }
}

struct OwnLists(Lists);

thread_local! {
    static OWN: OwnLists = const { OwnLists(Lists::new()) };
    /// By medium class, how many blocks the thread has put on its list and not taken again.
    static KEPT: [Cell<u8>; MEDIUM_CLASSES] = const { [const { Cell::new(0) }; MEDIUM_CLASSES] };
}

impl Drop for OwnLists {
    fn drop(&mut self) {
        for (class, list) in self.0.0.iter().enumerate() {
            // SAFETY: the thread has no more use for its list.
            unsafe { Class(class).leave_spare(list.get()) }
        }
    }
}

/// By class, a stack of the lists that no thread has.
fn spare() -> MutexGuard<'static, Lists> {
    static SPARE: Mutex<Lists> = Mutex::new(Lists::new());
    SPARE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// One size of blocks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Class(usize);

impl Class {
    #[inline(always)]
    pub fn small(layout: Layout) -> Option<Self> {
        let class = layout.size().wrapping_sub(1) / GRAIN;
        (class < SMALL_CLASSES && layout.align() <= GRAIN).then_some(Self(class))
    }

    #[inline]
    pub fn medium(layout: Layout) -> Option<Self> {
        let last = layout.size().checked_sub(1).filter(|&last| last >= LARGEST_SMALL)?;
        let doublings = (last / LARGEST_SMALL).ilog2() as usize;
        let class = SMALL_CLASSES + 4 * doublings + (last >> doublings) / (LARGEST_SMALL / 4) % 4;
        (class < CLASSES && layout.align() <= GRAIN).then_some(Self(class))
    }

    pub fn of(layout: Layout) -> Option<Self> {
        Self::small(layout).or_else(|| Self::medium(layout))
    }

    fn size(self) -> usize {
        match self.0.checked_sub(SMALL_CLASSES) {
            None => (self.0 + 1) * GRAIN,
            Some(medium) => (LARGEST_SMALL / 4 * (5 + medium % 4)) << (medium / 4),
        }
    }

    /// That of a medium block in the heap.
    pub fn layout(self) -> Layout {
        Layout::from_size_align(self.size(), GRAIN).expect("the size is small")
    }

    /// Whether the thread may keep one more block of this medium class. It is taken to do so if it may.
    #[inline]
    pub fn claim_room(self) -> bool {
        let claim = |kept: &Cell<u8>| kept.replace((kept.get() + 1).min(MOST_KEPT)) < MOST_KEPT;
        KEPT.with(|kept| claim(&kept[self.0 - SMALL_CLASSES]))
    }

    /// Notes that the thread takes a block of this medium class.
    #[inline]
    pub fn release_room(self) {
        KEPT.with(|kept| kept[self.0 - SMALL_CLASSES].update(|count| count.saturating_sub(1)));
    }

    /// Null if memory has run out.
    #[inline(always)]
    pub fn allocate(self) -> *mut u8 {
        let pop = |own: &OwnLists| {
            let list = &own.0.0[self.0];
            let first = list.get();
            // SAFETY: a list holds only free blocks.
            list.set(unsafe { first.as_ref() }?.next);
            Some(first.cast())
        };
        OWN.try_with(pop).ok().flatten().unwrap_or_else(|| self.refill())
    }

    /// # Safety
    /// The block must be of this class, and not be used again.
    #[inline(always)]
    pub unsafe fn free(self, block: *mut u8) {
        let block = block.cast::<Free>();
        let next = OWN.try_with(|own| own.0.0[self.0].replace(block));
        // SAFETY: a block of any class has the room and the alignment of a `Free`.
        unsafe {
            (*block).next = next.unwrap_or(ptr::null_mut());
            // The thread is ending, and has left its lists already.
            if next.is_err() {
                self.leave_spare(block);
            }
        }
    }

    /// Takes the first block of another list, and makes the rest the thread's own, which is empty.
    #[cold]
    fn refill(self) -> *mut u8 {
        let Some(first) = self.take_spare().or_else(|| self.new_list()) else { return ptr::null_mut() };
        // SAFETY: the list is of free blocks, and nobody else has it.
        unsafe {
            let rest = (*first).next;
            if OWN.try_with(|own| own.0.0[self.0].set(rest)).is_err() {
                self.leave_spare(rest);
            }
        }
        first.cast()
    }

    fn new_list(self) -> Option<*mut Free> {
        // A medium block may go back to the heap, so it must come from there by itself.
        let count = if self.0 < SMALL_CLASSES { BATCH / self.size() } else { 1 };
        let batch = crate::allocate_in_heap(Layout::from_size_align(count * self.size(), GRAIN).ok()?).cast::<Free>();
        // SAFETY: the blocks are inside the new batch, and aligned.
        let push = |next, index| unsafe {
            let block = batch.byte_add(index * self.size());
            (*block).next = next;
            block
        };
        (!batch.is_null()).then(|| (0..count).rev().fold(ptr::null_mut(), push))
    }

    fn take_spare(self) -> Option<*mut Free> {
        let spare = spare();
        let first = spare.0[self.0].get();
        // SAFETY: a list holds only free blocks.
        spare.0[self.0].set(unsafe { first.as_ref() }?.next_list);
        Some(first)
    }

    /// # Safety
    /// The list, which may be empty, must be of free blocks of this class, and not be used again.
    #[cold]
    unsafe fn leave_spare(self, first: *mut Free) {
        if !first.is_null() {
            let spare = spare();
            // SAFETY: as the caller promises. The lock is held until the block is written.
            unsafe { (*first).next_list = spare.0[self.0].replace(first) }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_size_has_the_smallest_class_that_holds_it() {
        for size in 1..20_000 {
            let class = Class::of(Layout::from_size_align(size, GRAIN).unwrap());
            assert_eq!(class.map(|class| class.0), (0..CLASSES).find(|&class| Class(class).size() >= size));
        }
    }
}
