// Every public call and destructor, in the middle of someone else's capture.
#include <functional>
#include <hipbuf/interop/ipc.hpp>
#include <hipbuf/interop/thrust.hpp>
#include <hipbuf/rtc.hpp>
#include <memory>
#include <thread>

#include "support/resources.hpp"

#if __has_include(<dlpack/dlpack.h>)
#include <hipbuf/interop/dlpack.hpp>
#endif

namespace capture_test {

using hipbuf::device;
using hipbuf::stream;
using ints = hipbuf::device_buffer<int>;
using pinned_ints = hipbuf::pinned_buffer<int>;

__global__ void set(int* target, int value) { *target = value; }

struct holder {
  hipbuf::device_span<int> values;
};
__global__ void set_held(holder h) { h.values[0] = 1; }

constexpr std::size_t n = 16;
constexpr const char* source = "__global__ void clear(int* p) { *p = 0; }";

enum class captured_stream { ordinary, non_blocking, foreign };

/// The null stream stands in for that one, and is out of bounds while an ordinary stream is captured.
ints used_per_thread(ints buffer) {
  buffer.used_on(hipbuf::stream_ref(hipStreamPerThread, device::current()));
  return buffer;
}

/// More ints than a scene's pool holds. A cap on its idle bytes keeps its chunks small.
std::size_t many() { return testing::sized_if_checked(3 << 20, 4096); }
hipbuf::pool_options scene_pool() { return {.max_idle = testing::sized_if_checked(SIZE_MAX, 16'384)}; }

/// Made before the capture. `s` is the stream that is captured, and `o` another.
struct scene {
  explicit scene(captured_stream kind)
      : own(hipbuf::stream_options{.non_blocking = kind != captured_stream::ordinary}),
        s(kind == captured_stream::foreign ? foreign.ref() : hipbuf::stream_ref(own)) {
    for (ints* each : {&plain, &second, &pooled_on_o}) hipbuf::fill(*each, 1, o);
    hipbuf::fill(pinned, 1);
    hipbuf::fill_async(pooled_on_s, 1, s);
    hipbuf::fill_async(used_on_s, 1, s);
    hipbuf::fill_async(pooled_used_on_s, 1, s);
    hipbuf::copy_async(used_on_s, *region, s);
    for (int i = 0; i < 2; ++i) {  // blocks whose fences are on `s`
      ints freed(n, o, *pool);
      hipbuf::fill_async(freed, 1, s);
    }
    before_on_s.record(s);
    on_o.record(o);
    timer.start(o);
    timer.stop(o);
    o.enqueue([owned = ints(n), block = ints(n, o)] {});
    hipbuf::check(hipStreamSynchronize(o.native()));  // which leaves the callback's buffers to be freed later
  }

  testing::foreign_stream foreign;
  stream own;
  hipbuf::stream_ref s;
  stream o = testing::non_blocking();
  std::optional<stream> idle = testing::non_blocking();
  std::optional<hipbuf::memory_pool> pool{std::in_place, scene_pool()};
  std::optional<hipbuf::pinned_pool> pinned_pool{std::in_place};
  ints plain{n};
  ints second{n};
  ints used_on_s{n};
  ints pooled_on_s{n, s, *pool};
  ints pooled_on_o{n, o, *pool};
  ints pooled_used_on_s{n, o, *pool};
  hipbuf::resource theirs{testing::recording_resource()};
  ints theirs_on_s{n, s, theirs};
  ints theirs_per_thread = used_per_thread(ints(n, o, theirs));
  ints pooled_per_thread = used_per_thread(ints(n, o, *pool));
  pinned_ints pinned{n};
  pinned_ints pooled_pinned{n, s, *pinned_pool};
  hipbuf::managed_buffer<int> managed{n};
  std::vector<int> host = std::vector<int>(n);
  std::vector<int> registered = std::vector<int>(n);
  std::optional<hipbuf::pinned_region<int>> region{std::in_place, registered};
  hipbuf::event before_on_s;
  hipbuf::event on_o;
  hipbuf::timer timer;
  hipbuf::copy_batch batch;
};

enum outcome {
  works,
  refused,
  uses_null_stream,  ///< Refused if the captured stream is an ordinary one.
  either,            ///< It depends on the platform, or on the kind of stream.
};

struct call {
  const char* name;
  outcome expected;
  void (*make)(scene&);
};

#define CALL(expected, ...)                                                \
  call {                                                                   \
    #__VA_ARGS__, expected, []([[maybe_unused]] scene& x) { __VA_ARGS__; } \
  }

hipbuf::compiled_kernel compiled() { return hipbuf::program::from_source(source).kernel("clear"); }
auto every_second(ints& buffer) { return buffer.view(n).slice(hipbuf::range{0, n, 2}); }
hipbuf::stream_ref null_stream() { return hipbuf::stream_ref(nullptr, device::current()); }

void fork_and_join(scene& x) {
  const stream side = testing::non_blocking();
  side.wait(x.s);
  hipbuf::fill_async(x.second, 2, side);
  x.s.wait(side.record());
}

void use_async_pool(scene& x) {
  hipbuf::memory_pool pool({.backing = hipbuf::pool_backing::malloc_async});
  const ints block(n, x.o, pool);
}

void use_virtual_memory(scene& x) {
  if (!testing::has_backing(hipbuf::pool_backing::virtual_memory)) return;
  hipbuf::memory_pool pool({.backing = hipbuf::pool_backing::virtual_memory});
  const ints block(n, x.o, pool);
}

void use_managed_pool(scene& x) {
  hipbuf::managed_pool pool;
  const hipbuf::managed_buffer<int> block(n, x.o, pool);
}

void copy_large(scene& x) {
  const testing::scoped_setting staging("HIPBUF_STAGING", "1");
  const std::vector<char> large(std::size_t{2} << 20U);
  (void)hipbuf::to_device(large, x.o);
}

std::vector<call> all_calls() {
  // clang-format off
  return {
      // Devices
      CALL(works, (void)device::count(), (void)device::for_local_rank(), device::current().make_current()),
      CALL(works, const device d(0); (void)d.name(), (void)d.architecture(), (void)d.compute_capability()),
      CALL(works, const device d(0); (void)d.limits(), (void)d.memory(), d.enable_peer_access(d)),
      CALL(works, const hipbuf::device_guard guard(device(0)); (void)hipbuf::driver_version(),
           (void)hipbuf::runtime_version()),
      CALL(works, device::current().synchronize()),
      CALL(works, hipbuf::shutdown()),
      // Streams
      CALL(works, const stream ordinary; (void)ordinary.priority(), (void)stream::priority_range()),
      CALL(works, hipbuf::stream_set(2, {.non_blocking = true}).synchronize()),
      CALL(works, x.idle.reset()),
      CALL(works, fork_and_join(x)),
      CALL(works, (void)x.s.name(), (void)x.s.priority(), (void)hipbuf::stream_ref(x.s.native(), x.s.device())),
      CALL(works, x.o.synchronize(), (void)x.o.is_done()),
      CALL(works, x.o.enqueue([] {})),
      CALL(works, x.o.wait(*x.idle), x.o.wait(x.on_o), x.s.wait(x.s), x.s.wait(hipbuf::event())),
      CALL(refused, x.s.synchronize()),
      CALL(refused, (void)x.s.is_done()),
      CALL(refused, x.s.enqueue([] {})),
      CALL(refused, x.s.wait(x.o)),
      CALL(refused, x.s.wait(x.on_o)),
      CALL(refused, null_stream().wait(x.s)),
      CALL(refused, null_stream().wait(x.s.record())),
      CALL(uses_null_stream, null_stream().synchronize()),
      CALL(uses_null_stream, (void)null_stream().is_done()),
      CALL(uses_null_stream, (void)null_stream().record()),
      CALL(uses_null_stream, null_stream().wait(x.o)),
      CALL(uses_null_stream, x.o.wait(null_stream())),
      CALL(uses_null_stream, null_stream().enqueue([] {})),
      // Events and timers
      CALL(works, x.on_o.synchronize(), (void)x.on_o.is_done(), x.on_o = hipbuf::event(device::current())),
      CALL(works, x.before_on_s = {}),
      CALL(works, (void)x.timer.milliseconds(), x.timer = {}),
      CALL(refused, x.s.record().synchronize()),
      CALL(refused, (void)x.s.record().is_done()),
      CALL(refused, x.timer.start(x.s), x.timer.stop(x.s), (void)x.timer.seconds()),
      CALL(either, x.before_on_s.synchronize()),
      CALL(either, (void)x.before_on_s.is_done()),
      CALL(either, x.o.wait(x.before_on_s)),
      // Owners
      CALL(works, (void)ints(n), (void)pinned_ints(n), (void)hipbuf::pitched_buffer<int>(2, 3)),
      CALL(works, const hipbuf::pinned_region region(x.host)),
      CALL(either, (void)hipbuf::managed_buffer<int>(n)),
      CALL(works, x.plain.reset(), x.pinned.reset(), x.managed.reset()),
      CALL(works, x.used_on_s.reset(), x.region.reset()),
      CALL(works, (void)x.plain.clone(x.o), x.plain.resize(2 * n, x.o), (void)hipbuf::to_device(x.host, x.o)),
      CALL(works, x.plain.used_on(x.s), x.pooled_on_o.used_on(x.o)),
      CALL(refused, (void)x.plain.clone(x.s)),
      CALL(refused, x.plain.resize(2 * n, x.s)),
      CALL(refused, (void)hipbuf::to_device(x.host, x.s)),
      CALL(refused, x.pooled_on_o.used_on(x.s)),
      CALL(uses_null_stream, (void)x.plain.clone()),
      CALL(uses_null_stream, x.plain.resize(2 * n)),
      CALL(uses_null_stream, (void)hipbuf::to_device(x.host)),
      CALL(either, (void)x.pooled_on_s.clone()),
      // Copies and fills
      CALL(works, (void)x.plain.to_host(x.o), x.plain.copy_from(x.host, x.o), x.plain.copy_to(x.pinned, x.o)),
      CALL(works, hipbuf::copy(every_second(x.plain), hipbuf::view(x.host, n / 2), x.o)),
      CALL(works, hipbuf::copy_async(x.pinned, x.managed, x.o), hipbuf::fill_async(x.pinned, 3, x.o)),
      CALL(works, hipbuf::copy_async(x.plain, x.second, x.s), hipbuf::copy_async(x.second, x.pinned, x.s)),
      CALL(works, hipbuf::fill_async(every_second(x.plain), 7, x.s), hipbuf::copy_async(x.pinned, x.managed, x.s)),
      CALL(works, copy_large(x)),
      CALL(refused, (void)x.plain.to_host(x.s)),
      CALL(refused, hipbuf::copy_async(x.host, x.plain, x.s)),
      CALL(refused, hipbuf::fill(x.plain, 0, x.s)),
      CALL(refused, hipbuf::fill_async(x.pinned, 0, x.s)),
      CALL(refused, hipbuf::fill_async(x.pooled_on_s, 0, x.s)),
      CALL(uses_null_stream, (void)x.plain.to_host()),
      CALL(uses_null_stream, hipbuf::fill(x.plain, 0)),
      CALL(uses_null_stream, hipbuf::fill_async(x.plain, 0, null_stream())),
      CALL(either, (void)x.used_on_s.to_host()),
      CALL(either, (void)x.pooled_on_s.to_host()),
      CALL(either, hipbuf::copy(x.registered, x.host)),
      // Launches
      CALL(works, hipbuf::launch(set, {1, 1}, x.s, x.plain, 1), hipbuf::launch(set, {1, 1}, x.o, x.second, 1)),
      CALL(refused, hipbuf::launch(set_held, {1, 1}, x.s, holder{x.pooled_on_o})),
      CALL(works, hipbuf::launch(set_held, {1, 1}, x.o, holder{x.pooled_on_s})),
      CALL(works, const auto kernel = compiled(); (void)kernel.suggested_block_size(),
           hipbuf::launch(kernel, {1, 1}, x.o, x.plain)),
      CALL(refused, hipbuf::launch(set, {1, 1}, x.s, x.pooled_on_s, 1)),
      CALL(uses_null_stream, hipbuf::launch(set, {1, 1}, null_stream(), x.plain, 1)),
      // Pools
      CALL(works, (void)ints(many(), x.o, *x.pool), (void)ints(n, x.o), (void)pinned_ints(n, x.o, *x.pinned_pool)),
      CALL(works, x.pooled_on_s.reset(), x.pooled_used_on_s.reset(), x.pooled_pinned.reset(), x.pool->trim(),
           x.pinned_pool->trim()),
      CALL(works, x.pool->reserve(1024), (void)x.pool->stats(), (void)hipbuf::pinned_pool({.reserve = 1024})),
      CALL(works, x.pool.reset(), x.pooled_on_o.reset(), x.pooled_on_s.reset(), x.pooled_used_on_s.reset()),
      CALL(works, x.pooled_pinned.reset(), x.pinned_pool.reset()),
      CALL(works, hipbuf::memory_pool capped({.max_idle = 0}); (void)ints(many() / 3, x.o, capped)),
      CALL(works, hipbuf::thrust_allocator temporaries(x.o); temporaries.deallocate(temporaries.allocate(8), 8)),
      CALL(either, use_async_pool(x)),
      CALL(refused, (void)ints(many(), x.s, *x.pool)),
      CALL(refused, (void)hipbuf::thrust_allocator(x.s, *x.pool).allocate(8)),
      CALL(works, use_virtual_memory(x)),
      CALL(either, use_managed_pool(x)),
      // Growth
      CALL(works, x.pooled_on_o.resize_async(99 * n, x.o), (void)x.plain.clone_async(x.o), (void)x.plain.element(0, x.o)),
      CALL(works, x.plain.reserve(2 * n, x.o), x.plain.resize_async(n + 1, x.s), x.plain.shrink_to_fit(x.o)),
      CALL(works, (void)hipbuf::to_device_async(x.pinned, x.o)),
      CALL(refused, (void)x.plain.element(0, x.s)),
      CALL(refused, (void)x.plain.clone_async(x.s)),
      CALL(refused, x.plain.resize_async(2 * n, x.s)),
      // Other sources of memory
      CALL(works, (void)ints(n, x.o, x.theirs), x.theirs_on_s.reset()),
      CALL(works, x.theirs_per_thread.reset(), x.pooled_per_thread.reset()),
      CALL(works, x.pool->deallocate(x.o, x.pool->allocate(x.o, n))),
      CALL(works, const std::vector<int, hipbuf::pinned_allocator<int>> pinned(n)),
      CALL(works, const ints view = hipbuf::adopt(x.plain.data(), n, [](int*) {})),
      CALL(either, (void)hipbuf::adopt(x.plain.release(), n)),
      CALL(works, hipbuf::advise(x.managed, hipbuf::advice::read_mostly), hipbuf::prefetch_to_host_async(x.managed, x.o)),
      CALL(refused, hipbuf::prefetch_async(x.managed, x.s.device(), x.s)),
      CALL(refused, (void)ints(n, x.s, x.theirs)),
      CALL(refused, hipbuf::fill_async(x.theirs_on_s, 0, x.s)),
      // Many operations at once
      CALL(works, hipbuf::copy_async(hipbuf::copy_batch().add(x.plain, x.second).add(x.plain, x.pinned), x.o)),
      CALL(works, hipbuf::copy_async(x.batch.add(x.plain, x.second).add(x.plain, x.pinned), x.s)),
      CALL(works, hipbuf::gather(x.plain, x.plain, x.second, x.o), hipbuf::scatter_async(x.plain, x.plain, x.second, x.o)),
      CALL(works, hipbuf::gather_async(x.plain, x.plain, x.second, x.s)),
      CALL(works, hipbuf::capture(x.o, [&] { hipbuf::fill_async(x.pooled_on_o, 0, x.o), (void)ints(n, x.o); }).launch(x.o)),
      CALL(refused, hipbuf::copy(x.batch.add(x.plain, x.second), x.s)),
      CALL(refused, hipbuf::copy_async(x.batch.add(x.plain, x.pooled_on_s), x.s)),
      CALL(refused, hipbuf::scatter(x.plain, x.plain, x.second, x.s)),
      CALL(works, hipbuf::scatter_add_async(x.plain, x.plain, x.second, x.s)),
      CALL(uses_null_stream, (void)hipbuf::lend(x.plain)),
      CALL(refused, (void)hipbuf::capture(x.s, [] {})),
      CALL(refused, hipbuf::capture(x.o, [] {}).launch(x.s)),
      CALL(uses_null_stream, hipbuf::copy(x.batch.add(x.plain, x.second))),
      // Checked mode
      CALL(works, hipbuf::check_guards()),
      CALL(works, hipbuf::declare_read(x.plain, x.s), hipbuf::declare_write(x.second, x.o), hipbuf::declare_wait(x.o)),
      CALL(works, hipbuf::declare_wait(x.on_o), hipbuf::declare_wait(x.o, x.s),
           hipbuf::declare_wait(device::current())),
#ifdef DLPACK_DLPACK_H_
      CALL(works, (void)hipbuf::to_dlpack(std::move(x.plain)), (void)hipbuf::to_dlpack(std::move(x.pinned))),
      CALL(works, (void)hipbuf::to_dlpack(std::move(x.pooled_on_o), x.o)),
      CALL(works, (void)hipbuf::dlpack_tensor(hipbuf::to_dlpack(std::move(x.plain)).release(), x.s)),
      CALL(refused, (void)hipbuf::to_dlpack(std::move(x.plain), x.s)),
      CALL(refused, (void)hipbuf::to_dlpack(std::move(x.pooled_on_s), x.o)),
      CALL(uses_null_stream, (void)hipbuf::to_dlpack(std::move(x.plain), x.o)),
#endif
  };
  // clang-format on
}

std::vector<call> sharing_calls() {
  return {
      CALL(works, (void)hipbuf::ipc_mapping<int>(hipbuf::share(x.plain)), (void)hipbuf::share(x.pooled_on_o)),
      CALL(either, (void)hipbuf::share(x.pooled_on_s)),
  };
}

#undef CALL

/// "works", "refused", or the message of any other error.
std::string attempt(const call& c, scene& x) {
  try {
    c.make(x);
    return "works";
  } catch (const hipbuf::usage_error& e) {
    return testing::contains(e.what(), "capture") || testing::contains(e.what(), "hipMallocAsync") ? "refused"
                                                                                                   : e.what();
  } catch (const std::exception& e) {
    return e.what();
  }
}

/// Ends the capture and runs its graph.
void replay(hipStream_t s) {
  hipGraph_t graph = nullptr;
  hipGraphExec_t executable = nullptr;
  hipbuf::check(hipStreamEndCapture(s, &graph));
  hipbuf::check(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  hipbuf::check(hipGraphLaunch(executable, s));
  hipbuf::check(hipStreamSynchronize(s));
  hipbuf::check(hipGraphExecDestroy(executable));
  hipbuf::check(hipGraphDestroy(graph));
}

void try_during_capture(const call& c, captured_stream kind, bool on_another_thread) {
  const testing::reported_errors reported;
  std::string result;
  {
    scene x(kind);
    ints witness(1);
    hipbuf::fill(witness, 0, x.s);
    hipbuf::check(hipStreamBeginCapture(x.s.native(), hipStreamCaptureModeGlobal));
    if (on_another_thread) {
      std::thread([&] { result = attempt(c, x); }).join();
    } else {
      result = attempt(c, x);
    }
    CHECK_NOTHROW(hipbuf::launch(set, {1, 1}, x.s, witness, 42));
    CHECK_NOTHROW(replay(x.s.native()));
    CHECK(witness.to_host(x.s) == std::vector{42});
  }
  const bool must_refuse =
      c.expected == refused || (c.expected == uses_null_stream && kind == captured_stream::ordinary);
  if (c.expected != either || result != "refused") CHECK(result == (must_refuse ? "refused" : "works"));
  CHECK(reported.text().empty());
}

void try_each(const std::vector<call>& calls) {
  const testing::scoped_variable no_disk("HIPBUF_CACHE_DIR", "off");
  const auto kind = GENERATE(captured_stream::ordinary, captured_stream::non_blocking, captured_stream::foreign);
  const bool on_another_thread = kind == captured_stream::non_blocking;
#ifdef HIPBUF_SIMULATOR
  hipbuf::shutdown();
  const hipbuf::sim::resources before = hipbuf::sim::live();
#endif
  const std::size_t step = testing::sized_if_checked(1, 3);  // with 3, each call meets one kind of stream
  for (std::size_t i = static_cast<std::size_t>(kind) % step; i < calls.size(); i += step) {
    CAPTURE(calls[i].name, kind, on_another_thread);
    try_during_capture(calls[i], kind, on_another_thread);
  }
#ifdef HIPBUF_SIMULATOR
  hipbuf::shutdown();
  CHECK(hipbuf::sim::live() == before);  // what was put off has been done
#endif
}

TEST_CASE("each call works or is refused during a capture, which it leaves unharmed") { try_each(all_calls()); }

TEST_CASE("sharing with another process works or is refused during a capture", "[needs-ipc]") {
  try_each(sharing_calls());
}

TEST_CASE("two captures are not merged") {
  const stream a = testing::non_blocking();
  const stream b = testing::non_blocking();
  for (const stream* s : {&a, &b}) hipbuf::check(hipStreamBeginCapture(s->native(), hipStreamCaptureModeGlobal));
  CHECK_REFUSED(hipbuf::usage_error, "outside its capture", a.wait(b));
  CHECK_REFUSED(hipbuf::usage_error, "outside its capture", a.wait(b.record()));
  for (const stream* s : {&a, &b}) {
    hipGraph_t graph = nullptr;
    REQUIRE(hipStreamEndCapture(s->native(), &graph) == hipSuccess);
    hipbuf::check(hipGraphDestroy(graph));
  }
}

TEST_CASE("an exception that destroys a stream ends its capture") {
  const auto abandon = [] {
    const stream s;
    hipbuf::check(hipStreamBeginCapture(s.native(), hipStreamCaptureModeGlobal));
    throw std::logic_error("given up");
  };
  CHECK_THROWS_AS(abandon(), std::logic_error);
  CHECK(hipbuf::to_device(std::vector{1}).to_host() == std::vector{1});  // on the null stream
}

}  // namespace capture_test
