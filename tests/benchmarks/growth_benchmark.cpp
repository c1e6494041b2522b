// What a pool costs as a program's memory grows: the bytes that it holds, many live blocks, and appending to a buffer.
#include <memory>

#include "churn_steps.hpp"
#include "harness.hpp"

namespace {

using harness::seconds;
using harness::trial;
using block = hipbuf::device_buffer<char>;

#ifdef HIPBUF_SIMULATOR
/// The simulator's hipMallocAsync has no pool to measure.
double reserved_by_runtime(const std::vector<step>& /*steps*/, std::size_t /*slots*/, hipStream_t /*s*/) { return NAN; }
#else
/// The most that hipMallocAsync's pool reserves for those steps.
double reserved_by_runtime(const std::vector<step>& steps, std::size_t slots, hipStream_t s) {
  using hipbuf::check;
  hipMemPool_t pool = nullptr;
  std::uint64_t bytes = UINT64_MAX;
  check(hipDeviceGetDefaultMemPool(&pool, hipbuf::device::current().id()));
  check(hipMemPoolSetAttribute(pool, hipMemPoolAttrReleaseThreshold, &bytes));
  check(hipMemPoolTrimTo(pool, 0));
  check(hipMemPoolSetAttribute(pool, hipMemPoolAttrReservedMemHigh, &(bytes = 0)));
  std::vector<void*> live(slots);
  for (const step each : steps) {
    if (void* const old = std::exchange(live[each.slot], nullptr)) check(hipFreeAsync(old, s));
    if (each.bytes != 0) check(hipMallocAsync(&live[each.slot], each.bytes, s));
  }
  for (void* memory : live) check(memory != nullptr ? hipFreeAsync(memory, s) : hipSuccess);
  check(hipStreamSynchronize(s));
  check(hipMemPoolGetAttribute(pool, hipMemPoolAttrReservedMemHigh, &bytes));
  return static_cast<double>(bytes);
}
#endif

/// A pool of its own, and the most that was live in it.
struct metered {
  hipbuf::memory_pool pool;
  std::vector<block> blocks;
  hipbuf::stream s{};
  std::size_t live = 0;
  std::size_t peak = 0;

