// How much memory the heap takes and keeps. The argument chooses the case.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common.h"

enum { MB = 1 << 20 };

static long resident(void) {
  long pages = 0;
  FILE *file = fopen("/proc/self/statm", "r");
  CHECK(fscanf(file, "%*ld %ld", &pages) == 1);
  fclose(file);
  return pages * getpagesize();
}

static void *touched(size_t size) { return opaque(memset(opaque(malloc(size)), 1, size)); }

static pthread_key_t late;

// It runs after the heap's own destructors.
static void allocate_late(void *block) { free(block), free(touched(100)); }

static void *fill_cache_and_exit(void *from_parent) {
  void *blocks[16 * 40];
  for (int i = 0; i < 16 * 40; i++) blocks[i] = touched(16 + i % 16 * 16);
  for (int i = 0; i < 16 * 40; i++) free(blocks[i]);
  free(from_parent);
  pthread_setspecific(late, touched(100));
  return strdup("outlives its thread");
}

// Caches that were not emptied would add 68 MB.
static void threads_that_exit(void) {
  pthread_key_create(&late, allocate_late);
  for (int i = 0; i < 1000; i++) {
    pthread_t thread;
    void *result;
    pthread_create(&thread, NULL, fill_cache_and_exit, touched(200));
    pthread_join(thread, &result);
    CHECK(strcmp(result, "outlives its thread") == 0);
    free(result);
  }
  CHECK(resident() < 20 * MB);
}

enum { BATCH = 500, BATCHES = 2000 };
static int queue[2];

static void *produce(void *unused) {
  for (int batch = 0; batch < BATCHES; batch++) {
    void *blocks[BATCH];
    for (int i = 0; i < BATCH; i++) *(int *)(blocks[i] = touched(8 + i)) = batch;
    CHECK(write(queue[1], blocks, sizeof blocks) == sizeof blocks);
  }
  return unused;
}

// 500 MB pass through a pipe that holds 2 MB.
static void producers_and_consumer(void) {
  pthread_t producers[2];
  CHECK(pipe(queue) == 0);
  for (int i = 0; i < 2; i++) pthread_create(&producers[i], NULL, produce, NULL);
  for (int batch = 0; batch < 2 * BATCHES; batch++) {
    int *blocks[BATCH];
    CHECK(read(queue[0], blocks, sizeof blocks) == sizeof blocks);
    int number = *blocks[0];
    for (int i = 0; i < BATCH; i++) CHECK(*blocks[i] == number), free(blocks[i]);
    if (batch % 100 == 0) CHECK(resident() < 30 * MB);
  }
}

// Nothing is allocated afterwards, and no time passes.
static void give_back(size_t size, size_t stride) {
  size_t count = 200 * MB / size;
  void **blocks = opaque(malloc(count * sizeof *blocks));
  for (size_t i = 0; i < count; i++) blocks[i] = touched(size);
  CHECK(resident() > 200 * MB);
  for (size_t i = 0; i < count; i++) free(blocks[i * stride % count]);
  free(blocks);
  CHECK(resident() < 50 * MB);
}

static void memory_goes_back(void) {
  give_back(128, 1);
  give_back(128, 1000003);
  give_back(MB, 1);
  give_back(200 * MB, 1);
}

static long page_faults(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt;
}

// A loop that grows a large block and frees it must not get new memory each time.
static void steady_loop(void) {
  long before = 0;
  for (int round = 0; round < 110; round++) {
    if (round == 10) before = page_faults();
    char *block = NULL;
    for (size_t size = 1024; size <= 16 * MB; size *= 2) {
      block = opaque(realloc(block, size));
      for (size_t offset = size / 2; offset < size; offset += 4096) block[offset] = 1;
    }
    free(opaque(block));
  }
  CHECK(page_faults() - before < 100);
}

static bool asks_for_huge_pages(void *block) {
  FILE *file = fopen("/proc/self/smaps", "r");
  char line[512];
  bool is_inside = false, found = false;
  for (uintptr_t start, end; fgets(line, sizeof line, file);) {
    if (sscanf(line, "%lx-%lx ", &start, &end) == 2) is_inside = start <= (uintptr_t)block && (uintptr_t)block < end;
    found |= is_inside && strncmp(line, "VmFlags:", 8) == 0 && strstr(line, " hg");
  }
  fclose(file);
  return found;
}

