// Random strided arrays, and the naive loop over their elements that strided copies are held against.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <random>
#include <string>
#include <vector>

namespace testing {

/// Seeded, and the same with every standard library.
class dice {
 public:
  explicit dice(std::size_t seed) : engine_(seed) {}

  std::size_t below(std::size_t n) { return engine_() % n; }
  bool one_in(std::size_t n) { return below(n) == 0; }

  template <class Range>
  void shuffle(Range& items) {
    for (std::size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[below(i)]);
  }

 private:
  std::mt19937_64 engine_;
};

using bytes = std::vector<unsigned char>;

/// Bytes in which a misplaced run shows.
inline bytes noise(std::size_t n, std::size_t seed) {
  static const bytes period = [] {
    bytes some(65'521);
    dice roll(0);
    for (unsigned char& b : some) b = static_cast<unsigned char>(roll.below(256));
    return some;
  }();
  bytes result(n);
  for (std::size_t done = 0; done < n;) {
    const std::size_t phase = (done + 7919 * seed) % period.size();
    const std::size_t part = std::min(n - done, period.size() - phase);
    std::memcpy(&result[done], &period[phase], part);
    done += part;
  }
  return result;
}

/// Always of rank 15, so that one type of view serves: a lower rank has axes of extent 1 among the others.
struct layout {
  static constexpr std::size_t rank = 15;
  using sizes = std::array<std::size_t, rank>;

  sizes extents{};
  std::array<std::ptrdiff_t, rank> strides{};
  std::size_t element = 1;
  std::size_t start = 0;  ///< The offset of its lowest byte.

  /// How many elements it reaches above (1) or below (-1) index 0.
  [[nodiscard]] std::size_t reach(std::ptrdiff_t sign) const {
    std::size_t sum = 0;
    for (std::size_t i = 0; i < rank; ++i) {
      if (extents[i] != 0 && strides[i] * sign > 0) sum += (extents[i] - 1) * std::size_t(strides[i] * sign);
    }
    return sum;
  }
  [[nodiscard]] std::size_t origin() const { return start + reach(-1) * element; }
  [[nodiscard]] std::size_t end() const { return origin() + (reach(1) + 1) * element; }

  /// The byte offset of every element, in the order of the indices.
  [[nodiscard]] std::vector<std::size_t> offsets() const {
    std::vector<std::size_t> all{origin()};
    for (std::size_t axis = 0; axis < rank; ++axis) {
      if (extents[axis] == 1) continue;
      std::vector<std::size_t> longer;
      for (const std::size_t offset : all) {
        for (std::size_t i = 0; i < extents[axis]; ++i) {
          longer.push_back(offset + i * static_cast<std::size_t>(strides[axis]) * element);
        }
      }
      all = std::move(longer);
    }
    return all;
  }

  [[nodiscard]] std::string text() const {
    std::string all = std::to_string(element) + " bytes at " + std::to_string(start) + ", extent:stride";
    for (std::size_t i = 0; i < rank; ++i) {
      if (extents[i] != 1) all += " " + std::to_string(extents[i]) + ":" + std::to_string(strides[i]);
    }
    return all;
  }
};

/// Up to `axes` extents other than 1, with a product of at most `most`.
inline layout::sizes random_extents(dice& roll, std::size_t axes, std::size_t most) {
  layout::sizes extents;
  extents.fill(1);
  for (std::size_t i = 0, n = roll.below(axes + 1); i < n; ++i) {
    extents[i] = std::min(most, n <= 3 && !roll.one_in(3) ? 8 + roll.below(70) : 2 + roll.below(3));
    most /= extents[i];
  }
  roll.shuffle(extents);
  return extents;
}

/// A slice of a packed array of at most `most` elements: permuted, padded, stepped or reversed here and there.
inline layout random_slice(dice& roll, const layout::sizes& extents, std::size_t element, std::size_t most) {
  layout result{extents, {}, element};
  layout::sizes order;
  std::iota(order.begin(), order.end(), 0);
  if (roll.one_in(3)) roll.shuffle(order);
  std::size_t total = 1;
  for (const std::size_t extent : extents) total *= std::max<std::size_t>(extent, 1);
  std::size_t stride = 1;
  for (const std::size_t axis : order) {
    if (extents[axis] <= 1) {
      result.strides[axis] = static_cast<std::ptrdiff_t>(roll.below(1000)) - 500;
      continue;
    }
    std::size_t step = roll.one_in(6) ? 2 + roll.below(2) : 1;
    std::size_t length = extents[axis] * step + (roll.one_in(2) ? roll.below(4) : 0);
    if (total / extents[axis] * length > most) step = 1, length = extents[axis];
    total = total / extents[axis] * length;
    result.strides[axis] = static_cast<std::ptrdiff_t>(stride * step) * (roll.one_in(7) ? -1 : 1);
    stride *= length;
  }
  return result;
}

/// Any small strides at all, so that elements often coincide.
inline layout random_tangle(dice& roll, const layout::sizes& extents, std::size_t element) {
  layout result{extents, {}, element, roll.below(24 * element)};
  for (std::ptrdiff_t& stride : result.strides) stride = static_cast<std::ptrdiff_t>(roll.below(41)) - 20;
  return result;
}

inline void naive_copy(const bytes& source, const layout& from, bytes& destination, const layout& to) {
  const auto reads = from.offsets();
  const auto writes = to.offsets();
  for (std::size_t i = 0; i < reads.size(); ++i) std::memcpy(&destination[writes[i]], &source[reads[i]], to.element);
}

inline bool naive_repeats(const layout& a) {
  auto offsets = a.offsets();
  std::sort(offsets.begin(), offsets.end());
  return std::adjacent_find(offsets.begin(), offsets.end()) != offsets.end();
}

inline bool naive_overlap(const layout& a, const layout& b) {
  bytes marks(std::max(a.end(), b.end()));
  for (const std::size_t offset : a.offsets()) std::memset(&marks[offset], 1, a.element);
  const auto offsets = b.offsets();
  return std::any_of(offsets.begin(), offsets.end(),
                     [&](std::size_t offset) { return std::memchr(&marks[offset], 1, b.element) != nullptr; });
}

}  // namespace testing
