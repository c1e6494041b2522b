// Peer access between devices.
#pragma once

#include <atomic>
#include <hipbuf/detail/runtime/capture.hpp>
#include <hipbuf/detail/runtime/device_scope.hpp>
#include <hipbuf/detail/runtime/peer_grants.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Which devices may reach which others' memory. HIP cannot be asked, so this holds what the library turned on.
class peer_table final : public service {
 public:
  void set(int device, int peer, bool on, call_site where) {
    const device_scope scope(device, where);
    const relaxed_capture relaxed(where);
    const hipError_t status = on ? hipDeviceEnablePeerAccess(peer, 0) : hipDeviceDisablePeerAccess(peer);
    if (status == hipErrorPeerAccessAlreadyEnabled || status == hipErrorPeerAccessNotEnabled) {
      (void)hipGetLastError();
    } else {
      check_call(status, on ? "hipDeviceEnablePeerAccess" : "hipDeviceDisablePeerAccess", where);
    }
    if (on) peer_grants::admit(device, peer, where);
    states_[device][peer] = on ? state::on : state::off;
  }

  [[nodiscard]] bool reaches(int device, int peer, call_site where) {
    if (states_[device][peer] == state::to_renew) set(device, peer, true, where);
    return states_[device][peer] == state::on;
  }

  // A hipDeviceReset may follow, which turns peer access off behind our back.
  void shut_down() override {
    for (auto& row : states_) {
      for (auto& s : row) {
        if (s == state::on) s = state::to_renew;
      }
    }
  }

 private:
  enum class state : std::uint8_t { off, on, to_renew };
  std::atomic<state> states_[max_devices][max_devices] = {};
};

HIPBUF_DETAIL_SHARED inline peer_table& peers() {
  static auto* const table = start_service<peer_table>();
  return *table;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
