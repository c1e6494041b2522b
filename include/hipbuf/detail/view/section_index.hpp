// Finds, among many sections, the few that another may overlap. It makes no HIP call.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <hipbuf/detail/base/map.hpp>
#include <hipbuf/detail/base/on_use.hpp>
#include <hipbuf/detail/base/sizes.hpp>
#include <hipbuf/detail/view/section.hpp>
#include <numeric>
#include <set>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// At least the offsets of a section's bytes from its lowest: the sums of up to `most` times each `step`.
template <class = on_use>
class offset_set {
 public:
  explicit offset_set(const section& s) {
    terms_.push_back({1, s.item_bytes - 1});
    for (std::size_t i = 0; i < s.rank; ++i) {
      if (s.extents[i] != 1) terms_.push_back({magnitude(s.strides[i]) * s.item_bytes, s.extents[i] - 1});
    }
    nest();
  }

  /// The sums of an offset from each.
  [[nodiscard]] offset_set plus(const offset_set& other) const {
    offset_set sum = *this;
    sum.terms_.insert(sum.terms_.end(), other.terms_.begin(), other.terms_.end());
    sum.nest();
    return sum;
  }

  /// Equal for sets of the same steps, whose counts differ by less than a factor of two.
  [[nodiscard]] std::vector<std::size_t> kind() const {
    std::vector<std::size_t> numbers;
    for (const term& t : terms_) numbers.insert(numbers.end(), {t.step, std::bit_floor(t.most)});
    return numbers;
  }

  /// Takes in a set of its kind.
  void widen(const offset_set& other) noexcept {
    for (std::size_t i = 0; i < terms_.size(); ++i) terms_[i].most = std::max(terms_[i].most, other.terms_[i].most);
  }

  [[nodiscard]] std::size_t last() const noexcept { return reach(terms_.size()); }

  /// The least offset from `at` on, which is at most `last()`, of a set that has not been widened.
  [[nodiscard]] std::size_t next(std::size_t at) const noexcept {
    std::size_t rest = at;
    for (std::size_t i = terms_.size(); i-- > 1;) {
      rest %= terms_[i].step;
      if (rest > reach(i)) return at - rest + terms_[i].step;
    }
    return at;
  }

 private:
  struct term {
    std::size_t step;
    std::size_t most;
  };

  [[nodiscard]] std::size_t reach(std::size_t terms) const noexcept {
    std::size_t sum = 0;
    for (std::size_t i = 0; i < terms; ++i) sum += terms_[i].step * terms_[i].most;
    return sum;
  }

  /// Merges steps until each leaves a gap after all the smaller ones. The first is 1.
  void nest() {
    std::erase_if(terms_, [](const term& t) { return t.step == 0; });
    std::sort(terms_.begin(), terms_.end(), [](const term& a, const term& b) { return a.step < b.step; });
    std::size_t kept = 1;
    for (std::size_t i = 1; i < terms_.size(); ++i) {
      term t = terms_[i];
      while (kept != 0 && t.step <= reach(kept) + 1) {
        const term lower = terms_[--kept];
        const std::size_t step = std::gcd(lower.step, t.step);
        t = {step, (lower.step * lower.most + t.step * t.most) / step};
      }
      terms_[kept++] = t;
    }
    terms_.resize(kept);
  }

  std::vector<term> terms_;
};

/// The columns or boxes of one array all lie within each other's ends, so those do not tell them apart. Sections of one
/// kind are kept in the order of their addresses, and a search jumps between the places at which one could overlap.
template <class = on_use>
class section_index {
 public:
  /// If it throws, all that were there can still be found.
  void add(const section& s, bool written, std::size_t number) {
    const offset_set<> offsets(s);
    families& near = join(address_of(s.begin()), address_of(s.end()));
    family& f = near.try_emplace({written, offsets.kind()}, family{offsets, {}}).first->second;
    f.offsets.widen(offsets);
    f.members.emplace(address_of(s.begin()), number);
  }

  /// Calls `visit` with the number of each that overlaps `s`, and of some near it. Of two, one must be written.
  template <class Visit>
  void each_near(const section& s, bool written, Visit visit) const {
    const std::uintptr_t begin = address_of(s.begin());
    const std::uintptr_t end = address_of(s.end());
    for (auto r = regions_.upper_bound(begin); r != regions_.end() && r->second.begin < end; ++r) {
      for (const auto& [kind, f] : r->second.inside) {
        if (!written && !kind.first) continue;
        // Counted so that the lowest member that could overlap is at 0.
        const offset_set<> places = f.offsets.plus(offset_set<>(s));
        const std::size_t before = f.offsets.last();
        auto m = f.members.lower_bound({begin - std::min(begin, before), 0});
        while (m != f.members.end() && m->first < end) {
          const std::size_t at = m->first + before - begin;
          const std::size_t next = places.next(at);
          if (next == at) visit(m->second);
          m = next == at ? std::next(m) : f.members.lower_bound({m->first + (next - at), 0});
        }
      }
    }
  }

 private:
  struct family {
    offset_set<> offsets;                                      ///< Those of every member.
    std::set<std::pair<std::uintptr_t, std::size_t>> members;  ///< The lowest address and the number of each.
  };
  using families = map<std::pair<bool, std::vector<std::size_t>>, family>;

  /// Addresses that sections reach across. Regions do not overlap.
  struct region {
    std::uintptr_t begin;
    families inside;
  };

  static std::uintptr_t address_of(const std::byte* p) noexcept { return reinterpret_cast<std::uintptr_t>(p); }

  /// Makes one region of those addresses and all regions that have any of them.
  families& join(std::uintptr_t begin, std::uintptr_t end) {
    auto r = regions_.upper_bound(begin);
    if (r == regions_.end() || r->second.begin >= end)
      return regions_.emplace(end, region{begin, {}}).first->second.inside;
    auto joined = regions_.extract(r++);
    joined.mapped().begin = std::min(joined.mapped().begin, begin);
    for (; r != regions_.end() && r->second.begin < end; r = regions_.erase(r)) {
      joined.key() = r->first;
      merge(joined.mapped().inside, r->second.inside);
    }
    joined.key() = std::max(joined.key(), end);
    return regions_.insert(std::move(joined)).position->second.inside;
  }

  /// The fewer move to the more.
  static void merge(families& into, families& from) noexcept {
    if (into.size() < from.size()) into.swap(from);
    into.merge(from);
    for (auto& [kind, left] : from) {
      family& f = into.find(kind)->second;
      f.offsets.widen(left.offsets);
      if (f.members.size() < left.members.size()) f.members.swap(left.members);
      f.members.merge(left.members);
    }
  }

  map<std::uintptr_t, region> regions_;  ///< By their ends.
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
