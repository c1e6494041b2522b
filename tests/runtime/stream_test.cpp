// Streams, events, host callbacks, sets of streams and timers.
#include <atomic>
#include <chrono>
#include <memory>
#include <stdexcept>
#include <thread>
#include <utility>

#include "support/gate.hpp"
#include "support/testing.hpp"

namespace stream_test {

using hipbuf::device;
using hipbuf::device_buffer;
using hipbuf::event;
using hipbuf::stream;
using hipbuf::stream_options;
using hipbuf::stream_ref;
using hipbuf::usage_error;
using ints = std::vector<int>;

static_assert(!std::is_copy_constructible_v<stream> && std::is_nothrow_move_constructible_v<stream>);
static_assert(!std::is_copy_constructible_v<event> && std::is_nothrow_move_constructible_v<event>);
static_assert(std::is_trivially_copyable_v<stream_ref> && !std::is_convertible_v<hipStream_t, stream_ref>);

/// Polls until `done` is true, or for long enough that it never will be.
template <class Done>
bool eventually(Done done) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
  while (!done()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

TEST_CASE("a stream is ordinary and unnamed unless its options say otherwise") {
  const stream plain;
  CHECK((plain && plain.name().empty() && !plain.is_non_blocking() && plain.priority() == 0));
  CHECK(plain.device() == device::current());

  const stream halo(device::current(), {.name = "halo", .non_blocking = true});
  CHECK(halo.name() == "halo");
  CHECK(halo.is_non_blocking());
  unsigned flags = 0;
  hipbuf::check(hipStreamGetFlags(halo.native(), &flags));
  CHECK(flags == hipStreamNonBlocking);
}

TEST_CASE("a priority is clamped to the device's range") {
  const auto [lowest, highest] = stream::priority_range();
  CHECK(highest <= lowest);
  CHECK(stream(stream_options{.priority = highest}).priority() == highest);
  CHECK(stream(stream_options{.priority = highest - 100}).priority() == highest);
  CHECK(stream(stream_options{.priority = lowest + 100}).priority() == lowest);
}

TEST_CASE("references are equal when they refer to one stream") {
  const stream a(stream_options{.name = "a", .non_blocking = true});
  const stream b;
  const stream_ref by_handle(a.native(), a.device());
  CHECK((a == a && a != b && stream_ref(a) == a && stream_ref() != a && stream_ref() == stream_ref()));
  CHECK((by_handle == a && by_handle.name() == "a" && by_handle.is_non_blocking()));
}

TEST_CASE("a moved stream leaves an empty one, and its references follow it") {
  stream first(stream_options{.name = "first"});
  const stream_ref ref = first;
  stream second(std::move(first));
  CHECK((!first && second == ref));                                        // NOLINT(bugprone-use-after-move)
  CHECK_REFUSED(usage_error, "the stream is empty", first.synchronize());  // NOLINT(bugprone-use-after-move)

  stream third;
  const stream_ref replaced = third;
  third = std::move(second);
  stream& same = third;
  third = std::move(same);
  CHECK((!replaced && third == ref && ref.name() == "first"));
}

TEST_CASE("a reference to a destroyed stream is refused, even once its handle has recurred") {
  const stream_ref stale = stream();
  const stream live;
  device_buffer<int> buffer(1);
  event e;
  CHECK((!stale && stale != live));
  CHECK_REFUSED(usage_error, "destroyed", stale.native());
  CHECK_REFUSED(usage_error, "destroyed", stale.synchronize());
  CHECK_REFUSED(usage_error, "destroyed", stale.is_done());
  CHECK_REFUSED(usage_error, "destroyed", stale.wait(e));
  CHECK_REFUSED(usage_error, "destroyed", stale.enqueue([] {}));
  CHECK_REFUSED(usage_error, "destroyed", live.wait(stale));
  CHECK_REFUSED(usage_error, "destroyed", e.record(stale));
  CHECK_REFUSED(usage_error, "destroyed", hipbuf::fill(buffer, 0, stale));
  CHECK_REFUSED(usage_error, "destroyed", buffer.used_on(stale));
}

TEST_CASE("foreign, null and per-thread streams can be borrowed") {
  const testing::foreign_stream non_blocking;
  const testing::foreign_stream ordinary(hipStreamDefault);
  const stream_ref null(nullptr, device::current());
  const stream_ref per_thread(hipStreamPerThread, device::current());
  CHECK((non_blocking.ref().is_non_blocking() && !ordinary.ref().is_non_blocking() && !null.is_non_blocking()));
  CHECK((null && null.native() == nullptr && ordinary.ref() == ordinary.ref() && ordinary.ref().name().empty()));

  device_buffer<int> buffer(4);
  int value = 0;
  for (const stream_ref& s : {non_blocking.ref(), ordinary.ref(), null, per_thread}) {
    hipbuf::fill_async(buffer, ++value, s);
    s.record().synchronize();
    CHECK(buffer.to_host(s) == ints(4, value));
    CHECK(s.priority() == 0);
  }
}

TEST_CASE("a stream and its event are not done until their work is") {
  const stream s;
  device_buffer<int> buffer(4);
  hipbuf::pinned_buffer<int> found(4);
  CHECK(eventually([&] { return s.is_done(); }));
  testing::gate busy(s);
  hipbuf::fill_async(buffer, 5, s);
  hipbuf::copy_async(buffer, found, s);
  const event e = s.record();
  CHECK((!s.is_done() && !e.is_done() && !s.is_done() && !e.is_done()));
  CHECK(hipGetLastError() == hipSuccess);
  busy.open_soon();

  SECTION("polling the stream") {
    REQUIRE(eventually([&] { return s.is_done(); }));
  }
  SECTION("polling the event") {
    REQUIRE(eventually([&] { return e.is_done(); }));
  }
  SECTION("waiting for the stream") { s.synchronize(); }
  SECTION("waiting for the event") { e.synchronize(); }
  SECTION("waiting for the device") { s.device().synchronize(); }
  CHECK(testing::as_vector(found) == ints(4, 5));
}

TEST_CASE("a gate holds no stream but its own") {
  const hipbuf::stream_set set(6, {.non_blocking = true});
  device_buffer<int> buffer(set.size());
  for (std::size_t i = 0; i < set.size(); ++i) hipbuf::fill(buffer.subspan(i, 1), 0, set[i]);
  const testing::gate busy(set[0]);
  hipbuf::fill_async(buffer.first(1), 1, set[0]);
  for (std::size_t i = 1; i < set.size(); ++i) hipbuf::fill(buffer.subspan(i, 1), 1, set[i]);
  CHECK_FALSE(set[0].is_done());
}

TEST_CASE("a stream waits for an event or a stream without the host waiting") {
  const stream producer = testing::non_blocking();
  const stream consumer = testing::non_blocking();
  auto buffer = hipbuf::to_device(ints(4, 0));
  testing::gate busy(producer);
  hipbuf::fill_async(buffer, 6, producer);

  SECTION("an event that is dropped at once") { consumer.wait(producer.record()); }
  SECTION("a stream") { consumer.wait(producer); }
  consumer.wait(consumer);
  CHECK(busy.never_waited());
  busy.open_soon();
  CHECK(buffer.to_host(consumer) == ints(4, 6));
}

TEST_CASE("destroying a stream waits for its work") {
  const auto source = hipbuf::to_device(ints(4, 7));
  hipbuf::pinned_buffer<int> found(4);
  std::optional s = testing::non_blocking();
  testing::gate busy(*s);
  hipbuf::copy_async(source, found, *s);
  busy.open_soon();
  s.reset();
  CHECK(testing::as_vector(found) == ints(4, 7));
}

TEST_CASE("an event that was never recorded is complete") {
  const stream s;
  const event unplaced;
  const event placed(device::current());
  CHECK((!unplaced && unplaced.native() == nullptr && placed && placed.device() == device::current()));
  CHECK_REFUSED(usage_error, "never recorded", unplaced.device());
  for (const event* e : {&unplaced, &placed}) {
    CHECK(e->is_done());
    e->synchronize();
    s.wait(*e);
  }
}

TEST_CASE("an event outlives its stream") {
  device_buffer<int> buffer(4);
  event e;
  {
    const stream s;
    hipbuf::fill_async(buffer, 1, s);
    e = s.record();
  }
  const stream later;
  CHECK(e.is_done());
  e.synchronize();
  later.wait(e);
  CHECK(buffer.to_host(later) == ints(4, 1));
}

TEST_CASE("recording again reuses an event, and moves it on") {
  const stream first;
  const stream second;
  event e = first.record();
  hipEvent_t native = e.native();
  e.synchronize();
  const testing::gate busy(second);
  e.record(second);
  CHECK((e.native() == native && !e.is_done()));

  const event moved(std::move(e));
  CHECK((moved.native() == native && moved != e && e.is_done()));  // NOLINT(bugprone-use-after-move)
}

TEST_CASE("a borrowed event is used and not destroyed") {
  const stream s;
  hipEvent_t native = nullptr;
  hipbuf::check(hipEventCreate(&native));
  {
    event borrowed(native, device::current());
    CHECK((borrowed == event(native, device::current())));
    testing::gate busy(s);
    borrowed.record(s);
    CHECK(hipEventQuery(native) == hipErrorNotReady);
    (void)hipGetLastError();
    busy.open();
    borrowed.synchronize();
  }
  CHECK(hipEventDestroy(native) == hipSuccess);
  CHECK_REFUSED(usage_error, "null handle", event(nullptr, device::current()));
}

TEST_CASE("a callback runs between the work before and after it") {
  const stream s;
  auto buffer = hipbuf::to_device(ints{20});
  hipbuf::pinned_buffer<int> pinned(1);
  testing::gate busy(s);
  hipbuf::copy_async(buffer, pinned, s);
  s.enqueue([&pinned, step = std::make_unique<int>(1)] { pinned[0] += *step; });
  hipbuf::copy_async(pinned, buffer, s);
  CHECK(busy.never_waited());
  busy.open();
  CHECK(buffer.to_host(s) == ints{21});
}

TEST_CASE("a callback may own a buffer, which is freed by the next wait") {
  const testing::reported_errors reported;
  const stream s;
  auto owned = std::make_shared<device_buffer<int>>(4);
  const std::weak_ptr watched = owned;
  s.enqueue([kept = std::move(owned)] {});
  s.synchronize();
  CHECK(watched.expired());
  CHECK(reported.text().empty());
}

TEST_CASE("what a callback throws comes from its stream's next wait, and the stream goes on") {
  const testing::reported_errors reported;
  const stream s;
  std::atomic<bool> went_on = false;
  s.enqueue([] { throw std::logic_error("no such cell"); });
  s.enqueue([] { throw 1; });
  s.enqueue([&] { went_on = true; });
  CHECK_NOTHROW(stream().synchronize());
  CHECK_REFUSED(std::logic_error, "no such cell", s.synchronize());
  CHECK_THROWS_AS(s.synchronize(), int);
  CHECK_NOTHROW(s.synchronize());
  CHECK(reported.text().empty());
  CHECK(went_on);
}

TEST_CASE("a callback is refused under capture, which it leaves unharmed") {
  const stream s;
  hipGraph_t graph = nullptr;
  hipbuf::check(hipStreamBeginCapture(s.native(), hipStreamCaptureModeGlobal));
  CHECK_REFUSED(usage_error, "cannot be captured", s.enqueue([] {}));
  REQUIRE(hipStreamEndCapture(s.native(), &graph) == hipSuccess);
  hipbuf::check(hipGraphDestroy(graph));
}

TEST_CASE("a set has numbered streams with its options") {
  const hipbuf::stream_set set(32, {.name = "halo", .non_blocking = true});
  CHECK((set.size() == 32 && set.end() - set.begin() == 32));
  CHECK((set[31].name() == "halo[31]" && set[31].is_non_blocking() && set[0] != set[1]));
  CHECK(hipbuf::stream_set(1, device::current())[0].name() == "stream[0]");
  CHECK(hipbuf::stream_set(0).size() == 0);
  CHECK_REFUSED(hipbuf::bounds_error, "no stream 32 in a set of 32", set[32]);
  CHECK_REFUSED(hipbuf::bounds_error, "negative", set[-1]);
  CHECK_REFUSED(hipbuf::bounds_error, "negative", hipbuf::stream_set(-1));
}

TEST_CASE("a set that is moved to itself keeps its streams") {
  hipbuf::stream_set set(2);
  const hipbuf::stream_ref second = set[1];
  hipbuf::stream_set& same = set;
  set = std::move(same);
  REQUIRE(set.size() == 2);
  CHECK((second && set[1] == second));
}

TEST_CASE("a set waits for all its streams") {
  const hipbuf::stream_set set(4, {.non_blocking = true});
  const auto source = hipbuf::to_device(testing::counting(4));
  hipbuf::pinned_buffer<int> found(4);
  testing::gate busy(set[3]);
  for (int i = 0; i < 4; ++i) hipbuf::copy_async(source.subspan(i, 1), found.subspan(i), set[i]);
  busy.open_soon();
  set.synchronize();
  CHECK(testing::as_vector(found) == testing::counting(4));
}

TEST_CASE("a timer spans the work between its start and its stop") {
  const stream s;
  hipbuf::timer t;
  std::atomic<bool> ran = false;
  t.start(s);
  s.enqueue([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    ran = true;
  });
  t.stop(s);
  CHECK(t.milliseconds() > 0);
  CHECK(ran);
  CHECK(t.seconds() == t.milliseconds() / 1000);
}

TEST_CASE("a timer that is used out of order says so") {
  const stream s;
  hipbuf::timer t;
  CHECK_REFUSED(usage_error, "stopped before it was started", t.stop(s));
  CHECK_REFUSED(usage_error, "read before it was stopped", t.seconds());
  t.start(s);
  t.stop(s);
  hipbuf::timer moved(std::move(t));
  CHECK_REFUSED(usage_error, "read before it was stopped", t.seconds());  // NOLINT(bugprone-use-after-move)
  moved.start(s);
  CHECK_REFUSED(usage_error, "read before it was stopped", moved.seconds());
}

TEST_CASE("threads share a stream, and poll events for a free pinned slot") {
  constexpr int threads = 4;
  constexpr int rounds = 50;
  const stream s = testing::non_blocking();
  device_buffer<int> results(threads * rounds);
  hipbuf::pinned_buffer<int> slots(threads);
  std::vector<std::thread> team;
  team.reserve(threads);
  for (int t = 0; t < threads; ++t) {
    team.emplace_back([&, t] {
      event free;
      for (int i = t * rounds; i < (t + 1) * rounds && eventually([&] { return free.is_done(); }); ++i) {
        slots[t] = i;
        hipbuf::copy_async(slots.subspan(t, 1), results.subspan(i), s);
        free.record(s);
      }
    });
  }
  for (std::thread& t : team) t.join();
  CHECK(results.to_host() == testing::counting(results.size()));
}

}  // namespace stream_test
