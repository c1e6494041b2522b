// Packed exchanges as a careful user writes them in raw HIP and MPI: one launch to pack, one message for each peer, one
// launch to unpack, and nothing through MPI that a rank has itself. hipbuf only holds their memory.
#pragma once

#include <array>
#include <vector>

#include "ranks.hpp"

namespace by_hand {

using hipbuf::check;

enum class memory {
  device,       ///< MPI gets device memory.
  pinned,       ///< The kernels write and read pinned memory.
  pinned_copy,  ///< They use device memory, which is copied to and from pinned memory.
};

/// What the last exchange spent there.
inline double time_in_mpi = 0;

/// A buffer to send and one to receive.
class messages {
 public:
  messages(memory where, std::size_t n)
      : where_(where),
        n_(n),
        device_(where != memory::pinned ? 2 * n : 0),
        pinned_(where != memory::device ? 2 * n : 0) {}

  double* packed() { return where_ == memory::pinned ? pinned_.data() : device_.data(); }
  double* to_unpack() { return packed() + n_; }

  /// `talk` gets the two buffers as MPI should.
  template <class Talk>
  void pass(hipStream_t s, Talk talk) {
    const bool copies = where_ == memory::pinned_copy;
    double* const out = where_ == memory::device ? device_.data() : pinned_.data();
    if (copies) check(hipMemcpyAsync(out, packed(), n_ * sizeof(double), hipMemcpyDeviceToHost, s));
    check(hipStreamSynchronize(s));
    const double start = MPI_Wtime();
    talk(out, out + n_);
    time_in_mpi = MPI_Wtime() - start;
    if (copies) check(hipMemcpyAsync(to_unpack(), out + n_, n_ * sizeof(double), hipMemcpyHostToDevice, s));
  }

 private:
  memory where_;
  std::size_t n_;
  hipbuf::device_buffer<double> device_;
  hipbuf::pinned_buffer<double> pinned_;
};

/// Rows of `nx` doubles, `ny` to a plane.
struct move {
  const double* from;
  double* to;
  unsigned nx, ny, count;
  unsigned from_row, from_plane, to_row, to_plane;
};

struct block {
  unsigned move, first;
};

inline constexpr unsigned threads = 256, each = 4;

static __global__ void move_boxes(const move* moves, const block* blocks) {
  const block b = blocks[blockIdx.x];
  const move m = moves[b.move];
  double values[each] = {};
  unsigned to[each] = {};
  for (unsigned k = 0, i = b.first + threadIdx.x; k < each; ++k, i += threads) {
    const unsigned x = i % m.nx, y = i / m.nx % m.ny, z = i / m.nx / m.ny;
    if (i < m.count) values[k] = m.from[z * m.from_plane + y * m.from_row + x];
    to[k] = z * m.to_plane + y * m.to_row + x;
  }
  for (unsigned k = 0, i = b.first + threadIdx.x; k < each; ++k, i += threads) {
    if (i < m.count) m.to[to[k]] = values[k];
  }
}

class move_table {
 public:
  move_table() = default;
  explicit move_table(const std::vector<move>& all) : moves_(hipbuf::to_device(all)) {
    std::vector<block> blocks;
    for (unsigned m = 0; m < all.size(); ++m) {
      for (unsigned first = 0; first < all[m].count; first += threads * each) blocks.push_back({m, first});
    }
    blocks_ = hipbuf::to_device(blocks);
  }

  void launch(hipStream_t s) const {
    if (blocks_.empty()) return;
    hipLaunchKernelGGL(move_boxes, dim3(static_cast<unsigned>(blocks_.size())), dim3(threads), 0, s, moves_.data(),
                       blocks_.data());
  }

 private:
  hipbuf::device_buffer<move> moves_;
  hipbuf::device_buffer<block> blocks_;
};

/// The 26 neighbours of cubes of `n` cells a side, on a periodic grid of ranks.
class halo {
 public:
  halo(memory where, const std::vector<double*>& fields, unsigned n, unsigned width, std::array<int, 3> grid)
      : buffers_(where, fields.size() * (cube(n + 2 * width) - cube(n) - local_cells(n, width, grid))) {
    const auto [rank, ranks] = harness::this_job();
    const unsigned row = n + 2 * width, plane = row * row;
    std::vector<move> pack, unpack;
    std::size_t out = 0, in = 0;
    for (int peer = 0; peer < ranks; ++peer) {
      const std::size_t start = out;
      for (int direction = 0; direction < 27; ++direction) {
        // The cells that leave in that direction become the ghost cells on the opposite side.
        unsigned size[3], edge = 0, ghosts = 0;
        int target = 0, origin = 0;
        for (int axis = 0, digit = 9, below = ranks; axis < 3; ++axis, digit /= 3) {
          const int parts = grid[static_cast<std::size_t>(axis)], step = direction / digit % 3 - 1;
          const int place = rank / (below /= parts) % parts;
          size[axis] = step == 0 ? n : width;
          edge = edge * row + (step > 0 ? n : width);
          ghosts = ghosts * row + (step > 0 ? 0 : step < 0 ? n + width : width);
          target = target * parts + (place + step + parts) % parts;
          origin = origin * parts + (place - step + parts) % parts;
        }
        const unsigned nx = size[2], ny = size[1], count = size[0] * ny * nx;
        for (double* const f : direction != 13 ? fields : std::vector<double*>()) {
          if (target == peer && peer == rank)
            pack.push_back({f + edge, f + ghosts, nx, ny, count, row, plane, row, plane});
          if (peer == rank) continue;
          if (target == peer)
            pack.push_back({f + edge, buffers_.packed() + std::exchange(out, out + count), nx, ny, count, row, plane,
                            nx, nx * ny});
          if (origin == peer)
            unpack.push_back({buffers_.to_unpack() + std::exchange(in, in + count), f + ghosts, nx, ny, count, nx,
                              nx * ny, row, plane});
        }
      }
      if (out != start) peers_.push_back({peer, start, static_cast<int>(out - start)});
    }
    pack_ = move_table(pack);
    unpack_ = move_table(unpack);
    requests_.resize(2 * peers_.size());
  }

