// Carries a bad index from the kernel that found it to the next wait for its stream.
#pragma once

#include <algorithm>
#include <cstring>
#include <hipbuf/detail/base/map.hpp>
#include <hipbuf/detail/base/on_use.hpp>
#include <hipbuf/detail/batch/kernel_table.hpp>
#include <hipbuf/detail/batch/own_memory.hpp>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

[[noreturn, gnu::cold]] inline void refuse_index(const faulty_call& call, std::size_t position, std::uint64_t index,
                                                 bool is_signed) {
  const bool negative = is_signed && static_cast<std::int64_t>(index) < 0;
  fail<bounds_error>(call_site::here(call.file, call.line),
                     "%s was given the index %s%llu at position %zu, and has %zu values; bad indices were skipped",
                     call.name, negative ? "-" : "", static_cast<unsigned long long>(negative ? 0 - index : index),
                     position, call.values);
}

/// Where kernels leave a fault. Its device is current when it is made.
class fault_slot {
 public:
  fault_slot(int device, handle any_raised, call_site where)
      : device_(device),
        any_raised_(std::move(any_raised)),
        claim_(allocate_own(memory_kind::device, sizeof(fault_claim), device, where)),
        notice_(allocate_own(memory_kind::pinned, sizeof(fault_notice), device, where)) {
    reset(where);
  }

  [[nodiscard]] int device() const noexcept { return device_; }
  [[nodiscard]] fault_claim* claim() const noexcept { return static_cast<fault_claim*>(claim_.get()); }
  [[nodiscard]] fault_notice* notice() const noexcept { return static_cast<fault_notice*>(notice_.get()); }
  [[nodiscard]] bool is_raised() const noexcept { return __atomic_load_n(&notice()->raised, __ATOMIC_ACQUIRE) != 0; }

  /// Does for the host what a kernel would, once the work that may use the slot is complete.
  void leave(const faulty_call& call, std::size_t position, std::uint64_t index, bool is_signed, call_site where) {
    if (is_raised()) return;
    constexpr unsigned bits = fault_claim::index_bits;
    fault_claim left{};
    for (unsigned part = 0; part < 3; ++part)
      left.least[part] = position << bits | (index >> part * bits & ((1U << bits) - 1));
    copy_now(claim(), &left, sizeof left, hipMemcpyHostToDevice, device_, where);
    *notice() = {call, is_signed, 1, any_raised()};
    __atomic_store_n(any_raised(), 1, __ATOMIC_SEQ_CST);
  }

  /// Throws the fault that is raised, and is ready for the next.
  [[noreturn, gnu::cold]] void raise(call_site where) {
    const device_scope scope(device_, where);
    const fault_notice told = *notice();
    if (!found_) {
      fault_claim read{};
      copy_now(&read, claim(), sizeof read, hipMemcpyDeviceToHost, device_, where);
      found_ = read;
    }
    const fault_claim found = *found_;
    reset(where);
    found_.reset();
    constexpr unsigned bits = fault_claim::index_bits;
    std::uint64_t index = 0;
    for (unsigned part = 0; part < 3; ++part) index |= (found.least[part] & ((1U << bits) - 1)) << part * bits;
    refuse_index(told.call, found.least[0] >> bits, index, told.negative_possible);
  }

  /// Whose waits look here; the rest is guarded by the lock of the fault_slots.
  enum class audience : std::uint8_t { nobody, stream, foreign_streams, every_stream } heard_by = audience::nobody;
  stream_info stream;
  bool was_lent = false;  ///< Its loan has ended, and with that all work that uses it.
  bool lent = false;      ///< To a waiting call or to a graph.

 private:
  /// The notice goes last: with the claim still taken, no kernel would raise it again.
  void reset(call_site where) {
    fault_claim none{};
    std::memset(&none, 0xFF, sizeof none);
    copy_now(claim(), &none, sizeof none, hipMemcpyHostToDevice, device_, where);
    *notice() = {{}, false, 0, any_raised()};
  }

  [[nodiscard]] unsigned* any_raised() const noexcept { return static_cast<unsigned*>(any_raised_.get()); }

  int device_;
  handle any_raised_;
  handle claim_;
  handle notice_;
  std::optional<fault_claim> found_;  ///< Read by a `raise` that then failed.
};

/// The slots of the process. One whose stream has closed, or whose loan has ended, serves another.
template <class = on_use>
class fault_slots final : public service {
 public:
  using audience = fault_slot::audience;

