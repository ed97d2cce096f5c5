// Runs each of `programs` in a process of its own, and prints a line for each: its checksum, or its signal.

#include "prelude.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { page_size = 4096, seconds_allowed = 2 };

extern Program *const programs[];

const long countdown[5] = {3, 2, 1, 0, -1};
long *page;
void *volatile sink;

void *hide(void *pointer) { return pointer; }

u64 hash(const void *bytes, size_t size) {
  u64 sum = 0;
  for (size_t at = 0; at < size; at++) sum = sum * 31 + ((const unsigned char *)bytes)[at];
  return sum;
}

void note(void) {}

void protect(int protection) {
  if (mprotect(page, page_size, protection) != 0) abort();
}

static void run(Program *program) {
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  setrlimit(RLIMIT_CPU, &(struct rlimit){seconds_allowed, seconds_allowed});
  u64 sum = 0;
  for (unsigned flags = 0; flags < 32; flags++) sum = sum * 0x9e3779b97f4a7c15 + program(flags, 1 + flags % 5 % 4);
  printf("%" PRIx64 "\n", sum);
}

int main(void) {
  char *pages = mmap(0, 3 * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  page = (long *)(pages + page_size);
  for (int word = -2; word < 514; word++) page[word] = word + 3;
  setbuf(stdout, 0);
  for (Program *const *program = programs; *program; program++) {
    if (fork() == 0) return run(*program), 0;
    int status;
    wait(&status);
    if (WIFSIGNALED(status)) printf("signal %d\n", WTERMSIG(status));
  }
}
