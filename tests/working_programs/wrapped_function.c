// With lld, --wrap also redirects the calls within one file. The flag is not known yet when that file is compiled.
//
// RUN: %cc -O2 -c %s -o a.o && %cc -O2 -DMOCK -c %s -o mock.o && %cc -fuse-ld=lld -Wl,--wrap=tick a.o mock.o -o main && ./main
// OUTPUT: 1

#include <stdio.h>
struct state { int ticks, quit; };
#ifdef MOCK
void __wrap_tick(struct state *s) { s->quit = 1; }
#else
__attribute__((noinline)) void tick(struct state *s) { s->ticks++; }
__attribute__((noinline)) int run(struct state *s) { s->quit = 0; tick(s); return s->quit; }
int main(void) { struct state s = {0}; printf("%d\n", run(&s)); }
#endif
