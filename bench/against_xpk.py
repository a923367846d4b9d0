"""Times `workload create` and `workload list` beside real xpk and beside the bare requests.

All three use one sandbox cluster in one run, taking turns, so that the ratios survive a noisy
machine. The bare requests are fixed here and do not follow what slipway sends.
"""

import base64
import http.client
import json
import ssl
import statistics
import tempfile
import time
from pathlib import Path

from harness.cli import eventually
from harness.peers import live_xpk, manifests_in, xpk_dry_run
from harness.sandbox import TWO_SLICES, Sandbox, running

ROUNDS = 3
# Quick things are timed this often in each round, and xpk once.
REPEATS = 7
STANDING_WORKLOADS = 3
# xpk looks at a running kubectl every ten seconds.
XPK_SLEEP = 10.0
JOB_SETS = "/apis/jobset.x-k8s.io/v1alpha2/namespaces/default/jobsets"
WORKLOADS = "/apis/kueue.x-k8s.io/v1beta2/namespaces/default/workloads"
SUBMIT = ["workload", "create", "--workload=timed", "--tpu-type=v5p-16", "--command=true"]
SUBMIT += ["--docker-image=python:3.10"]


class BareClient:
    """One request on a new TLS connection, from a process that is already running."""

    def __init__(self, sandbox):
        config = json.loads(sandbox.kubectl("config", "view", "--minify", "--raw", "-o", "json"))
        cluster = config["clusters"][0]["cluster"]
        authority = base64.b64decode(cluster["certificate-authority-data"]).decode()
        self.context = ssl.create_default_context(cadata=authority)
        self.host = cluster["server"].removeprefix("https://")
        self.headers = {
            "Authorization": f"Bearer {sandbox.endpoints['token']}",
            "Content-Type": "application/json",
        }

    def __call__(self, method, path, body=None):
        connection = http.client.HTTPSConnection(self.host, context=self.context)
        connection.request(method, path, body, self.headers)
        reply = connection.getresponse()
        content = reply.read()
        connection.close()
        assert reply.status in (200, 201), content
        return content


def measure(contenders, afterwards):
    seconds = {name: [] for name in contenders}
    for _ in range(ROUNDS):
        for name, action in contenders.items():
            for _ in range(1 if name == "xpk" else REPEATS):
                start = time.perf_counter()
                action()
                seconds[name].append(time.perf_counter() - start)
                afterwards()
    return {name: statistics.median(times) for name, times in seconds.items()}


def report(title, times, aim):
    ours, xpk, bare = (times[name] for name in ("slipway", "xpk", "bare"))
    verdict = "met" if xpk / ours >= aim else "MISSED"
    print(
        f"{title:16} {ours * 1e3:7.1f} ms {xpk * 1e3:7.0f} ms {bare * 1e3:7.1f} ms"
        f" {xpk / ours:11.0f}x {ours / bare:12.1f}x   {aim}x {verdict}"
    )


def compare(sandbox, xpk):
    bare = BareClient(sandbox)
    (manifest,) = manifests_in(xpk_dry_run(*SUBMIT, "--cluster=c", resources="map[v5p-16:4]"))

    def remove_timed():
        bare("DELETE", JOB_SETS + "/timed")
        eventually(lambda: b"jobset-timed" not in bare("GET", WORKLOADS))
        time.sleep(0.2)

    submit = measure(
        {
            "slipway": lambda: sandbox(*SUBMIT),
            "xpk": lambda: xpk(*SUBMIT),
            "bare": lambda: bare("POST", JOB_SETS, json.dumps(manifest)),
        },
        remove_timed,
    )
    listing = measure(
        {
            "slipway": lambda: sandbox("workload", "list"),
            "xpk": lambda: xpk("workload", "list"),
            "bare": lambda: bare("GET", WORKLOADS),
        },
        lambda: None,
    )
    print(
        f"{'medians':16} {'slipway':>10} {'xpk':>10} {'bare':>10}  xpk/slipway  slipway/bare   aim"
    )
    report("workload create", submit, 250)
    report("workload list", listing, 80)
    awake = (submit["xpk"] - XPK_SLEEP) / submit["slipway"]
    print(f"Without xpk's {XPK_SLEEP:.0f} s sleep, workload create is {awake:.0f}x.")


def stand_workloads(sandbox):
    sandbox("cluster", "create", *TWO_SLICES, "--spot")
    for index in range(STANDING_WORKLOADS):
        sandbox.submit(f"standing-{index}", "sleep 3600")
    for index in range(2):
        sandbox.await_workload(f"standing-{index}", status="Running")


def main():
    with tempfile.TemporaryDirectory() as folder, running(Sandbox(folder)) as sandbox:
        stand_workloads(sandbox)
        xpk = live_xpk(sandbox, Path(folder) / "xpk")
        xpk("workload", "list")
        compare(sandbox, xpk)


if __name__ == "__main__":
    main()
