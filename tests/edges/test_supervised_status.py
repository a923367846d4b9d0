"""What lists, waits, logs and the history make of supervisors' reports and of ledgers."""

import json
import threading

import pytest

from harness.fleet import Fleet, ago

CONTEXT = "--context=scripted"
LEADER = "train-slice-job-0-0-x"
STALL = {"since": "2026-01-01T00:00:00.250Z", "summary": "no step for 40 s"}
FAILED = {
    "type": "Failed",
    "status": "True",
    "reason": "FailJobSetFailurePolicyAction",
    "lastTransitionTime": ago(5),
}


@pytest.fixture
def fleet(slipway):
    with Fleet() as fleet:
        slipway.env |= fleet.context(slipway.folder)["env"]
        fleet.run("train", 2, ["np-0", "np-1"])
        fleet.supervise("train", max_restarts=3)
        yield fleet


def report(restarts, **more):
    return {"format": 1, "pods": LEADER, "restarts": restarts, **more}


def listed(slipway, *fields):
    (run,) = slipway.json("workload", "list", CONTEXT)
    return tuple(run[it] for it in fields)


def note(fleet, name, value):
    fleet.patch("JobSet", "train", metadata={"annotations": {f"slipway/{name}": json.dumps(value)}})


def paths(fleet):
    return sorted(it.path.split("/")[-1] for it in fleet.requests)


def test_with_the_controller_up_a_list_asks_nothing_of_pods(slipway, fleet):
    fleet.controller(is_up=True)
    note(fleet, "supervision", {"restarts_in_place": 2, "stall": STALL})
    fleet.patch("JobSet", "train", status={"restarts": 1})
    assert listed(slipway, "status", "reason", "message", "since") == (
        *("Running", "Stalled", STALL["summary"], "2026-01-01T00:00:00Z"),
    )
    assert paths(fleet) == ["deployments", "jobsets", "slipway-controller", "workloads"]
    for command in (("job", "list"), ("ops", "ls")):
        (run,) = slipway.json(*command, CONTEXT)
        assert (run["reason"], run["restarts"]) == ("Stalled", 3)
    assert "Stalled" in slipway("job", "list", CONTEXT).stderr
    assert "Running (Stalled)" in slipway("ops", "ls", CONTEXT).stdout


def test_without_the_controller_the_leader_is_asked(slipway, fleet):
    fleet.controller(is_up=False)
    stale = {"restarts_in_place": 2, "pods": LEADER, "restarts_in_pods": 1, "stall": STALL}
    note(fleet, "supervision", stale)
    assert listed(slipway, "reason", "restarts") == ("PodsReady", 2)
    fleet.reports[LEADER] = report(2)
    assert listed(slipway, "reason", "restarts", "restarts_counted") == ("PodsReady", 3, 3)
    fleet.reports[LEADER] = report(2, stall=STALL)
    assert listed(slipway, "reason") == ("Stalled",)
    assert slipway.json("ops", "get", "train", CONTEXT)["reason"] == "Stalled"
    waited = slipway.json("workload", "wait", "train", "--timeout=0", CONTEXT, expect=124)
    assert waited["reason"] == "Stalled"
    for nonsense in ([1], {"format": 2, "restarts": 9}, b"not JSON\n", b"{"):
        fleet.reports[LEADER] = nonsense
        assert listed(slipway, "reason", "restarts") == ("PodsReady", 2)


@pytest.mark.parametrize(
    ("kind", "shown"), [("exit", ("Running", "Stopping")), ("lost", ("Starting", "PodsNotReady"))]
)
def test_workers_that_end_are_not_shown_as_starting(slipway, fleet, kind, shown):
    said = report(0, end="failed", attempts=[{"failure": {"kind": kind}}])
    ended = {"name": "main", "state": {"terminated": {"exitCode": 1, "message": json.dumps(said)}}}
    fleet.patch("Pod", LEADER, status={"phase": "Failed", "containerStatuses": [ended]})
    fleet.patch("JobSet", "train", status={"replicatedJobsStatus": [{"name": "slice-job"}]})
    assert listed(slipway, "status", "reason") == shown


