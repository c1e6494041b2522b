// The state of the simulated machine. One mutex guards all of it.
#pragma once

#include <cerrno>
#include <condition_variable>
#include <cstdint>
#include <cstdlib>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "types.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::sim::detail {

// The limits of an AMD gfx90a.
inline constexpr int max_block_threads = 1024;
inline constexpr int max_grid_x = 0x7fff'ffff;
inline constexpr int max_grid_yz = 65535;
inline constexpr int max_shared_bytes = 64 << 10;
inline constexpr int max_pitch = 0x7fff'ffff;
inline constexpr const char* architecture = "gfx90a:sramecc+:xnack-";

inline constexpr int multiprocessors = 4;  // few, so that grids sized by them are quick to run
inline constexpr std::size_t max_devices = 64;
inline constexpr unsigned char garbage = 0xC7;

/// Thrown to end a HIP call, or a piece of queued work, with that status.
struct HIPBUF_SIM_SHARED refusal {
  hipError_t status;
  const char* reason;
};

inline void require(bool condition, hipError_t status = hipErrorInvalidValue, const char* reason = nullptr) {
  if (!condition) throw refusal{status, reason};
}

/// Something that a stream does. Graphs share it, and run it many times.
struct work {
  enum class kind : std::uint8_t {
    transfer,  ///< Runs under the machine's lock.
    kernel,    ///< Runs without it.
    callback,  ///< Runs without it, and may block.
  };
  virtual ~work() = default;
  virtual void run(hipError_t stream_status) const = 0;
  kind type = kind::transfer;
};

using work_list = std::vector<std::shared_ptr<const work>>;

struct stream;
struct thread_state;

/// The moment at which a stream has finished its first `position` operations.
struct point {
  std::shared_ptr<stream> on;
  std::uint64_t position = 0;
};

struct operation {
  std::shared_ptr<const work> task;  ///< Null for a mere marker.
  std::vector<point> after;
  bool polled = false;
};

/// For each stream of a capture, how much of its work a point in that capture comes after.
using captured_point = std::map<const stream*, std::size_t>;

/// Work is kept in the order of issue, which respects every dependency between the captured streams.
struct capture {
  work_list tasks;
  std::vector<std::shared_ptr<stream>> members;  ///< The first began the capture. Empty once it has ended.
  hipStreamCaptureMode mode = hipStreamCaptureModeGlobal;
  const thread_state* thread = nullptr;
  unsigned long long id = 0;
  bool invalidated = false;
  bool ended = false;  ///< It was spoiled, and its streams have not been reset.
  /// Who has waited for whom. To AMD the waiter is then a child, unless it began the capture.
  std::multimap<const stream*, const stream*> children{};
  std::deque<captured_point> nodes{};  ///< The points that were asked for, each of which passes for a node.
  std::deque<hipGraphNode_t> node_handles{};
};

struct stream {
  int device = 0;
  unsigned flags = hipStreamDefault;
  int priority = 0;
  int holds = 0;
  int queue = -1;  ///< The hardware queue that it shares with streams of its priority, if any.
  bool is_null = false;
  bool destroyed = false;
  bool running = false;  ///< Some thread is running the first pending operation, without the lock.
  bool failed = false;   ///< Work has failed, and no wait has said so yet.
  std::uint64_t done = 0;
  std::deque<operation> pending;
  std::shared_ptr<capture> capturing;
  captured_point captured_so_far{};
};

struct event {
  int device = 0;
  unsigned flags = hipEventDefault;
  point recorded;
  std::shared_ptr<double> milliseconds;
  std::shared_ptr<capture> captured;
  captured_point captured_at{};
  const stream* captured_on = nullptr;
};

struct allocation {
  enum class kind : std::uint8_t { device, pooled, mapped, imported, symbol, managed, pinned, registered };
  char* begin = nullptr;
  std::size_t size = 0;
  int device = 0;
  kind type = kind::device;
  unsigned flags = 0;
  bool retiring = false;  ///< A free has been asked for.
  bool freed = false;
  int shared_file = -1;  ///< What holds its pages, once it has been shared with other processes.
  std::uint64_t id = 0;
  bool outside_hip = false;  ///< As if HSA or OpenMP offload had allocated it.
  /// For mapped memory and a pool's: a bit for each device that has been granted access.
  std::shared_ptr<std::uint64_t> guests{};

