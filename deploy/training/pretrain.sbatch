#!/usr/bin/env bash
# From the checkout: sbatch --nodes=8 deploy/training/pretrain.sbatch OPTIONS_OF_PRETRAIN
#SBATCH --job-name=crawlmill-pretrain
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=8
#SBATCH --exclusive
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=TERM@300
set -euo pipefail

export TORCH_ELASTIC_SHUTDOWN_TIMEOUT=280 # seconds for the checkpoint after the signal
head_node=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n 1p)
# Slurm's own address for the node: its name may resolve to loopback there.
head_address=$(scontrol show node "$head_node" | sed -n 's/.*NodeAddr=\([^ ]*\).*/\1/p')
# shellcheck disable=SC2016 # each node's shell fills in its own number
srun --kill-on-bad-exit=1 --cpus-per-task="$SLURM_CPUS_ON_NODE" \
    bash -c 'exec "$0" -m torch.distributed.run --node-rank="$SLURM_NODEID" "$@"' \
    "${PYTHON:-python}" --nnodes="$SLURM_JOB_NUM_NODES" --nproc-per-node="${NPROC:-gpu}" \
    --master-addr="$head_address" --master-port="${PORT:-29500}" \
    -m trainer pretrain "$@"
