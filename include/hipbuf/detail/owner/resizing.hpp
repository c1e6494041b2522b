// Gives a buffer other memory, for a clone or a change of capacity.
#pragma once

#include <algorithm>
#include <hipbuf/detail/copy/linear_copy.hpp>
#include <hipbuf/detail/memory/embedded_memory.hpp>
#include <hipbuf/detail/memory/hip_source.hpp>
#include <hipbuf/detail/memory/placing.hpp>
#include <hipbuf/detail/owner/buffer_facts.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

inline placement allocate_plain(memory_kind kind, const request& asked) {
  start_observer(asked.where);
  return allocate_owned(plain_source(kind), asked);
}

/// Makes a stream-ordered allocation valid on `s` too.
inline void share_with_stream(allocation& record, const stream_info& s, call_site where) {
  if (!record.is_stream_ordered() || s == record.source->stream_of(record)) return;
  if (record.bytes == 0) return list_user(record, s);
  const device_scope scope(s.device, where);
  note_possible_user(record, s, where);
}

/// Comes with a change of size within the capacity.
inline void note_new_size(allocation& record, call_site where) noexcept {
  if (observer* const w = observer_of(*record.made_in)) w->resizing(record, where);
  const view_tag before = record.tag();
  record.invalidate_views();
  if (open_recorders* const open = active_recorders) open->resized(before);
}

/// One try at other memory for a buffer.
class relocation {
 public:
  relocation(const buffer_facts& buffer, const call_options& how) noexcept
      : buffer_(buffer),
        old_(buffer.elements.tag.record),
        how_(how),
        device_(buffer.device < 0 && how.stream != nullptr ? how.stream->device : buffer.device) {
    how_.intent = purpose::relocation;
  }

  new_room run(room_for purpose, std::size_t n) {
    if (purpose == room_for::clone) return copy_into(n, !how_.wait, false);
    if (purpose == room_for::appending) return grow_ahead(n);
    return purpose == room_for::reserving && extend(n) ? in_place(n) : move_into(n, false, false);
  }

 private:
  [[nodiscard]] new_room in_place(std::size_t n) const noexcept { return {{}, n, device_, true}; }

  /// Spare capacity doubles only while memory is plentiful, so it never takes what the program's arrays need.
  new_room grow_ahead(std::size_t n) {
    const stream_info& s = *how_.stream;
    const bool ordered = buffer_.capacity == 0 || old_->is_stream_ordered();
    recorder* const graph = ordered ? recorder_of(s, how_.where) : nullptr;
    const bool graph_holds_it = graph != nullptr && (buffer_.capacity == 0 || graph->holds(*old_));
    if (const device_scope scope(s.device, how_.where); !graph_holds_it && is_capturing(s, how_.where)) {
      fail<usage_error>(how_.where,
                        "resize_async cannot grow a buffer on a stream that is being captured; reserve first");
    }
    const auto grow = [&](std::size_t room) {
      if (!extend(room)) return move_into(room, ordered, room != n);
      share_with_stream(*old_, s, how_.where);
      return in_place(room);
    };
    const std::size_t now = std::min(buffer_.capacity, max_bytes / buffer_.element / 2);
    const bool doubles = 2 * now > n && dispatch<&memory_source::is_roomy>(*old_->source, 2 * now * buffer_.element,
                                                                           device_, how_.where);
    const std::size_t ample = std::max(n, doubles ? 2 * now : now + now / 8);
    try {
      return grow(ample);
    } catch (const out_of_memory&) {
      if (ample == n) throw;
    }
    return grow(n);
  }

  /// Lengthens the allocation where it is, if its source can.
  [[nodiscard]] bool extend(std::size_t room) const {
    if (buffer_.capacity == 0 || !old_->is_stream_ordered()) return false;
    const std::size_t bytes = checked_bytes(room, buffer_.element, how_.where);
    const std::size_t below = magnitude(buffer_.elements.data - old_->base);
    if (!old_->source->extend(*old_, below + bytes + guard_bytes_of(*old_->source), how_.where)) return false;
    if (observer* const w = observer_of(*old_->made_in)) w->grew(*old_, bytes);
    if (usage_listener* const listener = active_listener) listener->grew(*old_, bytes);
    return true;
  }

