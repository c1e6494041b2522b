// Spans and views that reach a kernel or a callback inside another object.
#include <array>
#include <cstring>

#include "support/gate.hpp"
#include "support/testing.hpp"

namespace embedded_views_test {

using hipbuf::device_span;
using hipbuf::stream;
using ints = hipbuf::device_buffer<int>;

struct in_struct {
  int steps;
  device_span<int> values;
  __device__ void operator()() const { values[0] = 777; }
};

class in_class {
 public:
  explicit in_class(ints& buffer) : corner_(buffer.view(2, 2).slice(hipbuf::whole, 0)) {}
  __device__ void operator()() const { corner_(0) = 777; }

 private:
  hipbuf::device_view<int, 1> corner_;
};

struct in_array {
  in_struct parts[3];
  __device__ void operator()() const { parts[2](); }
};

/// Holds a span at an odd offset, as a packed struct would.
struct in_bytes {
  explicit in_bytes(device_span<int> values) { std::memcpy(bytes + 3, &values, sizeof values); }
  __device__ void operator()() const {
    device_span<int> values;
    for (std::size_t i = 0; i < sizeof values; ++i) reinterpret_cast<unsigned char*>(&values)[i] = bytes[3 + i];
    values[0] = 777;
  }
  unsigned char bytes[3 + sizeof(device_span<int>)] = {};
};

struct with_unused_member {
  device_span<int> unused;
  in_struct used;
  __device__ void operator()() const { used(); }
};

template <class Body>
__global__ void run(Body body) {
  body();
}

template <class Body>
void launch(const stream& s, Body body) {
  hipbuf::launch(run<Body>, {1, 1}, s, body);
}

void launch_lambda(const stream& s, device_span<int> values) {
  launch(s, [=] __device__() { values[0] = 777; });
}

TEST_CASE("a block is not reused under a kernel that got it inside another object") {
  const int way = GENERATE(0, 1, 2, 3, 4);
  const stream a = testing::non_blocking();
  const stream b = testing::non_blocking();
  hipbuf::memory_pool pool;
  ints old(64, a, pool);
  testing::gate busy(b);
  if (way == 0) launch(b, in_struct{3, old});
  if (way == 1) launch(b, in_class(old));
  if (way == 2) launch(b, in_array{{{}, {}, {3, old}}});
  if (way == 3) launch(b, in_bytes(old));
  if (way == 4) launch_lambda(b, old);
  old.reset();

  ints fresh(64, a, pool);
  hipbuf::fill(fresh, 1, a);
  busy.open();
  b.synchronize();
  CHECK(fresh.to_host(a) == std::vector(64, 1));
}

TEST_CASE("a copy with no stream comes after a kernel that got the buffer inside another object") {
  const stream s = testing::non_blocking();
  ints buffer = hipbuf::to_device(std::vector{0});
  testing::gate busy(s);
  launch(s, in_struct{3, buffer});
  busy.open_soon();
  CHECK(buffer.to_host() == std::vector{777});
}

TEST_CASE("a stale or made-up span that the kernel leaves alone is no error") {
  const stream s = testing::non_blocking();
  ints used = hipbuf::to_device(std::vector{0});
  ints gone(4, s);
  with_unused_member body{gone, {3, used}};
  gone.reset();
  if (GENERATE(false, true)) {  // as if it had come from another process
    hipbuf::detail::view_tag tag = tag_of(body.unused);
    tag.record = reinterpret_cast<hipbuf::detail::allocation*>(std::uintptr_t{1} << 12U);
    body.unused = {hipbuf::detail::from_parts{}, body.unused.data(), 4, tag};
  }
  launch(s, body);
  CHECK(used.to_host() == std::vector{777});
}

TEST_CASE("a pinned block is not reused under a callback that captured its span") {
  const stream a = testing::non_blocking();
  const stream b = testing::non_blocking();
  hipbuf::pinned_pool pool;
  hipbuf::pinned_buffer<int> old(64, a, pool);
  const int* const address = old.data();
  testing::gate busy(b);
  b.enqueue([values = old.span()] { values[0] = 777; });
  old.reset();
  for (int i = 0; i < 3; ++i) {
    a.synchronize();
    CHECK(hipbuf::pinned_buffer<int>(64, a, pool).data() != address);
  }
  busy.open();
}

TEST_CASE("a block that a callback frees as its stream closes is left alone afterwards") {
  hipbuf::memory_pool pool;
  const stream next;
  {
    const stream s;
    s.enqueue([owned = ints(64, s, pool)] {});
  }
  ints fresh(64, next, pool);
  hipbuf::fill(fresh, 1, next);
  hipbuf::device::current().synchronize();
  CHECK(fresh.to_host() == std::vector(64, 1));
}

TEST_CASE("a kernel that gets a block inside an object during its stream's capture follows the earlier owner") {
  const stream own = testing::non_blocking();
  const stream other = testing::non_blocking();
  hipbuf::memory_pool pool;
  ints earlier(64, own, pool);
  testing::gate busy(own);
  hipbuf::fill_async(earlier, 1, own);
  earlier.reset();
  ints block(64, own, pool);
  busy.open_soon();
  hipbuf::check(hipStreamBeginCapture(own.native(), hipStreamCaptureModeGlobal));
  launch(other, in_struct{3, block});
  other.synchronize();
  hipGraph_t graph = nullptr;
  hipbuf::check(hipStreamEndCapture(own.native(), &graph));
  hipbuf::check(hipGraphDestroy(graph));
  CHECK(block.element(0) == 777);
}

}  // namespace embedded_views_test
