// Calls an allocator in whichever of the usual forms it has.
#pragma once

#include <concepts>
#include <cstdint>
#include <hipbuf/detail/base/map.hpp>
#include <hipbuf/stream_ref.hpp>
#include <mutex>
#include <type_traits>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Ours with a stream_ref. With a raw stream, from which their stream types are made, CCCL's and RMM's.
template <class R, class Stream>
concept allocates_on = requires(R& r, Stream s, void* p, std::size_t n) {
  { r.allocate(s, n, n) } -> std::convertible_to<void*>;
  r.deallocate(s, p, n, n);
};

/// Those of CCCL 2, and of the releases of RMM and hipMM that build on it.
template <class R>
concept allocates_async = requires(R& r, hipStream_t s, void* p, std::size_t n) {
  { r.allocate_async(n, n, s) } -> std::convertible_to<void*>;
  r.deallocate_async(p, n, n, s);
};

/// Their earlier ones, which always align to 256 bytes.
template <class R>
concept allocates_then_stream = requires(R& r, hipStream_t s, void* p, std::size_t n) {
  { r.allocate(n, s) } -> std::convertible_to<void*>;
  r.deallocate(p, n, s);
};

/// CCCL's that know no streams.
template <class R>
concept allocates_sync = requires(R& r, void* p, std::size_t n) {
  { r.allocate_sync(n, n) } -> std::convertible_to<void*>;
  r.deallocate_sync(p, n, n);
};

/// Umpire's, which know no alignment either.
template <class R>
concept allocates_bytes = requires(R& r, void* p, std::size_t n) {
  { r.allocate(n) } -> std::same_as<void*>;
  r.deallocate(p);
};

template <class R>
concept allocates = allocates_on<R, stream_ref> || allocates_on<R, hipStream_t> || allocates_async<R> ||
                    allocates_then_stream<R> || allocates_sync<R> || allocates_bytes<R>;

/// The object itself, or what a pointer, smart pointer or std::reference_wrapper refers to.
template <class R>
  requires allocates<R> || requires(R& r) { requires allocates<std::remove_reference_t<decltype(*r)>>; } ||
           allocates<typename R::type>
auto& target_of(R& r) {
  if constexpr (allocates<R>) {
    return r;
  } else if constexpr (requires { *r; }) {
    return *r;
  } else {
    return r.get();
  }
}

template <class R>
concept resource_like = requires(std::decay_t<R>& r) { detail::target_of(r); };

/// Such an allocator need not be safe for threads, so all calls of one type take turns.
template <class R>
class byte_allocator_calls {
 public:
  /// Asks for more only if the answer is misaligned, as Umpire's may be.
  static void* allocate(R& r, std::size_t bytes, std::size_t alignment) {
    const std::lock_guard hold(shared().lock);
    void* given = r.allocate(bytes);
    if (padding(given, alignment) == 0) return given;
    r.deallocate(given);
    if (given = r.allocate(bytes + alignment); given == nullptr) return nullptr;
    void* const aligned = static_cast<std::byte*>(given) + padding(given, alignment);
    shared().given_for[aligned] = given;
    return aligned;
  }

  static void deallocate(R& r, void* p) {
    const std::lock_guard hold(shared().lock);
    const auto padded = shared().given_for.extract(p);
    r.deallocate(padded.empty() ? p : padded.mapped());
  }

 private:
  struct state {
    std::recursive_mutex lock;
    map<void*, void*> given_for;
  };

  static state& shared() {
    static auto* const one = new state;
    return *one;
  }

  static std::size_t padding(const void* p, std::size_t alignment) noexcept {
    return -reinterpret_cast<std::uintptr_t>(p) % alignment;
  }
};

template <allocates R>
void* call_allocate(R& r, stream_ref s, std::size_t bytes, std::size_t alignment) {
  if constexpr (allocates_on<R, stream_ref>) {
    return r.allocate(s, bytes, alignment);
  } else if constexpr (allocates_on<R, hipStream_t>) {
    return r.allocate(s.native(), bytes, alignment);
  } else if constexpr (allocates_async<R>) {
    return r.allocate_async(bytes, alignment, s.native());
  } else if constexpr (allocates_then_stream<R>) {
    return r.allocate(bytes, s.native());
  } else if constexpr (allocates_sync<R>) {
    return r.allocate_sync(bytes, alignment);
  } else {
    return byte_allocator_calls<R>::allocate(r, bytes, alignment);
  }
}

template <allocates R>
void call_deallocate(R& r, stream_ref s, void* p, std::size_t bytes, std::size_t alignment) {
  if constexpr (allocates_on<R, stream_ref>) {
    r.deallocate(s, p, bytes, alignment);
  } else if constexpr (allocates_on<R, hipStream_t>) {
    r.deallocate(info_of(s).native, p, bytes, alignment);
  } else if constexpr (allocates_async<R>) {
    r.deallocate_async(p, bytes, alignment, info_of(s).native);
  } else if constexpr (allocates_then_stream<R>) {
    r.deallocate(p, bytes, info_of(s).native);
  } else if constexpr (allocates_sync<R>) {
    s.synchronize();
    r.deallocate_sync(p, bytes, alignment);
  } else {
    s.synchronize();
    byte_allocator_calls<R>::deallocate(r, p);
  }
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
