// Hands memory to another library: checks it, orders the work on it, and keeps it whatever its owner does.
#pragma once

#include <hipbuf/detail/memory/lifetime.hpp>
#include <hipbuf/detail/memory/locate.hpp>
#include <hipbuf/detail/memory/users.hpp>
#include <hipbuf/detail/runtime/helper_streams.hpp>
#include <mutex>
#include <utility>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

class exported_memory {
 public:
  /// Has `consumer` wait for the work on the memory or, if it is empty, the host. `device` may be negative.
  exported_memory(const section& memory, bool empty, int device, const stream_info& consumer, call_site where)
      : device_(device) {
    access a{memory};
    const bool tagged = locate_by_tag(a, "to_dlpack", where);
    if (!tagged && !empty) locate_by_address(a, "to_dlpack", consumer.device, where);
    if (!empty && (memory.typed_device ? !a.on_device() : a.kind != memory_kind::pinned)) {
      fail<usage_error>(where, "the view to export is not of %s memory", memory.typed_device ? "device" : "pinned");
    }
    if (a.record != nullptr) {
      device_ = a.record->device;
    } else if (device_ < 0) {
      device_ = a.on_device() ? a.device : current_device(where);
    }
    if (empty) return;
    if (a.record != nullptr) require_no_captured_work(*a.record, true, "to_dlpack", where);
    consumer.device < 0 ? finish_work(a.record, where) : pass_work_to(consumer, a.record, where);
    record_ = a.record;
    if (record_ != nullptr) begin_export(*record_);
  }

  exported_memory(exported_memory&& other) noexcept
      : record_(std::exchange(other.record_, nullptr)), device_(other.device_), consumer_(other.consumer_) {}
  exported_memory& operator=(exported_memory&&) = delete;

  ~exported_memory() {
    if (record_ == nullptr) return;
    if (lists_consumer() && !process().exiting) or_report([&] { forget_consumer(); });
    end_export(*record_);
  }

  [[nodiscard]] int device() const noexcept { return device_; }
  /// Whether the library frees it, and so does that only after the consumer's stream.
  [[nodiscard]] bool is_tracked() const noexcept { return record_ != nullptr; }
  /// Whether the destructor will use the consumer's stream.
  [[nodiscard]] bool lists_consumer() const noexcept { return is_export_consumer(consumer_); }

 private:
  void finish_work(allocation* record, call_site where) const {
    synchronize_device(device_, where);
    if (record == nullptr) return;
    for (const stream_info& user : users_of(*record)) {
      if (user.device != device_ && !user.closed()) synchronize_device(user.device, where);
    }
  }

  void pass_work_to(const stream_info& consumer, allocation* record, call_site where) {
    const device_scope scope(consumer.device, where);
    require_uncaptured(consumer, "to_dlpack", where);
    const bool ordered = record != nullptr && record->is_stream_ordered();
    std::vector<stream_info> producers = record != nullptr ? users_of(*record) : std::vector<stream_info>();
    producers.push_back(ordered ? record->source->stream_of(*record) : null_stream(device_));
    // Of a foreign stream, which it may outlive, plain memory knows only the device.
    const auto is_nameless = [&](const stream_info& s) { return s.foreign() && !ordered; };
    for (const stream_info& s : producers) {
      if (!is_nameless(s) && is_captured(s, where)) refuse_during_capture(s, "to_dlpack", where);
    }
    for (const stream_info& s : producers) {
      is_nameless(s) ? synchronize_device(s.device, where) : order_after(consumer, s, where);
    }
    if (ordered && consumer.foreign() && consumer.native != hipStreamPerThread) {
      consumer_ = consumer;
      std::unique_lock lock(process().lock);
      consumer_.id = ++process().last_stream_id;
      lock.unlock();
      return list_user(*record, consumer_);
    }
    const bool free_waits =
        record != nullptr && record->source->traits.free_waits_for_device && consumer.device == device_;
    if (record != nullptr && !(free_waits && consumer.foreign())) note_user(*record, consumer, where);
  }

  /// The consumer may now destroy its stream, which the owner knows nothing of. So one of ours stands in for it.
  void forget_consumer() const {
    stream_info theirs = consumer_;
    theirs.id = 0;
    const device_scope scope(theirs.device, {});
    const relaxed_capture relaxed;
    if (is_capturing(theirs, {})) {
      wait_for_device({});
    } else if (!is_idle(theirs, {})) {
      const stream_info stand_in = waiting_stream(theirs.device, {});
      order_after(stand_in, theirs, {});
      list_user(*record_, stand_in);
    }
    const std::lock_guard lock(record_->lock);
    std::erase(record_->users, consumer_);
    record_->set_has_users(!record_->users.empty());
  }

  allocation* record_ = nullptr;
  int device_;
  stream_info consumer_;  ///< As it is listed among the users, if it is foreign.
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
