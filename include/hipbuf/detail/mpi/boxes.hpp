// Works out, from the boxes of all ranks, which cells one rank sends and receives. It makes no MPI or HIP call.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <hipbuf/detail/base/failure.hpp>
#include <hipbuf/detail/view/shape.hpp>
#include <string>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail::messaging {

using per_axis = std::array<std::int64_t, max_rank>;

/// No index, extent or width is larger, so that a few of them add up with no overflow.
inline constexpr std::int64_t max_coordinate = std::int64_t{1} << 59;

struct region {
  std::size_t axes = 0;
  per_axis first{};
  per_axis extents{};

  [[nodiscard]] std::int64_t end(std::size_t axis) const noexcept { return first[axis] + extents[axis]; }
  [[nodiscard]] bool empty() const noexcept { return std::count(extents.data(), extents.data() + axes, 0) != 0; }

  /// The number of cells, or -1 if that overflows.
  [[nodiscard]] std::int64_t size() const noexcept {
    std::int64_t cells = empty() ? 0 : 1;
    for (std::size_t i = 0; i < axes; ++i) {
      if (__builtin_mul_overflow(cells, extents[i], &cells)) return -1;
    }
    return cells;
  }

  [[nodiscard]] region common_with(const region& other) const noexcept {
    region r{axes};
    for (std::size_t i = 0; i < axes; ++i) {
      r.first[i] = std::max(first[i], other.first[i]);
      r.extents[i] = std::max<std::int64_t>(0, std::min(end(i), other.end(i)) - r.first[i]);
    }
    return r;
  }

  [[nodiscard]] region widened(const per_axis& width) const noexcept {
    region r = *this;
    for (std::size_t i = 0; i < axes; ++i) {
      r.first[i] -= width[i];
      r.extents[i] += 2 * width[i];
    }
    return r;
  }

  /// The same cells as indices into an array of `outer`.
  [[nodiscard]] region within(const region& outer) const noexcept {
    region r = *this;
    for (std::size_t i = 0; i < axes; ++i) r.first[i] -= outer.first[i];
    return r;
  }

  /// As in "(0..3, 4..7)", with both ends included.
  [[nodiscard]] std::string text() const {
    std::string all;
    for (std::size_t i = 0; i < axes; ++i)
      all += (i == 0 ? "" : ", ") + std::to_string(first[i]) + ".." + std::to_string(end(i) - 1);
    return "(" + all + ")";
  }

  void require_sound(call_site where) const {
    for (std::size_t i = 0; i < axes; ++i) {
      if (extents[i] >= 0 && extents[i] <= max_coordinate && first[i] >= -max_coordinate && first[i] <= max_coordinate)
        continue;
      fail<bounds_error>(where, "a box cannot have %lld cells from index %lld on", static_cast<long long>(extents[i]),
                         static_cast<long long>(first[i]));
    }
  }

  friend bool operator==(const region&, const region&) = default;
};

/// The box of each rank.
class tiling {
 public:
  tiling() = default;
  tiling(std::size_t axes, int ranks) : axes_(axes), ranks_(ranks), numbers_(place_of(ranks)) {}

  [[nodiscard]] int ranks() const noexcept { return ranks_; }
  /// For each rank, its first indices and then its extents.
  [[nodiscard]] std::int64_t* numbers() noexcept { return numbers_.data(); }

  void set(int rank, const region& box) noexcept {
    std::copy_n(box.extents.data(), axes_, std::copy_n(box.first.data(), axes_, &numbers_[place_of(rank)]));
  }

  [[nodiscard]] region operator[](int rank) const noexcept {
    region box{axes_};
    std::copy_n(&numbers_[place_of(rank)], axes_, box.first.data());
    std::copy_n(&numbers_[place_of(rank) + axes_], axes_, box.extents.data());
    return box;
  }

  /// The least box around all the cells.
  [[nodiscard]] region whole() const noexcept {
    region all{axes_};
    for (int rank = 0; rank < ranks_; ++rank) {
      const region box = (*this)[rank];
      if (box.empty()) continue;
      if (all.empty()) all = box;
      for (std::size_t i = 0; i < axes_; ++i) {
        const std::int64_t end = std::max(all.end(i), box.end(i));
        all.first[i] = std::min(all.first[i], box.first[i]);
        all.extents[i] = end - all.first[i];
      }
    }
    return all;
  }

  /// Each rank looks at its own box alone, which keeps its time linear. `noun` is what to call the boxes.
  void require_apart(int rank, const char* noun, call_site where) const {
    const region mine = (*this)[rank];
    for (int other = 0; other < ranks_; ++other) {
      const region common = mine.common_with((*this)[other]);
      if (other == rank || common.empty()) continue;
      fail<bounds_error>(where, "the %s of ranks %d and %d overlap: both have the cells %s", noun, rank, other,
                         common.text().c_str());
    }
  }

