// A pool's slow path: when it moves idle memory, when it grows, and when it gives memory back.
#pragma once

#include <algorithm>
#include <hipbuf/detail/memory/shortage.hpp>
#include <hipbuf/detail/pool/arena_set.hpp>
#include <hipbuf/detail/pool/block_finder.hpp>
#include <hipbuf/detail/pool/sizing.hpp>
#include <hipbuf/detail/runtime/idle_device.hpp>
#include <memory>
#include <mutex>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// All the memory of a pool, behind the lock that allocating and freeing take only when a stream runs short.
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): counters that threads write have a cache line each
class pool_reserves {
 public:
  pool_reserves(pool_base& owner, std::unique_ptr<backing> memory)
      : owner_(owner),
        settings_(owner.settings),
        memory_(std::move(memory)),
        arenas_(owner, settings_.kind, settings_.device),
        budget_(settings_.backing == pool_backing::virtual_memory) {}

  /// A block of `bytes`, a multiple of the granule, in the order of the arena's stream.
  block* take(arena& a, std::size_t bytes, const request& asked) {
    block* b = asked.may_grow ? take_to_grow(a, bytes, asked.where) : a.take(bytes);
    if (b == nullptr && asked.idle_only) return nullptr;
    if (b == nullptr) b = refill(a, bytes, asked);
    count_use(a, bytes);
    return b;
  }

  /// Lengthens a device block that only its own stream has used.
  bool extend(arena& a, block& b, std::size_t more, call_site where) {
    if (!a.extend(b, more)) {
      if (settings_.backing != pool_backing::virtual_memory) return false;
      const std::lock_guard lock(lock_);
      const device_scope scope(settings_.device, where);
      if (a.successor != nullptr || is_capturing(a.stream, where)) return false;
      const relaxed_capture relaxed(where);
      if (!memory_->grow_above(a, b, more, where) || !a.extend(b, more)) return false;
    }
    count_use(a, more);
    return true;
  }

  /// Frees a block that its arena does not take back by itself.
  [[gnu::noinline]] void take_back(arena& a, block& b) {
    const std::size_t bytes = b.bytes;
    const bool frees_much = bytes >= free_lists::large;
    a.take_back_fenced(b);
    const std::size_t used = capped() ? used_.fetch_sub(bytes, std::memory_order_relaxed) - bytes : 0;
    const bool over = capped() && memory_->reserved() - std::min(used, memory_->reserved()) > settings_.max_idle;
    if (const std::lock_guard hold(a.lock);
        a.successor == nullptr && !closed_ && (!over || (!frees_much && a.live != 1))) {
      a.used -= bytes;
      --a.live;
      return;
    }
    const auto self = owner_.shared_from_this();
    std::unique_lock lock(lock_);
    arena& holder = a.successor != nullptr ? *a.successor : a;
    const bool last = arenas_.count_free(a, bytes);
    if (closed_ && last) return lock.unlock(), empty_closed_pool(false);
    if (!over) return;
    const device_scope scope(settings_.device, {});
    const relaxed_capture relaxed;
    if (frees_much) holder.wait_for_all_fences(nullptr, {});  // or it would stay until the next free
    release_until(used + settings_.max_idle, {});
  }

  arena& open_arena(const stream_info& s) {
    const std::lock_guard lock(lock_);
    arena& a = arenas_.add(s);
    a.keep = owner_.shared_from_this();
    a.frees_through_pool = capped() || closed_;
    return a;
  }

  /// The arena's stream lets go of it, with no work left on its idle blocks.
  void detach(arena& a) noexcept {
    const std::shared_ptr<memory_source> self = a.keep;
    const std::lock_guard lock(lock_);
    arenas_.close(a);
    // Short-lived streams may never run short, which is when fences are looked at otherwise.
    if (const std::lock_guard hold(arenas_.common().fence_lock); arenas_.common().fences.empty()) return;
    const relaxed_capture relaxed;
    or_report([&] { arenas_.common().poll({}); });
  }

