// What the public pool classes share.
#pragma once

#include <hipbuf/detail/memory/usage_listener.hpp>
#include <hipbuf/detail/pool/api.hpp>
#include <hipbuf/device.hpp>
#include <hipbuf/pool_options.hpp>
#include <hipbuf/pool_stats.hpp>
#include <memory>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

inline void* allocate_raw(pool_base& pool, const stream_ref& s, count bytes, count alignment) {
  require_open(info_of(s), bytes.where);
  if (alignment == 0 || (alignment & (alignment - 1)) != 0 || alignment > max_bytes / 2) {
    fail<bounds_error>(bytes.where, "an alignment of %zu is not a power of two", alignment.value);
  }
  if (bytes == 0) return nullptr;
  return pool.allocate_raw(
      {checked_bytes(bytes, 1, bytes.where), 1, alignment, bytes.where, info_of(s).device, &info_of(s)});
}

/// Another library's reference to a stream, such as CCCL's.
template <class Stream>
concept wraps_stream = requires(const Stream& s) {
  { s.get() } -> std::convertible_to<hipStream_t>;
};

/// A pool as a resource, which may outlive its handle.
struct shared_pool {
  std::shared_ptr<pool_base> pool;

  [[nodiscard]] const void* identity() const noexcept { return pool.get(); }

  [[nodiscard]] void* allocate(const stream_ref& s, std::size_t bytes, std::size_t alignment) const {
    return allocate_raw(*pool, s, {bytes, {}}, alignment);
  }
  void deallocate(const stream_ref& s, void* p, std::size_t /*bytes*/, std::size_t /*alignment*/) const {
    if (p != nullptr) pool->deallocate_raw(p, info_of(s));
  }
};

/// The handle of a pool of any kind.
template <memory_kind Kind>
class basic_pool {
 public:
  /// Leaves `other` empty: its members then throw usage_error.
  basic_pool(basic_pool&& other) noexcept = default;
  /// Destroys this pool, and leaves `other` empty.
  basic_pool& operator=(basic_pool&& other) noexcept {
    const basic_pool dying(from_parts{}, std::exchange(core_, std::exchange(other.core_, nullptr)));
    return *this;
  }
  /// Frees what is idle. Live buffers stay valid, and their memory is freed after them.
  ~basic_pool() {
    if (core_) core_->close();
  }

  /// The device whose streams it serves.
  [[nodiscard]] hipbuf::device device(call_site where = call_site::here()) const {
    return {from_parts{}, core(where).settings.device};
  }

  /// Its figures now.
  [[nodiscard]] pool_stats stats(call_site where = call_site::here()) const { return core(where).stats(); }

  /// Starts `peak` and `peak_used` again from what is reserved and used now.
  void reset_peaks(call_site where = call_site::here()) { core(where).reset_peaks(); }

  /// Reserves `bytes` more as one chunk, which serves any stream.
  /// @throws out_of_memory at the limit, or if there is not enough.
  void reserve(count bytes) {
    pool_base& pool = core(bytes.where);
    if (bytes != 0) pool.reserve(checked_bytes(bytes, 1, bytes.where), bytes.where);
  }

  /// Waits for the work on freed buffers, and gives back idle chunks or pages until at most `keep` bytes are reserved.
  /// @throws hip_error if the runtime fails.
  void trim(count keep) { core(keep.where).trim(keep, keep.where); }
  /// The same, keeping nothing.
  void trim(call_site where = call_site::here()) { trim({0, where}); }

  /// Memory with no owner, valid in the order of `s`; null for 0 bytes. This and `deallocate` make a pool a resource.
  /// @throws bounds_error if the alignment is not a power of two, and what a pooled buffer's constructor throws.
  [[nodiscard]] void* allocate(const stream_ref& s, count bytes, count alignment = base_alignment) {
    return allocate_raw(core(bytes.where), s, bytes, alignment);
  }
  /// Frees such memory, in the order of `s` and of the stream that it was allocated on. Null is ignored, and any other
  /// pointer that is not a live one goes to the error handler.
  void deallocate(const stream_ref& s, void* p, std::size_t /*bytes*/ = 0,
                  std::size_t /*alignment*/ = base_alignment) noexcept {
    if (p != nullptr) or_report([&] { core({}).deallocate_raw(p, info_of(s)); });
  }

