// The buffers of each hipbuf_scope.
#pragma once

#include <algorithm>
#include <map>
#include <mutex>
#include <vector>

#include "../c/status.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::detail::fortran {

/// A scope is a variable that holds a number. It owns a list only if both the number and its address are the list's:
/// a copy has another address, and a variable that gets the address of one that was never finalised has another number.
class scope_table {
 public:
  /// Gives the scope's number, which it may have got now. If this fails the buffer is freed.
  std::uint64_t add(std::uint64_t& scope, hipbuf_buffer buffer) try {
    const std::lock_guard hold(lock_);
    if (!owns_list(scope)) {
      if (lists_.size() >= sweep_at_) sweep();
      lists_[++made_].home = &scope;
      scope = made_;
    }
    std::vector<hipbuf_buffer>& list = lists_[scope].buffers;
    if (list.size() == list.capacity()) std::erase_if(list, is_freed);
    list.push_back(buffer);
    return scope;
  } catch (...) {
    hipbuf_buffer_free(buffer);
    throw;
  }

  /// For the scope with that number, if there is one.
  void replace(std::uint64_t number, hipbuf_buffer old, hipbuf_buffer fresh) {
    const std::lock_guard hold(lock_);
    const auto found = lists_.find(number);
    if (found == lists_.end()) return;
    std::ranges::replace(found->second.buffers, old.id, fresh, &hipbuf_buffer::id);
  }

  void end(std::uint64_t& scope) {
    std::unique_lock hold(lock_);
    if (!owns_list(scope)) return;
    const auto entry = lists_.extract(std::exchange(scope, 0));
    hold.unlock();
    for (const hipbuf_buffer each : entry.mapped().buffers) {
      if (!is_freed(each)) hipbuf_buffer_free(each);
    }
  }

 private:
  struct owned_list {
    const void* home = nullptr;
    std::vector<hipbuf_buffer> buffers;
  };

  static bool is_freed(hipbuf_buffer b) noexcept { return !c::exists(b.id); }

  [[nodiscard]] bool owns_list(const std::uint64_t& scope) const {
    const auto found = lists_.find(scope);
    return found != lists_.end() && found->second.home == &scope;
  }

  /// Drops the lists with nothing left to free, since some scopes never end.
  void sweep() {
    std::erase_if(lists_, [](const auto& each) { return std::ranges::all_of(each.second.buffers, is_freed); });
    sweep_at_ = 2 * lists_.size() + 64;
  }

  std::mutex lock_;
  std::map<std::uint64_t, owned_list> lists_;
  std::uint64_t made_ = 0;
  std::size_t sweep_at_ = 64;
};

inline scope_table& the_scopes() {
  static auto* const one = new scope_table;
  return *one;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::fortran
