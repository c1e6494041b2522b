// A rank's peers: whether each agrees on a step, and the memory that those of its node share with it.
//
// In each step two peers send each other these notes, and each says what its sender expects or why it has failed.
//
//   hello   Only between ranks that map each other's memory, as the step starts. It may offer a larger inbox.
//   mapped  Only if both have offered one. Until then the old ones stay.
//   packed  Once the messages are packed, which for a mapped peer means delivered. MPI's messages follow it, if both
//           were good.
//
// An inbox has two halves, which the steps use in turn. A peer's `packed` comes after it has unpacked the step before,
// so the half for the next step is free.
#pragma once

#include <hipbuf/detail/mpi/channel.hpp>
#include <hipbuf/detail/mpi/message_memory.hpp>
#include <hipbuf/detail/mpi/transport.hpp>
#include <span>

namespace hipbuf::inline HIPBUF_RELEASE::detail::messaging {

/// The memory of two ranks that map each other's.
struct inboxes {
  message_memory mine;
  ipc_handle handle;  ///< Of that.
  ipc_mapping<std::byte> theirs;

  [[nodiscard]] section incoming(unsigned half) const noexcept { return half_of(mine.all(), half); }
  [[nodiscard]] section outgoing(unsigned half) const noexcept { return half_of(section_of(theirs.span()), half); }

  /// Both ranks come to the same answer, if they agree on the terms.
  [[nodiscard]] bool suit(const terms& t) const noexcept {
    return mine.size() != 0 && 2 * t.in.bytes <= mine.size() && 2 * t.out.bytes <= theirs.size();
  }

