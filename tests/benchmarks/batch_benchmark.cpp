// Batches beside a hand-written kernel and CUB's, gather beside Thrust's, and a graph beside raw HIP's.
#include <numeric>
#include <random>

#include "harness.hpp"
#include "peer_times.hpp"

#if defined(__HIP__) || defined(__CUDACC__)
#if __has_include(<thrust/gather.h>)
#include <thrust/execution_policy.h>
#include <thrust/gather.h>
#define WITH_THRUST
#endif
#endif

#ifdef __CUDACC__
#include <cub/device/device_memcpy.cuh>
#endif

namespace {

using harness::on_stream;
using harness::trial;
using hipbuf::check;
using hipbuf::device_span;
using doubles = hipbuf::device_buffer<double>;

constexpr bool simulated = hipbuf::platform() == "simulator";
constexpr unsigned fields = 5, depth = 2;

doubles counting(std::size_t n) {
  std::vector<double> values(n);
  std::iota(values.begin(), values.end(), 0);
  return hipbuf::to_device(values);
}

struct box {
  unsigned first, nx, ny, cells, packed;
};

struct halo {
  box boxes[26];
  unsigned blocks_before[27];
  unsigned side;
};

// A block finds its neighbour, and each thread moves one cell of every field.
__global__ void pack_by_hand(const double* __restrict__ all, double* __restrict__ packed, const halo h) {
  unsigned which = 0;
  for (unsigned step = 16; step != 0; step /= 2) {
    if (which + step < 26 && h.blocks_before[which + step] <= blockIdx.x) which += step;
  }
  const box b = h.boxes[which];
  const unsigned i = (blockIdx.x - h.blocks_before[which]) * blockDim.x + threadIdx.x;
  if (i >= b.cells) return;
  const unsigned from = b.first + (i / b.nx / b.ny * h.side + i / b.nx % b.ny) * h.side + i % b.nx;
  for (unsigned f = 0; f < fields; ++f) packed[b.packed + f * b.cells + i] = all[f * h.side * h.side * h.side + from];
}

void race_pack(trial& t, unsigned n) {
  const hipbuf::stream s;
  const unsigned side = n + 2 * depth;
  doubles all = counting(std::size_t{fields} * side * side * side);
  const std::size_t total = std::size_t{fields} * (side * side * side - n * n * n);
  doubles ours(total), theirs(total);
  std::vector<std::pair<hipbuf::device_view<double, 3>, hipbuf::device_view<double, 3>>> sections;
  halo h{{}, {}, side};
  const hipbuf::range edges[] = {{depth, 2 * depth}, {depth, n + depth}, {n, n + depth}};
  for (unsigned d = 0, k = 0, offset = 0; d < 27; ++d) {
    if (d == 13) continue;
    for (unsigned f = 0; f < fields; ++f) {
      const auto from = all.view(fields, side, side, side).slice(f, edges[d / 9], edges[d / 3 % 3], edges[d % 3]);
      const auto cells = static_cast<unsigned>(from.size());
      if (f == 0) {
        h.boxes[k] = {static_cast<unsigned>(from.data() - all.data()), static_cast<unsigned>(from.extent(2)),
                      static_cast<unsigned>(from.extent(1)), cells, offset};
      }
      sections.emplace_back(from, ours.subspan(offset, cells).view(from.extent(0), from.extent(1), from.extent(2)));
      offset += cells;
    }
    h.blocks_before[k + 1] = h.blocks_before[k] + (h.boxes[k].cells + 255) / 256;
    ++k;
  }
  hipbuf::copy_batch batch;
  for (const auto& [from, to] : sections) batch.add(from, to);

  const auto by_hand = [&] {
    hipLaunchKernelGGL(pack_by_hand, h.blocks_before[26], 256, 0, s.native(), all.data(), theirs.data(), h);
  };
  const auto singly = [&] {
    for (const auto& [from, to] : sections) hipbuf::copy_async(from, to, s);
  };
  auto time = t.race({on_stream("hipbuf", 50, s, [&] { hipbuf::copy_async(batch, s); }),
                      on_stream("by_hand", 50, s, by_hand), on_stream("singly", 2, s, singly)});
  if (const auto torch = peer_time("pack/" + std::to_string(n))) t.figure("torch", *torch);
  t.at_most("time/by_hand", time["hipbuf"] / time["by_hand"], n <= 64 ? 1.5 : 1.1);
  hipbuf::fill(ours, 0);
  hipbuf::copy(batch);
  t.verify(ours.to_host() == theirs.to_host());
}

// Copies of any length up to 1 MiB, between any addresses.
void race_unaligned(trial& t) {
  constexpr std::size_t count = simulated ? 10 : 1000, longest = simulated ? 1000 : 1 << 20;
  const hipbuf::stream s;
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp): the same copies in every run
  std::vector<std::size_t> sizes(count);
  for (std::size_t& size : sizes) size = 1 + random() % longest;
  std::vector<unsigned char> values(std::accumulate(sizes.begin(), sizes.end(), 16 * count));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<unsigned char>(i % 251);
  std::vector<unsigned char> expected(values.size());
  const auto source = hipbuf::to_device(values);
  auto ours = hipbuf::to_device(expected), theirs = hipbuf::to_device(expected);
  hipbuf::copy_batch batch;
  std::vector<const unsigned char*> starts;
  std::vector<unsigned char*> targets;
  for (std::size_t place = 0; const std::size_t size : sizes) {
    const std::size_t from = place + random() % 16, to = place + random() % 16;
    batch.add(source.subspan(from, size), ours.subspan(to, size));
    starts.push_back(source.data() + from);
    targets.push_back(theirs.data() + to);
    std::copy_n(&values[from], size, &expected[to]);
    place += size + 16;
  }
  std::vector contenders{on_stream("hipbuf", 10, s, [&] { hipbuf::copy_async(batch, s); })};
#ifdef __CUDACC__
  const auto device_starts = hipbuf::to_device(starts);
  const auto device_targets = hipbuf::to_device(targets);
  const auto device_sizes = hipbuf::to_device(std::vector<unsigned>(sizes.begin(), sizes.end()));
  std::size_t scratch_bytes = 0;
  const auto by_cub = [&](void* scratch) {
    t.verify(cub::DeviceMemcpy::Batched(scratch, scratch_bytes, device_starts.data(), device_targets.data(),
                                        device_sizes.data(), count, s.native()) == cudaSuccess);
  };
  by_cub(nullptr);
  hipbuf::device_buffer<char> scratch(scratch_bytes);
  contenders.push_back(on_stream("cub", 10, s, [&] { by_cub(scratch.data()); }));
#endif
  auto time = t.race(contenders);
  if (time.contains("cub")) t.at_most("time/cub", time["hipbuf"] / time["cub"], 1);
  t.verify(ours.to_host() == expected && (!time.contains("cub") || theirs.to_host() == expected));
}

