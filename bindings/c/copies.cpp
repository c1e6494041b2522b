// The calls that copy, fill, gather and scatter.
#include <bit>
#include <shared_mutex>

#include "checked_view.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::detail::c {
namespace {

std::string shape_text(const hipbuf_view& v) { return list_text(v.extents, static_cast<std::size_t>(v.rank)); }

/// Checks the two sides of a copy, and gives their sections to `spans` if both are packed alike, or else to `views`.
template <class Spans, class Views>
void with_sides(const hipbuf_view* from, const hipbuf_view* to, call_site where, Spans spans, Views views) {
  const checked_view source(from, "the source", where), target(to, "the destination", where);
  const section &a = source.memory(), &b = target.memory();
  if (a.item_bytes != b.item_bytes)
    fail<usage_error>(where, "cannot copy elements of %zu bytes to elements of %zu", a.item_bytes, b.item_bytes);
  if (!std::equal(a.extents, a.extents + a.rank, b.extents, b.extents + b.rank)) {
    fail<bounds_error>(where, "cannot copy an array of shape %s to one of %s", shape_text(*from).c_str(),
                       shape_text(*to).c_str());
  }
  if (source.empty()) return;
  source.is_packed(true) && target.is_packed(true) ? spans(source.as_span(), target.as_span()) : views(a, b);
}

/// It is a function of its own, so that a plain copy sets none of it up.
[[gnu::noinline]] void copy_any(const hipbuf_view* from, const hipbuf_view* to, const call_options& how) {
  with_sides(
      from, to, how.where, [&](const section& a, const section& b) { copy_span(a, b, how); },
      [&](const section& a, const section& b) { copy_section(a, b, how); });
}

hipbuf_status copy_views(const hipbuf_view* from, const hipbuf_view* to, const hipbuf_stream* on, bool wait) {
  return status_of([=](call_site where) {
    const optional_stream s(on, where);
    const call_options how{wait ? "copy" : "copy_async", s.info(), wait, where};
    const std::size_t bytes = from != nullptr && to != nullptr ? bytes_if_packed_alike(*from, *to) : 0;
    if (bytes == 0) return copy_any(from, to, how);
    const checked_view source(*from, bytes, "the source", where), target(*to, bytes, "the destination", where);
    copy_span(source.memory(), target.memory(), how);
  });
}

hipbuf_status fill_view(const hipbuf_view* to, const void* value, const hipbuf_stream* on, bool wait) {
  return status_of([&](call_site where) {
    const optional_stream s(on, where);
    const call_options how{wait ? "fill" : "fill_async", s.info(), wait, where};
    const checked_view target(to, "the destination", where);
    require_on_host(value, where);
    if (target.empty()) return;
    target.is_packed(true) ? fill_span(target.as_span(), value, to->element, how)
                           : fill_section(target.memory(), value, how);
  });
}

hipbuf_status copy_members(hipbuf_batch id, const hipbuf_stream* on, bool wait) {
  return status_of([&](call_site where) {
    const optional_stream s(on, where);
    const batches::use b = batches::find(id.id, where);
    with_shortage_handler(s.info(), where, [&](const stream_info* kept, bool) {
      const std::shared_lock lock(b->lock);
      b->members->run({wait ? "copy" : "copy_async", kept, wait, where});
    });
  });
}

hipbuf_status by_index(const hipbuf_view* values, const hipbuf_view* indices, const hipbuf_view* packed, bool scatters,
                       const hipbuf_stream* on, bool wait, const hipbuf_type* added = nullptr) {
  return status_of([&](call_site where) {
    const optional_stream s(on, where);
    const char* const name = name_of_indexed_copy(scatters, added != nullptr, wait);
    const checked_view all(values, "the values", where), list(indices, "the indices", where),
        some(packed, "the packed elements", where);
    for (const checked_view* each : {&all, &list, &some}) {
      if (!each->empty() && !each->is_packed(true) && !each->is_packed(false))
        fail<usage_error>(where, "%s takes contiguous memory", name);
    }
    if (values->element != packed->element)
      fail<usage_error>(where, "the values have elements of %zu bytes, and the packed ones %zu", values->element,
                        packed->element);
    if (!std::has_single_bit(indices->element) || indices->element > 8)
      fail<usage_error>(where, "an index cannot have %zu bytes", indices->element);
    const number_type adds = added != nullptr ? number_type_of(*added, values->element) : number_type{};
    if (added != nullptr && adds.bytes < 4)
      fail<usage_error>(where, "%s takes reals, complex numbers and integers, of 4 or 8 bytes", name);
    for (const checked_view* each : {&all, &some}) {
      if (added != nullptr && reinterpret_cast<std::uintptr_t>(each->memory().data) % adds.bytes != 0)
        fail<usage_error>(where, "the numbers of %s are not aligned to their %u bytes", name, adds.bytes);
    }
    copy_by_index(
        {all.as_span(), list.as_span(), some.as_span(), values->element, indices->element, true, scatters, adds},
        {name, s.info(), wait, where, purpose::other});
  });
}

}  // namespace

