"""A scripted project whose one run has thousands of workers, with logs that a test makes grow.

The API server's front is sandbox/node/manylogs, since Python's own library has no HTTP/2.
"""

import base64
import json
import re
import subprocess
import urllib.request
from collections import Counter
from pathlib import Path

from harness.cli import ROOT, Slipway
from harness.fleet import Fleet
from harness.scripted import PLACE
from harness.server import Identity, Server

HOSTS = 16
# About as long as the wrapper, which is most of a real pod's size.
COMMAND = "train " * 1500


def numbers(ranges):
    for part in ranges.split(","):
        first, _, last = part.partition("-")
        yield from range(int(first), int(last or first) + 1)


def workers_in(label):
    for part in label.split():
        slices, indexes = part.split("/")
        yield from ((s, i) for s in numbers(slices) for i in numbers(indexes))


def status_of(process, name):
    """A count, such as Threads, or a size in kB, such as VmHWM."""
    found = re.search(rf"{name}:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return int(found[1]) if found else 0


class Tally:
    """Checks that each worker's numbered lines come once, and in order."""

    def __init__(self):
        self.due, self.started, self.shown, self.total = Counter(), set(), 0, 0

    def add(self, line):
        label, word = re.match(r"\[(.*?)\] (\S*)", line).groups()
        if " XPK Start" in line:
            self.started.update(workers_in(label))
        elif word.isdigit():
            self.shown += 1
            for worker in workers_in(label):
                assert self.due[worker] == int(word), (worker, self.due[worker], line)
                self.due[worker] += 1
                self.total += 1

    def read_until(self, process, is_enough):
        while not is_enough():
            line = process.stdout.readline()
            assert line, "the output ended early"
            self.add(line)


def build_front(folder):
    program = Path(folder) / "manylogs"
    subprocess.run(
        ["go", "build", "-o", program, "./manylogs"], cwd=ROOT / "sandbox/node", check=True
    )
    return program


class ManyLogs:
    """The run is named "flood". `cloud_logging` answers Cloud Logging's requests."""

    def __init__(self, folder, front, slices, cloud_logging=lambda _: {}):
        self.count, self.fleet = slices * HOSTS, Fleet()
        self.fleet.run("flood", HOSTS, [f"pool{it}" for it in range(slices)], command=COMMAND)
        identity = Identity(Path(folder), "front")
        words = [front, self.fleet.url, identity.certificate_file, identity.key_file]
        self.front = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.port, self.control_port = (int(self.front.stdout.readline()) for _ in range(2))
        authority = base64.b64encode(identity.certificate.encode()).decode()
        cluster = {"name": "c", "location": "us-east5", "endpoint": f"127.0.0.1:{self.port}"}
        cluster["masterAuth"] = {"clusterCaCertificate": authority}
        self.google = Server(lambda it: cloud_logging(it) if "entries" in it.path else cluster)
        self.slipway = Slipway(folder, CLOUDSDK_AUTH_ACCESS_TOKEN="a-token")
        for service in ("CONTAINER", "LOGGING"):
            self.slipway.env[f"CLOUDSDK_API_ENDPOINT_OVERRIDES_{service}"] = self.google.url

    def state(self, **changes):
        """Sets any of `lines`, `ended`, `muted` and `frozen`, and gives them with the counts."""
        body = json.dumps(changes).encode() if changes else None
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{self.control_port}/", body) as reply:
            return json.load(reply)

    def start(self, *flags, **options):
        return self.slipway.start("workload", "logs", "flood", *PLACE, *flags, **options)

    def end_run(self):
        self.state(ended=True)
        for _, name in list(self.fleet.held["pods"]):
            ended = {"name": "main", "state": {"terminated": {"exitCode": 0}}}
            status = {"phase": "Succeeded", "containerStatuses": [ended]}
            self.fleet.patch("Pod", name, status=status)
        done = {"type": "Completed", "status": "True"}
        self.fleet.patch("JobSet", "flood", status={"conditions": [done]})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.front.communicate()
        self.google.close()
        self.fleet.close()
