// Copies and fills, linear and pitched.
#pragma once

#include "memory.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::sim::detail {

/// One end of a copy, or the target of a fill: rows at ascending addresses.
struct region {
  region(session& s, const void* start, hipExtent size, std::size_t row_pitch = 0, std::size_t rows_per_slice = 0)
      : begin(static_cast<char*>(const_cast<void*>(start))),
        extent(size),
        pitch(row_pitch),
        slice_pitch(row_pitch * rows_per_slice),
        holder(find_allocation(s, start)) {
    require(start != nullptr, hipErrorInvalidValue, "a pointer is null");
    if (holder == nullptr) return;
    require(!holder->retiring, hipErrorInvalidValue, "the memory has been freed");
    const bool linear = rows() == 1 && holder->type == allocation::kind::mapped;  // only that may span mappings
    if (linear && mapped_bytes(s, start, extent.width) >= extent.width) return;
    require(span() <= holder->size - (number(begin) - number(holder->begin)), hipErrorInvalidValue,
            "the range runs past the end of its allocation");
  }

  [[nodiscard]] std::size_t rows() const noexcept { return extent.height * extent.depth; }
  [[nodiscard]] char* row(std::size_t i) const noexcept {
    return begin + i / extent.height * slice_pitch + i % extent.height * pitch;
  }
  [[nodiscard]] __uint128_t span() const noexcept {
    return __uint128_t{extent.depth - 1} * slice_pitch + __uint128_t{extent.height - 1} * pitch + extent.width;
  }
  [[nodiscard]] bool pageable() const noexcept { return holder == nullptr; }
  [[nodiscard]] bool on_device() const noexcept { return holder != nullptr && holder->on_device(); }
  [[nodiscard]] bool on_host() const noexcept { return holder == nullptr || holder->on_host(); }

  void require_live() const {
    require(holder == nullptr || !holder->freed, hipErrorIllegalAddress,
            "memory was freed or unpinned while a copy or fill that uses it was still queued");
  }

  char* begin;
  hipExtent extent;
  std::size_t pitch, slice_pitch;
  std::shared_ptr<allocation> holder;
};

/// Interleaved rows do not overlap.
inline bool overlap(const region& a, const region& b) {
  if (number(a.begin) + a.span() <= number(b.begin) || number(b.begin) + b.span() <= number(a.begin)) return false;
  for (std::size_t i = 0, j = 0; i != a.rows() && j != b.rows();) {
    if (number(a.row(i)) + a.extent.width <= number(b.row(j))) {
      ++i;
    } else if (number(b.row(j)) + b.extent.width <= number(a.row(i))) {
      ++j;
    } else {
      return true;
    }
  }
  return false;
}

inline void require_pitch(std::size_t pitch, std::size_t width) {
  require(pitch != 0 && width <= pitch, hipErrorInvalidPitchValue, "a pitch is 0 or less than the width");
  require(pitch < max_pitch, hipErrorInvalidPitchValue, "a pitch is 2^31-1 or more");
}

inline bool is_empty(hipExtent extent) noexcept { return extent.width == 0 || extent.height == 0 || extent.depth == 0; }

/// How a copy or fill was asked for: on a stream, or by the call that has none.
struct issue {
  hipStream_t on = nullptr;
  bool asynchronous = false;
};

/// The stream for work on these regions. AMD may reroute work that is given to another device's stream.
inline std::shared_ptr<stream> stream_for(session& s, issue how, const region& a, const region& b) {
  auto q = resolve(s, how.on);
  const auto is_local = [&](const region& r) { return r.on_device() && r.holder->device == q->device; };
  if ((!a.on_device() && !b.on_device()) || is_local(a) || is_local(b)) return q;
  require(!how.asynchronous, hipErrorInvalidValue, "the stream is on another device than the memory");
  return s.m.device((a.on_device() ? a : b).holder->device).null_stream;
}

inline void require_direction(const region& r, bool said_device) {
  require(said_device ? !r.pageable() : !r.on_device(), hipErrorInvalidValue,
          "the direction of the copy does not match its pointers");
}

