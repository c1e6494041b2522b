// Launchers that run inside one another, each of which leaves its variables to those below.
#include <list>

#include "support/testing.hpp"

namespace local_rank_test {

int device_with(std::initializer_list<std::pair<const char*, const char*>> variables) {
  std::list<testing::scoped_variable> set;
  for (const auto& [name, value] : variables) set.emplace_back(name, value);
  return hipbuf::device::for_local_rank().id();
}

TEST_CASE("a launcher's rank counts before the one that it inherits from Slurm") {
  const char* const name = GENERATE("LOCAL_RANK", "PMI_LOCAL_RANK", "JSM_NAMESPACE_LOCAL_RANK", "MPT_LRANK");
  CHECK(device_with({{"SLURM_LOCALID", "0"}, {name, "3"}}) == 3);
}

TEST_CASE("LOCAL_RANK counts before MPI's only under torchrun") {
  CHECK(device_with({{"OMPI_COMM_WORLD_LOCAL_RANK", "2"}, {"LOCAL_RANK", "3"}}) == 2);
  CHECK(device_with({{"OMPI_COMM_WORLD_LOCAL_RANK", "2"}, {"LOCAL_RANK", "3"}, {"TORCHELASTIC_RUN_ID", "a"}}) == 3);
}

TEST_CASE("Slurm's rank is not taken for a process that another launcher numbers otherwise") {
  CHECK(device_with({{"SLURM_LOCALID", "1"}, {"SLURM_PROCID", "9"}, {"PMI_RANK", "9"}}) == 1);
  CHECK_REFUSED(hipbuf::usage_error, "no local rank",
                device_with({{"SLURM_LOCALID", "0"}, {"SLURM_PROCID", "0"}, {"PMIX_RANK", "5"}}));
}

}  // namespace local_rank_test
