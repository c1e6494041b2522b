// Which way a large pageable copy goes, and what it does when it cannot have what it wants.
#include <pthread.h>
#include <sched.h>

#include <filesystem>
#include <fstream>
#include <future>
#include <hipbuf/detail/copy/staging.hpp>
#include <hipbuf/detail/copy/staging_trials.hpp>
#include <thread>

#include "support/layouts.hpp"
#include "support/testing.hpp"

namespace staging_paths_test {

namespace sim = hipbuf::sim;
using testing::bytes;

std::size_t threads_alive() {
  return static_cast<std::size_t>(std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}));
}

/// A thread that has been joined may stay listed for a moment.
std::size_t threads_settled() {
  std::thread([] {}).join();  // a sanitizer starts one of its own with the first
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  return threads_alive();
}

/// Binds the calling thread to at most that many of its CPUs, for a scope.
class binding {
 public:
  explicit binding(int cpus) {
    sched_getaffinity(0, sizeof before_, &before_);
    cpu_set_t fewer = before_;
    for (std::size_t cpu = 0; CPU_COUNT(&fewer) > cpus; ++cpu) CPU_CLR(cpu, &fewer);
    sched_setaffinity(0, sizeof fewer, &fewer);
    count = static_cast<std::size_t>(CPU_COUNT(&fewer));
  }
  binding(const binding&) = delete;
  binding& operator=(const binding&) = delete;
  ~binding() { sched_setaffinity(0, sizeof before_, &before_); }

  std::size_t count = 0;

 private:
  cpu_set_t before_{};
};

/// Makes starting a thread fail for a scope, by a stack that no address space holds.
class no_new_threads {
 public:
  no_new_threads() {
    pthread_getattr_default_np(&before_);
    pthread_attr_t huge;
    pthread_attr_init(&huge);
    pthread_attr_setstacksize(&huge, std::size_t{1} << 60);
    pthread_setattr_default_np(&huge);
    pthread_attr_destroy(&huge);
  }
  no_new_threads(const no_new_threads&) = delete;
  no_new_threads& operator=(const no_new_threads&) = delete;
  ~no_new_threads() {
    pthread_setattr_default_np(&before_);
    pthread_attr_destroy(&before_);
  }

 private:
  pthread_attr_t before_{};
};

struct fixture {
  ~fixture() { sim::stop_failing(); }

  bool round_trip() {
    const bytes values = testing::noise(device.size(), ++seed);
    hipbuf::copy(values, device, s);
    return device.to_host(s) == values;
  }

  /// Every other one of sixteen rows.
  bool strided_round_trip() {
    const std::size_t width = device.size() / 256;
    const bytes values = testing::noise(16 * width, ++seed);
    bytes back = values;
    const auto half = [&](auto& all) { return hipbuf::view(all, 8, 2, width).slice(hipbuf::whole, 1, hipbuf::whole); };
    hipbuf::copy(half(values), half(device), s);
    hipbuf::fill(half(back), 0);
    hipbuf::copy(half(device), half(back), s);
    return back == values;
  }

  [[nodiscard]] std::size_t new_threads() const { return threads_alive() - threads_before; }

  testing::scoped_setting staging{"HIPBUF_STAGING", "1"};
  testing::scoped_setting threads{"HIPBUF_COPY_THREADS", nullptr};
  hipbuf::stream s;
  hipbuf::device_buffer<unsigned char> device{std::size_t{16} << 20};
  std::size_t seed = 0;
  std::size_t threads_before = threads_settled();
};

TEST_CASE_METHOD(fixture, "copy threads start on first need, stay within the bound CPUs, and end at shutdown") {
  const binding cpus(GENERATE(1, 2));
  hipbuf::copy(bytes(1000), device, s);
  CHECK(new_threads() == 0);
  CHECK(round_trip());
  CHECK(strided_round_trip());
  CHECK(new_threads() == cpus.count - 1);
  hipbuf::shutdown();
  CHECK(threads_settled() == threads_before);
  CHECK(round_trip());
}

TEST_CASE_METHOD(fixture, "HIPBUF_COPY_THREADS of 0 or 1 starts no thread") {
  const testing::scoped_setting cap("HIPBUF_COPY_THREADS", GENERATE("0", "1"));
  CHECK(round_trip());
  CHECK(strided_round_trip());
  CHECK(new_threads() == 0);
}

TEST_CASE_METHOD(fixture, "with HIPBUF_STAGING=0, a contiguous copy goes straight to the runtime") {
  SKIP_IF(hipbuf::checked(), "checked mode makes calls and keeps memory of its own");
  const testing::scoped_setting off("HIPBUF_STAGING", "0");
  const std::size_t copies = sim::calls("hipMemcpyAsync");
  const sim::resources before = sim::live();
  CHECK(round_trip());
  CHECK(sim::calls("hipMemcpyAsync") == copies + 2);
  CHECK(sim::live() == before);
  CHECK(new_threads() == 0);
}

