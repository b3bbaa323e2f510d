# For any scheduler whose submit command takes a script. This one suits PBS; docs/cluster.md has
# the lines for Grid Engine and LSF. Downloads stay on the login node.
executor: cluster-generic
cluster-generic-submit-cmd: >-
  qsub -V -l select=1:ncpus={threads}:mem={resources.mem_mb}mb
  -l walltime=$(( {resources.runtime} * 60 ))
cluster-generic-cancel-cmd: qdel
jobs: 50
local-cores: 2
retries: 2
latency-wait: 60
rerun-incomplete: true
