/// @file
/// Exchanges between MPI ranks: halos, redistributions, and any other pattern. It needs MPI 3.1.
///
/// Making a plan is collective, and if it fails on one rank it throws on all. The plan belongs to the current device,
/// and has a communicator of its own. All ranks then start and finish their plans in the same order. An error in a step
/// is thrown on the rank that has it and on every rank that is left without its cells. The plan can be used again.
///
/// Arrays may be of any memory. The first step with certain arrays allocates, and may wait for the device and for the
/// peers to start; later ones do neither, for the last 32 sets of addresses. A plan is move-only, and for one thread at
/// a time. Destroying it waits for the device and for no other rank, and may come after `MPI_Finalize`.
#pragma once

#include <array>
#include <hipbuf/detail/mpi/plan_base.hpp>
#include <hipbuf/loan.hpp>
#include <hipbuf/view.hpp>

/// Exchanges between MPI ranks.
namespace hipbuf::inline HIPBUF_RELEASE::mpi {

/// An integer for each axis, from integers of any type.
template <std::size_t Rank>
struct indices : std::array<std::int64_t, Rank> {
  static_assert(Rank >= 1 && Rank <= detail::max_rank, "hipbuf: a box has from 1 to 15 axes");

  /// Zeros.
  constexpr indices() noexcept : std::array<std::int64_t, Rank>{} {}
  /// One value for each axis.
  template <detail::integer... I>
    requires(sizeof...(I) == Rank)
  constexpr indices(I... values) noexcept : std::array<std::int64_t, Rank>{static_cast<std::int64_t>(values)...} {}
  /// The same from an array.
  template <detail::integer I>
  constexpr indices(const std::array<I, Rank>& values) noexcept : indices() {
    for (std::size_t i = 0; i < Rank; ++i) (*this)[i] = static_cast<std::int64_t>(values[i]);
  }
};

/// The same, or one value for all axes.
template <std::size_t Rank>
struct widths : indices<Rank> {
  using indices<Rank>::indices;