extern "C" {

hipbuf_view hipbuf_bytes_of(hipbuf_buffer buffer, size_t offset, size_t bytes) {
  return {buffer, nullptr, offset, 1, 1, {static_cast<std::int64_t>(bytes)}, {1}};
}

hipbuf_view hipbuf_bytes_at(const void* address, size_t bytes) {
  return {{0}, const_cast<void*>(address), 0, 1, 1, {static_cast<std::int64_t>(bytes)}, {1}};
}

hipbuf_status hipbuf_copy(const hipbuf_view* from, const hipbuf_view* to, const hipbuf_stream* s) {
  return copy_views(from, to, s, true);
}

hipbuf_status hipbuf_copy_async(const hipbuf_view* from, const hipbuf_view* to, hipbuf_stream s) {
  return copy_views(from, to, &s, false);
}

hipbuf_status hipbuf_fill(const hipbuf_view* to, const void* value, const hipbuf_stream* s) {
  return fill_view(to, value, s, true);
}

hipbuf_status hipbuf_fill_async(const hipbuf_view* to, const void* value, hipbuf_stream s) {
  return fill_view(to, value, &s, false);
}

hipbuf_status hipbuf_gather(const hipbuf_view* values, const hipbuf_view* indices, const hipbuf_view* packed,
                            const hipbuf_stream* s) {
  return by_index(values, indices, packed, false, s, true);
}

hipbuf_status hipbuf_gather_async(const hipbuf_view* values, const hipbuf_view* indices, const hipbuf_view* packed,
                                  hipbuf_stream s) {
  return by_index(values, indices, packed, false, &s, false);
}

hipbuf_status hipbuf_scatter(const hipbuf_view* packed, const hipbuf_view* indices, const hipbuf_view* values,
                             const hipbuf_stream* s) {
  return by_index(values, indices, packed, true, s, true);
}

hipbuf_status hipbuf_scatter_async(const hipbuf_view* packed, const hipbuf_view* indices, const hipbuf_view* values,
                                   hipbuf_stream s) {
  return by_index(values, indices, packed, true, &s, false);
}

hipbuf_status hipbuf_scatter_add(const hipbuf_view* packed, const hipbuf_view* indices, const hipbuf_view* values,
                                 hipbuf_type type, const hipbuf_stream* s) {
  return by_index(values, indices, packed, true, s, true, &type);
}

hipbuf_status hipbuf_scatter_add_async(const hipbuf_view* packed, const hipbuf_view* indices, const hipbuf_view* values,
                                       hipbuf_type type, hipbuf_stream s) {
  return by_index(values, indices, packed, true, &s, false, &type);
}

hipbuf_status hipbuf_loan_begin(const hipbuf_view* memory, hipbuf_loan* loan, void** address) {
  return give(loan, [&](call_site where) {
    void*& first = required(address, "the address", where);
    const checked_view v(memory, "the memory", where);
    if (!v.empty() && !v.is_packed(true) && !v.is_packed(false))
      fail<usage_error>(where, "only contiguous memory can be lent");
    const hipbuf_loan made{loans::make(v.empty() ? handle() : lend_span(v.as_span(), true, where))};
    first = v.memory().data;
    return made;
  });
}

hipbuf_status hipbuf_loan_end(hipbuf_loan loan) {
  return status_of([&](call_site where) { loans::remove(loan.id, where); });
}

hipbuf_status hipbuf_prefetch_async(const hipbuf_view* memory, int id, hipbuf_stream on) {
  return status_of([&](call_site where) {
    const optional_stream s(&on, where);
    const checked_view v(memory, "the memory", where);
    const int target = id == -1 ? -1 : device(id, where).id();
    if (!v.empty()) prefetch(v.memory(), target, *s.info(), where);
  });
}

hipbuf_status hipbuf_batch_create(hipbuf_batch* b) {
  return give(b, [](call_site) { return hipbuf_batch{batches::make()}; });
}

hipbuf_status hipbuf_batch_destroy(hipbuf_batch b) {
  return status_of([&](call_site where) { batches::remove(b.id, where); });
}

hipbuf_status hipbuf_batch_add(hipbuf_batch id, const hipbuf_view* from, const hipbuf_view* to) {
  return status_of([&](call_site where) {
    const batches::use b = batches::find(id.id, where);
    const std::lock_guard lock(b->lock);
    const auto add = [&](const section& x, const section& y) { b->members->add(x, y, {"add", nullptr, false, where}); };
    with_sides(from, to, where, add, add);
  });
}

hipbuf_status hipbuf_batch_copy(hipbuf_batch b, const hipbuf_stream* s) { return copy_members(b, s, true); }

hipbuf_status hipbuf_batch_copy_async(hipbuf_batch b, hipbuf_stream s) { return copy_members(b, &s, false); }
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::c
