// The calls about kernels that are compiled at run time.
#include <hipbuf/rtc.hpp>

#include "checked_view.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::detail::c {
namespace {

/// Splits at blanks, but not at those between quotes, which are dropped.
std::vector<std::string> words_of(std::string_view text, call_site where) {
  std::vector<std::string> words(1);
  char quote = 0;
  for (const char c : text) {
    if (quote != 0 ? c == quote : c == '"' || c == '\'') {
      quote = quote != 0 ? '\0' : c;
    } else if (quote == 0 && std::isspace(static_cast<unsigned char>(c)) != 0) {
      words.emplace_back();
    } else {
      words.back() += c;
    }
  }
  if (quote != 0) fail<usage_error>(where, "the flags have a %c that is not closed", quote);
  std::erase(words, "");
  return words;
}

/// `otherwise` stands for HIPBUF_BYTES.
rtc::kind kind_of_type(hipbuf_type type, std::size_t size, rtc::kind otherwise, call_site where) {
  const bool fits = type == HIPBUF_BYTES || type == HIPBUF_COMPLEX
                        ? size >= 1 && size <= 4096
                        : std::has_single_bit(size) && size <= 8 && (type != HIPBUF_FLOATING || size >= 4);
  if (!fits) fail<bounds_error>(where, "a kernel's argument of this type cannot have %zu bytes", size);
  return type == HIPBUF_SIGNED     ? rtc::kind::signed_integer
         : type == HIPBUF_UNSIGNED ? rtc::kind::unsigned_integer
         : type == HIPBUF_FLOATING ? rtc::kind::floating
                                   : otherwise;
}

}  // namespace

extern "C" {

hipbuf_status hipbuf_program_create(const char* path, const char* flags, hipbuf_program* p) {
  return give(p, [&](call_site where) {
    return hipbuf_program{programs::make(program::from_file(
        &required(path, "the path", where), {.flags = words_of(flags != nullptr ? flags : "", where)}, where))};
  });
}

hipbuf_status hipbuf_program_destroy(hipbuf_program p) {
  return status_of([&](call_site where) { programs::remove(p.id, where); });
}

hipbuf_status hipbuf_kernel_create(hipbuf_program p, const char* name, hipbuf_kernel* k) {
  return give(k, [&](call_site where) {
    const programs::use found = programs::find(p.id, where);
    return hipbuf_kernel{
        kernels::make(found->source.kernel(&required(name, "the name", where), device::current(where), where))};
  });
}

hipbuf_status hipbuf_kernel_destroy(hipbuf_kernel k) {
  return status_of([&](call_site where) { kernels::remove(k.id, where); });
}

hipbuf_status hipbuf_kernel_get_limits(hipbuf_kernel k, hipbuf_kernel_limits* limits) {
  return give(limits, [&](call_site where) {
    const kernel_limits most = kernels::find(k.id, where)->code.limits(device::current(where), where);
    return hipbuf_kernel_limits{most.max_threads_per_block, most.max_dynamic_shared_bytes, most.static_shared_bytes,
                                most.registers};
  });
}

hipbuf_status hipbuf_kernel_set_value(hipbuf_kernel k, int index, hipbuf_type type, const void* value, size_t size) {
  return status_of([&](call_site where) {
    require_on_host(value, where);
    rtc::argument described;
    described.given.what = kind_of_type(type, size, rtc::kind::untyped, where);
    described.given.size = static_cast<unsigned>(size);
    if (rtc::is_integer(described.given.what)) std::memcpy(&described.word, value, size);
    const std::uint64_t sign = type == HIPBUF_SIGNED ? std::uint64_t{1} << (8 * size - 1) : 0;
    described.word = (described.word ^ sign) - sign;
    kernels::find(k.id, where)->set(index, described, value, where);
  });
}

hipbuf_status hipbuf_kernel_set_memory(hipbuf_kernel k, int index, hipbuf_type type, const hipbuf_view* memory) {
  return status_of([&](call_site where) {
    const checked_view v(memory, "the memory", where);
    const section all = v.as_span();
    if (!v.empty() && !v.is_packed(true) && !v.is_packed(false))
      fail<usage_error>(where, "a kernel's memory must be contiguous");
    if (!v.empty() && !all.typed_device)
      fail<usage_error>(where, "host memory cannot be a kernel's device argument; copy it over");
    // Spans of all types look alike.
    const device_span<std::byte> span(from_parts{}, all.data, all.item_bytes / memory->element, all.tag);
    rtc::argument described = rtc::describe<device_span<std::byte>>(span);
    described.memory = all;
    described.holds_bytes = type == HIPBUF_BYTES && memory->element == 1;
    if (!described.holds_bytes) described.given.element = kind_of_type(type, memory->element, rtc::kind::object, where);
    described.given.element_size = static_cast<unsigned>(memory->element);
    kernels::find(k.id, where)->set(index, described, &span, where);
  });
}

hipbuf_status hipbuf_kernel_launch(hipbuf_kernel k, const size_t grid[3], const size_t block[3], size_t shared_bytes,
                                   hipbuf_stream s) {
  return status_of([&](call_site where) {
    const launch_config config{{required(grid, "the grid", where), grid[1], grid[2]},
                               {required(block, "the block", where), block[1], block[2]},
                               shared_bytes};
    const kernels::use found = kernels::find(k.id, where);
    const std::lock_guard hold(found->lock);
    launch_kernel_of(found->code, config, {streams::find(s.id, where)->ref, where}, found->arguments);
  });
}
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::c
