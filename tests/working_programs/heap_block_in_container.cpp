// Vectors and strings grow, are left by exceptions, and on a rare path are moved to where they outlive their function.
//
// RUN: %cxx -O2 -flto -fuse-ld=lld %s -o main && ./main
// OUTPUT: 1168322 28 1225 70

#include <cstdio>
#include <string>
#include <vector>
static std::vector<int> kept;
static std::string name;
__attribute__((noinline)) static long total(const std::vector<int> &items) {
  if (items.size() % 7 == 6) throw items.size();
  long sum = 0;
  for (int item : items) sum += item;
  return sum;
}
__attribute__((noinline)) static long local(int n) {
  std::vector<int> items;
  for (int i = 0; i < n; i++) items.push_back(i);
  return total(items);
}
__attribute__((noinline)) static long sometimes_kept(int n, const char *text) {
  std::vector<int> items;
  for (int i = 0; i < n; i++) items.push_back(i);
  std::string copy(text, n);
  if (n == 50) kept = std::move(items);
  if (n == 70) name = std::move(copy);
  return items.size() + copy.size();
}
int main(int argc, char **) {
  const std::string text(200, 'x');
  long sum = 0, thrown = 0;
  for (int n = 0; n < 200 * argc; n++) {
    sum += sometimes_kept(n, text.data());
    try { sum += local(n); } catch (size_t) { thrown++; }
  }
  std::printf("%ld %ld %ld %zu\n", sum, thrown, total(kept), name.find_last_of('x') + 1);
}