void race_gather(trial& t, bool sorted) {
  const std::size_t n = simulated ? 1000 : 16'000'000;
  const hipbuf::stream s;
  std::vector<int> list(n);
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp): the same indices in every run
  for (int& index : list) index = static_cast<int>(random() % n);
  if (sorted) std::ranges::sort(list);
  const auto indices = hipbuf::to_device(list);
  doubles values = counting(n), ours(n), theirs(n);
  std::vector contenders{on_stream("hipbuf", 10, s, [&] { hipbuf::gather_async(values, indices, ours, s); })};
#ifdef WITH_THRUST
  contenders.push_back(on_stream("thrust", 10, s, [&] {
#ifdef __CUDACC__
    const auto policy = thrust::cuda::par_nosync.on(s.native());
#else
    const auto policy = thrust::hip::par_nosync.on(s.native());
#endif
    thrust::gather(policy, indices.data(), indices.data() + n, values.data(), theirs.data());
  }));
#endif
  auto time = t.race(contenders);
  if (time.contains("thrust")) t.at_most("time/thrust", time["hipbuf"] / time["thrust"], 1.03);
  t.verify(std::ranges::equal(ours.to_host(), list));
}

__global__ void add_one(device_span<const double> in, device_span<double> out) {
  for (std::size_t i : hipbuf::grid_stride(out.size())) out[i] = in[i] + 1;
}

void race_graph(trial& t) {
  constexpr std::size_t n = simulated ? 16 : 4096;
  constexpr int operations = 50;
  const hipbuf::stream s;
  doubles field(n), plain_work(n);
  hipbuf::fill(field, 0);
  const auto step = [&] {
    for (int i = 0; i < operations / 2; ++i) {
      doubles work(n, s);
      hipbuf::launch(add_one, hipbuf::cover(n), s, field, work);
      hipbuf::launch(add_one, hipbuf::cover(n), s, work, field);
    }
  };
  const hipbuf::graph ours = hipbuf::capture(s, step);

  hipGraph_t graph = nullptr;
  hipGraphExec_t raw = nullptr;
  check(hipStreamBeginCapture(s.native(), hipStreamCaptureModeGlobal));
  for (int i = 0; i < operations; ++i) {
    hipLaunchKernelGGL(add_one, (n + 255) / 256, 256, 0, s.native(), (i % 2 == 0 ? field : plain_work).span(),
                       (i % 2 == 0 ? plain_work : field).span());
  }
  check(hipStreamEndCapture(s.native(), &graph));
  check(hipGraphInstantiate(&raw, graph, nullptr, nullptr, 0));
  auto time = t.race({on_stream("hipbuf", 20, s, [&] { ours.launch(s); }),
                      on_stream("raw", 20, s, [&] { check(hipGraphLaunch(raw, s.native())); }),
                      on_stream("issued", 20, s, step)});
  t.at_most("time/raw", time["hipbuf"] / time["raw"], 1.05);
  t.at_least("speed/issued", time["issued"] / time["hipbuf"], 3);
  check(hipGraphExecDestroy(raw));
  check(hipGraphDestroy(graph));
  hipbuf::fill(field, 0);
  ours.launch(s);
  t.verify(field.to_host() == std::vector<double>(n, operations));
}

}  // namespace

void harness::add_benchmarks() {
  for (const unsigned n : simulated ? std::vector{8U} : std::vector{64U, 256U}) {
    add("pack/" + std::to_string(n), 31, [n](trial& t) { race_pack(t, n); });
  }
  add("unaligned", 21, race_unaligned);
  add("gather/random", 21, [](trial& t) { race_gather(t, false); });
  add("gather/sorted", 21, [](trial& t) { race_gather(t, true); });
  add("graph", 31, race_graph);
}