  /// Adds that much, in one piece that any stream may use.
  void reserve(std::size_t bytes, call_site where) {
    std::unique_lock lock(lock_);
    const device_scope scope(settings_.device, where);
    const relaxed_capture relaxed(where);
    const bool queues =
        settings_.backing == pool_backing::malloc_async || settings_.upstream || active_observer() != nullptr;
    const stream_info s = queues ? helper_stream(settings_.device, where) : stream_info{};
    shortage lack(settings_.kind, settings_.device, bytes, where);
    while (!memory_->grow(arenas_.common(), {bytes, bytes, tiers - 1}, s, where)) {
      if (bytes > memory_->room()) refuse(lack, bytes);
      relieve_or_refuse(lack, bytes, lock);
    }
    budget_.note_reservation(bytes);
    if (queues) wait_for_stream(s, where);
  }

  /// Waits for the work on idle memory, and gives it back until at most `keep` bytes are reserved.
  void trim(std::size_t keep, call_site where) {
    const std::lock_guard lock(lock_);
    if (memory_->reserved() <= keep) return;
    const device_scope scope(settings_.device, where);
    const relaxed_capture relaxed(where);
    arenas_.collect_idle(arenas_.common(), where);
    release_until(keep, where);
    (void)arenas_.recent_peak(0);
    budget_.note_trim(memory_->reserved());
  }

  void close() noexcept {
    if (process().exiting) return;
    closed_ = true;
    {
      const std::lock_guard lock(lock_);
      for (arena& a : arenas_) {
        const std::lock_guard hold(a.lock);
        a.frees_through_pool = true;
      }
    }
    inside_callback(process()) ? empty_later() : empty_closed_pool(false);
  }

  [[nodiscard]] bool is_closed() const noexcept { return closed_; }
  /// Whether a stream can let go of it without waiting.
  [[nodiscard]] bool is_closed_and_empty() const noexcept { return closed_ && memory_->reserved() == 0; }

  [[nodiscard]] pool_stats figures() {
    const std::lock_guard lock(lock_);
    return figures_locked();
  }

  void reset_peaks() {
    const std::lock_guard lock(lock_);
    memory_->reset_peak();
    arenas_.meter().reset();
  }

  [[nodiscard]] view_tag block_at(const std::byte* address) {
    const std::lock_guard lock(lock_);
    block* const first = memory_->first_block_of_chunk(address);
    return first != nullptr ? finder_.find(*first, address, arenas_) : view_tag();
  }

 private:
  /// Fenced bytes that an arena tolerates before it has its stream wait for them rather than grow.
  static constexpr std::size_t max_fenced_bytes = 64 * mebibyte;
  /// How long a pool that holds too much lets the device finish its work, so that it can give some back.
  static constexpr int longest_wait_ms = 250;

  [[nodiscard]] bool capped() const noexcept { return settings_.max_idle != SIZE_MAX; }

  void count_use(arena& a, std::size_t bytes) noexcept {
    if (capped()) used_.fetch_add(bytes, std::memory_order_relaxed);
    if (a.used > a.allowance) arenas_.meter().settle(a);
  }

  [[gnu::noinline]] block* take_to_grow(arena& a, std::size_t bytes, call_site where) {
    const device_scope scope(settings_.device, where);
    const relaxed_capture relaxed(where);
    a.poll(where);
    return a.take_to_grow(bytes);
  }

  /// Tries each way to a block in turn, the cheapest first.
  [[gnu::noinline]] block* refill(arena& a, std::size_t bytes, const request& asked) {
    const call_site where = asked.where;
    const device_scope scope(settings_.device, where);
    if (is_capturing(a.stream, where)) {
      if (block* const b = a.take(bytes, search::anywhere)) return b;
      fail<usage_error>(where, "a pool cannot grow on a stream that is being captured; allocate before the capture");
    }
    const relaxed_capture relaxed(where);
    if (block* const b = take_fenced(a, bytes, where)) return b;

    std::unique_lock lock(lock_);
    a.short_after_loss = a.short_after_loss || a.lost_a_block;
    budget_.note_use(arenas_.recent_peak(bytes));
    shortage lack(settings_.kind, settings_.device, bytes, where, asked.optional);
    for (bool may_release = asked.may_wait;;) {
      growth more = growth_for(bytes, used_by(a), settings_.max_idle);
      const std::size_t grown = memory_->reserved() + memory_->cost_of(a, more);
      const bool tight = budget_.is_tight(grown, more.tier);
      if (block* const b = take_idle(a, bytes, tight, where)) return b;
      if (tight && may_release && make_way(a, budget_.excess(grown), more, asked)) {
        may_release = false;
        if (block* const b = take_idle(a, bytes, tight, where)) return b;
      }
      if (!memory_->grow(a, more, a.stream, where)) {
        if (block* const b = take_at_any_cost(a, bytes, where)) return b;
        if (!memory_->grow(a, {bytes, bytes, more.tier}, a.stream, where)) {
          relieve_or_refuse(lack, bytes, lock);
          continue;
        }
      }
      set_reach(a, budget_.has_reservation() ? search::upwards : search::own_tier);
      block* const b = a.take(bytes, search::anywhere);
      if (b == nullptr) continue;  // another thread on the same stream was quicker
      ++misses_;
      return b;
    }
  }