inline void copy(session& s, const region& to, const region& from, hipMemcpyKind kind, issue how) {
  if (kind != hipMemcpyDefault) {
    require_direction(to, kind == hipMemcpyHostToDevice || kind == hipMemcpyDeviceToDevice);
    require_direction(from, kind == hipMemcpyDeviceToHost || kind == hipMemcpyDeviceToDevice);
  }
  require(!overlap(to, from), hipErrorInvalidValue, "the source and the destination overlap");
  const auto q = stream_for(s, how, to, from);
  if (to.on_host() != from.on_host() && to.rows() > 1 && (to.pitch % 4 != 0 || from.pitch % 4 != 0)) {
    ++s.m.tests.row_by_row_copies;
  }
  // To AMD managed memory is the host's, and it waits for any copy within the host.
  const bool within_host = !to.on_device() && !from.on_device() && q->capturing == nullptr;
  if (to.pageable() || from.pageable() || within_host || !how.asynchronous) ++s.m.tests.host_waits;

  // NVIDIA's blocking upload from pageable memory returns once the data is staged.
  std::vector<char> staged;
  if (!how.asynchronous && from.pageable() && to.on_device()) {
    synchronize(s, q);
    for (std::size_t i = 0; i != from.rows(); ++i) {
      staged.insert(staged.end(), from.row(i), from.row(i) + from.extent.width);
    }
  }
  enqueue(s, q, make_work(work::kind::transfer, [to, from, bytes = std::move(staged)](hipError_t) {
            to.require_live();
            from.require_live();
            const std::size_t width = to.extent.width;
            for (std::size_t i = 0; i != to.rows(); ++i) {
              std::memcpy(to.row(i), bytes.empty() ? from.row(i) : &bytes[i * width], width);
            }
          }));
  const bool returns_early = to.on_device() && (from.on_device() || from.pageable());
  if (!how.asynchronous && !returns_early) synchronize(s, q);
}

inline void copy_linear(session& s, void* to, const void* from, std::size_t size, hipMemcpyKind kind, issue how) {
  if (size != 0) copy(s, {s, to, {size, 1, 1}}, {s, from, {size, 1, 1}}, kind, how);
}

inline void require_narrow(hipExtent extent) {
  require(extent.height <= 1U << 20U && extent.depth <= 1U << 20U, hipErrorInvalidValue,
          "a pitched copy has more than 2^20 rows or slices, which goes wrong on Radeon cards");
}

inline void copy_2d(session& s, void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                    hipExtent extent, hipMemcpyKind kind, issue how) {
  require(to != nullptr && from != nullptr, hipErrorInvalidValue, "a pointer is null");
  require_pitch(to_pitch, extent.width);
  require_pitch(from_pitch, extent.width);
  require_narrow(extent);
  if (!is_empty(extent)) copy(s, {s, to, extent, to_pitch}, {s, from, extent, from_pitch}, kind, how);
}

inline void copy_3d(session& s, const hipMemcpy3DParms* p, issue how) {
  require(p != nullptr && p->srcArray == nullptr && p->dstArray == nullptr);
  require(p->srcPtr.ptr != nullptr && p->dstPtr.ptr != nullptr, hipErrorInvalidValue, "a pointer is null");
  require_pitch(p->dstPtr.pitch, p->dstPos.x + p->extent.width);
  require_pitch(p->srcPtr.pitch, p->srcPos.x + p->extent.width);
  require_narrow(p->extent);
  if (is_empty(p->extent)) return;
  const auto locate = [&](const hipPitchedPtr& base, const hipPos& at) {
    require(at.y + p->extent.height <= base.ysize, hipErrorInvalidValue, "the rows run past the height of a slice");
    const auto holder = find_allocation(s, base.ptr);
    if (const std::size_t slice = base.xsize * base.ysize; holder != nullptr && slice != 0) {
      require(holder->size / slice * slice >= p->extent.width * p->extent.height * p->extent.depth,
              hipErrorInvalidValue, "the copy is larger than the whole slices that AMD's runtime finds room for");
    }
    const char* const start = static_cast<char*>(base.ptr) + (at.z * base.ysize + at.y) * base.pitch + at.x;
    return region(s, start, p->extent, base.pitch, base.ysize);
  };
  copy(s, locate(p->dstPtr, p->dstPos), locate(p->srcPtr, p->srcPos), p->kind, how);
}

/// Repeats the `size` low bytes of `value` over `height` rows of `count` elements.
inline void fill(session& s, void* start, int value, std::size_t size, std::size_t count, issue how,
                 std::size_t height = 1, std::size_t pitch = 0) {
  if (count == 0 || height == 0) return;
  require(count <= SIZE_MAX / size && number(start) % size == 0, hipErrorInvalidValue,
          "the fill is misaligned or too long");
  const region to(s, start, {count * size, height, 1}, pitch);
  require(!to.pageable(), hipErrorInvalidValue, "pageable memory cannot be filled");
  require(number(start) + to.span() <= number(to.holder->begin) + to.holder->size, hipErrorInvalidValue,
          "on AMD a fill cannot span two mappings");
  const auto q = stream_for(s, how, to, to);
  enqueue(s, q, make_work(work::kind::transfer, [to, value, size](hipError_t) {
            to.require_live();
            const std::size_t width = to.extent.width;
            for (std::size_t i = 0; i != to.rows(); ++i) {
              char* const row = to.row(i);
              std::memcpy(row, &value, size);  // every host of a GPU is little-endian
              for (std::size_t done = size; done < width; done *= 2) {
                std::memcpy(row + done, row, done < width - done ? done : width - done);
              }
            }
          }));
  if (!how.asynchronous && !to.on_device()) synchronize(s, q);
}

