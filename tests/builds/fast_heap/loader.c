// Exchanges blocks with a library that it is linked to, and with one that it loads and unloads.
#include <dlfcn.h>

#include "common.h"

char *exchange(char *), *take_early(void);

int main(void) {
  void *library = dlopen("./loaded.so", RTLD_NOW);
  CHECK(library);
  char *(*exchange_later)(char *) = (char *(*)(char *))dlsym(library, "exchange");
  char *first = exchange(strcpy(malloc(7), "linked")), *second = exchange_later(strcpy(malloc(7), "loaded"));
  dlclose(library);
  printf("%.12s, %.12s, %s\n", first, realloc(second, 1000) ?: "", heap_name());
  free(first), free(take_early());
}
