// Hands contiguous copies to the runtime.
#pragma once

#include <algorithm>
#include <hipbuf/detail/base/sizes.hpp>
#include <hipbuf/detail/runtime/capture.hpp>
#include <hipbuf/detail/runtime/peer_grants.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// No call of the runtime gets more bytes than this: some of its paths count in 32 bits.
inline constexpr std::size_t largest_call = 2048 * mebibyte;

inline hipMemcpyKind direction(bool from_device, bool to_device) noexcept {
  return !from_device ? hipMemcpyHostToDevice : to_device ? hipMemcpyDeviceToDevice : hipMemcpyDeviceToHost;
}

inline void queue_copy(std::byte* to, const std::byte* from, std::size_t bytes, hipMemcpyKind kind,
                       const stream_info& s, call_site where) {
  for (std::size_t done = 0; done < bytes; done += largest_call) {
    check_call(hipMemcpyAsync(to + done, from + done, std::min(largest_call, bytes - done), kind, s.native),
               "hipMemcpyAsync", where);
  }
}

inline void queue_peer_copy(std::byte* to, int to_device, const std::byte* from, int from_device, std::size_t bytes,
                            const stream_info& s, call_site where) {
  peer_grants::admit(to_device, from_device, where);  // either may do the work
  peer_grants::admit(from_device, to_device, where);
  // AMD would not capture a peer copy, but run it at once.
  if (is_capturing(s, where)) return queue_copy(to, from, bytes, hipMemcpyDeviceToDevice, s, where);
  for (std::size_t done = 0; done < bytes; done += largest_call) {
    check_call(hipMemcpyPeerAsync(to + done, to_device, from + done, from_device, std::min(largest_call, bytes - done),
                                  s.native),
               "hipMemcpyPeerAsync", where);
  }
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
