// MPI for the tests. They check with CHECK alone, since a rank that left a case early would leave the others waiting.
#pragma once

#include <cstdlib>
#include <hipbuf/interop/mpi.hpp>

#include "mpi/tilings.hpp"
#include "support/testing.hpp"

namespace testing {

namespace mpi = hipbuf::mpi;

/// What world.cpp sees through MPI's profiling interface, and has it pretend.
struct mpi_watch {
  int ranks_on_a_node = 0;  ///< 0 for the truth.
  int communicators = 0;    ///< Duplicates that have not been freed.
  int data_messages = 0;
};
inline mpi_watch watch;

/// The first call starts MPI, and the end of the program ends it.
struct world {
  static const world& get();

  int rank = 0;
  int ranks = 0;
  /// A run with HIPBUF_MPI=device vouches for its MPI.
  bool takes_device_memory = false;

  [[nodiscard]] int next() const noexcept { return (rank + 1) % ranks; }
  [[nodiscard]] int previous() const noexcept { return (rank + ranks - 1) % ranks; }
  [[nodiscard]] bool is_last() const noexcept { return rank == ranks - 1; }
};

/// A way for messages to travel.
struct route {
  const char* setting;
  const char* chunk;
  int ranks_on_a_node;
};

/// Runs `body` with the plans that it makes on each transport, and on mixtures as between nodes. The tiny chunks cut
/// messages into many rounds and stages.
template <class Body>
void on_each_transport(Body body) {
  const world& w = world::get();
  std::vector<route> all{{"", nullptr, 0}};
  if (w.ranks > 1) all.insert(all.end(), {{"pinned", nullptr, 0}, {"pinned", "40", 0}});
  if (w.ranks > 2) all.push_back({"mapped,pinned", "100", 2});
  if (w.ranks > 1 && w.takes_device_memory) all.push_back({"device", "24", 0});
  if (w.ranks > 2 && w.takes_device_memory) all.push_back({"mapped,device", nullptr, 2});
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (slow_device && w.ranks > 1 && std::string_view(all[i].setting) != "pinned") continue;  // it cannot share memory
    CAPTURE(w.rank, all[i].setting, i);
    const scoped_variable setting("HIPBUF_MPI", all[i].setting), chunk("HIPBUF_MPI_CHUNK", all[i].chunk);
    watch.ranks_on_a_node = all[i].ranks_on_a_node;
    body(i);
    watch.ranks_on_a_node = 0;
  }
}

inline mpi::box<3> box_of(const region& r) {
  return {{r.first[0], r.first[1], r.first[2]}, {r.extents[0], r.extents[1], r.extents[2]}};
}

/// A periodic line of four cells for each rank, with one ghost cell on each side.
inline mpi::halo<1> make_ring() {
  return {MPI_COMM_WORLD, {.first = 4 * world::get().rank, .extents = 4}, {.periodic = {true}}};
}

/// Runs a step of such a ring, or its start and then `between`, and checks it.
template <class Between = void (*)()>
void check_ring(mpi::halo<1>& ring, int base = 0, Between between = [] {}) {
  const world& w = world::get();
  const hipbuf::stream s;
  auto line = hipbuf::to_device(std::vector(6, base + w.rank));
  ring.start(s, line);
  between();
  ring.finish(s);
  const int mine = base + w.rank;
  CHECK(line.to_host(s) == std::vector{base + w.previous(), mine, mine, mine, mine, base + w.next()});
}

}  // namespace testing
