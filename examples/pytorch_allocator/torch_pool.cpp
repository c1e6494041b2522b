// A pool on each device, behind the functions that PyTorch's pluggable allocator calls.
#include <cstddef>
#include <hipbuf/hipbuf.hpp>
#include <map>
#include <mutex>

namespace {

hipbuf::pool_options options;
std::mutex lock;
// The pools are never destroyed, since Python may free tensors after this library's globals have gone.
auto* const pools = new std::map<int, hipbuf::memory_pool>;

hipbuf::memory_pool& pool_of(int device) {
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

/// `Tensor.record_stream`, which autograd calls too: the memory is not reused before that stream's work is done.
void pool_record_stream(void* memory, hipStream_t stream) {
  if (memory == nullptr) return;
  hipPointerAttribute_t attributes{};
  hipbuf::check(hipPointerGetAttributes(&attributes, memory));
  pool_of(attributes.device).used_on(hipbuf::stream_ref(stream, hipbuf::device(attributes.device)), memory);
}

/// `torch.cuda.empty_cache`.
void pool_empty_cache() {
  const std::lock_guard hold(lock);
  for (auto& [device, pool] : *pools) pool.trim();
}

/// Call it before the first allocation.
void pool_use_virtual_memory() { options.backing = hipbuf::pool_backing::virtual_memory; }

std::size_t pool_used_bytes(int device) { return pool_of(device).stats().used; }
std::size_t pool_reserved_bytes(int device) { return pool_of(device).stats().reserved; }
std::size_t pool_peak_bytes(int device) { return pool_of(device).stats().peak; }
}
