// The allocations that a pool has from the runtime.
#pragma once

#include <hipbuf/detail/allocate.hpp>
#include <hipbuf/detail/sizes.hpp>
#include <map>

namespace hipbuf::detail {

/// Its owner locks it, and makes the device current.
class chunk_set {
 public:
  chunk_set(memory_kind kind, int device, bool stream_ordered) noexcept
      : kind_(kind), device_(device), stream_ordered_(stream_ordered) {}

  /// A new chunk that is valid in the order of `s`, or null if there is not enough memory.
  std::byte* add(std::size_t bytes, const stream_info& s, call_site where) {
    std::byte* const base = stream_ordered_ ? allocate_async(bytes, s, where) : try_allocate(kind_, bytes, where);
    if (base == nullptr) return nullptr;
    try {
      if (observer* const w = watcher(); w != nullptr && kind_ == memory_kind::device)
        w->pool_grew(base, bytes, s, where);
      sizes_.emplace(base, bytes);
    } catch (...) {
      drain_quietly(s);
      free(base);
      throw;
    }
    reserved_ += bytes;
    peak_ = greater(peak_, reserved_);
    return base;
  }

  /// Frees a chunk that no work uses.
  void remove(std::byte* base) noexcept {
    const std::size_t bytes = sizes_.extract(base).mapped();
    reserved_ -= bytes;
    if (observer* const w = watcher()) w->pool_shrank(base, bytes);
    free(base);
  }

  /// The size of the chunk that starts at `base`, or 0.
  [[nodiscard]] std::size_t size_at(std::byte* base) const noexcept {
    const auto found = sizes_.find(base);
    return found == sizes_.end() ? 0 : found->second;
  }

  [[nodiscard]] bool contains(const std::byte* address) const noexcept {
    auto above = sizes_.upper_bound(address);
    if (above == sizes_.begin()) return false;
    --above;
    return address < above->first + above->second;
  }

  /// Safe to read without the lock.
  [[nodiscard]] std::size_t reserved() const noexcept { return reserved_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::size_t peak() const noexcept { return peak_; }

 private:
  static hipMemPool_t as_pool(const handle& pool) noexcept { return static_cast<hipMemPool_t>(pool.get()); }

  std::byte* allocate_async(std::size_t bytes, const stream_info& s, call_site where) {
    if (!native_) {
      // A pool of our own, which keeps what it has: with the default threshold, every wait would trim it.
      hipMemPoolProps properties{};
      properties.allocType = hipMemAllocationTypePinned;
      properties.location.type = hipMemLocationTypeDevice;
      properties.location.id = device_;
      hipMemPool_t raw = nullptr;
      check_call(hipMemPoolCreate(&raw, &properties), "hipMemPoolCreate", where);
      handle pool = own(
          raw, [](void* p) { return hipMemPoolDestroy(static_cast<hipMemPool_t>(p)); }, "hipMemPoolDestroy", device_);
      std::uint64_t threshold = UINT64_MAX;
      check_call(hipMemPoolSetAttribute(raw, hipMemPoolAttrReleaseThreshold, &threshold), "hipMemPoolSetAttribute",
                 where);
      native_ = std::move(pool);
    }
    // ROCm 5.2 dereferences a null stream.
    const stream_info on = s.native != nullptr ? s : helper_stream(device_, where);
    void* memory = nullptr;
    const hipError_t status = hipMallocFromPoolAsync(&memory, bytes, as_pool(native_), on.native);
    if (memory == nullptr && sizes_.empty()) native_.reset();
    if (status == hipErrorOutOfMemory) {
      (void)hipGetLastError();
      return nullptr;
    }
    check_call(status, "hipMallocFromPoolAsync", where);
    if (on != s) drain_quietly(on);
    return static_cast<std::byte*>(memory);  // through ROCm 5.6, exhaustion is success with null
  }

  void free(std::byte* base) noexcept {
    if (!stream_ordered_) return deallocate(kind_, base);
    or_report([&] {
      const stream_info s = helper_stream(device_, {});
      check_call(hipFreeAsync(base, s.native), "hipFreeAsync", {});
      check_call(hipStreamSynchronize(s.native), "hipStreamSynchronize", {});
      check_call(hipMemPoolTrimTo(as_pool(native_), 0), "hipMemPoolTrimTo", {});
    });
    if (sizes_.empty()) native_.reset();
  }

  memory_kind kind_;
  int device_;
  bool stream_ordered_;
  handle native_;
  std::map<std::byte*, std::size_t, std::less<>> sizes_;
  std::atomic<std::size_t> reserved_{0};
  std::size_t peak_ = 0;
};

}  // namespace hipbuf::detail
