// The pool, through device_buffer, beside hipMalloc, hipMallocAsync and, on NVIDIA, CUB and RMM.
//
// In churn each thread has a stream and its own blocks. Times are for a step of one thread.
#include <barrier>
#include <memory>
#include <thread>

#include "churn_steps.hpp"
#include "harness.hpp"
#ifdef HIPBUF_BENCHMARK_PEERS
#include "peers/peers.hpp"
#endif

namespace {

using harness::seconds;
using harness::trial;
using hipbuf::check;

/// An allocator that deals in raw pointers.
struct peer {
  const char* name;
  void* (*allocate)(std::size_t bytes, hipStream_t);
  void (*free)(void* memory, std::size_t bytes, hipStream_t);
};

const std::vector<peer> all_peers = {
    {"hipMalloc",
     [](std::size_t bytes, hipStream_t) {
       void* memory = nullptr;
       check(hipMalloc(&memory, bytes));
       return memory;
     },
     [](void* memory, std::size_t, hipStream_t) { check(hipFree(memory)); }},
    {"hipMallocAsync",
     [](std::size_t bytes, hipStream_t s) {
       void* memory = nullptr;
       check(hipMallocAsync(&memory, bytes, s));
       return memory;
     },
     [](void* memory, std::size_t, hipStream_t s) { check(hipFreeAsync(memory, s)); }},
#ifdef HIPBUF_BENCHMARK_PEERS
    {"CUB", [](std::size_t bytes, hipStream_t s) { return peers::cub_allocate(bytes, s); },
     [](void* memory, std::size_t, hipStream_t) { peers::cub_free(memory); }},
    {"RMM", [](std::size_t bytes, hipStream_t s) { return peers::rmm_allocate(bytes, s); },
     [](void* memory, std::size_t bytes, hipStream_t s) { peers::rmm_free(memory, bytes, s); }},
#endif
};

/// Gives each benchmark allocators in their first state.
struct fresh_start {
  fresh_start() {
    hipbuf::default_pool().trim();
    hipMemPool_t pool = nullptr;
    std::uint64_t threshold = UINT64_MAX;
    check(hipDeviceGetDefaultMemPool(&pool, hipbuf::device::current().id()));
    check(hipMemPoolSetAttribute(pool, hipMemPoolAttrReleaseThreshold, &threshold));
#ifdef HIPBUF_BENCHMARK_PEERS
    peers::start();
#endif
  }
#ifdef HIPBUF_BENCHMARK_PEERS
  ~fresh_start() { peers::stop(); }
#endif
};

/// One thread's blocks, from the default pool if there is no peer.
class churn {
 public:
  churn(const peer* from, std::size_t live, std::size_t largest, unsigned seed)
      : peer_(from),
        steps_(draw_steps(std::max<std::size_t>(1 << 16, 8 * live), live, largest, seed)),
        ours_(live),
        theirs_(live) {
    run(live);
  }
  churn(const churn&) = delete;
  churn& operator=(const churn&) = delete;
  ~churn() {
    for (const auto& [memory, bytes] : theirs_) {
      if (memory != nullptr) peer_->free(memory, bytes, native_);
    }
  }

  void run(std::size_t n) {
    for (std::size_t i = 0; i < n; ++i) {
      const step s = steps_[next_];
      next_ = next_ + 1 == steps_.size() ? 0 : next_ + 1;
      if (peer_ == nullptr) {
        ours_[s.slot].reset();
        ours_[s.slot] = hipbuf::device_buffer<char>(s.bytes, stream_);
      } else {
        auto& [memory, bytes] = theirs_[s.slot];
        if (memory != nullptr) peer_->free(memory, bytes, native_);
        memory = peer_->allocate(bytes = s.bytes, native_);
      }
    }
  }

  /// Whether no two live blocks of the pool share a byte.
  [[nodiscard]] bool disjoint() const {
    std::map<const char*, std::size_t> blocks;
    for (const auto& b : ours_) blocks[b.data()] = b.size();
    const auto touch = [](const auto& a, const auto& b) { return a.first + a.second > b.first; };
    return blocks.size() == ours_.size() && std::adjacent_find(blocks.begin(), blocks.end(), touch) == blocks.end();
  }

