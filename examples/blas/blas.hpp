// A matrix product on hipbuf's views and streams, by hipBLAS on AMD and cuBLAS on NVIDIA.
#pragma once

#include <concepts>
#include <hipbuf/hipbuf.hpp>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

#ifdef __HIP_PLATFORM_NVIDIA__
#include <cublas_v2.h>
#define BLAS(name) cublas##name
#define BLAS_CONSTANT(name) CUBLAS_##name
#else
#include <hipblas/hipblas.h>
#define BLAS(name) hipblas##name
#define BLAS_CONSTANT(name) HIPBLAS_##name
#endif

/// A BLAS handle that works on one stream, which must outlive it.
class blas {
 public:
  explicit blas(hipbuf::stream_ref s) : stream_(s) {
    const hipbuf::device_guard guard(s.device());
    BLAS(Handle_t) handle{};
    check(BLAS(Create)(&handle), "creating a BLAS handle");
    handle_.reset(handle);
    check(BLAS(SetStream)(handle, s.native()), "setting the BLAS stream");
  }

  /// Queues c = a b. Each matrix may be a section of a larger one; `c` is column-major, and `a` and `b` are either.
  /// BLAS sees only pointers, so a pooled buffer of another stream needs `used_on` to be kept for it.
  void multiply_async(hipbuf::device_view<const double, 2> a, hipbuf::device_view<const double, 2> b,
                      hipbuf::device_view<double, 2> c) const {
    if (a.extent(0) != c.extent(0) || b.extent(1) != c.extent(1) || a.extent(1) != b.extent(0)) {
      throw std::invalid_argument("the shapes of the matrices do not make a product");
    }
    if (c.empty()) return;
    if (!is_column_major(c)) throw std::invalid_argument("the product must be column-major");
    const operand left = describe(a), right = describe(b);
    const double one = 1, zero = 0;
    const hipbuf::device_guard guard(stream_.device());
    check(BLAS(Dgemm)(handle_.get(), left.operation, right.operation, narrow(c.extent(0)), narrow(c.extent(1)),
                      narrow(a.extent(1)), &one, a.data(), left.leading, b.data(), right.leading, &zero, c.data(),
                      describe(c).leading),
          "dgemm");
  }

 private:
  using matrix = hipbuf::device_view<const double, 2>;

  struct operand {
    BLAS(Operation_t) operation;
    int leading;
  };

  struct destroy {
    void operator()(BLAS(Handle_t) handle) const noexcept { BLAS(Destroy)(handle); }
  };

  static bool is_column_major(matrix m) { return m.stride(0) == 1 && std::cmp_greater_equal(m.stride(1), m.extent(0)); }

  // To BLAS, a row-major matrix is the transpose of a column-major one.
  static operand describe(matrix m) {
    if (is_column_major(m)) return {BLAS_CONSTANT(OP_N), narrow(m.stride(1))};
    if (is_column_major(m.permute(1, 0))) return {BLAS_CONSTANT(OP_T), narrow(m.stride(0))};
    throw std::invalid_argument("BLAS needs a matrix whose rows or columns are contiguous");
  }

  static int narrow(std::integral auto n) {
    if (!std::in_range<int>(n)) throw std::out_of_range(std::to_string(n) + " is too large for BLAS's 32-bit sizes");
    return static_cast<int>(n);
  }

  static void check(BLAS(Status_t) status, const std::string& what) {
    if (status != BLAS_CONSTANT(STATUS_SUCCESS)) {
      throw std::runtime_error(what + " failed with BLAS status " + std::to_string(status));
    }
  }

  hipbuf::stream_ref stream_;
  std::unique_ptr<std::remove_pointer_t<BLAS(Handle_t)>, destroy> handle_;
};
