// Batches, gathers, graphs and concurrent uses.
#include "planted.hpp"

namespace planted {

__global__ void deposit(device_span<float> grid) { atomicAdd(&grid[threadIdx.x], 1.F); }

PLANTED(batch_packs_under_a_kernel, "race on the device buffer") {
  const stream compute = named("compute"), halo = named("halo");
  auto field = ones(), packed = ones();
  hipbuf::copy_batch pack;
  pack.add(field.first(10), packed.first(10)).add(field.last(10), packed.last(10));
  launch(set, one_block, compute, fixed ? field.subspan(10, n - 20) : field.subspan(10, n - 19));  // <-
  copy_async(pack, halo);                                                                          // <-
}

PLANTED(batch_packs_what_nothing_wrote, "read of unwritten memory") {
  device_buffer<float> field(n);  // <-
  auto packed = ones();
  hipbuf::fill(field.first(fixed ? n : n - 1), 1.F);
  hipbuf::copy(hipbuf::copy_batch().add(field.first(10), packed.first(10)).add(field.last(10), packed.last(10)));  // <-
}

PLANTED(gather_before_its_indices, "race on the device buffer") {
  const stream a = named("a"), b = named("b");
  auto values = ones(), packed = ones();
  device_buffer<int> indices(n);  // <-
  fill_async(indices, 3, a);      // <-
  if (fixed) b.wait(a);
  hipbuf::gather_async(values, indices, packed, b);  // <-
}

PLANTED(branches_of_a_graph_race, "race on the device buffer") {
  const stream a = named("a"), b = named("b");
  auto field = ones();
  const hipbuf::graph step = hipbuf::capture(a, [&] {
    b.wait(a);
    launch(set, one_block, a, field);  // <-
    if (fixed) b.wait(a);
    fill_async(field, 3.F, b);  // <-
  });
  step.launch(a);
}

PLANTED(copy_overtakes_a_graph, "race on the device buffer") {
  const stream a = named("a"), b = named("b");
  auto field = ones(), saved = ones();
  const hipbuf::graph step = hipbuf::capture(a, [&] { launch(set, one_block, a, field); });  // <-
  step.launch(a);
  if (fixed) b.wait(a);
  copy_async(field, saved, b);  // <-
}

PLANTED(graph_overtakes_a_copy, "race on the device buffer") {
  const stream a = named("a"), b = named("b");
  auto field = ones(), saved = ones();
  const hipbuf::graph step = hipbuf::capture(a, [&] { launch(set, one_block, a, field); });  // <-
  copy_async(field, saved, b);                                                               // <-
  if (fixed) a.wait(b);
  step.launch(a);
}

PLANTED(graph_copies_what_nothing_wrote, "read of unwritten memory") {
  const stream s;
  auto saved = ones();
  const hipbuf::graph step = hipbuf::capture(s, [&] {
    device_buffer<float> work(n, s);  // <-
    if (fixed) hipbuf::check(hipMemsetAsync(work.data(), 0, work.size_bytes(), s.native()));
    copy_async(work, saved, s);  // <-
  });
  step.launch(s);
}

PLANTED(one_deposit_is_not_concurrent, "race on the device buffer") {
  const stream a = named("a"), b = named("b");
  auto grid = ones();
  launch(deposit, one_block, a, hipbuf::concurrent(grid));                                                // <-
  fixed ? launch(deposit, one_block, b, hipbuf::concurrent(grid)) : launch(deposit, one_block, b, grid);  // <-
}

PLANTED(read_after_only_one_deposit, "race on the device buffer") {
  const stream a = named("a"), b = named("b");
  auto grid = ones(), saved = ones();
  launch(deposit, one_block, a, hipbuf::concurrent(grid));  // <-
  launch(deposit, one_block, b, hipbuf::concurrent(grid));
  if (fixed) b.wait(a);
  copy_async(grid, saved, b);  // <-
}

}  // namespace planted
