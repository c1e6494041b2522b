// Pools, as a program sees them. pool_model_test.cpp has the random programs.
#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "support/gate.hpp"
#include "support/testing.hpp"

namespace pool_test {

using hipbuf::memory_pool;
using hipbuf::out_of_memory;
using hipbuf::pool_options;
using hipbuf::usage_error;
using ints = hipbuf::device_buffer<int>;
using block = hipbuf::device_buffer<char>;

constexpr std::size_t mebibyte = std::size_t{1} << 20;

/// The ints that take up that many MiB, even with checked mode's guard zones.
std::size_t filling(std::size_t mebibytes) { return (mebibytes * mebibyte - 4096) / sizeof(int); }

/// A pool that is one chunk, and never calls the allocator again.
pool_options fixed(std::size_t bytes) { return {.limit = bytes, .reserve = bytes}; }

/// The bytes of a pool that one block takes up, and the ints in that block.
constexpr std::size_t small = testing::sized(mebibyte, 16'384);
constexpr std::size_t filling_small = (small - 4096) / sizeof(int);

__global__ void set(hipbuf::device_span<int> values, int value) {
  for (const std::size_t i : hipbuf::grid_stride(values.size())) values[i] = value;
}

/// The first few elements.
std::vector<int> head(const ints& buffer, const hipbuf::stream_ref& s) {
  std::vector<int> values(4);
  hipbuf::copy(buffer.first(4), values, s);
  return values;
}

std::vector<int> four(int value) { return {value, value, value, value}; }

struct two_streams {
  hipbuf::stream a = testing::non_blocking("a");
  hipbuf::stream b = testing::non_blocking("b");
};

TEST_CASE_METHOD(two_streams, "a buffer made on a stream comes from the default pool, and has every member") {
  memory_pool& pool = hipbuf::default_pool();
  CHECK(&pool == &hipbuf::default_pool(a.device()));
  CHECK(pool.device() == a.device());
  const std::size_t before = pool.stats().used;
  ints buffer(4, a);
  const std::size_t each = pool.stats().used - before;
  CHECK(each >= 256);
  hipbuf::fill_async(buffer, 7, a);
  CHECK(buffer.to_host() == four(7));

  hipbuf::fill_async(buffer.last(2), 8, a);
  ints twin = buffer.clone();
  CHECK(pool.stats().used == before + 2 * each);
  twin.resize(1000, b);
  CHECK(pool.stats().used > before + 2 * each);
  CHECK(head(twin, b) == std::vector{7, 7, 8, 8});
  buffer.copy_from(testing::counting(4), a);
  twin = std::move(buffer);
  CHECK(pool.stats().used == before + each);
  CHECK(twin.to_host(a) == testing::counting(4));
  twin.reset();
  CHECK(pool.stats().used == before);
}

TEST_CASE_METHOD(two_streams, "an empty pooled buffer is null, and grows in its pool") {
  memory_pool pool;
  ints buffer(0, a, pool);
  CHECK(buffer.data() == nullptr);
  CHECK(pool.stats().reserved == 0);
  buffer.resize(10);
  CHECK(pool.stats().used != 0);
  buffer.resize(0);
  buffer.shrink_to_fit();
  CHECK(pool.stats().used == 0);
}

TEST_CASE_METHOD(two_streams, "pooled blocks are aligned to 256 bytes, or to their type") {
  memory_pool pool;
  const block odd(1, a, pool);
  const block next(257, a, pool);
  const hipbuf::device_buffer<testing::blob<4096, 4096>> page(2, a, pool);
  CHECK(reinterpret_cast<std::uintptr_t>(next.data()) % 256 == 0);
  CHECK(reinterpret_cast<std::uintptr_t>(page.data()) % 4096 == 0);
}

TEST_CASE_METHOD(two_streams, "the figures count bytes in use and reserved, the peak, hits and misses") {
  SKIP_IF(hipbuf::checked(), "checked mode's guard zones change the figures");
  memory_pool pool;
  std::optional<block> first(std::in_place, 1, a, pool);
  first.emplace(257, a, pool);
  hipbuf::pool_stats now = pool.stats();
  CHECK((now.used == 512 && now.hits == 1 && now.misses == 1 && now.peak == now.reserved));
  (void)block(now.reserved, a, pool);
  const std::size_t peak = pool.stats().reserved;
  CHECK(peak >= 2 * now.reserved);
  pool.trim();
  CHECK(pool.stats().reserved == now.reserved);
  first.reset();
  pool.trim();
  now = pool.stats();
  CHECK((now.used == 0 && now.reserved == 0 && now.peak == peak && now.hits == 1 && now.misses == 2));
}

TEST_CASE_METHOD(two_streams, "blocks split and merge") {
  memory_pool pool(fixed(4 * mebibyte));
  block pieces[100];
  for (std::size_t i = 0; i < 100; ++i) pieces[i] = block(1000 + 700 * i, a, pool);
  for (std::size_t i = 0; i < 100; ++i) pieces[i * 37 % 100].reset();
  const ints all(filling(4), a, pool);
  CHECK(pool.stats().misses == 0);
}

TEST_CASE_METHOD(two_streams, "equal large blocks come back last in, first out") {
  memory_pool pool;
  const std::size_t size = GENERATE(std::size_t{2}, testing::sized_if_checked(12, 5)) * mebibyte;
  block fields[] = {{size, a, pool}, {size, a, pool}, {size, a, pool}};
  const void* const addresses[] = {fields[0].data(), fields[1].data(), fields[2].data()};
  for (const int i : {1, 2, 0}) fields[i].reset();
  for (const int i : {0, 2, 1}) {
    fields[i] = block(size, a, pool);
    CHECK(static_cast<void*>(fields[i].data()) == addresses[i]);
  }
}

TEST_CASE_METHOD(two_streams, "a view of a freed block is stale, even once its address is another buffer's") {
  memory_pool pool;
  ints buffer(4, a, pool);
  const auto old = buffer.span();
  buffer.reset();
  buffer = ints(4, a, pool);
  CHECK(buffer.data() == old.data());
  CHECK_REFUSED(hipbuf::hazard_error, "stale view", hipbuf::fill_async(old, 0, a));
}

/// Each way in which work that sets the first four elements reaches a stream.
struct writer {
  static constexpr int ways = 6;

  writer() {
    hipbuf::fill(source, value);
    const hipbuf::stream s;
    ints warm(4);
    for (int way = 0; way < ways; ++way) (*this)(way, warm, s);  // a kernel's first launch may wait for the device
  }

  void operator()(int way, ints& buffer, const hipbuf::stream_ref& s) const {
    if (way == 0) hipbuf::fill_async(buffer, value, s);
    if (way == 1) hipbuf::copy_async(source, buffer, s);
    if (way == 2) hipbuf::launch(set, {1, 4}, s, buffer.first(4), value);
    if (way == 3) hipbuf::fill_async(buffer.as_bytes().as<int>().view(2, 2).permute(1, 0), value, s);
    if (way == 4) hipbuf::copy_async(source.view(2, 2), buffer.view(2, 2).permute(1, 0), s);
    if (way != 5) return;
    buffer.used_on(s);
    hipbuf::launch(set, {1, 4}, s, hipbuf::device_span(buffer.data(), 4), value);
  }

  int value = 5;
  ints source{4};
};

TEST_CASE_METHOD(two_streams, "work on another stream comes after the work of the block's last owner") {
  const writer write;
  const int way = GENERATE(range(0, writer::ways));
  CAPTURE(way);
  memory_pool pool(fixed(small));
  ints buffer(filling_small, a, pool);
  testing::gate gate(a);
  hipbuf::fill_async(buffer, 1, a);
  buffer.reset();
  buffer = ints(filling_small, a, pool);
  write(way, buffer, b);
  CHECK(gate.never_waited());
  gate.open_soon();
  b.synchronize();
  a.synchronize();
  CHECK(head(buffer, b) == four(write.value));
}

TEST_CASE_METHOD(two_streams, "a block that a slow stream still uses does not spoil its next owner's data") {
  const writer write;
  const int way = GENERATE(range(0, writer::ways));
  const auto room = GENERATE(as<std::size_t>{}, 1, 4);  // with 1, the same block has to serve again
  CAPTURE(way, room);
  memory_pool pool(fixed(room * small));
  ints buffer(filling_small, a, pool);
  testing::gate gate(b);
  write(way, buffer, b);
  buffer.reset();
  buffer = ints(filling_small, a, pool);
  hipbuf::fill_async(buffer, 2, a);
  CHECK(gate.never_waited());
  gate.open_soon();
  a.synchronize();
  b.synchronize();
  CHECK(head(buffer, a) == four(2));
}

TEST_CASE_METHOD(two_streams, "with raw HIP and no used_on, the slow stream does spoil it") {
  SKIP_IF(hipbuf::checked(), "checked mode refuses such a program");
  memory_pool pool(fixed(small));
  ints buffer(filling_small, a, pool);
  hipbuf::fill(buffer, 2, a);
  testing::gate gate(b);
  hipbuf::check(hipMemsetAsync(buffer.data(), 0, 4 * sizeof(int), b.native()));
  buffer.reset();
  buffer = ints(filling_small, a, pool);
  hipbuf::fill(buffer, 2, a);
  gate.open();
  b.synchronize();
  CHECK(head(buffer, a) == four(0));
}

TEST_CASE_METHOD(two_streams, "a block that a slow stream still reads keeps its data until then") {
  memory_pool pool(fixed(small));
  ints result(4);
  ints buffer(filling_small, a, pool);
  hipbuf::fill(buffer, 1, a);
  const hipbuf::stream third = testing::non_blocking();
  testing::gate gate(b);
  hipbuf::copy_async(std::as_const(buffer).first(4), result, b);
  buffer.reset();
  buffer = ints(filling_small, third, pool);
  gate.open_soon();
  hipbuf::fill(buffer, 2, third);
  CHECK(result.to_host(b) == four(1));
}

TEST_CASE_METHOD(two_streams, "after used_on, or a first use, the other stream no longer waits for the block's own") {
  const bool declared = GENERATE(true, false);
  memory_pool pool(fixed(small));
  ints buffer(4, a, pool);
  ints other(4, a, pool);
  hipbuf::fill(other, 0, a);
  declared ? buffer.used_on(b) : hipbuf::fill_async(buffer, 0, b);
  const testing::gate gate(a);
  hipbuf::fill_async(other, 1, a);
  hipbuf::fill(buffer, 2, b);
  CHECK_FALSE(a.is_done());
}

TEST_CASE_METHOD(two_streams, "a copy with no stream comes after the work on every stream that used the block") {
  memory_pool pool(fixed(small));
  ints buffer(4, a, pool);
  hipbuf::fill(buffer, 1, a);
  testing::gate gate(b);
  hipbuf::fill_async(buffer, 2, b);
  gate.open_soon();
  CHECK(buffer.to_host() == four(2));
}

TEST_CASE_METHOD(two_streams, "once its stream has been waited for, a block may be written by MPI or raw HIP") {
  memory_pool pool(fixed(small));
  ints buffer(filling_small, a, pool);
  testing::gate gate(a);
  hipbuf::fill_async(buffer, 1, a);
  buffer.reset();
  buffer = ints(filling_small, a, pool);
  gate.open_soon();
  a.synchronize();
  const testing::foreign_stream network;
  const std::vector<int> message = testing::counting(4);
  hipbuf::check(hipMemcpyAsync(buffer.data(), message.data(), 16, hipMemcpyHostToDevice, network.ref().native()));
  hipbuf::check(hipStreamSynchronize(network.ref().native()));
  CHECK(head(buffer, a) == message);
}

TEST_CASE_METHOD(two_streams, "allocating on one stream and dropping on another keeps memory bounded", "[long-waits]") {
  memory_pool pool;
  for (int step = 0; step < 150; ++step) {
    ints buffer(filling(4), a, pool);
    hipbuf::fill_async(buffer.first(4), step, b);
  }
  CHECK(pool.stats().peak < 300 * mebibyte);
}

TEST_CASE_METHOD(two_streams, "memory that is idle on one stream serves another") {
  const std::size_t n = filling(testing::sized_if_checked(16, 5));
  memory_pool pool;
  (void)ints(n, a, pool);
  a.synchronize();
  const std::size_t reserved = pool.stats().reserved;
  SECTION("that lives") {}
  SECTION("that is destroyed") { a = hipbuf::stream(); }
  const ints buffer(n, b, pool);
  CHECK(pool.stats().reserved == reserved);
  CHECK(pool.stats().misses == 1);
}

TEST_CASE_METHOD(two_streams, "at the limit, memory of a busy stream serves another after that stream's work") {
  memory_pool pool(fixed(small));
  ints buffer(filling_small, a, pool);
  testing::gate gate(a);
  hipbuf::fill_async(buffer, 1, a);
  buffer.reset();
  buffer = ints(filling_small, b, pool);
  hipbuf::fill_async(buffer, 2, b);
  CHECK(gate.never_waited());
  gate.open_soon();
  b.synchronize();
  a.synchronize();
  CHECK(head(buffer, b) == four(2));
}

TEST_CASE_METHOD(two_streams, "mixed sizes freed on two streams serve one large request", "[long-waits]") {
  constexpr std::size_t limit = testing::sized(16, 2);
  const std::size_t reserve = GENERATE(0U, 1U) * limit * mebibyte;
  memory_pool pool(pool_options{.limit = limit * mebibyte, .reserve = reserve});
  std::vector<ints> blocks;
  for (std::size_t i = 0; i < 40; ++i) {
    const hipbuf::stream_ref s = i % 3 == 0 ? a : b;
    hipbuf::fill_async(blocks.emplace_back(100 + testing::sized(3000, 375) * i, s, pool), 1, i % 5 == 0 ? a : s);
  }
  blocks.clear();
  ints all(filling(limit), a, pool);
  hipbuf::fill(all, 2, a);
  b.synchronize();
  CHECK(head(all, a) == four(2));
  CHECK(pool.stats().peak <= limit * mebibyte);
}

TEST_CASE_METHOD(two_streams, "past the limit, the error gives the pool's figures and the pool goes on working") {
  memory_pool pool(pool_options{.limit = 8 * mebibyte});
  ints held(filling(6), a, pool);
  hipbuf::fill_async(held, 1, a);
  for (const char* part : {"pool_test.cpp:", "asked for 3.0 MiB", "6.0 MiB in use", "its limit is 8.0 MiB"}) {
    CHECK_REFUSED(out_of_memory, part, ints(filling(3), b, pool));
  }
  CHECK_THROWS_AS(held.resize(filling(7)), out_of_memory);
  CHECK(head(held, a) == four(1));
  CHECK_NOTHROW(ints(filling(2), b, pool));
  held.reset();
  CHECK_NOTHROW(ints(filling(8), b, pool));
  CHECK(pool.stats().peak <= 8 * mebibyte);
}

TEST_CASE_METHOD(two_streams, "at the limit, an idle block that fits is found behind one that is nearly as large") {
  SKIP_IF(hipbuf::checked(), "checked mode's guard zones change the sizes of blocks");
  constexpr std::size_t size = std::size_t{1024} * 256;
  memory_pool pool(pool_options{.limit = 2 * size + 768, .reserve = 2 * size + 768});
  block fits(size + 256, a, pool);
  const block between(256, a, pool);
  block too_small(size, a, pool);
  const block last(256, a, pool);
  fits.reset();
  too_small.reset();
  CHECK_NOTHROW(block(size + 256, a, pool));
}

TEST_CASE_METHOD(two_streams, "more than the device has is out_of_memory, and leaves no error behind") {
  memory_pool pool;
  CHECK_REFUSED(out_of_memory, "pool holds", block(2 * a.device().memory().total, a, pool));
  CHECK_THROWS_AS(block(PTRDIFF_MAX, a, pool), out_of_memory);
  CHECK_REFUSED(hipbuf::bounds_error, "overflow", ints(SIZE_MAX / sizeof(int) + 1, a, pool));
  CHECK_REFUSED(hipbuf::bounds_error, "negative", ints(-1, a, pool));
  CHECK(pool.stats().peak == 0);
  ints buffer(4, a, pool);
  hipbuf::launch(set, {1, 4}, a, buffer, 3);
  CHECK(buffer.to_host(a) == four(3));
}

TEST_CASE_METHOD(two_streams, "a reservation serves any stream, and trim keeps what it is told to") {
  memory_pool pool(pool_options{.limit = 6 * mebibyte, .reserve = 2 * mebibyte});
  pool.reserve(2 * mebibyte);
  CHECK(pool.stats().reserved == 4 * mebibyte);
  CHECK_THROWS_AS(pool.reserve(3 * mebibyte), out_of_memory);
  {
    const ints first(filling(2), a, pool);
    const ints second(filling(2), b, pool);
    CHECK((pool.stats().hits == 2 && pool.stats().misses == 0));
    pool.trim();
    CHECK(pool.stats().reserved == 4 * mebibyte);
  }
  pool.trim(3 * mebibyte);
  CHECK(pool.stats().reserved == 2 * mebibyte);
  CHECK_REFUSED(hipbuf::bounds_error, "above the pool's limit", memory_pool(pool_options{.limit = 1, .reserve = 2}));
}

TEST_CASE_METHOD(two_streams, "a cap on idle bytes gives memory back as buffers are freed", "[long-waits]") {
  constexpr std::size_t each = testing::sized(8, 2);  // above 1 MiB, so that each free gives its chunk back
  const std::size_t cap = GENERATE(0U, 5U) * each * mebibyte / 4;
  memory_pool pool(pool_options{.max_idle = cap});
  std::vector<ints> buffers;
  for (int i = 0; i < 6; ++i) hipbuf::fill_async(buffers.emplace_back(filling(each), a, pool), i, i % 2 == 0 ? a : b);
  for (; !buffers.empty(); buffers.pop_back()) {
    CAPTURE(cap, buffers.size());
    CHECK(pool.stats().reserved - pool.stats().used <= cap + 65'536);
  }
  CHECK(pool.stats().reserved <= cap);
}

TEST_CASE_METHOD(two_streams, "growing by equal blocks does not take a pool past its cap on idle bytes") {
  using sizes = std::pair<std::size_t, std::size_t>;  // of a block and of the cap, in KiB
  const std::vector<sizes> all{{300, 512}, {70, 128}, {700, 1280}, {1500, 2560}, {1500, 8192}, {3000, 8192}};
  for (const auto& [each, cap] : std::span(all).first(testing::sized_if_checked(all.size(), 2))) {
    memory_pool pool(pool_options{.max_idle = cap * 1024});
    std::vector<block> blocks;
    while (blocks.size() < testing::sized_if_checked(20, 4)) blocks.emplace_back(each * 1024, a, pool);
    CAPTURE(each, cap);
    CHECK(pool.stats().reserved - pool.stats().used <= cap * 1024);
  }
}

TEST_CASE("streams, pools and buffers may be destroyed in any order") {
  const testing::reported_errors reports;
  std::array order{0, 1, 2, 3};
  do {
    std::optional<hipbuf::stream> own(testing::non_blocking());
    std::optional<hipbuf::stream> other(testing::non_blocking());
    std::optional<memory_pool> pool(fixed(small));
    ints buffer(4, *own, *pool);
    hipbuf::fill_async(buffer, 6, *other);
    for (const int next : order) {
      if (next == 0) own.reset();
      if (next == 1) other.reset();
      if (next == 2) pool.reset();
      if (next == 3) buffer.reset();
      if (!buffer.empty() && next == order[1]) CHECK(buffer.clone().to_host() == four(6));
    }
  } while (std::next_permutation(order.begin(), order.end()));
  CHECK(reports.text().empty());
}

TEST_CASE_METHOD(two_streams, "a pool that was moved from, or an empty stream, is refused") {
  memory_pool pool(fixed(small));
  const ints buffer(4, a, pool);
  const memory_pool moved = std::move(pool);
  CHECK(moved.stats().used != 0);
  CHECK_REFUSED(usage_error, "moved from", ints(4, a, pool));  // NOLINT(bugprone-use-after-move)
  CHECK_REFUSED(usage_error, "stream is empty", ints(4, hipbuf::stream_ref()));
  CHECK_REFUSED(usage_error, "stream is empty", buffer.used_on(hipbuf::stream_ref()));
}

TEST_CASE_METHOD(two_streams, "blocks of foreign, null and per-thread streams are ordered too") {
  const testing::foreign_stream foreign;
  const hipbuf::stream_ref kinds[] = {foreign.ref(), hipbuf::stream_ref(nullptr, a.device()),
                                      hipbuf::stream_ref(hipStreamPerThread, a.device())};
  const hipbuf::stream_ref s = kinds[GENERATE(0, 1, 2)];
  memory_pool pool(fixed(small));
  ints buffer(filling_small, s, pool);
  testing::gate gate(s);
  hipbuf::fill_async(buffer, 1, s);
  buffer.reset();
  buffer = ints(filling_small, a, pool);
  gate.open_soon();
  hipbuf::fill(buffer, 2, a);
  s.synchronize();
  CHECK(head(buffer, a) == four(2));
}

TEST_CASE_METHOD(two_streams, "a pool backed by hipMallocAsync allocates, orders and trims as the other does") {
  int supported = 0;
  hipbuf::check(hipDeviceGetAttribute(&supported, hipDeviceAttributeMemoryPoolsSupported, a.device().id()));
  const pool_options options{.limit = 2 * mebibyte, .backing = hipbuf::pool_backing::malloc_async};
  CHECK_REFUSED(usage_error, "pinned pool", hipbuf::pinned_pool(options));
  if (supported == 0) CHECK_REFUSED(usage_error, "does not support", memory_pool(options));
  SKIP_IF(supported == 0, "the device does not support hipMallocAsync");
  memory_pool pool(options);
  for (const hipbuf::stream_ref& s : {hipbuf::stream_ref(a), hipbuf::stream_ref(nullptr, a.device())}) {
    ints buffer(filling(2), s, pool);
    hipbuf::fill_async(buffer, 4, b);
    CHECK(head(buffer, b) == four(4));
    CHECK_THROWS_AS(ints(filling(1), s, pool), out_of_memory);
    buffer.reset();
    pool.trim();
    CHECK(pool.stats().reserved == 0);
  }
}

TEST_CASE_METHOD(two_streams, "a pooled pinned block is handed out again only when its work is complete") {
  const bool elsewhere = GENERATE(false, true);
  const auto room = GENERATE(as<std::size_t>{}, 1, 4);  // with 1, the host has to wait for the same block
  CAPTURE(elsewhere, room);
  const hipbuf::stream_ref uploads = elsewhere ? b : a;
  hipbuf::pinned_pool pool(fixed(room * small));
  ints result(4);
  hipbuf::pinned_buffer<int> slot(filling_small, a, pool);
  std::fill_n(slot.begin(), 4, 1);
  testing::gate gate(uploads);
  hipbuf::copy_async(std::span(slot.data(), 4), result, uploads);  // known by its address alone
  slot.reset();
  if (room == 1) gate.open_soon();
  slot = hipbuf::pinned_buffer<int>(filling_small, a, pool);
  std::fill_n(slot.begin(), 4, 2);
  if (room != 1) CHECK(gate.never_waited());
  gate.open();
  CHECK(result.to_host(uploads) == four(1));
}

TEST_CASE_METHOD(two_streams, "a pinned pool reuses blocks whose work is complete") {
  hipbuf::pinned_pool pool;
  for (int step = 0; step < 40; ++step) {
    (void)hipbuf::pinned_buffer<int>(filling(2), a, pool);
    a.synchronize();
  }
  CHECK(pool.stats().misses == 1);
  pool.trim();
  CHECK(pool.stats().reserved == 0);
}

/// Captures a stream until `run`, which throws if the capture was harmed.
class capture {
 public:
  explicit capture(const hipbuf::stream_ref& s) : stream_(s.native()) {
    hipbuf::check(hipStreamBeginCapture(stream_, hipStreamCaptureModeGlobal));
  }
  capture(const capture&) = delete;
  capture& operator=(const capture&) = delete;
  ~capture() {
    if (graph_ == nullptr) (void)hipStreamEndCapture(stream_, &graph_);
    if (executable_ != nullptr) (void)hipGraphExecDestroy(executable_);
    if (graph_ != nullptr) (void)hipGraphDestroy(graph_);
  }

  void run() {
    hipbuf::check(hipStreamEndCapture(stream_, &graph_));
    hipbuf::check(hipGraphInstantiate(&executable_, graph_, nullptr, nullptr, 0));
    hipbuf::check(hipGraphLaunch(executable_, stream_));
  }

 private:
  hipStream_t stream_;
  hipGraph_t graph_ = nullptr;
  hipGraphExec_t executable_ = nullptr;
};

/// Runs `action` in the middle of a capture of `a`, which must then still work.
struct during_capture : two_streams {
  template <class Action>
  void expect_unharmed(Action action) {
    capture graph(a);
    action();
    hipbuf::launch(set, {1, 4}, a, plain, 9);
    graph.run();
    CHECK(plain.to_host(a) == four(9));
  }

  writer write;
  ints plain{4};
  memory_pool pool;
};

TEST_CASE_METHOD(during_capture, "a pool does not grow on a stream that is being captured") {
  expect_unharmed([&] { CHECK_REFUSED(usage_error, "allocate before the capture", ints(4, a, pool)); });
  CHECK(pool.stats().reserved == 0);
}

TEST_CASE_METHOD(during_capture, "pooled memory cannot be captured, by any name") {
  ints buffer(4, GENERATE(true, false) ? a : b, pool);
  hipbuf::pinned_pool pinned;
  hipbuf::pinned_buffer<int> slot(4, a, pinned);
  expect_unharmed([&] {
    for (int way = 0; way < writer::ways; ++way) CHECK_REFUSED(usage_error, "pooled memory", write(way, buffer, a));
    CHECK_REFUSED(usage_error, "pooled memory",
                  hipbuf::launch(set, {1, 4}, a, hipbuf::device_span(buffer.data(), 4), 0));
    CHECK_REFUSED(usage_error, "pooled memory", hipbuf::copy_async(plain, slot, a));
  });
}

TEST_CASE_METHOD(during_capture, "while one stream is captured, a pool grows and serves on another") {
  (void)ints(4, a, pool);
  ints buffer;
  expect_unharmed([&] {
    buffer = ints(filling(40), b, pool);
    hipbuf::fill_async(buffer.first(4), 3, b);
  });
  CHECK(head(buffer, b) == four(3));
}

TEST_CASE_METHOD(during_capture, "a block may be freed while a stream that used it is captured") {
  ints own(4, a, pool);
  ints borrowed(4, b, pool);
  hipbuf::fill_async(own, 1, b);
  hipbuf::fill_async(borrowed, 1, a);
  ints unused(4, a, pool);
  const testing::reported_errors reports;
  expect_unharmed([&] {
    CHECK_REFUSED(usage_error, "its own is being captured", hipbuf::fill_async(unused, 1, b));
    for (ints* each : {&own, &borrowed, &unused}) each->reset();
  });
  pool.trim();
  CHECK(pool.stats().reserved == 0);
  CHECK(reports.text().empty());
}

}  // namespace pool_test
