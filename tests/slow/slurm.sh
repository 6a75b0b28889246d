#!/usr/bin/env bash
# Runs the demo through a one-node Slurm, cancels a job, resumes, and compares the scores with a local run's.
#
# It starts a Slurm of its own, so run it as root on a machine or in a container that has none configured. It needs
# Debian's slurmctld, slurmd, slurm-client and munge, and the extra `slurm`. Arguments are settings, such as shards=2.
set -euo pipefail
conf=/etc/slurm/slurm.conf # srun inside the jobs ignores $SLURM_CONF
if [[ -e $conf ]]; then
  echo "error: $conf exists, and this test would replace it. Use a machine without Slurm." >&2
  exit 2
fi
scratch=$(mktemp -d)
chmod 755 "$scratch"
stop() {
  scancel --me 2>/dev/null || true
  cat "$scratch"/*.pid 2>/dev/null | xargs -r kill || true
  rm -f "$conf"
  echo "The runs and their logs are in $scratch"
}
trap stop EXIT

mkdir -p "$scratch"/{state,spool,local} "$scratch/on \$lurm" "$(dirname $conf)"
host=$(hostname -s)
cat >$conf <<END
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$scratch/munge.socket
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool
SlurmctldPidFile=$scratch/slurmctld.pid
SlurmdPidFile=$scratch/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0
MinJobAge=600
SlurmdParameters=config_overrides
NodeName=$host NodeAddr=127.0.0.1 CPUs=$(nproc --all) RealMemory=4000
PartitionName=all Nodes=ALL Default=YES State=UP
END
(umask 077 && head -c 128 /dev/urandom >"$scratch/munge.key")
munged --force --key-file "$scratch/munge.key" --socket "$scratch/munge.socket" --pid-file "$scratch/munged.pid" \
  --log-file "$scratch/munged.log" --seed-file "$scratch/munged.seed"
slurmctld
slurmd
until [[ $(sinfo --noheader --format %t 2>/dev/null) == idle ]]; do sleep 1; done

on_slurm() {
  subspace-asr run --profile slurm --snakemake-output --slurm-status-command squeue --seconds-between-status-checks 2 --retries 0 \
    --config recipe=demo "$@"
}
cd "$scratch/on \$lurm"
on_slurm "$@" >first.log 2>&1 &
until compgen -G 'work/demo/log/enhance/*/*.log' >/dev/null && job=$(squeue -h -t R -o %i | grep -m1 .); do
  kill -0 $! || { cat first.log && exit 1; }
  sleep 0.2
done
scancel "$job"
if wait $!; then
  echo "error: the run did not notice that its job $job was cancelled." >&2
  exit 1
fi
on_slurm "$@" >second.log 2>&1

# One core, as a cluster job has, since a network rounds differently on more.
(cd "$scratch/local" && subspace-asr run --cores 1 --config recipe=demo "$@" >log 2>&1)
for table in scores.tsv classifier.tsv quality.tsv; do
  cmp {.,"$scratch/local"}/work/demo/results/$table
done
echo "Job $job was cancelled, $(cat ./*.log | grep -c 'has been submitted') were submitted, and the tables are equal."
