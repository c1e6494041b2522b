// What device, pinned and managed buffers share: allocating, cloning and resizing.
#pragma once

#include <algorithm>
#include <hipbuf/detail/base/sizes.hpp>
#include <hipbuf/detail/owner/api.hpp>
#include <hipbuf/detail/owner/host_owner.hpp>
#include <type_traits>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

template <class T, memory_kind Kind>
using buffer_base =
    std::conditional_t<Kind == memory_kind::device, owner_base<T, device_space>,
                       host_owner<T, std::conditional_t<Kind == memory_kind::pinned, host_space, device_space>>>;

[[gnu::noinline]] inline placement acquire_plain(memory_kind kind, const request& asked) {
  return acquire(plain_source(kind), asked, start_observer(asked.where));
}

/// From the source and stream of `model`, if it has them still.
[[gnu::noinline]] inline placement acquire_like(allocation* model, const request& asked) {
  if (model == nullptr || !model->is_stream_ordered()) return {};
  return acquire(*model->source, asked, active_observer(), model);
}

/// How a buffer gets a new allocation.
struct relocation {
  bool ordered = false;   ///< It comes from the default source rather than be a plain one.
  bool optional = false;  ///< See request.
};

/// The one template under the three buffer names. `Self` is the name.
template <class T, memory_kind Kind, class Self>
class basic_buffer : public buffer_base<T, Kind> {
 public:
  // NOLINTBEGIN(bugprone-crtp-constructor-accessibility): the three names inherit these, with their access

  /// An empty buffer. It calls nothing.
  basic_buffer() noexcept = default;

  /// `n` elements with no set value, on the current device. With `n` of 0 it calls nothing.
  /// @throws bounds_error if `n` is negative, or its bytes overflow.
  /// @throws out_of_memory if there is not enough, even after the library has given back what it holds idle.
  /// @throws hip_error if the runtime fails.
  explicit basic_buffer(count n) { allocate(n); }

  /// The same on that device.
  basic_buffer(count n, hipbuf::device d) {
    this->device_ = d.id();
    allocate(n);
  }

  /// A second number would be neither a value nor a stream. To set the elements, call `fill`.
  template <class Value>
    requires std::is_arithmetic_v<Value>
  basic_buffer(count n, Value value) = delete;  // there is no fill constructor: call fill afterwards

  // NOLINTEND(bugprone-crtp-constructor-accessibility)

  /// A new buffer with the same elements, on the same device, and from the same source and stream while they last.
  /// It is ordered as `copy` with no stream is, and throws what that and the constructors throw.
  [[nodiscard]] Self clone(call_site where = call_site::here()) const {
    return relocated({this->size(), where}, this->size(), {"clone", nullptr, true, where});
  }
  /// The same, copied on `s`.
  [[nodiscard]] Self clone(const stream_ref& s, call_site where = call_site::here()) const {
    return relocated({this->size(), where}, this->size(), {"clone", &info_of(s), true, where});
  }

  /// The same without waiting, valid in the order of `s`: from the same stream-ordered source while that lasts, and
  /// else as a new buffer on `s` is made.
  [[nodiscard]] Self clone_async(const stream_ref& s, call_site where = call_site::here()) const {
    return relocated({this->size(), where}, this->size(), {"clone_async", &info_of(s), false, where},
                     {.ordered = true});
  }

  /// The number of elements that it has room for.
  [[nodiscard]] std::size_t capacity() const noexcept { return this->capacity_; }

  /// Moves to a new allocation of `n` elements, made as by `clone`, and keeps the elements that fit. It stays where it
  /// is within a capacity that `reserve` or `resize_async` made, and if it shrinks and there is no memory to move to.
  /// New elements have no set value. Unless the size stays the same, old spans and views are stale. If it throws,
  /// nothing has changed.
  void resize(count n) { resize_on(n, nullptr); }
  /// The same, copied on `s`. A buffer that has no device yet takes the stream's.
  void resize(count n, const stream_ref& s) { resize_on(n, &info_of(s)); }

  /// Resizes in the order of `s`. It keeps its capacity, which at least doubles when it is too small, if there is
  /// memory for that. A buffer that was made on a stream, or that has no memory yet, does not wait; any other waits
  /// when it moves, as every free of such a buffer does. Whether it moves or not, it is as if `used_on` had been called
  /// for `s` and for every stream that it was made or used on.
  void resize_async(count n, const stream_ref& s) {
    require_open(info_of(s), n.where);
    if (n > capacity()) {
      grow_async(n, info_of(s));
    } else {
      use_on(info_of(s), n.where);
    }
    if (n == this->size()) return;
    set_size(n);
    this->keeps_capacity_ = true;
  }

  /// Makes room for `n` elements. If that moves it, as `resize` would, old spans and views are stale.
  void reserve(count n) { reserve_on(n, nullptr); }
  /// The same, copied on `s`.
  void reserve(count n, const stream_ref& s) { reserve_on(n, &info_of(s)); }

  /// Moves to an allocation with no room to spare, unless it has none.
  void shrink_to_fit(call_site where = call_site::here()) { shrink_on(nullptr, where); }
  /// The same, copied on `s`.
  void shrink_to_fit(const stream_ref& s, call_site where = call_site::here()) { shrink_on(&info_of(s), where); }

 protected:
  /// @cond
  /// `n` elements from a stream-ordered source, on a stream that is open.
  void allocate_on(count n, const stream_info& s, memory_source& source) {
    take(acquire(source, request_for(n, s.device, &s), active_observer()), n, s.device);
  }