 private:
  static section half_of(const section& all, unsigned half) noexcept {
    return bytes_of(all, half * (all.item_bytes / 2), all.item_bytes / 2);
  }
};

struct link {
  int peer = 0;
  way by = way::mapped;
  inboxes shared;
  inboxes offered;
  bool cannot_map = false;
  unsigned unheard = 0;  ///< The notes that it owes.
  bool agrees = false;   ///< All its notes of this step were good.
};

class links {
 public:
  /// Collective.
  links(channel& on, const transport_settings& settings, call_site where)
      : channel_(on), maps_(settings.maps()), must_map_(settings.must_map()) {
    int takes = settings.names(way::device) || (!settings.names(way::pinned) && mpi_takes_device_memory()) ? 1 : 0;
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, &takes, 1, MPI_INT, MPI_MIN, on.comm()), "MPI_Allreduce", where);
    through_mpi_ = takes != 0 ? way::device : way::pinned;
  }

  [[nodiscard]] std::span<const link> all() const noexcept { return links_; }
  [[nodiscard]] way through_mpi() const noexcept { return through_mpi_; }

  [[nodiscard]] bool uses(way w) const noexcept {
    return std::any_of(links_.begin(), links_.end(), [&](const link& l) { return l.by == w; });
  }

  /// Collective. The peers rise.
  void connect(const std::vector<int>& peers, call_site where) {
    MPI_Comm node = MPI_COMM_NULL;
    check_mpi(MPI_Comm_split_type(channel_.comm(), MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node),
              "MPI_Comm_split_type", where);
    MPI_Group everyone{}, near{};
    (void)MPI_Comm_group(channel_.comm(), &everyone);
    (void)MPI_Comm_group(node, &near);
    trouble t;
    t.attempt([&] {
      for (const int peer : peers) {
        int there = MPI_UNDEFINED;
        (void)MPI_Group_translate_ranks(everyone, 1, &peer, near, &there);
        links_.emplace_back().peer = peer;
        links_.back().by = maps_ && there != MPI_UNDEFINED ? way::mapped : through_mpi_;
      }
    });
    (void)MPI_Group_free(&everyone);
    (void)MPI_Group_free(&near);
    (void)MPI_Comm_free(&node);
    channel_.together(where, [&] { t.raise_any(); });
    channel_.set_peers(peers, where);
  }

  /// What the notes of a step say. After an error of this rank's, `each` may be empty.
  struct offer {
    std::span<const terms> each;
    const char* arrays = "";
  };

  /// Starts a step. It waits only for the peers whose inboxes must grow, and gives whether any link has changed.
  bool greet(const offer& mine, int device, trouble& t, call_site where) {
    for (std::size_t i = 0; i < links_.size(); ++i) {
      for (link& l = links_[i]; l.unheard != 0; --l.unheard) channel_.hear(i, where);  // of a step that failed here
    }
    for (std::size_t i = 0; i < links_.size(); ++i) {
      link& l = links_[i];
      l.agrees = true;
      l.unheard = l.by == way::mapped ? 2 : 1;
      if (!t && l.by == way::mapped && !l.shared.suit(mine.each[i])) offer_inbox(l, mine.each[i], device, t, where);
    }
    for (std::size_t i = 0; i < links_.size(); ++i) {
      if (t) links_[i].offered = {};
      if (links_[i].by == way::mapped) say(i, note_kind::hello, mine, t, where);
    }
    return swap_inboxes(mine, t, where);
  }

  /// Tells every peer that the messages are packed, or why not.
  void announce(const offer& mine, const trouble& t, call_site where) {
    for (std::size_t i = 0; i < links_.size(); ++i) say(i, note_kind::packed, mine, t, where);
  }

  /// Waits until every peer has done that.
  void await(const offer& mine, trouble& t, call_site where) {
    for (std::size_t i = 0; i < links_.size(); ++i) {
      while (links_[i].unheard != 0) hear(i, mine, t, where);
    }
  }

 private:
  void offer_inbox(link& l, const terms& wanted, int device, trouble& t, call_site where) const {
    const std::size_t half = round_up(std::max<std::size_t>(wanted.in.bytes, 1), base_alignment);
    l.cannot_map = false;
    t.attempt([&] { l.offered.mine = {memory_kind::device, std::max(2 * half, l.shared.mine.size()), device, where}; });
    try_to_map(l, t, where, [&] { l.offered.handle = share_section(l.offered.mine.all(), 1, false, where); });
  }

  /// HIP can refuse to share memory on a sound node, as CUDA does where an MPI still maps what was at that address. The
  /// two ranks then go through MPI, unless they were told not to.
  template <class Action>
  void try_to_map(link& l, trouble& t, call_site where, Action action) const {
    t.attempt([&] {
      try {
        action();
      } catch (const error& e) {
        l.cannot_map = true;
        if (must_map_)
          fail<usage_error>(where, "HIPBUF_MPI asks for mapped memory with rank %d, but %s", l.peer, e.what());
      }
    });
  }

  bool swap_inboxes(const offer& mine, trouble& t, call_site where) {
    const auto is_growing = [&](std::size_t i) { return links_[i].offered.mine.size() != 0; };
    for (std::size_t i = 0; i < links_.size(); ++i) {
      if (!is_growing(i)) continue;
      link& l = links_[i];
      const note& hello = hear(i, mine, t, where);
      if (!l.agrees) {
        l.offered = {};
        continue;
      }
      if (!hello.cannot_map)
        try_to_map(l, t, where, [&] { l.offered.theirs = ipc_mapping<std::byte>(hello.inbox, where); });
      ++l.unheard;
      say(i, note_kind::mapped, mine, t, where);
    }
    bool changed = false;
    for (std::size_t i = 0; i < links_.size(); ++i) {
      if (!is_growing(i)) continue;
      link& l = links_[i];
      const bool refused = hear(i, mine, t, where).cannot_map || l.cannot_map;
      inboxes fresh = std::exchange(l.offered, {});
      if (!l.agrees) continue;
      l.shared = refused ? inboxes() : std::move(fresh);
      if (refused) l.by = through_mpi_;
      changed = true;
    }
    return changed;
  }

  void say(std::size_t i, note_kind kind, const offer& mine, const trouble& t, call_site where) {
    link& l = links_[i];
    note n{kind, l.cannot_map, t ? terms{} : mine.each[i], l.offered.handle, t.described()};
    if (!t) n.failed.set_text(mine.arrays);
    l.agrees = l.agrees && !t;
    channel_.say(i, n, where);
  }

  const note& hear(std::size_t i, const offer& mine, trouble& t, call_site where) {
    link& l = links_[i];
    const note& n = channel_.hear(i, where);
    --l.unheard;
    const terms& ours = mine.each[i];
    const bool good = t.absorb([&] {
      if (n.kind == note_kind::gone) channel::refuse_gone(l.peer, where);
      if (n.failed.kind != failure::none) n.failed.raise(l.peer, where);
      if (n.offered.out == ours.in && n.offered.in == ours.out) return;
      fail<usage_error>(
          where,
          "ranks %d and %d disagree on the shapes or types that they exchange\n  rank %d sends %zu bytes and "
          "expects %zu, for %s\n  rank %d sends %zu bytes and expects %zu, for %s",
          channel_.rank(), l.peer, channel_.rank(), ours.out.bytes, ours.in.bytes, mine.arrays, l.peer,
          n.offered.out.bytes, n.offered.in.bytes, n.failed.text);
    });
    l.agrees = l.agrees && good;
    return n;
  }

  channel& channel_;
  bool maps_;
  bool must_map_;
  way through_mpi_;
  std::vector<link> links_;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::messaging
