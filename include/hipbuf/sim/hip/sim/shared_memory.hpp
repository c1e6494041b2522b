// The shared memory whose size a launch gives.
#pragma once

#include <cstring>

#include "memory.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::sim::detail {

/// It has one address on each host thread, since an `extern __shared__` array is bound to it once.
alignas(alignment) HIPBUF_SIM_SHARED inline thread_local char shared_bytes_of_thread[max_shared_bytes];

/// What a translated `extern __shared__` array is initialised with.
struct dynamic_shared_array {
  template <class Array>
  operator Array&() const noexcept {
    return *reinterpret_cast<Array*>(+shared_bytes_of_thread);
  }
};

/// The part that one launch may use. AddressSanitizer, if it is there, guards the rest meanwhile.
class dynamic_shared_memory {
 public:
  explicit dynamic_shared_memory(std::size_t size) noexcept : size_(size) { guard(&__asan_poison_memory_region); }
  dynamic_shared_memory(const dynamic_shared_memory&) = delete;
  dynamic_shared_memory& operator=(const dynamic_shared_memory&) = delete;
  ~dynamic_shared_memory() { guard(&__asan_unpoison_memory_region); }

  [[nodiscard]] void* data() const noexcept { return size_ == 0 ? nullptr : shared_bytes_of_thread; }

  void spoil() const noexcept { std::memset(shared_bytes_of_thread, garbage, size_); }

 private:
  void guard(void (*call)(const volatile void*, std::size_t)) const noexcept {
    if (call != nullptr) call(shared_bytes_of_thread + size_, sizeof shared_bytes_of_thread - size_);
  }

  std::size_t size_;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::sim::detail
