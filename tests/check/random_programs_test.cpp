// Runs random programs through the library and through a plain happens-before graph, and compares the verdicts.
#include <array>
#include <random>

#include "support/testing.hpp"

namespace random_programs_test {

/// A node for each piece of work and each wait of the host, searched anew for every question.
class graph {
 public:
  static constexpr std::size_t streams = 5;  // the null stream, two ordinary ones and two non-blocking ones
  static bool ordinary(std::size_t s) { return s < 3; }

  struct use {
    std::size_t buffer;
    unsigned elements;  ///< A bit for each.
    bool writes;
  };

  std::size_t enqueue(std::size_t s, std::size_t awaited = 0, const std::vector<use>& uses = {}) {
    nodes_.push_back({edges_of_next(s), uses});
    nodes_.back().after.push_back(awaited);
    return last_[s] = nodes_.size() - 1;
  }

  void host_waits_for(std::size_t awaited) {
    nodes_.push_back({{host_, awaited}, {}});
    host_ = nodes_.size() - 1;
  }

  void host_waits_for_all() {
    for (const std::size_t each : last_) host_waits_for(each);
  }

  [[nodiscard]] bool races(std::size_t s, const std::vector<use>& uses) const {
    std::vector<bool> before(nodes_.size());
    for (std::vector<std::size_t> open = edges_of_next(s); !open.empty();) {
      const std::size_t i = open.back();
      open.pop_back();
      if (!before[i]) open.insert(open.end(), nodes_[i].after.begin(), nodes_[i].after.end());
      before[i] = true;
    }
    bool found = false;
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      for (const use& a : nodes_[i].uses) {
        for (const use& b : uses) {
          found |= !before[i] && a.buffer == b.buffer && (a.elements & b.elements) != 0 && (a.writes || b.writes);
        }
      }
    }
    return found;
  }

 private:
  struct node {
    std::vector<std::size_t> after;
    std::vector<use> uses;
  };

  [[nodiscard]] std::vector<std::size_t> edges_of_next(std::size_t s) const {
    std::vector<std::size_t> after = {host_, last_[s]};
    for (std::size_t other = 0; other < streams; ++other) {
      if (ordinary(s) && ordinary(other) && (s == 0 || other == 0)) after.push_back(last_[other]);
    }
    return after;
  }

  std::vector<node> nodes_{1};
  std::array<std::size_t, streams> last_{};
  std::size_t host_ = 0;
};

__global__ void read_and_write(hipbuf::device_view<const int, 2> in, hipbuf::device_view<int, 2> out) {
  out(0, 0) = in(0, 0);
}

class program {
 public:
  explicit program(unsigned seed) : random_(seed) {
    for (std::size_t s = 1; s < graph::streams; ++s) {
      refs_[s] = owned_.emplace_back(hipbuf::stream_options{.non_blocking = !graph::ordinary(s)});
    }
    refs_[0] = hipbuf::stream_ref(nullptr, hipbuf::device::current());
    buffers_[0] = hipbuf::device_buffer<int>(rows * columns);
    buffers_[pooled] = hipbuf::device_buffer<int>(rows * columns, refs_[home_]);

    for (auto& b : buffers_) hipbuf::fill(b, 0);
    hipbuf::device::current().synchronize();
  }

  /// Takes one step. For an access, gives whether the graph sees a race and whether the library refused it.
  std::optional<std::pair<bool, bool>> step() {
    const std::size_t s = below(graph::streams);
    const std::size_t kind = below(40);
    if (kind < 24) return access(s, kind % 2 == 0);
    kind < 36 ? order(s, kind % 3) : wait(s, below(6));
    return std::nullopt;
  }

 private:
  static constexpr std::size_t rows = 4;
  static constexpr std::size_t columns = 6;
  static constexpr std::size_t pooled = 1;

  struct part {
    hipbuf::device_view<int, 2> view;
    graph::use use;
  };

  std::size_t below(std::size_t n) { return random_() % n; }

