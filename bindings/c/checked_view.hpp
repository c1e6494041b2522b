// Turns a hipbuf_view into a section.
#pragma once

#include <bit>
#include <hipbuf/detail/memory/locate.hpp>
#include <hipbuf/detail/memory/lookup_cache.hpp>

#include "objects.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::detail::c {

/// Refuses a value that the host could not read.
inline void require_on_host(const void* value, call_site where) {
  int device = -1;
  if (identify_address(&required(static_cast<const std::byte*>(value), "the value", where), device, -1, where) !=
      memory_kind::device)
    return;
  fail<usage_error>(where, "the value is in the memory of device %d, which the host cannot read", device);
}

/// What such elements are made of, which is nothing if they cannot be added.
inline number_type number_type_of(hipbuf_type type, std::size_t element) noexcept {
  const std::size_t bytes = type == HIPBUF_COMPLEX && element % 2 == 0 ? element / 2 : element;
  const bool floating = type == HIPBUF_FLOATING || type == HIPBUF_COMPLEX;
  const bool known = floating ? bytes >= 4 : type == HIPBUF_SIGNED || type == HIPBUF_UNSIGNED;
  return known && bytes <= 8 && std::has_single_bit(bytes) ? number_type{static_cast<unsigned>(bytes), floating}
                                                           : number_type{};
}

/// The bytes of two views that have the same elements and extents, and lie packed with the first axis the fastest.
/// It is 0 for any others, and for those that `checked_view` has more to say of.
inline std::size_t bytes_if_packed_alike(const hipbuf_view& a, const hipbuf_view& b) noexcept {
  if (a.rank != b.rank || a.element != b.element || a.rank < 0 || a.rank > HIPBUF_MAX_RANK) return 0;
  std::int64_t count = 1;
  for (int axis = 0; axis < a.rank; ++axis) {
    if (a.extents[axis] != b.extents[axis] || a.extents[axis] < 0 || a.strides[axis] != count ||
        b.strides[axis] != count || __builtin_mul_overflow(count, a.extents[axis], &count))
      return 0;
  }
  std::size_t bytes = 0;
  const auto is_sound = [](const hipbuf_view& v) {
    return v.offset <= max_bytes && (v.buffer.id != 0) != (v.address != nullptr);
  };
  return !__builtin_mul_overflow(count, a.element, &bytes) && bytes <= max_bytes && is_sound(a) && is_sound(b) ? bytes
                                                                                                               : 0;
}

/// The library's pinned memory that has this byte, or null. Programs copy from the same few places again and again, so
/// a thread keeps its answers.
inline allocation* pinned_memory_at(const std::byte* address) {
  struct answer {
    const std::byte* address;
    std::size_t changes;
    allocation* record;
  };
  static constinit thread_local answer known[32] = {};
  answer& a = known[hash_of(address, 5)];
  owner_index& index = pinned_memory();
  if (const std::size_t now = index.changes(); a.address != address || a.changes != now)
    a = {address, now, index.find(address, address + 1)};
  return a.record;
}

