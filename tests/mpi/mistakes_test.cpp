// Each mistake is an error on the ranks that it concerns, and none is a hang.
#include "mpi/world.hpp"

namespace mistakes_test {

using namespace testing;
using hipbuf::bounds_error;
using hipbuf::hazard_error;
using hipbuf::usage_error;

/// Runs a step of a ring in which the last rank is at fault. It and its neighbours throw, and the plan stays usable.
/// If the neighbours' messages must grow, they cannot serve theirs either.
template <class Error, class Step>
void check_fault(mpi::halo<1>& ring, std::string_view text, Step step, bool grows = false) {
  const world& w = world::get();
  if (w.is_last() || w.rank == 0 || w.rank == w.ranks - 2) {
    CHECK_REFUSED(Error, text, step());
  } else if (const auto said = message_of<Error>(step)) {
    CHECK((grows && contains(*said, text)));
  }
  check_ring(ring, 50);
}

TEST_CASE("bad boxes are an error on every rank") {
  const world& w = world::get();
  const auto line = [&](int shift, int extent) {
    return mpi::box<1>{4 * w.rank + (w.is_last() ? shift : 0), w.is_last() ? extent : 4};
  };
  CHECK_REFUSED(bounds_error, "cannot have -2 cells", mpi::halo<1>(MPI_COMM_WORLD, line(0, -2)));
  CHECK_REFUSED(bounds_error, "cannot be -1 cells wide", mpi::halo<1>(MPI_COMM_WORLD, line(0, 4), {.width = -1}));
  CHECK_REFUSED(bounds_error, "the boxes before make up (0..",
                mpi::redistribution<1>(MPI_COMM_WORLD, line(0, 4), line(0, 5)));
  CHECK_REFUSED(usage_error, "MPI_COMM_NULL", mpi::exchange(MPI_COMM_NULL));
  if (w.ranks == 1) return;
  CHECK_REFUSED(bounds_error, "overlap: both have the cells", mpi::halo<1>(MPI_COMM_WORLD, line(-1, 4)));
  CHECK_REFUSED(bounds_error, "boxes after leave a hole: no rank has 1 of",
                mpi::redistribution<1>(MPI_COMM_WORLD, line(0, 4), line(1, 3)));
}

TEST_CASE("bad or unequal settings are an error on every rank") {
  const world& w = world::get();
  for (const char* const bad : {"maped", "device,pinned"}) {
    const scoped_variable setting("HIPBUF_MPI", w.is_last() ? bad : nullptr);
    CHECK_REFUSED(usage_error, std::string("HIPBUF_MPI is \"") + bad, make_ring());
  }
  if (w.ranks == 1) return;
  const mpi::box<1> mine{w.rank, 1};
  CHECK_REFUSED(usage_error, "disagree on the halo's width",
                mpi::halo<1>(MPI_COMM_WORLD, mine, {.width = w.is_last() ? 2 : 1}));
  CHECK_REFUSED(usage_error, "periodic axes", mpi::halo<1>(MPI_COMM_WORLD, mine, {.periodic = {w.is_last()}}));
  const scoped_variable setting("HIPBUF_MPI", w.is_last() ? "pinned" : nullptr);
  CHECK_REFUSED(usage_error, "disagree on HIPBUF_MPI", make_ring());
}

TEST_CASE("a rank's bad step is an error on it and its peers, in a first step or a later one") {
  const world& w = world::get();
  on_each_transport([&](std::size_t) {
    const hipbuf::stream s;
    mpi::halo<1> ring = make_ring();
    auto ints = hipbuf::to_device(counting(6)), gone = hipbuf::to_device(counting(6));
    auto floats = hipbuf::to_device(counting<float>(6));
    auto wide = hipbuf::to_device(std::vector<blob<600>>(6));
    const bool odd = w.is_last();
    check_fault<bounds_error>(ring, "has the extents [5], and the box with its ghost cells needs [6]",
                              [&] { ring.run(s, ints.first(odd ? 5 : 6)); });
    check_fault<bounds_error>(ring, "number 1 and 2 of the exchange overlap",
                              [&] { ring.run(s, ints, odd ? ints : gone); });
    check_fault<usage_error>(ring, "the stream is empty",
                             [&] { ring.run(odd ? hipbuf::stream_ref() : hipbuf::stream_ref(s), ints); });
    const hipbuf::device_span<int> stale = gone;
    check_fault<hazard_error>(ring, "number 2 of the exchange was freed or resized between start and finish", [&] {
      ring.start(s, ints, gone);
      if (odd) gone.reset();
      ring.finish(s);
    });
    check_fault<hazard_error>(ring, "stale view", [&] { ring.run(s, stale); });
    if (w.ranks == 1) return;
    check_fault<usage_error>(ring, "1 array: real(4)", [&] { odd ? ring.run(s, floats) : ring.run(s, ints); });
    check_fault<usage_error>(ring, "the sum of 1 array", [&] { odd ? ring.sum(s, ints) : ring.run(s, ints); });
    // Only one side would make its messages grow, and then only the other.
    check_fault<usage_error>(ring, "2 arrays: integer(4) other(600)",
                             [&] { odd ? ring.run(s, ints, wide) : ring.run(s, ints); });
    check_fault<usage_error>(
        ring, "disagree on the shapes", [&] { odd ? ring.run(s, ints) : ring.run(s, wide); }, true);
  });
}

TEST_CASE("a rank that fails to start does not wait for peers that are in another call") {
  const world& w = world::get();
  on_each_transport([&](std::size_t) {
    const hipbuf::stream s;
    mpi::halo<1> ring = make_ring();
    auto ints = hipbuf::to_device(counting(6));
    ring.run(s, ints);
    check_fault<bounds_error>(ring, "has the extents", [&] {
      try {
        ring.start(s, ints.first(w.is_last() ? 1 : 6));
      } catch (const bounds_error&) {
        MPI_Barrier(MPI_COMM_WORLD);
        throw;
      }
      MPI_Barrier(MPI_COMM_WORLD);
      ring.finish(s);
    });
  });
}

TEST_CASE("calls out of turn, and those in a capture, are refused") {
  world::get();
  const hipbuf::stream s;
  mpi::halo<1> ring = make_ring();
  auto ints = hipbuf::to_device(counting(6));
  CHECK_REFUSED(usage_error, "has not been started", ring.finish(s));
  check_ring(ring, 0, [&] { CHECK_REFUSED(usage_error, "started already", ring.start(s, ints)); });
  CHECK_REFUSED(usage_error, "being captured", hipbuf::capture(s, [&] { ring.run(s, ints); }));
  check_ring(ring);
  CHECK_REFUSED(usage_error, "the plan is empty", mpi::halo<1>().run(s, ints));
}

TEST_CASE("a section that nobody expects is an error on both its ranks") {
  const world& w = world::get();
  const hipbuf::stream s;
  const auto ints = hipbuf::to_device(counting(6));
  mpi::exchange x(MPI_COMM_WORLD);
  CHECK_REFUSED(bounds_error, "there is no rank", x.send(ints, w.ranks));
  if (w.is_last()) x.send(ints, 0);
  if (w.is_last() || w.rank == 0) {
    CHECK_REFUSED(usage_error, "24 bytes and expects 0", x.run(s));
  } else {
    CHECK_NOTHROW(x.run(s));
  }
}

TEST_CASE("a plan that an exception destroys on one rank is an error on its peers") {
  const world& w = world::get();
  SKIP_IF(w.ranks == 1, "it needs a peer");
  const hipbuf::stream s;
  auto ints = hipbuf::to_device(counting(6));
  const std::string text = "rank " + std::to_string(w.ranks - 1) + " has destroyed its plan";
  on_each_transport([&](std::size_t route) {
    mpi::halo<1> ring = make_ring();
    if (w.is_last() && route % 2 == 0) ring.start(s, ints);
    if (w.is_last()) return;
    if (w.rank != 0 && w.rank != w.ranks - 2) return ring.run(s, ints);
    CHECK_REFUSED(usage_error, text, ring.run(s, ints));
    if (w.ranks < 4) CHECK_REFUSED(usage_error, text, ring.run(s, ints));
  });
  mpi::exchange x(MPI_COMM_WORLD);
  if (w.is_last()) return;
  CHECK_REFUSED(usage_error, text, x.run(s));
  CHECK_REFUSED(usage_error, "failed to find its peers", x.run(s));
}

TEST_CASE("checked mode sees the cells that a step reads and writes") {
  world::get();
  SKIP_IF(!hipbuf::checked(), "it is checked mode's");
  const hipbuf::stream s = non_blocking(), other = non_blocking();
  mpi::halo<1> ring = make_ring();
  auto ints = hipbuf::to_device(counting(6));
  ring.run(s, ints);
  CHECK_NOTHROW(hipbuf::fill_async(ints.subspan(2, 2), 0, other));
  CHECK_REFUSED(hazard_error, "the exchange at", hipbuf::fill_async(ints.first(1), 0, other));
  hipbuf::fill_async(ints.subspan(1, 1), 0, s);
  CHECK_REFUSED(hazard_error, "race on", ring.run(other, ints));
  hipbuf::device_buffer<int> unwritten(6);
  CHECK_REFUSED(hazard_error, "unwritten", ring.run(s, unwritten));
}

}  // namespace mistakes_test
