// The calls about pools and buffers.
#include <hipbuf/detail/memory/locate.hpp>
#include <unordered_map>

#include "objects.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::detail::c {
namespace {

memory_kind kind_to_allocate(const hipbuf_memory& memory, call_site where) {
  constexpr memory_kind kinds[] = {memory_kind::device, memory_kind::pinned, memory_kind::managed};
  int number = 0;  // C may pass any
  std::memcpy(&number, &memory, sizeof number);
  if (number < 0 || number > HIPBUF_MANAGED)
    fail<usage_error>(where, "the kind of memory is %d, not device, pinned or managed", number);
  return kinds[number];
}

hipbuf_memory memory_of(memory_kind kind) noexcept {
  return kind == memory_kind::device    ? HIPBUF_DEVICE
         : kind == memory_kind::pinned  ? HIPBUF_PINNED
         : kind == memory_kind::managed ? HIPBUF_MANAGED
                                        : HIPBUF_PAGEABLE;
}

request request_for(std::size_t n, std::size_t element, const char* name, const stream_info* s, call_site where) {
  if (element == 0) fail<bounds_error>(where, "an element cannot have 0 bytes");
  return {.bytes = checked_bytes(n, element, where),
          .element = element,
          .where = where,
          .device = s != nullptr ? s->device : current_device(where),
          .stream = s,
          .label = name != nullptr ? name : ""};
}

[[gnu::always_inline]] inline hipbuf_buffer allocate(std::size_t n, std::size_t element,
                                                     const hipbuf_buffer_options& options, call_site where) {
  const optional_stream s(options.stream, where);
  request asked = request_for(n, element, options.name, s.info(), where);
  if (options.pool != nullptr) {
    const pools::use pool = pools::find(options.pool->id, where);
    if (s.info() == nullptr) fail<usage_error>(where, "an allocation from a pool needs a stream");
    return {buffers::make(pool->core, asked, pool->base().settings.kind)};
  }
  const memory_kind kind = kind_to_allocate(options.memory, where);
  if (kind == memory_kind::device && s.info() != nullptr) {
    return {buffers::make(default_source(asked.device, where), asked, kind)};
  }
  asked.stream = nullptr;
  return {buffers::make(plain_source(kind), asked, kind)};
}

hipbuf_buffer successor(hipbuf_buffer old, std::size_t count, std::size_t kept, const hipbuf_stream* on,
                        call_site where) {
  const optional_stream s(on, where);
  return {buffers::make(*buffers::find(old.id, where), count, kept, call_options{"resize", s.info(), true, where})};
}

/// The buffers that the program knows only by their addresses.
struct address_table {
  std::mutex lock;
  std::unordered_map<const void*, hipbuf_buffer> buffers;
};

address_table& by_address() {
  static auto* const one = new address_table;
  return *one;
}

}  // namespace

hipbuf_status allocate_successor(hipbuf_buffer old, std::size_t count, const hipbuf_stream* s, hipbuf_buffer* fresh) {
  return give(fresh, [&](call_site where) { return successor(old, count, 0, s, where); });
}

