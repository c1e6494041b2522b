// Allocating and setting arrays whose rows are padded.
#pragma once

#include "copies.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::sim::detail::hip {

inline hipError_t hipMallocPitch(void** result, std::size_t* pitch, std::size_t width, std::size_t height) {
  return api(__func__, unsafe, [&](session& s) {
    out(result) = nullptr;
    require(width <= max_pitch, hipErrorInvalidValue, "a row has less than 2 GiB");
    out(pitch) = (width + alignment - 1) / alignment * alignment;
    std::size_t size = 0;
    require(!__builtin_mul_overflow(*pitch, height, &size), hipErrorOutOfMemory);
    allocate(s, result, size, allocation::kind::device, this_thread.device);
  });
}

template <class T>
hipError_t hipMallocPitch(T** result, std::size_t* pitch, std::size_t width, std::size_t height) {
  return hipMallocPitch(reinterpret_cast<void**>(result), pitch, width, height);
}

inline hipError_t hipMemset2D(void* to, std::size_t pitch, int value, std::size_t width, std::size_t height) {
  return api(__func__, blocks | unsafe, [&](session& s) {
    require_pitch(pitch, width);
    fill(s, to, value, 1, width, {}, height, pitch);
  });
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::sim::detail::hip
