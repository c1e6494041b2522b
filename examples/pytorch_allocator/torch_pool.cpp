// A pool on each device, behind the two functions that PyTorch's pluggable allocator calls.
#include <cstddef>
#include <hipbuf/hipbuf.hpp>
#include <map>
#include <mutex>

namespace {

hipbuf::pool_options options;

// The pools are never destroyed, since Python may free tensors after this library's globals have gone.
hipbuf::memory_pool& pool_of(int device) {
  static std::mutex lock;
  static auto* const pools = new std::map<int, hipbuf::memory_pool>;
  const std::lock_guard hold(lock);
  return pools->try_emplace(device, hipbuf::device(device), options).first->second;
}

}  // namespace

extern "C" {

/// PyTorch's caller is C++, and turns what this throws into a RuntimeError.
void* pool_allocate(std::size_t bytes, int device, hipStream_t stream) {
  return pool_of(device).allocate(hipbuf::stream_ref(stream, hipbuf::device(device)), bytes);
}

void pool_free(void* memory, std::size_t bytes, int device, hipStream_t stream) {
  pool_of(device).deallocate(hipbuf::stream_ref(stream, hipbuf::device(device)), memory, bytes);
}

/// Call it before the first allocation.
void pool_use_virtual_memory() { options.backing = hipbuf::pool_backing::virtual_memory; }

std::size_t pool_used_bytes(int device) { return pool_of(device).stats().used; }
std::size_t pool_peak_bytes(int device) { return pool_of(device).stats().peak; }
}
