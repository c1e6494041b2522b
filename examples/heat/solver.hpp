// One rank's block of the heat equation, by forward Euler steps of the 7-point stencil. Axes are z, y, x.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <hipbuf/hipbuf.hpp>
#include <span>
#include <vector>

namespace heat {

using index3 = std::array<std::size_t, 3>;

/// The time step over the square of the cell size. The scheme is stable up to 1/6.
inline constexpr double step_ratio = 0.125;

/// Face 2 * axis is the low one of that axis, and the next is the high one.
inline constexpr std::size_t faces = 6;

/// The packed cells of one face: ours to send, and room for the neighbour's.
struct message {
  const double* outgoing;
  double* incoming;
  std::size_t size;
};

/// Swaps every face with the neighbour there, and returns when all have arrived.
using exchange = std::function<void(const std::array<message, faces>&)>;

/// The memory that messages are in.
enum class staging { pinned, device };

class solver {
 public:
  /// A block of that size on the current device, with the given values in row-major order.
  solver(index3 size, std::span<const double> values, staging where);

  /// Queues a time step. The halo is swapped while the GPU computes the cells that do not need it.
  void step(const exchange& swap_faces);

  /// Waits for the steps so far.
  void synchronize() const { compute_.synchronize(); }

  /// The values after the steps so far.
  [[nodiscard]] std::vector<double> values() const;

 private:
  /// The cells from `low` up to `high`. The block's own cells count from 1, after a layer of ghosts.
  struct box {
    index3 low, high;
  };

  /// The work of a step from one field to the other, before and after the faces are swapped.
  struct step_plan {
    hipbuf::copy_batch pack;
    hipbuf::graph finish;
  };

  [[nodiscard]] box own_cells() const { return {{1, 1, 1}, {size_[0] + 1, size_[1] + 1, size_[2] + 1}}; }
  [[nodiscard]] box core() const;
  [[nodiscard]] box layer(std::size_t axis, std::size_t position) const;
  [[nodiscard]] auto cells(auto& field, const box& b) const;
  [[nodiscard]] step_plan plan(std::size_t from, auto outgoing, auto incoming);
  void update(std::size_t from, const box& b, const hipbuf::stream& s);

  index3 size_;
  hipbuf::stream compute_;
  hipbuf::stream halo_;
  std::array<hipbuf::device_buffer<double>, 2> fields_;
  std::size_t now_ = 0;  ///< The field that has the values.
  hipbuf::pinned_buffer<double> pinned_messages_;
  hipbuf::device_buffer<double> device_messages_;
  std::array<message, faces> messages_{};
  std::array<step_plan, 2> plans_;
};

}  // namespace heat
