// The source of a pinned_region: the caller's own memory, by hipHostRegister.
#pragma once

#include <hipbuf/detail/memory/owner_index.hpp>
#include <hipbuf/detail/memory/record_store.hpp>
#include <hipbuf/detail/memory/users.hpp>
#include <hipbuf/detail/runtime/exit_watch.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

class registered_source final : public memory_source {
 public:
  registered_source() noexcept : memory_source({.name = "pinned region", .preexisting = true}) {}

  allocation* do_allocate(std::size_t bytes, const request& asked) override {
    const device_scope scope(asked.device, asked.where);
    const relaxed_capture relaxed(asked.where);
    spare_record<> record = make_record(*this, memory_kind::pinned, asked.device, asked.existing, bytes);
    pin(*record, asked.where);
    allocation* const pinned = record.release();
    memory_kind kind{};
    int ignored = 0;
    if (const hipError_t status = query_address(pinned->base, kind, ignored, &pinned->mapped); status != hipSuccess) {
      deallocate(*pinned);
      throw_hip_error(status, "hipPointerGetAttributes", asked.where);
    }
    return pinned;
  }

  void do_deallocate(allocation& record) noexcept override {
    unlist(record);
    if (record.has_users()) wait_for_uncovered_users(record);
    const device_scope scope(record.device);
    const relaxed_capture relaxed;
    report_call(hipHostUnregister(record.base), "hipHostUnregister");
    record_store::give_back(&record);
  }

 private:
  void pin(allocation& record, call_site where) {
    const char* const pinned_already = "pinned already, at least in part";
    const auto refuse = [&](const char* reason) {
      fail<usage_error>(where, "the %zu bytes at %p cannot be pinned: they are %s", record.bytes,
                        static_cast<void*>(record.base), reason);
    };
    // Some ROCm versions accept a second registration, and then the first is lost when either is undone.
    for (const std::byte* end : {record.base, record.end() - 1}) {
      memory_kind kind{};
      int ignored = 0;
      check_call(query_address(end, kind, ignored), "hipPointerGetAttributes", where);
      if (kind != memory_kind::pageable) refuse(kind == memory_kind::pinned ? pinned_already : "not host memory");
    }
    if (!pinned_memory().add_apart(record)) refuse(pinned_already);
    const hipError_t status =
        hipHostRegister(record.base, record.bytes, hipHostRegisterPortable | hipHostRegisterMapped);
    if (status != hipSuccess) unlist(record);
    if (status == hipErrorHostMemoryAlreadyRegistered) {  // others have pinned a part that includes neither end
      (void)hipGetLastError();
      refuse(pinned_already);
    }
    check_call(status, "hipHostRegister", where);
    watch_for_exit();
  }
};

HIPBUF_DETAIL_SHARED inline memory_source& region_source() {
  static auto* const source = new registered_source;
  return *source;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
