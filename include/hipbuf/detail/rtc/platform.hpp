// Every difference between the run-time compilers of AMD, NVIDIA and the simulator.
#pragma once

#include <hipbuf/error.hpp>

// This needs the platform to have been chosen.
#include <hip/hiprtc.h>

#include <string>
#include <string_view>
#include <vector>

namespace hipbuf::detail::rtc {

/// NVRTC looks for headers in the folder of this name, where the cache would not see them, so it is in none.
/// AMD makes a temporary file of it.
inline constexpr const char* program_name = on_nvidia ? "/dev/null/program" : "program";

/// Whether the compiler also takes include folders from CPATH and CPLUS_INCLUDE_PATH.
inline constexpr bool reads_include_variables = !on_nvidia;

/// Whether the compiler rejects a header file that starts with a byte-order mark.
inline constexpr bool rejects_byte_order_mark = on_nvidia;

/// Comes before all other source.
inline constexpr const char* platform_prelude =
#if defined(HIPBUF_SIMULATOR)
    "#ifndef HIPBUF_CHECK_INDICES\n#define HIPBUF_CHECK_INDICES\n#endif\n"
#endif
    "#ifndef HIP_DYNAMIC_SHARED\n"
    "#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];\n"
    "#endif\n";

inline bool chooses_architecture(std::string_view flag) noexcept {
  return flag.starts_with("--offload-arch") || flag.starts_with("--gpu-architecture") || flag.starts_with("-arch");
}

inline std::string architecture_flag(const std::string& architecture) {
  return (on_nvidia ? "--gpu-architecture=" : "--offload-arch=") + architecture;
}

/// With this NVRTC, like clang, lets kernels call constexpr functions that are not marked __device__.
inline std::vector<std::string> platform_flags() {
  if (on_nvidia) return {"--device-as-default-execution-space"};
  return {};
}

// On NVIDIA hiprtcGetCode gives PTX, which the driver would compile again at each load.
inline hiprtcResult machine_code_size(hiprtcProgram program, std::size_t* size) {
#if defined(__HIP_PLATFORM_NVIDIA__)
  return nvrtcResultTohiprtcResult(nvrtcGetCUBINSize(program, size));
#else
  return hiprtcGetCodeSize(program, size);
#endif
}

inline hiprtcResult machine_code(hiprtcProgram program, char* code) {
#if defined(__HIP_PLATFORM_NVIDIA__)
  return nvrtcResultTohiprtcResult(nvrtcGetCUBIN(program, code));
#else
  return hiprtcGetCode(program, code);
#endif
}

/// Differs between compilers that might give other code for the same source.
inline std::string compiler_version(call_site where) {
#if defined(HIPBUF_SIMULATOR)
  (void)where;
  static const auto* const identity = new std::string(sim::detail::compiler_identity());
  return *identity;
#else
  int major = 0;
  int minor = 0;
  (void)hiprtcVersion(&major, &minor);  // fails only for null
  // AMD's answer is 9.0 in every release, but its runtime's version goes down to the build.
  int runtime = 0;
  check_call(hipRuntimeGetVersion(&runtime), "hipRuntimeGetVersion", where);
  return format("%s %d.%d %d", platform_name, major, minor, runtime);
#endif
}

/// NVIDIA's module calls go to its driver, which has no context on a thread that has not yet used its runtime.
/// Binding one before each launch would cost more than the rest of the launch's checks, so it is done on demand.
inline bool needs_driver_bound(hipError_t status) noexcept {
  return on_nvidia && (status == hipErrorInvalidContext || status == hipErrorInvalidHandle);
}

}  // namespace hipbuf::detail::rtc
