// A shared library replaces `malloc`, and makes it fail.
//
// RUN: %cc -O2 -shared -fPIC -DLIBRARY %s -o libfail.so && for lto in full thin; do %cc -O2 -w -flto=$lto -fuse-ld=lld %s ./libfail.so -o main && ./main; done
// OUTPUT: out of memory gives -1
// OUTPUT: out of memory gives -1

#include <stddef.h>
#ifdef LIBRARY
void *__libc_malloc(size_t);
static int fails;
void fail_next_malloc(void) { fails = 1; }
void *malloc(size_t n) { if (fails) return fails = 0, NULL; return __libc_malloc(n); }
#else
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
void fail_next_malloc(void);
__attribute__((noinline)) int greet(const char *name) {
  char *line = malloc(strlen(name) + 1);
  if (!line) return -1;
  strcpy(line, name); line[0] = 'J';
  puts(line); free(line);
  return 0;
}
int main(int argc, char **argv) { fail_next_malloc(); printf("out of memory gives %d\n", greet(argc > 1 ? argv[1] : "hello")); }
#endif
