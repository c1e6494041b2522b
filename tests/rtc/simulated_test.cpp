// Run-time compilation with several devices, counted calls and injected failures.
#include <csignal>
#include <hipbuf/detail/rtc/cache.hpp>
#include <hipbuf/rtc.hpp>

#include "support/testing.hpp"

namespace simulated_test {

namespace sim = hipbuf::sim;
using hipbuf::device;

hipbuf::program make_program() {
  return hipbuf::program::from_source(R"(
    __global__ void store(hipbuf::device_span<int> out, int index, int value) { out[index] = value; }
    __global__ void move(const int* from, int* to) { *to = *from; })",
                                      {.kernels = {"store", "move"}});
}

int stored_on(const hipbuf::compiled_kernel& store, device d, int value) {
  hipbuf::stream s(d);
  hipbuf::device_buffer<int> out(1, d);
  hipbuf::launch(store, {}, s, out, 0, value);
  return out.to_host(s).at(0);
}

TEST_CASE("one compile serves every device, and touches only those that are used") {
  hipbuf::shutdown();
  sim::forget_touched();
  const std::size_t compiles = sim::calls("hiprtcCompileProgram");
  const auto store = make_program().kernel("store");
  CHECK(stored_on(store, device{1}, 10) == 10);
  CHECK(stored_on(store, device{6}, 60) == 60);
  CHECK(store.suggested_block_size(0, device{6}) > 0);
  CHECK(sim::calls("hiprtcCompileProgram") == compiles + 1);
  CHECK(sim::live().modules == 2);
  CHECK_FALSE(sim::touched(0));
  CHECK(device::current() == device{0});
}

TEST_CASE("a run-time kernel is refused another device's memory") {
  hipbuf::stream s;
  hipbuf::device_buffer<int> here(1), there(1, device{1});
  const int* const pointer = there.data();
  hipbuf::argument_list list;
  list.set_bytes(0, &pointer, sizeof pointer).set(1, here);
  const auto move = make_program().kernel("move");
  CHECK_REFUSED(hipbuf::usage_error, "memory of device 1", hipbuf::launch(move, {}, s, here, there));
  CHECK_REFUSED(hipbuf::usage_error, "memory of device 1", hipbuf::launch(move, {}, s, list));
}

TEST_CASE("thousands of programs are built and dropped, and leave no module") {
  hipbuf::stream s;
  hipbuf::device_buffer<int> out(1);
  const std::size_t loads = sim::calls("hipModuleLoadData");
  for (int i = 1; i <= 2000; ++i) hipbuf::launch(make_program().kernel("store"), {}, s, out, 0, i);
  CHECK(out.to_host(s).at(0) == 2000);
  CHECK(sim::calls("hipModuleLoadData") == loads + 2000);
  CHECK(sim::live().modules == 0);
}

TEST_CASE("shutdown unloads modules, so a kernel outlives a reset") {
  const auto store = make_program().kernel("store");
  CHECK(stored_on(store, device{0}, 1) == 1);
  hipbuf::shutdown();
  CHECK(sim::live().modules == 0);
  CHECK(hipbuf::detail::rtc::binaries().bytes() == 0);
  hipbuf::check(hipDeviceReset());
  CHECK(stored_on(store, device{0}, 2) == 2);
}

TEST_CASE("an empty launch of a run-time kernel calls nothing") {
  hipbuf::stream s;
  hipbuf::device_buffer<int> none;
  const auto store = make_program().kernel("store");
  const std::size_t before = sim::calls();
  hipbuf::launch(store, hipbuf::cover(0), s, none, 0, 0);
  CHECK(sim::calls() == before);
}

TEST_CASE("a bad index in a run-time kernel fails the next wait") {
  hipbuf::stream s;
  hipbuf::device_buffer<int> out(1);
  const auto store = make_program().kernel("store");
  hipbuf::launch(store, {}, s, out, 1, 0);
  CHECK_THROWS_AS(s.synchronize(), hipbuf::hip_error);
}

