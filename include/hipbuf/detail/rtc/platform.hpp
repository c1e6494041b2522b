// Every difference between the run-time compilers of AMD, NVIDIA and the simulator.
#pragma once

#include <hipbuf/detail/base/failure.hpp>

// This needs the platform to have been chosen.
#include <hip/hiprtc.h>

#include <hipbuf/detail/rtc/flags.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail::rtc {

/// NVRTC looks for headers in the folder of this name, where the cache would not see them, so it is in none.
/// AMD makes a temporary file of it.
inline constexpr const char* program_name = on_nvidia ? "/dev/null/program" : "program";

// The environment variables that change the code: those that hold more flags, those that hold more include folders,
// the rest, and those whose last value the compiler keeps once they are unset.
#if defined(HIPBUF_SIMULATOR)
inline constexpr std::string_view flag_variables = "HIPRTC_COMPILE_OPTIONS_APPEND CCC_OVERRIDE_OPTIONS";
inline constexpr std::string_view folder_variables = "CPATH CPLUS_INCLUDE_PATH";
inline constexpr std::string_view other_variables =
    "GPU_ENABLE_WGP_MODE GCC_EXEC_PREFIX COMPILER_PATH LIBRARY_PATH CLANG_NO_DEFAULT_CONFIG";
inline constexpr std::string_view remembered_variables;
#elif defined(__HIP_PLATFORM_NVIDIA__)
inline constexpr std::string_view flag_variables = "NVRTC_APPEND_FLAGS";
inline constexpr std::string_view folder_variables;
inline constexpr std::string_view other_variables = "NV_NVVM_VERSION";
inline constexpr std::string_view remembered_variables;
#else
inline constexpr std::string_view flag_variables =
    "HIPRTC_COMPILE_OPTIONS_APPEND HIPRTC_LINK_OPTIONS_APPEND AMD_COMGR_DRIVER_OPTIONS_APPEND";
inline constexpr std::string_view folder_variables = "CPATH CPLUS_INCLUDE_PATH";
inline constexpr std::string_view other_variables =
    "GPU_ENABLE_WGP_MODE GPU_ENABLE_WAVE32_MODE ROCM_PATH HIP_PATH LLVM_PATH HIP_DEVICE_LIB_PATH COMPILER_PATH "
    "CLANG_NO_DEFAULT_CONFIG";
inline constexpr std::string_view remembered_variables =
    "HIPRTC_COMPILE_OPTIONS_APPEND HIPRTC_LINK_OPTIONS_APPEND GPU_ENABLE_WGP_MODE GPU_ENABLE_WAVE32_MODE";
#endif

/// The one of the compiler's system folders that users install to. Empty if it has no system folders.
inline constexpr std::string_view local_header_folder = on_nvidia ? "" : "/usr/local/include";

/// The simulator's includes <math.h>.
inline constexpr bool prelude_uses_system_headers = std::string_view(platform_name) == "simulator";

/// Whether the compiler takes the name of an in-memory header for a path from the working folder, and looks there
/// for what that header includes.
inline constexpr bool looks_beside_memory_headers = on_nvidia;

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

inline std::string architecture_flag(const std::string& architecture) {
  return (on_nvidia ? "--gpu-architecture=" : "--offload-arch=") + architecture;
}

/// With these NVRTC, like clang, lets kernels call constexpr functions that are not marked __device__, and has
/// __int128.
inline std::vector<std::string> platform_flags(std::span<const flag> given) {
  std::vector<std::string> flags;
  if (on_nvidia && !has_flag(given, "-default-device --device-as-default-execution-space")) {
    flags.emplace_back("--device-as-default-execution-space");
  }
  if (on_nvidia && !has_flag(given, "-device-int128 --device-int128")) flags.emplace_back("--device-int128");
  return flags;
}

/// A name expression for the kernel that the constant `pointer` was set to, from the expression `kernel`.
/// AMD pastes it after an & and into a string, so there it can hold no cast and no character literal.
inline std::string indirect_name_expression(const std::string& pointer, const std::string& kernel) {
  if (std::string_view(platform_name) == "amd") return '*' + pointer;
  return "static_cast<decltype(+" + pointer + ")>(" + kernel + ')';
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
  return sim::detail::compiler_identity();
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

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::rtc
