"""Sweeps whose trials are runs: their flags, and the controller against a scripted API server."""

import json
import socket

import pytest

from harness.cli import eventually
from harness.fleet import ago
from harness.keeper import Keeper, own_address, refusal
from harness.workloads import ScriptedCluster, job_set_in

CREATE = ("workload", "create", "--workload=tune", "--tpu-type=v5p-16", "--docker-image=x")
CREATE += ("--command=train --lr $lr",)
RATES = ("-HP", "lr=choice:[0.1,0.2,0.3,0.4]")
QUEUE = "kueue.x-k8s.io/queue-name"
FILE = """
inputs: [{name: lr, type: float}]
hardware: {type: v5p-16}
matrix:
  kind: grid
  concurrency: 2
  earlyStopping: [{kind: failure_early_stopping, percent: 25}]
run: {kind: job, container: {image: x, command: [train, "{{ lr }}"]}}
"""


@pytest.fixture
def fleet():
    with Keeper() as made:
        yield made


def submit(slipway, fleet, *words, labels=None):
    job_set = job_set_in(slipway.offline_steps(*words))
    metadata = job_set["metadata"]
    metadata |= {"name": "tune", "uid": "the-sweep", "creationTimestamp": ago(9)}
    metadata["labels"] |= labels or {}
    fleet.record("MODIFIED", job_set)
    return job_set


def trials(fleet):
    return sorted(name for _, name in list(fleet.held["jobsets"]) if name.startswith("tune-"))


def end(fleet, name, how):
    condition = {"type": how, "status": "True", "lastTransitionTime": ago(0)}
    fleet.patch("JobSet", name, status={"conditions": [condition]})


def await_states(fleet, *wanted):
    def states():
        notes = fleet.item("JobSet", "tune")["metadata"]["annotations"]
        stored = json.loads(notes.get("slipway/sweep-progress", "{}"))
        return tuple(it["status"] for it in stored.get("trials", []))

    eventually(lambda: states() == wanted)


def ask(slipway, fleet, *words, **options):
    place = fleet.context(slipway.folder)
    return slipway.json("workload", *words, "--context=scripted", **place, **options)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--matrix-concurrency=2"], "nothing is swept"),
        (["-HP", "lr"], "NAME=VALUE"),
        (["-HP", "lr=choice:0.1"], "list of values"),
        (["-HP", "lr=uniform:0:1"], "cannot list a distribution"),
        (["-HP", "lr=uniform:0:1", "--matrix-kind=random"], "numRuns"),
        (["-HP", "learning-rate=choice:[1]"], "as a variable of that name"),
        (["-HP", "n=range:0:501:1"], "501 trials"),
        ([*RATES, "--env=lr=3"], "would hide it"),
        ([*RATES, "--matrix-concurrency=0"], "matrix-concurrency"),
        ([*RATES, "--workload=" + "a" * 38], "37"),
    ],
)
def test_a_sweep_that_cannot_work_is_refused(slipway, flags, words):
    place = ("--project=p", "--zone=us-central1-a", "--cluster=c", "--dry-run", "--offline")
    assert words in slipway.error(*CREATE, *flags, *place, expect=2)


def test_a_cluster_that_never_had_the_controller_refuses_it(slipway):
    queue = {"kind": "LocalQueue", "metadata": {"name": "multislice-queue"}}
    with ScriptedCluster([queue]) as cluster:
        words = (*CREATE, *RATES, "--context=scripted", "--dry-run")
        assert "has never run" in slipway.error(*words, **cluster.context(slipway.folder))


@pytest.mark.parametrize("kind", ["Lease", "Deployment"])
def test_a_controller_that_is_down_or_still_starting_is_waited_for(slipway, kind):
    queue = {"kind": "LocalQueue", "metadata": {"name": "multislice-queue"}}
    trace = {"kind": kind, "metadata": {"name": "slipway-controller"}}
    with ScriptedCluster([queue, trace]) as cluster:
        words = (*CREATE, *RATES, "--context=scripted", "--dry-run")
        assert "controller is down" in slipway(*words, **cluster.context(slipway.folder)).stderr


def test_the_concurrency_holds_across_controllers_and_a_failure_names_its_params(slipway, fleet):
    sweep = submit(slipway, fleet, *CREATE, *RATES, "--matrix-concurrency=2")
    assert "controller starts the next" in ask(slipway, fleet, "why", "tune")["summary"]
    with fleet.running(slipway):
        await_states(fleet, "Queued", "Queued")
    assert trials(fleet) == ["tune-t0", "tune-t1"]

    # A trial has the pods that the queue's limits saw, and only their annotations differ.
    trial = fleet.item("JobSet", "tune-t1")
    assert trial["metadata"]["labels"][QUEUE] == "multislice-queue"
    (ours,), (theirs,) = (it["spec"]["replicatedJobs"] for it in (trial, sweep))
    pod, template = (it["template"]["spec"]["template"] for it in (ours, theirs))
    assert pod["spec"] == template["spec"]
    assert pod["metadata"]["annotations"]["param.slipway/lr"] == "0.2"
    assert "tune" not in json.dumps(pod["spec"]["containers"][0]["command"])

    end(fleet, "tune-t1", "Failed")
    with fleet.running(slipway):
        await_states(fleet, "Queued", "Failed", "Queued")
        fleet.remove("JobSet", "tune-t0", "default")
        await_states(fleet, "Stopped", "Failed", "Queued", "Queued")
        for name in ("tune-t2", "tune-t3"):
            end(fleet, name, "Completed")
        eventually(lambda: fleet.item("JobSet", "tune").get("status", {}).get("terminalState"))
        fleet.await_ledger("the-sweep", lambda it: it["marks"].get("trial/1"))
        answer = ask(slipway, fleet, "why", "tune")
        assert "trial 1 (lr=0.2)" in answer["summary"]
        assert [it["params"] for it in answer["failed_trials"]] == [{"lr": 0.2}]
        listed = {it["name"]: it for it in ask(slipway, fleet, "list")}
        assert (listed["tune"]["reason"], listed["tune-t3"]["params"]) == (
            "TrialsFailed",
            {"lr": 0.4},
        )
        described = ask(slipway, fleet, "describe", "tune")["trials"]
        assert [it["status"] for it in described] == ["Stopped", "Failed", "Succeeded", "Succeeded"]

        fleet.remove("JobSet", "tune", "default")
        fleet.await_ledger("the-sweep", lambda it: it["outcome"]["gone"])
        answer = ask(slipway, fleet, "why", "tune")
        assert (answer["reason"], answer["failed_trials"][0]["params"]) == (
            "TrialsFailed",
            {"lr": 0.2},
        )
    made = [it for it in fleet.requests if it.method == "POST" and it.path.endswith("/jobsets")]
    assert len({it.json["metadata"]["name"] for it in made}) == 4
    assert "tune-t0" not in trials(fleet)


