// Usage: process_ending return|exit|fork
// Ends a process that has globals of every kind, queued work and worker threads: by returning from main, by exit on
// another thread, or first in forked children.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <hipbuf/hipbuf.hpp>
#include <optional>
#include <string_view>
#include <thread>
#include <vector>

#include "expect.hpp"

namespace ending {

__global__ void increment(hipbuf::device_span<int> values) {
  for (const std::size_t i : hipbuf::grid_stride(values.size())) ++values[i];
}

/// Its members are destroyed in the worst order: the stream and the pool before what uses them.
struct objects {
  hipbuf::event done;
  hipbuf::timer timer;
  hipbuf::device_buffer<int> plain;
  hipbuf::device_buffer<int> pooled;
  hipbuf::device_buffer<int> from_default_pool;
  hipbuf::pinned_buffer<int> pinned;
  hipbuf::managed_buffer<int> managed;
  std::optional<hipbuf::memory_pool> pool;
  std::optional<hipbuf::stream> stream;

  /// Makes them all, and leaves work queued on them. On AMD a file's kernels do not exist yet for its globals.
  void start(bool has_kernel = true) {
    const hipbuf::stream& s = stream.emplace(hipbuf::stream_options{.non_blocking = true});
    plain = hipbuf::to_device(std::vector<int>(1 << 20, 1));  // large enough for the staging threads
    pooled = hipbuf::device_buffer<int>(4, s, pool.emplace());
    from_default_pool = hipbuf::device_buffer<int>(4, s);
    pinned = hipbuf::pinned_buffer<int>(4);
    managed = hipbuf::managed_buffer<int>(4);
    timer.start(s);
    hipbuf::copy_async(plain.first(4), pooled, s);
    has_kernel ? hipbuf::launch(increment, {1, 4}, s, pooled) : hipbuf::fill_async(pooled, 2, s);
    hipbuf::copy_async(pooled, pinned, s);
    s.enqueue([] {});
    done.record(s);
  }

  [[nodiscard]] bool right() const { return pinned.to_host() == std::vector<int>(4, 2); }
};

/// Made before the runtime starts, so destroyed after it may have been torn down.
objects late;

/// Made before main, and used again on the way out.
struct early_objects : objects {
  early_objects() { start(false); }
  early_objects(const early_objects&) = delete;
  early_objects& operator=(const early_objects&) = delete;
  ~early_objects() {  // NOLINT(bugprone-exception-escape): an exception fails the test
    if (getpid() == owner) expect(right());
  }

  pid_t owner = getpid();
} early;

thread_local objects per_thread;

// A child inherits whatever locks a busy thread holds. A GPU's runtime and the sanitizers do not promise to cope.
#if defined(HIPBUF_SIMULATOR) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
constexpr bool fork_while_busy = true;
#else
constexpr bool fork_while_busy = false;
#endif

void fork_children() {
  std::atomic<bool> stop = !fork_while_busy;
  std::thread busy([&] {
    while (!stop) {
      const hipbuf::stream s;
      hipbuf::device_buffer<int> buffer(4, s);
      hipbuf::fill(buffer, 1, s);
    }
  });
  if (!fork_while_busy) busy.join();
  for (int i = 0; i < 5; ++i) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      // AMD's own exit handlers wait for a device that the child does not have.
      hipbuf::platform() == "amd" ? _exit(EXIT_SUCCESS) : std::exit(EXIT_SUCCESS);
    }
    int status = -1;
    expect(child > 0 && waitpid(child, &status, 0) == child && status == 0);
  }
  stop = true;
  if (fork_while_busy) busy.join();
}

void run(std::string_view way) {
  late.start();
  per_thread.start();
  std::thread([] { per_thread.start(); }).join();
  if (way == "fork") {
    fork_children();
    expect(late.right());
  } else if (way == "exit") {
    per_thread = {};  // exit destroys only the calling thread's
    std::thread([] { std::exit(EXIT_SUCCESS); }).join();
  } else {
    expect(way == "return");
  }
}

}  // namespace ending

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): one that escapes fails the test
  expect(argc == 2);
  ending::run(argv[1]);
}
