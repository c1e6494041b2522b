#!/bin/bash
#SBATCH --job-name=heat
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --time=00:10:00

# Submit from the folder that holds the program, with your site's account and partition:
#   sbatch --account=ACCOUNT --partition=PARTITION heat.slurm [--gpu-aware]
# Each rank sees all the GPUs of its node and takes one by its local rank.
# --gpu-aware needs an MPI built for it, and with Cray MPICH also MPICH_GPU_SUPPORT_ENABLED=1.
srun ./heat 1024 --steps 2000 --image "heat-$SLURM_JOB_ID.ppm" "$@"