  part pick(bool writes) {
    const std::size_t buffer = below(2);
    const std::size_t top = below(rows), bottom = top + 1 + below(rows - top), down = 1 + below(2);
    const std::size_t left = below(columns), right = left + 1 + below(columns - left), across = 1 + below(3);
    unsigned elements = 0;
    for (std::size_t i = top; i < bottom; i += down) {
      for (std::size_t j = left; j < right; j += across) elements |= 1U << (i * columns + j);
    }
    const auto whole = buffers_[buffer].view(rows, columns);
    const auto view = whole.slice(hipbuf::range{top, bottom, down}, hipbuf::range{left, right, across});
    return {below(2) == 0 ? view : view.permute(1, 0), {buffer, elements, writes}};
  }

  std::pair<bool, bool> access(std::size_t s, bool launches) {
    const part in = pick(false), out = pick(true);
    const auto uses = launches ? std::vector{in.use, out.use} : std::vector{out.use};

    const bool races = graph_.races(s, uses);
    if (!races) graph_.enqueue(s, 0, uses);
    const auto message = testing::message_of<hipbuf::hazard_error>([&] {
      launches ? hipbuf::launch(read_and_write, {1, 1}, refs_[s], in.view, out.view)
               : hipbuf::fill_async(out.view, 1, refs_[s]);
    });
    return {races, message && testing::contains(*message, "race on")};
  }

  void order(std::size_t s, std::size_t kind) {
    const std::size_t e = below(events_.size());
    const std::size_t other = (s + 1 + below(graph::streams - 1)) % graph::streams;
    if (kind == 0) {
      events_[e].record(refs_[s]);
      recorded_[e] = graph_.enqueue(s);
    } else if (kind == 1) {
      refs_[s].wait(events_[e]);
      if (recorded_[e] != 0) graph_.enqueue(s, recorded_[e]);
    } else {
      refs_[s].wait(refs_[other]);
      graph_.enqueue(s, graph_.enqueue(other));
    }
  }

  void wait(std::size_t s, std::size_t kind) {
    const std::size_t e = below(events_.size());
    if (kind == 0) {
      refs_[s].synchronize();
      graph_.host_waits_for(graph_.enqueue(s));
    } else if (kind == 1) {
      if (refs_[s].is_done()) graph_.host_waits_for(graph_.enqueue(s));
    } else if (kind == 2) {
      events_[e].synchronize();
      graph_.host_waits_for(recorded_[e]);
    } else if (kind == 3) {
      if (events_[e].is_done()) graph_.host_waits_for(recorded_[e]);
    } else if (kind == 4) {
      hipbuf::device::current().synchronize();
      graph_.host_waits_for_all();
    } else if (s != 0 && s != home_) {  // a stream is destroyed, which waits, and another takes its place
      refs_[s] = owned_[s - 1] = hipbuf::stream(hipbuf::stream_options{.non_blocking = !graph::ordinary(s)});
      graph_.host_waits_for(graph_.enqueue(s));
    }
  }

  std::mt19937 random_;
  std::size_t home_ = below(graph::streams);
  std::vector<hipbuf::stream> owned_;
  std::array<hipbuf::stream_ref, graph::streams> refs_;
  std::array<hipbuf::device_buffer<int>, 2> buffers_;

  std::array<hipbuf::event, 3> events_;
  std::array<std::size_t, 3> recorded_{};
  graph graph_;
};

TEST_CASE("the race finder agrees with a happens-before graph on random programs", "[long-waits]") {
  REQUIRE(hipbuf::checked());
  const testing::reported_errors reported;
  constexpr std::size_t programs = testing::sized(100, 15);
  std::array<std::size_t, 2> verdicts{};
  for (unsigned seed = 1; seed <= programs; ++seed) {
    program p(seed);
    for (int step = 0; step < 100; ++step) {
      const auto outcome = p.step();
      if (!outcome) continue;
      const auto [races, refused] = *outcome;
      if (races != refused) FAIL((races ? "a miss" : "a false alarm") << " at seed " << seed << ", step " << step);
      ++verdicts.at(races ? 1 : 0);
    }
  }
  CHECK(verdicts[0] > 10 * programs);
  CHECK(verdicts[1] > 10 * programs);
  CHECK(reported.text().empty());
}

}  // namespace random_programs_test
