// The source of one buffer that was made during a capture, in memory that the graph took from the buffer's own source.
#pragma once

#include <hipbuf/detail/base/on_use.hpp>
#include <hipbuf/detail/memory/lifetime.hpp>
#include <hipbuf/detail/memory/owner_index.hpp>
#include <hipbuf/detail/memory/record_store.hpp>
#include <hipbuf/detail/memory/users.hpp>
#include <memory>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// One allocation of a graph's. The graph and each buffer in it keep it.
struct graph_slab {
  graph_slab() = default;
  graph_slab(const graph_slab&) = delete;
  graph_slab& operator=(const graph_slab&) = delete;
  ~graph_slab() {
    if (record != nullptr) free_allocation(*record);
  }

  allocation* record = nullptr;
  std::weak_ptr<graph_slab> self;
};

template <class = on_use>
class graph_part final : public memory_source {
 public:
  /// Hears when the owner lets go.
  struct holder {
    virtual void part_freed(graph_part& part) noexcept = 0;

   protected:
    ~holder() = default;
  };

  /// What the graph does with it first.
  enum class use : std::uint8_t { unknown, overwrites, reads, may_update };

  /// The record of `bytes` at `base`, which owns its source.
  static graph_part& make(std::shared_ptr<holder> graph, graph_slab& in, std::byte* base, std::size_t bytes,
                          const request& asked) {
    const allocation& whole = *in.record;
    std::unique_ptr<graph_part> part(new graph_part(std::move(graph), in, asked));
    spare_record<> made = make_record(*part, whole.kind, whole.device, base, bytes);
    made->mapped = whole.mapped;
    owners_of(whole.kind).add(*made);
    part->record = made.release();
    return *part.release();
  }

  /// Whether a launch would destroy values that the program has put there for it to read.
  [[nodiscard]] bool loses_input(bool was_launched) const noexcept {
    return reuses_memory && written_ && first_use != use::overwrites && (first_use == use::reads || !was_launched);
  }

  [[nodiscard]] bool is_of(const holder& graph) const noexcept { return graph_.get() == &graph; }

  const std::shared_ptr<graph_slab> slab;
  const std::size_t element_bytes;
  const call_site where;
  allocation* record = nullptr;
  // The holder locks the rest.
  std::vector<stream_info> streams;  ///< Those of the capture that use it, first the one that it was made on.
  bool reuses_memory = false;        ///< Earlier work of the graph uses its bytes.
  use first_use = use::unknown;

 private:
  // The host may use its own kinds of memory at once, so those need not wait for the capture to end.
  graph_part(std::shared_ptr<holder> graph, graph_slab& in, const request& asked)
      : memory_source({.name = in.record->source->traits.name,
                       .kind = in.record->kind,
                       .stream_ordered = true,
                       .in_graph = true}),
        slab(in.self.lock()),
        element_bytes(asked.bytes),
        where(asked.where),
        streams{*asked.stream},
        graph_(std::move(graph)),
        own_(traits.kind == memory_kind::device ? *asked.stream : parent().stream_of(*in.record)) {}

  [[nodiscard]] memory_source& parent() const noexcept { return *slab->record->source; }

  allocation* do_allocate(std::size_t bytes, const request& asked) override {
    return do_allocate_like(*record, bytes, asked);
  }

  allocation* do_allocate_like(allocation& /*model*/, std::size_t bytes, const request& asked) override {
    request on_stream = asked;
    if (on_stream.stream == nullptr) on_stream.stream = &own_;
    return on_stream.stream->closed() ? nullptr : parent().allocate_like(*slab->record, bytes, on_stream);
  }

  void do_deallocate(allocation& freed) noexcept override {
    unlist(freed);
    const auto pass_on = [&](const stream_info& s) {
      if (!s.closed() && s != parent().stream_of(*slab->record)) list_user(*slab->record, s);
    };
    or_report([&] {
      for (const stream_info& user : freed.users) pass_on(user);
      pass_on(own_);
    });
    record_store::give_back(&freed);
    delete this;
  }

  void owner_left(allocation& left) noexcept override {
    owners_of(left.kind).remove(left);
    graph_->part_freed(*this);
  }

  stream_info do_stream_of(allocation& /*record*/) override { return own_; }
  void do_add_user(allocation& used, const stream_info& s, call_site site) override {
    add_ordered_user(used, own_, UINT64_MAX, s, site);  // it is valid only after a launch
  }
  void do_require_capturable(const char* operation, call_site site) override {
    parent().require_capturable(operation, site);
  }
  bool is_roomy(std::size_t bytes, int device, call_site site) override {
    return parent().is_roomy(bytes, device, site);
  }
  [[nodiscard]] const void* origin() const noexcept override { return parent().origin(); }
  void written_outside() noexcept override { written_ = true; }

  std::shared_ptr<holder> graph_;
  stream_info own_;
  std::atomic<bool> written_{false};
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