static bool has_huge_pages(void) {
  char setting[100] = "[never]";
  FILE *file = fopen("/sys/kernel/mm/transparent_hugepage/enabled", "r");
  if (file) CHECK(fgets(setting, sizeof setting, file));
  return !strstr(setting, "[never]");
}

static void huge_pages(size_t size) {
  CHECK(!asks_for_huge_pages(touched(1000)));
  void *block = NULL;
  for (size_t total = 0; total < 8 * MB; total += size) block = touched(size);
  CHECK(!has_huge_pages() || asks_for_huge_pages(block));
}

enum { LIGHT_THREADS = 300 };
static pthread_barrier_t all_started;

static void *serve_lightly(void *unused) {
  for (size_t size = 16; size <= 4096; size *= 2) touched(size);
  opaque(malloc(16384));
  if (pthread_barrier_wait(&all_started)) CHECK(resident() < 100 * MB);
  pthread_barrier_wait(&all_started);
  return unused;
}

// In huge pages, they would take 170 MB.
static void light_threads(void) {
  pthread_t threads[LIGHT_THREADS];
  pthread_barrier_init(&all_started, NULL, LIGHT_THREADS);
  for (int i = 0; i < LIGHT_THREADS; i++) CHECK(pthread_create(&threads[i], NULL, serve_lightly, NULL) == 0);
  for (int i = 0; i < LIGHT_THREADS; i++) pthread_join(threads[i], NULL);
}

// The heap is dense, then gets 500 MB that are hardly touched, and is then dense again.
static void stacks(void) {
  for (size_t total = 0; total < 24 * MB; total += 1024) touched(1024);
  for (int i = 0; i < 2000; i++) *(char *)opaque(malloc(MB / 4)) = 1;
  CHECK(resident() < 100 * MB);
  int in_huge_pages = 0;
  for (int i = 1; i <= 60 * 1024; i++) {
    void *block = touched(1024);
    if (i % 4096 == 0) in_huge_pages += asks_for_huge_pages(block);
  }
  CHECK(!has_huge_pages() || (in_huge_pages > 0 && asks_for_huge_pages((char *)touched(8 * MB) + 4 * MB)));
}

// The loop reads each link just after it has freed the node, as glibc lets it.
static void list(void) {
  enum { NODES = 2000000 };
  struct node { char name[32]; struct node *next; } *head = NULL;
  for (int i = 0; i < NODES; i++) {
    struct node *node = malloc(sizeof *node);
    node->next = head;
    head = node;
  }
  int count = 0;
  for (struct node *node = head; node; node = node->next, count++) free(opaque(node)), opaque(node);
  CHECK(count == NODES);
}

// It fails exactly where the system would refuse the memory.
static void exhaustion(void) {
  size_t vast = opaque_size((size_t)1 << 44);
  bool is_refused = mmap(NULL, vast, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED;
  CHECK(is_refused == (opaque(malloc(vast)) == NULL));
}

// It runs under `ulimit -v` of 200 MB.
static void limited(void) {
  void *last = NULL;
  int count = 0;
  for (void *block; (block = opaque(malloc(MB))); count++) last = block;
  CHECK(count > 100 && count < 200);
  free(last);
  CHECK(opaque(malloc(MB)));
}

int main(int count, char **words) {
  CHECK(count == 2);
  if (!strcmp(words[1], "threads")) threads_that_exit();
  else if (!strcmp(words[1], "queue")) producers_and_consumer();
  else if (!strcmp(words[1], "return")) memory_goes_back();
  else if (!strcmp(words[1], "steady")) steady_loop();
  else if (!strcmp(words[1], "large-heap")) huge_pages(64);
  else if (!strcmp(words[1], "large-block")) huge_pages(8 * MB);
  else if (!strcmp(words[1], "light-threads")) light_threads();
  else if (!strcmp(words[1], "stacks")) stacks();
  else if (!strcmp(words[1], "list")) list();
  else if (!strcmp(words[1], "vast")) exhaustion();
  else if (!strcmp(words[1], "limited")) limited();
  else abort();
  puts(heap_name());
}
