// Launches and extern __shared__ arrays in the forms that programs have them. It fails by its exit status.
#include "hip_syntax.hpp"

#include <cstdio>
#include <cstring>

struct pair {
  int a, b;
};

/// Converts to a pointer, and cannot be copied.
struct owner {
  explicit owner(int* p) : pointer(p) {}
  owner(const owner&) = delete;
  operator int*() const { return pointer; }
  int* pointer;
};

__global__ void nothing() {}
__global__ void store(int* out, int value) { *out = value; }
__global__ void count(int* out) { atomicAdd(out, 1); }
__global__ void is_null(int* out, const int* pointer) { *out = pointer == nullptr ? 1 : 2; }
__global__ void add(int* out, pair p) { *out = p.a + p.b; }
__global__ void with_default(int* out, int value = 17) { *out = value; }
__global__ void overloaded(int* out, int) { *out = 1; }
__global__ void overloaded(int* out, double) { *out = 2; }

template <int N, class T = char>
__global__ void size_of(int* out, T) {
  *out = N + static_cast<int>(sizeof(T));
}

namespace inner {
template <class T, bool Flag>
__global__ void flag(int* out) {
  *out = Flag ? 5 : 6;
}
}  // namespace inner

template <class T>
struct box {};

template <class T>
constexpr unsigned two = 2;

template <class T>
unsigned three() {
  return 3;
}

template <class T>
int operator<<(box<T>, int shift) {
  return 1 << shift;
}

__global__ void through_aliases(int* out) {
  __shared__ int fixed[2];
  __shared__ extern int rows[][2];
  extern volatile __shared__ int first[], second[];
  fixed[threadIdx.x] = 100;
  shared_ints[2 + threadIdx.x] = static_cast<int>(threadIdx.x) + 7;
  __syncthreads();
  if (threadIdx.x == 0) *out = fixed[1] + rows[1][1] + first[2] + second[3];
}

int* out = nullptr;
int failures = 0;

void expect(int wanted, int line) {
  int found = -1;
  const bool ran = hipGetLastError() == hipSuccess && hipMemcpy(&found, out, sizeof found, hipMemcpyDeviceToHost) == hipSuccess;
  if (ran && found == wanted && hipMemset(out, 0, sizeof found) == hipSuccess) return;
  std::printf("line %d: %d is not %d\n", line, found, wanted);
  ++failures;
}
#define EXPECT(wanted) expect(wanted, __LINE__)

void kernel_names() {
  nothing<<<1, 1>>>();
  ::inner::flag<box<box<int>>, (2 > 1)><<<1, 1>>>(out);
  EXPECT(5);
  size_of<10><<<1, 1>>>(out, 1.0);
  EXPECT(18);
  overloaded<<<1, 1>>>(out, 1);
  EXPECT(1);
  overloaded<<<1, 1>>>(out, 1.0F);
  EXPECT(2);
  LAUNCH_ONE(store, out, 3);
  EXPECT(3);
  LAUNCH_ONE(HIP_KERNEL_NAME(size_of<1, short>), out, 1);
  EXPECT(3);

  struct {
    void (*kernels[2])(int*, int);
  } table{{nullptr, store}}, *at = &table;
  at->kernels[1]<<<1, 1>>>(out, 4);
  table.kernels[1] = nullptr;  // the launch has its kernel already
  EXPECT(4);
}

void statements(bool yes) {
  void (*const pointer)(int*) = count;
  if (yes) count<<<1, 1>>>(out);
  if (yes) (*pointer)<<<1, 2>>>(out);
  if (!yes) return;
  else ::count<<<1, 4>>>(out);
  for (int i = 0; i < 2; ++i) ::count<<<1, 4>>>(out), count<<<1, 8>>>(out);
  EXPECT(31);
  return nothing<<<1, 1>>>();
}

void configurations() {
  count<<<dim3{2, 3}, dim3(1, 2, 2), 0, hipStreamDefault>>>(out);
  EXPECT(24);
  count<<<8 >> 1, (two<int>)>>>(out);
  EXPECT(8);
  count<<<three<box<box<int>>>(), sizeof(">>>(;")>>>(out);
  EXPECT(18);
#ifndef __NVCC__  // which itself puts a launch on one line
  const int line = __builtin_LINE();
  store  // a comment with <<< in it, long enough for the preprocessor to mark the next line
      //
      //
      //
      //
      //
      //
      //
      //
      <<<1 /* >>> */,
         1>>>
      (out, __builtin_LINE() - line);
  EXPECT(12);
#endif

  count<<<1, 4096>>>(out);
  if (hipGetLastError() == hipSuccess) expect(-1, __LINE__);
  EXPECT(0);
}

void arguments() {
  is_null<<<1, 1>>>(out, 0);
  EXPECT(1);
  add<<<1, 1>>>(out, {3, 4});
  EXPECT(7);
  with_default<<<1, 1>>>(out);
  EXPECT(17);
  int next = 5;
  count<<<1, next++>>>(owner(out));
  EXPECT(5);
  store<<<1, 1>>>(out, next++);
  next *= 2;
  EXPECT(next / 2 - 1);
}

void shared_memory() {
  const int values[] = {1, 2, 3, 4};
  if (hipMemcpy(out, values, sizeof values, hipMemcpyHostToDevice) != hipSuccess) ++failures;
  reverse_on_device(out, 4);
  EXPECT(4);
  through_aliases<<<1, 2, 4 * sizeof(int)>>>(out);
  EXPECT(123);
}

void text_that_is_left_alone() {
  const char quote = '"', *const plain = "k<<<1, 1>>>(); \" extern __shared__ int a[];";
  const char* const raw = R"x(")
k<<<1, 1>>>();
extern __shared__ int a[];)x";
  const std::size_t lengths = std::strlen(plain) + std::strlen(raw);
  store<<<1'0 / 10, quote == '"'>>>(out, static_cast<int>(lengths));
  EXPECT(43 + 44);
#ifdef HIPBUF_SIMULATOR  // it is C++, though not to a device compiler
  if (operator<<<int>(box<int>(), 7) != 128) ++failures;
#endif
#if 0
  nothing<<<never closed
#endif
}

int main() {
  if (hipMalloc(&out, 4 * sizeof(int)) != hipSuccess || hipMemset(out, 0, sizeof(int)) != hipSuccess) return 1;
  kernel_names();
  statements(true);
  configurations();
  arguments();
  shared_memory();
  text_that_is_left_alone();
  return hipFree(out) == hipSuccess && failures == 0 ? 0 : 1;
}
