"""`why` names a failure's class and worker: from what real JAX prints, and from the ledger."""

import json
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from harness.sandbox import path_with_jax
from harness.workloads import ScriptedCluster

CONTEXT = "--context=scripted"
ID = "0a0a0a0a-0000-4000-8000-00000000000a"
TRAINER = """
import os, sys, jax, numpy
me, address = int(sys.argv[1]), sys.argv[2]
jax.distributed.initialize(address, 2, me, coordinator_bind_address=address,
                           cluster_detection_method="deactivate", shutdown_timeout_seconds=2)
if me == 1:
    {fault}
from jax._src.distributed import global_state
global_state.client.blocking_key_value_get("never", 600_000)
"""
ALONE = """
import sys, jax, numpy
faults = {faults}
for name, fault in faults.items():
    print("=====", name, file=sys.stderr)
    try:
        exec(fault)
    except Exception:
        sys.excepthook(*sys.exc_info())
"""
FAULTS = {
    "numerics": "with jax.debug_nans(True): jax.numpy.log(jax.numpy.array(-1.0))",
    "device-memory": "jax.numpy.ones((1 << 28, 1 << 28)).block_until_ready()",
    "host-memory": "numpy.ones((1 << 28, 1 << 28))",
    "code": "jax.jit(lambda x: 1 if x > 0 else 0)(1.0)",
    "storage": "numpy.ones(1 << 20).dump('/dev/full')",
}


def stamp():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


@pytest.fixture(scope="module")
def python():
    program = shutil.which("python3", path=path_with_jax())

    def run(source, *arguments):
        """The exit code, and the lines with their times."""
        words = [program, "-uc", source, *arguments]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(words, env={"JAX_PLATFORMS": "cpu"}, text=True, **streams) as process:
            lines = [f"{stamp()} {line}" for line in process.stdout]
        return (128 - process.returncode if process.returncode < 0 else process.returncode), lines

    return run


def thing(kind, name, **rest):
    return {"kind": kind, "metadata": {"name": name, "namespace": "default", "uid": name}, **rest}


class FailedRun(ScriptedCluster):
    """A run with no supervisor. Each worker has an exit code, or None while it runs, and a log."""

    def __init__(self, *workers):
        pod = {"containers": [{"name": "main", "env": [{"name": "HF_TOKEN", "value": "hunter22"}]}]}
        job = {"name": "slice-job", "template": {"spec": {"template": {"spec": pod}}}}
        end = stamp()[:19] + "Z"
        failed = {"type": "Failed", "status": "True", "lastTransitionTime": end}
        objects = [
            thing("JobSet", "w", spec={"replicatedJobs": [job]}, status={"conditions": [failed]})
        ]
        self.logs = {}
        for index, (code, lines) in enumerate(workers):
            name = f"w-slice-job-0-{index}-abcde"
            state = {"terminated": {"exitCode": code, "finishedAt": end}} if code else {}
            status = {"containerStatuses": [{"name": "main", "state": state}]}
            objects.append(thing("Pod", name, spec=pod, status=status))
            self.logs[name] = "".join(lines).encode()
        super().__init__(objects)

    def answer(self, request):
        *_, pod, last = request.path.split("/")
        return self.logs[pod] if last == "log" else super().answer(request)


def ask(slipway, cluster, *words):
    options = cluster.context(slipway.folder)
    words = ("workload", *words, CONTEXT)
    return slipway.json(*words, **options), slipway(*words, **options).stdout


def test_the_worker_that_raised_is_named_though_it_lingered(slipway, python):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    source = TRAINER.format(fault='raise ValueError("no labels for " + "hunter" + "22")')
    with ThreadPoolExecutor() as pool:
        victim, culprit = pool.map(lambda me: python(source, me, address), "01")
    assert victim[0] != 0
    assert "ValueError: no labels" not in "".join(victim[1])

    # Kubernetes may or may not have seen the second exit.
    for code in (culprit[0], None):
        with FailedRun(victim, (code, culprit[1])) as cluster:
            answer, text = ask(slipway, cluster, "why", "w")
        failure = answer["failure"]
        assert (failure["class"], failure["worker"], failure["exit_code"]) == ("code", 1, code)
        assert failure["lines"][0] == "Traceback (most recent call last):"
        assert failure["lines"][-1] == "ValueError: no labels for <masked>"
        assert "--slice 0 --worker 1" in failure["next"]
        assert "\n  ValueError: no labels for <masked>\n\nClass: code\n" in text
        assert "hunter22" not in text + json.dumps(answer)
        assert "0x" not in text

    with FailedRun(victim, (None, [])) as cluster:
        answer, _ = ask(slipway, cluster, "why", "w")
    assert answer["failure"]["class"] == "unknown"
    assert answer["summary"].endswith("while it waited for another worker")