def test_leaders_that_never_answer_hold_a_list_up_only_once(slipway, fleet):
    for number in range(20):
        fleet.run(f"other-{number}", 2, ["np-2"])
        fleet.supervise(f"other-{number}", max_restarts=0)
    fleet.reports[LEADER] = report(0, stall=STALL)
    released, usual = threading.Event(), fleet.forward
    fleet.forward = lambda pod, request: (pod == LEADER or released.wait()) and usual(pod, request)
    try:
        # A connection on which nothing moves would last a minute.
        runs = slipway.json("workload", "list", CONTEXT, timeout=50)
    finally:
        released.set()
    assert len(runs) == 21
    assert [it["name"] for it in runs if it["reason"] == "Stalled"] == ["train"]
    # One after the other, most would not have been asked at all.
    assert (paths(fleet).count("pods"), paths(fleet).count("portforward")) == (1, 21)


def fail(fleet, pod, message):
    ended = {"name": "main", "state": {"terminated": {"exitCode": 249, "message": message}}}
    fleet.patch("Pod", pod, status={"phase": "Failed", "containerStatuses": [ended]})
    fleet.patch("JobSet", "train", status={"conditions": [FAILED]})


@pytest.mark.parametrize("pod", [LEADER, "train-slice-job-1-1-x"])
def test_restarts_that_were_used_up_in_place_never_show_as_another_failure(slipway, fleet, pod):
    fleet.controller(is_up=True)
    with (
        slipway.start("workload", "list", "--watch", CONTEXT, "-o=json") as watcher,
        slipway.start("workload", "wait", "train", CONTEXT, "-o=json") as waiter,
    ):
        try:
            assert json.loads(watcher.stdout.readline())["reason"] == "PodsReady"
            assert "PodsReady" in waiter.stderr.readline()
            if pod != LEADER:
                fleet.remove("Pod", LEADER, "default")
            fail(fleet, pod, json.dumps(report(3, end="exhausted")))
            seen = json.loads(watcher.stdout.readline())
            assert "Failed (RestartsExhausted)" in waiter.stderr.readline()
            assert json.loads(waiter.communicate()[0]) | {"deleted": False} == seen | {
                "exit_code": None
            }
        finally:
            watcher.kill()
            waiter.kill()
    assert (waiter.returncode, seen["reason"], seen["restarts"]) == (125, "RestartsExhausted", 3)
    assert slipway.json("ops", "get", "train", CONTEXT)["reason"] == "RestartsExhausted"

    note(fleet, "supervision", {"restarts_in_place": 3, "is_exhausted": True, "is_final": True})
    fleet.requests.clear()
    assert listed(slipway, "reason", "restarts_counted") == ("RestartsExhausted", 3)
    assert "pods" not in paths(fleet)


def test_a_commands_own_termination_message_changes_nothing(slipway, fleet):
    fail(fleet, LEADER, '{"end": "exhausted", "restarts": 7}')
    assert listed(slipway, "reason", "restarts") == ("CommandFailed", 0)


def attempt(number, start, end, **more):
    times = {"start": ago(start), "running": ago(start), "end": ago(end)}
    return {"number": number, "exact": True, "chips": 8, "ending": "Failed", **times, **more}


def ledger(fleet, name, number, status, reason, age=9000, **more):
    uid = f"{number:08}-0000-0000-0000-{number:012}"
    cause = {"class": "numerics", "message": "worker 1 met a NaN", "worker": "0/1"}
    spec = {
        "format": 1,
        "run": {"name": name, "kind": "job", "created": ago(age), "chips": 8, "hosts": 2},
        "outcome": {"status": status, "reason": reason, "message": "over", "since": ago(age - 900)},
        "totals": {"restarts_in_place": 1, "use": [{"chip_seconds": 7200}]},
        "attempts": [
            attempt(0, age, age - 300, cause=cause),
            attempt(1, age - 300, age - 900, in_place=1, ending=status),
        ],
    }
    labels = {"slipway/name": name, "slipway/open": "false"}
    metadata = {"name": uid, "namespace": "default", "uid": f"l-{uid}", "labels": labels}
    fleet.put("Ledger", metadata, spec=spec | more)
    return uid


