// The memory that a graph takes from one allocator, and the choice of a place in it for each buffer of the capture.
#pragma once

#include <bit>
#include <hipbuf/detail/base/on_use.hpp>
#include <hipbuf/detail/batch/graph_gaps.hpp>
#include <hipbuf/detail/batch/graph_part.hpp>
#include <hipbuf/detail/memory/placing.hpp>
#include <hipbuf/detail/runtime/helper_streams.hpp>
#include <memory>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Its owner locks it. A call of the source may free buffers, which adds gaps, so none is held across one.
template <class = on_use>
class graph_slabs {
 public:
  using run = graph_gaps<>::run;

  graph_gaps<> gaps;
  std::vector<std::shared_ptr<graph_slab>> slabs;

  /// Gaps for `bytes`, the cheapest way first, or an empty run if there can be no more like `model`. Other streams'
  /// work may use them still.
  run find_room(memory_source& source, allocation* model, std::size_t bytes, const request& asked) {
    const stream_info& s = *asked.stream;
    const auto is_clear = [&](const graph_gap& gap) {
      return suits(*gap.slab, bytes) &&
             std::count(gap.streams.begin(), gap.streams.end(), s) == std::ssize(gap.streams);
    };
    const auto is_own = [&](const graph_gap& gap) {
      return suits(*gap.slab, bytes) && (gap.streams.empty() || gap.streams.front() == s);
    };
    if (const run found = gaps.find(bytes, is_clear); found.bytes != 0) return found;
    std::size_t held_up = 0;
    std::size_t largest = 0;
    gaps.each_run(is_own, [&](const run& each) { held_up += each.bytes, largest = std::max(largest, each.bytes); });
    if (held_up >= most_held_up && largest >= bytes) return gaps.find(bytes, is_own);
    if (extend_a_slab(bytes, is_clear, asked.where)) return gaps.find(bytes, is_clear);
    try {
      return add_slab(source, model, bytes, largest, asked) ? gaps.find(bytes, is_clear) : run{};
    } catch (const out_of_memory&) {
      const auto any = [](const graph_gap&) { return true; };
      if (gaps.find(bytes, any).bytes == 0 && !extend_a_slab(bytes, any, asked.where)) throw;
      return gaps.find(bytes, any);
    }
  }

 private:
  /// The bytes that a stream leaves to other branches before it waits for them rather than take more.
  static constexpr std::size_t most_held_up = 64 * mebibyte;

  /// A small buffer that outlives the graph should not keep a large slab.
  static bool suits(const graph_slab& slab, std::size_t bytes) noexcept {
    return bytes >= 128 * kibibyte || slab.record->bytes <= 4 * mebibyte;
  }

  /// Lengthens one of the latest slabs, so that the usable gaps at its end come to `bytes`.
  template <class Usable>
  bool extend_a_slab(std::size_t bytes, Usable usable, call_site where) {
    for (std::size_t i = slabs.size(), left = 8; i-- != 0 && left-- != 0;) {
      graph_slab& slab = *slabs[i];
      allocation& record = *slab.record;
      std::byte* const end = record.end();
      std::size_t tail = 0;
      gaps.each_run(usable, [&](const run& each) {
        tail = each.base + each.bytes == end && each.slab == &slab ? each.bytes : tail;
      });
      const std::size_t longer = record.bytes + bytes - tail;
      if ((bytes < 128 * kibibyte && longer > 4 * mebibyte) || !record.source->extend(record, longer, where)) continue;
      gaps.add(end, {magnitude(record.end() - end), &slab, {}});
      if (usage_listener* const listener = active_listener) listener->grew(record, record.bytes);
      return true;
    }
    return false;
  }

  /// Takes memory that is idle on the captured stream. Any other comes by way of a stream of the library's, since
  /// nothing may be queued on that one or wait for it. It gets room to spare, as a slab that is outgrown must stay.
  bool add_slab(memory_source& source, allocation* model, std::size_t bytes, std::size_t outgrown, request asked) {
    usage_listener* const listener = prepare_listener(asked.where);
    const auto slab = std::make_shared<graph_slab>();
    slab->self = slab;
    slabs.reserve(std::bit_ceil(slabs.size() + 1));
    const auto take = [&](std::size_t n, bool optional) {
      request terms = asked;
      terms.optional = asked.optional || optional;
      terms.bytes = n;
      slab->record = model != nullptr ? source.allocate_like(*model, n, terms) : source.allocate(n, terms);
      if (slab->record != nullptr && listener != nullptr) listener->allocated(*slab->record, terms);
    };
    asked.idle_only = asked.may_grow = true;
    take(bytes, false);
    const stream_info helper =
        slab->record == nullptr ? helper_stream(asked.stream->device, asked.where) : stream_info{};
    asked.stream = &helper;
    asked.idle_only = false;
    const bool may_be_shared = source.traits.kind == memory_kind::device && bytes >= mebibyte;
    for (std::size_t spare =
             !may_be_shared ? 0
                            : std::max(bytes / 16, outgrown < bytes ? 2 * outgrown - std::min(2 * outgrown, bytes) : 0);
         slab->record == nullptr && spare != 0; spare = spare >= bytes / 8 ? spare / 2 : 0) {
      try {
        take(round_up(bytes + spare, base_alignment), true);
        break;
      } catch (const out_of_memory&) {  // NOLINT(bugprone-empty-catch): less is tried next
      }
    }
    if (slab->record == nullptr) take(bytes, false);
    if (slab->record == nullptr) return false;
    gaps.add(slab->record->base, {slab->record->bytes, slab.get(), {}});
    slabs.push_back(slab);
    return true;
  }
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
