// What device, pinned and managed buffers share: allocating, cloning and resizing. device_buffer.hpp has the contracts.
#pragma once

#include <hipbuf/detail/owner/api.hpp>
#include <hipbuf/detail/owner/host_owner.hpp>
#include <type_traits>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

template <class T, memory_kind Kind>
using buffer_base =
    std::conditional_t<Kind == memory_kind::device, owner_base<T, device_space>,
                       host_owner<T, std::conditional_t<Kind == memory_kind::pinned, host_space, device_space>>>;

/// The one template under the three buffer names. `Self` is the name.
template <class T, memory_kind Kind, class Self>
class basic_buffer : public buffer_base<T, Kind> {
 public:
  [[nodiscard]] Self clone(call_site where = call_site::here()) const {
    return cloned({"clone", nullptr, true, where});
  }
  [[nodiscard]] Self clone(const stream_ref& s, call_site where = call_site::here()) const {
    return cloned({"clone", &info_of(s), true, where});
  }
  [[nodiscard]] Self clone_async(const stream_ref& s, call_site where = call_site::here()) const {
    return cloned({"clone_async", &info_of(s), false, where});
  }

  [[nodiscard]] std::size_t capacity() const noexcept { return this->capacity_; }

  void resize(count n) { resize_for(room_for::resizing, n, {"resize", nullptr, true, n.where}); }
  void resize(count n, const stream_ref& s) {
    resize_for(room_for::resizing, n, {"resize", &info_of(s), true, n.where});
  }
  void resize_async(count n, const stream_ref& s) {
    require_open(info_of(s), n.where);
    if (n <= capacity() && this->record() != nullptr) share_with_stream(*this->record(), info_of(s), n.where);
    resize_for(room_for::appending, n, {"resize_async", &info_of(s), false, n.where});
  }

  void reserve(count n) { change_room(n > capacity(), room_for::reserving, n, {"reserve", nullptr, true, n.where}); }
  void reserve(count n, const stream_ref& s) {
    change_room(n > capacity(), room_for::reserving, n, {"reserve", &info_of(s), true, n.where});
  }

  void shrink_to_fit(call_site where = call_site::here()) { shrink({"shrink_to_fit", nullptr, true, where}); }
  void shrink_to_fit(const stream_ref& s, call_site where = call_site::here()) {
    shrink({"shrink_to_fit", &info_of(s), true, where});
  }

 protected:
  // NOLINTBEGIN(bugprone-crtp-constructor-accessibility): the three names call these
  basic_buffer() noexcept = default;

  /// `n` plain elements on that device or, if it is negative, on the current one.
  basic_buffer(count n, int device) {
    request asked = request_for(n, this->device_ = device);
    if (n == 0) return;
    asked.device = this->device(n.where).id();
    take({allocate_plain(Kind, asked), n, asked.device}, n);
  }

  /// `n` elements from a stream-ordered source, on a stream that is open. It is inlined, and allocates before there is
  /// a buffer to destroy, so that a temporary stays in registers.
  [[gnu::always_inline]] basic_buffer(count n, const stream_info& s, memory_source& source)
      : basic_buffer(source, request_for(n, s.device, &s), n.value) {}
  [[gnu::always_inline]] basic_buffer(memory_source& source, const request& asked, std::size_t n)
      : basic_buffer(new_room{allocate_owned(source, asked), n, asked.device}) {}
  explicit basic_buffer(const new_room& room) noexcept { take(room, room.capacity); }
  // NOLINTEND(bugprone-crtp-constructor-accessibility)

  /// For a buffer that holds nothing.
  void take(const new_room& room, std::size_t n) noexcept {
    this->device_ = room.device;
    this->capacity_ = room.capacity;
    if (room.memory.record != nullptr) this->hold(room.memory, n);
  }

  static request request_for(count n, int device, const stream_info* s = nullptr) {
    return {checked_bytes(n, sizeof(T), n.where), sizeof(T), alignof(T), n.where, device, s};
  }

  static const stream_info& open(const stream_ref& s, call_site where) {
    require_open(info_of(s), where);
    return info_of(s);
  }

  /// See buffer_facts.
  static constexpr memory_source& (*default_source)(int, call_site) = nullptr;

 private:
  [[nodiscard]] buffer_facts facts() const noexcept {
    return {section_of(this->span_), capacity(), sizeof(T), alignof(T), Kind, this->device_, Self::default_source};
  }

  [[nodiscard]] Self cloned(const call_options& how) const {
    const std::size_t n = this->size();
    Self result;
    static_cast<basic_buffer&>(result).take(make_room(facts(), room_for::clone, n, how), n);
    return result;
  }

  void change_room(bool needed, room_for purpose, std::size_t n, const call_options& how) {
    if (how.stream != nullptr) require_open(*how.stream, how.where);
    if (!needed) return;
    allocation* const old = this->record();
    const new_room room = make_room(facts(), purpose, n, how);
    basic_buffer fresh;
    if (!room.in_place) fresh.take(room, this->size());
    if (this->record() != old) fail<hazard_error>(how.where, "%s of a buffer that was replaced meanwhile", how.name);
    if (room.in_place) return void(this->capacity_ = room.capacity);
    if (old != nullptr) old->invalidate_views();  // one step more than a free, by which a graph tells the two apart
    this->take_over(fresh, how.where);
  }

  void shrink(const call_options& how) {
    change_room(capacity() != this->size(), room_for::resizing, this->size(), how);
  }

  void resize_for(room_for purpose, std::size_t n, const call_options& how) {
    change_room(n > capacity(), purpose, n, how);
    if (n == this->size()) return;
    note_new_size(*this->record(), how.where);
    this->hold({as_address(this->data()), this->record()}, n);
  }
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