  [[nodiscard]] bool on_device() const noexcept { return type < kind::managed; }
  [[nodiscard]] bool on_host() const noexcept { return type == kind::pinned || type == kind::registered; }
};

struct pool {
  int device = 0;
  std::shared_ptr<std::uint64_t> guests = std::make_shared<std::uint64_t>();
};

/// Memory that can be mapped into a range of addresses.
struct mappable {
  int device = 0;
  std::size_t size = 0;
};

struct graph {
  int device = 0;
  work_list tasks;
};

struct code_module {
  int device = 0;
  std::shared_ptr<void> library;
  std::map<const kernel_entry*, hipFunction_t> functions;
};

struct module_function {
  int device = 0;
  const kernel_entry* entry = nullptr;
  std::weak_ptr<void> library;
};

/// Maps handles to objects. The handle that was freed last is the next to be given out, as heap addresses are.
template <class T>
class handle_table {
 public:
  template <class Handle>
  void add(Handle* handle, T object) {
    require(handle != nullptr);
    if (vacant_.empty()) {
      vacant_.push_back(slots_.size());
      slots_.emplace_back();
    }
    slots_[vacant_.back()] = std::make_shared<T>(std::move(object));
    *handle = reinterpret_cast<Handle>(first + vacant_.back());
    vacant_.pop_back();
  }

  [[nodiscard]] std::shared_ptr<T> at(const void* handle) const {
    const std::size_t slot = reinterpret_cast<std::uintptr_t>(handle) - first;
    require(slot < slots_.size() && slots_[slot] != nullptr, hipErrorInvalidHandle);
    return slots_[slot];
  }

  std::shared_ptr<T> remove(const void* handle) {
    auto object = at(handle);
    vacate(reinterpret_cast<std::uintptr_t>(handle) - first);
    return object;
  }

  void remove_all_on(int device) {
    for (std::size_t slot = 0; slot != slots_.size(); ++slot) {
      if (slots_[slot] != nullptr && slots_[slot]->device == device) vacate(slot);
    }
  }

  template <class Visit>
  void each(Visit visit) const {
    for (const auto& slot : slots_) {
      if (slot != nullptr) visit(*slot);
    }
  }

  [[nodiscard]] std::size_t size() const noexcept { return slots_.size() - vacant_.size(); }

 private:
  static constexpr std::uintptr_t first = 16;  // above the special handles

  void vacate(std::size_t slot) {
    vacant_.push_back(slot);
    slots_[slot] = nullptr;
  }

  std::vector<std::shared_ptr<T>> slots_;
  std::vector<std::size_t> vacant_;
};

struct device_state {
  std::size_t capacity = 0;
  std::size_t used = 0;
  std::uint64_t peers = 0;  ///< A bit for each device whose memory this one may use.
  bool touched = false;
  std::shared_ptr<stream> null_stream;
  std::vector<std::shared_ptr<stream>> busy;    ///< The streams with pending work.
  std::vector<std::shared_ptr<stream>> failed;  ///< The streams with a failure to report.

  [[nodiscard]] std::size_t available() const noexcept { return used < capacity ? capacity - used : 0; }
};

/// What only some of AMD's releases or machines do, or what would hide races if it always held. The library's own
/// tests turn these on.
struct variant {
  bool waits_ignore_relaxed_mode = false;  ///< Through ROCm 6.0 they fail during a capture, which is unharmed.
  bool pageable_is_unregistered = false;   ///< From 6.0, asking about pageable memory is no error.
  bool forgets_not_ready = false;          ///< From 7.0, "not ready" is not stored as the last error.
  bool registered_is_unmapped = false;     ///< Kernels reach registered memory at another address than the host.
  bool kernels_unregistered = false;       ///< As in the constructors and destructors of a file's globals.
  bool priorities_are_gone = false;        ///< During exit, when a new stream with one crashes ROCm 6.4.
  bool lacks_virtual_memory = false;       ///< Before ROCm 6.1.
  bool spoiled_captures_linger = false;    ///< Before ROCm 7.14, ending one resets no stream.
  bool mapping_waits = false;              ///< Before 7.14 a map waits for the ordinary streams.
  bool unmaps_many = false;                ///< From 7.14 one call takes many mappings, and waits for the device.
  int hardware_queues = 0;                 ///< How many new streams of one priority share. With 0, none do.
  std::size_t static_shared_bytes = 0;     ///< What every kernel is said to declare.
};

