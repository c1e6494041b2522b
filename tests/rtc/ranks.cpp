// Eight processes that start together on an empty cache all get right results, and leave one entry for the next.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <hipbuf/detail/rtc/cache.hpp>
#include <hipbuf/rtc.hpp>

#include "rtc/scratch.hpp"

namespace {

bool rank_is_right(int rank, bool must_find_it_cached) {
  const auto add = hipbuf::program::from_source("__global__ void add(int* sum, int n) { *sum += n; }").kernel("add");
  hipbuf::stream s;
  auto sum = hipbuf::to_device(std::vector{100});
  hipbuf::launch(add, {}, s, sum, rank);
  return sum.to_host(s).at(0) == 100 + rank &&
         (!must_find_it_cached || hipbuf::detail::rtc::binaries().compiles() == 0);
}

/// The parent never starts HIP, which does not survive a fork.
bool ranks_are_right(int ranks, bool must_find_it_cached) {
  for (int rank = 0; rank != ranks; ++rank) {
    if (fork() != 0) continue;
    try {
      _exit(rank_is_right(rank, must_find_it_cached) ? 0 : 1);
    } catch (const std::exception& e) {
      std::fprintf(stderr, "rank %d: %s\n", rank, e.what());
      _exit(1);
    }
  }
  int right = 0;
  for (int status = 0; wait(&status) > 0;) right += status == 0 ? 1 : 0;
  std::fprintf(stderr, "%d of %d ranks are right\n", right, ranks);
  return right == ranks;
}

}  // namespace

int main() try {
  const rtc_testing::scratch folder;
  setenv("HIPBUF_CACHE_DIR", (folder.path() / "new" / "cache").c_str(), 1);
  const bool right = ranks_are_right(8, false) && ranks_are_right(1, true);
  std::fprintf(stderr, "the cache holds %zu files\n", folder.files().size());
  return right && folder.files().size() == 1 ? 0 : 1;
} catch (const std::exception& e) {
  std::fprintf(stderr, "%s\n", e.what());
  return 1;
}