  /// The slot for work on a stream of the current device. A graph of raw HIP's may be launched on any.
  std::shared_ptr<fault_slot> of(const stream_info& s, call_site where) {
    const audience wanted = is_capturing(s, where) ? audience::every_stream
                            : s.foreign()          ? audience::foreign_streams
                                                   : audience::stream;
    std::unique_lock lock(lock_);
    for (auto each = all_.begin(); each != all_.end(); ++each) {
      const fault_slot& slot = **each;
      const bool same = wanted == audience::stream ? slot.stream == s : slot.device() == s.device;
      if (slot.lent || slot.was_lent || slot.heard_by != wanted || !same) continue;
      std::rotate(all_.begin(), each, each + 1);  // ahead of those that graphs hold
      return all_.front();
    }
    std::shared_ptr<fault_slot> slot = vacant(s.device, lock, where);
    slot->heard_by = wanted;
    slot->stream = s;
    return slot;
  }

  /// A slot of the current device that no wait looks at, for as long as the result lives.
  std::shared_ptr<fault_slot> lend(int device, call_site where) {
    std::unique_lock lock(lock_);
    const std::shared_ptr<fault_slot> slot = vacant(device, lock, where);
    slot->lent = true;
    slot->heard_by = audience::nobody;
    lock.unlock();
    return {slot.get(), [this, slot](fault_slot*) noexcept {
              if (process().exiting) return;
              const std::lock_guard hold(lock_);
              slot->lent = false;
              slot->was_lent = true;
            }};
  }

  /// Has the waits for `s` look at a slot that is lent.
  void direct(fault_slot& slot, const stream_info& s) {
    const std::lock_guard lock(lock_);
    slot.heard_by = s.foreign() ? audience::foreign_streams : audience::stream;
    slot.stream = s;
  }

  void raise_for(const stream_info& waited, bool whole_device, call_site where) {
    const std::lock_guard lock(lock_);
    const auto found = any_raised_.find(waited.device);
    auto* const any = found != any_raised_.end() ? static_cast<unsigned*>(found->second.get()) : nullptr;
    if (any == nullptr || __atomic_load_n(any, __ATOMIC_ACQUIRE) == 0) return;
    __atomic_store_n(any, 0, __ATOMIC_SEQ_CST);
    for (const auto& each : all_) {
      if (each->device() != waited.device || !each->is_raised()) continue;
      __atomic_store_n(any, 1, __ATOMIC_SEQ_CST);
      if (each->heard_by == audience::nobody) continue;
      const bool covered = whole_device || each->heard_by == audience::every_stream || each->stream == waited ||
                           (waited.native == nullptr && each->stream.ordinary) ||
                           (waited.foreign() && each->heard_by == audience::foreign_streams);
      if (covered) each->raise(where);
    }
  }

  void shut_down() override {
    std::unique_lock lock(lock_);
    std::vector<std::shared_ptr<fault_slot>> dying = all_;
    std::erase_if(all_, [](const auto& each) { return !each->lent; });
    std::erase_if(dying, [](const auto& each) { return each->lent; });
    const map<int, handle> words = all_.empty() ? std::exchange(any_raised_, {}) : map<int, handle>();
    lock.unlock();
    for (const auto& each : dying) {
      const device_scope scope(each->device(), {});
      wait_for_device({});
      if (each->is_raised()) or_report([&] { each->raise({}); });
    }
  }

 private:
  std::shared_ptr<fault_slot> vacant(int device, std::unique_lock<std::mutex>& lock, call_site where) {
    for (const auto& each : all_) {
      const bool unused = each->heard_by == audience::nobody || each->was_lent ||
                          (each->heard_by == audience::stream && each->stream.closed());
      if (each->lent || !unused || each->device() != device || each->is_raised()) continue;
      each->was_lent = false;
      return each;
    }
    const auto found = any_raised_.find(device);
    handle any = found != any_raised_.end() ? found->second : handle();
    lock.unlock();  // a shortage of memory may close streams, which look here
    if (!any) any = first_word(device, where);
    auto fresh = std::make_shared<fault_slot>(device, std::move(any), where);
    lock.lock();
    return all_.emplace_back(std::move(fresh));
  }

  /// The device's `any_raised`, which another thread may be making too.
  handle first_word(int device, call_site where) {
    const handle made = allocate_own(memory_kind::pinned, sizeof(unsigned), device, where);
    *static_cast<unsigned*>(made.get()) = 0;
    const std::lock_guard lock(lock_);
    return any_raised_.try_emplace(device, made).first->second;
  }

  std::mutex lock_;
  std::vector<std::shared_ptr<fault_slot>> all_;
  map<int, handle> any_raised_;  ///< By device: see fault_notice.
};

template <class = on_use>
HIPBUF_DETAIL_SHARED fault_slots<>& the_fault_slots() {
  static auto* const one = [] {
    auto* const made = start_service<fault_slots<>>();
    process().kernel_faults = [](const stream_info& s, bool whole_device, call_site where) {
      the_fault_slots().raise_for(s, whole_device, where);
    };
    return made;
  }();
  return *one;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
