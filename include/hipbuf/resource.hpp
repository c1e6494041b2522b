/// @file
/// A source of memory that is not the library's.
#pragma once

#include <atomic>
#include <hipbuf/detail/memory/allocator_forms.hpp>
#include <hipbuf/stream_ref.hpp>
#include <type_traits>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE {

namespace detail {

struct shared_pool;

}  // namespace detail

/// A shared handle to any object with these two members:
///
///     void* allocate(hipbuf::stream_ref s, std::size_t bytes, std::size_t alignment);
///     void deallocate(hipbuf::stream_ref s, void* p, std::size_t bytes, std::size_t alignment) noexcept;
///
/// It also takes CCCL's, RMM's, hipMM's and Umpire's allocators as they are. For one that knows no streams, freeing
/// waits until the work on the memory is done.
///
/// Memory is valid in the order of the stream that it is allocated on, and must not be reused before the work that is
/// queued on the stream that it is deallocated on. Buffers and pools keep their resource alive, and may call it from
/// any thread that makes or frees them, with the stream's device current. The stream that `deallocate` gets comes after
/// all the library's work on the memory, and may be one of the library's own.
class resource {
 public:
  /// Refers to nothing.
  constexpr resource() noexcept = default;

  /// Keeps a copy of `object`, or takes it over. Given a pointer, a smart pointer or `std::ref`, it keeps that. Given
  /// one of the library's pools, it shares the pool.
  /// @throws usage_error for a null pointer.
  template <class Object>
    requires(!std::is_same_v<std::decay_t<Object>, resource>) && detail::resource_like<Object>
  resource(Object&& object, call_site where = call_site::here()) {  // NOLINT(bugprone-forwarding-reference-overload)
    using kept = std::decay_t<Object>;
    if constexpr (std::is_lvalue_reference_v<Object> && requires { shared_view_of(object, where); }) {
      *this = shared_view_of(object, where);
    } else {
      static_assert(std::is_constructible_v<kept, Object>,
                    "hipbuf: this resource cannot be copied; pass std::move or std::ref of it");
      if constexpr (!detail::allocates<kept> && requires(const kept& k) { k == nullptr; }) {
        if (object == nullptr) detail::fail<usage_error>(where, "a resource cannot be made of a null pointer");
      }
      shared_ = new holder<kept>(std::forward<Object>(object));
    }
  }

  /// Shares the object of `other`.
  constexpr resource(const resource& other) noexcept : shared_(other.shared_) {
    if (shared_ != nullptr) ++shared_->handles;
  }
  /// Leaves `other` empty.
  constexpr resource(resource&& other) noexcept : shared_(std::exchange(other.shared_, nullptr)) {}
  /// Lets go of this handle's object, and takes that of `other`.
  constexpr resource& operator=(resource other) noexcept {
    std::swap(shared_, other.shared_);
    return *this;
  }
  /// The last handle destroys the object.
  constexpr ~resource() {
    if (shared_ != nullptr) drop(shared_);
  }

  /// Whether it refers to an object.
  constexpr explicit operator bool() const noexcept { return shared_ != nullptr; }
  /// Whether both share one object.
  friend constexpr bool operator==(const resource& a, const resource& b) noexcept { return a.shared_ == b.shared_; }

  /// Calls the object's member.
  /// @throws usage_error if the handle is empty, and what the object throws.
  [[nodiscard]] void* allocate(const stream_ref& s, std::size_t bytes, std::size_t alignment = detail::base_alignment,
                               call_site where = call_site::here()) const {
    if (shared_ == nullptr) detail::fail<usage_error>(where, "the resource is empty: it was moved from, or never set");
    return shared_->allocate(s, bytes, alignment);
  }
  /// Calls the object's member. What that throws goes to the error handler.
  void deallocate(const stream_ref& s, void* p, std::size_t bytes,
                  std::size_t alignment = detail::base_alignment) const noexcept {
    const detail::resource_scope inside(detail::resource_call::deallocate);
    detail::or_report([&] {
      if (shared_ == nullptr) detail::fail<usage_error>({}, "memory was given back to an empty resource");
      shared_->deallocate(s, p, bytes, alignment);
    });
  }

  /// @cond
  /// The same for all handles that lead to one allocator.
  friend const void* identity_of(const resource& r) noexcept { return r.shared_->identity(); }
  /// @endcond

 private:
  // It counts its own handles, since a shared_ptr would keep the options of a pool from being constexpr.
  struct erased {
    std::atomic<std::size_t> handles{1};
    virtual void* allocate(const stream_ref& s, std::size_t bytes, std::size_t alignment) = 0;
    virtual void deallocate(const stream_ref& s, void* p, std::size_t bytes, std::size_t alignment) = 0;
    [[nodiscard]] virtual const void* identity() noexcept = 0;
    virtual ~erased() = default;
  };

  template <class Object>
  struct holder final : erased {
    explicit holder(const Object& given) : object(given) {}
    explicit holder(Object&& given) : object(std::move(given)) {}
    void* allocate(const stream_ref& s, std::size_t bytes, std::size_t alignment) override {
      return detail::call_allocate(detail::target_of(object), s, bytes, alignment);
    }
    void deallocate(const stream_ref& s, void* p, std::size_t bytes, std::size_t alignment) override {
      detail::call_deallocate(detail::target_of(object), s, p, bytes, alignment);
    }
    const void* identity() noexcept override {
      static constexpr char one_of_its_type = 0;
      auto& target = detail::target_of(object);
      if constexpr (std::is_same_v<Object, detail::shared_pool>) {
        return target.identity();
      } else {
        return std::is_empty_v<Object> ? &one_of_its_type : static_cast<const void*>(__builtin_addressof(target));
      }
    }
    Object object;
  };

  [[gnu::noinline]] static void drop(erased* shared) noexcept {
    if (--shared->handles == 0) delete shared;  // NOLINT(clang-analyzer-cplusplus.NewDelete): it cannot count
  }

  erased* shared_ = nullptr;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE
