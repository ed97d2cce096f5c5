// When the heap asks the system for huge pages.
//
// A huge page is resident as a whole. That costs little where the heap is dense, but multiplies the footprint of many
// light threads, each with its own partly used pages, or of blocks that are hardly touched, such as stacks. Only small
// pages show which is the case. So the heap grows in turns: a stretch in huge pages, and then a probe in small ones,
// whose page faults are counted. Probes go on until one is dense.

#pragma once

#include <sys/resource.h>

#include "allocator.h"

enum {
  HUGE_PAGE = 2 << 20,
  SMALL_PAGE = 4 << 10,
  // A block of this size covers a huge page wherever it lies. It always asks for them, and is no part of any turn.
  LARGE_BLOCK = 2 * HUGE_PAGE,
  // About the most that a sparse heap wastes. Each dense probe in a row doubles it, so that probes become rare.
  FIRST_STRETCH = 16 << 20,
  // Large enough for a few threads or blocks, and small enough to break few huge pages.
  PROBE = 1 << 20,
  // A probe is dense if it touches one part in this many.
  DENSE_SHARE = 2,
};

static atomic_bool has_started_huge_pages;

static struct {
  // How much more the heap may grow in this turn.
  int64_t left;
  int64_t last_stretch;
  long faults_before_probe;
} turn = {.left = FIRST_STRETCH, .last_stretch = FIRST_STRETCH};

static void advise_quietly(void *start, size_t size, int advice) {
  int saved = errno;
  madvise(start, size, advice);
  errno = saved;
}

// Ranges that are in use stay as they are: a large block may not have been filled yet.
static void advise_unused_ranges(mi_arena_t *arena, int advice) {
  enum { STEP = HUGE_PAGE / MI_ARENA_SLICE_SIZE };
  uint8_t *start = mi_arena_start(arena);
  size_t first = -(uintptr_t)start % HUGE_PAGE / MI_ARENA_SLICE_SIZE;
  while (first < arena->slice_count) {
    size_t end = first;
    while (end + STEP <= arena->slice_count && mi_bbitmap_is_setN(arena->slices_free, end, STEP)) end += STEP;
    if (end > first) advise_quietly(start + _mi_size_of_slices(first), _mi_size_of_slices(end - first), advice);
    first = end + STEP;
  }
}

static void advise_arenas(int advice) {
  mi_subproc_t *heap = _mi_subproc_main();
  for (size_t index = 0; index < mi_arenas_get_count(heap); index++) {
    mi_arena_t *arena = mi_arena_from_index(heap, index);
    if (arena) advise_unused_ranges(arena, advice);
  }
}

static void set_huge_pages(bool are_wanted) {
  uses_huge_pages = are_wanted;
  advise_arenas(are_wanted ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

// Begins the first stretch, unless that has been done.
static void start_huge_pages(void) {
  if (has_started_huge_pages) return;
  has_started_huge_pages = true;
  uses_huge_pages = true;
  mi_subproc_t *heap = _mi_subproc_main();
  for (size_t index = 0; index < mi_arenas_get_count(heap); index++) {
    mi_arena_t *arena = mi_arena_from_index(heap, index);
    if (arena) advise_quietly(mi_arena_start(arena), _mi_size_of_slices(arena->slice_count), MADV_HUGEPAGE);
  }
}

static long page_faults(void) {
  struct rusage usage = {0};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt;
}

static bool was_probe_dense(void) {
  int64_t grown = PROBE - turn.left;
  int64_t touched = (page_faults() - turn.faults_before_probe) * SMALL_PAGE;
  return touched >= grown / DENSE_SHARE;
}

static void start_probe(void) {
  turn.left = PROBE;
  turn.faults_before_probe = page_faults();
  set_huge_pages(false);
}

// Only one thread at a time may call this.
static void note_growth(int64_t bytes) {
  turn.left -= bytes;
  if (turn.left > 0) return;
  if (uses_huge_pages) {
    start_probe();
  } else if (was_probe_dense()) {
    turn.last_stretch = turn.last_stretch ? 2 * turn.last_stretch : FIRST_STRETCH;
    turn.left = turn.last_stretch;
    set_huge_pages(true);
  } else {
    turn.last_stretch = 0;
    start_probe();
  }
}

// mimalloc writes to a new block, which would leave its start in small pages. So a probe pauses meanwhile.
static void before_large_block(void) {
  if (!uses_huge_pages) advise_arenas(MADV_HUGEPAGE);
}

// The block may lie in a new mapping, or in ranges that an earlier probe has used.
__attribute__((noinline)) static void after_large_block(void *block, size_t size) {
  size_t offset = (uintptr_t)block % SMALL_PAGE;
  advise_quietly((uint8_t *)block - offset, offset + size, MADV_HUGEPAGE);
  if (!uses_huge_pages) advise_arenas(MADV_NOHUGEPAGE);
}
