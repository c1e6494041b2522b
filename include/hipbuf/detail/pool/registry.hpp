// The pools of the process.
#pragma once

#include <hipbuf/detail/memory/extensions.hpp>
#include <hipbuf/detail/pool/pool.hpp>
#include <memory>
#include <mutex>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// All the pools of the process.
class pool_registry final : public service, public memory_caches {
 public:
  std::shared_ptr<pool> create(const pool_settings& settings, call_site where) {
    // With a deleter whose type names the pool's destructor, g++ would compile the pool wherever a shared_ptr is used.
    void (*const destroy)(pool*) = [](pool* dying) { delete dying; };
    std::shared_ptr<pool> made(new pool(settings, where), destroy);
    const std::lock_guard lock(lock_);
    std::erase_if(all_, [](const auto& each) { return each.expired(); });
    all_.push_back(made);
    active_caches = this;
    return made;
  }

  /// The library's own pool on a device, which lasts as long as the process.
  pool& scratch_pool(int device) {
    const std::lock_guard lock(scratch_lock_);
    if (!scratch_[device]) scratch_[device] = create({.device = device}, {});
    return *scratch_[device];
  }

  void release_idle(memory_kind kind, int device) override {
    for (const auto& each : living()) {
      if (competes(*each, kind, device)) each->trim(0, {});
    }
  }

  void release_borrowed(memory_kind kind, int device) override {
    for (const auto& each : living()) {
      if (each->settings.upstream && competes(*each, kind, device)) each->trim(0, {});
    }
  }

  void shut_down() override {
    for (const auto& each : living()) each->trim(0, {});
  }

  [[nodiscard]] std::string describe(memory_kind kind, int device) override {
    pool_stats sum{};
    for (const auto& each : living()) {
      if (!competes(*each, kind, device) || each->settings.upstream) continue;
      const pool_stats figures = each->stats();
      sum.used += figures.used;
      sum.reserved += figures.reserved;
    }
    if (sum.reserved == 0) return {};
    return format(", pools hold %s in use of %s reserved", byte_text(sum.used).text, byte_text(sum.reserved).text);
  }

 private:
  /// Whether a pool holds the memory that an allocation of that kind needs.
  static bool competes(const pool& p, memory_kind kind, int device) noexcept {
    const bool pinned = p.settings.kind == memory_kind::pinned;
    return kind == memory_kind::pinned ? pinned : !pinned && p.settings.device == device;
  }

  /// The newest first, so that a pool comes before its upstream.
  std::vector<std::shared_ptr<pool>> living() {
    std::vector<std::shared_ptr<pool>> pools;
    const std::lock_guard lock(lock_);
    for (std::size_t i = all_.size(); i-- > 0;) {
      if (auto alive = all_[i].lock()) pools.push_back(std::move(alive));
    }
    return pools;
  }

  std::mutex scratch_lock_;
  std::shared_ptr<pool> scratch_[max_devices];
  std::mutex lock_;
  std::vector<std::weak_ptr<pool>> all_;
};

HIPBUF_DETAIL_SHARED inline pool_registry& the_pools() {
  static auto* const one = start_service<pool_registry>();
  return *one;
}

inline std::shared_ptr<pool_base> make_pool(const pool_settings& settings, call_site where) {
  start_observer(where);
  if (usage_listener* const listener = active_listener) (void)listener->prepare(where);
  return the_pools().create(settings, where);
}

inline memory_source& scratch_source(int device) { return the_pools().scratch_pool(device); }

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
