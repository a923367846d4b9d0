"""The running controller, against a scripted API server and scripted leaders."""

import contextlib
import json
import os
import signal
import socket

import pytest

from harness.cli import eventually
from harness.fleet import ago
from harness.keeper import LEASE, Keeper, own_address, refusal
from harness.server import HANG_UP


@pytest.fixture
def fleet():
    with Keeper() as made:
        made.slice("np-0", 2)
        made.slice("np-1", 2)
        yield made


def endings(ledger):
    return [attempt["ending"] for attempt in ledger["attempts"]]


def is_gone(fleet, uid):
    return fleet.item("Ledger", uid)["metadata"]["labels"]["slipway/open"] == "false"


def test_it_needs_a_pod_or_a_context(slipway):
    assert "not in a pod" in slipway.error("controller", expect=2)


def test_a_failure_is_entered_once_wherever_the_controller_is_killed(slipway, fleet):
    uid = fleet.run("train", 2, ["np-0"], command="train --api-key=hunter2hunter2")
    pod = "train-slice-job-0-1-x"
    fleet.logs[pod] = ["RESOURCE_EXHAUSTED: out of memory for hunter2hunter2"]

    def killing(process):
        """Its next write of the ledger is stored, but it never learns of that."""

        def spoil(request):
            if "/ledgers" not in request.path:
                return None
            process.kill()
            fleet.write(request, "default", *request.path.split("/")[6:])
            return HANG_UP

        fleet.spoil = spoil
        assert process.wait(90) == -signal.SIGKILL

    for change in (lambda: None, lambda: fleet.fail("train", pod)):
        change()
        # Until the controller is known, no write may get through.
        fleet.spoil = lambda request: "/ledgers" in request.path and refusal(500, "wait")
        with fleet.running(slipway) as process:
            killing(process)
    fleet.spoil = lambda request: None
    fleet.remove("JobSet", "train", "default")
    with fleet.running(slipway):
        eventually(lambda: is_gone(fleet, uid))
    ledger = fleet.ledger(uid)
    assert (ledger["outcome"]["status"], endings(ledger)) == ("Failed", ["Failed"])
    cause = ledger["attempts"][0]["cause"]
    assert (cause["class"], cause["worker"], cause["node"]) == ("device-memory", "0/1", "np-0-1")
    assert cause["lines"] == ["RESOURCE_EXHAUSTED: out of memory for <masked>"]


def test_only_the_holder_of_the_lease_acts(slipway, fleet):
    with fleet.running(slipway, "first") as first:
        eventually(lambda: "read the cluster" in first.said())
        with fleet.running(slipway, "second") as second:
            eventually(lambda: "Waiting for first" in second.said())
            assert fleet.lists().count("/api/v1/nodes") == 1
            first.terminate()
            assert first.wait(90) == 0
            fleet.await_ledger(fleet.run("train", 2))
            assert fleet.holder() == "second"

            fleet.record(
                "MODIFIED", fleet.held["leases"][LEASE] | {"spec": {"holderIdentity": "x"}}
            )
            assert second.wait(90) == 1


@pytest.mark.exhaustive
def test_one_that_cannot_renew_the_lease_starts_afresh(slipway, fleet):
    with fleet.running(slipway) as process:
        eventually(lambda: "read the cluster" in process.said())
        fleet.spoil = lambda request: HANG_UP
        assert process.wait(240) == 1
        assert "could not be renewed" in process.said()
    fleet.spoil = lambda request: None
    with fleet.running(slipway):
        assert fleet.await_ledger(fleet.run("train", 2))["run"]["name"] == "train"


def test_it_waits_for_its_kinds_and_one_bad_run_stops_no_other(slipway, fleet):
    fleet.refused = dict.fromkeys(("jobsets", "workloads"), 404)
    fleet.spoil = lambda request: b'"refused"' in request.body and refusal(422, "too bad")
    with fleet.running(slipway) as process:
        eventually(lambda: "read the cluster" in process.said())
        assert "warning" not in process.said()
        refused = fleet.run("refused", 2)
        fleet.put(
            "JobSet", {"name": "odd", "namespace": "default", "uid": "odd"}, spec=[], status=7
        )
        good = fleet.run("good", 2, ["np-0"])
        fleet.refused = {}
        fleet.await_ledger(good, lambda it: endings(it) == [None])
        eventually(lambda: "too bad" in process.said())
        fleet.spoil = lambda request: None
        assert fleet.await_ledger(refused)["outcome"]["status"] == "Queued"


