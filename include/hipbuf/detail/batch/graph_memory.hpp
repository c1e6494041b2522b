// The buffers that are made during a capture. Those that are never alive together share the graph's memory.
#pragma once

#include <algorithm>
#include <hipbuf/detail/base/map.hpp>
#include <hipbuf/detail/base/on_use.hpp>
#include <hipbuf/detail/batch/graph_slabs.hpp>
#include <hipbuf/detail/memory/locate.hpp>
#include <memory>
#include <mutex>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Any thread may allocate and free during the capture.
template <class = on_use>
class graph_memory final : public graph_part<>::holder, public std::enable_shared_from_this<graph_memory<>> {
 public:
  placement allocate(memory_source& source, const request& asked, allocation* model) {
    const std::size_t bytes = round_up(padded_bytes(source, asked), base_alignment);
    const std::lock_guard lock(lock_);
    graph_slabs<>& from = by_origin_[source.origin()];
    const graph_gaps<>::run room = from.find_room(source, model, bytes, asked);
    if (room.bytes == 0) return {};
    const std::vector<stream_info> earlier = from.gaps.streams_of(room.base, bytes);
    for (const stream_info& s : earlier) order_unobserved(*asked.stream, s, asked.where);
    parts_.reserve(std::bit_ceil(parts_.size() + 1));
    graph_part<>& part = graph_part<>::make(shared_from_this(), *room.slab, room.base, bytes, asked);
    from.gaps.take(room.base, bytes);
    part.reuses_memory = !earlier.empty();
    const placement memory = place(*part.record, asked, nullptr);
    begin_export(*part.record);
    parts_.push_back(&part);
    return memory;
  }

  /// The part that a record is, if it was made in this capture.
  [[nodiscard]] graph_part<>* part_of(const allocation& record) const noexcept {
    auto* const part = record.source->traits.in_graph ? static_cast<graph_part<>*>(record.source) : nullptr;
    return part != nullptr && part->is_of(*this) ? part : nullptr;
  }

  /// Notes captured work on `s`, and orders a new branch after the earlier users of the memory.
  void note_use(graph_part<>& part, const stream_info& s, graph_part<>::use how, call_site where) {
    const std::lock_guard lock(lock_);
    if (part.first_use == graph_part<>::use::unknown) part.first_use = how;
    if (std::find(part.streams.begin(), part.streams.end(), s) != part.streams.end()) return;
    if (part.reuses_memory) order_unobserved(s, part.streams.front(), where);
    part.streams.push_back(s);
  }

  void pass_streams(graph_part<>& old, graph_part<>& fresh, const stream_info& copying, call_site where) {
    const std::lock_guard lock(lock_);
    for (const stream_info& s : old.streams) {
      note_use(fresh, s, graph_part<>::use::unknown, where);
      order_unobserved(s, copying, where);
      note_wait(s, copying, true);
    }
  }

  /// Follows the end of the capture, whether or not that succeeded.
  void finish(call_site where) {
    const std::lock_guard lock(lock_);
    finished_ = true;
    for (graph_part<>* const part : parts_) {
      if (!owner_has_left(*part->record)) survivors_.push_back({part, part->record->tag()});
    }
    for (auto& [origin, from] : by_origin_) {
      for (const auto& slab : from.slabs) slabs_.push_back(slab);
    }
    by_origin_.clear();
    if (observer* const w = active_observer()) set_up_guards(*w, where);
    for (const auto& [part, tag] : survivors_) {
      if (!part->streams.front().closed()) note_user(*part->slab->record, part->streams.front(), where);
    }
  }

