/// @file
/// Source that is compiled at run time, or a prebuilt code object.
#pragma once

#include <hipbuf/detail/rtc/api.hpp>
#include <hipbuf/rtc/compiled_kernel.hpp>
#include <hipbuf/rtc/program_options.hpp>

namespace hipbuf::inline HIPBUF_RELEASE {

/// A set of kernels that serves every device. Nothing is compiled until a kernel is asked for.
/// Copies are cheap and share the kernels, and threads may share one.
///
/// A kernel may be `static`, `extern "C"` or in any namespace. A template needs its brackets even if every argument has
/// a default. If its name also stands for another function, choose with a cast: `static_cast<void (*)(float*)>(scale)`.
/// NVRTC rejects `noexcept` on a kernel, and finds a header in memory only by its exact name. ROCm 5.2 finds no kernel
/// that is overloaded or in an unnamed namespace, and a template only if its arguments are plain values and types.
/// ROCm 6.4 has no `assert`, and can crash once `exit` has begun, so get the kernels that a global's destructor
/// launches before then.
///
/// A module is unloaded, with a wait for the device, when its program and its kernels are gone. `shutdown` unloads all
/// of them, which resets their variables.
class program {
 public:
  /// The source in `text`, which can use `device_span`, `device_view` and `grid_stride` with no `#include`.
  /// @throws usage_error if the text holds a NUL, or an option is malformed.
  [[nodiscard]] static program from_source(std::string_view text, program_options options = {},
                                           call_site where = call_site::here()) {
    return program(detail::rtc::program_from_source(text, std::move(options), where));
  }

  /// The same for the source in a file, which is read now. Headers are first looked for beside it.
  /// @throws usage_error if it cannot be read.
  [[nodiscard]] static program from_file(const std::filesystem::path& path, program_options options = {},
                                         call_site where = call_site::here()) {
    const std::string text = detail::rtc::read_or_refuse(path, "source file", where);
    if (options.name.empty()) options.name = path.string();
    options.include_folders.insert(options.include_folders.begin(), path.parent_path());
    return from_source(text, std::move(options), where);
  }

  /// A prebuilt code object, such as `hipcc --genco` or `nvcc -cubin` writes.
  /// @throws usage_error if it cannot be read, or is empty or cut short.
  [[nodiscard]] static program from_code_object(const std::filesystem::path& path,
                                                call_site where = call_site::here()) {
    return program(
        detail::rtc::program_from_code(path.string(), detail::rtc::read_or_refuse(path, "code object", where), where));
  }

  /// The same for one in memory, which is copied.
  [[nodiscard]] static program from_code_object(std::span<const std::byte> code, call_site where = call_site::here()) {
    std::string bytes(reinterpret_cast<const char*>(code.data()), code.size());
    return program(detail::rtc::program_from_code("code object", std::move(bytes), where));
  }

  /// The kernel with that name or C++ name expression, such as `gemm<23, 5, 13>`; of a prebuilt object, with that
  /// symbol. It is compiled now for the architecture of `d`, unless a cache has it, and for others on first use.
  /// @throws compile_error if the source is rejected, usage_error if there is no such kernel or the program was
  /// moved from, and hip_error if a prebuilt object does not suit the device.
  [[nodiscard]] compiled_kernel kernel(std::string_view name, device d = device::current(),
                                       call_site where = call_site::here()) const {
    return find(name, std::nullopt, d, where);
  }

  /// The same with the kernel's type: `kernel<void(float*, int)>("scale")`. A prebuilt object does not tell its
  /// kernels' parameters, so only this lets `launch` check the arguments.
  /// @throws usage_error if a kernel that is compiled from source has another type.
  template <class Function>
  [[nodiscard]] compiled_kernel kernel(std::string_view name, device d = device::current(),
                                       call_site where = call_site::here()) const {
    return find(name, detail::rtc::declared_signature<Function>::get(), d, where);
  }

 private:
  using state = detail::rtc::program_state;

  explicit program(std::shared_ptr<state> shared) noexcept : state_(std::move(shared)) {}

  [[nodiscard]] compiled_kernel find(std::string_view name, const std::optional<detail::rtc::signature>& declared,
                                     device d, call_site where) const {
    if (state_ == nullptr) detail::fail<usage_error>(where, "the program is empty: it was moved from");
    detail::rtc::kernel_place found = detail::rtc::find_kernel(*state_, name, declared, d.id(), where);
    return {detail::from_parts{}, std::move(found.code), found.index};
  }

  std::shared_ptr<state> state_;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE
