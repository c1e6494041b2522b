// The buffers and streams of a random program, each buffer beside the values that it should have.
#pragma once

#include <array>
#include <random>
#include <variant>

#include "support/resources.hpp"

namespace model_test {

using value = unsigned;
using span = hipbuf::device_span<value>;
using values = hipbuf::device_buffer<value>;

struct slot {
  std::variant<values, hipbuf::managed_buffer<value>, hipbuf::pinned_buffer<value>> owner;
  std::vector<value> expected;
  std::size_t device = 0;
  bool evictable = false;   ///< It is from the small pool.
  unsigned version = 0;     ///< Counts what makes a graph of it stale.
  hipbuf::stream_ref last;  ///< The stream that other work on it must wait for.

  [[nodiscard]] span all() {
    return std::visit([](auto& buffer) { return span(hipbuf::detail::kernel_view_of(buffer)); }, owner);
  }

  void drop() {
    std::visit([](auto& buffer) { buffer.reset(); }, owner);
    expected.clear();
    evictable = false;
    ++version;
  }
};

/// The program orders its own work on each buffer. All that concerns lifetimes is left to the library.
class world {
 public:
  static constexpr std::size_t most_elements = 600;

  explicit world(unsigned seed) : random_(seed), devices_(hipbuf::device::count() > 1 ? 1 + seed % 2 : 1) {
    for (std::size_t i = 0; i < 5; ++i) streams_.push_back(new_stream(i));
    if (testing::has_backing(hipbuf::pool_backing::virtual_memory)) {
      pools_.emplace_back(hipbuf::pool_options{.backing = hipbuf::pool_backing::virtual_memory});
    }
    pools_.emplace_back(hipbuf::pool_options{.backing = hipbuf::pool_backing::malloc_async});
    pools_.emplace_back(hipbuf::pool_options{.max_idle = 4096});
    pools_.emplace_back(hipbuf::pool_options{.limit = 1 << 18, .upstream = testing::recording_resource()});
    hipbuf::set_out_of_memory_handler([this](hipbuf::device, std::size_t) { return evict(); });
  }
  world(const world&) = delete;
  world& operator=(const world&) = delete;
  ~world() { hipbuf::set_out_of_memory_handler({}); }

  std::size_t below(std::size_t n) { return random_() % n; }
  [[nodiscard]] std::size_t devices() const { return devices_; }
  bool one_in(std::size_t n) { return below(n) == 0; }

  std::array<slot, 12> slots;
  std::vector<slot*> touched;  ///< By this step, so in doubt if it throws.
  std::size_t evictions = 0;
  std::string history;  ///< For whoever has to understand a failure.

  void note(const char* what, std::size_t number) { history += hipbuf::detail::format(" %s %zu", what, number); }
  [[nodiscard]] std::size_t index_of(const slot& x) const { return static_cast<std::size_t>(&x - slots.data()); }

  const hipbuf::stream& any_stream() { return stream(below(streams_.size())); }
  const hipbuf::stream& stream_on(std::size_t device) {
    return devices_ == 1 ? any_stream() : stream(device == 0 ? below(3) : 3 + below(2));
  }
  void replace_a_stream() {
    const std::size_t i = below(streams_.size());
    note("replaces stream", i);
    streams_[i] = new_stream(i);
  }

  /// Gives the slot's memory, for work on `s`.
  span use(slot& x, const hipbuf::stream_ref& s) {
    touched.push_back(&x);
    if (x.last && x.last != s) s.wait(x.last);
    x.last = s;
    return x.all();
  }

  /// Gives the slot new memory, from any source, with no values.
  void allocate(slot& x) {
    touched.push_back(&x);
    x.drop();
    const std::size_t n = 1 + below(most_elements);
    const std::size_t source = below(11);
    note("source", source);
    x.device = source < 4 ? below(devices_) : 0;
    const hipbuf::stream& s = stream_on(x.device);
    if (source == 0) x.owner = values(n, s.device());
    if (source == 1) x.owner = values(n, s);
    if (source == 2) x.owner = values(n, s, hipbuf::resource(testing::recording_resource()));
    if (source == 3) x.owner = hipbuf::managed_buffer<value>(n, s.device());
    if (source == 4) x.owner = hipbuf::managed_buffer<value>(n, s, managed_pool_);
    if (source == 5)
      x.owner = one_in(2) ? hipbuf::pinned_buffer<value>(n) : hipbuf::pinned_buffer<value>(n, s, pinned_pool_);
    if (source == 6) x.owner = values(n, s, pools_[below(pools_.size())]);
    if (source == 7) x.owner = values(n, s, hipbuf::resource(pools_[below(pools_.size())]));
    if (source > 7) x.owner = values(n, s, small_pool_);
    x.evictable = source > 7;
    x.expected.resize(n);
    x.last = {};
  }

  /// A buffer for one step.
  values temporary(std::size_t n, const hipbuf::stream& s) {
    return s.device().id() == 0 && one_in(2) ? values(n, s, pools_[below(pools_.size())]) : values(n, s);
  }

  void trim_a_pool() { (one_in(2) ? hipbuf::default_pool() : pools_[below(pools_.size())]).trim(); }

  void wait_for_all() const {
    for (std::size_t d = 0; d < devices_; ++d) hipbuf::device(d).synchronize();
  }

 private:
  [[nodiscard]] hipbuf::stream new_stream(std::size_t i) const {
    return hipbuf::stream(hipbuf::device(i < 3 ? 0 : devices_ - 1), {.non_blocking = i % 3 != 0});
  }

  const hipbuf::stream& stream(std::size_t i) {
    note("stream", i);
    return streams_[i];
  }

  /// It spares nothing, not even the buffer that is growing.
  bool evict() {
    const std::size_t first = below(slots.size());
    for (std::size_t i = 0; i < slots.size(); ++i) {
      slot& x = slots[(first + i) % slots.size()];
      if (!x.evictable) continue;
      note("evicts", index_of(x));
      x.drop();
      ++evictions;
      return true;
    }
    return false;
  }

  std::mt19937 random_;
  std::size_t devices_;
  std::vector<hipbuf::stream> streams_;
  std::vector<hipbuf::memory_pool> pools_;
  hipbuf::memory_pool small_pool_{{.limit = hipbuf::checked() ? 8192U : 4096U}};
  hipbuf::managed_pool managed_pool_{{.limit = 1 << 18}};
  hipbuf::pinned_pool pinned_pool_{{.limit = 1 << 18}};
};

}  // namespace model_test