  /// A block from those that wait for other streams.
  static block* take_fenced(arena& a, std::size_t bytes, call_site where) {
    a.poll(where);
    block* b = a.take(bytes);
    if (b != nullptr || a.kind != memory_kind::device) return b;
    const std::size_t tolerated = std::max(max_fenced_bytes, 2 * bytes);
    a.wait_for_fences(&a.stream, [&] { return a.fences.bytes() < tolerated || (b = a.take(bytes)) != nullptr; }, where);
    return b != nullptr ? b : a.take(bytes);
  }

  /// A block from the idle memory of any arena that has no work: in the request's tier or, if `tight`, above it.
  block* take_idle(arena& a, std::size_t bytes, bool tight, call_site where) {
    for (const search reach : {search::own_tier, search::upwards}) {
      if (reach == search::upwards && !tight) break;
      block* b = a.take(bytes, reach);
      while (b == nullptr && arenas_.take_idle(a, bytes, reach, where)) b = a.take(bytes, search::anywhere);
      if (b != nullptr && reach == search::upwards) set_reach(a, reach);
      if (b != nullptr) return b;
    }
    return nullptr;
  }

  /// Gives back `excess` bytes of idle memory that is of no use for `more`, if that would hold up no work for long.
  /// Freeing waits for the device, which may be waiting for this thread.
  bool make_way(const arena& a, std::size_t excess, growth& more, const request& asked) {
    std::size_t releasable = 0;
    for (arena& each : arenas_) {
      if (&each == &a || !arena_set::is_contested(each)) releasable += memory_->releasable_bytes(each);
    }
    if (std::min(excess, releasable) < std::max(mebibyte, more.wanted / 16)) return false;
    device_stalled_ = !becomes_idle(*asked.stream, device_stalled_ ? 0 : longest_wait_ms, asked.where);
    if (device_stalled_) return false;
    const std::size_t largest =
        release_until(memory_->reserved() - std::min(excess, memory_->reserved()), asked.where, &a);
    budget_.note_release();
    // A size that creeps up gets room to go on.
    const bool creeps = more.tier == tiers - 1 && largest < more.least && largest >= more.least - more.least / 16;
    if (creeps && !capped()) more.wanted += round_up(more.least / 16, granule);
    return true;
  }

  /// The pool cannot grow as it is: a block from the idle memory of all streams, whatever that makes anyone wait for.
  /// Failing that, it has given back all that it can.
  block* take_at_any_cost(arena& a, std::size_t bytes, call_site where) {
    for (const bool host_waits : {false, true}) {  // a stream cannot wait for a foreign fence that got no event
      if (host_waits) arenas_.collect_idle(arenas_.common(), where);
      arenas_.collect_idle(a, where);
      if (block* const b = a.take(bytes, search::anywhere)) {
        set_reach(a, search::upwards);
        return b;
      }
      release_until(0, where);
      if (bytes <= memory_->room() && !host_waits && !has_fences()) break;
    }
    budget_.note_trim(memory_->reserved());
    budget_.note_use(arenas_.recent_peak(bytes));
    return nullptr;
  }

