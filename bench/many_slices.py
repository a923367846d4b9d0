"""Times 64 slices from `cluster create` to Ready nodes, against the sandbox's operation delays.

The baseline is the delay of one cluster and one pool, which is what any number of slices would take
if slipway and the sandbox cost nothing. Kueue and JobSet start meanwhile, and are not waited for.
"""

import json
import tempfile
import time

from against_xpk import BareClient

from harness.cli import eventually
from harness.sandbox import Sandbox, running

SLICES = 64
HOSTS = 2 * SLICES
# Seconds, where GKE takes minutes.
CLUSTER_DELAY = 60
POOL_DELAY = 30
AIM = 1.2
NODES = "/api/v1/nodes?labelSelector=cloud.google.com/gke-tpu-topology"


def ready_hosts(bare):
    nodes = json.loads(bare("GET", NODES))["items"]
    conditions = [condition for node in nodes for condition in node["status"].get("conditions", [])]
    return sum(
        condition["type"] == "Ready" and condition["status"] == "True" for condition in conditions
    )


def main():
    with tempfile.TemporaryDirectory() as folder, running(Sandbox(folder)) as sandbox:
        sandbox("sandbox", "up", "--cluster-delay", CLUSTER_DELAY, "--pool-delay", POOL_DELAY)
        start = time.perf_counter()
        words = ("cluster", "create", "--tpu-type=v5p-16", f"--num-slices={SLICES}", "--spot")
        with sandbox.start(*words) as create:
            # The nodes are looked at by another client, which needs the cluster to be there.
            assert any(line.startswith("done    create cluster") for line in create.stderr)
            sandbox("cluster", "use", "demo")
            bare = BareClient(sandbox)
            time.sleep(max(0, CLUSTER_DELAY + POOL_DELAY - (time.perf_counter() - start)))
            eventually(lambda: ready_hosts(bare) == HOSTS, 300)
            ready = time.perf_counter() - start
            said = create.communicate()[1]
        whole = time.perf_counter() - start
        assert create.returncode == 0, said
    ratio = ready / (CLUSTER_DELAY + POOL_DELAY)
    verdict = "met" if ratio <= AIM else "MISSED"
    print(
        f"{SLICES} slices: {HOSTS} nodes Ready after {ready:.1f} s, {ratio:.2f}x the "
        f"{CLUSTER_DELAY} + {POOL_DELAY} s of delay; aim {AIM}x {verdict}."
        f" The command ended after {whole:.1f} s."
    )


if __name__ == "__main__":
    main()
