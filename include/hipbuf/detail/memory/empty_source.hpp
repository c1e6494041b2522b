// The source of one empty buffer that was made on a stream. It remembers where a resize is to get memory.
#pragma once

#include <hipbuf/detail/memory/record_store.hpp>
#include <hipbuf/detail/memory/users.hpp>
#include <memory>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

class empty_source final : public memory_source {
 public:
  /// `origin` answers `allocate_like` for a model of no bytes on the request's stream.
  static allocation* make(std::shared_ptr<memory_source> origin, memory_kind kind, const request& asked) {
    std::unique_ptr<empty_source> source(new empty_source(std::move(origin), *asked.stream));
    allocation* const record = source->allocate(0, asked);
    record->kind = kind;
    (void)source.release();  // its record has it now
    return record;
  }

  allocation* do_allocate(std::size_t /*bytes*/, const request& /*asked*/) override {
    return make_record(*this, memory_kind::device, stream_.device, nullptr, 0).release();  // `make` sets the kind
  }

  void do_deallocate(allocation& record) noexcept override {
    record_store::give_back(&record);
    delete this;
  }

  const void* origin() const noexcept override { return origin_->origin(); }

  void do_add_user(allocation& record, const stream_info& s, call_site /*where*/) override { list_user(record, s); }

  stream_info do_stream_of(allocation& /*record*/) override { return stream_; }

  allocation* do_allocate_like(allocation& model, std::size_t bytes, const request& asked) override {
    request on_stream = asked;
    if (on_stream.stream == nullptr) on_stream.stream = &stream_;
    return on_stream.stream->closed() ? nullptr : origin_->allocate_like(model, bytes, on_stream);
  }

  void do_require_capturable(const char* operation, call_site where) override {
    origin_->require_capturable(operation, where);
  }

 private:
  empty_source(std::shared_ptr<memory_source> origin, const stream_info& s) noexcept
      : memory_source(origin->traits), origin_(std::move(origin)), stream_(s) {}

  std::shared_ptr<memory_source> origin_;
  stream_info stream_;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
