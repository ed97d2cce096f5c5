// Watches the heap's size, and decides when it gives memory back.
//
// By itself, mimalloc returns free memory after some seconds, and only while the program goes on allocating. That
// leaves a high peak, and an idle program keeps what it once used. So memory is also returned when the heap reaches a
// new peak, and while the program only frees. Neither happens in a steady loop, which would fault it in again.

#pragma once

#include <sched.h>

#include "allocator.h"
#include "huge_pages.h"

enum {
  // A range of 2 MiB that has been touched stays in small pages. So this leaves the heap's first range as it is, and is
  // in time for the second. Waiting for 4 MiB saved 2 MiB, and cost programs with such a heap a tenth of their time.
  LARGE_HEAP = 512 << 10,
  // A new peak is higher than the last by one part in this many.
  PEAK_STEP = 32,
  // A thread that frees this much twice over, while no thread allocates, is tearing something down.
  TEARDOWN = 16 << 20,
  // A teardown returns memory each time it has emptied this much.
  TEARDOWN_STEP = 4 << 20,
  // From here on, it costs next to nothing to ask the system whether it could provide a block.
  VAST_BLOCK = 1 << 30,
};

static _Atomic int64_t next_peak = INT64_MAX;
static int64_t last_peak;
// Set by threads that free, and cleared by any allocation that misses the cache.
static atomic_bool is_only_freeing;
static _Thread_local size_t bytes_freed, bytes_emptied;

// What mimalloc has handed out and not yet returned to the system, and its own tables.
static inline int64_t heap_size(void) {
  return mi_atomic_loadi64_relaxed((_Atomic int64_t *)&_mi_subproc_main()->stats.committed.current);
}

static void start_watching_peaks(void) { next_peak = heap_size() + LARGE_HEAP; }

static void return_free_huge_pages(void) {
  int saved = errno;
  mi_arenas_purge();
  errno = saved;
}

// This breaks up the huge pages that are partly in use. If two threads overlap here, one only returns less.
static void return_all_free_memory(void) {
  mi_option_set(mi_option_arena_purge_min_size, MI_ARENA_SLICE_SIZE / MI_KiB);
  return_free_huge_pages();
  mi_option_set(mi_option_arena_purge_min_size, 0);
}

// mimalloc maps memory in a way that the system never refuses. A program that asks for more than there is expects
// null, as from glibc, and not to be killed later.
static bool system_can_provide(size_t size) {
  void *trial = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return trial != MAP_FAILED && munmap(trial, size) == 0;
}

__attribute__((noinline)) static bool prepare_for_large_block(size_t size) {
  mi_process_init();
  if (size >= VAST_BLOCK && !system_can_provide(size)) {
    errno = ENOMEM;
    return false;
  }
  start_huge_pages();
  if (size >= LARGE_BLOCK) before_large_block();
  return true;
}

// Comes before each allocation by mimalloc. If it returns false, the allocation has failed.
static inline bool prepare_to_allocate(size_t size) {
  if (atomic_load_explicit(&is_only_freeing, memory_order_relaxed)) is_only_freeing = false;
  return size < LARGE_HEAP || prepare_for_large_block(size);
}

// `size` is that of the block that has raised the peak.
__attribute__((noinline)) static void reach_peak(int64_t peak, size_t size) {
  static atomic_flag is_busy = ATOMIC_FLAG_INIT;
  if (atomic_flag_test_and_set(&is_busy)) {
    // The other thread may be waiting for a core, while the heap outgrows its stretch of huge pages. After a `fork`
    // that thread is gone, so this cannot wait for it.
    sched_yield();
    return;
  }
  start_huge_pages();
  if (size < LARGE_BLOCK) note_growth(peak - last_peak);
  last_peak = peak;
  next_peak = peak + peak / PEAK_STEP;
  atomic_flag_clear(&is_busy);
  return_free_huge_pages();
}

// Comes after each allocation by mimalloc, before the program touches the block.
static inline void note_allocation(void *block, size_t size) {
  if (size >= LARGE_BLOCK) after_large_block(block, size);
  int64_t peak = heap_size();
  if (peak > atomic_load_explicit(&next_peak, memory_order_relaxed)) reach_peak(peak, size);
}

// Counts a block that goes back to mimalloc, and says whether that is a part of a teardown.
static inline bool note_release(size_t size) {
  bytes_freed += size;
  if (bytes_freed < TEARDOWN) return false;
  if (atomic_load_explicit(&is_only_freeing, memory_order_relaxed)) return true;
  is_only_freeing = true;
  bytes_freed = 0;
  return false;
}

static void free_in_teardown(void *block) {
  // This comes first, because many a loop over a list reads the next link from the node that it has just freed.
  if (bytes_emptied >= TEARDOWN_STEP) {
    bytes_emptied = 0;
    return_all_free_memory();
  }
  const mi_page_t *page = mi_ptr_page(block);
  // A page whose blocks another thread frees counts one of them late.
  if (mi_page_used(page) <= 2) bytes_emptied += mi_max(mi_page_block_size(page), MI_ARENA_SLICE_SIZE);
  mi_free(block);
}