def test_real_errors_have_their_classes(slipway, python):
    _, lines = python(ALONE.format(faults=FAULTS))
    logs = {}
    for line in lines:
        if "===== " in line:
            logs[line.split()[-1]] = []
        elif logs:
            logs[next(reversed(logs))].append(line)
    assert list(logs) == list(FAULTS)
    for name, log in logs.items():
        with FailedRun((1, log)) as cluster:
            answer, text = ask(slipway, cluster, "why", "w")
        assert answer["failure"]["class"] == name, text


def ledger(status, reason):
    cause = {
        "class": "device-memory",
        "reason": "CommandFailed",
        "message": "worker 1 of slice 2 raised JaxRuntimeError",
        "pod": "w-slice-job-2-1-abcde",
        "node": "node-5",
        "exit_code": 1,
        "lines": ["JaxRuntimeError: RESOURCE_EXHAUSTED: \x1b[2J"],
    }
    first = {"start": "2030-01-01T00:00:00Z", "end": "2030-01-01T00:01:00Z", "ending": "Failed"}
    attempts = [first | {"cause": cause}]
    if status != "Failed":
        attempts.append({"number": 1, "in_place": 1, "start": first["end"]})
    spec = {
        "format": 1,
        "run": {"name": "w", "kind": "job", "created": first["start"]},
        "outcome": {"status": status, "reason": reason, "message": "it ended"},
        "totals": {"restarts_in_place": len(attempts) - 1},
        "attempts": attempts,
    }
    return thing("Ledger", ID, spec=spec)


@pytest.mark.parametrize("word", ["w", ID])
def test_a_run_that_has_gone_is_explained_by_its_ledger(slipway, word):
    with ScriptedCluster([ledger("Failed", "RestartsExhausted")]) as cluster:
        answer, text = ask(slipway, cluster, "why", word)
        described, _ = ask(slipway, cluster, "describe", word)
    assert (answer["name"], answer["id"], answer["status"]) == ("w", ID, "Failed")
    assert answer["summary"].endswith("raised JaxRuntimeError, and no restart was left")
    wanted = {"class": "device-memory", "slice": 2, "worker": 1, "node": "node-5", "exit_code": 1}
    assert wanted.items() <= answer["failure"].items()
    assert "smaller batch" in answer["next"]
    assert "from its ledger" in text
    assert "\x1b" not in text
    assert described["why"] == answer
    moments = [moment["reason"] for moment in described["timeline"]]
    assert moments == ["Submitted", "AttemptStarted", "AttemptFailed"]


@pytest.mark.parametrize(
    ("status", "reason"),
    [("Succeeded", "Completed"), ("Stopped", "Deleted"), ("Running", "Unknown")],
)
def test_a_run_that_did_not_fail_keeps_its_earlier_failure_apart(slipway, status, reason):
    with ScriptedCluster([ledger(status, reason)]) as cluster:
        answer, text = ask(slipway, cluster, "why", "w")
    assert (answer["reason"], answer["failure"]) == (reason, None)
    assert answer["earlier_failure"]["class"] == "device-memory"
    assert "the last one was in place" in text


def test_without_a_controller_it_says_what_it_cannot_know(slipway):
    with ScriptedCluster([], unserved=["ledgers"]) as cluster:
        error = slipway.error("workload", "why", "w", CONTEXT, **cluster.context(slipway.folder))
    assert 'workload "w" was not found' in error
    assert "slipway's controller, which remembers those that have gone, is not running" in error
