// Halos and pencil transposes on four ranks, on each transport, beside the same by hand. Those that give MPI device
// memory run where MPI says that it takes it, or HIPBUF_MPI=device vouches for that.
#include <malloc.h>

#include <cmath>
#include <hipbuf/interop/mpi.hpp>
#include <list>

#include "by_hand.hpp"

namespace {

namespace mpi = hipbuf::mpi;
namespace messaging = hipbuf::detail::messaging;
using by_hand::memory;
using cube = hipbuf::device_view<double, 3>;

bool gpu_aware = false;
const bool simulated = hipbuf::platform() == "simulator";

struct numbering {
  std::int64_t first[3];
  std::int64_t whole[3];
  double base;
};

/// Numbers the cells by their places in a periodic domain or, with `wrong`, counts those that have another value.
__global__ void number_cells(cube cells, numbering by, unsigned* wrong) {
  for (const std::size_t i : hipbuf::grid_stride(cells.size())) {
    const std::size_t at[] = {i / cells.extent(2) / cells.extent(1), i / cells.extent(2) % cells.extent(1),
                              i % cells.extent(2)};
    std::int64_t place = 0;
    for (int a = 0; a < 3; ++a)
      place = place * by.whole[a] + (by.first[a] + static_cast<std::int64_t>(at[a]) + by.whole[a]) % by.whole[a];
    double& cell = cells(at[0], at[1], at[2]);
    const double value = by.base + static_cast<double>(place);
    if (wrong == nullptr) cell = value;
    if (wrong != nullptr && cell != value) atomicAdd(wrong, 1U);
  }
}

void set_cells(cube cells, numbering by, const hipbuf::stream& s, unsigned* wrong = nullptr) {
  hipbuf::launch(number_cells, hipbuf::cover_capped(cells.size()), s, cells, by, wrong);
}

bool are_right(cube cells, numbering by, const hipbuf::stream& s) {
  auto wrong = hipbuf::to_device(std::vector{0U});
  set_cells(cells, by, s, wrong.data());
  return wrong.to_host(s)[0] == 0;
}

using ways = std::vector<std::pair<std::string, std::function<void()>>>;

/// Adds a plan on each transport. The first has the default settings.
template <class Make, class Run>
void add_plans(ways& all, Make make, Run run) {
  for (const std::string setting : {"", "pinned", "device"}) {
    if (setting == "device" && !gpu_aware) continue;
    setenv("HIPBUF_MPI", setting.c_str(), 1);
    const auto plan = std::make_shared<decltype(make())>(make());
    all.emplace_back(setting.empty() ? "default" : setting, [=] { run(*plan); });
  }
}

template <class Peer, class... Arguments>
void add_by_hand(ways& all, const std::string& suffix, const hipbuf::stream& s, Arguments... arguments) {
  const std::pair<memory, std::string> kinds[] = {
      {memory::pinned, "hand_pinned"}, {memory::pinned_copy, "hand_pinned_copy"}, {memory::device, "hand_device"}};
  for (const auto& [where, name] : kinds) {
    if (where == memory::device && !gpu_aware) continue;
    all.emplace_back(name + suffix,
                     [peer = std::make_shared<Peer>(where, arguments...), &s] { peer->run(s.native()); });
  }
}

/// Checks each way, races them, and judges them against the best by hand.
std::map<std::string, double> race(harness::trial& t, const ways& all, int repeats, const hipbuf::stream& s,
                                   bool is_large, const std::function<void()>& reset,
                                   const std::function<bool()>& is_right) {
  std::vector<harness::contender> contenders;
  for (const auto& [name, step] : all) {
    reset();
    step();
    t.verify(is_right());
    contenders.push_back(harness::on_all_ranks(name, name.find("pinned") != std::string::npos && is_large ? 3 : repeats,
                                               step, [&s] { s.synchronize(); }));
  }
  // No pipeline can take less than the messages alone. The last of these ways has the fewest.
  const auto last =
      std::ranges::find_if(all.rbegin(), all.rend(), [](auto& w) { return w.first.starts_with("hand_pinned_copy"); });
  contenders.push_back({"mpi_alone", [&] {
                          return MPI_Barrier(MPI_COMM_WORLD), last->second(), s.synchronize(), by_hand::time_in_mpi;
                        }});
  auto time = t.race(contenders);
  for (const char* const kind : {"hand", "hand_pinned", "hand_device"}) {
    double best = HUGE_VAL;
    for (const auto& [name, step] : all) best = name.starts_with(kind) ? std::min(best, time[name]) : best;
    time[std::string("best_") + kind] = best;
  }
  // MPI's own copy takes four fifths of the time by hand, and no overlap saves that.
  if (is_large) t.at_least("pinned, speed-up", time["best_hand_pinned"] / time["pinned"], 1.05);
  if (gpu_aware) t.at_most("device, of the time by hand", time["device"] / time["best_hand_device"], 1.05);
  return time;
}

void race_halos(harness::trial& t, std::int64_t n) {
  constexpr std::int64_t width = 2;
  const std::int64_t rank = harness::this_job().rank, side = n + 2 * width;
  const mpi::box<3> mine{{0, rank / 2 * n, rank % 2 * n}, {n, n, n}};
  const auto numbers = [&](std::size_t field, std::int64_t margin) {
    return numbering{{-margin, mine.first[1] - margin, mine.first[2] - margin},
                     {n, 2 * n, 2 * n},
                     0.125 * static_cast<double>(field)};
  };
  const hipbuf::stream s;
  std::list<hipbuf::device_buffer<double>> owners;
  std::vector<cube> fields;
  std::vector<double*> pointers;
  for (int i = 0; i < 5; ++i) {
    fields.push_back(owners.emplace_back(side * side * side).view(side, side, side));
    pointers.push_back(fields.back().data());
  }

  ways all;
  add_plans(
      all, [&] { return mpi::halo<3>(MPI_COMM_WORLD, mine, {.width = width, .periodic = {true, true, true}}); },
      [&](mpi::halo<3>& halo) { halo.run(s, fields); });
  add_by_hand<by_hand::halo>(all, "", s, pointers, static_cast<unsigned>(n), unsigned{width}, std::array{1, 2, 2});
  const auto reset = [&] {
    const hipbuf::range own{width, n + width};
    for (std::size_t i = 0; i < fields.size(); ++i) {
      hipbuf::fill_async(fields[i], -1.0, s);
      set_cells(fields[i].slice(own, own, own), numbers(i, 0), s);
    }
  };
  const auto is_right = [&] {
    bool right = true;
    for (std::size_t i = 0; i < fields.size(); ++i) right = right && are_right(fields[i], numbers(i, width), s);
    return right;
  };
  auto time = race(t, all, 20, s, n >= 256, reset, is_right);
  t.at_least("default, speed-up", time["best_hand"] / time["default"], n >= 128 ? 1.3 : 1);
}

/// `peers` ranks share each plane of z.
void race_pencils(harness::trial& t, std::int64_t n, int peers) {
  const int rank = harness::this_job().rank;
  const std::int64_t planes = n * peers / 4, part = n / peers;
  const mpi::box<3> before{{rank / peers * planes, rank % peers * part, 0}, {planes, part, n}};
  const mpi::box<3> after{{before.first[0], 0, before.first[1]}, {planes, n, part}};
  const auto numbers = [&](const mpi::box<3>& b) {
    return numbering{{b.first[0], b.first[1], b.first[2]}, {n, n, n}, 0};
  };
  const hipbuf::stream s;
  hipbuf::device_buffer<double> x_pencil(planes * part * n), y_pencil(x_pencil.size());
  const cube from = x_pencil.view(planes, part, n), to = y_pencil.view(planes, part, n).permute(0, 2, 1);
  set_cells(from, numbers(before), s);
  MPI_Comm row = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank / peers, rank, &row);

