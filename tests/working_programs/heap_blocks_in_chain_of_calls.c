// Nothing recurses, but the buffers of fourteen frames would overflow the smallest thread.
//
// RUN: %cc -O2 -w -flto -fuse-ld=lld %s -o main && ./main
// OUTPUT: 75

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define NOINLINE __attribute__((noinline))
NOINLINE int l0(const char *s) { return strlen(s); }
#define LAYER(name, next) NOINLINE int name(const char *s) { \
    char *key = malloc(480), *value = malloc(480); \
    strncpy(key, s, 480); strncpy(value, key, 480); \
    int r = next(value) + strlen(key); \
    free(key); free(value); return r; }
LAYER(l1, l0) LAYER(l2, l1) LAYER(l3, l2) LAYER(l4, l3) LAYER(l5, l4) LAYER(l6, l5) LAYER(l7, l6) LAYER(l8, l7)
LAYER(l9, l8) LAYER(l10, l9) LAYER(l11, l10) LAYER(l12, l11) LAYER(l13, l12) LAYER(l14, l13)
static void *run(void *s) { return (void *)(long)l14(s); }
int main(int argc, char **argv) {
  pthread_attr_t a; pthread_t t; void *r;
  pthread_attr_init(&a); pthread_attr_setstacksize(&a, 16384); /* PTHREAD_STACK_MIN */
  pthread_create(&t, &a, run, "hello"); pthread_join(t, &r);
  printf("%ld\n", (long)r);
}
