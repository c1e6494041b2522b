// The C++ side: a C interface that gives and takes DLPack tensors. Each function returns null or an error message.
#include <cstdint>
#include <hipbuf/hipbuf.hpp>
#include <hipbuf/interop/dlpack.hpp>
#include <memory>
#include <string>

__global__ void number(hipbuf::device_span<float> values) {
  for (std::size_t i : hipbuf::grid_stride(values.size())) values[i] = static_cast<float>(i);
}

__global__ void scale(hipbuf::device_view<float, 2> matrix, float factor) {
  for (std::size_t i : hipbuf::grid_stride(matrix.size())) matrix(i / matrix.extent(1), i % matrix.extent(1)) *= factor;
}

namespace {

template <class Action>
const char* message_of(Action action) noexcept {
  thread_local std::string message;
  try {
    action();
    return nullptr;
  } catch (const std::exception& e) {
    message = e.what();
    return message.c_str();
  }
}

}  // namespace

extern "C" {

/// Makes a matrix of the numbers from 0 in pool memory, and exports every `step`-th column of it.
const char* export_columns(std::int64_t rows, std::int64_t columns, std::int64_t step, DLManagedTensor** result) {
  return message_of([&] {
    const hipbuf::stream s;
    const auto buffer = std::make_shared<hipbuf::device_buffer<float>>(rows * columns, s);
    hipbuf::launch(number, hipbuf::cover_capped(buffer->size()), s, *buffer);
    const auto section = buffer->view(rows, columns).slice(hipbuf::whole, hipbuf::range{0, columns, step});
    *result = hipbuf::to_dlpack(section, buffer).release();
  });
}

/// Takes over a matrix and scales it in place, after the work that its producer has queued on `stream`.
const char* scale_matrix(DLManagedTensor* managed, float factor, hipStream_t stream) {
  const hipbuf::dlpack_tensor tensor(managed);
  return message_of([&] {
    const auto matrix = tensor.view<float, 2>();
    const hipbuf::stream_ref s(stream, tensor.device());
    hipbuf::launch(scale, hipbuf::cover_capped(matrix.size()), s, matrix, factor);
  });
}

/// The bytes of the current device's pool that are in use.
const char* pool_bytes(std::size_t* result) {
  return message_of([&] { *result = hipbuf::default_pool(hipbuf::device::current()).stats().used; });
}
}
