"""Runs under the supervisor, on real Kubernetes."""

import base64
import json
import random
import shutil
import time

import pytest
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


def names(pods):
    return [pod["metadata"]["name"] for pod in pods]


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
    status = demo.get("jobset/healed")["status"]
    assert (status.get("restarts", 0), status["restartsCountTowardsMax"]) == (0, 1)
    assert status["conditions"][-1]["type"] == "Completed"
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


SHOW = 'echo "sees $(cat word) in $(find . -type f | sort | xargs)"'
KEY = "-----BEGIN PRIVATE KEY-----\n" + "A" * 64 + "\n-----END PRIVATE KEY-----\n"


def test_reruns_change_the_code_in_the_same_pods_and_in_later_ones(demo, tmp_path):
    def save(**files):
        for name, text in files.items():
            (tmp_path / name).write_text(text)

    def rerun(*flags):
        result = demo.json("workload", "rerun", "loop", *flags)
        return result["rerun"], result["changed"], result["deleted"]

    save(word="one", spare="", wanted="", **{".dockerignore": ".dockerignore\nwanted\n*.log"})
    flags = ("--script-dir", tmp_path, "--include=wanted", "--keep-alive=1h")
    demo.submit("loop", f"{SHOW}; touch made; exit 3", *flags)
    pods = all_have_begun(demo, "loop", 2, "sees one in ./spare ./wanted ./word\n")
    kept = demo.json("workload", "wait", "loop", "--timeout=90", expect=125)
    assert (kept["status"], kept["reason"], kept["exit_code"]) == ("Running", "KeptAlive", 3)
    assert "ended with 3" in kept["message"]
    answer = demo.json("workload", "why", "loop")
    assert (answer["reason"], "workload rerun" in answer["next"]) == ("CommandFailed", True)

    (tmp_path / "spare").unlink()
    save(word="two", new="", notes=KEY, **{".env": "A=b", "a.log": ""})
    assert rerun("--dry-run") == (1, ["new", "word"], ["spare"])
    assert "Left out of the rerun: .env" in demo("workload", "rerun", "loop", "--dry-run").stderr
    assert rerun(f"--command={SHOW}; sleep 600") == (1, ["new", "word"], ["spare"])
    assert names(all_have_begun(demo, "loop", 2, "two in ./made ./new ./wanted ./word\n")) == names(
        pods
    )
    assert "sees one" not in demo("workload", "logs", "loop").stdout

    # Another machine knows only the image.
    shutil.rmtree(demo.state.parent / "cache/shipped")
    assert "--script-dir" in demo.error("workload", "rerun", "loop")
    assert "--include" in demo.error("workload", "rerun", "loop", "--script-dir", tmp_path)
    (tmp_path / "big").write_bytes(random.Random(0).randbytes(1_100_000))
    refusal = demo.error("workload", "rerun", "loop", *flags[:3])
    assert "big (1100 KB)" in refusal
    assert "submit it again with --force" in refusal
    (tmp_path / "big").unlink()
    # Neither its own output nor a copy of that, as tee would make, is a save.
    watch = ("workload", "rerun", "loop", *flags[:3], "--watch", "-o", "json")
    with open(tmp_path / "out", "w") as out, demo.start(*watch, stdout=out) as watcher:
        try:
            greeting = watcher.stderr.readline()
            assert "Watching" in greeting
            save(**{"copy.log": greeting})
            (tmp_path / "copy.log").replace(tmp_path / "copy")
            save(**{"word.log": "one"})
            (tmp_path / "word.log").replace(tmp_path / "word")
            printed = eventually((tmp_path / "out").read_text)
            all_have_begun(demo, "loop", 2, "one in ./copy ./made ./new ./out ./wanted ./word\n")
            demo("workload", "suspend", "loop")
        finally:
            watcher.kill()
    assert (tmp_path / "out").read_text() == printed
    assert json.loads(printed)["changed"] == ["copy", "out", "word"]
    (tmp_path / "out").write_text("")

    demo("workload", "resume", "loop")
    for pod in all_have_begun(demo, "loop", 2, "sees one in ./copy ./new ./out ./wanted ./word\n"):
        assert "./spare" not in log_of(demo, pod)
    assert rerun("--command=exit 5", "--keep-alive=1s") == (3, [], [])
    assert demo.json("workload", "wait", "loop", "--timeout=90", expect=125)["exit_code"] == 5
    run = demo.await_workload("loop", status="Failed")
    assert (run["reason"], run["restarts_counted"]) == ("CommandFailed", 0)

    noted = [
        (it["number"], it["changed"], it["command"])
        for it in demo.json("ops", "get", "loop")["reruns"]
    ]
    assert noted == [(1, 2, f"{SHOW}; sleep 600"), (2, 3, None), (3, 0, "exit 5")]
    assert [it["reason"] for it in demo.json("ops", "statuses", "loop")].count("Rerun") == 3
    assert demo.json("ops", "get", "loop")["attempts"][1]["rerun"]
    assert "given its chips back" in demo.error("workload", "rerun", "loop")
    assert "only the old" in demo.error("ops", "restart", "loop")


