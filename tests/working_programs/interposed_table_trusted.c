// An exported constant table of a shared object may be replaced by the executable's, so a call through it may reach
// any function.
//
// RUN: %cc -O2 -fPIC -shared -DLIBRARY %s -o libx.so && %cc -O2 %s ./libx.so -o main && ./main
// OUTPUT: 7

#include <stdio.h>
extern int level;
extern void (*const hooks[2])(void);
int run(int which);
#ifdef LIBRARY
int level, opens, closes;
static void on_open(void) { opens++; }
static void on_close(void) { closes++; }
void (*const hooks[2])(void) = {on_open, on_close};
int run(int which) { level = 1; hooks[which](); return level; }
#else
static void raise_level(void) { level = 7; }
void (*const hooks[2])(void) = {raise_level, raise_level};
int main(int argc, char **argv) { printf("%d\n", run(argc)); }
#endif
