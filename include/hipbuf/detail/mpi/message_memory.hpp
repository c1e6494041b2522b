// The buffers that messages are in.
#pragma once

#include <hipbuf/detail/copy/api.hpp>
#include <hipbuf/detail/memory/extensions.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail::messaging {

/// It is always one call of hipMalloc or hipHostMalloc, since MPIs mistake other memory. Freeing it waits for the
/// device.
class message_memory {
 public:
  message_memory() noexcept = default;

  /// Zeros, so that checked mode, which sees neither MPI nor other ranks write, takes it for written.
  message_memory(memory_kind kind, std::size_t bytes, int device, call_site where) {
    start_observer(where);
    const placement got =
        allocate_owned(plain_source(kind), {.bytes = bytes, .where = where, .device = device, .label = "messages"});
    owner_ = {got.record, [](allocation* record) noexcept { free_allocation(*record); }};
    all_ = {
        .data = got.data, .item_bytes = bytes, .tag = got.record->tag(), .typed_device = kind == memory_kind::device};
    const std::byte zero{};
    fill_span(all_, &zero, 1, {"fill", nullptr, true, where});
  }

  [[nodiscard]] const section& all() const noexcept { return all_; }
  [[nodiscard]] std::size_t size() const noexcept { return all_.item_bytes; }

 private:
  handle owner_;
  section all_;
};

inline section bytes_of(section buffer, std::size_t offset, std::size_t count) noexcept {
  buffer.data += offset;
  buffer.item_bytes = count;
  return buffer;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::messaging
