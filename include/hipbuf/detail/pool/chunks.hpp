// The backings whose memory comes and goes in whole chunks: from hipMalloc, hipMallocAsync or a resource.
#pragma once

#include <algorithm>
#include <hipbuf/detail/memory/hip_calls.hpp>
#include <hipbuf/detail/memory/resource_calls.hpp>
#include <hipbuf/detail/pool/backing.hpp>
#include <hipbuf/detail/runtime/helper_streams.hpp>
#include <hipbuf/detail/runtime/peer_grants.hpp>
#include <optional>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Each chunk is one call of hipMalloc, hipHostMalloc or hipMallocManaged.
class chunk_backing : public backing {
 public:
  explicit chunk_backing(const pool_settings& given) noexcept : backing(given) {}

  bool grow(arena& a, const growth& lack, const stream_info& s, call_site where) final {
    if (lack.least > room()) return false;

    spare_record<block> b(take_block());
    b->bytes = std::min(lack.wanted, room());
    b->base = allocate(b->bytes, s, where);
    if (b->base == nullptr) return false;
    try {
      make_valid(s, where);
      list_chunk(*b, *a.source);
      note_added(b->base, b->bytes, s, where);
    } catch (...) {
      unlist_chunk(b->base);
      wait_ignoring_errors(s);
      deallocate(b->base, b->bytes);
      throw;
    }

    b->set_tier(lack.tier);
    a.receive(*b.release());
    return true;
  }

  [[nodiscard]] std::size_t releasable_bytes(arena& a) noexcept final {
    const std::lock_guard hold(a.lock);
    a.lists->merge_all();
    return a.lists->whole_chunk_bytes();
  }

  [[nodiscard]] block* take_releasable(arena& a, std::size_t bytes) final {
    block* chain = nullptr;
    const std::lock_guard hold(a.lock);
    a.lists->each_from_largest([&](block& b) {
      if (bytes == 0 || a.lists->whole_chunk_bytes() == 0) return false;
      if (!b.is_whole_chunk()) return true;
      a.lists->remove(b);
      b.next = std::exchange(chain, &b);
      bytes -= std::min(bytes, b.bytes);
      return true;
    });
    return chain;
  }

  void release(arena& /*a*/, block& b) final {
    unlist_chunk(b.base);
    note_removed(b.base, b.bytes);
    deallocate(b.base, b.bytes);

    record_store::give_back(&b);
  }

 private:
  /// Null if there is not enough.
  virtual std::byte* allocate(std::size_t bytes, const stream_info& /*s*/, call_site where) {
    return try_hip_allocate(settings.kind, bytes, where);
  }
  /// Follows `allocate`, with any wait that the chunk needs to be valid in the order of `s`.
  virtual void make_valid(const stream_info& /*s*/, call_site /*where*/) {}
  virtual void deallocate(std::byte* base, std::size_t /*bytes*/) noexcept { hip_free(settings.kind, base); }
};

class malloc_async_backing final : public chunk_backing, restricted_memory {
 public:
  using chunk_backing::chunk_backing;

 private:
  [[nodiscard]] hipMemPool_t native() const noexcept { return static_cast<hipMemPool_t>(native_.get()); }

  std::byte* allocate(std::size_t bytes, const stream_info& s, call_site where) override {
    if (!native_) {
      // A pool of our own, which keeps what it has: with the default threshold, every wait would trim it.
      hipMemPoolProps properties{};
      properties.allocType = hipMemAllocationTypePinned;
      properties.location.type = hipMemLocationTypeDevice;
      properties.location.id = settings.device;
      hipMemPool_t raw = nullptr;
      const hipError_t created = hipMemPoolCreate(&raw, &properties);
      if (is_refused_by_capture(created))
        fail<usage_error>(where,
                          "this runtime cannot start a malloc_async pool while a stream is being captured; reserve "
                          "memory in it before");
      check_call(created, "hipMemPoolCreate", where);
      handle made = own_handle(raw, destroy, "hipMemPoolDestroy", settings.device);
      std::uint64_t threshold = UINT64_MAX;
      check_call(hipMemPoolSetAttribute(raw, hipMemPoolAttrReleaseThreshold, &threshold), "hipMemPoolSetAttribute",
                 where);
      native_ = std::move(made);
    }
    if (!listed_) listed_.emplace(static_cast<restricted_memory&>(*this), settings.device, where);
    // ROCm 5.2 dereferences a null stream.
    const stream_info on = s.native != nullptr ? s : helper_stream(settings.device, where);
    void* memory = nullptr;
    const hipError_t status = hipMallocFromPoolAsync(&memory, bytes, native(), on.native);
    if (memory == nullptr) end_if_empty();
    if (status == hipErrorOutOfMemory) {
      (void)hipGetLastError();
      return nullptr;
    }
    check_call(status, "hipMallocFromPoolAsync", where);

    return static_cast<std::byte*>(memory);  // through ROCm 5.6, exhaustion is success with null
  }

  void make_valid(const stream_info& s, call_site where) override {
    if (s.native == nullptr) wait_for_stream(helper_stream(settings.device, where), where);
  }

  void deallocate(std::byte* base, std::size_t /*bytes*/) noexcept override {
    bool freed = false;
    try {
      const stream_info s = helper_stream(settings.device, {});
      const hipError_t status = hipFreeAsync(base, s.native);
      if (!is_refused_by_capture(status)) {
        freed = true;  // a free that fails is not tried again
        check_call(status, "hipFreeAsync", {});
        wait_for_stream(s, {});
      }
    } catch (...) {
      report_current_exception(outcome::harmless);
    }
    if (!freed) hip_free(settings.kind, base);
    report_call(hipMemPoolTrimTo(native(), 0), "hipMemPoolTrimTo");
    end_if_empty();
  }

  void admit(int guest, call_site where) override {
    const hipMemAccessDesc access = access_for(guest);
    check_call(hipMemPoolSetAccess(native(), &access, 1), "hipMemPoolSetAccess", where);
  }

  void end_if_empty() noexcept {
    if (has_chunks()) return;
    listed_.reset();
    native_.reset();
  }

  /// What a capture keeps it from doing now, it tries again at each wait.
  static hipError_t destroy(void* pool) {
    const relaxed_capture relaxed;
    const hipError_t status = hipMemPoolDestroy(static_cast<hipMemPool_t>(pool));
    if (!is_refused_by_capture(status)) return status;
    defer([pool] {
      if (!process().exiting) report_call(destroy(pool), "hipMemPoolDestroy");
    });
    return hipSuccess;
  }

  handle native_;
  std::optional<listed_memory> listed_;
};

class upstream_backing final : public chunk_backing {
 public:
  using chunk_backing::chunk_backing;

 private:
  std::byte* allocate(std::size_t bytes, const stream_info& s, call_site where) override {
    return try_resource_allocate(settings.upstream, settings.kind, bytes, s, where);
  }

  void make_valid(const stream_info& s, call_site where) override {
    if (settings.kind != memory_kind::device) wait_for_stream(s, where);  // the host may use it at once
  }

  /// No work uses the chunk, so any stream will do. One of the library's has the resource wait for nothing.
  void deallocate(std::byte* base, std::size_t bytes) noexcept override {
    stream_info s = null_stream(settings.device);
    try {
      s = helper_stream(settings.device, {});
    } catch (...) {
      report_current_exception(outcome::harmless);
    }
    settings.upstream.deallocate({from_parts{}, s}, base, bytes);
  }
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
