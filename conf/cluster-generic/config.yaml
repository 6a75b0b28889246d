# SGE or PBS: `subspace-asr run --profile cluster-generic`. See docs/clusters.md.
executor: cluster-generic
jobs: 100
local-cores: 2
retries: 1  # with twice the memory and time
latency-wait: 60
max-status-checks-per-second: 2
# The Snakefile sets SUBSPACE_ASR_PYTHON.
cluster-generic-submit-cmd: >-
  "$SUBSPACE_ASR_PYTHON" -P -m subspace_asr.workflow.qsub submit {threads} {resources.mem_mb} {resources.runtime}
cluster-generic-status-cmd: >-
  "$SUBSPACE_ASR_PYTHON" -P -m subspace_asr.workflow.qsub status
cluster-generic-cancel-cmd: qdel
