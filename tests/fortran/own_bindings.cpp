// What own_bindings_test.f90 calls: a binding as the manual has a user write it.
#include <hipbuf/hipbuf.hpp>
#include <hipbuf/interop/fortran.hpp>

/// Copies a real(c_double) array of rank 3 or less by way of the device. Gives 1 if an array is refused.
extern "C" int through_device(const CFI_cdesc_t* from, const CFI_cdesc_t* to) try {
  const auto source = hipbuf::from_fortran<hipbuf::host_view<const double, 3>>(*from);
  hipbuf::device_buffer<double> memory(source.size());
  const auto packed = hipbuf::view(memory, source.extent(0), source.extent(1), source.extent(2));
  hipbuf::copy(source, packed);
  hipbuf::copy(packed, hipbuf::from_fortran<hipbuf::host_view<double, 3>>(*to));
  return 0;
} catch (const hipbuf::error&) {
  return 1;
}
