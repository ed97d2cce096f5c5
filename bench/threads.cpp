// Four workers build and edit small documents, and pass a share of them to the next worker, which frees them.
#include <cstdint>
#include <cstdio>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

constexpr int WORKERS = 4, ROUNDS = 12000, KEPT = 500, MAIL_BATCH = 32;

struct Random {
  uint64_t state;
  unsigned below(unsigned bound) { return ((state = state * 6364136223846793005 + 1442695040888963407) >> 33) % bound; }
};

struct Node {
  std::string text;
  std::map<int, std::string> attributes;
  std::vector<std::unique_ptr<Node>> children;
};

static std::unique_ptr<Node> build(Random &random, int depth) {
  auto node = std::make_unique<Node>();
  node->text.assign(random.below(16) ? random.below(80) : random.below(2000), char('a' + random.below(26)));
  for (unsigned n = random.below(4); n; n--) node->attributes[random.below(10)].append(random.below(40), 'x');
  for (unsigned n = depth ? random.below(5) : 0; n; n--) node->children.push_back(build(random, depth - 1));
  return node;
}

static uint64_t weigh(const Node &node) {
  uint64_t weight = node.text.size();
  for (auto &[key, value] : node.attributes) weight += key * value.size();
  for (auto &child : node.children) weight = weight * 31 + weigh(*child);
  return weight;
}

using Documents = std::vector<std::unique_ptr<Node>>;

struct Mailbox {
  std::mutex lock;
  Documents documents;

  void send(Documents &batch) {
    std::lock_guard guard(lock);
    for (auto &document : batch) documents.push_back(std::move(document));
    batch.clear();
  }

  // The sum does not depend on when each document arrives.
  uint64_t receive() {
    Documents arrived;
    {
      std::lock_guard guard(lock);
      arrived.swap(documents);
    }
    uint64_t sum = 0;
    for (auto &document : arrived) sum += weigh(*document);
    return sum;
  }
};

static Mailbox mailboxes[WORKERS];

static uint64_t work(int worker) {
  Random random{uint64_t(worker) + 1};
  Documents kept(KEPT), outgoing;
  uint64_t sum = 0;
  for (int round = 0; round < ROUNDS; round++) {
    auto document = build(random, 3);
    sum += weigh(*document);
    if (round % 4 == 0) outgoing.push_back(std::move(document));
    else if (round % 4 == 1) kept[random.below(KEPT)] = std::move(document);
    if (outgoing.size() == MAIL_BATCH) {
      mailboxes[(worker + 1) % WORKERS].send(outgoing);
      sum += mailboxes[worker].receive();
    }
  }
  return sum;
}

int main() {
  uint64_t sums[WORKERS], sum = 0;
  std::vector<std::thread> threads;
  for (int worker = 0; worker < WORKERS; worker++) threads.emplace_back([&, worker] { sums[worker] = work(worker); });
  for (auto &thread : threads) thread.join();
  for (int worker = 0; worker < WORKERS; worker++) sum += sums[worker] + mailboxes[worker].receive();
  std::printf("%016llx\n", (unsigned long long)sum);
}
