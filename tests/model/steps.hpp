// What a random program can do. Each step calls the library, and then does the same to the expected values.
// A new feature gets a step here.
#pragma once

#include <algorithm>

#include "world.hpp"

namespace model_test {

struct with_pointers {
  std::size_t n;
  const value* from;
  value* to;
};

struct with_spans {
  hipbuf::device_span<const value> from;
  span to;
};

__host__ __device__ inline value mixed(value from, value to) { return 3 * from + to / 2 + 1; }

static __global__ void mix_spans(hipbuf::device_span<const value> from, span to) {
  for (const std::size_t i : hipbuf::grid_stride(to.size())) to[i] = mixed(from[i], to[i]);
}
static __global__ void mix_pointers(const value* from, value* to, std::size_t n) {
  for (const std::size_t i : hipbuf::grid_stride(n)) to[i] = mixed(from[i], to[i]);
}
static __global__ void mix_struct_of_pointers(with_pointers p) {
  for (const std::size_t i : hipbuf::grid_stride(p.n)) p.to[i] = mixed(p.from[i], p.to[i]);
}
static __global__ void mix_struct_of_spans(with_spans p) {
  for (const std::size_t i : hipbuf::grid_stride(p.to.size())) p.to[i] = mixed(p.from[i], p.to[i]);
}

class program : public world {
 public:
  using world::world;

  void step() {
    touched.clear();
    slot& a = slots[below(slots.size())];
    slot& b = slots[below(slots.size())];
    const std::size_t kind = below(20);
    note("\nkind", kind);
    note("from", index_of(a));
    note("to", index_of(b));
    if (b.expected.empty() || kind == 0) return renew(b);
    if (kind == 1) return b.drop();
    if (kind == 2) return fill(b);
    if (kind == 3 || kind == 4) return change_size(b);
    if (kind == 5) return replay();
    if (kind == 6) return one_in(2) ? replace_a_stream() : trim_a_pool();
    if (kind == 7 || &a == &b || a.expected.empty()) return verify(b);
    const pair p = parts_of(a, b);
    if (kind < 11) return copy(p);
    if (kind == 11) return batch(p);
    if (a.device != b.device) return verify(a);
    if (kind == 12) return permute(p);
    kind == 13 ? record(p) : mix(p);
  }

  void verify(slot& x) {
    touched.push_back(&x);
    const std::vector<value> found = std::visit([](const auto& buffer) { return buffer.to_host(); }, x.owner);
    if (found != x.expected) FAIL("slot " << index_of(x) << " is wrong after" << history);
    x.last = {};
    ++comparisons;
  }

  std::size_t comparisons = 0;
  std::size_t replays = 0;

 private:
  /// `n` elements of each of two slots.
  struct pair {
    slot* from;
    slot* to;
    std::size_t from_offset, to_offset, n;

    [[nodiscard]] value& source(std::size_t i) const { return from->expected[from_offset + i]; }
    [[nodiscard]] value& target(std::size_t i) const { return to->expected[to_offset + i]; }
    void expect_mixed() const {
      for (std::size_t i = 0; i < n; ++i) target(i) = mixed(source(i), target(i));
    }
  };

  struct recording {
    hipbuf::graph graph;
    pair parts;
    unsigned from_version, to_version;
  };

  pair parts_of(slot& a, slot& b) {
    const std::size_t n = 1 + below(std::min(a.expected.size(), b.expected.size()));
    return {&a, &b, below(a.expected.size() - n + 1), below(b.expected.size() - n + 1), n};
  }

  /// Half of the time, as a raw pointer gives it.
  span part(slot& x, std::size_t offset, std::size_t n, const hipbuf::stream& s) {
    const span elements = use(x, s).subspan(offset, n);
    return one_in(2) ? elements : span(elements.data(), n);
  }
  span source(const pair& p, const hipbuf::stream& s) { return part(*p.from, p.from_offset, p.n, s); }
  span target(const pair& p, const hipbuf::stream& s) { return part(*p.to, p.to_offset, p.n, s); }

  void renew(slot& x) {
    allocate(x);
    set_from(x, 0);
  }

  void set_from(slot& x, std::size_t first) {
    const hipbuf::stream& s = any_stream();
    const auto number = static_cast<value>(below(1'000'000));
    const span rest = part(x, first, x.expected.size() - first, s);
    const auto begin = x.expected.begin() + static_cast<std::ptrdiff_t>(first);
    if (one_in(3)) {
      std::iota(begin, x.expected.end(), number);
      hipbuf::copy_async(std::span(begin, x.expected.end()), rest, s);
    } else {
      std::fill(begin, x.expected.end(), number);
      hipbuf::fill_async(rest, number, s);
    }
  }

  void fill(slot& x) {
    if (one_in(2)) return set_from(x, below(x.expected.size()));
    touched.push_back(&x);
    hipbuf::fill(x.all(), 7U);  // with no stream and no wait of the program's
    std::fill(x.expected.begin(), x.expected.end(), 7U);
    x.last = {};
  }

