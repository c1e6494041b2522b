// OpenMP threads make blocks of a matrix on the host and feed them to the GPU. Each thread has its own stream. They
// share a few pinned slots, and a slot is free again once the event after its upload is complete.
#include <omp.h>

#include <array>
#include <charconv>
#include <cstdio>
#include <exception>
#include <hipbuf/hipbuf.hpp>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>

#include "row_sums.hpp"

namespace {

constexpr const char* usage = "usage: openmp [BLOCKS]    of 128 rows each (64)";
constexpr int rows = 128;
constexpr int columns = 32;

struct slot {
  std::mutex in_use;  // by a thread
  hipbuf::pinned_buffer<int> memory = hipbuf::pinned_buffer<int>(rows * columns);
  hipbuf::event uploaded;  // never recorded counts as complete
};

using slot_ring = std::array<slot, 4>;

// Polls until a slot is in use by neither a thread nor the GPU, and returns it locked.
slot& claim(slot_ring& slots, std::unique_lock<std::mutex>& lock) {
  for (;; std::this_thread::yield()) {
    for (slot& candidate : slots) {
      std::unique_lock attempt(candidate.in_use, std::try_to_lock);
      if (attempt && candidate.uploaded.is_done()) {
        lock = std::move(attempt);
        return candidate;
      }
    }
  }
}

void process_block(int block, slot_ring& slots, hipbuf::device_span<int> sums, const hipbuf::stream& s) {
  hipbuf::device_buffer<int> values(rows * columns, s);
  {
    std::unique_lock<std::mutex> lock;
    slot& staging = claim(slots, lock);
    const auto matrix = staging.memory.view(rows, columns);
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < columns; ++column) matrix(row, column) = block * rows + row + column;
    }
    hipbuf::copy_async(staging.memory, values, s);
    staging.uploaded.record(s);
  }
  sum_rows_async(values.view(rows, columns), sums.subspan(block * rows, rows), s);
}

int parse_blocks(const std::string& text) {
  int n = 0;
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), n);
  if (status != std::errc{} || end != text.data() + text.size() || n < 1 || n > 100'000) {
    throw std::invalid_argument("'" + text + "' is not a number of blocks from 1 to 100000\n" + usage);
  }
  return n;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc == 2 && std::string(argv[1]) == "--help") {
    std::puts(usage);
    return 0;
  }
  if (argc > 2) throw std::invalid_argument(std::string("too many arguments\n") + usage);
  const int blocks = argc > 1 ? parse_blocks(argv[1]) : 64;

  // Streams and buffers know their device, so the threads need not make it current.
  const hipbuf::stream_set streams(omp_get_max_threads(), {.name = "thread"});
  slot_ring slots;
  hipbuf::device_buffer<int> sums(blocks * rows);

  std::exception_ptr failure;  // no exception may leave a parallel region
#pragma omp parallel for schedule(dynamic)
  for (int block = 0; block < blocks; ++block) {
    try {
      process_block(block, slots, sums, streams[omp_get_thread_num()]);
    } catch (...) {
#pragma omp critical
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
  streams.synchronize();

  int row = 0;
  for (const int sum : sums.to_host()) {
    if (sum != row * columns + columns * (columns - 1) / 2) {
      throw std::runtime_error("the sum of row " + std::to_string(row) + " is wrong");
    }
    ++row;
  }
  std::printf("%d sums are right, from %zu threads through %zu pinned slots\n", row, streams.size(), slots.size());
} catch (const std::exception& e) {
  std::fprintf(stderr, "%s\n", e.what());
  return 1;
}