  /// From the buffer's source while that lasts. With `ordered` it comes from the default source otherwise.
  placement allocate(std::size_t room, bool ordered, bool optional) {
    request asked{checked_bytes(room, buffer_.element, how_.where), buffer_.element, buffer_.alignment, how_.where,
                  device_};
    const stream_info* const given = how_.stream != nullptr && how_.stream->device == device_ ? how_.stream : nullptr;
    asked.stream = how_.wait ? nullptr : given;
    asked.may_wait = how_.wait;
    asked.optional = optional;
    asked.label = buffer_.label;
    if (old_ != nullptr && old_->is_stream_ordered()) {
      if (const placement like = allocate_once(*old_->source, asked, old_); like.record != nullptr) return like;
      const stream_info other = given != nullptr ? *given : null_stream(device_);  // its own has closed
      request elsewhere = asked;
      elsewhere.stream = &other;
      if (const placement like = allocate_once(*old_->source, elsewhere, old_); like.record != nullptr) return like;
    }
    if (ordered && asked.stream != nullptr && buffer_.default_source != nullptr) {
      return allocate_once(buffer_.default_source(device_, how_.where), asked, nullptr);
    }
    if (room == 0) return {};
    if (device_ < 0) asked.device = device_ = current_device(how_.where);
    asked.stream = nullptr;
    start_observer(how_.where);
    return allocate_once(plain_source(buffer_.kind), asked, nullptr);
  }

  new_room copy_into(std::size_t room, bool ordered, bool optional) {
    const placement fresh = allocate(room, ordered, optional);
    if (fresh.record == nullptr) return {{}, 0, device_};
    std::unique_ptr<allocation, void (*)(allocation*)> owned(fresh.record, [](allocation* r) { free_allocation(*r); });
    section to = buffer_.elements;
    to.data = fresh.data;
    to.tag = fresh.record->tag();
    if (to.item_bytes != 0) copy_span(buffer_.elements, to, how_);
    (void)owned.release();
    return {fresh, room, device_};
  }

  new_room move_into(std::size_t room, bool ordered, bool optional) {
    const new_room result = copy_into(room, ordered, optional);
    if (old_ == nullptr || result.memory.record == nullptr) return result;
    try {
      pass_streams_to(*result.memory.record);
    } catch (...) {
      free_allocation(*result.memory.record);
      throw;
    }
    return result;
  }

  /// The program cannot know whether a buffer moves. So each stream that had it comes after the copy, and is its user.
  void pass_streams_to(allocation& fresh) const {
    const stream_info* const copying = how_.wait || buffer_.elements.item_bytes == 0 ? nullptr : how_.stream;
    if (recorder* const graph = how_.stream != nullptr ? recorder_of(*how_.stream, how_.where) : nullptr) {
      return graph->pass_streams(*old_, fresh, *how_.stream, how_.where);
    }
    std::vector<stream_info> streams = users_of(*old_);
    if (old_->is_stream_ordered()) streams.push_back(old_->source->stream_of(*old_));
    for (const stream_info& each : streams) {
      handle keep;
      if (is_export_consumer(each) || !keep_alive(each, keep)) continue;
      if (!fresh.is_stream_ordered()) {
        list_user(fresh, each);
        continue;
      }
      share_with_stream(fresh, each, how_.where);
      if (copying == nullptr || each == *copying || is_captured(each, how_.where)) continue;
      // Memory that the host reaches is valid at once, so its new users have waited for nothing.
      const bool has_waited = fresh.kind == memory_kind::device && *copying == fresh.source->stream_of(fresh);
      has_waited ? note_wait(each, *copying, false) : order_after(each, *copying, how_.where);
    }
  }

  const buffer_facts& buffer_;
  allocation* old_;
  call_options how_;
  int device_;
};

/// Memory for `n` elements, with the buffer's own in it. Unless it is for a clone, the old memory is to be freed next.
inline new_room make_room(const buffer_facts& buffer, room_for purpose, std::size_t n, call_options how) {
  if (how.stream != nullptr) require_open(*how.stream, how.where);
  return with_shortage_handler(how.stream, how.where, [&](const stream_info* s, bool is_retry) {
    if (is_retry && buffer.elements.tag.record != nullptr) require_current(buffer.elements.tag, how.name, how.where);
    how.stream = s;
    return relocation(buffer, how).run(purpose, n);
  });
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
