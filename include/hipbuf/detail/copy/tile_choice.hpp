// Chooses whether a copy goes in tiles, and their shape. It makes no HIP call.
#pragma once

#include <hipbuf/detail/copy/tile_space.hpp>
#include <optional>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

class tile_choice {
 public:
  explicit tile_choice(const tile_space& space) noexcept : space_(space) {}

  /// None if the copy is better moved word by word, or if the kernels could not count through its tiles.
  [[nodiscard]] std::optional<tile_lengths> best() const noexcept {
    const std::size_t bytes = space_.words_in(space_.extents) * space_.word;
    const bool is_large = bytes >= mebibyte;
    if (space_.read.order == space_.written.order && !(space_.grouped && is_large)) return std::nullopt;
    // A short copy gets small tiles, to spread over the device.
    const std::size_t capacity = std::clamp<std::size_t>(bytes / 256, 4 * kibibyte, tile_work::capacity);
    std::optional<tile_lengths> chosen;
    double least = 0;
    for (const std::size_t row_bytes : {128U, 64U, 192U, 256U, 384U, 512U, 1024U}) {
      const tile_lengths tile = largest(row_bytes / space_.word, capacity);
      if (!is_countable(tile)) continue;
      if (!is_large) return tile;
      const double cost = cost_of(tile);
      if (chosen && cost >= least) continue;
      chosen = tile;
      least = cost;
    }
    return chosen;
  }

 private:
  static constexpr std::size_t sector = 32;

  /// The time, in that of moving a byte. The prices of a tile and of a row were fitted to random permutations. A row
  /// that is written in parts of sectors costs the most.
  [[nodiscard]] double cost_of(const tile_lengths& tile) const noexcept {
    const std::size_t bytes = space_.words_in(tile) * space_.word;
    const auto cost_of_rows = [&](const tile_side& s, std::size_t aligned, std::size_t unaligned) {
      const tile_row r = space_.row_of(s, tile);
      return bytes / r.bytes * (space_.alignment(s, tile, r) >= sector ? aligned : unaligned);
    };
    const std::size_t each = bytes + 2000 + cost_of_rows(space_.read, 8, 16) + cost_of_rows(space_.written, 4, 52);
    return static_cast<double>(space_.count_of(tile)) * static_cast<double>(each);
  }

  /// The length, of at most `most`, that cuts an axis evenly, and on sectors if its own end is on one.
  [[nodiscard]] std::size_t even_length(const tile_side& s, std::size_t a, std::size_t most) const noexcept {
    const std::size_t extent = space_.extents[a];
    if (most >= extent) return extent;
    const std::size_t bits = sector | magnitude(s.strides[a]);
    std::size_t unit = sector / (bits & -bits);
    if (extent % unit != 0 || most < unit) unit = 1;
    return round_up(divide_up(extent, divide_up(extent, most / unit * unit)), unit);
  }

  /// Lengthens a tile along a side's fastest axes, until those have `row_words` or the tile has `tile_words`.
  void grow(tile_lengths& tile, const tile_side& s, std::size_t row_words, std::size_t tile_words) const noexcept {
    for (std::size_t i = 0; i < space_.rank; ++i) {
      const std::size_t a = s.order[i];
      const std::size_t most = std::min(row_words, tile_words / (space_.words_in(tile) / tile[a]));
      if (most > tile[a]) tile[a] = std::max(tile[a], even_length(s, a, most));
      if (tile[a] != space_.extents[a]) return;
      row_words /= tile[a];
    }
  }

  /// The largest tile whose written rows have about that many words.
  [[nodiscard]] tile_lengths largest(std::size_t row_words, std::size_t capacity) const noexcept {
    for (std::size_t tile_words = capacity / space_.word;;) {
      tile_lengths tile;
      tile.fill(1);
      grow(tile, space_.written, row_words, tile_words);
      grow(tile, space_.read, tile_words, tile_words);
      grow(tile, space_.written, tile_words, tile_words);
      const std::size_t bytes = space_.lay_out(tile).bytes;
      if (bytes <= capacity) return tile;
      tile_words = space_.words_in(tile) * capacity / bytes;
    }
  }

  [[nodiscard]] bool is_countable(const tile_lengths& tile) const noexcept {
    for (const tile_side* s : {&space_.read, &space_.written}) {
      std::size_t reach = 0;
      for (std::size_t a = 0; a < space_.rank; ++a) reach += magnitude(s->strides[a]) * (tile[a] - 1);
      if (reach / (space_.grouped ? 1 : space_.word) > INT32_MAX - bank_shuffle::line_bytes) return false;
    }
    if (space_.grouped && space_.grouped_row_of(tile).bytes < tile_work::group_of(space_.word) * space_.word)
      return false;
    return space_.count_of(tile) <= UINT32_MAX / tile_work::threads;  // AMD counts threads in 32 bits
  }

  const tile_space& space_;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
