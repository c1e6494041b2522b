// A program with a kernel for each way to declare one. Each sets `*out` to 7, given the arguments in its comment.
#pragma once

#include <hipbuf/rtc.hpp>
#include <string>
#include <vector>

namespace rtc_testing {

/// ROCm 5 finds fewer kernels by name.
#if !defined(HIPBUF_SIMULATOR) && defined(__HIP_PLATFORM_AMD__) && HIP_VERSION_MAJOR < 6
inline constexpr bool on_rocm_5 = true;
#else
inline constexpr bool on_rocm_5 = false;
#endif

inline constexpr const char* declarations = R"(
#ifdef __CUDACC_RTC__  // NVRTC refuses it
#define NOEXCEPT
#else
#define NOEXCEPT noexcept
#endif
struct opaque;
struct pair { int a, b; };
enum plain { three = 3 };
enum class wide : unsigned long long {};

__global__ void never_throws(int* out) NOEXCEPT { *out = 7; }
static __global__ void internal(int* out) { *out = 7; }
extern "C" __global__ void __launch_bounds__(64, 1) bounded(int out[1]) { *out = 7; }
namespace { __global__ void unnamed(int* out) { *out = 7; } }
namespace outer { inline namespace v1 { __global__ void nested(volatile int* const __restrict__ out) { *out = 7; } } }
template <class T = int, int A = 3, int B = 4> __global__ void defaults(T* out) { *out = A + B; }
__global__ void nothing() {}
// 3, 4
template <class... T> __global__ void variadic(int* out, T... v) { const int n[] = {int(v)...}; *out = n[0] + n[1]; }
// 3, 1, true, 1, 1
__global__ void scalars(int* out, plain a, const wide b, bool c, wchar_t d, char16_t e) { *out = a + int(b) + c + d + e; }
// 3 << 64, {2, 2}
__global__ void large(int* out, __int128 a, pair b) { *out = int(a >> 64) + b.a + b.b; }
// null for each
__global__ void pointers(int* out, const int* __restrict__ const* __restrict__ a, void (*b)(int), const float (*c)[4],
                         const volatile opaque* d, decltype(nullptr)) { *out = a || b || c || d ? 0 : 7; }
__global__ void reference(int& out) { out = 7; }

#define used 1
#define device 2
#define visibility 3
#define detail 4
#define hipbuf 5
#define type 6
)";

/// Those that take `out` alone.
inline std::vector<std::string> simple_kernels() {
  return {
      "never_throws", "internal", "bounded", "unnamed", "::outer::nested", "defaults<>", "defaults<int, (2 > 1), 6>",
      "reference"};
}

inline std::vector<std::string> declared_kernels() {
  std::vector<std::string> all = simple_kernels();
  all.insert(all.end(), {"nothing", "variadic<char, long>", "scalars", "large", "pointers"});
  return all;
}

/// Kernels that a compiler does not find by their plain names.
inline constexpr const char* awkward_declarations = R"(
__device__ int helped() { return 7; }
__global__ void helped(int* out) { *out = helped(); }
__global__ void twice(int* out) { *out = 7; }
__global__ void twice(float* out) { *out = 0; }
template <char C> __global__ void letter(int* out) { *out = C - 27; }
)";

inline std::vector<std::string> awkward_kernels() {
  return {"helped", "static_cast<void (*)(int*)>(twice)", R"(letter<'"'>)"};
}

}  // namespace rtc_testing
