// An exchange, a halo or a redistribution with no types: what the ranks agree on, and which parts of the arrays move.
#pragma once

#include <hipbuf/detail/mpi/exchanger.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail::messaging {

enum class plan_kind : std::uint8_t { exchange, halo, redistribution };

struct plan_request {
  plan_kind kind = plan_kind::exchange;
  region box{};
  region box_after{};
  ghost_layers layers{};
  order fastest = order::row_major;  ///< In messages.
};

class plan {
 public:
  /// Collective. `describe` may refuse the arguments.
  plan(MPI_Comm comm, function_ref<plan_request()> describe, call_site where)
      : channel_(comm, where), exchanger_(agree(describe, where)) {
    if (request_.kind == plan_kind::exchange) {
      channel_->expect_census(where);
      return;
    }
    std::vector<int> peers;
    find_routes(peers, where);
    exchanger_.connect(std::move(peers), where);
    // A step with no arrays finds out which peers can map each other's memory.
    channel_->together(where, [&] {
      const auto null_stream = [&] { return stream_ref(nullptr, device::current(where), where); };
      start([&](std::vector<array>&) { return null_stream(); }, false, where);
      finish(null_stream, where);
    });
  }

  [[nodiscard]] plan_kind kind() const noexcept { return request_.kind; }
  [[nodiscard]] std::size_t axes() const noexcept { return request_.box.axes; }
  [[nodiscard]] std::string transport() const { return exchanger_.transport(); }

  /// For an exchange: an array to send or, if it is written, to receive.
  void add(const array& a, int peer, call_site where) {
    if (kind() != plan_kind::exchange) fail<usage_error>(where, "only an exchange takes sections to send or receive");
    if (!channel_->awaits_census())
      fail<usage_error>(where, "an exchange cannot be changed once it has been started; make another");
    if (peer == MPI_PROC_NULL) return;
    if (peer < 0 || peer >= channel_->ranks())
      fail<bounds_error>(where, "there is no rank %d among the %d of the communicator", peer, channel_->ranks());
    if (a.bytes() == 0) return;
    listed_.push_back({peer, a});
    channel_->name_peer(peer);
  }

  /// `list` gives a halo's arrays, a redistribution's pairs of them, and for an exchange none.
  void start(array_lister list, bool adds, call_site where) {
    channel_->require_open(where);
    if (channel_->awaits_census()) {
      broken_ = true;
      exchanger_.connect(channel_->census(where), where);
      broken_ = false;
    }
    if (broken_)
      fail<usage_error>(where, "the exchange cannot be used, since its first start failed to find its peers");
    exchanger_.start(
        [&](std::vector<array>& arrays) {
          const stream_ref s = list(arrays);
          for (const transfer& t : listed_) arrays.push_back(t.part);
          return s;
        },
        adds, [&](std::span<const array> arrays) { return transfers_of(arrays, adds, where); }, where);
  }

  void finish(function_ref<stream_ref()> stream_of_call, call_site where) { exchanger_.finish(stream_of_call, where); }

 private:
  /// What must be the same on all ranks.
  struct common_part {
    plan_kind kind;
    std::size_t axes;
    ghost_layers layers;
    order fastest;
    transport_settings settings;
  };

  exchanger agree(function_ref<plan_request()> describe, call_site where) {
    common_part mine{};
    int id = 0;
    channel_->together(where, [&] {
      request_ = describe();
      request_.box.require_sound(where);
      request_.box_after.require_sound(where);
      if (kind() == plan_kind::redistribution && request_.box_after.axes != axes())
        fail<bounds_error>(where, "the box before has %zu axes, and the box after %zu", axes(),
                           request_.box_after.axes);
      for (const std::int64_t width : request_.layers.width) {
        if (width < 0 || width > max_coordinate)
          fail<bounds_error>(where, "a halo cannot be %lld cells wide", static_cast<long long>(width));
      }
      mine = {request_.kind, axes(), request_.layers, request_.fastest, read_transport_settings(where)};
      id = device::current(where).id();
    });
    const common_part first = channel_->from_rank(0, mine, where);
    channel_->together(where, [&] {
      const char* const differs = mine.kind != first.kind || mine.fastest != first.fastest
                                      ? "the kind of plan, or its language"
                                  : mine.axes != first.axes                 ? "the number of axes"
                                  : mine.layers.width != first.layers.width ? "the halo's width"
                                  : mine.layers != first.layers             ? "the halo's periodic axes or corners"
                                  : mine.settings != first.settings         ? "HIPBUF_MPI or HIPBUF_MPI_CHUNK"
                                                                            : nullptr;
      if (differs != nullptr) fail<usage_error>(where, "ranks 0 and %d disagree on %s", channel_->rank(), differs);
    });
    return {*channel_, mine.settings, id, where};
  }

