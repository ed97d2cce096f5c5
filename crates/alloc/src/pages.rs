//! Memory from the kernel, in huge pages where it has them.

use std::ptr;

use rustix::mm::{self, MapFlags, ProtFlags};

/// A multiple of every target's page size.
const PAGE: usize = 64 << 10;
const HUGE_PAGE: usize = 2 << 20;

/// The least that is mapped at a time. Only the part that is touched takes memory.
const LEAST_REGION: usize = 64 << 20;

/// dlmalloc's source of memory. A fault on a huge page costs as much as some 50 on small ones, and saves 512.
pub(crate) struct HugePages;

/// A new region of at least `size` bytes that starts on a huge page, and its size.
fn map_region(size: usize) -> Option<(*mut u8, usize)> {
    let huge = size.max(LEAST_REGION).checked_next_multiple_of(HUGE_PAGE)?;
    // dlmalloc marks the end of a region at once, which is not worth a huge page.
    let size = huge + PAGE;
    let (ample, access) = (size.checked_add(HUGE_PAGE)?, ProtFlags::READ | ProtFlags::WRITE);
    // SAFETY: the kernel chooses where the mapping goes, and the other calls stay inside it.
    unsafe {
        let mapped = mm::mmap_anonymous(ptr::null_mut(), ample, access, MapFlags::PRIVATE).ok()?;
        let before = mapped.addr().next_multiple_of(HUGE_PAGE) - mapped.addr();
        let start = mapped.byte_add(before);
        _ = mm::munmap(mapped, before);
        _ = mm::munmap(start.byte_add(size), HUGE_PAGE - before);
        #[cfg(target_os = "linux")]
        let _ = mm::madvise(start, huge, mm::Advice::LinuxHugepage);
        Some((start.cast(), size))
    }
}

// SAFETY: each region is a new mapping that nothing else knows of, and it stays until dlmalloc gives it back.
unsafe impl dlmalloc::Allocator for HugePages {
    fn alloc(&self, size: usize) -> (*mut u8, usize, u32) {
        let (start, size) = map_region(size).unwrap_or((ptr::null_mut(), 0));
        (start, size, 0)
    }

    fn free(&self, start: *mut u8, size: usize) -> bool {
        // SAFETY: dlmalloc passes regions that it got from `alloc`, and has no block left in.
        unsafe { mm::munmap(start.cast(), size) }.is_ok()
    }

    fn remap(&self, _: *mut u8, _: usize, _: usize, _: bool) -> *mut u8 {
        ptr::null_mut()
    }

    fn free_part(&self, _: *mut u8, _: usize, _: usize) -> bool {
        false
    }

    fn can_release_part(&self, _: u32) -> bool {
        false
    }

    fn allocates_zeros(&self) -> bool {
        true
    }

    fn page_size(&self) -> usize {
        PAGE
    }
}
