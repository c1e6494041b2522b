// Device memory that two real processes share. The second is this program again, running its one hidden case.
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <hipbuf/interop/ipc.hpp>

#include "support/gate.hpp"
#include "support/resources.hpp"

namespace ipc_test {

using hipbuf::ipc_handle;
using hipbuf::ipc_mapping;
using hipbuf::usage_error;
using testing::counting;
using ints = hipbuf::device_buffer<int>;

static_assert(std::is_trivially_copyable_v<ipc_handle>);

constexpr int partner_socket = 100;

/// The other process. For each handle it gives the sum of the elements and sets them to 7, and it keeps every mapping.
class partner {
 public:
  partner() {
    int ends[2] = {};
    REQUIRE(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], partner_socket);
    std::string program = "/proc/self/exe";
    std::string its_case = "partner";
    char* arguments[] = {program.data(), its_case.data(), nullptr};
    REQUIRE(posix_spawn(&process_, program.c_str(), &actions, nullptr, arguments, environ) == 0);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    socket_ = ends[0];
  }
  partner(const partner&) = delete;
  partner& operator=(const partner&) = delete;
  ~partner() {
    close(socket_);
    int status = -1;
    waitpid(process_, &status, 0);
    CHECK(status == 0);
  }

  [[nodiscard]] int sum_and_set(const ipc_handle& shared) const {
    int sum = -1;
    REQUIRE(send(socket_, &shared, sizeof shared, MSG_NOSIGNAL) == sizeof shared);
    REQUIRE(recv(socket_, &sum, sizeof sum, 0) == sizeof sum);
    return sum;
  }

 private:
  pid_t process_ = 0;
  int socket_ = -1;
};

TEST_CASE("partner", "[.]") {
  const testing::reported_errors reported;
  std::vector<ipc_mapping<int>> mappings;
  for (ipc_handle shared; recv(partner_socket, &shared, sizeof shared, 0) == sizeof shared;) {
    const auto span = mappings.emplace_back(shared).span();
    const std::vector<int> seen = span.to_host();
    const int sum = std::accumulate(seen.begin(), seen.end(), 0);
    hipbuf::fill(span, 7);
    REQUIRE(send(partner_socket, &sum, sizeof sum, MSG_NOSIGNAL) == sizeof sum);
  }
  const auto old = mappings.at(0).span();
  mappings.erase(mappings.begin());
  CHECK_THROWS_AS(old.to_host(), hipbuf::hazard_error);
  for (const auto& mapping : mappings) CHECK(mapping.span().to_host() == std::vector(mapping.size(), 7));
  mappings.clear();
  CHECK(reported.text().empty());
}

TEST_CASE("another process reads and writes plain buffers, parts of them, and pooled blocks of one chunk",
          "[needs-ipc]") {
  const hipbuf::stream s;
  ints first = hipbuf::to_device_async(counting(4, 10), s);
  ints second = hipbuf::to_device_async(counting(4, 20), s);
  ints plain = hipbuf::to_device(counting(6));
  {
    const partner other;
    CHECK(other.sum_and_set(hipbuf::share(first)) == 46);
    CHECK(other.sum_and_set(hipbuf::share(second)) == 86);
    CHECK(other.sum_and_set(hipbuf::share(plain.subspan(2, 3))) == 9);
    CHECK(other.sum_and_set(hipbuf::share(plain.subspan(2, 2))) == 14);
    CHECK(other.sum_and_set(hipbuf::share(plain.first(0))) == 0);
  }
  CHECK(first.to_host() == std::vector(4, 7));
  CHECK(second.to_host() == std::vector(4, 7));
  CHECK(plain.to_host() == std::vector{0, 1, 7, 7, 7, 5});
}

TEST_CASE("a process may map its own memory, as a rank that is its own neighbour does", "[needs-ipc]") {
  ints buffer = hipbuf::to_device(counting(4));
  const ipc_mapping<int> mapping(hipbuf::share(buffer.last(2)));
  CHECK(mapping.span().to_host() == std::vector{2, 3});
}

TEST_CASE("a mapping keeps the size and the constness of the elements") {
  ints buffer = hipbuf::to_device(counting(4));
  CHECK_REFUSED(usage_error, "elements of 8", ipc_mapping<double>(hipbuf::share(buffer)));
  CHECK_REFUSED(usage_error, "as const", ipc_mapping<int>(hipbuf::share(std::as_const(buffer))));
  CHECK(ipc_mapping<const char>(hipbuf::share(std::as_const(buffer))).size() == 16);
}

TEST_CASE("memory that HIP cannot share is refused", "[needs-ipc]") {
  hipbuf::managed_buffer<int> managed(4);
  CHECK_REFUSED(usage_error, "only device memory", hipbuf::share(managed));
  ints gone(4);
  const auto old = gone.span();
  gone.reset();
  CHECK_THROWS_AS(hipbuf::share(old), hipbuf::hazard_error);

  SKIP_IF(!testing::has_backing(hipbuf::pool_backing::virtual_memory), "the runtime has no virtual memory");
  const hipbuf::stream s;
  hipbuf::memory_pool pages({.backing = hipbuf::pool_backing::virtual_memory});
  ints block(4, s, pages);
  CHECK_REFUSED(usage_error, "cannot share", hipbuf::share(block));
}

TEST_CASE("a handle of another process with the same id is not taken for this one's", "[needs-ipc]") {
  ints buffer(4);
  ipc_handle::parts elsewhere = parts_of(hipbuf::share(buffer));
  ++elsewhere.token;
  CHECK_REFUSED(hipbuf::hazard_error, "the /dev/shm of this node", ipc_mapping<int>(ipc_handle(elsewhere)));
}

TEST_CASE("a mapping keeps its values when the owner goes, and no new one can be made", "[needs-ipc]") {
  const hipbuf::stream s;
  hipbuf::memory_pool pool;
  ints owner = hipbuf::to_device_async(counting(4), s, pool);
  const ipc_handle shared = hipbuf::share(owner);
  {
    const partner other;
    CHECK(other.sum_and_set(shared) == 6);
    CHECK(other.sum_and_set(shared) == 28);
    owner.reset();
    ints next(4, s, pool);
    hipbuf::fill(next, 1, s);  // the partner's last check is that it still sees its sevens
  }
  CHECK_REFUSED(hipbuf::hazard_error, "freed or moved", ipc_mapping<int>(shared));
}

TEST_CASE("a process's mapping of its own memory goes stale with the owner", "[needs-ipc]") {
  const hipbuf::stream s;
  ints owner = hipbuf::to_device_async(counting(4), s);
  const ipc_mapping<int> mapping(hipbuf::share(owner));
  owner.reset();
  const ints next = hipbuf::to_device_async(counting(4, 9), s);
  CHECK_THROWS_AS(hipbuf::fill(mapping.span(), 0), hipbuf::hazard_error);
  CHECK(next.to_host() == counting(4, 9));
}

TEST_CASE("share comes after the work that is queued on the buffer", "[needs-ipc]") {
  const hipbuf::stream s = testing::non_blocking();
  ints plain = hipbuf::to_device(counting(4));
  const partner other;
  testing::gate busy(s);
  hipbuf::fill_async(plain, 5, s);
  busy.open_soon();
  CHECK(other.sum_and_set(hipbuf::share(plain)) == 20);
  CHECK(other.sum_and_set(hipbuf::share(plain)) == 28);
}

}  // namespace ipc_test
