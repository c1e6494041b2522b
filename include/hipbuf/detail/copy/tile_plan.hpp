// Spells the tiles of a simplified copy out for the kernels. It makes no HIP call.
#pragma once

#include <hipbuf/detail/copy/tile_choice.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

class tile_plan {
 public:
  tile_plan(const tile_space& space, const tile_lengths& tile) noexcept
      : space_(space), tile_(tile), layout_(space.lay_out(tile)) {}

  [[nodiscard]] tile_work work() const noexcept {
    tile_work work{};
    work.from = space_.read.data;
    work.to = space_.written.data;
    work.word_bytes = static_cast<unsigned>(space_.word);
    work.grouped = space_.grouped;
    work.tiles = static_cast<unsigned>(space_.count_of(tile_));
    // In the destination's order, tiles that write parts of one sector run together, while it is in the cache.
    for (std::size_t a = 0; a < space_.rank; ++a) {
      const std::size_t extent = space_.extents[a];
      if (tile_[a] == extent) continue;
      work.axes[work.rank++] = {divisor(divide_up(extent, tile_[a])), static_cast<unsigned>(tile_[a]),
                                extent - tile_[a], space_.read.strides[a], space_.written.strides[a]};
    }
    work.written = walk(space_.written, 0, space_.rank, space_.word);
    work.shuffle = shuffle_for(work.written);
    if (space_.grouped) {
      spell_rows(work);
    } else {
      work.read = walk(space_.read, 0, space_.rank, space_.word);
    }
    return work;
  }

 private:
  /// Counts along the axes of a side from `first` to before `end`. Offsets in the array are in `unit` bytes.
  [[nodiscard]] tile_walk walk(const tile_side& s, std::size_t first, std::size_t end,
                               std::size_t unit) const noexcept {
    tile_walk w{};
    w.count = 1;
    tile_walk::offsets reached{};
    for (std::size_t i = first; i < end; ++i) {
      const std::size_t a = s.order[i];
      if (tile_[a] == 1) continue;
      const tile_walk::offsets step{static_cast<unsigned>(s.strides[a] / as_signed(unit)),
                                    static_cast<unsigned>(layout_.strides[a])};
      const tile_walk::offsets jump{step.array - reached.array, step.tile - reached.tile};
      if (w.count == 1) {
        w.step = step;
      } else if (jump.array != 0 || jump.tile != 0) {
        w.turns[w.rank++] = {small_divisor(w.count), jump};
      }
      const auto length = static_cast<unsigned>(tile_[a]);
      reached = {step.array * length, step.tile * length};
      w.count *= length;
    }
    return w;
  }

  /// The shuffle under which the threads that fetch the start of the destination collide least.
  [[nodiscard]] bank_shuffle shuffle_for(const tile_walk& words) const noexcept {
    constexpr unsigned line = bank_shuffle::line_bytes;
    constexpr unsigned banks = line / 4;
    const auto width = static_cast<unsigned>(std::max<std::size_t>(space_.word, 4));
    const unsigned apart = space_.grouped ? tile_work::group_of(space_.word) : 1;
    const unsigned threads = std::clamp(words.count / apart, 1U, line / width);
    unsigned places[banks];
    for (unsigned t = 0; t < threads; ++t) {
      places[t] = t * apart * words.step.tile;
      for (unsigned a = 0; a < words.rank; ++a) {
        places[t] += words.turns[a].period.of(t * apart) * words.turns[a].jump.tile;
      }
    }
    bank_shuffle best{};
    unsigned fewest = banks + 1;
    // First ever more bits of a line's number are mixed into its banks, and then ever higher ones.
    bank_shuffle tried{static_cast<unsigned>(std::countr_zero(line / width)), 0};
    while (tried.shift <= bank_shuffle::longest_shift && fewest > 1) {
      unsigned char users[banks] = {};
      unsigned most = 0;
      for (unsigned t = 0; t < threads; ++t) {
        if (t != 0 && places[t] / 4 == places[t - 1] / 4) continue;
        most = std::max<unsigned>(most, ++users[tried(places[t]) / 4 % banks]);
      }
      if (most < fewest) best = tried;
      fewest = std::min(fewest, most);
      tried.mask + width < line ? tried.mask = 2 * tried.mask + width : ++tried.shift;
    }
    return best;
  }

  void spell_rows(tile_work& work) const noexcept {
    const std::size_t word = space_.word;
    std::ptrdiff_t tile_begin = 0;
    std::ptrdiff_t tile_end = work.end = as_signed(word);
    for (std::size_t a = 0; a < space_.rank; ++a) {
      const std::ptrdiff_t stride = space_.read.strides[a];
      (stride < 0 ? work.begin : work.end) += stride * as_signed(space_.extents[a] - 1);
      (stride < 0 ? tile_begin : tile_end) += stride * as_signed(tile_[a] - 1);
    }
    work.tile_begin = static_cast<int>(tile_begin);
    work.tile_end = static_cast<int>(tile_end);

    const auto spelled = [](std::size_t bytes, std::size_t accesses) {
      accesses = std::max<std::size_t>(accesses, 2);
      return tile_work::row{static_cast<unsigned>(bytes), static_cast<unsigned>(accesses), small_divisor(accesses)};
    };
    const tile_row in = space_.row_of(space_.read, tile_);
    const tile_row out = space_.grouped_row_of(tile_);
    const std::size_t most_before = 16 - std::min<std::size_t>(space_.alignment(space_.read, tile_, in), 16);
    work.read_row = spelled(in.bytes, divide_up(in.bytes + most_before, 16));
    work.written_row = spelled(out.bytes, out.bytes / (tile_work::group_of(word) * word));
    work.read = walk(space_.read, in.axes, space_.rank, 1);
    work.written = walk(space_.written, out.axes, space_.rank, 1);
    work.columns = walk(space_.written, 0, out.axes, 1);

    const std::size_t last = out.axes - 1;
    const std::size_t inner = out.bytes / word / tile_[last];
    const std::size_t steps = std::min(tile_work::longest_period / inner, tile_[last]);
    work.period = static_cast<unsigned>(inner * steps);
    work.by_period = small_divisor(work.period);
    work.period_bytes = static_cast<unsigned>(steps * layout_.strides[last]);
  }

  const tile_space& space_;
  tile_lengths tile_;
  tile_layout layout_;
};

/// None if the copy goes word by word.
inline std::optional<tile_work> plan_tiles(const copy_shape& s) noexcept {
  if (s.rank == 0 || s.bytes() < 4 * kibibyte || s.run >= move_work::shortest_realigned) return std::nullopt;
  const tile_space space(s);
  const std::optional<tile_lengths> tile = tile_choice(space).best();
  return tile ? std::optional(tile_plan(space, *tile).work()) : std::nullopt;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