  ways all;
  add_plans(
      all, [&] { return mpi::redistribution<3>(MPI_COMM_WORLD, before, after); },
      [&](mpi::redistribution<3>& plan) { plan.run(s, from, to); });
  for (const bool all_to_all : {true, false}) {
    add_by_hand<by_hand::transpose>(all, all_to_all ? "_alltoall" : "_isend", s, all_to_all, row, from.data(),
                                    to.data(), static_cast<unsigned>(n), static_cast<unsigned>(planes));
  }
  auto time = race(
      t, all, 10, s, true, [&] { hipbuf::fill_async(y_pencil, -1.0, s); },
      [&] { return are_right(to, numbers(after), s); });
  if (gpu_aware) t.at_least("default, speed-up over MPI_Alltoall", time["hand_device_alltoall"] / time["default"], 1.5);
  MPI_Comm_free(&row);
}

/// All that one rank works out for a halo and a transpose among that many boxes, and the most memory that it holds.
void plan_among(int ranks, double& bytes) {
  const auto heap = [] { return static_cast<double>(mallinfo2().uordblks + mallinfo2().hblkhd); };
  const double before = heap();
  messaging::tiling cubes(3, ranks), slabs(3, ranks);
  const std::int64_t layers = ranks / 100;
  for (int r = 0; r < ranks; ++r) {
    const std::int64_t z = r / 100, y = r / 10 % 10, x = r % 10;
    cubes.set(r, {3, {100 * z, 100 * y, 100 * x}, {100, 100, 100}});
    slabs.set(r, {3, {z + layers * (r % 100), 0, 0}, {1, 1000, 1000}});
  }
  for (const messaging::tiling* const boxes : {&cubes, &slabs}) {
    boxes->require_apart(ranks / 2, "boxes", {});
    boxes->require_no_hole("boxes", {});
  }
  const auto halo = halo_routes(cubes, ranks / 2, {{2, 2, 2}, {true, true, true}}, {});
  const auto moves = redistribution_routes(cubes, slabs, ranks / 2);
  bytes = halo.sends.size() == 26 && moves.sends.size() == 100 ? heap() - before : 0;
}

