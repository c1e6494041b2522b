// Spells a simplified copy out for the kernels that move it word by word. It makes no HIP call.
#pragma once

#include <hipbuf/detail/copy/move_work.hpp>
#include <hipbuf/detail/copy/plan.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Whether runs are better shifted into wide words than moved in the narrow ones that they are made of.
inline bool is_realigned(const copy_shape& s) noexcept {
  return s.run >= move_work::shortest_realigned && word_size(s) <= 4;
}

inline move_work work_of(const copy_shape& s, std::size_t word, bool realigned) noexcept {
  move_work work{s.from, s.to, static_cast<unsigned>(word), static_cast<unsigned>(realigned ? s.run : 0), 0, 1, {}};
  const auto add_axis = [&](std::size_t extent, std::ptrdiff_t from, std::ptrdiff_t to) {
    work.axes[work.rank++] = {divisor(extent), from, to};
    work.count *= static_cast<unsigned>(extent);
  };
  if (s.run != word || s.rank == 0) add_axis(s.run / word, as_signed(word), as_signed(word));
  for (std::size_t i = 0; i < s.rank; ++i) add_axis(s.axes[i].extent, s.axes[i].from, s.axes[i].to);
  return work;
}

inline move_work work_of(const copy_shape& s) noexcept {
  return is_realigned(s) ? work_of(s, 16, true) : work_of(s, word_size(s), false);
}

/// Calls `take` with each move_work of a copy. There are several only of a long one, since kernels count in 31 bits.
template <class Take>
void each_move(const copy_shape& s, Take take) {
  const std::size_t limit = word_size(s) << (is_realigned(s) ? 29U : 30U);
  if (s.bytes() <= limit) return take(work_of(s));
  const pieces parts(s, limit);
  for (std::size_t p = 0; p < parts.size(); ++p) take(work_of(parts[p].simplified()));
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
