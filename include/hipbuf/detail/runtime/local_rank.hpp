// Finds a process's rank on its node, in the variables that launchers set.
#pragma once

#include <hipbuf/detail/base/environment.hpp>
#include <initializer_list>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// A process inherits the variables of every launcher above it, so the innermost must be asked first.
[[gnu::cold]] inline std::optional<std::size_t> local_rank(call_site where) {
  const auto first_of = [&](std::initializer_list<const char*> names) -> std::optional<std::size_t> {
    for (const char* name : names) {
      if (const auto rank = number_from_environment(name, where)) return rank;
    }
    return std::nullopt;
  };
  // torchrun may itself have been started by mpirun. Otherwise LOCAL_RANK is too common a name to trust before MPI's.
  if (const auto rank = std::getenv("TORCHELASTIC_RUN_ID") != nullptr ? first_of({"LOCAL_RANK"}) : std::nullopt) {
    return rank;
  }
  if (const auto rank =
          first_of({"OMPI_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "PALS_LOCAL_RANKID",
                    "PMI_LOCAL_RANK", "JSM_NAMESPACE_LOCAL_RANK", "MPT_LRANK", "LOCAL_RANK", "FLUX_TASK_LOCAL_ID"})) {
    return rank;
  }
  // Slurm's are those of the job script, or of a launcher's daemon, if another launcher numbers this process otherwise.
  const auto by_slurm = first_of({"SLURM_PROCID"});
  const auto by_launcher = by_slurm ? first_of({"PMIX_RANK", "PMI_RANK"}) : std::nullopt;
  return by_launcher && by_launcher != by_slurm ? std::nullopt : first_of({"SLURM_LOCALID"});
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
