// The parts of a graph's memory that later buffers of its capture can have. It makes no HIP call.
#pragma once

#include <algorithm>
#include <hipbuf/detail/base/map.hpp>
#include <hipbuf/detail/base/on_use.hpp>
#include <hipbuf/detail/runtime/stream_info.hpp>
#include <iterator>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

struct graph_slab;

struct graph_gap {
  std::size_t bytes = 0;
  graph_slab* slab = nullptr;
  /// The streams whose captured work uses it, first the one that its last buffer was made on. Empty if it is fresh.
  std::vector<stream_info> streams;
};

template <class = on_use>
class graph_gaps {
 public:
  /// Neighbouring gaps of one slab.
  struct run {
    std::byte* base = nullptr;
    std::size_t bytes = 0;
    graph_slab* slab = nullptr;
  };

  void add(std::byte* base, graph_gap gap) {
    if (gap.bytes == 0) return;
    auto added = gaps_.emplace(base, std::move(gap)).first;
    if (added != gaps_.begin() && merge(std::prev(added), added)) added = std::prev(gaps_.upper_bound(base));
    if (std::next(added) != gaps_.end()) merge(added, std::next(added));
  }

  /// Calls `visit` for each longest run of gaps that are `usable`.
  template <class Usable, class Visit>
  void each_run(Usable usable, Visit visit) const {
    run current;
    for (const auto& [base, gap] : gaps_) {
      if (!usable(gap)) continue;
      if (gap.slab != current.slab || current.base + current.bytes != base) {
        if (current.bytes != 0) visit(current);
        current = {base, 0, gap.slab};
      }
      current.bytes += gap.bytes;
    }
    if (current.bytes != 0) visit(current);
  }

  /// The shortest such run of `bytes` or more, or an empty one.
  template <class Usable>
  [[nodiscard]] run find(std::size_t bytes, Usable usable) const {
    run best;
    each_run(usable, [&](const run& each) {
      if (each.bytes >= bytes && (best.bytes == 0 || each.bytes < best.bytes)) best = each;
    });
    return best;
  }

  /// The streams whose work uses any of the first `bytes` of a run.
  [[nodiscard]] std::vector<stream_info> streams_of(std::byte* base, std::size_t bytes) const {
    std::vector<stream_info> all;
    for (auto each = gaps_.find(base); each != gaps_.end() && each->first < base + bytes; ++each) {
      for (const stream_info& s : each->second.streams) {
        if (std::find(all.begin(), all.end(), s) == all.end()) all.push_back(s);
      }
    }
    return all;
  }

  /// Removes those bytes.
  void take(std::byte* base, std::size_t bytes) noexcept {
    for (std::byte* const end = base + bytes; base != end;) {
      auto node = gaps_.extract(base);
      const std::size_t taken = std::min(node.mapped().bytes, static_cast<std::size_t>(end - base));
      node.key() = base += taken;
      node.mapped().bytes -= taken;
      if (node.mapped().bytes != 0) gaps_.insert(std::move(node));
    }
  }

 private:
  using table = map<std::byte*, graph_gap>;

  bool merge(table::iterator low, table::iterator high) noexcept {
    const bool alike = low->second.slab == high->second.slab && low->second.streams == high->second.streams;
    if (!alike || low->first + low->second.bytes != high->first) return false;
    low->second.bytes += high->second.bytes;
    gaps_.erase(high);
    return true;
  }

  table gaps_;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
