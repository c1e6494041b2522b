// Shared and sole ownership. <memory> and its templates would be a fifth of the time that buffer.hpp takes to compile.
#pragma once

#include <atomic>
#include <cstddef>
#include <utility>

namespace hipbuf::detail {

/// Shares the ownership of a stream, event or module of the runtime, as a shared_ptr<void> would. See `own`.
class handle {
 public:
  /// Its destructor gives up what is owned.
  struct holder {
    std::atomic<std::size_t> owners{1};
    virtual ~holder() = default;
  };

  handle() noexcept = default;
  /// Takes over a new holder. With none, `address` is borrowed.
  explicit handle(void* address, holder* owned = nullptr) noexcept : address_(address), holder_(owned) {}
  handle(const handle& other) noexcept : address_(other.address_), holder_(other.holder_) {
    if (holder_ != nullptr) ++holder_->owners;
  }
  handle(handle&& other) noexcept { swap(other); }
  handle& operator=(handle other) noexcept {
    swap(other);
    return *this;
  }
  ~handle() {
    if (holder_ != nullptr) drop(holder_);
  }

  void swap(handle& other) noexcept {
    std::swap(address_, other.address_);
    std::swap(holder_, other.holder_);
  }
  void reset() noexcept { *this = {}; }

  [[nodiscard]] void* get() const noexcept { return address_; }
  explicit operator bool() const noexcept { return address_ != nullptr; }
  [[nodiscard]] bool is_sole_owner() const noexcept { return holder_ != nullptr && holder_->owners == 1; }

 private:
  [[gnu::noinline]] static void drop(holder* h) noexcept {
    if (--h->owners == 0) delete h;  // NOLINT(clang-analyzer-cplusplus.NewDelete): it cannot count
  }

  void* address_ = nullptr;
  holder* holder_ = nullptr;
};

template <class T>
void delete_one(T* object) noexcept {
  delete object;
}

/// Disposes of an object at the end of a scope, unless it is released first.
template <class T, void (*Dispose)(T*) noexcept = delete_one<T>>
class scoped {
 public:
  explicit scoped(T* object) noexcept : object_(object) {}
  scoped(const scoped&) = delete;
  scoped& operator=(const scoped&) = delete;
  ~scoped() {
    if (object_ != nullptr) Dispose(object_);
  }

  T* operator->() const noexcept { return object_; }
  T& operator*() const noexcept { return *object_; }
  T* release() noexcept { return std::exchange(object_, nullptr); }

 private:
  T* object_;
};

}  // namespace hipbuf::detail
