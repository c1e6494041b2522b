// Chooses the tiles of a simplified copy, and spells them out for the kernels. It makes no HIP call.
#pragma once

#include <algorithm>
#include <array>
#include <hipbuf/detail/copy/plan.hpp>
#include <hipbuf/detail/copy/tile_work.hpp>
#include <optional>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

class tile_planner {
 public:
  static constexpr std::size_t most_axes = max_rank + 1;
  /// A tile's extent along each axis.
  using lengths = std::array<std::size_t, most_axes>;

  explicit tile_planner(const copy_shape& s) noexcept : word_(word_size(s)), read_(s.from), written_(s.to) {
    const auto add_axis = [&](std::size_t extent, std::ptrdiff_t from, std::ptrdiff_t to) {
      const std::size_t a = rank_++;
      extents_[a] = extent;
      read_.strides[a] = from;
      written_.strides[a] = to;
      written_.order[a] = a;
      // An axis that repeats the source comes last.
      std::size_t place = a;
      for (; place != 0 && magnitude(read_.strides[read_.order[place - 1]]) - 1 > magnitude(from) - 1; --place) {
        read_.order[place] = read_.order[place - 1];
      }
      read_.order[place] = a;
    };
    if (s.run != word_) add_axis(s.run / word_, as_signed(word_), as_signed(word_));
    for (std::size_t i = 0; i < s.rank; ++i) add_axis(s.axes[i].extent, s.axes[i].from, s.axes[i].to);
    grouped_ = word_ < 4 && row_of(read_, extents_).bytes >= shortest_row &&
               row_of(written_, extents_, longest_pattern).bytes >= shortest_row;
  }

// private:
  static constexpr std::size_t shortest_row = 12;
  static constexpr std::size_t longest_pattern = tile_work::most_columns - tile_work::group + 1;
  static constexpr std::size_t sector = 32;

  /// The source or the destination.
  struct side {
    explicit side(std::byte* first) noexcept : data(first) {}

    std::byte* data;
    std::array<std::ptrdiff_t, most_axes> strides{};
    std::array<std::size_t, most_axes> order{};  ///< The axes, from the fastest.
  };

  /// What is contiguous from a tile's first word on.
  struct row {
    std::size_t bytes;
    std::size_t axes;  ///< That many of the side's order.
  };

  /// It takes in no further axis once it has more than `most_words`.
  [[nodiscard]] row row_of(const side& s, const lengths& tile, std::size_t most_words = UINT32_MAX) const noexcept {
    row r{word_, 0};
    for (; r.axes < rank_ && s.strides[s.order[r.axes]] == as_signed(r.bytes) && r.bytes <= most_words * word_; ++r.axes) {
      r.bytes *= tile[s.order[r.axes]];
    }
    return r;
  }

  [[nodiscard]] std::size_t words_in(const lengths& tile) const noexcept {
    std::size_t product = 1;
    for (std::size_t a = 0; a < rank_; ++a) product *= tile[a];
    return product;
  }

  /// The greatest power of two, up to a line, by which every row of every tile is aligned at both ends.
  [[nodiscard]] std::size_t alignment(const side& s, const lengths& tile, const row& r) const noexcept {
    std::size_t bits = bank_shuffle::line_bytes | r.bytes | reinterpret_cast<std::uintptr_t>(s.data);
    for (std::size_t i = 0; i < rank_; ++i) {
      const std::size_t a = s.order[i];
      bits |= magnitude(s.strides[a]) * (i >= r.axes ? 1 : tile[a] == extents_[a] ? 0 : extents_[a] | tile[a]);
    }
    return bits & -bits;
  }

  /// The length, of at most `most`, that cuts an axis evenly and on sectors if its own end is on one.
  [[nodiscard]] std::size_t even_length(const side& s, std::size_t a, std::size_t most) const noexcept {
    if (most >= extents_[a]) return extents_[a];
    const std::size_t bits = sector | magnitude(s.strides[a]);
    std::size_t unit = sector / (bits & -bits);
    if (extents_[a] % unit != 0 || most < unit) unit = 1;
    return round_up(divide_up(extents_[a], divide_up(extents_[a], most / unit * unit)), unit);
  }

  /// Lengthens a tile along a side's fastest axes, until those have `row_words` or the tile has `tile_words`.
  void grow(lengths& tile, const side& s, std::size_t row_words, std::size_t tile_words) const noexcept {
    for (std::size_t i = 0; i < rank_; ++i) {
      const std::size_t a = s.order[i];
      const std::size_t most = std::min(row_words, tile_words / (words_in(tile) / tile[a]));
      if (most > tile[a]) tile[a] = std::max(tile[a], even_length(s, a, most));
      if (tile[a] != extents_[a]) return;
      row_words /= tile[a];
    }
  }

