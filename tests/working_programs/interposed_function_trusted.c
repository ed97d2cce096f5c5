// In ELF, a default-visibility function of a shared library may be replaced by the executable's or by LD_PRELOAD.
// So the local body of on_event says nothing about the call.
//
// RUN: %cc -O2 -fPIC -shared -DLIBRARY %s -o libx.so && %cc -O2 %s ./libx.so -o main && ./main
// OUTPUT: 1

#include <stdio.h>
struct state { int calls, quit; };
#ifdef LIBRARY
__attribute__((noinline)) void on_event(struct state *s) { s->calls++; }
int run(struct state *s) { s->quit = 0; on_event(s); return s->quit; }
#else
int run(struct state *);
void on_event(struct state *s) { s->quit = 1; }
int main(void) { struct state s = {0}; printf("%d\n", run(&s)); }
#endif
