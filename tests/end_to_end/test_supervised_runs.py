"""Runs under the supervisor, on real Kubernetes."""

import base64
import json

import yaml

from harness.cli import eventually
from harness.sandbox import TWO_SLICES

ONE_POD = {"image": "python:3.12", "command": ["sh", "-c"]}
# The last worker fails when it is told to, and from then on.
CRASHING = """\
echo "attempt $SLIPWAY_RESTARTS in $SLIPWAY_POD"
[ "$SLIPWAY_RESTARTS" -lt CRASHES ] || exit 0
[ "$TPU_WORKER_ID/${MEGASCALE_SLICE_ID:-1}" = 1/1 ] || exec sleep 600
until [ -e /tmp/crash ]; do sleep 0.1; done
exit CODE
"""


def log_of(demo, pod):
    return demo.kubectl("logs", pod["metadata"]["name"])


def all_have_begun(demo, name, count, text):
    def probe():
        pods = [pod for pod in demo.pods(name) if pod["status"]["phase"] == "Running"]
        return len(pods) == count and all(text in log_of(demo, pod) for pod in pods) and pods

    return eventually(probe)


def run_in(demo, pod, script):
    """In the background, since it may end the pod."""
    later = f"(sleep 0.2; {script}) >/dev/null 2>&1 &"
    demo.kubectl("exec", pod["metadata"]["name"], "--", "sh", "-c", later)


def end_of(pod):
    return pod["status"]["containerStatuses"][0]["state"]["terminated"]


def test_a_crash_is_healed_in_the_same_pods(demo):
    script = CRASHING.replace("CRASHES", "1").replace("CODE", "42")
    demo.submit("healed", script, "--max-restarts=1", hardware=TWO_SLICES)
    first = all_have_begun(demo, "healed", 4, "attempt 0")
    run_in(demo, first[-1], "touch /tmp/crash")
    run = demo.json("workload", "wait", "healed", "--timeout=90")
    assert (run["restarts"], run["restarts_counted"]) == (1, 1)
    assert demo.get("jobset/healed")["status"].get("restarts", 0) == 0
    for pod in first:
        log = log_of(demo, pod)
        assert f"attempt 1 in {pod['metadata']['name']}\n" in log
        assert "\nEXIT_CODE=0\n" in log
    failure = json.loads(end_of(demo.pods("healed")[0])["message"])["attempts"][0]["failure"]
    assert failure["worker"] == {"job": 1, "index": 1, "container": 0}
    assert (failure["pod"], failure["node"]) == (
        first[-1]["metadata"]["name"],
        first[-1]["spec"]["nodeName"],
    )


def test_restarts_in_place_run_out_and_a_commands_own_251_is_not_free(demo):
    script = CRASHING.replace("CRASHES", "9").replace("CODE", "251")
    demo.submit("spent", script, "--max-restarts=2")
    *_, culprit = all_have_begun(demo, "spent", 2, "attempt 0")
    run_in(demo, culprit, "touch /tmp/crash")
    run = demo.json("workload", "wait", "spent", "--timeout=90", expect=125)
    assert (run["reason"], run["restarts"], run["restarts_counted"]) == ("RestartsExhausted", 2, 2)
    assert demo.get("jobset/spent")["status"].get("restarts", 0) == 0


def test_a_killed_supervisor_costs_no_restart(demo):
    demo.submit("orphan", 'echo "attempt $SLIPWAY_RESTARTS"; sleep 600')
    leader, _ = all_have_begun(demo, "orphan", 2, "attempt 0")
    is_it = '[ "$(cat $it/comm)" = supervisor ]'
    run_in(demo, leader, f"for it in /proc/[0-9]*; do {is_it} && kill -9 ${{it#/proc/}}; done")
    run = demo.await_workload("orphan", status="Running", restarts=1)
    assert run["restarts_counted"] == 0


def test_a_manifest_runs_without_its_supervisor_and_so_with_a_false_one(demo):
    file = demo.folder / "manifest.yaml"
    words = ("--workload=plain", "--tpu-type=v5p-16", "--docker-image=x", "--command=echo ran")
    demo("workload", "create", *words, "--dry-run", "--output-manifest-file", file)
    name = yaml.safe_load(file.read_text())["metadata"]["annotations"]["slipway/supervisor"]
    demo.kubectl("delete", "configmap", name, "--ignore-not-found")
    false = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}
    false["binaryData"] = {"supervisor": base64.b64encode(b"#!/bin/sh\necho false").decode()}
    for why in ("is missing", "holds something else"):
        demo.kubectl("apply", "-f", file)
        demo("workload", "wait", "plain", "--timeout=90")
        # A log keeps no order between stdout and stderr.
        lines = sorted(log_of(demo, demo.pods("plain")[0]).splitlines())
        note = f"slipway: the command runs without the supervisor, as ConfigMap {name} {why}"
        assert [it for it in lines if not it.startswith("XPK ")] == ["EXIT_CODE=0", "ran", note]
        demo.clear()
        demo.kubectl("apply", "-f-", stdin=json.dumps(false))
    demo.kubectl("delete", "configmap", name)


def test_a_program_of_its_own_is_supervised_in_a_locked_down_container(demo):
    locked = {"runAsUser": 1234, "readOnlyRootFilesystem": True, "capabilities": {"drop": ["ALL"]}}
    script = 'echo "attempt $SLIPWAY_RESTARTS"; [ "$SLIPWAY_RESTARTS" = 1 ]'
    file = demo.folder / "file.yaml"
    container = ONE_POD | {"args": [script], "securityContext": locked}
    file.write_text(json.dumps({"container": container, "termination": {"maxRetries": 1}}))

    def restarts_by_job_set(name):
        assert demo.json("workload", "wait", name, "--timeout=90")["restarts"] == 1
        return demo.get("jobset", name)["status"].get("restarts", 0)

    name = demo.json("run", "-f", file)["name"]
    assert restarts_by_job_set(name) == 0
    again = demo.json("ops", "restart", name, "--no-supervisor")["name"]
    assert restarts_by_job_set(again) == 1


WAITING = """\
[ "$SLIPWAY_RESTARTS" = 0 ] || exit 0
python3 -c '
import os, time
def all_reduce():
    open("/tmp/trainer", "w").write(str(os.getpid()))
    print("waiting", flush=True)
    time.sleep(600)
all_reduce()'
exit $?
"""


def test_stacks_are_shown_and_a_stopped_worker_is_restarted(demo):
    demo.submit("frozen", WAITING, "--max-restarts=1")
    pods = all_have_begun(demo, "frozen", 2, "waiting\n")
    text = demo("workload", "stacks", "frozen").stdout
    assert (text.startswith("All 2 workers:"), "all_reduce (" in text) == (True, True)
    run_in(demo, pods[1], "kill -STOP $(cat /tmp/trainer)")
    assert demo.json("workload", "wait", "frozen", "--timeout=90")["restarts"] == 1
    assert "stopped by a signal" in log_of(demo, pods[0])
    failure = json.loads(end_of(demo.pods("frozen")[0])["message"])["attempts"][0]["failure"]
    assert (failure["kind"], failure["pod"]) == ("stopped", pods[1]["metadata"]["name"])