  void run(const std::vector<step>& steps) {
    for (const step each : steps) {
      live -= blocks[each.slot].size();
      blocks[each.slot].reset();
      blocks[each.slot] = block(each.bytes, s, pool);
      peak = std::max(peak, live += each.bytes);
    }
  }
  [[nodiscard]] double reserved() const { return static_cast<double>(pool.stats().peak); }
};

void measure_churn(trial& t) {
  metered m{hipbuf::memory_pool(), std::vector<block>(64)};
  std::vector<double> reserved;
  const auto a_million_steps = [&] {
    m.run(draw_steps(1'000'000, 64, 4 * mebibyte, static_cast<unsigned>(reserved.size())));
    reserved.push_back(m.reserved());
  };
  t.race({{"million_steps", [&] { return seconds(1, a_million_steps); }}});
  const auto peak = static_cast<double>(m.peak);
  t.figure("peak_live", peak);
  t.figure("reserved", m.reserved());
  t.figure("hipMallocAsync", reserved_by_runtime(draw_steps(1'000'000, 64, 4 * mebibyte, 0), 64, m.s.native()));
  t.at_most("reserved/peak_live", m.reserved() / peak, 1.3);  // blocks never move, and the best possible fit needs 1.19
  t.at_most("growth_in_ten_million_steps", m.reserved() / reserved[0], 1.12);
}

void measure_pattern(trial& t, const std::vector<step>& steps, std::size_t slots) {
  metered m;
  t.race({{"all_steps", [&] {
             m = metered{hipbuf::memory_pool(), std::vector<block>(slots)};
             return seconds(1, [&] { m.run(steps); });
           }}});
  t.figure("peak_live", static_cast<double>(m.peak));
  t.figure("reserved", m.reserved());
  t.figure("hipMallocAsync", reserved_by_runtime(steps, slots, m.s.native()));
  t.at_most("(reserved-8MiB)/peak_live", (m.reserved() - 8 * mebibyte) / static_cast<double>(m.peak), 1.3);
}

/// One live buffer, which is 1% larger each time, from 5 MiB to 1 GiB.
void measure_creep(trial& t) {
  std::vector<step> steps;
  for (std::uint32_t bytes = 5 * mebibyte; bytes < 1024 * mebibyte; bytes += bytes / 100) steps.push_back({0, bytes});
  measure_pattern(t, steps, 1);
}

/// Temporaries of 16 MiB to 1 GiB, each followed by a block of up to 1 MiB that stays.
void measure_temporaries(trial& t) {
  std::mt19937 random(1);
  std::vector<step> steps;
  for (const step kept : draw_steps(1000, 1000, mebibyte, 1)) {
    const auto bytes = static_cast<std::uint32_t>(16 * mebibyte + random() % (1008 * mebibyte));
    steps.insert(steps.end(), {{1000, bytes}, {1000, 0}, kept});
  }
  measure_pattern(t, steps, 1001);
}

/// Churn in blocks of up to 16 KiB. With `closed`, each is made on a stream that is then destroyed, and only its free
/// is timed.
template <class Buffer, class Pool>
harness::contender churning(std::size_t live, const hipbuf::pool_options& options, bool closed) {
  struct state {
    Pool pool;
    std::vector<step> steps;
    std::vector<Buffer> blocks;
    hipbuf::stream s{};
    std::size_t next = 0;
  };
  const std::shared_ptr<state> x(
      new state{Pool(options), draw_steps(800'000, live, 16'384, 1), std::vector<Buffer>(live)});
  const auto replace = [x, closed] {
    const step each = x->steps[x->next++ % x->steps.size()];
    x->blocks[each.slot].reset();
    x->blocks[each.slot] = closed ? Buffer(each.bytes, hipbuf::stream(), x->pool) : Buffer(each.bytes, x->s, x->pool);
  };
  for (std::size_t i = 0; i < live; ++i) replace();
  return {std::to_string(live) + "_live", [=] {
            if (!closed) return seconds(50'000, replace);
            double total = 0;
            for (int i = 0; i < 1000; ++i) {
              total += seconds(1, [&] { x->blocks[x->steps[x->next % x->steps.size()].slot].reset(); });
              replace();
            }
            return total / 1000;
          }};
}

template <class Buffer, class Pool>
void race_many_blocks(trial& t, const hipbuf::pool_options& options, bool closed) {
  auto times = t.race({churning<Buffer, Pool>(100'000, options, closed), churning<Buffer, Pool>(64, options, closed)});
  t.at_most("many/few", times["100000_live"] / times["64_live"], closed ? 4.6 : 3.2);  // the records leave the cache
}

/// Each sample starts from an empty buffer.
void race_appends(trial& t, hipbuf::pool_backing backing) {
  constexpr std::size_t appends = 2000, each = 65'536;
  const hipbuf::stream s;
  hipbuf::memory_pool pool({.backing = backing});
  block whole(appends * each);
  block grown;
  const auto timed = [&](auto append) {
    return [&, append] {
      grown = block(0, s, pool);
      std::size_t i = 0;
      return seconds(appends, [&] { append(i++); }, [&] { s.synchronize(); });
    };
  };
  const auto by_resize_async = timed([&](std::size_t i) {
    grown.resize_async((i + 1) * each, s);
    hipbuf::fill_async(grown.last(each), static_cast<char>(i), s);
  });
  auto times = t.race({{"resize_async", by_resize_async}, {"fills_alone", timed([&](std::size_t i) {
                                                             hipbuf::fill_async(whole.subspan(i * each, each),
                                                                                static_cast<char>(i), s);
                                                           })}});
  by_resize_async();
  t.verify(grown.to_host() == whole.to_host());
  t.at_most("time/fills", times["resize_async"] / times["fills_alone"], 1.3);
}

}  // namespace

void harness::add_benchmarks() {
  using hipbuf::memory_pool;
  add("footprint/churn", 10, measure_churn);
  add("footprint/creep", 1, measure_creep);
  add("footprint/temporaries", 1, measure_temporaries);
  add("many_blocks/pinned", 7,
      [](trial& t) { race_many_blocks<hipbuf::pinned_buffer<char>, hipbuf::pinned_pool>(t, {}, false); });
  add("many_blocks/max_idle", 7,
      [](trial& t) { race_many_blocks<block, memory_pool>(t, {.max_idle = mebibyte}, false); });
  add("many_blocks/closed_streams", 7, [](trial& t) { race_many_blocks<block, memory_pool>(t, {}, true); });
  add("append", 15, [](trial& t) { race_appends(t, hipbuf::pool_backing::malloc); });
  add("append/virtual_memory", 15, [](trial& t) { race_appends(t, hipbuf::pool_backing::virtual_memory); });
}
