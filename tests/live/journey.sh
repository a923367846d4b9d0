#!/usr/bin/env bash
# The main job on the smallest real GKE cluster: two CPU nodes, which are gone afterwards.
# `make test-live PROJECT=P ZONE=Z` runs this. The project `local` rehearses it in the sandbox.
set -euo pipefail

fail() { echo "test-live: $1" >&2 && exit "${2:-1}"; }

project=${1:-} zone=${2:-}
[[ $project && $zone ]] || fail "name both, as in: make test-live PROJECT=my-project ZONE=us-central1-a" 2
[[ $project == local || -z ${CI:-} ]] || fail "CI is set, and this would spend money in $project" 2

bin=${SLIPWAY_BIN:-$(dirname "$0")/../../build/bin}
cluster=slipway-live-$(od -An -N4 -tx1 /dev/urandom | tr -d ' ')
place=(--project "$project" --zone "$zone")
target=("${place[@]}" --cluster "$cluster")
hardware=(--device-type n2-standard-4-1)
# One machine that holds Kueue, JobSet and GKE's own pods, and one for the work.
create=(cluster create "${hardware[@]}" --on-demand
  --default-pool-cpu-machine-type e2-standard-8 --default-pool-cpu-num-nodes 1)

# Runs slipway on the cluster. The target goes before any `--`.
slipway() {
  echo "\$ slipway $*" >&2
  "$bin/slipway" "$1" "$2" "${target[@]}" "${@:3}"
}

# Runs the command, whose output must hold the words.
expect() {
  local output
  output=$("${@:2}")
  echo "$output"
  [[ $output == *"$1"* ]] || fail "the output lacks: $1"
}

# Runs the command until its output holds the words, for at most fifteen minutes.
await() {
  local deadline=$((SECONDS + 900))
  echo "Waiting for \"$1\" from: ${*:2}" >&2
  until [[ $("${@:2}" 2>"$scratch/complaint") == *"$1"* ]]; do
    ((SECONDS < deadline)) || fail "gave up waiting: $(<"$scratch/complaint")"
    sleep 2
  done
}

submit() {
  slipway workload create --workload "$1" "${hardware[@]}" --docker-image python:3.10-slim --command "$2"
}

has_gone() {
  local clusters
  clusters=$("$bin/slipway" cluster list "${place[@]}" -o json) && [[ $clusters != *"\"$cluster\""* ]]
}

clean_up() {
  local code=$?
  trap '' HUP INT TERM
  trap - EXIT
  set +e
  echo "If this is cut short, run: slipway cluster delete ${target[*]} --force" >&2
  slipway cluster delete --force
  rm -rf "$scratch"
  has_gone || fail "cluster $cluster MAY STILL BE THERE, and cost money"
  ((code == 0)) || fail "the journey failed; cluster $cluster is gone" "$code"
  echo "The journey passed in $SECONDS seconds, and cluster $cluster is gone."
}

"$bin/slipway" doctor "${place[@]}"

scratch=$(mktemp -d)
export KUBECONFIG=$scratch/kubeconfig
trap clean_up EXIT
trap 'exit 129' HUP
trap 'exit 130' INT
trap 'exit 143' TERM

slipway "${create[@]}"
slipway "${create[@]}" --fail-on-drift
expect "$cluster-np-0" slipway cluster describe
"$bin/slipway" doctor "${target[@]}"

# shellcheck disable=SC2016 # The worker's shell expands it.
submit first 'echo "ready $((6 * 7))"; until [ -s /tmp/go ]; do sleep 1; done; cat /tmp/go'
await "ready 42" slipway workload logs first
submit second 'echo "about to fail"; exit 3'
await WaitingForQuota slipway workload list --workload second -o json
expect first slipway workload why second
expect "from inside" slipway workload exec first -- echo from inside
echo "sent from outside" >"$scratch/go"
slipway workload cp "$scratch/go" first:/tmp/go
expect "sent from outside" slipway workload logs first --follow
slipway workload wait first --timeout 600

code=0
slipway workload wait second --timeout 600 || code=$?
((code == 125)) || fail "waiting for a failed workload gave $code, not 125"
expect CommandFailed slipway workload why second -o json

# With its pods gone, a log can only come from Cloud Logging.
slipway workload delete --force
await "sent from outside" slipway workload logs first
slipway cluster health