def test_a_kept_run_that_has_succeeded_holds_up_nobody_and_does_not_run_again(demo):
    cpu = ("--device-type=cpu",)
    demo.submit("done", "true", "--keep-alive=1h", "--cpu=100m", hardware=cpu)
    demo.submit("next", "true", "--after=done", "--cpu=100m", hardware=cpu)
    done, _ = demo.json("workload", "wait", "done", "next", "--timeout=90")
    assert (done["reason"], done["exit_code"]) == ("KeptAlive", 0)
    # Kueue stops it as it does for a preemption.
    demo("workload", "suspend", "done")
    assert demo.await_workload("done", status="Succeeded")["restarts"] == 0


@pytest.mark.exhaustive
def test_a_kept_run_that_has_succeeded_ends_when_it_is_drained_without_a_controller(demo):
    controller = ("-n", "slipway-system", "deployment/slipway-controller")
    demo.kubectl("scale", *controller, "--replicas=0")
    try:
        eventually(lambda: not demo.get("pods", *controller[:2])["items"])
        demo.submit("drained", "true", "--keep-alive=1h")
        assert demo.json("workload", "wait", "drained", "--timeout=90")["reason"] == "KeptAlive"
        name = names(demo.pods("drained"))[1]
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
        path = f"/api/v1/namespaces/default/pods/{name}/eviction"
        demo.kubectl("create", "--raw", path, "-f", "-", stdin=json.dumps(eviction))
        assert demo.await_workload("drained", status="Succeeded")["restarts"] == 0
    finally:
        demo.kubectl("scale", *controller, "--replicas=1")


@pytest.mark.exhaustive
def test_exec_keeps_the_chips_and_a_polyaxonfiles_uploads_are_rerun(demo, tmp_path):
    (tmp_path / "word").write_text("one")
    file = demo.folder / "file.yaml"
    script = "echo sees $(cat {{ globals.run_artifacts_path }}/uploads/word)"
    file.write_text(json.dumps({"container": ONE_POD | {"args": [script]}}))
    name = demo.json("run", "-f", file, "-u-from", tmp_path, "--keep-alive=1h")["name"]
    all_have_begun(demo, name, 1, "sees one")
    assert "Polyaxonfile" in demo.error("workload", "rerun", name, "--command=true")
    (tmp_path / "word").write_text("two")
    demo("workload", "rerun", name, "--keep-alive=20s")
    demo("workload", "exec", name, "--", "sleep", "25")
    for _ in range(25):
        demo("workload", "exec", name, "--", "true")
        time.sleep(1)
    demo("workload", "wait", name, "--timeout=90")
    assert "sees two" in demo("workload", "logs", name).stdout
