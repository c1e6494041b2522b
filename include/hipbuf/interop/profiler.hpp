/// @file
/// Named ranges on a profiler's timeline: NVTX on NVIDIA, and roctx on AMD. For that the program links
/// `rocprofiler-sdk-roctx`, which `rocprofv3` reads, or on older releases `roctx64`.
#pragma once

#include <hipbuf/detail/base/platform.hpp>
#include <string>

// This difference is not in platform.hpp, which would make everyone need these headers.
#if defined(__HIP_PLATFORM_NVIDIA__)
#include <nvtx3/nvToolsExt.h>
#define HIPBUF_DETAIL_PROFILER(call) nvtx##call
#elif !defined(HIPBUF_SIMULATOR) && __has_include(<rocprofiler-sdk-roctx/roctx.h>)
#include <rocprofiler-sdk-roctx/roctx.h>
#define HIPBUF_DETAIL_PROFILER(call) roctx##call
#else
#include <roctracer/roctx.h>
#define HIPBUF_DETAIL_PROFILER(call) roctx##call
#endif

namespace hipbuf::inline HIPBUF_RELEASE {

/// Names the calling thread's time from here to the end of the scope. Profilers attribute to the range all the work
/// that is queued during it. Ranges nest.
class [[nodiscard]] profiler_range {
 public:
  /// Opens the range.
  explicit profiler_range(const std::string& name) noexcept { HIPBUF_DETAIL_PROFILER(RangePushA)(name.c_str()); }
  /// A range belongs to its scope.
  profiler_range(const profiler_range&) = delete;
  /// A range belongs to its scope.
  profiler_range& operator=(const profiler_range&) = delete;
  /// Closes the range.
  ~profiler_range() { HIPBUF_DETAIL_PROFILER(RangePop)(); }
};

/// Names this moment on the calling thread.
inline void profiler_mark(const std::string& name) noexcept { HIPBUF_DETAIL_PROFILER(MarkA)(name.c_str()); }

}  // namespace hipbuf::inline HIPBUF_RELEASE

#undef HIPBUF_DETAIL_PROFILER
