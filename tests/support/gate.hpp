// Keeps a stream busy, as a long kernel would, so that tests of ordering do not depend on timing.
#pragma once

#include <atomic>
#include <chrono>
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

}  // namespace testing