  /// Refuses a launch that would not give a buffer which outlived the capture its values. One that was freed needs
  /// none.
  void require_launchable(call_site where) const {
    for (const auto& [part, tag] : survivors_) {
      const bool left = owner_has_left(*tag.record);
      if (tag.record->generation != tag.generation + (left ? allocation::generation_step : 0)) {
        refuse_stale_view(tag, format("the graph, which made a buffer%s,", made_at(*part).c_str()).c_str(), where);
      }
      if (left || !part->loses_input(launched_)) continue;
      fail<hazard_error>(
          where,
          "the buffer made%s has been written for the graph to read, and the graph's earlier temporaries "
          "share its memory; make it before the capture",
          made_at(*part).c_str());
    }
  }

  void note_launch(const stream_info& s, call_site where) {
    for (const auto& slab : slabs_) note_user(*slab->record, s, where);
    for (const auto& [part, tag] : survivors_) {
      if (!owner_has_left(*tag.record)) note_user(*tag.record, s, where);
    }
    launched_ = true;
  }

  /// The graph is going, and its last launch is complete.
  void let_go() noexcept {
    std::unique_lock lock(lock_);
    finished_ = true;
    const std::vector<graph_part<>*> parts = std::move(parts_);
    lock.unlock();
    for (graph_part<>* const part : parts) end_export(*part->record);
    by_origin_.clear();
    slabs_.clear();
  }

 private:
  struct survivor {
    graph_part<>* part;
    view_tag tag;
  };

  static std::string made_at(const graph_part<>& part) { return at_text(part.where.file_name(), part.where.line()); }

  /// The host may have written its own kinds of memory already, for every launch to read, so those are not reused.
  void part_freed(graph_part<>& part) noexcept override {
    const std::lock_guard lock(lock_);
    if (finished_ || part.record->kind != memory_kind::device) return;
    or_report([&] {
      by_origin_[part.slab->record->source->origin()].gaps.add(part.record->base,
                                                               {part.record->bytes, part.slab.get(), part.streams});
    });
  }

  /// Poisons the memory, which could not be done during the capture. A buffer's guard zones then stay as they are if
  /// every buffer that overlaps it has its place and size.
  void set_up_guards(observer& w, call_site where) {
    for (const auto& slab : slabs_) {
      allocation& record = *slab->record;
      if (record.kind != memory_kind::device) continue;
      const device_scope scope(record.device, where);
      const stream_info own = record.source->stream_of(record);
      const stream_info s = own.closed() ? helper_stream(record.device, where) : own;
      w.cache_grew(record.base, record.bytes, s, where);
      // A buffer's zones are read on its own stream, even if the graph never runs.
      const auto is_on_s = [&](const graph_part<>* part) { return part->streams.front() == s; };
      if (std::none_of(parts_.begin(), parts_.end(), is_on_s)) {
        wait_for_stream(s, where);
        continue;
      }
      for (const graph_part<>* const part : parts_) {
        if (part->slab == slab && !part->streams.front().closed()) note_user(record, part->streams.front(), where);
      }
    }
    std::vector<graph_part<>*> sorted = parts_;
    std::sort(sorted.begin(), sorted.end(), [](auto* a, auto* b) { return a->record->base < b->record->base; });
    for (auto first = sorted.begin(), last = first; first != sorted.end(); first = last) {
      bool alike = true;
      for (const std::byte* end = (*first)->record->end(); last != sorted.end() && (*last)->record->base < end;
           ++last) {
        const allocation& each = *(*last)->record;
        alike = alike && each.base == (*first)->record->base && each.end() == end &&
                (*last)->element_bytes == (*first)->element_bytes;
        end = std::max<const std::byte*>(end, each.end());
      }
      for (auto each = first; alike && each != last; ++each) w.guards_kept(*(*each)->record);
    }
  }

  std::recursive_mutex lock_;  ///< A source that runs short destroys finished callbacks, which may own parts.
  bool finished_ = false;
  std::vector<graph_part<>*> parts_;  ///< Each is kept by an export.
  map<const void*, graph_slabs<>> by_origin_;
  // After the capture, which only launches read, in turn.
  std::vector<std::shared_ptr<graph_slab>> slabs_;
  std::vector<survivor> survivors_;
  bool launched_ = false;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
