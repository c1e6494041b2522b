/// @file
/// Launching the kernels of a program.
#pragma once

#include <array>
#include <hipbuf/detail/rtc/api.hpp>
#include <hipbuf/rtc/argument_list.hpp>
#include <hipbuf/rtc/compiled_kernel.hpp>
#include <hipbuf/stream.hpp>
#include <hipbuf/view.hpp>

namespace hipbuf::inline HIPBUF_RELEASE {

namespace detail::rtc {

/// `Originals` are the types that the values were kept from.
template <class... Originals, class... Kept>
void launch_kept(const compiled_kernel& kernel, const launch_config& config, const located_stream& s,
                 const Kept&... kept) {
  launch_kernel_of(kernel, config, s, std::array<argument, sizeof...(Kept)>{describe<Originals>(kept)...});
}

}  // namespace detail::rtc

/// Queues a program's kernel on a stream, as `launch` does an ordinary one. The first launch on a device loads it.
///
/// Each argument is checked against the kernel's parameter. An owner, span or view may go to a span, a view or a
/// pointer, and an integer to any integer that it fits; nothing else is converted.
/// @throws usage_error if the arguments do not match in number, kind, size, element type or constness.
/// @throws compile_error if the source is rejected for this device's architecture.
/// @throws bounds_error, hazard_error and hip_error as for an ordinary kernel.
template <class... Arguments>
  requires(!(std::is_same_v<std::remove_cvref_t<Arguments>, argument_list> || ...))
void launch(const compiled_kernel& kernel, const launch_config& config, const detail::located_stream& s,
            Arguments&&... arguments) {
  detail::rtc::launch_kept<Arguments...>(kernel, config, s, detail::rtc::keep(std::forward<Arguments>(arguments))...);
}

/// The same with the arguments in a list, which may be changed as soon as this returns.
/// @throws usage_error also if an index was never set.
inline void launch(const compiled_kernel& kernel, const launch_config& config, const detail::located_stream& s,
                   const argument_list& arguments) {
  launch_kernel_of(kernel, config, s, arguments_of(arguments));
}

}  // namespace hipbuf::inline HIPBUF_RELEASE
