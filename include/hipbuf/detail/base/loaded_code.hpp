// Keeps a plug-in's code in memory for as long as state that outlives the plug-in may point into it.
#pragma once

#include <dlfcn.h>
#include <hipbuf/detail/base/release.hpp>

// Each program or shared library has its own, and calls its own.
#define HIPBUF_DETAIL_PER_LIBRARY __attribute__((visibility("hidden")))

namespace hipbuf::inline HIPBUF_RELEASE::detail {

// Before glibc 2.34 these are in libdl. A process that lacks it has no plug-ins, so nothing need link it.
static int find_library(const void*, Dl_info*) noexcept __attribute__((weakref("dladdr")));
static void* open_library(const char*, int) noexcept __attribute__((weakref("dlopen")));

/// Has `dlclose` leave this library mapped.
[[gnu::noinline]] HIPBUF_DETAIL_PER_LIBRARY inline void stay_loaded() noexcept {
  static const bool done = [] {
    Dl_info self{};
    if (&open_library == nullptr || find_library(&done, &self) == 0) return true;
    (void)open_library(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);  // the program itself is not found
    return true;
  }();
}

/// Does that if `state` belongs to the program or to another library.
[[gnu::cold]] HIPBUF_DETAIL_PER_LIBRARY inline bool stay_loaded_if_shared(const void* state) noexcept {
  static const char here = 0;
  Dl_info self{};
  Dl_info owner{};
  if (&find_library == nullptr || find_library(&here, &self) == 0 || find_library(state, &owner) == 0) return false;
  if (self.dli_fbase != owner.dli_fbase) stay_loaded();
  return true;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
