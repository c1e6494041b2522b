// A pooled buffer's first use on a second stream waits for its allocation, and for no more.
#include "support/testing.hpp"

namespace overlap_test {

namespace sim = hipbuf::sim;
using ints = hipbuf::device_buffer<int>;

struct fixture {
  /// Whether a first use on `other` is held up by work that `own` was given just before.
  bool waits_for_own(ints& buffer) {
    const sim::hold busy(own.native());
    const std::size_t waits = sim::calls("hipStreamWaitEvent");
    buffer.used_on(other);
    return sim::calls("hipStreamWaitEvent") != waits;
  }

  hipbuf::stream own = testing::non_blocking(), other = testing::non_blocking();
};

TEST_CASE_METHOD(fixture, "a stream that already comes after an allocation does not wait for later work") {
  SKIP_IF(hipbuf::checked(), "checked mode poisons the block, which the other stream must wait for");
  ints buffer(16, own);
  SECTION("it waited for the stream") { other.wait(own); }
  SECTION("it waited for an event") { other.wait(own.record()); }
  SECTION("the host waited") { own.synchronize(); }
  SECTION("it used a later buffer") { ints(16, own).used_on(other); }
  CHECK_FALSE(waits_for_own(buffer));
}

TEST_CASE_METHOD(fixture, "a wait that may have come before an allocation does not count") {
  hipbuf::event early = own.record();
  other.wait(own);
  own.synchronize();
  ints buffer(16, own);
  SECTION("nothing since") {}
  SECTION("a later wait for an earlier event") { other.wait(early); }
  SECTION("a wait by a third stream") { hipbuf::stream().wait(own); }
  SECTION("an event that raw HIP recorded again elsewhere") {
    const hipbuf::event point = own.record();
    hipbuf::check(hipEventRecord(point.native(), other.native()));
    other.wait(point);
  }
  SECTION("a wait by a stream that has gone") {
    other.wait(own);
    other = hipbuf::stream();
    other = testing::non_blocking();
  }
  SECTION("a wait before the buffer grew") {
    other.wait(own);
    buffer.resize_async(1000, own);
  }
  CHECK(waits_for_own(buffer));
}

}  // namespace overlap_test