extern "C" {

hipbuf_status hipbuf_pool_create(hipbuf_memory memory, size_t limit, size_t max_idle, hipbuf_pool* pool) {
  return give(pool, [&](call_site where) {
    const pool_options options{.limit = limit, .max_idle = max_idle};
    const memory_kind kind = kind_to_allocate(memory, where);
    return hipbuf_pool{kind == memory_kind::device   ? pools::make(memory_pool(options, where))
                       : kind == memory_kind::pinned ? pools::make(pinned_pool(options, where))
                                                     : pools::make(managed_pool(options, where))};
  });
}

hipbuf_status hipbuf_pool_default(hipbuf_pool* pool) {
  return give(pool, [&](call_site where) {
    static std::mutex lock;
    static hipbuf_pool known[max_devices];
    const device d = device::current(where);
    const std::lock_guard hold(lock);
    if (known[d.id()].id == 0) known[d.id()].id = pools::make(&default_pool(d, where));
    return known[d.id()];
  });
}

hipbuf_status hipbuf_pool_destroy(hipbuf_pool pool) {
  return status_of([&](call_site where) {
    if (pools::find(pool.id, where)->owner.index() == 0)
      fail<usage_error>(where, "a default pool cannot be destroyed; trim it");
    pools::remove(pool.id, where);
  });
}

hipbuf_status hipbuf_pool_reserve(hipbuf_pool pool, size_t bytes) {
  return status_of([&](call_site where) {
    const pools::use found = pools::find(pool.id, where);
    if (bytes != 0) found->base().reserve(checked_bytes(bytes, 1, where), where);
  });
}

hipbuf_status hipbuf_pool_trim(hipbuf_pool pool, size_t keep) {
  return status_of([&](call_site where) { pools::find(pool.id, where)->base().trim(keep, where); });
}

hipbuf_status hipbuf_pool_get_stats(hipbuf_pool pool, hipbuf_pool_stats* stats) {
  return give(stats, [&](call_site where) {
    const pool_stats now = pools::find(pool.id, where)->base().stats();
    return hipbuf_pool_stats{now.used, now.reserved, now.peak, now.hits, now.misses};
  });
}

hipbuf_status hipbuf_buffer_allocate(size_t count, size_t element, const hipbuf_buffer_options* options,
                                     hipbuf_buffer* buffer) {
  return give(buffer, [&](call_site where) {
    return allocate(count, element, options != nullptr ? *options : hipbuf_buffer_options{}, where);
  });
}

hipbuf_status hipbuf_buffer_pin(void* address, size_t count, size_t element, const char* name, hipbuf_buffer* buffer) {
  return give(buffer, [&](call_site where) {
    request asked = request_for(count, element, name, nullptr, where);
    if (count != 0) asked.existing = &required(static_cast<std::byte*>(address), "the address", where);
    return hipbuf_buffer{buffers::make(region_source(), asked, memory_kind::pinned)};
  });
}

hipbuf_status hipbuf_buffer_free(hipbuf_buffer buffer) {
  return status_of([&](call_site where) { buffers::remove(buffer.id, where)->freed_at = where; });
}

hipbuf_status hipbuf_buffer_resize(hipbuf_buffer* buffer, size_t count, const hipbuf_stream* s) {
  return give(buffer, [&](call_site where) {
    const hipbuf_buffer fresh = successor(*buffer, count, count, s, where);
    try {
      buffers::remove(buffer->id, where)->freed_at = where;
    } catch (const invalid_handle&) {  // another thread was first
      buffers::remove(fresh.id, where);
      throw;
    }
    return fresh;
  });
}

hipbuf_status hipbuf_allocate(size_t count, size_t element, const hipbuf_buffer_options* options, void** address) {
  return give(address, [&](call_site where) -> void* {
    const hipbuf_buffer made = allocate(count, element, options != nullptr ? *options : hipbuf_buffer_options{}, where);
    std::byte* const start = buffers::find(made.id, where)->all.data;
    try {
      const std::lock_guard hold(by_address().lock);
      if (start != nullptr) by_address().buffers[start] = made;
    } catch (const std::bad_alloc&) {
      buffers::remove(made.id, where);
      throw;
    }
    if (start == nullptr) buffers::remove(made.id, where);
    return start;
  });
}

hipbuf_status hipbuf_free(void* address) {
  return status_of([&](call_site where) {
    if (address == nullptr) return;
    std::unique_lock hold(by_address().lock);
    const auto entry = by_address().buffers.extract(address);
    hold.unlock();
    if (entry.empty()) {
      fail<usage_error>(where, "%p is not the start of memory from hipbuf_allocate, or has been freed", address);
    }
    buffers::remove(entry.mapped().id, where)->freed_at = where;
  });
}

hipbuf_status hipbuf_buffer_describe(hipbuf_buffer buffer, hipbuf_buffer_info* info) {
  return give(info, [&](call_site where) {
    const buffers::use b = buffers::find(buffer.id, where);
    return hipbuf_buffer_info{b->all.data, b->all.item_bytes, memory_of(b->kind), b->device};
  });
}

hipbuf_status hipbuf_buffer_used_on(hipbuf_buffer buffer, hipbuf_stream s) {
  return status_of([&](call_site where) {
    const buffers::use b = buffers::find(buffer.id, where);
    const optional_stream user(&s, where);
    if (b->all.data != nullptr) declare_user(b->all, *user.info(), where);
  });
}

hipbuf_status hipbuf_identify(const void* address, hipbuf_memory* memory, int* id) {
  return status_of([&](call_site where) {
    hipbuf_memory& kind = required(memory, "memory", where);
    int& holder = required(id, "device", where);
    int found = -1;
    kind = address != nullptr ? memory_of(identify_address(address, found, -1, where)) : HIPBUF_PAGEABLE;
    holder = kind != HIPBUF_PAGEABLE ? found : -1;
  });
}
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::c
