/// @file
/// Lets Thrust take its temporary storage from a pool. This header needs nothing of Thrust's.
#pragma once

#include <hipbuf/pool.hpp>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE {

/// Temporary storage in the order of a stream: `thrust::hip::par(allocator).on(s.native())`.
/// The policy refers to the allocator, and must run on the same stream. It serves one thread at a time.
class thrust_allocator {
 public:
  using value_type = char;  ///< Thrust asks for bytes.

  /// Takes from the default pool of the stream's device.
  explicit thrust_allocator(const stream_ref& s, call_site where = call_site::here()) noexcept
      : stream_(s), where_(where) {}
  /// Takes from that pool, which must be there for each allocation.
  thrust_allocator(const stream_ref& s, memory_pool& pool, call_site where = call_site::here()) noexcept
      : stream_(s), pool_(&pool), where_(where) {}

  /// Takes over the blocks of `other`.
  thrust_allocator(thrust_allocator&& other) noexcept = default;
  /// Frees this allocator's blocks, and takes over those of `other`.
  thrust_allocator& operator=(thrust_allocator&& other) noexcept {
    blocks_ = std::vector<device_buffer<char>>(std::move(other.blocks_));
    stream_ = other.stream_;
    pool_ = other.pool_;
    where_ = other.where_;
    return *this;
  }
  /// Frees the blocks that were not given back.
  ~thrust_allocator() = default;

  /// A block of device memory. Errors name the place where the allocator was made.
  /// @throws usage_error if the stream is being captured, and what a pooled buffer's constructor throws.
  [[nodiscard]] char* allocate(std::size_t bytes) {
    if (bytes == 0) return nullptr;
    memory_pool& pool = pool_ != nullptr ? *pool_ : default_pool(stream_.device(where_), where_);
    device_buffer<char> block({bytes, where_}, stream_, pool);
    block.used_on(stream_, where_);  // refuses a capture, which the library would not see through a raw pointer
    return blocks_.emplace_back(std::move(block)).data();
  }

  /// Frees a block in the order of the stream. A pointer that is not one goes to the error handler.
  void deallocate(char* pointer, std::size_t /*bytes*/) noexcept {
    const auto is_it = [&](const device_buffer<char>& block) { return block.data() == pointer; };
    if (pointer == nullptr || std::erase_if(blocks_, is_it) != 0) return;
    detail::or_report([&] {
      detail::fail<usage_error>(where_, "%p is not a live block of this thrust_allocator", static_cast<void*>(pointer));
    });
  }

 private:
  stream_ref stream_;
  memory_pool* pool_ = nullptr;
  call_site where_;
  std::vector<device_buffer<char>> blocks_;  ///< An algorithm holds a few at most.
};

}  // namespace hipbuf::inline HIPBUF_RELEASE