TEST_CASE("a pool follows a view in an argument list to another stream") {
  hipbuf::stream home({.non_blocking = true}), other({.non_blocking = true});
  hipbuf::memory_pool pool;
  const auto store = make_program().kernel("store");
  {
    hipbuf::device_buffer<int> first(1, home, pool);
    hipbuf::launch(store, {}, other, hipbuf::argument_list().set(0, first).set(1, 0).set(2, 1));
  }
  hipbuf::device_buffer<int> second(1, home, pool);
  hipbuf::launch(store, {}, home, second, 0, 2);
  home.synchronize();
  other.synchronize();
  CHECK(second.to_host(home).at(0) == 2);
}

TEST_CASE("with each call failing in turn, a kernel throws, leaks nothing and then works") {
  hipbuf::stream s;
  hipbuf::device_buffer<int> out(1);
  int failures = 0;
  for (std::size_t n = 1;; ++n) {
    hipbuf::shutdown();
    const auto program = hipbuf::program::from_source("__global__ void k(int* out, int n) { *out = n; }");
    bool threw = false;
    sim::fail_call(n);
    try {
      hipbuf::launch(program.kernel("k"), {}, s, out, 0);
    } catch (const hipbuf::error&) {
      threw = true;
    }
    sim::stop_failing();
    if (sim::failed_call().empty()) break;
    CAPTURE(sim::failed_call());
    ++failures;
    CHECK(threw == (sim::failed_call() != "hiprtcDestroyProgram"));
    hipbuf::launch(program.kernel("k"), {}, s, out, n);
    CHECK(out.to_host(s).at(0) == static_cast<int>(n));
    CHECK(sim::live().modules == 1);
  }
  CHECK(failures >= 12);
  CHECK(sim::live().modules == 0);
}

/// "compiled", or the compiler's log. The comment keeps the caches from answering.
std::string outcome_of(const std::string& body) {
  static int count = 0;
  const auto program = hipbuf::program::from_source("__global__ void k() {" + body + "} // " + std::to_string(++count));
  return testing::message_of<hipbuf::compile_error>([&] { (void)program.kernel("k").native(); }).value_or("compiled");
}

TEST_CASE("the simulator compiles in a process that never sees its children's status") {
  struct sigaction action{}, usual{};
  SECTION("SIGCHLD is ignored") { action.sa_handler = SIG_IGN; }
  SECTION("children leave no status") { action.sa_flags = SA_NOCLDWAIT; }
  SECTION("a handler reaps them") {
    action.sa_handler = [](int) { (void)waitpid(-1, nullptr, WNOHANG); };
  }
  REQUIRE(sigaction(SIGCHLD, &action, &usual) == 0);
  const std::string good = outcome_of(""), bad = outcome_of("absent();");
  REQUIRE(sigaction(SIGCHLD, &usual, nullptr) == 0);
  CHECK(good == "compiled");
  CHECK(testing::contains(bad, "absent"));
}

TEST_CASE("the simulator compiles with the standard streams closed") {
  int saved[3] = {};
  for (int stream = 0; stream != 3; ++stream) saved[stream] = fcntl(stream, F_DUPFD_CLOEXEC, 3);
  for (int stream = 0; stream != 3; ++stream) close(stream);
  const std::string good = outcome_of(""), bad = outcome_of("absent();");
  for (int stream = 0; stream != 3; ++stream) {
    dup2(saved[stream], stream);
    close(saved[stream]);
  }
  CHECK(good == "compiled");
  CHECK(testing::contains(bad, "absent"));
}

TEST_CASE("another host compiler does not get the first one's code") {
  (void)make_program().kernel("store");
  const testing::scoped_variable compiler("HIPBUF_SIM_CXX", "false");
  CHECK_THROWS_AS(make_program().kernel("store"), hipbuf::compile_error);
}

TEST_CASE("a missing host compiler is named") {
  const testing::scoped_variable compiler("HIPBUF_SIM_CXX", "no such compiler");
  const auto program = hipbuf::program::from_source("__global__ void unseen() {}");
  CHECK_REFUSED(hipbuf::compile_error, "\"no such compiler\"", program.kernel("unseen"));
}

}  // namespace simulated_test
