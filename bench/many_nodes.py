"""Shows how the time and memory of four commands grow from 400 nodes to 4,096.

One sandbox cluster of 16-host slices is measured, grown and measured again. One workload runs, and
one selects nodes that do not exist. The baseline is the growth of the fleet itself.
"""

import json
import statistics
import tempfile

from against_xpk import BareClient
from many_workloads import timed_command

from harness.cli import eventually
from harness.sandbox import Sandbox, running

HOSTS_A_SLICE = 16
FEW, MANY = 400, 4096
ROUNDS = 5
HARDWARE = ("--tpu-type", "v5p-128")
NODES = "/api/v1/nodes?labelSelector=cloud.google.com/gke-tpu-topology&resourceVersion=0"


def create_words(nodes):
    return ("cluster", "create", *HARDWARE, "--spot", f"--num-slices={nodes // HOSTS_A_SLICE}")


def grow(sandbox, nodes):
    sandbox(*create_words(nodes), "--force", timeout=1800)
    bare = BareClient(sandbox)
    eventually(lambda: len(json.loads(bare("GET", NODES))["items"]) == nodes, 900)


def figures(sandbox, nodes):
    commands = {
        "workload list": ("workload", "list"),
        "workload why": ("workload", "why", "waits"),
        "cluster describe": ("cluster", "describe"),
        "cluster create": (*create_words(nodes), "-o", "json"),
    }
    assert sandbox.json(*create_words(nodes), "--dry-run")["steps"] == []
    result = {}
    for name, words in commands.items():
        seconds, megabytes = zip(
            *(timed_command(sandbox, words) for _ in range(ROUNDS)), strict=True
        )
        result[name] = statistics.median(seconds), max(megabytes)
    return result


def main():
    with tempfile.TemporaryDirectory() as folder, running(Sandbox(folder)) as sandbox:
        grow(sandbox, FEW)
        sandbox.submit("runs", "sleep 3600", hardware=HARDWARE)
        sandbox.await_workload("runs", status="Running")
        sandbox.submit("waits", "true", "--node-selector=bench=nowhere", hardware=HARDWARE)
        few = figures(sandbox, FEW)
        grow(sandbox, MANY)
        many = figures(sandbox, MANY)
    growth = MANY / FEW
    print(f"{'':18}{FEW:>9} nodes {MANY:>13} nodes    time  memory   aim")
    for name in few:
        ratios = [after / before for before, after in zip(few[name], many[name], strict=True)]
        sizes = "  ".join(f"{s * 1e3:7.0f} ms {mb:4.0f} MB" for s, mb in (few[name], many[name]))
        verdict = "met" if max(ratios) <= growth else "MISSED"
        print(f"{name:16}{sizes} {ratios[0]:6.1f}x {ratios[1]:6.1f}x   {growth:.1f}x {verdict}")


if __name__ == "__main__":
    main()
