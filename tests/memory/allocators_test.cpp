// Other libraries' allocators as resources, our pools as theirs, and the default resource.
#include "support/gate.hpp"
#include "support/resources.hpp"

namespace allocators_test {

using hipbuf::stream;
using testing::counting;
using ints = hipbuf::device_buffer<int>;

/// A library's own stream type.
struct their_stream {
  their_stream(hipStream_t s) : native(s) {}
  [[nodiscard]] hipStream_t get() const { return native; }
  hipStream_t native;
};

/// One block, which it hands out again at once.
struct one_block {
  void* take(std::size_t bytes, std::size_t offset = 0) {
    REQUIRE((given == nullptr && offset + bytes <= 4096));
    return given = memory + offset;
  }
  void take_back(const void* p) { given = p == given ? nullptr : given; }
  one_block() = default;
  one_block(const one_block&) = delete;
  one_block& operator=(const one_block&) = delete;
  ~one_block() { (void)hipFree(memory); }

  char* memory = testing::raw_allocation<char>(4096);
  void* given = nullptr;
};

struct like_cccl : one_block {
  void* allocate(their_stream /*s*/, std::size_t bytes, std::size_t /*alignment*/) { return take(bytes); }
  void deallocate(their_stream s, void* p, std::size_t /*bytes*/, std::size_t /*alignment*/) noexcept {
    if (hipStreamSynchronize(s.native) == hipSuccess) take_back(p);
  }
};

struct like_hipmm : one_block {
  void* allocate(std::size_t bytes, their_stream /*s*/ = nullptr) { return take(bytes); }
  void deallocate(void* p, std::size_t /*bytes*/, their_stream s = nullptr) {
    if (hipStreamSynchronize(s.native) == hipSuccess) take_back(p);
  }
};

struct like_cccl_2 : one_block {
  void* allocate_async(std::size_t bytes, std::size_t /*alignment*/, their_stream /*s*/) { return take(bytes); }
  void deallocate_async(void* p, std::size_t /*bytes*/, std::size_t /*alignment*/, their_stream s) {
    if (hipStreamSynchronize(s.native) == hipSuccess) take_back(p);
  }
};

struct without_streams : one_block {
  void* allocate_sync(std::size_t bytes, std::size_t /*alignment*/) { return take(bytes); }
  void deallocate_sync(void* p, std::size_t /*bytes*/, std::size_t /*alignment*/) { take_back(p); }
};

struct like_umpire : one_block {
  void* allocate(std::size_t bytes) { return take(bytes, 16); }
  void deallocate(void* p) { take_back(p); }
};

TEMPLATE_TEST_CASE("an allocator of any usual form gets its memory back only after the work on it", "[long-waits]",
                   like_cccl, like_cccl_2, like_hipmm, without_streams, like_umpire) {
  const stream a = testing::non_blocking();
  const stream b = testing::non_blocking();
  const stream c = testing::non_blocking();
  TestType theirs;
  const hipbuf::resource from(&theirs);
  ints old(4, a, from);
  CHECK(reinterpret_cast<std::uintptr_t>(old.data()) % 256 == 0);
  testing::gate busy(b);
  hipbuf::fill_async(old, 9, b);
  busy.open_soon();
  old.reset();
  ints fresh(4, c, from);
  hipbuf::fill(fresh, 1, c);
  b.synchronize();
  CHECK(fresh.to_host() == std::vector(4, 1));
  fresh.reset();
  CHECK(theirs.given == nullptr);
}

TEST_CASE("a pool has the members that CCCL asks of a resource") {
  const stream s;
  hipbuf::memory_pool pool;
  CHECK((pool == pool && pool != hipbuf::memory_pool()));  // NOLINT(misc-redundant-expression)
  void* const ordered = pool.allocate(their_stream(s.native()), 100, 256);
  void* const anywhere = pool.allocate_sync(100, 256);
  CHECK(pool.stats().used >= 512);
  pool.deallocate(their_stream(s.native()), ordered, 100, 256);
  pool.deallocate_sync(anywhere, 100, 256);
  hipbuf::device::current().synchronize();
  CHECK(pool.stats().used == 0);
}

TEST_CASE("the default resource serves all that the default pool would, until it is taken away") {
  const stream s;
  const testing::recording_resource theirs;
  const ints plain = hipbuf::to_device(counting(4));
  CHECK(!hipbuf::set_default_resource(s.device(), theirs));
  {
    ints grown;
    grown.resize_async(4, s);
    const ints made(4, s);
    const ints cloned = plain.clone_async(s);
    const ints uploaded = hipbuf::to_device_async(counting(4), s);
    CHECK(theirs.outstanding() == 4);
    hipbuf::capture(s, [&] { hipbuf::copy_async(plain.clone_async(s), grown, s); }).launch(s);
    CHECK(grown.to_host() == counting(4));
    CHECK(hipbuf::set_default_resource(s.device(), {}));
    const std::size_t outstanding = theirs.outstanding();
    const ints pooled(4, s);
    CHECK(theirs.outstanding() == outstanding);
    CHECK(cloned.to_host() == uploaded.to_host());
  }
  s.synchronize();
  CHECK(theirs.outstanding() == 0);
}

TEST_CASE("a pool gives the most that was in use at once, on any streams, since a reset") {
  SKIP_IF(hipbuf::checked(), "guard zones count as used");
  hipbuf::memory_pool pool;
  std::vector<stream> streams(3);
  std::vector<hipbuf::device_buffer<char>> live(8);
  std::size_t peak = 0;
  for (std::size_t step = 1; step < 400; ++step) {
    auto& slot = live[step * 5 % live.size()];
    slot.reset();
    if (step % 7 != 0) slot = hipbuf::device_buffer<char>(256 * (1 + step * step % 61), streams[step / 9 % 3], pool);
    if (step % 50 == 0) streams[step % 3] = stream();
    if (step % 130 == 0) {
      pool.reset_peaks();
      peak = 0;
    }
    peak = std::max(peak, pool.stats().used);
    REQUIRE(pool.stats().peak_used == peak);
  }
}

}  // namespace allocators_test
