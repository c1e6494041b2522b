// What checked mode knows of a buffer's bytes: which were written, and whether they have changed. It makes no HIP call.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <hipbuf/detail/base/sizes.hpp>
#include <hipbuf/detail/check/history.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail::checking {

/// Fills fresh memory, freed memory and guard zones. It is a NaN as half, bfloat16, float and double.
inline constexpr unsigned char poison_bytes[] = {0xFB, 0x7F, 0xFA, 0x7F};

/// Whether `value`, read from `address`, is the poison.
inline bool is_poison(std::byte value, const std::byte* address) noexcept {
  return value == std::byte{poison_bytes[reinterpret_cast<std::uintptr_t>(address) % sizeof poison_bytes]};
}

/// Bytes of a buffer, by their offsets.
struct byte_range {
  std::size_t begin = 0;
  std::size_t end = 0;
};

/// The bytes that may have been written. It errs towards more: the narrowest gap closes when there are too many.
class written_bytes {
 public:
  void add(byte_range s) noexcept {
    std::size_t kept = 0;
    for (std::size_t i = 0; i < size_; ++i) {
      if (parts_[i].end < s.begin || s.end < parts_[i].begin) {
        parts_[kept++] = parts_[i];
      } else {
        s = {std::min(s.begin, parts_[i].begin), std::max(s.end, parts_[i].end)};
      }
    }
    size_ = kept + 1;
    for (; kept > 0 && parts_[kept - 1].begin > s.begin; --kept) parts_[kept] = parts_[kept - 1];
    parts_[kept] = s;
    if (size_ < capacity) return;
    const auto gap_below = [&](std::size_t i) { return parts_[i].begin - parts_[i - 1].end; };
    std::size_t narrowest = 1;
    for (std::size_t i = 2; i < size_; ++i) narrowest = gap_below(i) < gap_below(narrowest) ? i : narrowest;
    add({parts_[narrowest - 1].end, parts_[narrowest].begin});
  }

  /// Within the first gap that `memory` reaches, from its first byte there to its last. Empty if there is none.
  /// `data` is the buffer's first element.
  [[nodiscard]] byte_range unwritten(const section& memory, std::byte* data) const noexcept {
    const auto reaches = [&](std::size_t from, std::size_t to) {
      return from < to && share_bytes(memory, {.data = data + from, .item_bytes = to - from});
    };
    for (std::size_t i = 0; i <= size_; ++i) {
      byte_range gap{std::max(i == 0 ? 0 : parts_[i - 1].end, magnitude(memory.begin() - data)),
                     std::min(i == size_ ? SIZE_MAX : parts_[i].begin, magnitude(memory.end() - data))};
      if (!reaches(gap.begin, gap.end)) continue;
      for (std::size_t step = std::size_t{1} << 48U; step != 0 && memory.rank != 0; step /= 2) {
        if (step < gap.end - gap.begin && !reaches(gap.begin, gap.begin + step)) gap.begin += step;
        if (step < gap.end - gap.begin && !reaches(gap.end - step, gap.end)) gap.end -= step;
      }
      return gap;
    }
    return {};
  }

 private:
  static constexpr std::size_t capacity = 32;
  byte_range parts_[capacity];
  std::size_t size_ = 0;
};

/// Of a section in host memory: of all of it up to 64 KiB, and above that of 64 samples that include both ends.
inline std::size_t checksum_of(const section& memory) noexcept {
  const std::size_t unit = memory.rank == 0 ? 64 : memory.item_bytes;
  std::size_t units = divide_up(memory.item_bytes, unit);
  for (std::size_t i = 0; i < memory.rank; ++i) units *= memory.extents[i];
  const std::size_t samples = units * unit <= 64 * kibibyte ? units : std::min<std::size_t>(units, 64);
  std::size_t sum = 0;
  for (std::size_t sample = 0; sample < samples; ++sample) {
    std::size_t index = samples == units ? sample : sample * (units - 1) / (samples - 1);
    const std::byte* p = memory.data + (memory.rank == 0 ? index * unit : 0);
    const std::size_t n = memory.rank == 0 ? std::min(unit, memory.item_bytes - index * unit) : unit;
    for (std::size_t i = 0; i < memory.rank; index /= memory.extents[i++]) {
      p += as_signed(index % memory.extents[i] * unit) * memory.strides[i];
    }
    for (std::size_t done = 0, word = 0; done < n; done += sizeof word) {
      n - done >= sizeof word ? std::memcpy(&word, p + done, sizeof word) : std::memcpy(&word, p + done, n - done);
      sum = (sum ^ word) * 0x9E3779B97F4A7C15U;
      sum ^= sum >> 32U;
    }
  }
  return sum;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::checking