def test_early_stopping_gives_up_the_rest(slipway, fleet):
    (slipway.folder / "user" / "tune.yaml").write_text(FILE)
    submit(slipway, fleet, "run", "-f", "tune.yaml", *RATES)
    with fleet.running(slipway):
        await_states(fleet, "Queued", "Queued")
        end(fleet, "tune-t0", "Failed")
        await_states(fleet, "Failed", "Stopped")
        eventually(lambda: fleet.item("JobSet", "tune").get("status", {}).get("terminalState"))
    assert trials(fleet) == ["tune-t0"]
    assert "2 not started" in ask(slipway, fleet, "wait", "tune", expect=125)["message"]


@pytest.mark.parametrize("member", ["user:ana", "group:vision@example.com"])
def test_no_trial_starts_while_its_submitter_is_not_a_member(slipway, fleet, member):
    def problem():
        notes = fleet.item("JobSet", "tune")["metadata"]["annotations"]
        return json.loads(notes["slipway/sweep-progress"])["problem"]

    fleet.queue("vision", 8, 0, members=[member, "user:ben"])
    submit(slipway, fleet, *CREATE, *RATES, "--matrix-concurrency=1")
    notes = {"slipway/queue": "vision", "slipway/submitter": "ana"}
    fleet.patch("JobSet", "tune", metadata={"annotations": notes})
    with fleet.running(slipway):
        await_states(fleet, "Queued")
        fleet.queue("vision", 8, 0, members=["user:ben", "group:audio@example.com"])
        end(fleet, "tune-t0", "Completed")
        assert "no longer a member" in eventually(problem)
        assert trials(fleet) == ["tune-t0"]
        fleet.queue("vision", 8, 0, members=["user:ana"])
        fleet.patch("JobSet", "tune", metadata={"labels": {"touched": "now"}})
        await_states(fleet, "Succeeded", "Queued")


def test_nothing_starts_before_approval_and_a_refusal_is_shown(slipway, fleet):
    submit(slipway, fleet, *CREATE, *RATES, labels={QUEUE: "awaiting-approval"})
    fleet.put("JobSet", {"name": "tune-t0", "namespace": "default", "uid": "a-stranger"})
    with fleet.running(slipway):
        fleet.await_ledger("the-sweep", lambda it: it["outcome"]["status"] == "AwaitingApproval")
        assert trials(fleet) == ["tune-t0"]
        fleet.spoil = lambda it: (
            it.method == "POST"
            and it.json["metadata"]["name"] == "tune-t1"
            and refusal(403, "exceeded quota")
        )
        fleet.patch("JobSet", "tune", metadata={"labels": {QUEUE: "slipway.sweep"}})
        await_states(fleet, "Failed")
        answer = ask(slipway, fleet, "why", "tune")
    assert "exceeded quota" in answer["summary"]
    assert 'another workload was called "tune-t0"' in answer["evidence"][0]
    assert fleet.item("JobSet", "tune-t0")["metadata"]["uid"] == "a-stranger"


def test_a_stalled_trial_of_one_pod_shows_on_its_sweep_with_its_params(slipway, fleet):
    fleet.slice("np-0", 2)
    fleet.run("tune", 2, ["np-0"])
    fleet.supervise("tune", 0)
    notes = {"slipway/kind": "sweep", "slipway/params": '[{"lr": 0.1}, {"lr": 0.2}]'}
    fleet.patch("JobSet", "tune", metadata={"annotations": notes})
    fleet.patch("Pod", "tune-slice-job-0-1-x", status={"podIP": own_address()})
    report = {"format": 1, "stall": {"since": ago(60), "summary": "no worker prints anything"}}
    with socket.create_server((own_address(), 18470)) as server, fleet.running(slipway):
        server.settimeout(90)
        with server.accept()[0] as line:
            line.sendall(json.dumps(report).encode() + b"\n")
            eventually(lambda: fleet.note("tune").get("stall"))
            (listed,) = ask(slipway, fleet, "list")
            assert listed["reason"] == "Stalled"
            assert listed["message"] == "in trial 1 (lr=0.2), no worker prints anything"
            fleet.fail("tune", "tune-slice-job-0-1-x")
            eventually(lambda: "stall" not in fleet.note("tune"))
    answer = ask(slipway, fleet, "why", "tune")
    assert (answer["failure"]["trial"], answer["failure"]["params"]) == (1, {"lr": 0.2})
