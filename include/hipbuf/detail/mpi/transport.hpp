// How messages travel: what HIPBUF_MPI asks for, and what this MPI says that it takes.
#pragma once

#include <mpi.h>
#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION >= 5
#include <mpi-ext.h>
#endif

#include <cctype>
#include <cstdint>
#include <hipbuf/detail/base/environment.hpp>
#include <hipbuf/detail/base/sizes.hpp>
#include <string>

namespace hipbuf::inline HIPBUF_RELEASE::detail::messaging {

enum class way : std::uint8_t { mapped, device, pinned };

inline constexpr const char* way_names[] = {"mapped", "device", "pinned"};

/// A trial would be no probe, since an MPI that takes none usually crashes. Open MPI 4 says only how it was built.
inline bool mpi_takes_device_memory() {
#if defined(CRAY_MPICH_VERSION) && !defined(HIPBUF_SIMULATOR)
  const char* const enabled = std::getenv("MPICH_GPU_SUPPORT_ENABLED");
  return enabled != nullptr && std::strcmp(enabled, "1") == 0;
#elif defined(MPIX_GPU_SUPPORT_HIP) && !defined(HIPBUF_SIMULATOR)
  int takes = 0;
  return MPIX_GPU_query_support(on_nvidia ? MPIX_GPU_SUPPORT_CUDA : MPIX_GPU_SUPPORT_HIP, &takes) == MPI_SUCCESS &&
         takes != 0;
#elif defined(OMPI_HAVE_MPI_EXT_CUDA) && OMPI_MAJOR_VERSION >= 5 && defined(__HIP_PLATFORM_NVIDIA__)
  return MPIX_Query_cuda_support() != 0;
#elif defined(OMPI_HAVE_MPI_EXT_ROCM) && !defined(HIPBUF_SIMULATOR) && !defined(__HIP_PLATFORM_NVIDIA__)
  return MPIX_Query_rocm_support() != 0;
#else
  return false;
#endif
}

struct transport_settings {
  /// Those that HIPBUF_MPI names.
  bool named[3] = {};
  /// MPI gets a message of pinned memory in chunks of this size.
  std::size_t chunk = 2 * mebibyte;

  [[nodiscard]] bool names(way w) const noexcept { return named[static_cast<int>(w)]; }
  [[nodiscard]] bool maps() const noexcept { return names(way::mapped) || !(names(way::device) || names(way::pinned)); }
  /// With no other way named, a failure to map is an error.
  [[nodiscard]] bool must_map() const noexcept {
    return names(way::mapped) && !names(way::device) && !names(way::pinned);
  }
  /// What one launch packs of a message, and the chunk of one in device memory.
  [[nodiscard]] std::size_t stage() const noexcept { return 16 * chunk; }

  friend bool operator==(const transport_settings&, const transport_settings&) = default;
};

inline transport_settings read_transport_settings(call_site where) {
  transport_settings settings;
  const char* const given = std::getenv("HIPBUF_MPI");
  std::string word;
  for (const char letter : std::string(given != nullptr ? given : "") + ",") {
    if (const auto code = static_cast<unsigned char>(letter); letter != ',' && std::isspace(code) == 0) {
      word += static_cast<char>(std::tolower(code));
      continue;
    }
    std::size_t w = 0;
    while (w < 3 && word != way_names[w]) ++w;
    if (w < 3) settings.named[w] = true;
    if ((w == 3 && !word.empty()) || (settings.names(way::device) && settings.names(way::pinned))) {
      fail<usage_error>(
          where, "HIPBUF_MPI is \"%s\", which is not mapped, device, pinned, mapped,device or mapped,pinned", given);
    }
    word.clear();
  }
  settings.chunk = number_from_environment("HIPBUF_MPI_CHUNK", where, true).value_or(settings.chunk);
  if (settings.chunk == 0 || settings.chunk > 64 * mebibyte)  // a stage must fit in MPI's int
    fail<usage_error>(where, "HIPBUF_MPI_CHUNK is %zu bytes, and must be from 1 to 64M", settings.chunk);
  return settings;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::messaging
