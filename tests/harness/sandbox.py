"""A sandbox of the tests' own, with one cluster as its target."""

import json
import shutil
import subprocess
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from harness import discovery
from harness.cli import ROOT, Slipway, eventually
from harness.listing import listed

TWO_SLICES = ("--tpu-type", "v5p-16", "--num-slices", "2")
NODE_TOOLS = Path(__file__).parent / "node-tools"


class Sandbox(Slipway):
    def __init__(self, folder, cluster="demo"):
        super().__init__(
            folder, SLIPWAY_PROJECT="local", SLIPWAY_ZONE="us-east5-a", SLIPWAY_CLUSTER=cluster
        )
        self.state = Path(self.env["SLIPWAY_HOME"]) / "sandbox"
        self.context = f"gke_local_us-east5_{cluster}"

    @cached_property
    def parts(self):
        return Path(self.json("sandbox", "status")["bin"])

    @property
    def endpoints(self):
        return json.loads((self.state / "endpoints.json").read_text())

    def tool(self, name, *words, stdin=None, env=None):
        result = subprocess.run(
            [self.parts / name, *map(str, words)],
            env={**self.env, **(env or {})},
            input=stdin,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    def kubectl(self, *words, **options):
        return self.tool("kubectl", "--context", self.context, *words, **options)

    def get(self, *words):
        return listed(self, *words) or json.loads(self.kubectl("get", *words, "-o", "json"))

    def pods(self, workload):
        return self.get("pods", "-l", f"jobset.sigs.k8s.io/jobset-name={workload}")["items"]

    def resources(self):
        return sorted(r["name"] for r in self.json("sandbox", "status")["resources"])

    def google_changes(self):
        reads = (":testIamPermissions", ":getIamPolicy", "entries:list", "/query", "/query_range")
        calls = [call for call in google_calls(self.state) if call["method"] != "GET"]
        return [call for call in calls if not call["path"].endswith(reads)]

    def submit(self, name, command, *flags, hardware=("--tpu-type", "v5p-16"), **options):
        image = () if "--script-dir" in flags else ("--docker-image", "python:3.10")
        words = ("--workload", name, *hardware, *image, "--command", command, *flags)
        return self.json("workload", "create", *words, **options)

    def workload(self, name):
        (found,) = self.json("workload", "list", "--workload", name)
        return found

    def await_workload(self, name, **wanted):
        def probe():
            found = self.workload(name)
            if wanted.items() <= found.items():
                return found
            assert found["status"] not in ("Succeeded", "Failed"), found
            return None

        return eventually(probe)

    def await_log(self, name, text, *flags):
        def probe():
            with self.start("workload", "logs", name, *flags) as process:
                return text in process.communicate()[0]

        eventually(probe)

    def clear(self):
        self("workload", "delete", "--force")
        eventually(lambda: not self.get("pods,workloads")["items"])


def path_with_jax():
    with_jax = [ROOT / "tools" / "with-env", "--python", "examples/jax-train/requirements.txt"]
    return subprocess.check_output([*with_jax, "printenv", "PATH"], text=True).strip()


def google_calls(state):
    return [json.loads(line) for line in (state / "google-calls.jsonl").read_text().splitlines()]


def check_google_calls(state):
    calls = google_calls(state)
    assert calls
    for call in calls:
        discovery.check_call(call)


@contextmanager
def running(sandbox):
    """Stops the sandbox afterwards, and checks all that it and slipway said to each other."""
    sandbox.env["PATH"] = f"{NODE_TOOLS}:{sandbox.env['PATH']}"
    try:
        yield sandbox
    finally:
        sandbox("sandbox", "down")
        # These are nearly all of its size, and pytest keeps its folders until the end.
        for folder in (
            "registry/blobs",
            "clusters/*/etcd",
            "clusters/*/node/images",
            "clusters/*/node/pods/*/disk",
        ):
            for found in sandbox.state.glob(folder):
                shutil.rmtree(found, ignore_errors=True)
    check_google_calls(sandbox.state)
