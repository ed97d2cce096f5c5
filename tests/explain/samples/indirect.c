// Loops over an array of indices. The first six can look ahead. In the seventh that would fault, and in the last two a
// second level would.

void reveal(long position);

long gather(const long *order, const int *table, long count) {
  long sum = 0;
  for (long i = 0; i < count; i++) sum = sum * 3 % 1000003 + table[order[i]];
  return sum;
}

long backwards(const long *order, const int *table, long count) {
  long sum = 0;
  for (long i = count - 1; i >= 0; i--) sum = sum * 3 % 1000003 + table[order[i]];
  return sum;
}

long every_third(const long *order, const int *table, long count) {
  long sum = 0;
  for (long i = 0; i < count; i += 3) sum = sum * 3 % 1000003 + table[order[i]];
  return sum;
}

long by_pointer(const long *order, const int *table, long count) {
  long sum = 0;
  for (const long *end = order + count; order != end; order++) sum = sum * 3 % 1000003 + table[*order];
  return sum;
}

long rows(const long *order, const int *table, long count) {
  long sum = 0;
  for (long i = 0; i < count; i++)
    for (const int *edge = table + table[order[i]]; *edge % 4; edge++) sum = sum * 3 % 1000003 + *edge;
  return sum;
}

// Each index becomes readable just in time, if it `is_hidden`.
long sometimes_hidden(const long *order, const int *table, long count, int is_hidden) {
  long sum = 0;
  for (long i = 0; i < count; i++) {
    if (is_hidden) reveal(i);
    sum = sum * 3 % 1000003 + table[order[i]];
  }
  return sum;
}

// The count may be larger than the array, which ends with a negative index.
long until_negative(const long *order, const int *table, long count) {
  long sum = 0;
  for (long i = 0; i < count && order[i] >= 0; i++) sum = sum * 3 % 1000003 + table[order[i]];
  return sum;
}

// Each index is wild until the iteration before it has run.
long queue(long *order, const int *table, long count) {
  long sum = 0;
  for (long i = 0; i < count; i++) {
    sum = sum * 3 % 1000003 + table[table[order[i]]];
    order[i + 1 + (sum < 0)] = sum % 1000003;
  }
  return sum;
}

// Negative indices are wild.
long skipping(const long *order, const int *table, long count) {
  long sum = 0;
  for (long i = 0; i < count; i++)
    if (order[i] >= 0) sum = sum * 3 % 1000003 + table[table[order[i]]];
  return sum;
}