/// A view as the library takes it: checked, without its axes of length 1, and holding its buffer for the call.
class checked_view {
 public:
  checked_view(const hipbuf_view* given, const char* role, call_site where) {
    const hipbuf_view& v = required(given, role, where);
    if (v.rank < 0 || v.rank > HIPBUF_MAX_RANK || v.element == 0) {
      fail<bounds_error>(where, "%s has rank %d and elements of %zu bytes", role, v.rank, v.element);
    }
    if (v.buffer.id != 0 && v.address != nullptr) fail<usage_error>(where, "%s has both a buffer and an address", role);
    if (v.buffer.id != 0) buffer_ = buffers::find(v.buffer.id, where);
    memory_ = {nullptr, v.element, 0, extents_, strides_};
    std::int64_t reach[2] = {0, 0};  // below and above index 0, in bytes
    bytes_ = v.element;
    bool wild = v.element > max_bytes || v.offset > max_bytes;
    for (int axis = 0; axis < v.rank; ++axis) {
      const std::int64_t extent = v.extents[axis], stride = v.strides[axis];
      if (extent < 0) fail<bounds_error>(where, "%s has the extent %lld", role, static_cast<long long>(extent));
      if (extent == 1) continue;
      extents_[memory_.rank] = static_cast<std::size_t>(extent);
      strides_[memory_.rank++] = stride;
      empty_ = empty_ || extent == 0;
      std::int64_t length = 0, &side = reach[stride < 0 ? 0 : 1];
      wild = wild || __builtin_mul_overflow(extent - 1, stride, &length) ||
             __builtin_mul_overflow(length, as_signed(v.element), &length) ||
             __builtin_add_overflow(side, length, &side) || __builtin_mul_overflow(bytes_, extent, &bytes_);
    }
    if (empty_) return;
    const __int128_t begin = __int128_t{reach[0]} + v.offset, end = __int128_t{reach[1]} + v.offset + v.element;
    if (wild || bytes_ > max_bytes || end - begin > max_bytes)
      fail<bounds_error>(where, "the size of %s overflows", role);
    if (!buffer_ && v.address == nullptr) fail<invalid_handle>(where, "%s has neither a buffer nor an address", role);
    memory_.data = (buffer_ ? buffer_->all.data : static_cast<std::byte*>(v.address)) + v.offset;
    buffer_ ? require_inside(begin, end, role, where)
            : identify(memory_.data + reach[0], memory_.data + reach[1] + v.element, where);
  }
  /// For a view whose `bytes_if_packed_alike` are not 0. Its memory is one element of them all.
  [[gnu::always_inline]] checked_view(const hipbuf_view& v, std::size_t bytes, const char* role, call_site where)
      : buffer_(v.buffer.id != 0 ? buffers::find(v.buffer.id, where) : buffers::use()),
        memory_{(buffer_ ? buffer_->all.data : static_cast<std::byte*>(v.address)) + v.offset, bytes},
        bytes_(bytes) {
    buffer_ ? require_inside(v.offset, v.offset + bytes, role, where)
            : identify(memory_.data, memory_.data + bytes, where);
  }
  checked_view(const checked_view&) = delete;
  checked_view& operator=(const checked_view&) = delete;
  [[gnu::always_inline]] ~checked_view() = default;

  [[nodiscard]] bool empty() const noexcept { return empty_; }
  [[nodiscard]] const section& memory() const noexcept { return memory_; }

  /// Whether each element follows the last, with the first axis or else the last the fastest.
  [[nodiscard]] bool is_packed(bool first_fastest) const noexcept {
    std::size_t next = 1;
    for (std::size_t i = 0; i < memory_.rank; ++i) {
      const std::size_t axis = first_fastest ? i : memory_.rank - 1 - i;
      if (strides_[axis] != as_signed(next)) return false;
      next *= extents_[axis];
    }
    return true;
  }

  /// All of a packed view as one element.
  [[nodiscard]] section as_span() const noexcept {
    return {memory_.data, empty_ ? 0 : bytes_, 0, nullptr, nullptr, memory_.tag, memory_.typed_device};
  }

 private:
  [[gnu::always_inline]] void require_inside(__int128_t begin, __int128_t end, const char* role, call_site where) {
    if (begin < 0 || end > buffer_->all.item_bytes) {
      fail<bounds_error>(where, "%s reaches from byte %lld to byte %lld of a buffer of %zu", role,
                         static_cast<long long>(begin), static_cast<long long>(end), buffer_->all.item_bytes);
    }
    memory_.tag = buffer_->all.tag;
    memory_.typed_device = buffer_->all.typed_device;
  }

  [[gnu::always_inline]] void identify(const std::byte* begin, const std::byte* end, call_site where) {
    if (allocation* const pinned = pinned_memory_at(memory_.data)) {
      // A tag spares a second search. Checked mode has more to say of a bare address.
      if (active_observer() == nullptr && pinned->base <= begin && end <= pinned->end()) {
        memory_.tag = {pinned, pinned->generation.load(std::memory_order_relaxed)};
      }
      return;
    }
    int device = -1;
    const memory_kind kind = identify_address(memory_.data, device, -1, where);
    memory_.typed_device = kind == memory_kind::device || kind == memory_kind::managed;
  }

  buffers::use buffer_;
  section memory_;
  std::size_t bytes_ = 0;
  bool empty_ = false;
  std::size_t extents_[HIPBUF_MAX_RANK];
  std::ptrdiff_t strides_[HIPBUF_MAX_RANK];
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::c