def test_old_ledgers_go_and_a_later_releases_are_left_alone(slipway, fleet):
    uid = fleet.run("train", 2, ["np-0"])
    for name, is_open, age, version in (
        (uid, "true", 0, 2),
        ("recent", "false", 89, 1),
        ("old", "false", 91, 1),
        ("vanished", "true", 0, 1),
    ):
        metadata = {"name": name, "namespace": "default", "labels": {"slipway/open": is_open}}
        outcome = {"gone": ago(age * 86400)} if age else {"status": "Running"}
        fleet.put("Ledger", metadata, spec={"format": version, "outcome": outcome})
    with fleet.running(slipway):
        eventually(lambda: not fleet.ledger("old") and is_gone(fleet, "vanished"))
        fleet.await_ledger(fleet.run("next", 2))
    assert fleet.ledger("vanished")["outcome"]["status"] == "Unknown"
    assert fleet.ledger("recent")
    assert fleet.ledger(uid)["format"] == 2


def test_a_leader_is_heard_but_only_within_bounds(slipway, fleet):
    # The port is fixed, so the address is this process's own.
    address = "127.{}.{}.{}".format(*(os.getpid() | 0x800000).to_bytes(3))
    uid, other = fleet.run("train", 2, ["np-0"]), fleet.run("other", 2, ["np-1"])
    fleet.supervise("train", 5)
    fleet.patch("JobSet", "train", status={"restartsCountTowardsMax": 2})
    fleet.patch("Pod", "train-slice-job-0-0-x", status={"podIP": address})
    failure = {"pod": "other-slice-job-0-0-x", "node": "np-1-0", "kind": "exit", "time": ago(5)}
    report = {
        "format": 1,
        "restarts": 1,
        "stall": {"since": ago(1), "summary": "\x1b[2J" + "x" * 9000},
        "attempts": [{"index": 0, "failure": failure | {"lines": ["Xid 79"] * 900}}, {"index": 1}],
    }
    with socket.create_server((address, 18470)) as server, fleet.running(slipway):
        server.settimeout(90)

        def called():
            line = server.accept()[0]
            line.settimeout(90)
            with line.makefile() as lines:
                asked = json.loads(lines.readline())
            assert asked == {"secret": uid, "ask": "watch", "grant": {"restarts": 0, "left": 3}}
            return line

        with called() as line:
            line.sendall(b"[" * 5000 + b"\n")
            assert line.recv(1) == b""
        with called() as line, pytest.raises(ConnectionError):
            line.sendall(b"x" * (64 << 20))
        with called() as line:
            line.sendall(json.dumps(report).encode() + b"\n")
            note = eventually(lambda: fleet.note("train").get("stall") and fleet.note("train"))
            assert (note["restarts_in_place"], len(note["stall"]["summary"])) == (1, 500)
            assert "\x1b" not in note["stall"]["summary"]
            ledger = fleet.ledger(uid)
            assert (endings(ledger), ledger["outcome"]["reason"]) == (["Failed", None], "Stalled")
            assert ledger["attempts"][0]["cause"]["node"] is None
            assert len(ledger["attempts"][0]["cause"]["lines"]) <= 20
            assert endings(fleet.await_ledger(other)) == [None]

            line.sendall(json.dumps(report | {"stall": None}).encode() + b"\n")
            eventually(lambda: "stall" not in fleet.note("train"))