  /// Where a tile lies in shared memory.
  struct layout {
    lengths strides;
    std::size_t bytes;
  };

  /// In the source's order. Rows that are read in wide words keep their alignment, and share no such word.
  [[nodiscard]] layout lay_out(const lengths& tile) const noexcept {
    const row r = grouped_ ? row_of(read_, tile) : row{word_, rank_};
    const std::size_t gap = grouped_ && alignment(read_, tile, r) < 16 ? 16 - word_ : 0;
    layout l{{}, word_};
    for (std::size_t i = 0; i < rank_; ++i) {
      const std::size_t a = read_.order[i];
      l.strides[a] = l.bytes;
      if (i >= r.axes) l.strides[a] += gap + (static_cast<std::size_t>(read_.strides[a]) - l.bytes - gap) % 16;
      l.bytes += l.strides[a] * (tile[a] - 1);
    }
    l.bytes += gap;
    return l;
  }

  /// The largest tile whose written rows have about that many words.
  [[nodiscard]] lengths tile_for(std::size_t row_words, std::size_t capacity = tile_work::capacity) const noexcept {
    for (std::size_t tile_words = capacity / word_;;) {
      lengths tile;
      tile.fill(1);
      grow(tile, written_, row_words, tile_words);
      grow(tile, read_, tile_words, tile_words);
      grow(tile, written_, tile_words, tile_words);
      const std::size_t bytes = lay_out(tile).bytes;
      if (bytes <= capacity) return tile;
      tile_words = words_in(tile) * capacity / bytes;
    }
  }

  /// Whether the kernels can count through it.
  [[nodiscard]] bool suits(const lengths& tile) const noexcept {
    std::size_t tiles = 1;
    for (std::size_t a = 0; a < rank_; ++a) tiles *= divide_up(extents_[a], tile[a]);
    for (const side* s : {&read_, &written_}) {
      std::size_t reach = 0;
      for (std::size_t a = 0; a < rank_; ++a) reach += magnitude(s->strides[a]) * (tile[a] - 1);
      if (reach / (grouped_ ? 1 : word_) > INT32_MAX - bank_shuffle::line_bytes) return false;
    }
    if (grouped_ && row_of(written_, tile, longest_pattern).bytes < tile_work::group * word_) return false;
    return tiles <= UINT32_MAX / tile_work::threads;  // AMD counts threads in 32 bits
  }

  /// Counts along the axes of a side from `first` to before `end`. Offsets in the array are in `unit` bytes.
  [[nodiscard]] static tile_walk walk(const side& s, std::size_t first, std::size_t end, const lengths& tile,
                                      const layout& l, std::size_t unit, bool finds_place = true) noexcept {
    tile_walk w{};
    w.count = 1;
    tile_walk::offsets reached{};
    for (std::size_t i = first; i < end; ++i) {
      const std::size_t a = s.order[i];
      if (tile[a] == 1) continue;
      const tile_walk::offsets step{static_cast<unsigned>(s.strides[a] / as_signed(unit)),
                                    finds_place ? static_cast<unsigned>(l.strides[a]) : 0};
      const tile_walk::offsets jump{step.array - reached.array, step.tile - reached.tile};
      if (w.count == 1) {
        w.step = step;
      } else if (jump.array != 0 || jump.tile != 0) {
        w.turns[w.rank++] = {small_divisor(w.count), jump};
      }
      const auto length = static_cast<unsigned>(tile[a]);
      reached = {step.array * length, step.tile * length};
      w.count *= length;
    }
    return w;
  }

  /// The shuffle under which the threads that fetch the first line of the destination collide least.
  [[nodiscard]] bank_shuffle shuffle_for(const tile_walk& words) const noexcept {
    constexpr unsigned banks = bank_shuffle::line_bytes / 4;
    const auto width = static_cast<unsigned>(std::max<std::size_t>(word_, 4));
    const unsigned apart = grouped_ ? tile_work::group : 1;
    const unsigned threads = std::clamp(words.count / apart, 1U, bank_shuffle::line_bytes / width);
    unsigned places[banks];
    for (unsigned t = 0; t < threads; ++t) {
      places[t] = t * apart * words.step.tile;
      for (unsigned a = 0; a < words.rank; ++a) places[t] += words.turns[a].period.of(t * apart) * words.turns[a].jump.tile;
    }
    bank_shuffle best{};
    unsigned fewest = banks + 1;
    // Beyond a shift of 9, the upper one of two offsets in a register would reach the lower one.
    for (unsigned shift = 2; shift <= 9 && fewest > 1; ++shift) {
      const bank_shuffle tried{shift, shift == 2 ? 0 : bank_shuffle::line_bytes - width};
      unsigned char users[banks] = {};
      unsigned most = 0;
      for (unsigned t = 0; t < threads; ++t) {
        if (t == 0 || places[t] / 4 != places[t - 1] / 4) most = std::max<unsigned>(most, ++users[tried(places[t]) / 4 % banks]);
      }
      if (most < fewest) best = tried;
      fewest = std::min(fewest, most);
    }
    return best;
  }

