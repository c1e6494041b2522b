// Describes each GPU that the process can see, and checks that data survives a trip to it.
#include <hipbuf/hipbuf.hpp>
#include <iostream>
#include <numeric>
#include <string_view>
#include <vector>

namespace {

std::ostream& operator<<(std::ostream& out, hipbuf::version v) { return out << v.major << '.' << v.minor; }

std::ostream& operator<<(std::ostream& out, const std::array<std::size_t, 3>& axes) {
  return out << axes[0] << " x " << axes[1] << " x " << axes[2];
}

void describe(hipbuf::device d) {
  const hipbuf::device_limits limits = d.limits();
  const hipbuf::memory_info memory = d.memory();
  const hipbuf::priority_bounds priorities = hipbuf::stream::priority_range(d);
  std::cout << "device " << d.id() << ": " << d.name() << '\n'
            << "  architecture       " << d.architecture() << ", capability " << d.compute_capability() << '\n'
            << "  memory             " << (memory.free >> 20U) << " MiB free of " << (memory.total >> 20U) << '\n'
            << "  compute units      " << limits.multiprocessors << '\n'
            << "  warp size          " << limits.warp_size << '\n'
            << "  shared memory      " << limits.shared_memory_per_block << " bytes a block\n"
            << "  largest block      " << limits.max_block << ", " << limits.max_threads_per_block << " threads\n"
            << "  largest grid       " << limits.max_grid << '\n'
            << "  stream priorities  " << priorities.lowest << " (lowest) to " << priorities.highest << '\n'
            << "  can reach devices ";
  for (int id = 0; id < hipbuf::device::count(); ++id) {
    if (d.can_access_peer(hipbuf::device{id})) std::cout << ' ' << id;
  }
  std::cout << '\n';
}

bool survives_round_trip(hipbuf::device d) {
  const hipbuf::device_guard guard(d);
  std::vector<int> numbers(1000);
  std::iota(numbers.begin(), numbers.end(), d.id());
  return hipbuf::to_device(numbers).to_host() == numbers;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 1) {
    const bool help = argc == 2 && std::string_view(argv[1]) == "--help";
    (help ? std::cout : std::cerr) << "usage: device_report    (it takes no arguments)\n";
    return help ? 0 : 1;
  }
  const int count = hipbuf::device::count();
  if (count == 0) {
    std::cerr << "built for " << hipbuf::platform() << ", but no GPU is visible\n";
    return 1;
  }
  std::cout << "platform " << hipbuf::platform() << ", driver " << hipbuf::driver_version() << ", runtime "
            << hipbuf::runtime_version() << '\n';
  bool all_good = true;
  for (int id = 0; id < count; ++id) {
    describe(hipbuf::device{id});
    const bool good = survives_round_trip(hipbuf::device{id});
    std::cout << "  round trip         " << (good ? "right" : "WRONG") << '\n';
    all_good = all_good && good;
  }
  return all_good ? 0 : 1;
} catch (const std::exception& e) {
  std::cerr << e.what() << '\n';
  return 1;
}
