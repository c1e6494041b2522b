// Contiguous copies of pageable memory, beside hipMemcpy and the same copy of pinned memory.
#include <sched.h>

#include <cstdint>
#include <numeric>
#include <thread>

#include "harness.hpp"

namespace {

using harness::seconds;
using harness::trial;
using hipbuf::check;
using element = std::uint64_t;

constexpr std::size_t gibibyte = std::size_t{1} << 30;

/// Memory that all sizes share, since pinning and first touching gibibytes takes seconds.
struct memory {
  std::vector<element> source = std::vector<element>(4 * gibibyte / sizeof(element));
  std::vector<element> target = std::vector<element>(source.size());
  hipbuf::pinned_buffer<element> pinned{gibibyte / sizeof(element)};
  hipbuf::device_buffer<element> device{source.size()};
  hipbuf::stream s;

  memory() { std::iota(source.begin(), source.end(), 1); }
};

memory& shared_memory() {
  static memory m;
  return m;
}

/// Binds the calling thread to one CPU for a scope, as an MPI rank often is.
class one_cpu {
 public:
  one_cpu() {
    sched_getaffinity(0, sizeof before_, &before_);
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
  }
  one_cpu(const one_cpu&) = delete;
  one_cpu& operator=(const one_cpu&) = delete;
  ~one_cpu() { sched_setaffinity(0, sizeof before_, &before_); }

 private:
  cpu_set_t before_{};
};

void copy(memory& m, std::size_t n, bool up) {
  up ? hipbuf::copy(std::span(m.source).first(n), m.device) : hipbuf::copy(m.device.first(n), m.target);
}

void race_size(trial& t, std::size_t bytes, bool up, bool bound) {
  memory& m = shared_memory();
  const std::size_t n = bytes / sizeof(element);
  std::optional<one_cpu> binding;
  if (bound) binding.emplace();
  if (up) hipbuf::fill(m.device.first(n), 0);
  if (!up) hipbuf::fill(std::span(m.target).first(n), 0);
  copy(m, n, true);
  copy(m, n, false);
  t.verify(std::equal(m.source.begin(), m.source.begin() + static_cast<std::ptrdiff_t>(n), m.target.begin()));

  const int repeats = bytes <= 1 << 16 ? 20 : bytes <= 1 << 24 ? 3 : 1;
  const auto raw = [&](element* host) {
    return seconds(repeats, [&] {
      check(up ? hipMemcpy(m.device.data(), host, bytes, hipMemcpyHostToDevice)
               : hipMemcpy(host, m.device.data(), bytes, hipMemcpyDeviceToHost));
      check(hipStreamSynchronize(nullptr));
    });
  };
  std::vector<harness::contender> contenders = {{"hipbuf", [&] { return seconds(repeats, [&] { copy(m, n, up); }); }},
                                                {"hipMemcpy", [&] { return raw((up ? m.source : m.target).data()); }}};
  if (!bound && n <= m.pinned.size()) contenders.push_back({"pinned", [&] { return raw(m.pinned.data()); }});
  auto times = t.race(contenders);
  t.figure("bytes", static_cast<double>(bytes));
  t.at_least("rate/hipMemcpy", times["hipMemcpy"] / times["hipbuf"], bytes <= 256 ? 0.93 : 0.95);
  if (bound) return;
  if (bytes == 1 << 20) t.at_least("rate/hipMemcpy", times["hipMemcpy"] / times["hipbuf"], 1.5);
  if (bytes == 4 << 20) t.at_least("rate/pinned", times["pinned"] / times["hipbuf"], 0.55);
  if (bytes == gibibyte) t.at_least("rate/pinned", times["pinned"] / times["hipbuf"], up ? 0.8 : 0.75);
}

// The peer makes its vector as a program would, and then has the library's copy.
void race_to_host(trial& t, std::size_t bytes) {
  memory& m = shared_memory();
  const auto part = m.device.first(bytes / sizeof(element));
  hipbuf::copy(std::span(m.source).first(part.size()), part);
  const auto timed = [&](auto download) {
    std::vector<element> result;
    const double time = seconds(1, [&] { result = download(); });
    t.verify(std::equal(result.begin(), result.end(), m.source.begin()));
    return time;
  };
  const auto into_new_vector = [&] {
    std::vector<element> result(part.size());
    hipbuf::copy(part, result);
    return result;
  };
  auto times = t.race({{"hipbuf", [&] { return timed([&] { return part.to_host(); }); }},
                       {"new_vector", [&] { return timed(into_new_vector); }}});
  t.at_least("rate/new_vector", times["new_vector"] / times["hipbuf"], 2.5);
}

// Four uploads of 256 MiB, each on a stream of its own.
void race_threads(trial& t) {
  memory& m = shared_memory();
  constexpr std::size_t n = gibibyte / 4 / sizeof(element);
  const hipbuf::stream streams[4];
  const auto upload = [&](std::size_t i) {
    hipbuf::copy(std::span(m.source).subspan(i * n, n), m.device.subspan(i * n, n), streams[i]);
  };
  const auto together = [&] {
    std::jthread threads[4];
    for (std::size_t i = 0; i < 4; ++i) threads[i] = std::jthread(upload, i);
  };
  const auto in_turn = [&] {
    for (std::size_t i = 0; i < 4; ++i) upload(i);
  };
  auto times =
      t.race({{"threads", [&] { return seconds(1, together); }}, {"in_turn", [&] { return seconds(1, in_turn); }}});
  t.at_most("time/in_turn", times["threads"] / times["in_turn"], 1.02);  // one copy keeps the link busy already
  hipbuf::fill(m.device, 0);
  together();
  hipbuf::copy(m.device.first(4 * n), m.target);
  t.verify(std::equal(m.source.begin(), m.source.begin() + 4 * n, m.target.begin()));
}

}  // namespace

void harness::add_benchmarks() {
  for (const bool bound : {false, true}) {
    for (const bool up : {true, false}) {
      for (const int power : {3, 8, 12, 14, 16, 18, 19, 20, 21, 22, 23, 24, 26, 28, 30, 32}) {
        const std::size_t bytes = std::size_t{1} << power;
        add(std::string(bound ? "one_cpu/" : "") + (up ? "up/" : "down/") + std::to_string(bytes),
            power <= 22   ? 61
            : power <= 26 ? 15
            : power <= 30 ? 7
                          : 3,
            [=](trial& t) { race_size(t, bytes, up, bound); });
      }
    }
  }
  add("four_threads", 15, race_threads);
  add("to_host/67108864", 9, [](trial& t) { race_to_host(t, gibibyte / 16); });
  add("to_host/1073741824", 3, [](trial& t) { race_to_host(t, gibibyte); });
}
