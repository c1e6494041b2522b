// Permutations of many shapes, alone and in a batch, beside a contiguous copy of as many bytes, JAX and PyTorch.
#include <array>

#include "harness.hpp"
#include "peer_times.hpp"
#include "permutations.hpp"

namespace {

using harness::trial;
using hipbuf::check;

constexpr bool simulated = hipbuf::platform() == "simulator";
constexpr unsigned seed = 2;  // the planner's prices were fitted to seed 1
constexpr std::size_t rank = 8;
using bytes = hipbuf::device_buffer<unsigned char>;
using byte_view = hipbuf::device_view<unsigned char, rank>;

/// The last axis is that of an element's bytes.
byte_view view_of(bytes& memory, const permutation& p, const permutation::layout& l) {
  std::array<std::size_t, rank> extents{1, 1, 1, 1, 1, 1, 1, p.element};
  std::array<std::ptrdiff_t, rank> strides{0, 0, 0, 0, 0, 0, 0, 1};
  for (std::size_t a = 0; a < p.extents.size(); ++a) {
    extents[a] = p.extents[a];
    strides[a] = l.strides[a] * static_cast<std::ptrdiff_t>(p.element);
  }
  return {memory.data() + l.first * p.element, extents, strides};
}

__global__ void scramble(hipbuf::device_span<unsigned char> all) {
  for (const std::size_t i : hipbuf::grid_stride(all.size())) {
    all[i] = static_cast<unsigned char>(i * 0x9E3779B97F4A7C15U >> 56U);
  }
}

__global__ void look_for_wrong(byte_view from, byte_view to, hipbuf::device_span<int> found) {
  for (const std::size_t n : hipbuf::grid_stride(from.size())) {
    const unsigned char* a = from.data();
    const unsigned char* b = to.data();
    auto rest = static_cast<unsigned>(n);
    for (std::size_t axis = rank; axis-- > 0; rest /= static_cast<unsigned>(from.extent(axis))) {
      a += rest % static_cast<unsigned>(from.extent(axis)) * from.stride(axis);
      b += rest % static_cast<unsigned>(from.extent(axis)) * to.stride(axis);
    }
    if (*a != *b) found[0] = 1;
  }
}

/// What the random permutations gave.
struct {
  std::vector<double> shares, gains, batch_times, piece_times;
} all;

/// A batch launches a long member by itself. These are short enough to share its kernels.
hipbuf::copy_batch in_pieces(const byte_view& from, const byte_view& to) {
  constexpr std::size_t pieces = 16;
  std::array<std::size_t, rank> extents{};
  std::size_t longest = 0;
  for (std::size_t a = 0; a < rank; ++a) {
    extents[a] = from.extent(a);
    if (a + 1 < rank && extents[a] > extents[longest]) longest = a;
  }
  hipbuf::copy_batch batch;
  for (std::size_t i = 0; i < pieces; ++i) {
    const std::size_t first = from.extent(longest) * i / pieces;
    extents[longest] = from.extent(longest) * (i + 1) / pieces - first;
    const auto piece_of = [&](const byte_view& v) {
      std::array<std::ptrdiff_t, rank> strides{};
      for (std::size_t a = 0; a < rank; ++a) strides[a] = v.stride(a);
      return byte_view(v.data() + static_cast<std::ptrdiff_t>(first) * strides[longest], extents, strides);
    };
    batch.add(piece_of(from), piece_of(to));
  }
  return batch;
}

void race(trial& t, const permutation& p, bool is_counted) {
  const hipbuf::stream s;
  const permutation::layout read = p.layout_of(false), written = p.layout_of(true);
  bytes source(read.allocated * p.element, s), destination(written.allocated * p.element, s);
  hipbuf::launch(scramble, hipbuf::cover_capped(source.size()), s, source);
  const byte_view from = view_of(source, p, read), to = view_of(destination, p, written);
  hipbuf::copy_batch batch;
  batch.add(from, to);
  const hipbuf::copy_batch pieces = in_pieces(from, to);
  const std::vector ours{harness::on_stream("hipbuf", 10, s, [&] { hipbuf::copy_async(from, to, s); }),
                         harness::on_stream("batch", 10, s, [&] { hipbuf::copy_async(batch, s); }),
                         harness::on_stream("pieces", 10, s, [&] { hipbuf::copy_async(pieces, s); })};
  for (const harness::contender& way : ours) {
    auto found = hipbuf::to_device(std::vector{0});
    hipbuf::fill_async(destination, 0, s);
    way.sample();
    hipbuf::launch(look_for_wrong, hipbuf::cover_capped(from.size()), s, from, to, found);
    t.verify(found.to_host(s)[0] == 0);
  }
  const auto contiguous = [&] {
    check(hipMemcpyAsync(destination.data(), source.data(), from.size(), hipMemcpyDeviceToDevice, s.native()));
  };
  auto time = t.race({ours[0], ours[1], ours[2], harness::on_stream("contiguous", 10, s, contiguous)});

  t.figure("element", static_cast<double>(p.element));
  // Short rows between ghost cells reach no more, since the memory must read the sectors at their ends.
  const bool has_ghosts = p.destination_ghosts != 0;
  t.at_least("rate/contiguous", time["contiguous"] / time["hipbuf"], has_ghosts ? 0.35 : 0.55);
  t.at_most("batch/alone", time["batch"] / time["hipbuf"], 1.1);
  const auto jax = peer_time(p.name() + "/jax"), torch = peer_time(p.name() + "/torch");
  if (jax && torch) {
    t.figure("jax", *jax);
    t.figure("torch", *torch);
    t.at_least("rate/best_peer", std::min(*jax, *torch) / time["hipbuf"], has_ghosts ? 0.85 : 0.9);
    if (is_counted) all.gains.push_back(std::min(*jax, *torch) / time["hipbuf"]);
  }
  if (!is_counted) return;
  all.shares.push_back(time["contiguous"] / time["hipbuf"]);
  all.batch_times.push_back(time["batch"] / time["hipbuf"]);
  all.piece_times.push_back(time["pieces"] / time["hipbuf"]);
}

void sum_up(trial& t) {
  t.race_nothing();
  if (all.shares.empty()) return;
  for (std::vector<double>* list : {&all.shares, &all.gains, &all.batch_times, &all.piece_times})
    std::ranges::sort(*list);
  t.at_least("median rate/contiguous", all.shares[all.shares.size() / 2], 0.85);
  t.figure("least rate/contiguous", all.shares.front());
  t.at_most("median pieces/alone", all.piece_times[all.piece_times.size() / 2], 1.1);
  t.at_most("most batch/alone", all.batch_times.back(), 1.1);
  if (all.gains.empty()) return;
  double mean = 0;
  for (const double gain : all.gains) mean += std::log(gain) / static_cast<double>(all.gains.size());
  t.at_least("geometric mean rate/best_peer", std::exp(mean), 1.15);
  t.figure("least rate/best_peer", all.gains.front());
}

}  // namespace

void harness::add_benchmarks() {
  for (const permutation& p : simulated ? std::vector<permutation>() : common_permutations()) {
    add("common/" + p.name(), 7, [p](trial& t) { race(t, p, false); });
  }
  for (const permutation& p : random_permutations(seed, simulated ? 6 : 108, simulated ? 1 << 13 : 1 << 26)) {
    add("random/" + p.name(), 7, [p](trial& t) { race(t, p, true); });
  }
  add("all_random", 1, sum_up);
}