  /// Gives back idle memory until at most `keep` bytes are reserved, and tells the size of the largest piece. If
  /// that is only to make way for the arena `growing`, contested ones keep theirs.
  std::size_t release_until(std::size_t keep, call_site where, const arena* growing = nullptr) {
    std::size_t largest = 0;
    for (arena& a : arenas_) {
      if (memory_->reserved() <= keep) break;
      const bool for_another = growing != nullptr && growing != &a;
      if (for_another && arena_set::is_contested(a)) continue;
      a.poll(where);
      arena_set::use_if(
          a, memory_->take_releasable(a, memory_->reserved() - keep),
          [&] { return arena_set::wait_for(a, arenas_.common(), where), true; },
          [&](block& b) {
            largest = std::max(largest, b.bytes);
            a.lost_a_block = a.lost_a_block || for_another;
            memory_->release(a, b);
          });
    }
    return largest;
  }

  [[nodiscard]] bool has_fences() {
    return std::any_of(arenas_.begin(), arenas_.end(), [](arena& a) {
      const std::lock_guard hold(a.fence_lock);
      return !a.fences.empty();
    });
  }

  /// Nobody trims a pool that has no handle, so after a failure it tries again at each wait, and reports no more.
  void empty_closed_pool(bool is_retry) noexcept {
    try {
      trim(0, {});
    } catch (...) {
      if (!is_retry) report_current_exception(outcome::harmless);
      empty_later();
    }
  }

  void empty_later() noexcept {
    if (retry_pending_.exchange(true)) return;
    or_report([&] {
      defer([this, keep = owner_.shared_from_this()] {
        retry_pending_ = false;
        if (!process().exiting) empty_closed_pool(true);
      });
    });
  }

  static std::size_t used_by(arena& a) noexcept {
    const std::lock_guard hold(a.lock);
    return a.used;
  }

  static void set_reach(arena& a, search reach) noexcept {
    const std::lock_guard hold(a.lock);
    a.reach = reach;
  }

  /// A limit that is no multiple of the granule counts as the next one, which the figures do not show. Whole pages they
  /// do.
  pool_stats figures_locked() {
    const std::size_t most = settings_.backing == pool_backing::virtual_memory ? SIZE_MAX : settings_.limit;
    pool_stats f{0, std::min(memory_->reserved(), most), std::min(memory_->peak(), most), 0, misses_};
    for (arena& a : arenas_) {
      const std::lock_guard hold(a.lock);
      f.used += a.used;
      f.hits += a.served;
    }
    f.used = std::min(f.used, most);
    f.hits -= misses_;
    f.peak_used = std::clamp(arenas_.meter().peak(), f.used, most);
    return f;
  }

  void relieve_or_refuse(shortage& lack, std::size_t bytes, std::unique_lock<std::mutex>& lock) {
    const bool at_limit = bytes > memory_->room();
    lock.unlock();
    const bool relieved = lack.relieve(at_limit);
    lock.lock();
    if (!relieved) refuse(lack, bytes);
  }

  [[noreturn, gnu::cold]] void refuse(const shortage& lack, std::size_t bytes) {
    const pool_stats f = figures_locked();
    const std::string holdings =
        format("pool holds %s in use of %s reserved", byte_text(f.used).text, byte_text(f.reserved).text);
    if (bytes <= memory_->room())
      lack.refuse(
          format(", %s%s", holdings.c_str(), settings_.upstream ? ", and its upstream resource has no more" : ""));
    lack.refuse_with(format("out of memory in a pool of device %d: asked for %s; %s, and its limit is %s",
                            settings_.device, byte_text(bytes).text, holdings.c_str(),
                            byte_text(settings_.limit).text));
  }

  pool_base& owner_;
  const pool_settings& settings_;
  const std::unique_ptr<backing> memory_;
  std::atomic<bool> closed_{false};  ///< Its handle is gone.
  std::atomic<bool> retry_pending_{false};
  alignas(64) std::atomic<std::size_t> used_{0};  ///< Kept only under a cap on idle bytes.
  std::mutex lock_;                               ///< Guards the rest, and the backing.
  arena_set arenas_;
  block_finder finder_;
  pool_budget budget_;
  std::size_t misses_ = 0;
  bool device_stalled_ = false;  ///< The last wait for the device was in vain, so the next is not tried.
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
