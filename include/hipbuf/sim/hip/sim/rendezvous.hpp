// Which threads of a block wait at a barrier or a warp function, and which of them may go on.
#pragma once

#include <algorithm>
#include <vector>

#include "machine.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::sim::detail {

class rendezvous {
 public:
  struct thread {
    enum class state : std::uint8_t { finished, ready, at_barrier, at_warp_function } now = state::finished;
    int line = 0;
    unsigned long long value = 0;
    unsigned long long mask = 0;
  };
  using state = thread::state;

  /// Room for a block, all of whose threads count as finished.
  void resize(std::size_t threads) {
    warps_.resize((threads + lanes - 1) / lanes);
    threads_.resize(warps_.size() * lanes);
  }

  thread& operator[](std::size_t rank) noexcept { return threads_[rank]; }

  /// What the last warp function that this thread went on from was given.
  [[nodiscard]] const warp_values& values_for(std::size_t rank) const noexcept { return warps_[rank / lanes]; }

  /// With no thread running, lets one group of each warp go on or, if there is none, all that are at the barrier.
  /// False if some could go on only because a mask names a lane that will never come.
  [[nodiscard]] bool release() {
    bool any = false;
    bool sound = true;
    for (std::size_t warp = 0; warp < warps_.size(); ++warp) {
      thread* const all = &threads_[warp * lanes];
      const thread* const leader = std::min_element(
          all, all + lanes, [&](const thread& a, const thread& b) { return urgency(a, all) < urgency(b, all); });
      if (leader->now != state::at_warp_function) continue;
      any = true;
      sound = sound && is_complete(*leader, all);
      warps_[warp] = {};
      for (std::size_t lane = 0; lane < lanes; ++lane) {
        if (!is_with(all[lane], *leader)) continue;
        warps_[warp].active |= 1ULL << lane;
        warps_[warp].of_lane[lane] = all[lane].value;
      }
      for (std::size_t lane = 0; lane < lanes; ++lane) {
        if ((warps_[warp].active >> lane & 1U) != 0) all[lane].now = state::ready;
      }
    }
    for (thread& t : threads_) {
      if (!any && t.now == state::at_barrier) t.now = state::ready;
    }
    return sound;
  }

 private:
  static constexpr std::size_t lanes = warpSize;

  static bool is_with(const thread& t, const thread& other) noexcept {
    return t.now == state::at_warp_function && t.mask == other.mask && t.line == other.line;
  }

  /// Whether those that are with `t` are the lanes that its mask names, but for the finished.
  static bool is_complete(const thread& t, const thread* all) noexcept {
    for (std::size_t lane = 0; t.mask != 0 && lane < lanes; ++lane) {
      const bool named = (t.mask >> lane & 1U) != 0;
      if (all[lane].now != state::finished && named != is_with(all[lane], t)) return false;
    }
    return true;
  }

  /// The least goes first. Lanes that have branched apart meet again if those at the earlier line catch up.
  static int urgency(const thread& t, const thread* all) noexcept {
    return t.now != state::at_warp_function ? INT32_MAX : is_complete(t, all) ? t.line : INT32_MAX - 1;
  }

  std::vector<thread> threads_;
  std::vector<warp_values> warps_;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::sim::detail
