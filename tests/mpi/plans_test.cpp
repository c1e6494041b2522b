// What halos, redistributions and exchanges deliver.
#include <complex>

#include "mpi/world.hpp"

namespace plans_test {

using namespace testing;
using hipbuf::device_buffer;

/// An array of a box in some memory, with its axes in a random order there.
template <class Storage>
class field {
 public:
  using T = typename Storage::value_type;

  /// `value` is given each cell. `more` goes to the storage's constructor.
  template <class Value, class... More>
  field(const region& box, dice& roll, Value value, const More&... more)
      : box_(box), storage_(static_cast<std::size_t>(box.size()), more...) {
    roll.shuffle(order_);
    const std::vector<T> all = values(value);
    hipbuf::copy(shaped(all), view());
  }

  auto view() {
    const auto place = [&](std::size_t axis) { return std::find(order_.begin(), order_.end(), axis) - order_.begin(); };
    return hipbuf::view(storage_, box_.extents[order_[0]], box_.extents[order_[1]], box_.extents[order_[2]])
        .permute(place(0), place(1), place(2));
  }

  template <class Value>
  bool holds(const hipbuf::stream& s, Value value) {
    std::vector<T> found(storage_.size());
    hipbuf::copy(view(), shaped(found), s);
    return found == values(value);
  }

 private:
  template <class Value>
  [[nodiscard]] std::vector<T> values(Value value) const {
    std::vector<T> all;
    for (const per_axis& cell : cells_of(box_)) {
      if constexpr (requires { T::numbered(0); }) {
        all.push_back(T::numbered(static_cast<std::size_t>(value(cell) + 1)));
      } else {
        all.push_back(static_cast<T>(static_cast<short>(value(cell))));
      }
    }
    return all;
  }

  auto shaped(auto& all) const { return hipbuf::view(all, box_.extents[0], box_.extents[1], box_.extents[2]); }

  region box_;
  std::array<std::size_t, 3> order_{0, 1, 2};
  Storage storage_;
};

/// All ranks roll the same boxes, and their own orders of axes.
struct random_domain {
  explicit random_domain(std::size_t seed)
      : common(seed + 100 * static_cast<std::size_t>(w.ranks)), own(seed + 1000 * static_cast<std::size_t>(w.rank)) {}

  [[nodiscard]] mpi::halo<3> make_halo() const {
    return {MPI_COMM_WORLD,
            box_of(mine),
            {.width = {layers.width[0], layers.width[1], layers.width[2]},
             .periodic = {layers.periodic[0], layers.periodic[1], layers.periodic[2]},
             .corners = layers.corners}};
  }