def test_a_restart_in_place_is_counted_once_and_before_it_is_granted(slipway, fleet):
    fleet.run("train", 2, ["np-0"])
    fleet.supervise("train", 2)
    fleet.patch("Pod", "train-slice-job-0-0-x", status={"podIP": own_address()})
    asking = json.dumps({"format": 1, "asks_for": 1, "attempts": [{"index": 0}]}).encode() + b"\n"

    def count():
        return fleet.item("JobSet", "train")["status"].get("restartsCountTowardsMax", 0)

    def await_grant(server, wanted):
        """Asks on each call, as the controller makes a new one for each thing that it says."""
        while True:
            with server.accept()[0] as line, line.makefile() as lines:
                line.settimeout(90)
                greeting = lines.readline()
                if not greeting:
                    continue
                grant = json.loads(greeting)["grant"]
                assert grant["restarts"] <= count()
                line.sendall(asking)
                if grant == wanted:
                    return
                with contextlib.suppress(ConnectionError):
                    lines.read()

    for _ in range(2):
        with socket.create_server((own_address(), 18470)) as server, fleet.running(slipway):
            server.settimeout(90)
            await_grant(server, {"restarts": 1, "left": 1})
    assert count() == 1


def fail_two_slices(slipway, fleet, address):
    """Of the pods, only the last is left."""
    uid = fleet.run("train", 2, ["np-0", "np-1"])
    fleet.patch("JobSet", "train", metadata={"labels": {"xpk.google.com/workload": "train"}})
    fleet.patch("Workload", "jobset-train", spec={"maximumExecutionTimeSeconds": 9000})
    with fleet.running(slipway):
        eventually(lambda: uid in fleet.item("JobSet", "train")["metadata"]["annotations"].values())
    fleet.patch("Pod", "train-slice-job-1-1-x", status={"podIP": address})
    for pod in ("0-1", "1-0"):
        fleet.remove("Pod", f"train-slice-job-{pod}-x", "default")
    fleet.fail("train", "train-slice-job-0-0-x")
    return uid


def silence_last_node(fleet):
    silent = {"type": "Ready", "status": "Unknown", "lastTransitionTime": ago(0)}
    node = fleet.item("Node", "np-1-1", None)
    fleet.record("MODIFIED", node | {"status": node["status"] | {"conditions": [silent]}})


def test_a_failure_that_a_dead_node_came_before_is_undone(slipway, fleet):
    uid = fail_two_slices(slipway, fleet, "")
    silence_last_node(fleet)
    with fleet.running(slipway):
        ledger = fleet.await_ledger(uid, lambda it: it["outcome"]["status"] == "Queued")
    assert ledger["attempts"][0]["cause"]["node"] == "np-1-1"
    outcomes = [it["object"]["spec"]["outcome"] for kind, it in fleet.events if kind == "ledgers"]
    assert "Failed" not in [it["status"] for it in outcomes]
    job_set = fleet.item("JobSet", "train")
    assert (job_set["status"]["restarts"], job_set["status"]["conditions"]) == (1, [])
    assert (job_set["spec"]["suspend"], fleet.item("Workload", "jobset-train")) == (True, None)
    assert 8000 < int(job_set["metadata"]["labels"]["kueue.x-k8s.io/max-exec-time-seconds"]) <= 8940


def test_a_suspended_run_is_not_queued_again_though_the_watch_lags(slipway, fleet):
    uid = fail_two_slices(slipway, fleet, "")
    with fleet.running(slipway) as process:
        eventually(lambda: "read the cluster" in process.said())
        queued = fleet.item("Workload", "jobset-train")
        stopped = queued | {"spec": queued["spec"] | {"active": False}}
        fleet.held["workloads"]["default", "jobset-train"] = stopped
        silence_last_node(fleet)
        eventually(lambda: any(it.path.endswith("/jobset-train") for it in fleet.requests))
        fleet.record("MODIFIED", stopped)
        fleet.await_ledger(uid, lambda it: it["outcome"]["status"] == "Failed")
    assert "DELETE" not in [it.method for it in fleet.requests if "/workloads/" in it.path]


def test_a_failure_is_final_as_soon_as_every_pod_has_answered(slipway, fleet):
    fail_two_slices(slipway, fleet, own_address())
    context = fleet.context(slipway.folder)
    waiting = ("workload", "wait", "train", "--context=scripted")
    assert "checking that no node" in slipway(*waiting, "--timeout=1", expect=124, **context).stderr
    with fleet.running(slipway):
        slipway(*waiting, "--timeout=70", expect=125, **context)
