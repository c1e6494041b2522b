// Keeps shared memory from being reused while it is mapped, and stops new mappings once its owner has gone.
#pragma once

#include <hipbuf/detail/base/map.hpp>
#include <hipbuf/detail/ipc/share_file.hpp>
#include <hipbuf/detail/memory/lifetime.hpp>
#include <hipbuf/detail/runtime/host_task.hpp>
#include <mutex>
#include <optional>
#include <random>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Random, since processes in other containers or on other nodes may have the same id. A forked child has its own.
HIPBUF_DETAIL_SHARED inline std::uint64_t process_token() {
  static const std::uint64_t token = std::uint64_t{std::random_device()()} << 32U | std::random_device()();
  return token + static_cast<std::uint64_t>(getpid());
}

class shares final : public service {
 public:
  HIPBUF_DETAIL_SHARED static shares& all() {
    static auto* const one = start_service<shares>();
    return *one;
  }

  /// The ticket of a record that an owner holds.
  /// @throws error if the file cannot be written.
  share_ticket open(allocation& record, call_site where) {
    free_unmapped();
    const std::lock_guard lock(lock_);
    if (const auto known = open_.find(&record); known != open_.end()) return known->second;
    if (!file_) file_.emplace(process_token(), true);
    const share_ticket ticket{vacant_.empty() ? slots_ : vacant_.back(), ++last_serial_};
    if (!*file_ || !file_->write(ticket)) {
      const std::string problem = format("%s: %s", file_->path().c_str(), std::strerror(errno));
      close_file_if_unused();
      fail<error>(where, "share cannot write %s", problem.c_str());
    }
    vacant_.reserve(2 * (slots_ + 1) > vacant_.capacity() ? 4 * (slots_ + 1) : 0);  // so that a free allocates nothing
    left_.reserve(vacant_.capacity());
    open_.emplace(&record, ticket);
    vacant_.empty() ? void(++slots_) : vacant_.pop_back();
    end_sharing = [](allocation& ending, bool owner_left) { all().close(ending, owner_left); };
    begin_export(record);
    return ticket;
  }

  /// The tag of the record with that ticket, or an empty one.
  view_tag find(share_ticket ticket, allocation* record) {
    const std::lock_guard lock(lock_);
    const auto known = open_.find(record);
    return known != open_.end() && known->second.serial == ticket.serial ? record->tag() : view_tag();
  }

  void shut_down() override { free_unmapped(); }

  void at_exit() override {
    const std::lock_guard lock(lock_);
    file_.reset();
    if (!open_.empty() || !left_.empty()) (void)std::atexit([] { all().let_go(); });  // which runs next
  }

 private:
  struct left_behind {
    allocation* record;
    std::uint64_t slot;
  };

  /// The slot is cleared before its lock is looked at, and a mapping does the two the other way round.
  void close(allocation& record, bool owner_left) noexcept {
    if (process().exiting) return;
    const std::lock_guard lock(lock_);
    const auto known = open_.find(&record);
    if (known == open_.end() || !file_) return;
    const share_ticket ticket = known->second;
    const bool mapped = !file_->write({ticket.slot, 0}) || file_->is_held(ticket.slot);
    if (mapped && !owner_left) return void(!file_->write(ticket));
    open_.erase(known);
    if (mapped) {
      left_.push_back({&record, ticket.slot});
      return look_again_later();
    }
    (void)drop_export(record);  // its owner is the one to free it
    vacant_.push_back(ticket.slot);
    close_file_if_unused();
  }

  /// Once HIP is no longer called, a free leaves the memory to its mappings. So what they keep is no leak.
  void let_go() noexcept {
    for (const auto& [record, ticket] : open_) end_export(*record);
    for (const left_behind& each : left_) end_export(*each.record);
  }

  void look_again_later() noexcept {
    if (!std::exchange(look_pending_, true)) or_report([this] { defer([this] { free_unmapped(true); }); });
  }

  void free_unmapped(bool is_the_pending_look = false) {
    if (process().exiting) return;
    std::vector<allocation*> unmapped;
    std::unique_lock lock(lock_);
    look_pending_ = look_pending_ && !is_the_pending_look;
    unmapped.reserve(left_.size());
    std::erase_if(left_, [&](const left_behind& each) {
      if (!file_ || file_->is_held(each.slot)) return false;
      unmapped.push_back(each.record);
      vacant_.push_back(each.slot);
      return true;
    });
    left_.empty() ? close_file_if_unused() : look_again_later();
    lock.unlock();
    for (allocation* const record : unmapped) end_export(*record);
  }

  void close_file_if_unused() noexcept {
    if (!open_.empty() || !left_.empty()) return;
    file_.reset();
    vacant_.clear();
    slots_ = 0;
  }

  std::mutex lock_;
  std::optional<share_file> file_;  ///< It exists while anything is shared.
  map<allocation*, share_ticket> open_;
  std::vector<left_behind> left_;  ///< Their owners have gone, and they were mapped when last looked at.
  std::vector<std::uint64_t> vacant_;
  std::uint64_t slots_ = 0;
  std::uint64_t last_serial_ = 0;
  bool look_pending_ = false;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
