// A function that walks a section from its `__start_` symbol reaches the variables in that section, whatever names
// its caller has for them.
//
// RUN: %cc -O2 %s -o main && ./main
// OUTPUT: 0

#include <stdio.h>
struct counter { const char *name; long value; };
__attribute__((section("counters"), used)) struct counter hits = {"hits", 0};
__attribute__((section("counters"), used)) struct counter misses = {"misses", 0};
extern struct counter __start_counters[], __stop_counters[];
__attribute__((noinline)) static void reset_all(void) {
  for (struct counter *c = __start_counters; c < __stop_counters; c++) c->value = 0;
}
int main(int argc, char **argv) {
  hits.value = argc + 6;
  reset_all();
  printf("%ld\n", hits.value);
}
