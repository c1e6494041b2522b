// How much a pool grows by, and how much it may hold for what is in use. It makes no HIP call.
#pragma once

#include <algorithm>
#include <hipbuf/detail/pool/backing.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Chunks grow with the stream's use, so that there are few of them. A large block gets its own.
inline growth growth_for(std::size_t bytes, std::size_t used, std::size_t max_idle) noexcept {
  const unsigned tier = tier_of(bytes);
  const std::size_t usual = tier == 0 ? std::clamp(round_up(used / 128, 512 * kibibyte), 512 * kibibyte, 8 * mebibyte)
                            : tier == 1
                                ? std::clamp(used / 32 / (2 * mebibyte) * (2 * mebibyte), 4 * mebibyte, 32 * mebibyte)
                                : bytes;
  if (max_idle == SIZE_MAX) return {bytes, usual, tier};
  // Whole blocks only: ends that are too short for one would add up, and no free could give them back.
  return {bytes, bytes + std::min(usual - bytes, max_idle / 2) / bytes * bytes, tier};
}

/// Weighs what a pool holds against the most that it ever had in use.
class pool_budget {
 public:
  /// Pages can go back one by one, so a pool of them can keep closer to its use.
  explicit pool_budget(bool has_pages) noexcept : slack_(has_pages ? 60 : 120), has_pages_(has_pages) {}

  void note_use(std::size_t bytes) noexcept {
    rising_ = bytes > demand_;
    demand_ = std::max(demand_, bytes);
  }

  /// What the user reserved stays, and serves every size.
  void note_reservation(std::size_t bytes) noexcept { floor_ += bytes; }
  [[nodiscard]] bool has_reservation() const noexcept { return floor_ != 0; }

  void note_trim(std::size_t reserved) noexcept {
    floor_ = std::min(floor_, reserved);
    demand_ = std::min(demand_, reserved);
  }

  /// Whether to put a block of that tier in any idle memory, rather than come to hold `reserved`. Smaller blocks get
  /// more room, since each that lives long would keep a large chunk.
  [[nodiscard]] bool is_tight(std::size_t reserved, unsigned tier) const noexcept {
    return has_reservation() ||
           (tier == tiers - 1 ? excess(reserved) != 0 : reserved > demand_ + demand_ / 4 + 7 * mebibyte);
  }

  /// What to give back first, rather than come to hold `reserved`.
  [[nodiscard]] std::size_t excess(std::size_t reserved) const noexcept {
    const std::size_t allowed = std::max(floor_, demand_ + demand_ / 1000 * slack_ + 2 * mebibyte);
    return reserved - std::min(reserved, allowed);
  }

  /// Chunks are only ever replaced by larger ones, which comes to an end. Pages could go and come back for ever, so a
  /// pool of them allows itself more each time, unless its use is rising.
  void note_release() noexcept {
    if (has_pages_ && !rising_) slack_ += ++repeats_;
  }

 private:
  std::size_t demand_ = 0;
  std::size_t floor_ = 0;
  std::size_t slack_;  ///< In thousandths.
  std::size_t repeats_ = 0;
  bool has_pages_;
  bool rising_ = false;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
