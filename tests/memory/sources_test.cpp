// What holds for a device buffer wherever its memory comes from.
#include <functional>
#include <memory>

#include "support/gate.hpp"
#include "support/resources.hpp"

#if __has_include(<dlpack/dlpack.h>)
#include <hipbuf/interop/dlpack.hpp>
#endif

namespace sources_test {

using hipbuf::memory_pool;
using hipbuf::pool_backing;
using hipbuf::stream_ref;
using testing::counting;
using ints = hipbuf::device_buffer<int>;

constexpr std::size_t n = 100;

/// What the sources are built from.
struct suppliers {
  testing::recording_resource theirs;
  std::optional<memory_pool> pool;
  std::optional<memory_pool> inner;
  int adopted = 0;

  memory_pool& pool_with(const hipbuf::pool_options& options) { return pool ? *pool : pool.emplace(options); }
};

struct source {
  const char* name;
  ints (*make)(suppliers& x, const stream_ref& s);
  pool_backing needs = pool_backing::malloc;
};

const std::vector<source> all_sources = {
    {"hipMalloc", [](suppliers&, const stream_ref&) { return ints(n); }},
    {"a pool", [](suppliers& x, const stream_ref& s) { return ints(n, s, x.pool_with({})); }},
    {"a pool on hipMallocAsync",
     [](suppliers& x, const stream_ref& s) { return ints(n, s, x.pool_with({.backing = pool_backing::malloc_async})); },
     pool_backing::malloc_async},
    {"a pool on virtual memory",
     [](suppliers& x, const stream_ref& s) {
       return ints(n, s, x.pool_with({.backing = pool_backing::virtual_memory}));
     },
     pool_backing::virtual_memory},
    {"a resource", [](suppliers& x, const stream_ref& s) { return ints(n, s, hipbuf::resource(x.theirs)); }},
    {"a pool on a resource",
     [](suppliers& x, const stream_ref& s) { return ints(n, s, x.pool_with({.upstream = x.theirs})); }},
    {"a pool as a resource",
     [](suppliers& x, const stream_ref& s) { return ints(n, s, hipbuf::resource(x.pool_with({}))); }},
    {"a pool on a pool",
     [](suppliers& x, const stream_ref& s) {
       if (!x.inner) x.inner.emplace();
       return ints(n, s, x.pool_with({.upstream = *x.inner}));
     }},
    {"adopt",
     [](suppliers& x, const stream_ref&) {
       ++x.adopted;
       return hipbuf::adopt(testing::raw_allocation<int>(n), n, [&x](int* p) {
         --x.adopted;
         hipbuf::check(hipFree(p));
       });
     }},
};

struct with_source {
  suppliers x;
  hipbuf::stream a = testing::non_blocking("a");
  hipbuf::stream b = testing::non_blocking("b");
  const source* from = nullptr;

  /// Runs `body` for each source that the runtime has, and checks that all the memory comes back.
  template <class Body>
  static void each(Body body) {
    for (const source& candidate : all_sources) {
      CAPTURE(candidate.name);
      if (!testing::has_backing(candidate.needs)) {
        WARN("skipped: the runtime lacks " << candidate.name);
        continue;
      }
      const testing::reported_errors reported;
      with_source w{.x = {}, .from = &candidate};
      body(w);
      hipbuf::device::current().synchronize();
      CHECK((!w.x.pool || w.x.pool->stats().used == 0));
      w.x.pool.reset();
      CHECK((!w.x.inner || w.x.inner->stats().used == 0));
      CHECK(w.x.theirs.outstanding() == 0);
      CHECK(w.x.adopted == 0);
      CHECK(reported.text().empty());
    }
  }

  ints make() { return from->make(x, a); }
  ints make_counting() {
    ints buffer = make();
    buffer.copy_from(counting(n), a);
    return buffer;
  }
};

__global__ void set(hipbuf::device_span<int> values, int value) {
  for (const std::size_t i : hipbuf::grid_stride(values.size())) values[i] = value;
}

TEST_CASE("a buffer from any source is aligned, and holds what is copied, filled and launched") {
  with_source::each([](with_source& w) {
    ints buffer = w.make_counting();
    CHECK(reinterpret_cast<std::uintptr_t>(buffer.data()) % 256 == 0);
    CHECK(buffer.device() == w.a.device());
    CHECK(buffer.to_host() == counting(n));
    hipbuf::fill_async(buffer.first(1), 7, w.a);
    hipbuf::launch(set, {1, 1}, w.a, buffer.last(1), 8);
    CHECK(std::vector{buffer.element(0), buffer.element(1), buffer.element(n - 1)} == std::vector{7, 1, 8});
  });
}

TEST_CASE("a buffer from any source clones and grows") {
  with_source::each([](with_source& w) {
    ints buffer = w.make_counting();
    CHECK(buffer.clone().to_host() == counting(n));
    CHECK(buffer.clone_async(w.b).to_host() == counting(n));
    buffer.resize_async(3 * n, w.b);
    CHECK(buffer.first(n).to_host(w.b) == counting(n));
    buffer.resize(n / 2);
    buffer.shrink_to_fit();
    CHECK(buffer.to_host() == counting(n / 2));
  });
}

TEST_CASE("a span of a freed buffer from any source is stale") {
  with_source::each([](with_source& w) {
    ints buffer = w.make();
    const auto old = buffer.span();
    buffer = w.make();
    CHECK_REFUSED(hipbuf::hazard_error, "freed", hipbuf::fill(old, 0));
  });
}

TEST_CASE("memory from any source is not reused under another stream's work") {
  with_source::each([](with_source& w) {
    ints old = w.make();
    hipbuf::pinned_buffer<int> seen(n);
    hipbuf::fill(old, 5, w.a);
    testing::gate slow(w.b);
    hipbuf::copy_async(old, seen, w.b);
    hipbuf::launch(set, {1, 32}, w.b, old, 777);
    slow.open_soon();
    old.reset();
    ints fresh = w.make();
    hipbuf::fill(fresh, 1, w.a);
    w.b.synchronize();
    CHECK(testing::as_vector(seen) == std::vector(n, 5));
    CHECK(fresh.to_host() == std::vector(n, 1));
  });
}

TEST_CASE("a buffer from any source outlives its stream, its pools and the handle of its resource") {
  with_source::each([](with_source& w) {
    ints buffer = w.make_counting();
    w.a = testing::non_blocking();
    w.x.inner.reset();
    w.x.pool.reset();
    CHECK(buffer.clone().to_host() == counting(n));
  });
}

TEST_CASE("checked mode finds a race on a buffer from any source") {
  SKIP_IF(!hipbuf::checked(), "it needs checked mode");
  with_source::each([](with_source& w) {
    ints buffer = w.make();
    const hipbuf::stream c = testing::non_blocking();
    hipbuf::fill_async(buffer, 1, w.b);
    CHECK_REFUSED(hipbuf::hazard_error, "race on", hipbuf::fill_async(buffer, 2, c));
  });
}

#ifdef DLPACK_DLPACK_H_
TEST_CASE("an exported tensor keeps the memory of any source") {
  with_source::each([](with_source& w) {
    const auto owner = std::make_shared<ints>(w.make_counting());
    const auto tensor = hipbuf::to_dlpack(owner->view(n), owner);
    owner->reset();
    ints other = w.make();
    hipbuf::fill(other, 9, w.a);
    CHECK(tensor.view<int, 1>().to_host() == counting(n));
  });
}
#endif

}  // namespace sources_test
