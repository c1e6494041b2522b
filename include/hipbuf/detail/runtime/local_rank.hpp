// Finds a process's rank, in the variables that launchers set.
#pragma once

#include <hipbuf/detail/base/environment.hpp>
#include <initializer_list>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

inline std::optional<std::size_t> first_number_of(std::initializer_list<const char*> names, call_site where) {
  for (const char* name : names) {
    if (const auto number = number_from_environment(name, where)) return number;
  }
  return std::nullopt;
}

/// The rank on its node. A process inherits the variables of every launcher above it, so the innermost is asked first.
[[gnu::cold]] inline std::optional<std::size_t> local_rank(call_site where) {
  const auto first_of = [&](std::initializer_list<const char*> names) { return first_number_of(names, where); };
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

/// The rank in the whole job.
[[gnu::cold]] inline std::optional<std::size_t> global_rank(call_site where) {
  if (std::getenv("TORCHELASTIC_RUN_ID") != nullptr) return first_number_of({"RANK"}, where);
  return first_number_of({"OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK", "PALS_RANKID", "PMIX_RANK", "PMI_RANK",
                          "JSM_NAMESPACE_RANK", "FLUX_TASK_RANK", "SLURM_PROCID"},
                         where);
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