  /// That value on every axis.
  template <detail::integer I>
  constexpr widths(I value) noexcept {
    this->fill(static_cast<std::int64_t>(value));
  }
};

/// A rank's part of the whole index space. The boxes of all ranks must tile a box; any may be empty.
template <std::size_t Rank>
struct box {
  indices<Rank> first{};    ///< The lowest index along each axis.
  indices<Rank> extents{};  ///< The number of cells along each.
};

/// Which ghost cells a halo fills. All ranks give the same.
template <std::size_t Rank>
struct halo_options {
  widths<Rank> width = 1;             ///< The ghost cells on each side. They may reach past a neighbour.
  std::array<bool, Rank> periodic{};  ///< Ghost cells outside an axis that is not periodic are left alone.
  bool corners = true;                ///< Without them, only the ghost cells straight off a face are filled.
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::mpi

namespace hipbuf::inline HIPBUF_RELEASE::detail::messaging {

template <std::size_t Rank>
region region_of(const mpi::box<Rank>& b) noexcept {
  region r{Rank};
  std::copy_n(b.first.data(), Rank, r.first.data());
  std::copy_n(b.extents.data(), Rank, r.extents.data());
  return r;
}

template <std::size_t Rank>
ghost_layers layers_of(const mpi::halo_options<Rank>& options) noexcept {
  ghost_layers layers{.corners = options.corners};
  std::copy_n(options.width.data(), Rank, layers.width.data());
  std::copy_n(options.periodic.data(), Rank, layers.periodic.data());
  return layers;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::messaging

namespace hipbuf::inline HIPBUF_RELEASE::mpi {

/// Fills the ghost cells around each rank's box from the cells that they mirror.
template <std::size_t Rank>
class halo : public detail::messaging::plan_base {
 public:
  /// An empty plan, to assign to.
  halo() noexcept = default;

  /// Collective.
  /// @throws bounds_error if the boxes overlap or leave a hole, and usage_error if the ranks' options differ.
  halo(MPI_Comm comm, const box<Rank>& mine, const halo_options<Rank>& options = {},
       call_site where = call_site::here())
      : plan_base(comm,
                  {.kind = detail::messaging::plan_kind::halo,
                   .box = detail::messaging::region_of(mine),
                   .layers = detail::messaging::layers_of(options)},
                  where) {}

  /// Queues the packing on `s`. Each argument is a view of the box with its ghost cells, or a range of such views, of
  /// any element type. Later work on `s` may change the box's own cells, and must leave the ghost cells until `finish`.
  /// @throws bounds_error if a view has other extents, or overlaps another.
  template <detail::operand... Arrays>
  void start(detail::messaging::stream_at s, Arrays&&... fields) {
    start_as<false>(s, std::forward<Arrays>(fields)...);
  }

  /// `start` and `finish`.
  template <detail::operand... Arrays>
  void run(detail::messaging::stream_at s, Arrays&&... fields) {
    start_as<false>(s, std::forward<Arrays>(fields)...);
    finish(s.stream, s.where);
  }

  /// The reverse of `run`: adds each ghost cell to the cell that it mirrors, and leaves the ghost cells as they are.
  /// The same boxes give the same bits on every transport. For pageable memory, or without the library's kernels, the
  /// host adds.
  template <detail::operand... Arrays>
  void sum(detail::messaging::stream_at s, Arrays&&... fields) {
    start_as<true>(s, std::forward<Arrays>(fields)...);
    finish(s.stream, s.where);
  }

 private:
  template <bool Adds, class... Arrays>
  void start_as(const detail::messaging::stream_at& s, Arrays&&... fields) {
    start_with(s, Adds, [&]([[maybe_unused]] auto& arrays) {
      (detail::messaging::list_fields<Rank, Adds>(arrays, std::forward<Arrays>(fields)), ...);
    });
  }
};

/// Moves cells from one set of boxes to another, as from pencils along one axis to those along the next.
template <std::size_t Rank>
class redistribution : public detail::messaging::plan_base {
 public:
  /// An empty plan, to assign to.
  redistribution() noexcept = default;

  /// Collective.
  /// @throws bounds_error unless both sets of boxes tile the same box.
  redistribution(MPI_Comm comm, const box<Rank>& before, const box<Rank>& after, call_site where = call_site::here())
      : plan_base(comm,
                  {.kind = detail::messaging::plan_kind::redistribution,
                   .box = detail::messaging::region_of(before),
                   .box_after = detail::messaging::region_of(after)},
                  where) {}

  /// Queues the packing on `s`. `from` and `to` are views of the two boxes, with their axes in the boxes' order and any
  /// strides. More such pairs may follow. Later work on `s` may change `from`, and must leave `to` until `finish`.
  /// @throws bounds_error if a view has other extents, or a destination overlaps another view.
  template <detail::operand From, detail::operand To, detail::operand... More>
    requires(sizeof...(More) % 2 == 0)
  void start(detail::messaging::stream_at s, From&& from, To&& to, More&&... more) {
    start_with(s, false, [&](auto& arrays) {
      detail::messaging::list_pairs<Rank>(arrays, std::forward<From>(from), std::forward<To>(to),
                                          std::forward<More>(more)...);
    });
  }

  /// `start` and `finish`.
  template <detail::operand... Arrays>
  void run(detail::messaging::stream_at s, Arrays&&... pairs) {
    start(s, std::forward<Arrays>(pairs)...);
    finish(s.stream, s.where);
  }
};

/// Any pattern of sections that are sent and received, again and again. A pair of ranks matches them in order, and
/// their extents must agree but for those of 1. Empty ones, and those of `MPI_PROC_NULL`, are left out.
class exchange : public detail::messaging::plan_base {
 public:
  /// An empty plan, to assign to.
  exchange() noexcept = default;

  /// Collective.
  explicit exchange(MPI_Comm comm, call_site where = call_site::here()) : plan_base(comm, {}, where) {}

  /// Adds an owner, span, view or range to send to a rank, which may be this one.
  /// @throws bounds_error if there is no such rank, and usage_error once the exchange has been started.
  template <detail::operand Section>
  exchange& send(Section&& section, int rank, call_site where = call_site::here()) {
    return add<false>(std::forward<Section>(section), rank, where);
  }

  /// The same for one to receive, which must overlap no other.
  template <detail::operand Section>
  exchange& receive(Section&& section, int rank, call_site where = call_site::here()) {
    return add<true>(std::forward<Section>(section), rank, where);
  }

  /// Queues the packing on `s`. The first call waits for all ranks, which then learn their peers.
  /// @throws hazard_error if a section's owner has gone.
  void start(const stream_ref& s, call_site where = call_site::here()) {
    start_with({s, where}, false, [](auto&) {});
  }

  /// `start` and `finish`.
  void run(const stream_ref& s, call_site where = call_site::here()) {
    start(s, where);
    finish(s, where);
  }

 private:
  template <bool Written, class Section>
  exchange& add(Section&& section, int rank, call_site where) {
    std::vector<detail::messaging::array> one;
    detail::messaging::list_array<detail::rank_of<detail::view_type_of<Section>>(), Written>(
        one, std::forward<Section>(section));
    made(where).add(one.front(), rank, where);
    return *this;
  }
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::mpi
