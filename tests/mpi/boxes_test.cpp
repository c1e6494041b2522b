// The planner against a loop over cells. It makes no MPI call.
#include "mpi/tilings.hpp"
#include "support/testing.hpp"

namespace boxes_test {

using namespace hipbuf::detail::messaging;
using testing::cells_of;
using testing::place_in;
using numbers = std::vector<std::int64_t>;

tiling tiling_of(const std::vector<region>& boxes) {
  tiling all(boxes[0].axes, static_cast<int>(boxes.size()));
  for (int rank = 0; rank < all.ranks(); ++rank) all.set(rank, boxes[static_cast<std::size_t>(rank)]);
  return all;
}

// Follows the routes of all ranks, and gives for each cell of a rank's array the place in `whole` that it got, or -1.
numbers received_by(int rank, const std::vector<routes>& all, const std::vector<region>& sources, const region& target,
                    const region& whole) {
  numbers got(static_cast<std::size_t>(target.size()), -1);
  for (std::size_t peer = 0; peer < all.size(); ++peer) {
    numbers message, places;
    for (const piece& p : all[peer].sends) {
      for (per_axis cell : p.peer == rank ? cells_of(p.cells) : std::vector<per_axis>()) {
        for (std::size_t i = 0; i < whole.axes; ++i) cell[i] += sources[peer].first[i];
        message.push_back(place_in(whole, cell));
      }
    }
    for (const piece& p : all[static_cast<std::size_t>(rank)].receives) {
      for (const per_axis& cell : p.peer == static_cast<int>(peer) ? cells_of(p.cells) : std::vector<per_axis>())
        places.push_back(place_in(target.within(target), cell));
    }
    REQUIRE(message.size() == places.size());
    for (std::size_t i = 0; i < places.size(); ++i) {
      std::int64_t& cell = got.at(static_cast<std::size_t>(places[i]));
      cell = cell == -1 ? message[i] : -2;  // nothing comes twice
    }
  }
  return got;
}

TEST_CASE("routes bring every ghost cell and every redistributed cell its value, once") {
  for (std::size_t seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    testing::dice roll(seed);
    const std::size_t axes = 1 + seed % 5, ranks = 1 + roll.below(axes < 4 ? 12 : 5);
    const region whole = testing::random_box(roll, axes, axes < 4 ? 7 : 3);
    const std::vector<region> boxes = testing::random_tiling(roll, whole, ranks),
                              others = testing::random_tiling(roll, whole, ranks);
    const ghost_layers layers = testing::random_layers(roll, axes, axes < 3 ? 9 : axes == 3 ? 3 : 1);
    const tiling before = tiling_of(boxes), after = tiling_of(others);
    REQUIRE(before.whole() == whole);
    before.require_no_hole("boxes", {});

    std::vector<routes> halos, moves;
    std::vector<region> arrays;
    for (int rank = 0; rank < before.ranks(); ++rank) {
      before.require_apart(rank, "boxes", {});
      halos.push_back(halo_routes(before, rank, layers, {}));
      moves.push_back(redistribution_routes(before, after, rank));
      arrays.push_back(before[rank].widened(layers.width));
    }
    for (int rank = 0; rank < before.ranks(); ++rank) {
      const region& array = arrays[static_cast<std::size_t>(rank)];
      numbers ghosts, moved;
      for (const per_axis& cell : cells_of(array))
        ghosts.push_back(testing::mirrored(cell, before[rank], whole, layers));
      for (const per_axis& cell : cells_of(after[rank])) moved.push_back(place_in(whole, cell));
      REQUIRE(received_by(rank, halos, arrays, array, whole) == ghosts);
      REQUIRE(received_by(rank, moves, boxes, after[rank], whole) == moved);
    }
  }
}

TEST_CASE("an overlap is found even where a hole of its size hides it from a count") {
  const tiling all = tiling_of({{1, {0}, {4}}, {1, {3}, {2}}, {1, {6}, {2}}});
  CHECK_REFUSED(hipbuf::bounds_error, "ranks 1 and 0 overlap: both have the cells (3..3)",
                all.require_apart(1, "boxes", {}));
  CHECK_NOTHROW(all.require_apart(2, "boxes", {}));
}

TEST_CASE("sizes that no machine could hold are refused") {
  constexpr std::int64_t huge = std::int64_t{1} << 40;
  CHECK_REFUSED(hipbuf::bounds_error, "too many cells",
                tiling_of({{2, {}, {huge, huge}}}).require_no_hole("boxes", {}));
  CHECK_REFUSED(hipbuf::bounds_error, "so wide", halo_routes(tiling_of({{1, {}, {1}}}), 0, {{huge}, {true}}, {}));
  CHECK_REFUSED(hipbuf::bounds_error, "cannot have -1 cells", region{1, {}, {-1}}.require_sound({}));
}

}  // namespace boxes_test