  /// For boxes that are all apart.
  void require_no_hole(const char* noun, call_site where) const {
    const region all = whole();
    if (all.size() < 0) fail<bounds_error>(where, "the %s span %s, which is too many cells", noun, all.text().c_str());
    long long missing = all.size();
    for (int rank = 0; rank < ranks_; ++rank) missing -= (*this)[rank].size();
    if (missing != 0) {
      fail<bounds_error>(where, "the %s leave a hole: no rank has %lld of the cells %s", noun, missing,
                         all.text().c_str());
    }
  }

 private:
  [[nodiscard]] std::size_t place_of(int rank) const noexcept { return 2 * axes_ * static_cast<std::size_t>(rank); }

  std::size_t axes_ = 0;
  int ranks_ = 0;
  std::vector<std::int64_t> numbers_;
};

struct piece {
  int peer;      ///< It may be the rank itself.
  region cells;  ///< As indices into the rank's own array.
};

/// By rising peer. The n-th piece that one rank sends to another is the n-th that that one receives from it.
struct routes {
  std::vector<piece> sends;
  std::vector<piece> receives;
};

inline routes redistribution_routes(const tiling& before, const tiling& after, int rank) {
  routes r;
  const region from = before[rank], to = after[rank];
  for (int peer = 0; peer < before.ranks(); ++peer) {
    if (const region out = from.common_with(after[peer]); !out.empty()) r.sends.push_back({peer, out.within(from)});
    if (const region in = to.common_with(before[peer]); !in.empty()) r.receives.push_back({peer, in.within(to)});
  }
  return r;
}

struct ghost_layers {
  per_axis width{};
  std::array<bool, max_rank> periodic{};
  bool corners = true;

  friend bool operator==(const ghost_layers&, const ghost_layers&) = default;
};

/// Calls `visit(ghosts, cells)` for each part of `target` that mirrors `source`, of which a periodic axis has an image
/// in every repeat of `whole`.
template <class Visit>
void each_image(const region& target, const region& source, const region& whole, const ghost_layers& layers,
                Visit visit) {
  const auto floor_of = [](std::int64_t a, std::int64_t b) { return a / b - (a % b < 0 ? 1 : 0); };
  if (target.empty()) return;
  per_axis lowest{}, highest{};
  for (std::size_t i = 0; i < whole.axes; ++i) {
    lowest[i] = floor_of(target.first[i] - source.end(i), whole.extents[i]) + 1;
    highest[i] = floor_of(target.end(i) - 1 - source.first[i], whole.extents[i]);
    if (!layers.periodic[i]) {
      lowest[i] = std::max<std::int64_t>(lowest[i], 0);
      highest[i] = std::min<std::int64_t>(highest[i], 0);
    }
    if (lowest[i] > highest[i]) return;
  }
  for (per_axis repeat = lowest;;) {
    region image = source;
    for (std::size_t i = 0; i < whole.axes; ++i) image.first[i] += repeat[i] * whole.extents[i];
    const region ghosts = target.common_with(image);
    region cells = ghosts;
    for (std::size_t i = 0; i < whole.axes; ++i) cells.first[i] -= repeat[i] * whole.extents[i];
    visit(ghosts, cells);
    std::size_t axis = whole.axes;
    for (; axis != 0 && repeat[axis - 1] == highest[axis - 1]; --axis) repeat[axis - 1] = lowest[axis - 1];
    if (axis == 0) return;
    ++repeat[axis - 1];
  }
}

/// The same for the ghost cells around `box`.
template <class Visit>
void each_mirror(const region& box, const region& source, const region& whole, const ghost_layers& layers,
                 Visit visit) {
  if (box.empty() || source.empty()) return;
  if (layers.corners) {
    return each_image(box.widened(layers.width), source, whole, layers, [&](const region& ghosts, const region& cells) {
      if (ghosts != box) visit(ghosts, cells);
    });
  }
  for (std::size_t i = 0; i < box.axes; ++i) {
    region face = box;
    face.extents[i] = layers.width[i];
    for (const std::int64_t first : {box.first[i] - layers.width[i], box.end(i)}) {
      face.first[i] = first;
      each_image(face, source, whole, layers, visit);
    }
  }
}

inline routes halo_routes(const tiling& boxes, int rank, const ghost_layers& layers, call_site where) {
  constexpr std::size_t most_pieces = std::size_t{1} << 18U;
  const region whole = boxes.whole(), mine = boxes[rank], array = mine.widened(layers.width);
  routes r;
  for (int peer = 0; peer < boxes.ranks(); ++peer) {
    const auto add = [&](std::vector<piece>& list, const region& cells) {
      if (list.size() == most_pieces)
        fail<bounds_error>(where, "the halo is so wide that it has more than %zu pieces", most_pieces);
      list.push_back({peer, cells.within(array)});
    };
    const region theirs = boxes[peer];
    each_mirror(theirs, mine, whole, layers, [&](const region&, const region& cells) { add(r.sends, cells); });
    each_mirror(mine, theirs, whole, layers, [&](const region& ghosts, const region&) { add(r.receives, ghosts); });
  }
  return r;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::messaging