  const world& w = world::get();
  dice common, own;
  region whole = random_box(common, 3, 9);
  std::vector<region> boxes = random_tiling(common, whole, static_cast<std::size_t>(w.ranks));
  ghost_layers layers = random_layers(common, 3, 3);
  region mine = boxes[static_cast<std::size_t>(w.rank)];
  region array = mine.widened(layers.width);
};

/// One rank has the fewest transports and the cheapest plans, and so more seeds.
std::size_t seeds() { return world::get().ranks == 1 ? sized(8, 2) : world::get().ranks < 4 ? sized(2, 1) : 1; }

// This comes first: once an MPI has been given device memory, CUDA may refuse a mapping.
TEST_CASE("by default the ranks of a node map each other's memory, and others go through MPI") {
  const world& w = world::get();
  SKIP_IF(slow_device, "the emulator cannot share memory");
  const scoped_variable setting("HIPBUF_MPI", nullptr);
  CHECK(make_ring().transport() == (w.ranks == 1 ? "none" : "mapped"));
  if (w.ranks < 3) return;
  const std::string far = hipbuf::detail::messaging::mpi_takes_device_memory() ? "device" : "pinned";
  watch.ranks_on_a_node = 2;
  mpi::halo<1> ring = make_ring();
  watch.ranks_on_a_node = 0;
  CHECK(ring.transport() == (w.is_last() && w.rank % 2 == 0 ? far : "mapped," + far));
  check_ring(ring);
}

TEST_CASE("a halo fills the ghost cells of fields of any types, memory and order") {
  on_each_transport([](std::size_t route) {
    for (std::size_t seed = 0; seed < seeds(); ++seed) {
      random_domain d(10 * seed + route);
      const auto before = [&](const per_axis& cell) {
        return place_in(d.mine, cell) < 0 ? -1 : place_in(d.whole, cell);
      };
      const auto after = [&](const per_axis& cell) {
        return std::max(before(cell), mirrored(cell, d.mine, d.whole, d.layers));
      };
      const hipbuf::stream s = non_blocking(), other = non_blocking();
      field<device_buffer<double>> plain(d.array, d.own, before);
      field<device_buffer<blob<3>>> pooled(d.array, d.own, before, other);
      field<hipbuf::pinned_buffer<short>> pinned(d.array, d.own, before);
      field<std::vector<short>> pageable(d.array, d.own, before);
      field<hipbuf::managed_buffer<double>> managed(d.array, d.own, before);

      mpi::halo<3> halo = d.make_halo();
      halo.run(s, pageable.view());
      halo.start(s, std::vector{plain.view(), managed.view()}, pooled.view(), pinned.view());
      halo.finish(other);
      CHECK(plain.holds(other, after));
      CHECK(pooled.holds(other, after));
      CHECK(pinned.holds(other, after));
      CHECK(pageable.holds(other, after));
      CHECK(managed.holds(other, after));
    }
  });
}

TEST_CASE("a halo's sum adds each ghost cell to the cell that it mirrors") {
  on_each_transport([](std::size_t route) {
    for (std::size_t seed = 0; seed < seeds(); ++seed) {
      random_domain d(10 * seed + route + 5);
      const auto term = [](const region& box, const per_axis& cell) {
        return (box.first[0] + cell[0] + 2 * cell[1] - cell[2]) % 7;
      };
      std::vector<std::int64_t> sums(static_cast<std::size_t>(d.whole.size()));
      for (const region& box : d.boxes) {
        for (const per_axis& cell : cells_of(box.widened(d.layers.width))) {
          const std::int64_t place = mirrored(cell, box, d.whole, d.layers);
          if (place >= 0) sums[static_cast<std::size_t>(place)] += term(box, cell);
        }
      }
      const auto before = [&](const per_axis& cell) { return term(d.mine, cell); };
      const auto after = [&](const per_axis& cell) {
        return before(cell) +
               (place_in(d.mine, cell) < 0 ? 0 : sums[static_cast<std::size_t>(place_in(d.whole, cell))]);
      };
      const hipbuf::stream s;
      field<device_buffer<double>> reals(d.array, d.own, before);
      field<device_buffer<std::complex<float>>> complex(d.array, d.own, before, s);
      field<hipbuf::pinned_buffer<short>> pinned(d.array, d.own, before);
      field<std::vector<short>> pageable(d.array, d.own, before);

      mpi::halo<3> halo = d.make_halo();
      halo.sum(s, reals.view(), complex.view(), pinned.view());
      halo.sum(s, pageable.view());
      CHECK(reals.holds(s, after));
      CHECK(complex.holds(s, after));
      CHECK(pinned.holds(s, after));
      CHECK(pageable.holds(s, after));
    }
  });
}

TEST_CASE("a sum has the same bits on every transport") {
  const world& w = world::get();
  std::vector<float> terms(125), first;
  for (std::size_t i = 0; i < terms.size(); ++i)
    terms[i] = 1.0F / static_cast<float>(1 + i * i % 37 + static_cast<std::size_t>(w.rank));
  on_each_transport([&](std::size_t) {
    const hipbuf::stream s;
    auto charge = hipbuf::to_device(terms);
    mpi::halo<3>(MPI_COMM_WORLD, {{w.rank, 0, 0}, {1, 1, 1}}, {.width = 2, .periodic = {true, true, true}})
        .sum(s, charge.view(5, 5, 5));
    if (first.empty()) first = charge.to_host(s);
    CHECK(first != terms);
    CHECK(charge.to_host(s) == first);
  });
}

TEST_CASE("a redistribution moves pairs of arrays to other boxes") {
  on_each_transport([](std::size_t route) {
    for (std::size_t seed = 0; seed < seeds(); ++seed) {
      random_domain d(10 * seed + route + 200);
      const region later = random_tiling(d.common, d.whole, d.boxes.size())[static_cast<std::size_t>(d.w.rank)];
      const auto value = [&](const per_axis& cell) { return place_in(d.whole, cell); };
      const auto none = [](const per_axis&) { return -1; };
      const hipbuf::stream s = non_blocking();
      field<device_buffer<double>> from(d.mine, d.own, value), to(later, d.own, none, s);
      field<std::vector<short>> pageable(d.mine, d.own, value);
      field<hipbuf::pinned_buffer<short>> pinned(later, d.own, none);

      mpi::redistribution<3> plan(MPI_COMM_WORLD, box_of(d.mine), box_of(later));
      plan.start(s, from.view(), to.view(), pageable.view(), pinned.view());
      hipbuf::fill_async(from.view(), -2.0, s);
      plan.finish(s);
      CHECK(to.holds(s, value));
      CHECK(pinned.holds(s, value));
    }
  });
}

TEST_CASE("an exchange matches sections in order, between any ranks") {
  const world& w = world::get();
  on_each_transport([&](std::size_t) {
    const hipbuf::stream s;
    device_buffer<int> matrix(30 * 30), column(30), rows(60), gathered(static_cast<std::size_t>(w.ranks)), none;
    const auto all = matrix.view(30, 30);
    mpi::exchange x(MPI_COMM_WORLD);
    x.send(all.slice(hipbuf::whole, 3), w.next()).send(all.slice(hipbuf::range{1, 3}, hipbuf::whole), w.next());
    x.receive(column.view(30, 1), w.previous()).receive(rows.view(2, 30), w.previous());
    x.send(matrix.first(1), 0).send(matrix, MPI_PROC_NULL).receive(none, 0);
    for (int rank = 0; rank < w.ranks && w.rank == 0; ++rank) x.receive(gathered.subspan(rank, 1), rank);
    for (int step = 0; step < 3; ++step) {
      hipbuf::copy(counting(900, 1000 * w.rank + step), matrix, s);
      x.run(s);
      const int base = 1000 * w.previous() + step;
      CHECK(column.to_host(s)[29] == base + 29 * 30 + 3);
      CHECK(rows.to_host(s) == counting(60, base + 30));
      if (w.rank == 0) CHECK(gathered.to_host(s).back() == 1000 * (w.ranks - 1) + step);
    }
    CHECK_REFUSED(hipbuf::usage_error, "once it has been started", x.send(matrix, 0));
  });
}

__global__ void advance(hipbuf::device_span<int> now, hipbuf::device_span<int> next) {
  next[1 + threadIdx.x] = now[1 + threadIdx.x] + 100;
}

TEST_CASE("steps follow each other with no wait, over swapped buffers and a pool's temporaries") {
  const world& w = world::get();
  on_each_transport([&](std::size_t) {
    const hipbuf::stream s = non_blocking();
    mpi::halo<1> ring = make_ring();
    device_buffer<int> now(6), next(6), ghosts(8);
    hipbuf::fill(now, w.rank);
    std::vector<int> expected;
    for (int step = 0; step < 8; ++step) {
      device_buffer<int> temporary(6, s);
      hipbuf::fill_async(temporary, -w.rank - step, s);
      ring.start(s, now, temporary);
      hipbuf::launch(advance, {1, 4}, s, now, next);
      ring.finish(s);
      hipbuf::copy_async((step % 3 == 0 ? temporary : now).first(1), ghosts.subspan(step, 1), s);
      expected.push_back(step % 3 == 0 ? -w.previous() - step : w.previous() + 100 * step);
      std::swap(now, next);
    }
    CHECK(ghosts.to_host(s) == expected);
  });
}

TEST_CASE("a plan goes on when the stream of its last step has gone, or is being captured") {
  const world& w = world::get();
  mpi::halo<1> ring = make_ring();
  auto line = hipbuf::to_device(std::vector(6, w.rank));
  const hipbuf::stream captured = non_blocking(), s = non_blocking();
  {
    const foreign_stream raw;
    ring.run(raw.ref(), line);
    raw.ref().synchronize();
  }
  ring.run(captured, line);
  (void)hipbuf::capture(captured, [&] { CHECK_NOTHROW(ring.run(s, line)); });
  CHECK(line.to_host(s).back() == w.next());
}

TEST_CASE("other calls of MPI, and other plans, may come between start and finish") {
  on_each_transport([](std::size_t) {
    mpi::halo<1> outer = make_ring(), inner = make_ring();
    check_ring(outer, 10, [&] { check_ring(inner, 20, [] { MPI_Barrier(MPI_COMM_WORLD); }); });
  });
}

TEST_CASE("a peer gets one message, however many fields") {
  const world& w = world::get();
  const scoped_variable setting("HIPBUF_MPI", " Pinned\r");
  const hipbuf::stream s;
  mpi::halo<1> ring = make_ring();
  std::vector<device_buffer<int>> fields(5);
  for (device_buffer<int>& each : fields) each = hipbuf::to_device(counting(6));
  const int before = watch.data_messages;
  ring.run(s, fields);
  CHECK(watch.data_messages - before == std::min(w.ranks - 1, 2));
  CHECK(fields[4].to_host(s) == std::vector{4, 1, 2, 3, 4, 1});
  CHECK(ring.transport() == (w.ranks == 1 ? "none" : "pinned"));
}

TEST_CASE("long messages arrive whole with the usual chunks") {
  const world& w = world::get();
  SKIP_IF(slow_device, "the emulator has a fault in large downloads");
  constexpr std::size_t n = 1'200'000;
  const scoped_variable setting("HIPBUF_MPI", "pinned");
  const hipbuf::stream s;
  const auto mine = hipbuf::to_device(counting(n, w.rank));
  device_buffer<int> own(n), theirs(n);
  mpi::exchange x(MPI_COMM_WORLD);
  x.send(mine, w.rank).receive(own, w.rank).send(mine, w.next()).receive(theirs, w.previous()).run(s);
  CHECK((own.to_host(s) == counting(n, w.rank)));
  CHECK((theirs.to_host(s) == counting(n, w.previous())));
}

TEST_CASE("a message may be longer than MPI can count") {
  const world& w = world::get();
  SKIP_IF(w.ranks != 2 || hipbuf::platform() == "simulator" || slow_device, "it is for two ranks on a GPU");
  constexpr std::size_t n = (std::size_t{1} << 31U) / sizeof(int) + 1000;
  const hipbuf::stream s;
  device_buffer<int> values(n);
  for (const char* const way : {"", "pinned", w.takes_device_memory ? "device" : ""}) {
    const scoped_variable setting("HIPBUF_MPI", way);
    hipbuf::fill_async(values, w.rank == 0 ? 5 : -1, s);
    if (w.rank == 0) hipbuf::copy(counting(2000), values.last(2000), s);
    mpi::exchange x(MPI_COMM_WORLD);
    (w.rank == 0 ? x.send(values, 1) : x.receive(values, 0)).run(s);
    CHECK(values.last(2000).to_host(s) == counting(2000));
    CHECK(values.subspan(n / 2, 2000).to_host(s) == std::vector(2000, 5));
  }
}

}  // namespace plans_test