def test_a_run_that_has_gone_is_known_by_its_ledger(slipway, fleet):
    def wait(word, expect):
        return slipway.json("workload", "wait", word, CONTEXT, expect=expect)

    old = ledger(fleet, "night", 2, "Succeeded", "Completed", age=90000)
    assert wait("night", 0)["gone"]
    last = ledger(fleet, "night", 1, "Failed", "RestartsExhausted")
    assert (wait("night", 125)["id"], wait(old, 0)["id"]) == (last, old)
    assert [it["id"] for it in slipway.json("ops", "ls", "-q=name:night", CONTEXT)] == [last, old]

    run = slipway.json("ops", "get", "night", CONTEXT)
    assert (run["status"], run["restarts"], run["chip_seconds"]) == ("Failed", 1, 7200)
    assert [it["in_place"] for it in run["attempts"]] == [0, 1]
    text = " ".join(slipway("ops", "get", "night", CONTEXT).stdout.split())
    assert "chip hours 2.00" in text
    assert "Failed numerics worker 1 met a NaN 1 (in place)" in text
    assert [it["reason"] for it in slipway.json("ops", "statuses", "night", CONTEXT)] == [
        *("Submitted", "Admitted", "PodsReady", "Restarted", "RestartsExhausted")
    ]

    # A run that was deleted before its end has no outcome to exit with, and hides the one before.
    ledger(fleet, "night", 3, "Stopped", "Deleted", age=2000)
    assert wait("night", 1)["error"]["code"] == "not-found"
    assert [it["name"] for it in slipway.json("workload", "list", CONTEXT)] == ["train"]
    ledger(fleet, "train", 4, "Succeeded", "Completed")
    assert slipway.json("workload", "wait", "train", "--timeout=0", CONTEXT, expect=124)


def test_a_wait_outlasts_a_job_set_that_goes_as_it_ends(slipway, fleet):
    uid = ledger(fleet, "train", 1, "Succeeded", "Completed")
    fleet.patch("JobSet", "train", metadata={"uid": uid})
    with slipway.start("workload", "wait", "train", CONTEXT) as waiter:
        assert "Running" in waiter.stderr.readline()
        fleet.remove("JobSet", "train", "default")
        assert "Succeeded" in waiter.communicate(timeout=90)[0]
    assert waiter.returncode == 0


@pytest.mark.parametrize("status", [403, 404])
def test_no_ledger_is_no_error(slipway, fleet, status):
    ledger(fleet, "night", 1, "Succeeded", "Completed")
    fleet.refused = dict.fromkeys(["ledgers", "leases", "pods"], status)
    result = slipway("ops", "get", "train", CONTEXT, "-o=json")
    assert (json.loads(result.stdout)["attempts"], result.stderr) == (None, "")
    assert "was not found" in slipway.error("workload", "wait", "night", CONTEXT)


def test_logs_show_one_attempt_of_a_pod_that_has_had_several(slipway, fleet):
    def logs(*flags):
        return slipway("workload", "logs", "train", CONTEXT, *flags).stdout.splitlines()

    first, second, third = (
        ["XPK Start: now", "a1", "a2"],
        ["slipway: attempt 1 starts in place", "b1", "b2"],
        ["slipway: attempt 2 starts in place", "c1"],
    )
    pods = [name for _, name in fleet.held["pods"]]
    fleet.logs = dict.fromkeys(pods, first)
    assert logs() == first
    assert "no earlier log" in slipway.error("workload", "logs", "train", "--previous", CONTEXT)
    fleet.logs = dict.fromkeys(pods, first + second)
    assert (logs(), logs("--previous")) == (second, first)
    fleet.logs = dict.fromkeys(pods, first + second + third)
    assert (logs(), logs("--tail=4"), logs("--tail=1"), logs("--since=1h")) == (
        *(third, third, ["c1"], third),
    )
    assert (logs("--previous"), logs("--previous", "--tail=9")) == (second, second)
    assert logs("--previous", "--tail=1", "--all") == ["[0-1/0-1] b2"]
    assert logs("--previous", "--tail=0") == []

    # The attempt before a new pod's first is the old pod's last.
    old = fleet.held["pods"]["default", LEADER]
    newer = {"name": "train-slice-job-0-0-y", "uid": "y", "creationTimestamp": ago(20)}
    fleet.record("ADDED", old | {"metadata": old["metadata"] | newer})
    fleet.logs[newer["name"]] = first
    assert (logs(), logs("--previous")) == (first, third)

    # Such a line means nothing in a run that cannot restart in place.
    fleet.supervise("train", max_restarts=0)
    assert logs("--worker=1") == first + second + third
