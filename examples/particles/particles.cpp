// Particles drift around a ring that is cut into regions, as a particle code's ranks would hold it. After each step
// those that have left a region move to the next: a kernel lists them, `gather` packs them, and `resize_async` makes
// room. Each region has a stream, and the host waits only for two counts.
#include <algorithm>
#include <array>
#include <charconv>
#include <cstdio>
#include <hipbuf/hipbuf.hpp>
#include <stdexcept>
#include <string>
#include <vector>

struct particle {
  unsigned id;
  unsigned position;  // the whole range of the type is once around the ring
  unsigned speed;
};

constexpr unsigned regions = 4;
constexpr unsigned region_length = 1U << 30U;

// Lists the particles that stay from the front of `order`, and those that leave from its back.
__global__ void drift(hipbuf::device_span<particle> all, unsigned region, hipbuf::device_span<unsigned> order,
                      hipbuf::device_span<unsigned> counts) {
  for (std::size_t i : hipbuf::grid_stride(all.size())) {
    all[i].position += all[i].speed;
    const bool leaves = all[i].position / region_length != region;
    const unsigned place = atomicAdd(&counts[leaves ? 1 : 0], 1U);
    order[leaves ? order.size() - 1 - place : place] = static_cast<unsigned>(i);
  }
}

namespace {

constexpr const char* usage = "usage: particles [N]    for N particles";
#ifdef HIPBUF_SIMULATOR
constexpr unsigned default_count = 2000;
#else
constexpr unsigned default_count = 4'000'000;
#endif
constexpr unsigned steps = 10;

struct region {
  hipbuf::stream s;
  hipbuf::device_buffer<particle> particles, leaving;
  hipbuf::device_buffer<unsigned> order, counts{2, s};

  void move(unsigned number) {
    order = hipbuf::device_buffer<unsigned>(particles.size(), s);
    hipbuf::fill_async(counts, 0, s);
    hipbuf::launch(drift, hipbuf::cover(particles.size()), s, particles, number, order, counts);
  }

  void separate() {
    const std::vector<unsigned> n = counts.to_host(s);
    hipbuf::device_buffer<particle> staying(n[0], s);
    leaving = hipbuf::device_buffer<particle>(n[1], s);
    hipbuf::gather_async(particles, order.first(n[0]), staying, s);
    hipbuf::gather_async(particles, order.last(n[1]), leaving, s);
    particles = std::move(staying);  // the old block goes back to the pool behind the two gathers
  }

  void receive(const region& from) {
    s.wait(from.s);
    particles.resize_async(particles.size() + from.leaving.size(), s);
    hipbuf::copy_async(from.leaving, particles.last(from.leaving.size()), s);
  }
};

// All start in the first region, and none can cross a whole one in a step.
particle initial(unsigned id) { return {id, id * 2654435761U % region_length, id * 40503U * 40503U % region_length}; }

unsigned parse_count(const std::string& text) {
  unsigned n = 0;
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), n);
  if (status != std::errc{} || end != text.data() + text.size() || n == 0 || n > 1'000'000'000) {
    throw std::invalid_argument("'" + text + "' is not a number from 1 to 1000000000\n" + usage);
  }
  return n;
}

void verify(const std::array<region, regions>& ring, unsigned n) {
  std::vector<unsigned> seen(n);
  for (unsigned r = 0; r < regions; ++r) {
    for (const particle& p : ring[r].particles.to_host(ring[r].s)) {
      const bool right = p.position == initial(p.id).position + steps * p.speed && p.position / region_length == r;
      if (!right) throw std::runtime_error("particle " + std::to_string(p.id) + " is in the wrong place");
      ++seen.at(p.id);
    }
  }
  if (std::ranges::count(seen, 1U) != n) throw std::runtime_error("particles were lost or doubled");
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc == 2 && std::string(argv[1]) == "--help") {
    std::puts(usage);
    return 0;
  }
  if (argc > 2) throw std::invalid_argument(std::string("too many arguments\n") + usage);
  const unsigned n = argc > 1 ? parse_count(argv[1]) : default_count;
  std::vector<particle> start(n);
  for (unsigned id = 0; id < n; ++id) start[id] = initial(id);
  std::array<region, regions> ring;
  ring[0].particles = hipbuf::to_device_async(start, ring[0].s);

  std::size_t migrations = 0;
  for (unsigned step = 0; step < steps; ++step) {
    for (unsigned r = 0; r < regions; ++r) ring[r].move(r);
    for (region& each : ring) each.separate();
    for (unsigned r = 0; r < regions; ++r) ring[(r + 1) % regions].receive(ring[r]);
    for (const region& each : ring) migrations += each.leaving.size();
  }
  verify(ring, n);
  std::printf("%u particles are right after %u steps and %zu migrations\n", n, steps, migrations);
} catch (const std::exception& e) {
  std::fprintf(stderr, "%s\n", e.what());
  return 1;
}
