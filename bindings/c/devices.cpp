// The calls about devices.
#include <sstream>

#include "objects.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::detail::c {
namespace {

/// OpenMP sees the GPUs that ROCR_VISIBLE_DEVICES leaves, of which these variables may hide or reorder some for HIP
/// alone. On NVIDIA one variable serves both.
int openmp_number(int id, call_site where) {
  for (const char* const variable : {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"}) {
    const char* const list = std::getenv(variable);
    if (on_nvidia || list == nullptr || *list == '\0') continue;
    std::istringstream entries(list);
    int number = -1;
    char comma = 0;
    for (int i = 0; i < id; ++i) entries >> number >> comma;
    if (entries >> number && number >= 0) return number;
    fail<usage_error>(where, "%s is \"%s\", which gives OpenMP no number for device %d; use ROCR_VISIBLE_DEVICES",
                      variable, list, id);
  }
  return id;
}

}  // namespace

extern "C" {

hipbuf_status hipbuf_device_count(int* count) {
  return give(count, [](call_site) { return device::count(); });
}

hipbuf_status hipbuf_device_current(int* id) {
  return give(id, [](call_site where) { return device::current(where).id(); });
}

hipbuf_status hipbuf_device_make_current(int id) {
  return status_of([&](call_site where) { device(id, where).make_current(where); });
}

hipbuf_status hipbuf_device_make_default(int id) {
  return status_of([&](call_site where) { device(id, where).make_default(where); });
}

hipbuf_status hipbuf_device_for_rank(int rank, int* id) {
  return give(id, [&](call_site where) { return device::for_rank({rank, where}).id(); });
}

hipbuf_status hipbuf_device_for_local_rank(int* id) {
  return give(id, [](call_site where) { return device::for_local_rank(where).id(); });
}

hipbuf_status hipbuf_device_describe(int id, hipbuf_device_info* info) {
  return give(info, [&](call_site where) {
    const device d(id, where);
    const memory_info memory = d.memory(where);
    const version capability = d.compute_capability(where), driver = driver_version(where),
                  runtime = runtime_version(where);
    const auto [warp, multiprocessors, threads, shared, block, grid] = d.limits(where);
    hipbuf_device_info result{{},
                              {},
                              memory.free,
                              memory.total,
                              {capability.major, capability.minor},
                              {driver.major, driver.minor},
                              {runtime.major, runtime.minor},
                              warp,
                              multiprocessors,
                              threads,
                              shared,
                              {block[0], block[1], block[2]},
                              {grid[0], grid[1], grid[2]}};
    d.name(where).copy(result.name, sizeof result.name - 1);
    d.architecture(where).copy(result.architecture, sizeof result.architecture - 1);
    return result;
  });
}

hipbuf_status hipbuf_device_openmp_number(int id, int* number) {
  return give(number, [&](call_site where) { return openmp_number(device(id, where).id(), where); });
}

hipbuf_status hipbuf_device_synchronize(int id) {
  return status_of([&](call_site where) { device(id, where).synchronize(where); });
}

hipbuf_status hipbuf_shutdown(void) {
  return status_of([](call_site) { shutdown(); });
}
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::c
