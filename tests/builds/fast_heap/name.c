#include "common.h"

int main(void) { puts(heap_name()); }
