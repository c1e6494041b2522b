#!/bin/bash
#SBATCH --job-name=heat
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH --time=00:10:00

# For an HPE Cray EX with eight AMD GPUs a node. It follows the sites' manuals, and has not been run on one.
#
# Cray MPICH takes device memory only if the program links its GPU transport layer. Cray's wrapper CC adds that once
# craype-accel-amd-gfx90a is loaded, and hipcc and amdclang++ do not. So with those, configure with:
#   -DCMAKE_EXE_LINKER_FLAGS="$PE_MPICH_GTL_DIR_amd_gfx90a -Wl,--no-as-needed $PE_MPICH_GTL_LIBS_amd_gfx90a"
#
# Submit from the folder that holds the program, with your site's account and partition:
#   sbatch --account=ACCOUNT --partition=PARTITION heat.slurm
module load craype-accel-amd-gfx90a rocm

# Without this line, messages between nodes go through pinned memory, and that layer is not needed.
export MPICH_GPU_SUPPORT_ENABLED=1

# Each rank sees all the GPUs of its node, and takes one by its local rank. Binding each to one GPU, as --gpus-per-task
# does, can keep the ranks of a node from mapping each other's memory.
srun --gpu-bind=none ./heat 1024 --steps 2000 --image "heat-$SLURM_JOB_ID.ppm" "$@"