  void change_size(slot& x) {
    const hipbuf::stream& s = stream_on(x.device);
    const std::size_t n = 1 + below(most_elements), before = x.expected.size(), way = below(5);
    note("way", way);
    const value* const place = use(x, s).data();
    std::visit(
        [&](auto& buffer) {
          if (way == 0) buffer.resize(n);
          if (way == 1) buffer.reserve(n, s);
          if (way == 2) buffer.shrink_to_fit();
          if (way > 2) buffer.resize_async(n, s);
        },
        x.owner);
    if (x.all().size() != before || x.all().data() != place) ++x.version;
    x.expected.resize(way == 1 || way == 2 ? before : n);
    if (x.expected.size() > before) set_from(x, before);
  }

  void copy(const pair& p) {
    const hipbuf::stream& s = any_stream();
    const span from = source(p, s), to = target(p, s);
    const std::size_t stride = 1 + below(3);
    const hipbuf::range some{0, p.n, stride};
    stride == 1 ? hipbuf::copy_async(from, to, s)
                : hipbuf::copy_async(from.view(p.n).slice(some), to.view(p.n).slice(some), s);
    for (std::size_t i = 0; i < p.n; i += stride) p.target(i) = p.source(i);
  }

  /// Reverses the order of pieces.
  void batch(const pair& p) {
    const hipbuf::stream& s = any_stream();
    const span from = source(p, s), to = target(p, s);
    const std::size_t pieces = 1 + below(std::min<std::size_t>(p.n, 12)), each = p.n / pieces;
    hipbuf::copy_batch copies;
    for (std::size_t k = 0; k < pieces; ++k)
      copies.add(from.subspan(k * each, each), to.subspan((pieces - 1 - k) * each, each));
    hipbuf::copy_async(copies, s);
    for (std::size_t i = 0; i < pieces * each; ++i) p.target((pieces - 1 - i / each) * each + i % each) = p.source(i);
  }

  /// The indices are from another stream, and are freed at once.
  void permute(const pair& p) {
    const hipbuf::stream& s = stream_on(p.to->device);
    std::vector<value> order = testing::counting<value>(p.n);
    std::rotate(order.begin(), order.begin() + static_cast<std::ptrdiff_t>(below(p.n)), order.end());
    values indices = temporary(p.n, stream_on(p.to->device));
    hipbuf::copy(order, indices);
    const span from = source(p, s), to = target(p, s);
    const bool scatters = one_in(2);
    scatters ? hipbuf::scatter_async(from, indices, to, s) : hipbuf::gather_async(from, indices, to, s);
    for (std::size_t i = 0; i < p.n; ++i) p.target(scatters ? order[i] : i) = p.source(scatters ? i : order[i]);
  }

  void launch_mix(span from, span to, const hipbuf::stream& s) {
    const std::size_t way = below(4);
    note("way", way);
    if (way == 0) hipbuf::launch(mix_spans, {1, 64}, s, from, to);
    if (way == 1) hipbuf::launch(mix_pointers, {1, 64}, s, from.data(), to.data(), to.size());
    if (way == 2) hipbuf::launch(mix_struct_of_pointers, {1, 64}, s, with_pointers{to.size(), from.data(), to.data()});
    if (way == 3) hipbuf::launch(mix_struct_of_spans, {1, 64}, s, with_spans{from, to});
  }

  void mix(const pair& p) {
    const hipbuf::stream& s = stream_on(p.to->device);
    const span from = source(p, s);
    launch_mix(from, target(p, s), s);
    p.expect_mixed();
  }

  /// The same by way of temporaries, each on a branch that waits for the one before.
  void record(const pair& p) {
    const hipbuf::stream& s = stream_on(p.to->device);
    span from = source(p, s);
    const span to = target(p, s);
    hipbuf::graph graph = hipbuf::capture(s, [&] {
      values carried;
      const hipbuf::stream* last = &s;
      for (std::size_t hops = below(4); hops != 0; --hops) {
        const hipbuf::stream& branch = stream_on(p.to->device);
        branch.wait(*last);
        last = &branch;
        values next = temporary(p.n + below(100), branch);
        hipbuf::copy_async(from, next, branch);
        from = next.first(p.n);
        carried = std::move(next);
      }
      launch_mix(from, to, *last);
    });
    if (recordings_.size() == 3) recordings_.erase(recordings_.begin());
    recordings_.push_back({std::move(graph), p, p.from->version, p.to->version});
    replay();
  }

  void replay() {
    if (recordings_.empty()) return;
    const recording& r = recordings_[below(recordings_.size())];
    const pair& p = r.parts;
    note("replays from", index_of(*p.from));
    note("to", index_of(*p.to));
    if (p.from->version != r.from_version || p.to->version != r.to_version) {
      REQUIRE_THROWS_AS(r.graph.launch(any_stream()), hipbuf::error);
      return;
    }
    const hipbuf::stream& s = stream_on(p.to->device);
    (void)use(*p.from, s);
    (void)use(*p.to, s);
    r.graph.launch(s);
    p.expect_mixed();
    ++replays;
  }

  std::vector<recording> recordings_;
};

}  // namespace model_test
