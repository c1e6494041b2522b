// The functions that gpu_bindings.f90 declares. No exception leaves them: those that can fail return a status, and
// keep the message for gpu_c_message.
#include <cstdio>

#include "array.hpp"
#include "tickets.hpp"

namespace {

// The same numbers as in gpu_arrays.f90.
enum status : int { success = 0, out_of_memory = 1, bad_argument = 2, runtime_failure = 3 };

thread_local char last_message[1024];

template <class Action>
int status_of(Action action) noexcept {
  const auto keep = [](const std::exception& e, status s) {
    std::snprintf(last_message, sizeof last_message, "%s", e.what());
    return s;
  };
  try {
    action();
    return success;
  } catch (const hipbuf::out_of_memory& e) {
    return keep(e, out_of_memory);
  } catch (const std::bad_alloc& e) {
    return keep(e, out_of_memory);
  } catch (const hipbuf::hip_error& e) {
    return keep(e, runtime_failure);
  } catch (const std::exception& e) {
    return keep(e, bad_argument);
  }
}

ticket_office<array>& arrays() {
  static ticket_office<array> office("the device array is not allocated");
  return office;
}

ticket_office<hipbuf::stream>& streams() {
  static ticket_office<hipbuf::stream> office("the stream has not been created");
  return office;
}

// An optional Fortran argument that is absent arrives as a null pointer.
ordering order_of(const ticket* stream, bool async) {
  if (stream != nullptr) return {*streams().at(*stream), async};
  if (async) throw std::invalid_argument("an async call needs a stream");
  return {};
}

}  // namespace

extern "C" {

void gpu_c_message(char* text, std::size_t size) {
  std::fill_n(text, size, ' ');
  std::copy_n(last_message, std::min(size, std::strlen(last_message)), text);
}

int gpu_c_select_device(const int* rank) {
  return status_of([&] { (rank ? hipbuf::device::for_rank(*rank) : hipbuf::device::for_local_rank()).make_current(); });
}

int gpu_c_pool_bytes(std::size_t* used) {
  return status_of([&] { *used = hipbuf::default_pool(hipbuf::device::current()).stats().used; });
}

int gpu_c_stream_create(ticket* s, const char* name, bool high_priority) {
  return status_of([&] {
    const int priority = high_priority ? hipbuf::stream::priority_range().highest : 0;
    streams().assign(*s, std::make_shared<hipbuf::stream>(hipbuf::stream_options{.name = name, .priority = priority}));
  });
}

void gpu_c_stream_destroy(ticket* s) { streams().assign(*s, nullptr); }

int gpu_c_stream_synchronize(ticket s) {
  return status_of([&] { streams().at(s)->synchronize(); });
}

int gpu_c_stream_wait(ticket s, ticket other) {
  return status_of([&] { streams().at(s)->wait(*streams().at(other)); });
}

int gpu_c_stream_native(ticket s, hipStream_t* native) {
  return status_of([&] { *native = streams().at(s)->native(); });
}

int gpu_c_allocate(ticket* a, const std::int64_t* shape, int rank, const CFI_cdesc_t* mold, const ticket* stream) {
  return status_of([&] {
    const std::span extents(shape, static_cast<std::size_t>(rank));
    arrays().assign(*a, std::make_shared<array>(extents, *mold, order_of(stream, false)));
  });
}

void gpu_c_free(ticket* a) { arrays().assign(*a, nullptr); }

/// Gives the rank, or -1 if the array is not allocated.
int gpu_c_describe(ticket a, void** address, std::int64_t* shape) {
  const auto found = arrays().find(a);
  *address = found ? found->data() : nullptr;
  if (!found) return -1;
  std::ranges::copy(found->shape(), shape);
  return static_cast<int>(found->shape().size());
}

int gpu_c_check_pointer(ticket a, const CFI_cdesc_t* mold, int rank) {
  return status_of([&] {
    const auto found = arrays().at(a);
    found->require_type_of(*mold);
    if (std::cmp_not_equal(rank, found->shape().size()) || rank < 1 || rank > 7) {
      throw std::invalid_argument("a pointer of rank " + std::to_string(rank) + " cannot point to an array of rank " +
                                  std::to_string(found->shape().size()) + "; both need the same, from 1 to 7");
    }
  });
}

int gpu_c_used_on(ticket a, ticket stream) {
  return status_of([&] { arrays().at(a)->used_on(*streams().at(stream)); });
}

int gpu_c_copy_from(ticket a, const CFI_cdesc_t* host, const CFI_cdesc_t* section, const ticket* stream, bool async) {
  return status_of([&] { arrays().at(a)->copy_from(*host, section, order_of(stream, async)); });
}

int gpu_c_copy_to(ticket a, const CFI_cdesc_t* host, const CFI_cdesc_t* section, const ticket* stream, bool async) {
  return status_of([&] { arrays().at(a)->copy_to(*host, section, order_of(stream, async)); });
}

int gpu_c_fill(ticket a, const CFI_cdesc_t* value, const CFI_cdesc_t* section, const ticket* stream, bool async) {
  return status_of([&] { arrays().at(a)->fill(*value, section, order_of(stream, async)); });
}
}
