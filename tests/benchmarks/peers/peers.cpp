#include "peers.hpp"

#include <cub/util_allocator.cuh>
#include <optional>
#include <rmm/mr/device/cuda_memory_resource.hpp>
#include <rmm/mr/device/pool_memory_resource.hpp>
#include <stdexcept>

namespace peers {
namespace {

rmm::mr::cuda_memory_resource upstream;
std::optional<rmm::mr::pool_memory_resource<rmm::mr::cuda_memory_resource>> rmm_pool;
std::optional<cub::CachingDeviceAllocator> cub_cache;

}  // namespace

void start() {
  rmm_pool.emplace(&upstream, std::size_t{2} << 30);
  cub_cache.emplace(2, 8, 30);  // powers of two from 256 B, with no cap: by default it caches nothing above 2 MiB
}

void stop() {
  rmm_pool.reset();
  cub_cache.reset();
}

// NOLINTBEGIN(bugprone-unchecked-optional-access): start() comes first, and a check would count in the peer's time
void* cub_allocate(std::size_t bytes, void* stream) {
  void* memory = nullptr;
  if (cub_cache->DeviceAllocate(&memory, bytes, static_cast<cudaStream_t>(stream)) != cudaSuccess)
    throw std::bad_alloc();
  return memory;
}

void cub_free(void* memory) {
  if (cub_cache->DeviceFree(memory) != cudaSuccess) throw std::runtime_error("CUB could not free a block");
}

void* rmm_allocate(std::size_t bytes, void* stream) {
  return rmm_pool->allocate(bytes, static_cast<cudaStream_t>(stream));
}

void rmm_free(void* memory, std::size_t bytes, void* stream) {
  rmm_pool->deallocate(memory, bytes, static_cast<cudaStream_t>(stream));
}
// NOLINTEND(bugprone-unchecked-optional-access)

}  // namespace peers