 private:
  const peer* peer_;
  hipbuf::stream stream_;
  hipStream_t native_ = stream_.native();
  std::vector<step> steps_;
  std::size_t next_ = 0;
  std::vector<hipbuf::device_buffer<char>> ours_;
  std::vector<std::pair<void*, std::size_t>> theirs_;
};

using team = std::vector<std::unique_ptr<churn>>;

/// The mean time of a step, with all the threads running at once.
harness::contender churning(const std::string& name, team& members, std::size_t steps) {
  return {name, [&members, steps] {
            std::barrier start(static_cast<std::ptrdiff_t>(members.size()));
            std::atomic<double> total = 0;
            std::vector<std::jthread> threads;
            for (const auto& member : members) {
              threads.emplace_back([&] {
                start.arrive_and_wait();
                total += seconds(1, [&] { member->run(steps); });
              });
            }
            threads.clear();
            return total / static_cast<double>(steps * members.size());
          }};
}

team make_team(const peer* from, unsigned threads, std::size_t live = 64, std::size_t largest = 4 * mebibyte) {
  team members;
  for (unsigned i = 0; i < threads; ++i) members.push_back(std::make_unique<churn>(from, live, largest, i + 1));
  return members;
}

double best_peer(std::map<std::string, double>& times) {
  double best = times[all_peers[0].name];
  for (const peer& p : all_peers) best = std::min(best, times[p.name]);
  return best;
}

void race_churn(trial& t, unsigned threads) {
  const fresh_start start;
  team ours = make_team(nullptr, threads);
  team alone = make_team(nullptr, 1);
  std::vector<team> theirs(all_peers.size());
  std::vector contenders = {churning("hipbuf", ours, 400'000)};
  if (threads > 1) contenders.push_back(churning("hipbuf_alone", alone, 400'000));
  for (std::size_t i = 0; i < all_peers.size(); ++i) {
    theirs[i] = make_team(&all_peers[i], threads);
    contenders.push_back(churning(all_peers[i].name, theirs[i], (i == 0 ? 2000 : 20'000) / threads));
  }
  auto times = t.race(contenders);
  t.verify(ours[0]->disjoint());
  t.at_least("speed/best", best_peer(times) / times["hipbuf"], threads == 1 ? 7.8 : 240);
  if (threads > 1) t.at_most("cost/alone", times["hipbuf"] / times["hipbuf_alone"], 1.5);
}

// The usual sizes would need 43 GB, so both sides stop at 256 KiB, which needs 4.
void race_many_blocks(trial& t) {
  const fresh_start start;
  team many = make_team(nullptr, 1, 100'000, mebibyte / 4);
  team few = make_team(nullptr, 1, 64, mebibyte / 4);
  auto times = t.race({churning("100000_live", many, 400'000), churning("64_live", few, 400'000)});
  t.verify(many[0]->disjoint());
  t.at_most("many/few", times["100000_live"] / times["64_live"], 3);
}

__global__ void touch(char* block, int* counter) {
  *block = 1;
  ++*counter;
}

/// Allocates on one stream, and launches and frees on the same or, with the event that a peer needs, on another.
void race_use(trial& t, bool crosses) {
  constexpr int repeats = 2000;
  const fresh_start start;
  hipbuf::stream home;
  hipbuf::stream other;
  const hipbuf::stream& user = crosses ? other : home;
  const hipbuf::event allocated(hipbuf::device::current());
  auto counter = hipbuf::to_device(std::vector{0});
  int launches = 0;
  const auto timed = [&](auto action) {
    return [&launches, &user, action] {
      launches += repeats;
      return seconds(repeats, action, [&] { user.synchronize(); });
    };
  };
  std::vector<harness::contender> contenders = {{"hipbuf", timed([&] {
                                                   hipbuf::device_buffer<char> block(mebibyte, home);
                                                   hipbuf::launch(touch, {1, 1}, user, block, counter);
                                                 })}};
  for (const peer& p : all_peers) {
    if (p.name == std::string("hipMalloc") || (crosses && p.name == std::string("CUB")))
      continue;  // far behind; unsafe
    contenders.push_back({p.name, timed([&, a = home.native(), b = user.native(), e = allocated.native()] {
                            void* const block = p.allocate(mebibyte, a);
                            if (crosses) {
                              check(hipEventRecord(e, a));
                              check(hipStreamWaitEvent(b, e, 0));
                            }
                            hipLaunchKernelGGL(touch, dim3(1), dim3(1), 0, b, static_cast<char*>(block),
                                               counter.data());
                            check(hipGetLastError());
                            p.free(block, mebibyte, b);
                          })});
  }
  auto times = t.race(contenders);
  t.verify(counter.to_host()[0] == launches);
  const double ours = times.extract("hipbuf").mapped();
  double best = times.begin()->second;
  for (const auto& [name, time] : times) best = std::min(best, time);
  t.at_most(crosses && times.contains("RMM") ? "time/RMM" : "time/best",
            ours / (crosses && times.contains("RMM") ? times["RMM"] : best), 1);
  t.figure("reserved", static_cast<double>(hipbuf::default_pool().stats().reserved));
}

}  // namespace

void harness::add_benchmarks() {
  add("churn/1", 9, [](trial& t) { race_churn(t, 1); });
  add("churn/8", 7, [](trial& t) { race_churn(t, 8); });
  add("many_blocks", 9, race_many_blocks);
  add("allocate_launch_free", 31, [](trial& t) { race_use(t, false); });
  add("second_stream", 31, [](trial& t) { race_use(t, true); });
}
