// A plan's communicator, and the notes by which pairs of ranks keep in step on it.
//
// A rank never waits to send a note. Its last to each peer says that its plan is gone, and it goes on receiving, at
// later chances, until it has that note from each peer. So a peer that still steps gets an error and no hang, and the
// communicator is freed with no message left in it. Ranks so call MPI_Comm_free at different times, which relies on its
// being local, as the standard expects of implementations.
#pragma once

#include <hipbuf/detail/mpi/trouble.hpp>
#include <hipbuf/interop/ipc.hpp>
#include <memory>
#include <mutex>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail::messaging {

/// What one rank says of its messages with another in a step.
struct terms {
  struct direction {
    std::uint64_t hash = 0;  ///< Of the shapes and types.
    std::size_t bytes = 0;

    friend bool operator==(const direction&, const direction&) = default;
  } out, in;
};

/// links.hpp says when each is sent.
enum class note_kind : std::uint8_t { hello, mapped, packed, gone };

struct note {
  note_kind kind = note_kind::gone;
  bool cannot_map = false;
  terms offered;
  ipc_handle inbox;
  failure failed;  ///< With no failure, its text names the arrays.
};

enum message_tag : int { note_tag, data_tag };

inline void require_running_mpi(call_site where) {
  int started = 0, ended = 0;
  (void)MPI_Initialized(&started);
  (void)MPI_Finalized(&ended);
  if (started == 0 || ended != 0) fail<usage_error>(where, "a plan must be made between MPI_Init and MPI_Finalize");
}

class channel {
 public:
  /// The notes to and from one peer.
  struct line {
    explicit line(int rank) noexcept : peer(rank) {}

    int peer;
    bool gone = false;  ///< The peer has said so.
    note said[4];
    MPI_Request sending[4] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    note heard;
    MPI_Request draining = MPI_REQUEST_NULL;
  };

  /// Collective.
  channel(MPI_Comm parent, call_site where) {
    int joins_groups = 0;
    require_running_mpi(where);
    if (parent == MPI_COMM_NULL) fail<usage_error>(where, "the communicator is MPI_COMM_NULL");
    check_mpi(MPI_Comm_test_inter(parent, &joins_groups), "MPI_Comm_test_inter", where);
    if (joins_groups != 0) fail<usage_error>(where, "a plan cannot be made on an intercommunicator");
    check_mpi(MPI_Comm_dup(parent, &comm_), "MPI_Comm_dup", where);
    (void)MPI_Comm_rank(comm_, &rank_);
    (void)MPI_Comm_size(comm_, &ranks_);
  }

  [[nodiscard]] MPI_Comm comm() const noexcept { return comm_; }
  [[nodiscard]] int rank() const noexcept { return rank_; }
  [[nodiscard]] int ranks() const noexcept { return ranks_; }

  void require_open(call_site where) const {
    if (closed_) fail<usage_error>(where, "a plan cannot be used after MPI_Finalize");
  }

