// Code objects, which here are the shared libraries that hiprtc.h makes.
#pragma once

#include <dlfcn.h>
#include <elf.h>
#include <unistd.h>

#include "launch.hpp"

#define HIP_LAUNCH_PARAM_BUFFER_POINTER (reinterpret_cast<void*>(1))
#define HIP_LAUNCH_PARAM_BUFFER_SIZE (reinterpret_cast<void*>(2))
#define HIP_LAUNCH_PARAM_END (reinterpret_cast<void*>(3))

namespace hipbuf::inline HIPBUF_RELEASE::sim::detail {

/// A pattern for mkstemp or mkdtemp.
inline std::string temporary_name() {
  const char* const folder = std::getenv("TMPDIR");
  return std::string(folder != nullptr && *folder != '\0' ? folder : "/tmp") + "/hipbuf-sim-XXXXXX";
}

/// HIP is given no size, so like AMD's runtime this trusts the ELF header, whose section table comes last.
inline std::shared_ptr<void> open_library(const void* image) {
  require(image != nullptr && std::strncmp(static_cast<const char*>(image), ELFMAG, SELFMAG) == 0,
          hipErrorInvalidImage);
  Elf64_Ehdr header{};
  std::memcpy(&header, image, sizeof header);
  const std::size_t size = header.e_shoff + std::size_t{header.e_shnum} * header.e_shentsize;

  std::string path = temporary_name();
  const int file = mkstemp(path.data());
  require(file >= 0, hipErrorOutOfMemory, "a code object cannot be written to the temporary folder");
  const bool written = write(file, image, size) == static_cast<ssize_t>(size);
  void* const library = close(file) == 0 && written ? dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL) : nullptr;
  (void)unlink(path.c_str());
  require(library != nullptr, hipErrorInvalidImage,
          "the code object is not the simulator's, or the temporary folder is full or forbids execution");
  return {library, [](void* handle) { (void)dlclose(handle); }};
}

inline const kernel_entry* kernels_of(const std::shared_ptr<void>& library) {
  const void* const table = dlsym(library.get(), "hipbuf_sim_kernels");
  require(table != nullptr, hipErrorInvalidImage, "the code object is not the simulator's");
  return static_cast<const kernel_entry*>(table);
}

/// The addresses of a kernel's arguments in the buffer that `extra` describes.
inline std::vector<void*> unpack_arguments(const kernel_entry& kernel, void** extra) {
  require(extra[0] == HIP_LAUNCH_PARAM_BUFFER_POINTER && extra[1] != nullptr &&
              extra[2] == HIP_LAUNCH_PARAM_BUFFER_SIZE && extra[3] != nullptr && extra[4] == HIP_LAUNCH_PARAM_END,
          hipErrorInvalidValue, "`extra` has the buffer, its size and HIP_LAUNCH_PARAM_END, in that order");
  std::vector<void*> addresses;
  std::size_t end = 0;
  for (std::size_t i = 0; kernel.parameter_sizes[i] != 0; ++i) {
    const std::size_t step = kernel.parameter_alignments[i];
    const std::size_t offset = (end + step - 1) / step * step;
    end = offset + kernel.parameter_sizes[i];
    require(end <= *static_cast<const std::size_t*>(extra[3]), hipErrorInvalidValue,
            "the buffer is too short for the kernel's parameters");
    addresses.push_back(static_cast<char*>(extra[1]) + offset);
  }
  return addresses;
}

/// A kernel with a copy of its arguments.
struct module_launch {
  module_launch(const kernel_entry* kernel, void** given) : entry(kernel) {
    for (const unsigned* size = entry->parameter_sizes; *size != 0; ++size, ++given) {
      require(given != nullptr && *given != nullptr, hipErrorInvalidValue, "an argument is missing");
      arguments.push_back(values.emplace_back(static_cast<char*>(*given), static_cast<char*>(*given) + *size).data());
    }
  }

  const kernel_entry* entry;
  std::vector<std::vector<char>> values;
  std::vector<void*> arguments;
};

namespace hip {

inline hipError_t hipModuleLoadData(hipModule_t* handle, const void* image) {
  return api(__func__, plain, [&](session& s) {
    s.lock.unlock();  // the loader has a lock too, under which another library's constructors may call HIP
    const auto library = open_library(image);
    kernels_of(library);
    s.lock.lock();
    s.m.modules.add(handle, {this_thread.device, library, {}});
  });
}

inline hipError_t hipModuleUnload(hipModule_t handle) {
  return api(__func__, releases | unsafe, [&](session& s) {
    const auto unloaded = s.m.modules.remove(handle);
    for (const auto& function : unloaded->functions) s.m.functions.remove(function.second);
    s.lock.unlock();
  });
}

inline hipError_t hipModuleGetFunction(hipFunction_t* result, hipModule_t handle, const char* name) {
  return api(__func__, plain, [&](session& s) {
    require(name != nullptr);
    const auto code = s.m.modules.at(handle);
    const kernel_entry* entry = kernels_of(code->library);
    while (entry->name != nullptr && std::strcmp(entry->name, name) != 0) ++entry;
    require(entry->name != nullptr, hipErrorNotFound);
    hipFunction_t& function = code->functions[entry];
    if (function == nullptr) s.m.functions.add(&function, {code->device, entry, code->library});
    out(result) = function;
  });
}

inline hipError_t hipModuleLaunchKernel(hipFunction_t handle, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                                        hipStream_t on, void** arguments, void** extra) {
  return api(__func__, plain, [&](session& s) {
    require(arguments == nullptr || extra == nullptr, hipErrorInvalidValue, "the arguments are given twice");
    const auto function = s.m.functions.at(handle);
    require(function->device == this_thread.device, hipErrorInvalidHandle, "the module is not on the current device");
    const launch_shape shape{{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes};
    const auto closure = std::make_shared<const module_launch>(
        function->entry, extra == nullptr ? arguments : unpack_arguments(*function->entry, extra).data());
    launch(s, shape, on, [shape, closure, library = function->library](hipError_t) {
      const auto loaded = library.lock();
      require(loaded != nullptr, hipErrorIllegalAddress, "a module was unloaded while its kernel was still queued");
      const auto body = [](const void* c, const kernel_thread* thread) {
        const auto& self = *static_cast<const module_launch*>(c);
        self.entry->run(self.arguments.data(), thread);
      };
      grid_runner(shape, body, closure.get()).run();
    });
  });
}

inline hipError_t hipFuncGetAttribute(int* value, hipFunction_attribute which, hipFunction_t handle) {
  return api(__func__, plain, [&](session& s) {
    (void)s.m.functions.at(handle);
    out(value) = which == HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? max_block_threads : 0;
  });
}

inline hipError_t hipModuleOccupancyMaxPotentialBlockSize(int* grid, int* block, hipFunction_t handle,
                                                          std::size_t shared_bytes, int block_limit) {
  return api(__func__, plain, [&](session& s) {
    (void)s.m.functions.at(handle);
    require(shared_bytes <= max_shared_bytes && block_limit >= 0);
    out(grid) = multiprocessors;
    out(block) = block_limit != 0 && block_limit < max_block_threads ? block_limit : max_block_threads;
  });
}

}  // namespace hip
}  // namespace hipbuf::inline HIPBUF_RELEASE::sim::detail
