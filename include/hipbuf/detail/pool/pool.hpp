// A pool as a source of memory: it finds the stream's arena, which serves most requests by itself.
#pragma once

#include <hipbuf/detail/memory/empty_source.hpp>
#include <hipbuf/detail/memory/lifetime.hpp>
#include <hipbuf/detail/pool/chunks.hpp>
#include <hipbuf/detail/pool/pages.hpp>
#include <hipbuf/detail/pool/reserves.hpp>
#include <hipbuf/detail/pool/stream_slots.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

inline std::unique_ptr<backing> make_backing(const pool_settings& settings, call_site where) {
  if (settings.upstream) return std::make_unique<upstream_backing>(settings);
  if (settings.backing == pool_backing::malloc) return std::make_unique<chunk_backing>(settings);
  if (settings.backing == pool_backing::malloc_async) {
    if (device_attribute(hipDeviceAttributeMemoryPoolsSupported, settings.device, where) != 0) {
      return std::make_unique<malloc_async_backing>(settings);
    }
    fail<usage_error>(where, "device %d does not support hipMallocAsync; use pool_backing::malloc", settings.device);
  }
#ifdef HIPBUF_DETAIL_VIRTUAL_MEMORY
  const device_scope scope(settings.device, where);
  if (const std::size_t page = mappable_page_bytes(settings.device, where))
    return std::make_unique<page_backing>(settings, page);
#endif
  fail<usage_error>(where, "device %d does not support virtual memory, which needs ROCm 6.1; use pool_backing::malloc",
                    settings.device);
}

class pool final : public pool_base {
 public:
  pool(const pool_settings& given, call_site where)
      : pool_base(given), reserves_(*this, make_backing(settings, where)) {}

  /// A large file would otherwise call each small part of it, which pool_benchmark shows.
  [[gnu::flatten]] allocation* do_allocate(std::size_t bytes, const request& asked) override {
    const stream_info& s = *asked.stream;
    bytes = (bytes + granule - 1) / granule * granule;
    arena* const a = s.foreign() || bytes == 0 ? nullptr : find_arena(reserves_, *s.state);
    if (a == nullptr || a->kind != memory_kind::device)
      return asked.idle_only ? nullptr : allocate_slowly(bytes, asked);
    return reserves_.take(*a, bytes, asked);
  }

  void do_deallocate(allocation& record) noexcept override {
    auto& b = static_cast<block&>(record);
    if (!b.share->take_back(b)) or_report([&] { reserves_.take_back(*b.share, b); });
  }

  stream_info do_stream_of(allocation& record) override { return static_cast<block&>(record).share->stream; }

  void do_add_user(allocation& record, const stream_info& s, call_site where) override {
    const auto& b = static_cast<block&>(record);
    add_ordered_user(record, b.share->stream, b.made_at, s, where);
  }

  allocation* do_allocate_like(allocation& model, std::size_t bytes, const request& asked) override {
    if (reserves_.is_closed()) return nullptr;
    if (asked.stream != nullptr) return do_allocate(bytes, asked);
    const arena& a = *static_cast<block&>(model).share;
    const stream_info s = a.for_foreign && model.has_users() ? users_of(model).front() : a.stream;
    request on_stream = asked;
    on_stream.stream = &s;
    return s.closed() ? nullptr : allocate(bytes, on_stream);
  }

  bool do_extend(allocation& record, std::size_t bytes, call_site where) override {
    auto& b = static_cast<block&>(record);
    // Another stream that uses the block is not ordered after the work on what would be added.
    if (b.has_users() || settings.kind != memory_kind::device) return false;
    const bool extended = bytes <= b.bytes || reserves_.extend(*b.share, b, round_up(bytes, granule) - b.bytes, where);
    b.made_at = latest_point(b.share->stream);
    return extended;
  }

  [[nodiscard]] void* allocate_raw(const request& asked) override {
    const placement memory = allocate_owned(*this, asked);
    try {
      const std::lock_guard lock(raw_lock_);
      raw_blocks_.insert(*memory.record);
    } catch (...) {
      free_allocation(*memory.record);
      throw;
    }
    return memory.data;
  }

  void deallocate_raw(void* address, const stream_info& s) override {
    if (made_in.exiting) return;
    std::unique_lock lock(raw_lock_);
    allocation* const record = raw_blocks_.find(static_cast<std::byte*>(address));
    if (record == nullptr) fail<usage_error>({}, "%p is not a live block of this pool's allocate", address);
    raw_blocks_.erase(*record);
    lock.unlock();
    or_report([&] {
      if (recorder* const graph = recorder_of(s, {})) return graph->record_use(*record, s, {});
      if (s.device >= 0 && s != do_stream_of(*record)) list_user(*record, s);
    });
    free_allocation(*record);
  }

  bool is_roomy(std::size_t bytes, int device, call_site where) override {
    std::size_t most = settings.limit;
    if (settings.kind != memory_kind::pinned) most = std::min(most, total_memory(device, where));
    return stats().used + bytes <= most / 4;
  }

  void do_require_capturable(const char* operation, call_site where) override {
    fail<usage_error>(where,
                      "%s would capture pooled memory into a graph, which may run after the pool has recycled it; "
                      "use hipbuf::capture, or give the graph a buffer made without a stream",
                      operation);
  }

  [[nodiscard]] pool_stats stats() override { return reserves_.figures(); }
  void reset_peaks() override { reserves_.reset_peaks(); }
  void reserve(std::size_t bytes, call_site where) override {
    const handle keep = share();
    with_shortage_handler(nullptr, where,
                          [&](const stream_info*, bool) { reserves_.reserve(round_up(bytes, granule), where); });
  }
  void trim(std::size_t keep, call_site where) override { reserves_.trim(keep, where); }
  void close() noexcept override { reserves_.close(); }

  [[nodiscard]] handle share() noexcept override { return weak_from_this().lock(); }
  [[nodiscard]] view_tag part_at(const std::byte* address) override { return reserves_.block_at(address); }

 private:
  /// For no bytes, memory that the host reaches, a foreign stream, or a stream's first block.
  [[gnu::noinline]] allocation* allocate_slowly(std::size_t bytes, const request& asked) {
    const stream_info& s = *asked.stream;
    const call_site where = asked.where;
    if (s.device != settings.device) {
      fail<usage_error>(where, "the stream is on device %d and the pool on device %d", s.device, settings.device);
    }
    if (bytes == 0) return empty_source::make(shared_from_this(), settings.kind, asked);
    if (!s.foreign()) return allocate_for(arena_of(reserves_, s), bytes, asked);
    // Raw handles recur, so nothing is kept for a foreign stream: its blocks come from a stream of the library's.
    if (const device_scope scope(s.device, where); is_capturing(s, where)) {
      fail<usage_error>(where, "a pool cannot allocate on a foreign stream that is being captured");
    }
    arena& shared = arena_of(reserves_, helper_stream(s.device, where));
    shared.for_foreign.store(true, std::memory_order_relaxed);
    return allocate_for(shared, bytes, asked);
  }

  /// If the request's stream is not the arena's own, it is tracked like any second stream.
  block* allocate_for(arena& a, std::size_t bytes, const request& asked) {
    block* const b = reserves_.take(a, bytes, asked);
    try {
      if (a.kind == memory_kind::pinned) pinned_memory().add(*b);
      add_ordered_user(*b, a.stream, b->made_at, *asked.stream, asked.where);
    } catch (...) {
      b->end_life();
      deallocate(*b);
      throw;
    }
    return b;
  }

  pool_reserves reserves_;
  std::mutex raw_lock_;
  address_index raw_blocks_;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