  /// Collective. If `action` throws on any rank, this throws on all.
  template <class Action>
  void together(call_site where, Action action) const {
    trouble mine;
    int first = mine.absorb(action) ? ranks_ : rank_;
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, comm_), "MPI_Allreduce", where);
    if (first == ranks_) return;
    const failure theirs = from_rank(first, mine.described(), where);
    mine.raise_any();
    theirs.raise(first, where);
  }

  /// Collective. It gives that rank's value.
  template <class T>
  [[nodiscard]] T from_rank(int root, T value, call_site where) const {
    check_mpi(MPI_Bcast(&value, sizeof value, MPI_BYTE, root, comm_), "MPI_Bcast", where);
    return value;
  }

  /// Collective. A rank is the peer of each of its peers.
  void set_peers(const std::vector<int>& peers, call_site where) {
    std::vector<line> fresh;
    together(where, [&] { fresh = std::vector<line>(peers.begin(), peers.end()); });
    lines_ = std::move(fresh);
  }

  /// For a plan that learns its peers later, from `census`. A rank that closes before that takes part with no wait.
  void expect_census(call_site where) {
    std::vector<char> fresh;
    together(where, [&] { fresh.resize(2 * static_cast<std::size_t>(ranks_)); });
    flags_ = std::move(fresh);
  }
  [[nodiscard]] bool awaits_census() const noexcept { return !flags_.empty(); }
  void name_peer(int peer) noexcept { flags_[static_cast<std::size_t>(peer)] = named; }

  /// Collective. It gives the other ranks that this one has named, or that have named it.
  [[nodiscard]] std::vector<int> census(call_site where) {
    check_mpi(start_census(), "MPI_Ialltoall", where);
    check_mpi(MPI_Wait(&counting_, MPI_STATUS_IGNORE), "MPI_Wait", where);
    const std::vector<char> flags = std::exchange(flags_, {});
    std::vector<int> peers;
    for (int peer = 0; peer < ranks_; ++peer) {
      const char mine = flags[static_cast<std::size_t>(peer)], theirs = (flags.data() + ranks_)[peer];
      if (theirs == absent) refuse_gone(peer, where);
      if (peer != rank_ && (mine == named || theirs == named)) peers.push_back(peer);
    }
    return peers;
  }

  [[noreturn]] static void refuse_gone(int peer, call_site where) {
    fail<usage_error>(where, "rank %d has destroyed its plan: it may have ended with an error, or taken fewer steps",
                      peer);
  }

  void say(std::size_t to, const note& what, call_site where) {
    if (!lines_[to].gone) check_mpi(send(lines_[to], what), "MPI_Isend", where);
  }

  /// Waits for a peer's next note.
  const note& hear(std::size_t from, call_site where) {
    line& l = lines_[from];
    if (l.gone) return l.heard;
    check_mpi(MPI_Recv(&l.heard, sizeof(note), MPI_BYTE, l.peer, note_tag, comm_, MPI_STATUS_IGNORE), "MPI_Recv",
              where);
    l.gone = l.heard.kind == note_kind::gone;
    return l.heard;
  }

  void close() noexcept {
    if (std::exchange(closed_, true)) return;
    for (line& l : lines_) (void)send(l, {});
    if (!awaits_census()) return;
    std::fill(flags_.begin(), flags_.end(), absent);
    (void)start_census();
  }

  /// Frees the communicator if it is closed and nothing more will come, and says whether it is free. It does not wait.
  bool try_to_free() noexcept {
    if (!closed_ || comm_ == MPI_COMM_NULL) return closed_;
    bool done = are_complete(&counting_, 1);
    for (line& l : lines_) done = drain(l) && are_complete(l.sending, 4) && done;
    if (done) (void)MPI_Comm_free(&comm_);
    return done;
  }

 private:
  enum flag : char { unnamed, named, absent };

  int start_census() noexcept {
    return MPI_Ialltoall(flags_.data(), 1, MPI_BYTE, flags_.data() + ranks_, 1, MPI_BYTE, comm_, &counting_);
  }

  int send(line& l, const note& what) const noexcept {
    const auto slot = static_cast<std::size_t>(what.kind);
    (void)MPI_Wait(&l.sending[slot], MPI_STATUS_IGNORE);  // that of the last step
    l.said[slot] = what;
    return MPI_Isend(&l.said[slot], sizeof(note), MPI_BYTE, l.peer, note_tag, comm_, &l.sending[slot]);
  }

  static bool are_complete(MPI_Request* requests, int count) noexcept {
    int complete = 0;
    return MPI_Testall(count, requests, &complete, MPI_STATUSES_IGNORE) != MPI_SUCCESS || complete != 0;
  }

  bool drain(line& l) const noexcept {
    while (!l.gone) {
      if (l.draining == MPI_REQUEST_NULL &&
          MPI_Irecv(&l.heard, sizeof(note), MPI_BYTE, l.peer, note_tag, comm_, &l.draining) != MPI_SUCCESS)
        return true;
      if (!are_complete(&l.draining, 1)) return false;
      l.gone = l.heard.kind == note_kind::gone;
    }
    return true;
  }

  MPI_Comm comm_ = MPI_COMM_NULL;
  int rank_ = 0;
  int ranks_ = 0;
  bool closed_ = false;
  std::vector<line> lines_;
  std::vector<char> flags_;  ///< For each rank, what the census tells it, and then what it answers.
  MPI_Request counting_ = MPI_REQUEST_NULL;
};

/// Owns a channel, which outlives it until its peers have closed too. MPI_Finalize ends those that are left.
class channel_owner {
 public:
  channel_owner(MPI_Comm parent, call_site where) : channel_(std::make_shared<channel>(parent, where)) {
    const std::lock_guard lock(all().lock);
    all().channels.push_back(channel_);
    free_closed();
  }
  channel_owner(const channel_owner&) = delete;
  channel_owner& operator=(const channel_owner&) = delete;
  ~channel_owner() {
    if (process().forked) return;
    const std::lock_guard lock(all().lock);
    channel_->close();
    free_closed();
  }

  channel& operator*() const noexcept { return *channel_; }
  channel* operator->() const noexcept { return channel_.get(); }

 private:
  struct list {
    std::mutex lock;
    std::vector<std::shared_ptr<channel>> channels;
  };

  /// MPI_Finalize deletes the attributes of MPI_COMM_SELF first, while MPI still works.
  HIPBUF_DETAIL_SHARED static list& all() {
    static list* const one = [] {
      stay_loaded();
      int key = 0;
      (void)MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, end_all, &key, nullptr);
      (void)MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
      (void)MPI_Comm_free_keyval(&key);
      return new list;
    }();
    return *one;
  }

  static void free_closed() noexcept {
    std::erase_if(all().channels, [](const auto& each) { return each->try_to_free(); });
  }

  static int end_all(MPI_Comm /*self*/, int /*key*/, void* /*value*/, void* /*extra*/) noexcept {
    const std::lock_guard lock(all().lock);
    for (const auto& each : all().channels) each->close();
    while (!all().channels.empty()) free_closed();
    return MPI_SUCCESS;
  }

  std::shared_ptr<channel> channel_;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::messaging