/// What tests count and arrange.
struct test_state {
  std::map<std::string, std::size_t, std::less<>> calls_by_name;
  std::size_t calls = 0;
  std::size_t host_waits = 0;
  std::size_t row_by_row_copies = 0;
  std::size_t failing_number = 0;
  hipError_t failing_status = hipSuccess;
  std::map<std::string, hipError_t, std::less<>> failing_names;
  const std::string* failed_call = nullptr;
  bool null_on_exhaustion = false;
  variant runtime;
};

/// Reads a whole number from the environment into `value`, if the variable is set. False if it is malformed.
inline bool read_setting(const char* name, std::size_t& value) {
  const char* const text = std::getenv(name);
  if (text == nullptr || *text == '\0') return true;
  char* rest = nullptr;
  errno = 0;
  value = std::strtoull(text, &rest, 10);
  return *text >= '0' && *text <= '9' && *rest == '\0' && errno == 0;
}

struct machine {
  machine() {
    std::size_t count = 1;
    std::size_t capacity = std::size_t{1} << 30;
    if (!read_setting("HIPBUF_SIM_PAGEABLE_ACCESS", pageable_access)) {
      no_device = {hipErrorNotInitialized, "HIPBUF_SIM_PAGEABLE_ACCESS is not a whole number"};
    } else if (!read_setting("HIPBUF_SIM_DEVICES", count) || count > max_devices) {
      no_device = {hipErrorNotInitialized, "HIPBUF_SIM_DEVICES is not a whole number from 0 to 64"};
    } else if (!read_setting("HIPBUF_SIM_MEMORY", capacity)) {
      no_device = {hipErrorNotInitialized, "HIPBUF_SIM_MEMORY is not a whole number of bytes"};
    } else {
      devices.resize(count);
    }
    int id = 0;
    for (device_state& d : devices) {
      d.capacity = capacity;
      d.null_stream = std::make_shared<stream>();
      d.null_stream->device = id++;
      d.null_stream->is_null = true;
    }
  }

  device_state& device(int id) {
    require(id >= 0 && static_cast<std::size_t>(id) < devices.size(), hipErrorInvalidDevice);
    return devices[static_cast<std::size_t>(id)];
  }

  std::mutex lock;
  std::condition_variable progress;  ///< Signalled when work that ran without the lock has finished.
  refusal no_device{hipErrorNoDevice, nullptr};
  std::vector<device_state> devices;
  std::size_t pageable_access = 0;  ///< Unless 0, kernels can use malloc's memory, as on an MI300A.
  std::map<std::uintptr_t, std::shared_ptr<allocation>> allocations;
  std::map<const thread_state*, std::map<int, std::shared_ptr<stream>>> per_thread_streams;
  std::vector<std::shared_ptr<capture>> captures;
  unsigned long long last_capture_id = 0;
  handle_table<stream> streams;
  handle_table<event> events;
  handle_table<pool> pools;
  handle_table<mappable> mappables;
  std::map<std::uintptr_t, std::size_t> address_ranges;
  std::uint64_t last_allocation_id = 0;
  handle_table<graph> graphs;
  handle_table<graph> executable_graphs;
  handle_table<code_module> modules;
  handle_table<module_function> functions;
  test_state tests;
};

/// It is never destroyed, since globals may call HIP after `main`.
HIPBUF_SIM_SHARED inline machine& the_machine() {
  static auto* const state = new machine;
  return *state;
}

/// Has no destructor, for the same reason.
struct thread_state {
  int device = 0;
  std::uint64_t earlier_devices = 0;  ///< A stack of one byte each, holding the id plus one.
  hipError_t last_error = hipSuccess;
  refusal last_refusal{hipSuccess, nullptr};
  hipStreamCaptureMode capture_mode = hipStreamCaptureModeGlobal;
  bool in_callback = false;
};

HIPBUF_SIM_SHARED inline constinit thread_local thread_state this_thread;

}  // namespace hipbuf::inline HIPBUF_RELEASE::sim::detail
