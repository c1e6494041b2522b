// Keeps a stream busy, as a long kernel would, so that tests of ordering do not depend on timing.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <hipbuf/hipbuf.hpp>
#include <memory>
#include <optional>
#include <thread>

namespace testing {

#ifdef HIPBUF_SIMULATOR

/// Work on the simulator runs only when something waits for it.
class gate {
 public:
  explicit gate(const hipbuf::stream_ref& s) : hold_(std::in_place, s.native()) {}

  void open() { hold_.reset(); }
  /// Lets a wait that is about to start get through.
  void open_soon() { open(); }
  /// Whether the host has got this far without waiting.
  [[nodiscard]] bool never_waited() const { return hipbuf::sim::host_waits() == waits_; }

 private:
  std::optional<hipbuf::sim::hold> hold_;
  std::size_t waits_ = hipbuf::sim::host_waits();
};

#else

#ifdef __HIP_PLATFORM_AMD__
/// AMD's streams share four hardware queues, and a gate holds its whole queue. With a higher limit, each of that many
/// live streams has a queue to itself. The runtime reads the variable at the first HIP call.
inline const int hardware_queues_raised = setenv("GPU_MAX_HW_QUEUES", "16", 0);
#endif

/// A host function blocks the stream. It gives up in the end, so that a test which wrongly waits fails, not hangs.
class gate {
  using clock = std::chrono::steady_clock;
  struct state {
    std::atomic<clock::time_point> opens{clock::now() + std::chrono::seconds(10)};
    std::atomic<bool> passed{false};
  };

 public:
  explicit gate(const hipbuf::stream_ref& s) {
    const auto block = [](hipStream_t, auto /*status*/, void* data) {
      const std::unique_ptr<std::shared_ptr<state> > shared(static_cast<std::shared_ptr<state>*>(data));
      while (clock::now() < (*shared)->opens.load()) std::this_thread::sleep_for(std::chrono::microseconds(100));
      (*shared)->passed = true;
    };
    hipbuf::check(hipStreamAddCallback(s.native(), block, new std::shared_ptr(state_), 0));
  }
  gate(const gate&) = delete;
  gate& operator=(const gate&) = delete;
  ~gate() { open(); }

  void open() { state_->opens = clock::now(); }
  void open_soon() { state_->opens = clock::now() + std::chrono::milliseconds(30); }
  [[nodiscard]] bool never_waited() const { return !state_->passed; }

 private:
  std::shared_ptr<state> state_ = std::make_shared<state>();
};

#endif

#if defined(__HIP_PLATFORM_AMD__) && !defined(HIPBUF_SIMULATOR)

/// Holds a stream for a scope, while the host waits for the null stream. On AMD that wait needs the one thread that
/// runs all host functions, which a `gate` would occupy. So here the device waits, for a word of pinned memory.
class device_side_gate {
 public:
  explicit device_side_gate(const hipbuf::stream_ref& s) : stream_(s.native()) {
    hipbuf::check(hipHostMalloc(reinterpret_cast<void**>(&word_), sizeof *word_, hipHostMallocCoherent));
    *word_ = 0;
    hipbuf::check(hipStreamWaitValue32(stream_, word_, 1, hipStreamWaitValueEq, UINT32_MAX));
    opener_ = std::thread([this] {
      const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
      while (!scope_ended_ && std::chrono::steady_clock::now() < deadline)
        std::this_thread::sleep_for(std::chrono::microseconds(100));
      __atomic_store_n(word_, 1, __ATOMIC_SEQ_CST);
    });
  }
  device_side_gate(const device_side_gate&) = delete;
  device_side_gate& operator=(const device_side_gate&) = delete;
  ~device_side_gate() {
    scope_ended_ = true;
    opener_.join();
    (void)hipStreamSynchronize(stream_);
    (void)hipHostFree(word_);
  }

 private:
  hipStream_t stream_;
  std::uint32_t* word_ = nullptr;
  std::atomic<bool> scope_ended_{false};
  std::thread opener_;
};

#else

using device_side_gate = gate;

#endif

}  // namespace testing
