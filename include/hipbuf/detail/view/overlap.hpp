// Decides whether strided sections share bytes. It makes no HIP call.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <hipbuf/detail/base/sizes.hpp>
#include <hipbuf/detail/view/section.hpp>
#include <numeric>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

enum class verdict : std::uint8_t { no, yes, undecided };

/// Asks whether a target is a sum of bounded multiples of given steps. That is hard in general, so the search has a
/// budget; for slices of one array it takes a few steps.
class bounded_sum {
 public:
  /// Allows from 0 to `most` times `step`.
  void add(std::size_t step, std::size_t most) noexcept {
    if (step != 0 && most != 0) terms_[size_++] = {step, most, 0};
  }

  [[gnu::cold]] verdict reaches(std::size_t target, std::size_t budget) noexcept {
    std::qsort(terms_, size_, sizeof(term), by_step);
    // A step that a smaller one can count up to only lengthens that one.
    std::size_t kept = 0;
    for (std::size_t i = 0; i < size_; ++i) {
      const term t = terms_[i];
      term* const last = kept == 0 ? nullptr : &terms_[kept - 1];
      if (last != nullptr && t.step % last->step == 0 && t.step / last->step <= last->most + 1) {
        last->most += t.step / last->step * t.most;
      } else {
        terms_[kept++] = {t.step, t.most, last == nullptr ? 0 : last->below + last->step * last->most};
      }
    }
    size_ = kept;
    budget_ = budget;
    return search(size_, target) ? verdict::yes : budget_ == 0 ? verdict::undecided : verdict::no;
  }

 private:
  struct term {
    std::size_t step;
    std::size_t most;
    std::size_t below;  ///< The most that all smaller steps add up to.
  };

  // std::sort would add a tenth to the code of every file that owns a buffer.
  static int by_step(const void* a, const void* b) noexcept {
    const std::size_t x = static_cast<const term*>(a)->step;
    const std::size_t y = static_cast<const term*>(b)->step;
    return x < y ? -1 : x > y ? 1 : 0;
  }

  /// Whether the first `n` terms reach the target.
  [[gnu::cold]] bool search(std::size_t n, std::size_t target) noexcept {
    if (n == 0) return target == 0;
    std::size_t divisor = 0;
    for (std::size_t i = n; i-- > 0;) {  // what the larger steps cannot make, the smaller must
      divisor = std::gcd(terms_[i].step, divisor);
      if (target % divisor > terms_[i].below) return false;
    }
    const term& t = terms_[n - 1];
    const std::size_t last = std::min(t.most, target / t.step);
    for (std::size_t k = target > t.below ? divide_up(target - t.below, t.step) : 0; k <= last && budget_ != 0; ++k) {
      --budget_;
      if (search(n - 1, target - k * t.step)) return true;
    }
    return false;
  }

  term terms_[2 * max_rank + 1] = {};
  std::size_t size_ = 0;
  std::size_t budget_ = 0;
};

/// How long the search for shared elements may go on, in steps.
inline constexpr std::size_t overlap_budget = 1'000'000;

/// Whether two sections that are not empty share a byte.
inline verdict overlap(const section& a, const section& b, std::size_t budget = overlap_budget) noexcept {
  if (a.end() <= b.begin() || b.end() <= a.begin()) return verdict::no;
  // Counting up from the lowest byte of one and down from the highest of the other, they meet if they share one.
  bounded_sum sum;
  sum.add(1, a.item_bytes + b.item_bytes - 2);
  for (const section* s : {&a, &b}) {
    for (std::size_t i = 0; i < s->rank; ++i) sum.add(magnitude(s->strides[i]) * s->item_bytes, s->extents[i] - 1);
  }
  return sum.reaches(magnitude(b.end() - 1 - a.begin()), budget);
}

/// Whether two indices of a section that is not empty name one element.
inline verdict repeats(const section& s, std::size_t budget = overlap_budget) noexcept {
  std::size_t order[max_rank];
  for (std::size_t i = 0; i < s.rank; ++i) order[i] = i;
  // In std::sort, GCC 16 warns of indices that only a longer array reaches.
  std::partial_sort(order, order + s.rank, order + s.rank,
                    [&](std::size_t i, std::size_t j) { return magnitude(s.strides[i]) < magnitude(s.strides[j]); });
  std::size_t below = 0;
  for (std::size_t k = 0; k < s.rank; ++k) {
    const std::size_t step = magnitude(s.strides[order[k]]);
    const std::size_t most = s.extents[order[k]] - 1;
    if (most != 0 && step <= below) {
      // Can moving along this axis be undone by moving either way along the ones before it?
      bounded_sum sum;
      sum.add(step, most - 1);
      for (std::size_t j = 0; j < k; ++j) sum.add(magnitude(s.strides[order[j]]), 2 * (s.extents[order[j]] - 1));
      if (const verdict v = sum.reaches(below - step, budget); v != verdict::no) return v;
    }
    below += step * most;
  }
  return verdict::no;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
