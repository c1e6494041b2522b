// Sections of a double[8][256][256][256] on the device, into a packed array and back, beside loops of hipMemcpy2D and
// hipMemcpy3D. HIPBUF_PEER_TIMES may name the output of torch_peers.py, which adds PyTorch.
#include <numeric>

#include "harness.hpp"
#include "peer_times.hpp"

namespace {

using harness::seconds;
using harness::trial;
using hipbuf::check;

constexpr std::size_t fields = 8;
constexpr std::size_t side = 256;
constexpr std::size_t elements = fields * side * side * side;

struct box {
  const char* name;
  std::size_t nz, ny, nx;
  bool reversed = false;
  double pageable_target = 1;

  [[nodiscard]] std::size_t size() const { return fields * nz * ny * nx; }
  /// Where an element of the packed array lies in the whole one.
  [[nodiscard]] std::size_t origin_of(std::size_t i) const {
    const std::size_t x = i % nx, y = i / nx % ny, z = i / nx / ny % nz, f = i / nx / ny / nz;
    return ((f * side + (reversed ? x : z)) * side + y) * side + (reversed ? z : x);
  }
};

struct memory {
  std::vector<double> numbered = std::vector<double>(elements);
  std::vector<double> pageable = std::vector<double>(elements);
  hipbuf::pinned_buffer<double> pinned{elements};
  hipbuf::device_buffer<double> packed{elements};
  hipbuf::device_buffer<double> array{elements};
  hipbuf::stream s;

  memory() { std::iota(numbered.begin(), numbered.end(), 1.0); }
};

memory& shared_memory() {
  static memory m;
  return m;
}

void loop_2d(const box& b, double* array, double* packed, bool out, hipMemcpyKind kind, hipStream_t s) {
  const std::size_t pitch = side * sizeof(double), row = b.nx * sizeof(double);
  for (std::size_t plane = 0; plane < fields * b.nz; ++plane) {
    double* const wide = array + (plane / b.nz * side + plane % b.nz) * side * side;
    double* const narrow = packed + plane * b.ny * b.nx;
    check(out ? hipMemcpy2DAsync(narrow, row, wide, pitch, row, b.ny, kind, s)
              : hipMemcpy2DAsync(wide, pitch, narrow, row, row, b.ny, kind, s));
  }
}

void loop_3d(const box& b, double* array, double* packed, bool out, hipMemcpyKind kind, hipStream_t s) {
  const std::size_t row = b.nx * sizeof(double);
  for (std::size_t f = 0; f < fields; ++f) {
    const hipPitchedPtr wide{array + f * side * side * side, side * sizeof(double), side, side};
    const hipPitchedPtr narrow{packed + f * b.nz * b.ny * b.nx, row, b.nx, b.ny};
    check(hipbuf::detail::copy_3d(out ? narrow : wide, out ? wide : narrow, {row, b.ny, b.nz}, kind, s));
  }
}

template <class Packed>
void race_section(trial& t, const std::string& name, const box& b, Packed& storage, bool out) {
  constexpr bool on_device = std::is_same_v<Packed, hipbuf::device_buffer<double>>;
  constexpr bool pageable = std::is_same_v<Packed, std::vector<double>>;
  memory& m = shared_memory();
  const auto part = m.array.view(fields, side, side, side)
                        .slice(hipbuf::whole, hipbuf::range{0, b.nz}, hipbuf::range{0, b.ny}, hipbuf::range{0, b.nx});
  const auto section = b.reversed ? part.permute(0, 3, 2, 1) : part;
  const auto packed = hipbuf::view(storage, fields, b.nz, b.ny, b.nx);
  const auto ours = [&](bool outward) {
    outward ? hipbuf::copy_async(section, packed, m.s) : hipbuf::copy_async(packed, section, m.s);
  };

  // Going in is checked by coming out again, from an array that was cleared in between.
  hipbuf::copy(m.numbered, m.array);
  ours(true);
  if (!out) {
    hipbuf::fill(m.array, 0.0);
    ours(false);
    hipbuf::fill(packed, 0.0);
    ours(true);
  }
  m.s.synchronize();
  if constexpr (on_device) hipbuf::copy(storage.first(b.size()), m.pageable);
  const double* const result = on_device ? m.pageable.data() : storage.data();
  bool right = true;
  const std::size_t step = b.size() > elements / 8 ? 7 : 1;
  for (std::size_t i = 0; i < b.size(); i += step) right = right && result[i] == m.numbered[b.origin_of(i)];
  t.verify(right);

  const int repeats = b.size() < elements / 8 && !pageable ? 20 : on_device ? 4 : 1;
  const hipMemcpyKind kind = on_device ? hipMemcpyDeviceToDevice : out ? hipMemcpyDeviceToHost : hipMemcpyHostToDevice;
  const auto timed = [&](int times, auto action) {
    return [&m, times, action] { return seconds(times, action, [&] { m.s.synchronize(); }); };
  };
  std::vector<harness::contender> contenders = {{"hipbuf", timed(repeats, [&] { ours(out); })}};
  if (!b.reversed) {
    contenders.push_back(
        {"loop_2d", timed(1, [&] { loop_2d(b, m.array.data(), storage.data(), out, kind, m.s.native()); })});
    contenders.push_back(
        {"loop_3d", timed(repeats, [&] { loop_3d(b, m.array.data(), storage.data(), out, kind, m.s.native()); })});
  }
  if (!pageable) {  // no peer: as many bytes in one piece, which is what the hardware allows
    const auto contiguous = [&] {
      double* const ends[] = {m.array.data(), storage.data()};
      check(hipMemcpyAsync(ends[out], ends[!out], b.size() * sizeof(double), kind, m.s.native()));
    };
    contenders.push_back({"contiguous", timed(repeats, contiguous)});
  }
  auto times = t.race(contenders);
  if (const auto torch = peer_time(name)) t.figure("torch", times["torch"] = *torch);
  if (!hipbuf::has_kernels()) return;
  if (b.reversed && on_device) t.at_least("rate/contiguous", times["contiguous"] / times["hipbuf"], 0.8);
  double best = 0;
  for (const char* peer : {"loop_2d", "loop_3d", "torch"}) {
    if (times.contains(peer) && (best == 0 || times[peer] < best)) best = times[peer];
  }
  if (best != 0) t.at_least("rate/best", best / times["hipbuf"], pageable ? b.pageable_target : 1 / 1.03);
}

}  // namespace

void harness::add_benchmarks() {
  for (const box b : {box{"x_face", 252, 252, 2, false, 1.5}, box{"y_face", 252, 2, 252, false, 1.5},
                      box{"interior", 252, 252, 252, false, 3}, box{"reversed", side, side, side, true}}) {
    if (b.reversed && !hipbuf::has_kernels()) continue;  // 134 million rows of one element
    for (const bool out : {true, false}) {
      const auto add_for = [&](const char* place, auto storage) {
        const std::string name = std::string(b.name) + (out ? "/to_" : "/from_") + place;
        add(name, b.size() < elements / 8 ? 15 : 9,
            [=](trial& t) { race_section(t, name, b, shared_memory().*storage, out); });
      };
      add_for("device", &memory::packed);
      add_for("pinned", &memory::pinned);
      add_for("pageable", &memory::pageable);
    }
  }
}