namespace hip {

inline hipPitchedPtr make_hipPitchedPtr(void* base, std::size_t pitch, std::size_t width, std::size_t height) {
  return {base, pitch, width, height};
}
inline hipExtent make_hipExtent(std::size_t width, std::size_t height, std::size_t depth) {
  return {width, height, depth};
}
inline hipPos make_hipPos(std::size_t x, std::size_t y, std::size_t z) { return {x, y, z}; }

inline hipError_t hipMemcpy(void* to, const void* from, std::size_t size, hipMemcpyKind kind) {
  return api(__func__, unsafe, [&](session& s) { copy_linear(s, to, from, size, kind, {}); });
}

inline hipError_t hipMemcpyAsync(void* to, const void* from, std::size_t size, hipMemcpyKind kind,
                                 hipStream_t on = nullptr) {
  return api(__func__, plain, [&](session& s) { copy_linear(s, to, from, size, kind, {on, true}); });
}

inline hipError_t hipMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device, std::size_t size,
                                     hipStream_t on = nullptr) {
  return api(__func__, plain, [&](session& s) {
    const auto require_on = [&](const void* address, int device) {
      s.m.device(device).touched = true;
      const auto a = find_allocation(s, address);
      require(size == 0 || (a != nullptr && !a->on_host() && (!a->on_device() || a->device == device)),
              hipErrorInvalidValue, "the memory is not on the device that was named");
      const int other = device == to_device ? from_device : to_device;
      require(size == 0 || a->guests == nullptr || other == device || other / 4 != device / 4 ||
                  (*a->guests >> other & 1U) != 0,
              hipErrorIllegalAddress, "the other device has not been granted access to this mapped or pooled memory");
    };
    require_on(to, to_device);
    require_on(from, from_device);
    require(resolve(s, on)->capturing == nullptr, hipErrorStreamCaptureUnsupported,
            "AMD's runtime does not capture hipMemcpyPeerAsync, and would run it at once");
    copy_linear(s, to, from, size, hipMemcpyDeviceToDevice, {on, true});
  });
}

inline hipError_t hipMemcpy2D(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                              std::size_t width, std::size_t height, hipMemcpyKind kind) {
  return api(__func__, unsafe,
             [&](session& s) { copy_2d(s, to, to_pitch, from, from_pitch, {width, height, 1}, kind, {}); });
}

inline hipError_t hipMemcpy2DAsync(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                                   std::size_t width, std::size_t height, hipMemcpyKind kind,
                                   hipStream_t on = nullptr) {
  return api(__func__, plain,
             [&](session& s) { copy_2d(s, to, to_pitch, from, from_pitch, {width, height, 1}, kind, {on, true}); });
}

inline hipError_t hipMemcpy3D(const hipMemcpy3DParms* parameters) {
  return api(__func__, unsafe, [&](session& s) { copy_3d(s, parameters, {}); });
}

inline hipError_t hipMemcpy3DAsync(const hipMemcpy3DParms* parameters, hipStream_t on = nullptr) {
  return api(__func__, plain, [&](session& s) { copy_3d(s, parameters, {on, true}); });
}

inline hipError_t hipMemset(void* to, int value, std::size_t size) {
  return api(__func__, blocks | unsafe, [&](session& s) { fill(s, to, value, 1, size, {}); });
}

inline hipError_t hipMemsetAsync(void* to, int value, std::size_t size, hipStream_t on = nullptr) {
  return api(__func__, plain, [&](session& s) { fill(s, to, value, 1, size, {on, true}); });
}

inline hipError_t hipMemsetD8Async(hipDeviceptr_t to, unsigned char value, std::size_t count,
                                   hipStream_t on = nullptr) {
  return api(__func__, plain, [&](session& s) { fill(s, to, value, 1, count, {on, true}); });
}

inline hipError_t hipMemsetD16Async(hipDeviceptr_t to, unsigned short value, std::size_t count,
                                    hipStream_t on = nullptr) {
  return api(__func__, plain, [&](session& s) { fill(s, to, value, 2, count, {on, true}); });
}

inline hipError_t hipMemsetD32Async(hipDeviceptr_t to, int value, std::size_t count, hipStream_t on = nullptr) {
  return api(__func__, plain, [&](session& s) { fill(s, to, value, 4, count, {on, true}); });
}

inline hipError_t hipMemset2DAsync(void* to, std::size_t pitch, int value, std::size_t width, std::size_t height,
                                   hipStream_t on = nullptr) {
  return api(__func__, plain, [&](session& s) {
    require_pitch(pitch, width);
    fill(s, to, value, 1, width, {on, true}, height, pitch);
  });
}

}  // namespace hip
}  // namespace hipbuf::inline HIPBUF_RELEASE::sim::detail
