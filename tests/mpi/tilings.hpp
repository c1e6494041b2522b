// Random boxes that tile a box, and loops over their cells.
#pragma once

#include <hipbuf/detail/mpi/boxes.hpp>

#include "support/layouts.hpp"

namespace testing {

using hipbuf::detail::messaging::ghost_layers;
using hipbuf::detail::messaging::per_axis;
using hipbuf::detail::messaging::region;

inline std::int64_t between(dice& roll, std::int64_t least, std::int64_t most) {
  return least + static_cast<std::int64_t>(roll.below(static_cast<std::size_t>(most - least + 1)));
}

inline region random_box(dice& roll, std::size_t axes, std::int64_t longest) {
  region box{axes};
  for (std::size_t i = 0; i < axes; ++i) {
    box.first[i] = between(roll, -3, 3);
    box.extents[i] = between(roll, 1, longest);
  }
  return box;
}

/// Cuts boxes in two until there are enough. Some cuts leave an empty one.
inline std::vector<region> random_tiling(dice& roll, const region& whole, std::size_t count) {
  std::vector<region> boxes{whole};
  while (boxes.size() < count) {
    region& low = boxes[roll.below(boxes.size())];
    region high = low;
    const std::size_t axis = roll.below(whole.axes);
    const std::int64_t n = low.extents[axis];
    low.extents[axis] = n < 2 || roll.one_in(8) ? n : between(roll, 1, n - 1);
    high.first[axis] = low.end(axis);
    high.extents[axis] = n - low.extents[axis];
    boxes.push_back(high);
  }
  roll.shuffle(boxes);
  return boxes;
}

inline ghost_layers random_layers(dice& roll, std::size_t axes, std::int64_t widest) {
  ghost_layers layers{.corners = !roll.one_in(3)};
  for (std::size_t i = 0; i < axes; ++i) {
    layers.width[i] = between(roll, 0, widest);
    layers.periodic[i] = !roll.one_in(3);
  }
  return layers;
}

/// The cells of a box in row-major order.
inline std::vector<per_axis> cells_of(const region& box) {
  std::vector<per_axis> cells(static_cast<std::size_t>(box.size()));
  for (std::size_t n = 0; n < cells.size(); ++n) {
    auto rest = static_cast<std::int64_t>(n);
    for (std::size_t i = box.axes; i-- != 0; rest /= box.extents[i]) cells[n][i] = box.first[i] + rest % box.extents[i];
  }
  return cells;
}

/// The place of a cell in that order, or -1 if it is outside.
inline std::int64_t place_in(const region& box, const per_axis& cell) {
  std::int64_t place = 0;
  for (std::size_t i = 0; i < box.axes; ++i) {
    if (cell[i] < box.first[i] || cell[i] >= box.end(i)) return -1;
    place = place * box.extents[i] + cell[i] - box.first[i];
  }
  return place;
}

/// The place in `whole` of the cell that a ghost cell of `box` mirrors, or -1 if a halo leaves it alone.
inline std::int64_t mirrored(per_axis cell, const region& box, const region& whole, const ghost_layers& layers) {
  int outside = 0;
  for (std::size_t i = 0; i < box.axes; ++i) {
    outside += cell[i] < box.first[i] || cell[i] >= box.end(i) ? 1 : 0;
    while (layers.periodic[i] && cell[i] < whole.first[i]) cell[i] += whole.extents[i];
    while (layers.periodic[i] && cell[i] >= whole.end(i)) cell[i] -= whole.extents[i];
  }
  return box.empty() || outside == 0 || (outside > 1 && !layers.corners) ? -1 : place_in(whole, cell);
}

}  // namespace testing