void race_planning(harness::trial& t) {
  std::map<std::string, double> bytes;
  std::vector<harness::contender> sizes;
  for (const int n : {1'000, 10'000, 100'000}) {
    sizes.push_back(
        {std::to_string(n), [&, n] { return harness::seconds(1, [&] { plan_among(n, bytes[std::to_string(n)]); }); }});
  }
  auto time = t.race(sizes);
  const double n_log_n = 100.0 * 5 / 3;
  for (const auto& [n, held] : bytes) {
    t.figure("bytes_" + n, held);
    t.verify(held != 0);
  }
  t.at_most("growth of time", time["100000"] / time["1000"], n_log_n);
  t.at_most("growth of memory", bytes["100000"] / bytes["1000"], n_log_n);
  t.at_most("seconds", time["100000"], 1);
}

}  // namespace

void harness::add_benchmarks() {
  if (this_job().ranks != 4) throw std::runtime_error("mpi_benchmark needs four ranks");
  gpu_aware = simulated || messaging::mpi_takes_device_memory() ||
              messaging::read_transport_settings({}).names(messaging::way::device);
  for (const int n : simulated ? std::vector{4} : std::vector{32, 128, 256})
    add("halo/" + std::to_string(n), 7, [n](trial& t) { race_halos(t, n); });
  for (const int n : simulated ? std::vector{8} : std::vector{256, 512}) {
    for (const int peers : {4, 2})
      add("pencils/" + std::to_string(n) + "/among_" + std::to_string(peers), 5,
          [=](trial& t) { race_pencils(t, n, peers); });
  }
  add("planning", 7, race_planning);
}
