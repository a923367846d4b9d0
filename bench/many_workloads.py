"""Times `workload list` and `workload why` among 2,000 workloads, beside a bare fetch.

The bare fetch is fixed here: the lists that the command has to know, each whole and all at once,
read to their end and not parsed. All take turns on one sandbox cluster, in one run.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

from against_xpk import JOB_SETS, WORKLOADS, BareClient

from harness.cli import eventually
from harness.sandbox import TWO_SLICES, Sandbox, running
from harness.workloads import job_set_in

ROUNDS = 9
MOST_RATIO = 1.3
MOST_MEGABYTES = 150
# A child's peak memory starts at its parent's, so the parent has to be small.
LAUNCHER = """import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print([time.perf_counter() - start, sum(usage[:2]), usage.ru_maxrss / 1024], file=sys.stderr)
sys.exit(status != 0)"""


def fill(sandbox, bare, count):
    job_set = job_set_in(sandbox.submit("w", "sleep 3600", "--dry-run")["steps"])

    def submit(index):
        metadata = job_set["metadata"] | {"name": f"w{index}"}
        bare("POST", JOB_SETS, json.dumps(job_set | {"metadata": metadata}))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(submit, range(count)))

    def has_settled():
        def version():
            return json.loads(bare("GET", WORKLOADS + "?limit=1"))["metadata"]["resourceVersion"]

        before = int(version())
        time.sleep(5)
        pending = sandbox.get("clusterqueue", "cluster-queue")["status"]["pendingWorkloads"]
        # The controllers renew their leases even at rest.
        return pending == count - 2 and int(version()) - before < 30

    eventually(has_settled, seconds=1800)


def timed_command(sandbox, words):
    """Its seconds, its own seconds of CPU, and its megabytes."""
    launch = [sys.executable, "-S", "-c", LAUNCHER, *sandbox.program, *words]
    result = subprocess.run(launch, env=sandbox.env, capture_output=True, check=True)
    assert result.stdout
    return json.loads(result.stderr)


def timed_fetch(bare, paths):
    start = time.perf_counter()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda path: len(bare("GET", path)), paths))
    return time.perf_counter() - start


def compare(sandbox, bare, count):
    last = f"w{count - 1}"
    assert len(sandbox.json("workload", "list")) == count
    assert sandbox.json("workload", "why", last)["line"]["waiting"] == count - 2
    contests = {
        "list": (("workload", "list"), [JOB_SETS, WORKLOADS]),
        "why": (("workload", "why", last), [f"{JOB_SETS}/{last}", WORKLOADS]),
    }
    print(f"{count} workloads    slipway       bare   slipway/bare   peak memory")
    for name, (words, paths) in contests.items():
        rounds = [(*timed_command(sandbox, words), timed_fetch(bare, paths)) for _ in range(ROUNDS)]
        ours, _, megabytes, fetches = zip(*rounds, strict=True)
        ours, fetch, peak = statistics.median(ours), statistics.median(fetches), max(megabytes)
        met = ours / fetch <= MOST_RATIO and peak < MOST_MEGABYTES
        print(
            f"workload {name:6} {ours * 1e3:6.0f} ms {fetch * 1e3:7.0f} ms {ours / fetch:13.2f}x"
            f" {peak:10.0f} MB   {MOST_RATIO}x, {MOST_MEGABYTES} MB {'met' if met else 'MISSED'}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", type=int, default=2000)
    count = parser.parse_args().workloads
    with tempfile.TemporaryDirectory() as folder, running(Sandbox(folder)) as sandbox:
        sandbox("cluster", "create", *TWO_SLICES, "--spot")
        bare = BareClient(sandbox)
        fill(sandbox, bare, count)
        compare(sandbox, bare, count)


if __name__ == "__main__":
    main()