  /// `allocate` with CCCL's stream type. With the four members below, it makes a pool a `cuda::mr::resource`.
  template <wraps_stream Stream>
  [[nodiscard]] void* allocate(const Stream& s, count bytes, count alignment = base_alignment) {
    return allocate(stream_ref(s.get(), device(bytes.where), bytes.where), bytes, alignment);
  }
  /// `deallocate` with CCCL's stream type.
  template <wraps_stream Stream>
  void deallocate(const Stream& s, void* p, std::size_t /*bytes*/ = 0,
                  std::size_t /*alignment*/ = base_alignment) noexcept {
    or_report([&] { deallocate(stream_ref(s.get(), device()), p); });
  }
  /// Memory that is valid on every stream. It waits for the null stream.
  [[nodiscard]] void* allocate_sync(count bytes, count alignment = base_alignment) {
    const stream_ref s(nullptr, device(bytes.where), bytes.where);
    void* const p = allocate(s, bytes, alignment);
    try {
      s.synchronize(bytes.where);
    } catch (...) {
      deallocate(s, p);
      throw;
    }
    return p;
  }
  /// Frees memory in the order of the null stream.
  void deallocate_sync(void* p, std::size_t /*bytes*/ = 0, std::size_t /*alignment*/ = base_alignment) noexcept {
    or_report([&] { deallocate(stream_ref(nullptr, device()), p); });
  }
  /// Whether both are the same pool.
  friend bool operator==(const basic_pool& a, const basic_pool& b) noexcept { return a.core_ == b.core_; }

  /// For memory from `allocate`, what `used_on` is for a buffer. A pointer that is into none of the library's is
  /// ignored.
  void used_on(const stream_ref& s, const void* p, call_site where = call_site::here()) const {
    require_open(info_of(s), where);
    (void)core(where);
    declare_user({.data = as_address(p), .item_bytes = 1}, info_of(s), where);
  }

  /// @cond
  friend resource shared_view_of(const basic_pool& p, call_site where) {
    return {shared_pool{p.core(where).shared_from_this()}, where};
  }
  friend memory_source& source_of(basic_pool& p, call_site where) { return p.core(where); }
  /// @endcond

 protected:
  /// @cond
  basic_pool(int device, const pool_options& options, call_site where)
      : basic_pool(from_parts{}, create(device, options, where)) {
    reserve({options.reserve, where});
  }
  basic_pool(from_parts, std::shared_ptr<pool_base> core) noexcept : core_(std::move(core)) {}
  /// @endcond

 private:
  static std::shared_ptr<pool_base> create(int device, const pool_options& options, call_site where) {
    if (options.reserve > options.limit) {
      fail<bounds_error>(where, "a reservation of %zu bytes is above the pool's limit of %zu", options.reserve,
                         options.limit);
    }
    if (options.backing != pool_backing::malloc && (Kind != memory_kind::device || options.upstream)) {
      fail<usage_error>(where, "a %s has no %s backing",
                        options.upstream              ? "pool with an upstream"
                        : Kind == memory_kind::pinned ? "pinned pool"
                                                      : "managed pool",
                        options.backing == pool_backing::malloc_async ? "malloc_async" : "virtual_memory");
    }
    return make_pool({Kind, device, options.limit, options.max_idle, options.backing, options.upstream}, where);
  }

  [[nodiscard]] pool_base& core(call_site where) const {
    if (!core_) fail<usage_error>(where, "the pool is empty: it was moved from");
    return *core_;
  }

  std::shared_ptr<pool_base> core_;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
