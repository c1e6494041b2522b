// Memory that peer access does not cover: what is mapped, and what is hipMallocAsync's. Each device must be named to
// it.
#pragma once

#include <algorithm>
#include <hipbuf/detail/runtime/capture.hpp>
#include <hipbuf/detail/runtime/process.hpp>
#include <mutex>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

struct restricted_memory {
  /// Lets that device read and write all of it.
  virtual void admit(int guest, call_site where) = 0;

 protected:
  ~restricted_memory() = default;
};

inline hipMemAccessDesc access_for(int device) noexcept {
  hipMemAccessDesc access{};
  access.location.type = hipMemLocationTypeDevice;
  access.location.id = device;
  access.flags = hipMemAccessFlagsProtReadWrite;
  return access;
}

/// One device's restricted memory, and the devices that have had a use for its memory. None is ever turned away again.
struct peer_grants {
  std::mutex lock;  ///< Guards both, and what `admit` reads.
  std::vector<int> guests;
  std::vector<restricted_memory*> memory;

  HIPBUF_DETAIL_SHARED static peer_grants& of(int device) {
    static auto* const all = new peer_grants[max_devices];
    return all[device];
  }

  /// Does nothing for a device that the hardware keeps out.
  static void admit(int guest, int owner, call_site where) {
    peer_grants& grants = of(owner);
    const std::lock_guard hold(grants.lock);
    if (guest == owner || std::find(grants.guests.begin(), grants.guests.end(), guest) != grants.guests.end()) return;
    int reaches = 0;
    check_call(hipDeviceCanAccessPeer(&reaches, guest, owner), "hipDeviceCanAccessPeer", where);
    if (reaches == 0) return;
    const relaxed_capture relaxed(where);
    for (restricted_memory* each : grants.memory) each->admit(guest, where);
    grants.guests.push_back(guest);
  }
};

/// Keeps restricted memory on its device's list for a scope.
class listed_memory {
 public:
  listed_memory(restricted_memory& memory, int device, call_site where)
      : memory_(memory), grants_(peer_grants::of(device)) {
    const std::lock_guard hold(grants_.lock);
    for (const int guest : grants_.guests) memory.admit(guest, where);
    grants_.memory.push_back(&memory);
  }
  listed_memory(const listed_memory&) = delete;
  listed_memory& operator=(const listed_memory&) = delete;
  ~listed_memory() {
    if (process().forked) return;
    const std::lock_guard hold(grants_.lock);
    std::erase(grants_.memory, &memory_);
  }

 private:
  restricted_memory& memory_;
  peer_grants& grants_;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