TEST_CASE_METHOD(fixture, "left to itself, the library tries both ways in turn, and then keeps one") {
  SKIP_IF(hipbuf::checked() || binding(2).count < 2, "this counts calls, and staging needs a second CPU");
  const testing::scoped_setting unset("HIPBUF_STAGING", GENERATE(static_cast<const char*>(nullptr), ""));
  const bytes values = testing::noise(std::size_t{2} << 20, 0);
  std::string ways;
  for (int i = 0; i < 9; ++i) {
    const std::size_t before = sim::calls("hipMemcpyAsync");
    hipbuf::copy(values, device, s);
    ways += sim::calls("hipMemcpyAsync") == before + 1 ? 'p' : 's';
  }
  CHECK((ways == "spspspsss" || ways == "spspspppp"));
}

TEST_CASE_METHOD(fixture, "a copy that is timed in parts arrives whole") {
  const testing::scoped_setting unset("HIPBUF_STAGING", nullptr);
  device = hipbuf::device_buffer<unsigned char>((std::size_t{70} << 20) + 3);
  for (int i = 0; i < 4; ++i) CHECK(round_trip());
}

TEST_CASE("a trial keeps the way with the best rate, whatever delays the others met") {
  const bool staging_wins = GENERATE(true, false);
  hipbuf::detail::staging_trial trial;
  for (int turn = 0; !trial.is_over(); ++turn) {
    const bool winner = trial.stages() == staging_wins;
    winner ? trial.note(1500, turn / 2 == 1 ? 1.2 : 50.0) : trial.note(1000, 1.0);
  }
  CHECK(trial.stages() == staging_wins);
}

TEST_CASE_METHOD(fixture, "between copies the workers sleep") {
  CHECK(round_trip());
  threads_settled();
  std::size_t awake = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string status;
    std::getline(std::ifstream(task.path() / "stat"), status);
    awake += testing::contains(status, ") R ") ? 1U : 0U;
  }
  CHECK(awake == 1);
}

TEST_CASE_METHOD(fixture, "pinned slots are reused, and given back at shutdown") {
  SKIP_IF(hipbuf::checked(), "checked mode makes calls and keeps memory of its own");
  const std::size_t before = sim::live().pinned_allocations;
  CHECK((round_trip() && strided_round_trip()));
  CHECK(sim::live().pinned_allocations > before);
  const std::size_t allocations = sim::calls("hipHostMalloc");
  CHECK((round_trip() && strided_round_trip()));
  CHECK(sim::calls("hipHostMalloc") == allocations);
  hipbuf::shutdown();
  CHECK(sim::live().pinned_allocations == before);
}

TEST_CASE_METHOD(fixture, "pageable copies work when there is no pinned memory to be had") {
  sim::fail_all("hipHostMalloc", hipErrorOutOfMemory);
  CHECK(round_trip());
  CHECK(strided_round_trip());
  CHECK(sim::failed_call() == "hipHostMalloc");
  CHECK(hipGetLastError() == hipSuccess);
}

TEST_CASE_METHOD(fixture, "a copy does without the slots if their holder does not let go") {
  const auto held = hipbuf::detail::the_stager().take_turn(0, {});
  REQUIRE(held.owns_lock());
  CHECK(std::async(std::launch::async, [&] { return round_trip() && strided_round_trip(); }).get());
}

TEST_CASE_METHOD(fixture, "pageable copies work when no thread can be started") {
  const no_new_threads none;
  CHECK(round_trip());
  CHECK(strided_round_trip());
  CHECK(new_threads() == 0);
}

TEST_CASE_METHOD(fixture,
                 "whichever call of a staged copy fails, it throws, leaves nothing queued and works next time") {
  SKIP_IF(hipbuf::checked(), "checked mode makes calls and keeps memory of its own");
  const bool upload = GENERATE(true, false);
  const testing::reported_errors quiet;
  const bytes values = testing::noise(std::size_t{4} << 20, 0);
  const auto part = device.first(values.size());
  bytes host = values;
  hipbuf::copy(values, part, s);
  std::size_t thrown = 0;
  for (std::size_t n = 1;; n += 1 + n / 16) {
    CAPTURE(upload, n);
    upload ? hipbuf::fill(part, 0, s) : hipbuf::fill(host, 0);
    sim::fail_call(n);
    const auto message = testing::message_of<hipbuf::hip_error>(
        [&] { upload ? hipbuf::copy(host, part, s) : hipbuf::copy(part, host, s); });
    sim::stop_failing();
    const bool injected = !sim::failed_call().empty();
    REQUIRE(s.is_done());
    if (!message) {
      hipbuf::copy(part, host, s);
      REQUIRE((host == values));
    }
    thrown += message ? 1U : 0U;
    if (!injected) break;
  }
  CHECK(thrown > 2);
}

}  // namespace staging_paths_test
