// Runs a case many times, and prints the fewest nanoseconds that its kernel took. The case's own output is dropped.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int run_case(void);

static long spent;

static long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

void start_clock(void) { spent -= now(); }
void stop_clock(void) { spent += now(); }
int discard(const char *format, ...) { return format == NULL; }

int main(int count, char **arguments) {
    long least = -1;
    for (int round = count > 1 ? atoi(arguments[1]) : 1; round > 0; round--) {
        spent = 0;
        run_case();
        least = least < 0 || spent < least ? spent : least;
    }
    printf("%ld\n", least);
}
