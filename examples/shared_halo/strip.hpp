// One rank's strip of a grid that is periodic from left to right. Each step, a cell becomes the sum of its two
// neighbours in the row.
#pragma once

#include <cstddef>
#include <hipbuf/hipbuf.hpp>
#include <hipbuf/interop/ipc.hpp>
#include <vector>

class strip {
 public:
  static constexpr std::size_t rows = 48, columns = 20;

  /// Takes the cells in row-major order.
  explicit strip(const std::vector<unsigned>& values);

  /// What a neighbour needs to read this strip.
  [[nodiscard]] hipbuf::ipc_handle share() const { return hipbuf::share(cells_); }
  void connect(const hipbuf::ipc_handle& left, const hipbuf::ipc_handle& right);
  void disconnect();

  /// Takes a step and waits for it. The neighbours must have finished the step before.
  void step();

  [[nodiscard]] std::vector<unsigned> values() const;

 private:
  hipbuf::stream s_;
  hipbuf::device_buffer<unsigned> cells_;  // two time levels, each with a column of ghosts on either side
  hipbuf::ipc_mapping<const unsigned> left_, right_;
  std::size_t now_ = 0;
};