  /// The axis along which a side's rows go on into the next tile.
  [[nodiscard]] std::size_t cut_axis(const side& s, const lengths& tile) const noexcept {
    std::size_t i = 0;
    while (i + 1 < rank_ && tile[s.order[i]] == extents_[s.order[i]]) ++i;
    return s.order[i];
  }

  /// Tiles that share sectors run close together, so that those are still in the cache.
  void order_tiles(tile_work& work, const lengths& tile, int how) const noexcept {
    const auto tiles = [&](std::size_t a) { return divide_up(extents_[a], tile[a]); };
    std::size_t added = 0;
    const auto add = [&](std::size_t a) {
      if (tiles(a) == 1 || (added >> a & 1U) != 0) return;
      added |= std::size_t{1} << a;
      work.axes[work.rank++] = {divisor(tiles(a)), static_cast<unsigned>(tile[a]), extents_[a] - tile[a],
                                read_.strides[a], written_.strides[a]};
      work.tiles *= static_cast<unsigned>(tiles(a));
    };
    work.tiles = 1;
    const std::size_t read = cut_axis(read_, tile);
    const std::size_t written = cut_axis(written_, tile);
    if (how == 1) add(read);
    if (how != 2) { add(written); add(read); }
    for (std::size_t a = 0; a < rank_; ++a) add(a);
  }

  void spell_rows(tile_work& work, const lengths& tile, const layout& l) const noexcept {
    work.lowest = read_.data;
    work.highest = read_.data + (word_ - 1);
    for (std::size_t a = 0; a < rank_; ++a) {
      (read_.strides[a] < 0 ? work.lowest : work.highest) += read_.strides[a] * as_signed(extents_[a] - 1);
    }
    const auto spelled = [](std::size_t bytes, std::size_t accesses) {
      accesses = std::max<std::size_t>(accesses, 2);
      return tile_work::row{static_cast<unsigned>(bytes), static_cast<unsigned>(accesses), small_divisor(accesses)};
    };
    const row in = row_of(read_, tile);
    const row out = row_of(written_, tile, longest_pattern);
    const std::size_t most_before = 16 - std::min<std::size_t>(alignment(read_, tile, in), 16);
    work.read_row = spelled(in.bytes, divide_up(in.bytes + most_before, 16));
    work.written_row = spelled(out.bytes, out.bytes / (tile_work::group * word_));
    work.read = walk(read_, in.axes, rank_, tile, l, 1);
    work.written = walk(written_, out.axes, rank_, tile, l, 1);
    work.columns = walk(written_, 0, out.axes, tile, l, 1);
    const std::size_t last = written_.order[out.axes - 1];
    const std::size_t inner = out.bytes / word_ / tile[last];
    const std::size_t steps = std::min(longest_pattern / inner, tile[last]);
    work.period = static_cast<unsigned>(inner * steps);
    work.by_period = small_divisor(work.period);
    work.period_bytes = static_cast<unsigned>(steps * l.strides[last]);
  }

  [[nodiscard]] tile_work work_for(const lengths& tile, int how = 0) const noexcept {
    const layout l = lay_out(tile);
    tile_work work{};
    work.from = read_.data;
    work.to = written_.data;
    work.word_bytes = static_cast<unsigned>(word_);
    work.grouped = grouped_;
    order_tiles(work, tile, how);
    work.written = walk(written_, 0, rank_, tile, l, word_);
    work.shuffle = shuffle_for(work.written);
    if (grouped_) {
      spell_rows(work, tile, l);
    } else {
      work.read = walk(read_, 0, rank_, tile, l, word_, false);
    }
    return work;
  }

  std::size_t word_;
  std::size_t rank_ = 0;
  lengths extents_{};  ///< In the destination's order. The words of a run are an axis too.
  side read_;
  side written_;
  bool grouped_ = false;
};

inline std::optional<tile_work> plan_tiles(const copy_shape& s) noexcept {
  if (s.rank == 0 || s.bytes() < 4096 || s.run >= 320) return std::nullopt;
  const tile_planner p(s);
  const auto t = p.tile_for(128 / p.word_);
  if (!p.suits(t)) return std::nullopt;
  return p.work_for(t);
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
