#include "mpi/world.hpp"

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): they are MPI's
int MPI_Comm_split_type(MPI_Comm comm, int type, int key, MPI_Info info, MPI_Comm* result) {
  if (testing::watch.ranks_on_a_node == 0) return PMPI_Comm_split_type(comm, type, key, info, result);
  return PMPI_Comm_split(comm, testing::world::get().rank / testing::watch.ranks_on_a_node, key, result);
}

namespace {
int count_freed(MPI_Comm /*comm*/, int /*key*/, void* /*value*/, void* /*extra*/) {
  --testing::watch.communicators;
  return MPI_SUCCESS;
}
}  // namespace

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm* result) {
  static int key = MPI_KEYVAL_INVALID;
  if (key == MPI_KEYVAL_INVALID) MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, count_freed, &key, nullptr);
  const int status = PMPI_Comm_dup(comm, result);
  ++testing::watch.communicators;
  MPI_Comm_set_attr(*result, key, nullptr);
  return status;
}

int MPI_Isend(const void* data, int count, MPI_Datatype type, int rank, int tag, MPI_Comm comm, MPI_Request* request) {
  testing::watch.data_messages += tag == hipbuf::detail::messaging::data_tag ? 1 : 0;
  return PMPI_Isend(data, count, type, rank, tag, comm, request);
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

namespace testing {
namespace {

/// It holds two plans through MPI_Finalize: one in the middle of a step, and one that was never started.
class session : public world {
 public:
  session() {
    hipbuf::device::for_local_rank().make_default();
    const hipbuf::stream s;  // so that HIP is started first, and ends last
    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const char* const setting = std::getenv("HIPBUF_MPI");
    takes_device_memory = (setting != nullptr && contains(setting, "device")) || hipbuf::platform() == "simulator" ||
                          hipbuf::detail::messaging::mpi_takes_device_memory();
    started_ = {MPI_COMM_WORLD, {.first = rank, .extents = 1}, {.periodic = {true}}};
    unstarted_ = mpi::exchange(MPI_COMM_WORLD);
    line_ = hipbuf::to_device(std::vector(3, 0));
    started_.start(s, line_);
    if (rank % 2 == 0) unstarted_ = {};
  }
  session(const session&) = delete;
  session& operator=(const session&) = delete;

  ~session() {  // NOLINT(bugprone-exception-escape): that would fail the test, as it should
    MPI_Finalize();
    const std::string refusal = mismatch(message_of<hipbuf::usage_error>([&] { started_.finish({}); }), "MPI_Finalize");
    if (watch.communicators == 0 && refusal == no_mismatch) return;
    (void)std::fprintf(stderr, "after MPI_Finalize: %d communicators, %s\n", watch.communicators, refusal.c_str());
    std::_Exit(1);
  }

 private:
  mpi::halo<1> started_;
  mpi::exchange unstarted_;
  hipbuf::device_buffer<int> line_;
};

}  // namespace

const world& world::get() {
  static session one;
  return one;
}

}  // namespace testing
