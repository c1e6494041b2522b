// HIP's own syntax in a header: at namespace scope, in templates and in a macro.
#pragma once

#include <hip/hip_runtime.h>

extern __shared__ int shared_ints[];

template <class T>
__global__ void reverse(T* values) {
  extern __shared__ __attribute__((aligned(8))) unsigned char bytes[];
  T* const staged = reinterpret_cast<T*>(bytes);
  staged[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
}

template <class T>
void reverse_on_device(T* values, unsigned count) {
  reverse<<<1, count, count * sizeof(T)>>>(values);
}

#define LAUNCH_ONE(kernel, ...) kernel<<<1, 1>>>(__VA_ARGS__)
