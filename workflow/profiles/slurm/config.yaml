# Each job states its own threads, memory and minutes, and doubles the last two on a retry.
# Downloads stay on the login node. See docs/cluster.md.
executor: slurm
jobs: 50
local-cores: 2
retries: 2
latency-wait: 60
rerun-incomplete: true
# Name an account or a partition here, in a copy of this folder, if your cluster needs one:
# default-resources:
#   slurm_account: my_lab
#   slurm_partition: short
