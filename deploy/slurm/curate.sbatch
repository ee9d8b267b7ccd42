#!/usr/bin/env bash
# FLINK_HOME=DIR sbatch --nodes=8 --time=12:00:00 deploy/slurm/curate.sbatch OPTIONS_OF_CURATE
#SBATCH --job-name=crawlmill-curate
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@120
set -euo pipefail

fail() {
    echo "error: $1" >&2
    exit 2
}
[ -x "${FLINK_HOME:-}/bin/jobmanager.sh" ] || fail "FLINK_HOME must name an unpacked Flink 1.20"
for program in crawlmill crawlmill-worker java keytool curl; do
    command -v "$program" >/dev/null || fail "$program is not on PATH"
done

# The folder of Flink's logs and key. All nodes must see it, as they do this job's own log.
export FLINK_LOG_DIR="$PWD/flink-$SLURM_JOB_ID"
key="$FLINK_LOG_DIR/key.p12"
rm -f "$key"
(umask 077 && mkdir -p "$FLINK_LOG_DIR")
# Whoever reaches Flink can run code as you. So its processes admit only those who can read this
# key, and it takes jobs on loopback alone.
keytool -genkeypair -keyalg RSA -dname CN=crawlmill -keystore "$key" -storepass unused 2>/dev/null

address_of() { scontrol show node "$1" | sed -n 's/.*NodeAddr=\([^ ]*\).*/\1/p'; }
head=$(address_of "$SLURMD_NODENAME")
rest=127.0.0.1:${PORT:-8081}
slots=${SLOTS:-$SLURM_CPUS_ON_NODE}
settings=()
for setting in \
    "jobmanager.rpc.address=$head" jobmanager.bind-host=0.0.0.0 taskmanager.bind-host=0.0.0.0 \
    rest.address=127.0.0.1 rest.bind-address=127.0.0.1 "rest.port=${rest#*:}" \
    "taskmanager.numberOfTaskSlots=$slots" "taskmanager.memory.process.size=$((1536 + 512 * slots))m" \
    security.ssl.internal.enabled=true security.ssl.algorithms=TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384 \
    security.ssl.internal.{keystore,truststore}="$key" \
    security.ssl.internal.{keystore,truststore,key}-password=unused; do
    settings+=(-D "$setting")
done

# shellcheck disable=SC2046 # one word a process
trap 'kill $(jobs -p) 2>/dev/null || true; rm -f "$key"' EXIT
resume() {
    [ "${SLURM_RESTART_COUNT:-0}" -lt "${RESUMES:-20}" ] || fail "out of time; submit it again"
    echo "The time limit is near: the job goes back into the queue, and will resume." >&2
    scontrol requeue "$SLURM_JOB_ID"
    exit 1
}
trap resume USR1

"$FLINK_HOME/bin/jobmanager.sh" start-foreground "${settings[@]}" \
    >"$FLINK_LOG_DIR/jobmanager.out" 2>&1 &
jobmanager=$!
export -f address_of
# shellcheck disable=SC2016 # each node expands it
srun --cpu-bind=none --output="$FLINK_LOG_DIR/taskmanager-%n.out" \
    bash -c 'exec "$@" -D "taskmanager.host=$(address_of "$SLURMD_NODENAME")"' - \
    "$FLINK_HOME/bin/taskmanager.sh" start-foreground "${settings[@]}" &
taskmanagers=$!

until [[ $(curl --silent --noproxy '*' "$rest/overview") == *"\"taskmanagers\":$SLURM_JOB_NUM_NODES,"* ]]; do
    for process in "$jobmanager" "$taskmanagers"; do
        kill -0 "$process" 2>/dev/null || fail "Flink has ended; see $FLINK_LOG_DIR"
    done
    [ "$SECONDS" -lt 600 ] || fail "not every node has joined Flink; see $FLINK_LOG_DIR"
    sleep 2
done

[[ " $* " == *" -- "* ]] || set -- "$@" --
crawlmill curate --runner flink "$@" "--flink_master=$rest" &
wait $! # in the background, so that the signal is handled at once
