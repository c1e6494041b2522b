// How the time to build a batch or a graph grows with its members. Run it with HIPBUF_CHECK=1 too.
#include "harness.hpp"

namespace {

using harness::seconds;
using harness::trial;
using ints = hipbuf::device_buffer<int>;

/// Up to the end of its first run. The members are the columns of a matrix, which all lie within each other's ends.
double batch_of(std::size_t members, std::size_t rows) {
  ints from(rows * members), to(rows * members);
  hipbuf::fill(from, 1);
  hipbuf::copy_batch batch;
  return seconds(1, [&] {
    for (std::size_t i = 0; i < members; ++i) {
      batch.add(from.view(rows, members).slice(hipbuf::whole, i), to.view(rows, members).slice(hipbuf::whole, i));
    }
    hipbuf::copy(batch);
  });
}

/// Each two members fill a temporary and copy it to a buffer of their own.
double graph_of(std::size_t members) {
  const hipbuf::stream s;
  std::vector<ints> results;
  results.reserve(members / 2);
  while (results.size() < members / 2) results.emplace_back(4, s);
  hipbuf::graph g;
  return seconds(1, [&] {
    g = hipbuf::capture(s, [&] {
      for (ints& result : results) {
        ints work(4, s);
        hipbuf::fill_async(work, 1, s);
        hipbuf::copy_async(work, result, s);
      }
    });
  });
}

void race(trial& t, std::size_t members, const std::function<double(std::size_t)>& build) {
  auto time = t.race({{"all", [&] { return build(members); }}, {"a_tenth", [&] { return build(members / 10); }}});
  t.at_most("time/a_tenth", time["all"] / time["a_tenth"], 17);
}

}  // namespace

void harness::add_benchmarks() {
  for (const std::size_t n : {10'000U, 100'000U}) {
    add("batch/elements/" + std::to_string(n), 3,
        [n](trial& t) { race(t, n, [](std::size_t m) { return batch_of(m, 1); }); });
    add("batch/columns/" + std::to_string(n), 3,
        [n](trial& t) { race(t, n, [](std::size_t m) { return batch_of(m, 8); }); });
    add("graph/" + std::to_string(n), n > 10'000 ? 1 : 3, [n](trial& t) { race(t, n, graph_of); });
  }
}
