// Finds out whether staging beats the runtime, by timing the program's own copies. It makes no HIP call.
#pragma once

#include <algorithm>
#include <bit>
#include <hipbuf/detail/base/release.hpp>
#include <hipbuf/detail/base/sizes.hpp>
#include <limits>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// The contest between the two ways, for one direction and one power of two in size.
class staging_trial {
 public:
  /// A longer copy is timed in parts of this size, so that the slower way costs it little.
  static constexpr std::size_t longest = 32 * mebibyte;
  static constexpr std::size_t size_classes = std::bit_width(longest);

  static constexpr std::size_t size_class(std::size_t bytes) noexcept {
    return static_cast<std::size_t>(std::bit_width(std::min(bytes, longest) / 2));
  }

  [[nodiscard]] bool is_over() const noexcept { return turns_ == 2 * rounds; }

  /// Whether the next copy is to be staged: by turns at first, and then if that was faster.
  [[nodiscard]] bool stages() const noexcept { return is_over() ? best_[1] < best_[0] : turns_ % 2 == 0; }

  /// Takes the time of that copy. Each way is judged by its best, since other work can only slow it.
  void note(std::size_t bytes, double seconds) noexcept {
    double& best = best_[stages() ? 1 : 0];
    best = std::min(best, seconds / static_cast<double>(bytes));
    ++turns_;
  }

 private:
  static constexpr unsigned rounds = 3;

  unsigned turns_ = 0;
  double best_[2] = {std::numeric_limits<double>::max(), std::numeric_limits<double>::max()};
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
