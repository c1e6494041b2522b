// Faulting in a large new vector, which one thread would do a small page at a time.
#pragma once

#include <sys/mman.h>
#include <hipbuf/detail/copy/staging.hpp>

#include <algorithm>
#include <cstdint>
#include <hipbuf/detail/base/sizes.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// The whole huge pages within memory whose contents do not matter yet. Linux is asked to use such pages for it.
class huge_pages {
 public:
  huge_pages(std::byte* fresh, std::size_t bytes) noexcept {
    const std::size_t before = std::min(bytes, -reinterpret_cast<std::uintptr_t>(fresh) % size);
    first_ = fresh + before;
    count_ = (bytes - before) / size;
    (void)madvise(first_, count_ * size, MADV_HUGEPAGE);
  }

  [[nodiscard]] std::size_t count() const noexcept { return count_; }

  /// A task for the worker_pool. It writes to each small page, since a huge one may not be granted.
  static void fault_in(void* pages, std::size_t number) noexcept {
    volatile std::byte* const page = static_cast<huge_pages*>(pages)->first_ + number * size;
    for (std::size_t i = 0; i < size; i += 4 * kibibyte) page[i] = {};
  }

 private:
  static constexpr std::size_t size = 2 * mebibyte;

  std::byte* first_;
  std::size_t count_;
};

/// Has the workers, if they are free, fault in fresh memory. Whatever fails is left to the first write.
inline void fault_in(void* fresh, std::size_t bytes, call_site where) {
  constexpr std::size_t six_threads_worth = 576 * kibibyte;  // more would only contend in the kernel
  huge_pages pages(static_cast<std::byte*>(fresh), bytes);
  if (const auto turn = the_stager().take_turn(0, where)) {
    the_stager().share_out(huge_pages::fault_in, &pages, pages.count(), std::min(bytes, six_threads_worth));
  }
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
