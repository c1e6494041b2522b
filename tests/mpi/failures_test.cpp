// What the simulator can make fail on one rank, and what it can count.
#include <hip/hip_runtime.h>

#include "mpi/world.hpp"

namespace failures_test {

using namespace testing;
namespace sim = hipbuf::sim;

/// Once every rank has dropped its mappings, each can free what it shared.
sim::resources settled() {
  MPI_Barrier(MPI_COMM_WORLD);
  hipbuf::shutdown();
  return sim::live();
}

TEST_CASE("a step with arrays that the plan has seen allocates no memory of HIP's") {
  world::get();
  SKIP_IF(hipbuf::checked(), "checked mode allocates for itself");
  on_each_transport([](std::size_t) {
    const hipbuf::stream s;
    mpi::halo<1> ring = make_ring();
    auto a = hipbuf::to_device(std::vector<double>(6));
    const auto step = [&] {
      hipbuf::device_buffer<blob<200>> temporary(6, s);
      hipbuf::fill_async(temporary, {}, s);
      ring.run(s, a, temporary);
      ring.sum(s, a);
    };
    const auto made = [] {
      return sim::calls("hipMalloc") + sim::calls("hipHostMalloc") + sim::calls("hipIpcOpenMemHandle") +
             sim::calls("hipEventCreateWithFlags") + sim::calls("hipStreamCreateWithPriority");
    };
    step();
    const std::size_t before = made();
    for (int i = 0; i < 3; ++i) step();
    CHECK(made() == before);
  });
}

TEST_CASE("ranks that cannot map each other's memory go through MPI, unless they were told to map") {
  const world& w = world::get();
  SKIP_IF(w.ranks == 1, "it needs a peer");
  const sim::resources before = settled();
  for (const char* const call : {"hipIpcGetMemHandle", "hipIpcOpenMemHandle"}) {
    const scoped_variable unset("HIPBUF_MPI", nullptr);
    mpi::halo<1> early = make_ring();
    if (w.is_last()) sim::fail_all(call, hipErrorInvalidValue);
    mpi::halo<1> ring = make_ring();
    CHECK(contains(ring.transport(), "pinned") == (w.is_last() || w.rank == 0 || w.rank == w.ranks - 2));
    check_ring(ring);

    auto wide = hipbuf::to_device(std::vector(6, blob<600>::numbered(static_cast<std::size_t>(w.rank))));
    early.run(hipbuf::stream(), wide);
    CHECK((wide.to_host().back() == blob<600>::numbered(static_cast<std::size_t>(w.next()))));
    CHECK(early.transport() == ring.transport());

    const scoped_variable setting("HIPBUF_MPI", "mapped");
    CHECK_REFUSED(hipbuf::usage_error, "HIPBUF_MPI asks for mapped memory with rank", make_ring());
    sim::stop_failing();
  }
  CHECK(settled() == before);
}

TEST_CASE("one rank that runs out of memory is named on the others, and the plan works once it has some") {
  const world& w = world::get();
  SKIP_IF(w.ranks == 1, "it needs a peer");
  const std::string text = w.is_last() ? "out of" : "failed: ";
  const sim::resources before = settled();
  on_each_transport([&](std::size_t route) {
    const hipbuf::stream s;
    mpi::halo<1> ring = make_ring();
    auto wide = hipbuf::to_device(std::vector<blob<600>>(6));
    if (w.is_last()) sim::fail_all("hipMalloc", hipErrorOutOfMemory);
    if (route == 0) CHECK_REFUSED(hipbuf::out_of_memory, text, make_ring());
    const auto said = message_of<hipbuf::out_of_memory>([&] { ring.run(s, wide); });
    if (w.is_last() || w.rank == 0 || w.rank == w.ranks - 2) CHECK(mismatch(said, text) == no_mismatch);
    sim::stop_failing();
    CHECK_NOTHROW(ring.run(s, wide));
    check_ring(ring);
  });
  CHECK(settled() == before);
}

TEST_CASE("a step with new arrays asks the out-of-memory handler for its tables") {
  on_each_transport([&](std::size_t) {
    mpi::halo<1> ring = make_ring();
    const hipbuf::stream s;
    const int mine = world::get().rank;
    auto first = hipbuf::to_device(std::vector(6, mine)), line = first.clone();
    ring.run(s, first);
    int asked = 0;
    hipbuf::set_out_of_memory_handler([&](hipbuf::device, std::size_t) { return sim::stop_failing(), ++asked == 1; });
    sim::fail_all("hipMalloc", hipErrorOutOfMemory);
    CHECK_NOTHROW(ring.run(s, line));
    sim::stop_failing();
    hipbuf::set_out_of_memory_handler({});
    CHECK(asked == 1);
    CHECK(line.to_host(s) == std::vector{world::get().previous(), mine, mine, mine, mine, world::get().next()});
  });
}

TEST_CASE("a step whose stream the out-of-memory handler destroys is refused") {
  SKIP_IF(world::get().ranks != 1, "peers would each report another's failure");
  mpi::halo<1> ring = make_ring();
  hipbuf::stream s;
  const std::vector cells{0, 1, 2, 3, 4, 5};
  auto first = hipbuf::to_device(cells), second = first.clone();
  ring.run(s, first);
  hipbuf::set_out_of_memory_handler(
      [&](hipbuf::device, std::size_t) { return sim::stop_failing(), s = hipbuf::stream(), true; });
  sim::fail_all("hipMalloc", hipErrorOutOfMemory);
  CHECK_REFUSED(hipbuf::usage_error, "has been destroyed", ring.run(s, second));
  hipbuf::set_out_of_memory_handler({});
  CHECK(second.to_host() == cells);
  check_ring(ring);
}

TEST_CASE("whichever call of HIP fails on one rank, no rank hangs, gets wrong cells or leaks") {
  const world& w = world::get();
  SKIP_IF(w.ranks != 2 || hipbuf::checked(), "two ranks have every path");
  const reported_errors ignored;
  const sim::resources before = settled();
  const auto cell = [](int rank) { return blob<700>::numbered(static_cast<std::size_t>(rank)); };
  on_each_transport([&](std::size_t) {
    const hipbuf::stream s;
    auto line = hipbuf::to_device(std::vector(6, cell(w.rank)));
    for (int n = 1, reached = 1; reached != 0; n += 1 + n / 200) {
      hipbuf::fill(line, cell(w.rank));
      mpi::halo<1> ring;
      if (w.is_last()) sim::fail_call(static_cast<std::size_t>(n));
      const bool made = !message_of<hipbuf::error>([&] { ring = make_ring(); });
      const bool ran = made && !message_of<hipbuf::error>([&] { ring.run(s, line); });
      sim::stop_failing();
      reached = w.is_last() && !sim::failed_call().empty() ? 1 : 0;
      if (ran) CHECK((line.to_host(s).front() == cell(w.previous())));
      if (made) check_ring(ring, n);
      MPI_Allreduce(MPI_IN_PLACE, &reached, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    }
  });
  CHECK(settled() == before);
}

}  // namespace failures_test