  void run(hipStream_t s) {
    pack_.launch(s);
    buffers_.pass(s, [&](double* out, double* in) {
      MPI_Request* next = requests_.data();
      for (const message& m : peers_) MPI_Irecv(in + m.offset, m.count, MPI_DOUBLE, m.peer, 0, MPI_COMM_WORLD, next++);
      for (const message& m : peers_) MPI_Isend(out + m.offset, m.count, MPI_DOUBLE, m.peer, 0, MPI_COMM_WORLD, next++);
      MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
    });
    unpack_.launch(s);
  }

 private:
  struct message {
    int peer;
    std::size_t offset;
    int count;
  };

  static std::size_t cube(std::size_t n) { return n * n * n; }

  /// The ghost cells that mirror the rank's own.
  static std::size_t local_cells(std::size_t n, std::size_t width, std::array<int, 3> grid) {
    std::size_t cells = 1;
    for (const int parts : grid) cells *= parts == 1 ? n + 2 * width : n;
    return cells - cube(n);
  }

  messages buffers_;
  std::vector<message> peers_;
  std::vector<MPI_Request> requests_;
  move_table pack_, unpack_;
};

/// Turns blocks [peer][z][y][x] of `n` by `n` cells a plane into [z][x][peer][y]. The block of the rank `own` is read
/// from the array that it was not packed from.
static __global__ void unpack_transposed(const double* blocks, const double* own_block, int own, double* to, unsigned n,
                                         unsigned planes, unsigned peers) {
  __shared__ double tile[32][33];
  const unsigned peer = blockIdx.z / planes, z = blockIdx.z % planes, x = blockIdx.x * 32, y = blockIdx.y * 32;
  const bool is_own = static_cast<int>(peer) == own;
  const std::size_t row = is_own ? n * peers : n, slot = own >= 0 && static_cast<int>(peer) > own ? peer - 1 : peer;
  const double* const from = (is_own ? own_block : blocks + slot * planes * n * n) + row * z * n;
  for (unsigned j = threadIdx.y; j < 32; j += blockDim.y) {
    if (y + j < n && x + threadIdx.x < n) tile[j][threadIdx.x] = from[(y + j) * row + x + threadIdx.x];
  }
  __syncthreads();
  for (unsigned j = threadIdx.y; j < 32; j += blockDim.y) {
    if (x + j < n && y + threadIdx.x < n)
      to[((std::size_t{z} * n + x + j) * peers + peer) * n + y + threadIdx.x] = tile[threadIdx.x][j];
  }
}

/// From x-pencils [z][y][x] to y-pencils [z][x][y], among the ranks of `row`. With `all_to_all` every block goes
/// through MPI_Alltoall, and otherwise those of the other ranks go through MPI_Isend.
class transpose {
 public:
  transpose(memory where, bool all_to_all, MPI_Comm row, const double* from, double* to, unsigned length,
            unsigned planes)
      : row_(row),
        from_(from),
        to_(to),
        planes_(planes),
        n_(length / size_of(row)),
        count_(planes * n_ * n_),
        buffers_(where, std::size_t{count_} * (size_of(row) - (all_to_all ? 0 : 1))) {
    if (!all_to_all) MPI_Comm_rank(row, &own_);
    std::vector<move> pack;
    for (std::size_t peer = 0; peer < size_of(row); ++peer) {
      if (static_cast<int>(peer) == own_) continue;
      pack.push_back({from + peer * n_, buffers_.packed() + pack.size() * count_, n_, n_, count_, length, length * n_,
                      n_, n_ * n_});
    }
    pack_ = move_table(pack);
    requests_.resize(2 * pack.size());
  }

  void run(hipStream_t s) {
    const int count = static_cast<int>(count_), others = static_cast<int>(requests_.size() / 2);
    pack_.launch(s);
    buffers_.pass(s, [&](double* out, double* in) {
      if (own_ < 0) return MPI_Alltoall(out, count, MPI_DOUBLE, in, count, MPI_DOUBLE, row_);
      MPI_Request* next = requests_.data();
      for (int i = 0; i < others; ++i)
        MPI_Irecv(in + std::ptrdiff_t{i} * count, count, MPI_DOUBLE, i < own_ ? i : i + 1, 0, row_, next++);
      for (int i = 0; i < others; ++i)
        MPI_Isend(out + std::ptrdiff_t{i} * count, count, MPI_DOUBLE, i < own_ ? i : i + 1, 0, row_, next++);
      return MPI_Waitall(2 * others, requests_.data(), MPI_STATUSES_IGNORE);
    });
    const unsigned tiles = (n_ + 31) / 32, peers = size_of(row_);
    hipLaunchKernelGGL(unpack_transposed, dim3(tiles, tiles, peers * planes_), dim3(32, 8), 0, s, buffers_.to_unpack(),
                       from_ + std::ptrdiff_t{std::max(own_, 0)} * n_, own_, to_, n_, planes_, peers);
  }

 private:
  static unsigned size_of(MPI_Comm comm) {
    int size = 0;
    MPI_Comm_size(comm, &size);
    return static_cast<unsigned>(size);
  }

  MPI_Comm row_;
  const double* from_;
  double* to_;
  unsigned planes_, n_, count_;
  int own_ = -1;
  messages buffers_;
  move_table pack_;
  std::vector<MPI_Request> requests_;
};

}  // namespace by_hand