  void take(const placement& memory, std::size_t n, int device) noexcept {
    this->device_ = device;
    if (memory.record == nullptr) return;
    this->hold(memory, n);
    this->capacity_ = n;
  }

  static request request_for(count n, int device, const stream_info* s = nullptr) {
    return {checked_bytes(n, sizeof(T), n.where), sizeof(T), alignof(T), n.where, device, s};
  }

  /// The source of a buffer that is made on a stream and names none, or null if that kind is not stream-ordered.
  static memory_source* default_source(const stream_info& /*s*/, call_site /*where*/) { return nullptr; }
  /// @endcond

 private:
  void allocate(count n, bool optional = false) {
    request asked = request_for(n, -1);
    if (n == 0) return;
    asked.optional = optional;
    asked.device = this->device(n.where).id();
    take(acquire_plain(Kind, asked), n, asked.device);
  }

  /// A new buffer with room for `room` elements, and the first `n` of this one's.
  [[nodiscard]] Self relocated(count room, std::size_t n, call_options how, relocation terms = {}) const {
    const stream_info* const s = how.stream;
    if (s != nullptr) require_open(*s, how.where);
    const int device = this->device_ < 0 && s != nullptr ? s->device : this->device_;
    request asked = request_for(room, device, !how.wait && s->device == device ? s : nullptr);
    asked.may_wait = how.wait;
    asked.optional = terms.optional;
    Self result;
    basic_buffer& fresh = result;
    fresh.take(acquire_like(this->record(), asked), room, device);
    if (fresh.record() == nullptr && terms.ordered && asked.stream != nullptr) {
      if (memory_source* const source = Self::default_source(*s, how.where)) {
        fresh.take(acquire(*source, asked, active_observer()), room, device);
      }
    }
    if (fresh.record() == nullptr) fresh.allocate(room, terms.optional);
    how.intent = purpose::relocation;
    transfer(this->span_.first(n), fresh.span_, how);
    return result;
  }

  /// Moves to an allocation with room for `room` elements, and keeps those that fit.
  void move_to(count room, const call_options& how, relocation terms = {}) {
    const std::size_t n = std::min(room.value, this->size());
    Self result = relocated(room, n, how, terms);
    basic_buffer& fresh = result;
    fresh.span_ = fresh.span_.first(n);
    if (!how.wait && this->record() != nullptr)
      inherit_streams(*fresh.record(), *this->record(), *how.stream, how.where);
    this->take_over(fresh, how.where);
  }

  void use_on(const stream_info& s, call_site where) {
    allocation* const held = this->record();
    if (held != nullptr && held->is_stream_ordered()) share_with_stream(*held, s, where);
  }

  /// Takes another size within the capacity.
  void set_size(count n) noexcept {
    allocation* const held = this->record();
    if (held == nullptr) return;
    if (observer* const w = observer_of(*held->made_in)) w->resizing(*held, n.where);
    held->invalidate_views();
    this->hold({as_address(this->data()), held}, n);
  }

  /// Lengthens the allocation where it is, if its source can. Guard zones would be in the way.
  bool extend(count room) {
    allocation* const held = this->record();
    if (capacity() == 0 || !held->is_stream_ordered() || is_watched(*held)) return false;
    const std::size_t bytes =
        magnitude(as_address(this->data()) - held->base) + checked_bytes(room, sizeof(T), room.where);
    if (!held->source->extend(*held, bytes, room.where)) return false;
    this->capacity_ = room;
    return true;
  }

  void resize_on(count n, const stream_info* s) {
    if (n == this->size()) return;
    if (s != nullptr) require_open(*s, n.where);
    if (this->keeps_capacity_ && n <= capacity()) return set_size(n);
    try {
      move_to(n, {"resize", s, true, n.where}, {.optional = n <= capacity()});
      this->span_ = {from_parts{}, this->data(), n, tag_of(this->span_)};
    } catch (const out_of_memory&) {
      if (n > capacity()) throw;
      set_size(n);
    }
  }

  [[gnu::noinline]] void grow_async(count n, const stream_info& s) {
    const count ample(std::max(n.value, std::min(capacity(), max_bytes / sizeof(T) / 2) * 2), n.where);
    const call_options how{"resize_async", &s, false, n.where};
    const bool ordered = capacity() == 0 || this->record()->is_stream_ordered();
    recorder* const graph = ordered ? recorder_of(s, n.where) : nullptr;
    const bool graph_holds_it = graph != nullptr && (capacity() == 0 || graph->holds(*this->record()));
    if (const device_scope scope(s.device, n.where); !graph_holds_it && is_capturing(s, n.where)) {
      fail<usage_error>(n.where, "resize_async cannot grow a buffer on a stream that is being captured; reserve first");
    }
    const auto grow = [&](count room) { extend(room) ? use_on(s, n.where) : move_to(room, how, {ordered, room != n}); };
    try {
      grow(ample);
    } catch (const out_of_memory&) {
      if (ample == n) throw;
      grow(n);
    }
  }

  void reserve_on(count n, const stream_info* s) {
    if (s != nullptr) require_open(*s, n.where);
    if (n > capacity() && !extend(n)) move_to(n, {"reserve", s, true, n.where});
    this->keeps_capacity_ = true;
  }

  void shrink_on(const stream_info* s, call_site where) {
    if (s != nullptr) require_open(*s, where);
    if (capacity() != this->size()) move_to({this->size(), where}, {"shrink_to_fit", s, true, where});
    this->keeps_capacity_ = false;
  }
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
