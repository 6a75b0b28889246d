# Slurm: `subspace-asr run --profile slurm`. See docs/clusters.md.
executor: slurm
jobs: 100
local-cores: 2
retries: 1  # with twice the memory and time
latency-wait: 60
slurm-pass-command-as-script: true  # or else a `$` in a path would be expanded
slurm-init-seconds-before-status-checks: 5