  [[nodiscard]] tiling gather(const region& mine, const char* noun, call_site where) const {
    tiling all;
    channel_->together(where, [&] { all = tiling(mine.axes, channel_->ranks()); });
    all.set(channel_->rank(), mine);
    check_mpi(MPI_Allgather(MPI_IN_PLACE, 0, MPI_INT64_T, all.numbers(), static_cast<int>(2 * mine.axes), MPI_INT64_T,
                            channel_->comm()),
              "MPI_Allgather", where);
    channel_->together(where, [&] { all.require_apart(channel_->rank(), noun, where); });
    all.require_no_hole(noun, where);
    return all;
  }

  void find_routes(std::vector<int>& peers, call_site where) {
    const bool is_halo = request_.kind == plan_kind::halo;
    const tiling before = gather(request_.box, is_halo ? "boxes" : "boxes before", where);
    const tiling after = is_halo ? tiling() : gather(request_.box_after, "boxes after", where);
    channel_->together(where, [&] {
      if (!is_halo && before.whole() != after.whole()) {
        fail<bounds_error>(where, "the boxes before make up %s, and those after %s", before.whole().text().c_str(),
                           after.whole().text().c_str());
      }
      const int rank = channel_->rank();
      routes_ =
          is_halo ? halo_routes(before, rank, request_.layers, where) : redistribution_routes(before, after, rank);
      std::set<int> named;
      for (const piece& p : routes_.sends) named.insert(p.peer);
      for (const piece& p : routes_.receives) named.insert(p.peer);
      named.erase(rank);
      peers.assign(named.begin(), named.end());
    });
  }

  /// The array of an empty box is not looked at.
  void require_shape(const array& a, std::size_t number, const region& box, call_site where) const {
    const region wanted = box.widened(request_.layers.width);
    bool same = a.axes == wanted.axes;
    for (std::size_t i = 0; i < wanted.axes; ++i) same = same && as_signed(a.extents[i]) == wanted.extents[i];
    if (same || box.empty()) return;
    fail<bounds_error>(where, "array number %zu has the extents %s, and the box%s needs %s", number + 1,
                       list_text(std::data(a.extents), a.axes).c_str(),
                       request_.kind == plan_kind::halo ? " with its ghost cells" : "",
                       list_text(std::data(wanted.extents), wanted.axes).c_str());
  }

  [[nodiscard]] transfers transfers_of(std::span<const array> arrays, bool adds, call_site where) const {
    transfers all;
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      const array& a = arrays[i];
      const auto list = [&](std::vector<transfer>& into, const std::vector<piece>& pieces) {
        for (const piece& p : pieces) into.push_back({p.peer, a.part(p.cells).in_message_order(request_.fastest)});
      };
      if (request_.kind == plan_kind::exchange) {
        (a.written ? all.incoming : all.outgoing).push_back({listed_[i].peer, a.in_message_order(request_.fastest)});
      } else if (request_.kind == plan_kind::halo) {
        require_shape(a, i, request_.box, where);
        if (adds && a.number().bytes == 0)
          fail<usage_error>(where, "array number %zu is not of numbers, and cannot be summed", i + 1);
        list(all.outgoing, adds ? routes_.receives : routes_.sends);
        list(all.incoming, adds ? routes_.sends : routes_.receives);
      } else {
        require_shape(a, i, a.written ? request_.box_after : request_.box, where);
        if (const array& from = arrays[i - i % 2]; a.element != from.element || a.kind != from.kind)
          fail<usage_error>(where, "%s cannot be redistributed into %s", from.type_text().c_str(),
                            a.type_text().c_str());
        a.written ? list(all.incoming, routes_.receives) : list(all.outgoing, routes_.sends);
      }
    }
    return all;
  }

  channel_owner channel_;
  plan_request request_;
  exchanger exchanger_;
  routes routes_;
  std::vector<transfer> listed_;
  bool broken_ = false;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::messaging
