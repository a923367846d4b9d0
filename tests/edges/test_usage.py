"""`usage` and `audit`, on what the running controller writes to a scripted API server."""

import csv
import io
import json
import signal
import time

import pytest

from harness.cli import eventually
from harness.fleet import ago
from harness.keeper import LEASE, Keeper, refusal
from harness.server import HANG_UP

HOUR = 3600
PRICE = 2.5


@pytest.fixture
def fleet():
    with Keeper() as made:
        made.slice("small", 2)
        made.slice("large", 4)
        rates = {"format": 1, "currency": "USD", "prices": [{"device": "v5p", "chip-hour": PRICE}]}
        place = {"name": "slipway-rates", "namespace": "default"}
        made.put("ConfigMap", place, data={"rates": json.dumps(rates)})
        yield made


@pytest.fixture
def ask(slipway, fleet):
    def run(*words, how=slipway.json, **options):
        return how(*words, "--context=scripted", **fleet.context(slipway.folder), **options)

    return run


def condition(kind, age, holds=True, reason=""):
    return {"type": kind, "status": str(holds), "reason": reason, "lastTransitionTime": ago(age)}


class Run:
    """Changes one run as Kueue and JobSet would. Times are ages in seconds."""

    def __init__(self, fleet, name, user, hosts, age):
        self.fleet, self.name, self.user, self.hosts = fleet, name, user, hosts
        self.uid = fleet.run(name, hosts, ["small" if hosts == 2 else "large"], user=user, age=age)
        self.admitted, self.past, self.evictions = age, 0, []

    def change(self, job_set, queued, **status):
        with self.fleet.changed:
            self.fleet.patch(
                "Workload", f"jobset-{self.name}", status={"conditions": queued, **status}
            )
            suspend = job_set["type"] == "Suspended" and job_set["status"] == "True"
            self.fleet.patch(
                "JobSet", self.name, spec={"suspend": suspend}, status={"conditions": [job_set]}
            )

    def stop(self, age, reason):
        self.past += self.admitted - age
        self.evictions = [*self.evictions, {"reason": reason, "count": 1}]
        self.change(
            condition("Suspended", age),
            [condition("Evicted", age, reason=reason), condition("Admitted", age, False)],
            accumulatedPastExecutionTimeSeconds=self.past,
            schedulingStats={"evictions": self.evictions},
        )

    def admit(self, age):
        self.admitted = age
        self.change(condition("Suspended", age, False), [condition("Admitted", age)])
        running = [{"name": "main", "state": {"running": {"startedAt": ago(age - 60)}}}]
        for index in range(self.hosts):
            self.fleet.patch(
                "Pod",
                f"{self.name}-slice-job-0-{index}-x",
                metadata={"uid": f"{self.name}-{age}-{index}", "creationTimestamp": ago(age)},
                status={"containerStatuses": running},
            )

    def finish(self, age):
        for index in range(self.hosts):
            self.fleet.patch(
                "Pod", f"{self.name}-slice-job-0-{index}-x", status={"phase": "Succeeded"}
            )
        # The same age a second later would be another admission.
        before = self.fleet.item("Workload", f"jobset-{self.name}")["status"]["conditions"]
        self.change(condition("Completed", age), [*before, condition("Finished", age)])

    def delete(self):
        self.fleet.remove("JobSet", self.name, "default")
        self.fleet.remove("Workload", f"jobset-{self.name}", "default")

    def await_endings(self, *endings):
        def has_them(ledger):
            found = [it["ending"] for it in ledger["attempts"] if it["ending"] or it["running"]]
            return found == [*endings]

        self.fleet.await_ledger(self.uid, has_them)

    def is_filed(self):
        return "slipway/filed" in self.fleet.item("Ledger", self.uid)["metadata"]["labels"]


def lines(fleet):
    return [
        line
        for it in list(fleet.held.get("timesheets", {}).values())
        for line in it["spec"]["lines"]
    ]


def capacity(fleet):
    return (fleet.item("CapacitySheet", "sheet-000001", None) or {}).get("spec")


def hours_by(report, *keys):
    return {tuple(row[key] for key in keys): row["chip_hours"] for row in report["rows"]}


def test_a_history_adds_up_to_what_was_worked_out_apart(slipway, fleet, ask):
    with fleet.running(slipway):
        pushed = Run(fleet, "pushed", "ana", 2, 100 * HOUR)
        paused = Run(fleet, "paused", "ben", 2, 90 * HOUR)
        timed = Run(fleet, "timed", "ana", 4, 80 * HOUR)
        killed = Run(fleet, "killed", "ben", 4, 20 * HOUR)
        unseen = Run(fleet, "unseen", "cy", 2, 30 * HOUR)
        lost = Run(fleet, "lost", "cy", 4, 40 * HOUR)
        for run in (pushed, paused, timed, killed, unseen, lost):
            run.await_endings(None)
        pushed.stop(70 * HOUR, "Preempted")
        paused.stop(50 * HOUR, "Deactivated")
        timed.finish(60 * HOUR)
        pushed.await_endings("Preempted")
        pushed.admit(65 * HOUR)
        pushed.await_endings("Preempted", None)
        paused.await_endings("Suspended")
        timed.await_endings("Succeeded")
        # One goes while it is suspended, one at its TTL, and one while it runs.
        for run in (paused, timed, killed):
            run.delete()
            eventually(run.is_filed)
        counted = eventually(lambda: capacity(fleet))["counted"]
        assert ask("usage", "--since=200h")["exact"]

    # In an outage of two hours, one is preempted twice, and one is deleted after ten minutes.
    fleet.record("MODIFIED", fleet.held["leases"][LEASE] | {"spec": {"renewTime": ago(2 * HOUR)}})
    for age in (100 * 60, 40 * 60):
        unseen.stop(age, "Preempted")
        unseen.admit(age - 30 * 60)
    lost.delete()
    truth = {
        ("ana", "v5p-16"): 8 * (30 + 65),
        ("ben", "v5p-16"): 8 * 40,
        ("ana", "v5p-32"): 16 * 20,
        ("ben", "v5p-32"): 16 * 20,
        ("cy", "v5p-16"): 8 * (30 - 1),
        ("cy", "v5p-32"): 16 * (38 + 1 / 6),
    }

    def check():
        report = ask("usage", "--since=200h", "--by=user")
        assert hours_by(report, "user", "device") == pytest.approx(truth, rel=0.01)
        assert report["cost"] == pytest.approx(PRICE * sum(truth.values()), rel=0.01)
        assert (report["exact"], {row["user"] for row in report["rows"] if not row["exact"]}) == (
            False,
            {"cy"},
        )
        return report

    check()
    eventually(lambda: time.time() > counted + 1)
    with fleet.running(slipway):
        eventually(lambda: lost.is_filed() and capacity(fleet)["gaps"])
        unseen.await_endings("Unknown", None)
        report = check()
        (outage,) = report["unseen"]["periods"]
        assert outage["seconds"] == pytest.approx(2 * HOUR, abs=600)
        waits = sum(row["queued_chip_hours"] for row in report["rows"] if row["user"] == "ana")
        assert waits == pytest.approx(8 * 5, rel=0.01)

        # Other runs push these ledgers out, and `ops delete` takes no more than they had.
        for run in (paused, timed, killed, lost):
            fleet.remove("Ledger", run.uid, "default")
        check()
        shown = ask("info", "--since=200h")["chip_hours"]
        assert (shown["total"], shown["exact"]) == (None, False)
        of_users = {(it["user"], it["device"]): it["chip_hours"] for it in shown["by_user"]}
        assert of_users == pytest.approx(truth, rel=0.01)
        text = ask("usage", "--since=200h", "--by=run", how=slipway).stdout
        assert "~608." in text
        assert "controller was not recording for 2h" in text


def test_a_line_is_filed_once_whichever_write_kills_the_controller(slipway, fleet, ask):
    place = {"name": "sheet-000001", "namespace": "default"}
    fleet.put("Timesheet", place, spec={"format": 1, "lines": [{"run": "other"}] * 200})
    run = Run(fleet, "train", "ana", 2, 5 * HOUR)
    run.finish(HOUR)

    def is_done():
        filing = (fleet.ledger(run.uid) or {}).get("filing", {})
        return filing.get("lines") and "unfiled" not in filing

    deaths = 0
    while not is_done():
        fleet.spoil = lambda request: (
            "/namespaces/default/" in request.path and refusal(500, "wait")
        )
        with fleet.running(slipway) as process:

            def spoil(request, process=process):
                """The write is stored, but the controller never learns of that."""
                if "/namespaces/default/" not in request.path:
                    return None
                process.kill()
                fleet.write(request, "default", *request.path.split("/")[6:])
                return HANG_UP

            fleet.spoil = spoil
            assert process.wait(90) == -signal.SIGKILL
        deaths += 1
        assert hours_by(ask("usage"), "device") == {("v5p-16",): pytest.approx(32, rel=0.01)}
    assert deaths == 4
    assert [it["n"] for it in lines(fleet) if it["run"] == run.uid] == [1]


def old_line(user, days):
    until = int(time.time()) - days * 86400
    line = {"run": user, "n": 1, "name": user, "user": user, "queue": "q", "device": "v5p-16"}
    return line | {"from": until - HOUR, "until": until, "chips": 8, "held": 8 * HOUR}


def put_sheet(fleet, space, *listed):
    labels = {"slipway/from": "0", "slipway/until": str(max(it["until"] for it in listed))}
    metadata = {"name": "sheet-000001", "namespace": space, "labels": labels}
    fleet.put("Timesheet", metadata, spec={"format": 1, "lines": listed})


def test_old_use_outlives_its_ledger_and_its_runs_name(slipway, fleet, ask):
    put_sheet(fleet, "team", old_line("ana", 500), old_line("ben", 450))
    attempt = {"start": ago(92 * 86400), "end": ago(91 * 86400), "chips": 8, "device": "v5p-16"}
    spec = {"format": 1, "run": {"submitter": "cy"}, "outcome": {"gone": attempt["end"]}}
    metadata = {"name": "old", "namespace": "default", "labels": {"slipway/open": "false"}}
    fleet.put("Ledger", metadata, spec=spec | {"attempts": [attempt]})

    def monthly():
        return hours_by(ask("usage", "--since=600d", "--by=month,user"), "month", "user")

    before = monthly()
    assert sum(before.values()) == pytest.approx(8 + 8 + 8 * 24, rel=0.001)
    with fleet.running(slipway):
        eventually(
            lambda: not fleet.ledger("old") and [it for it in lines(fleet) if "run" not in it]
        )
    assert monthly() == pytest.approx(before)


def test_a_member_sees_one_namespace_and_is_told_so(slipway, fleet, ask):
    fleet.queue("team", 8, 0)
    put_sheet(fleet, "team", old_line("=ana()", 1) | {"project": "a,b"})
    put_sheet(fleet, "default", old_line("ben", 1))
    assert len(ask("usage", "--by=user")["rows"]) == 2
    assert ask("usage", "--namespace=team")["namespaces"] == ["team"]
    fleet.private = "team"
    report = ask("usage", "--by=user")
    assert (report["namespaces"], report["capacity"]) == (["team"], None)
    assert hours_by(report, "user") == {("=ana()",): 8}
    result = ask("usage", "--by=user,project", "-o", "csv", how=slipway)
    (row,) = csv.DictReader(io.StringIO(result.stdout))
    assert (row["user"], row["project"], float(row["cost"])) == ("'=ana()", "a,b", 8 * PRICE)
    assert 'only the runs in "team"' in result.stderr
    assert "may not read" in ask("usage", "--namespace=default", how=slipway.error)


def test_with_no_controller_it_counts_what_is_left_and_says_so(slipway, fleet, ask):
    fleet.refused = dict.fromkeys(("ledgers", "timesheets", "capacitysheets", "auditrecords"), 404)
    paused = Run(fleet, "paused", "ana", 2, 9 * HOUR)
    paused.stop(6 * HOUR, "Deactivated")
    Run(fleet, "running", "ana", 2, HOUR)
    ended = {"id": "e", "status": "Succeeded", "admitted": ago(4 * HOUR), "finished": ago(2 * HOUR)}
    for name, outcome in (("ended", ended), ("expired", {})):
        said = {"format": 1, "uuid": name, "name": name, "created": ago(5 * HOUR), "chips": 8}
        notes = {
            "submission": json.dumps(said | {"device": "v5p-16"}),
            "outcome": json.dumps(outcome),
        }
        metadata = {"name": f"slipway-run-{name}", "namespace": "default"}
        metadata["labels"] = {"slipway/record": "run"}
        metadata["annotations"] = {f"slipway/{key}": value for key, value in notes.items()}
        fleet.put("ConfigMap", metadata)
    report = ask("usage", "--by=run")
    wanted = {("paused",): 24, ("running",): 8, ("ended",): 16}
    assert hours_by(report, "run") == pytest.approx(wanted, rel=0.05)
    assert (report["exact"], report["unseen"]["runs"], report["capacity"]) == (False, 1, None)
    assert {row["goodput"] for row in report["rows"]} == {None}
    assert "keeps no audit trail" in ask("audit", how=slipway.error)


def test_an_approval_by_any_tool_is_entered_once(slipway, fleet):
    uid = fleet.run("train", 2)
    # An approver has written a record of the name in advance.
    squatting = {"name": f"approve-{uid}", "namespace": "default", "creationTimestamp": ago(0)}
    fleet.put("AuditRecord", squatting, spec={"action": "approve", "user": "cy", "kind": "run"})
    fleet.patch("JobSet", "train", metadata={"annotations": {"slipway/approved-by": "ben"}})
    for _ in range(2):
        with fleet.running(slipway):
            fleet.await_ledger(uid, lambda it: it["marks"].get("audit/approval"))
        del fleet.ledger(uid)["marks"]["audit/approval"]
    users = [it["spec"]["user"] for it in fleet.held["auditrecords"].values()]
    assert users == ["cy", "ben"]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("usage --by=team", "cannot be divided"),
        ("usage --by=", "cannot be divided"),
        ("usage --month=2020-01 --since=1d", "exclude each other"),
        ("usage --month=2099-01", "has not begun"),
        ("usage --since=yesterday", "neither an age nor a time"),
        ("audit --since=2021-01-02 --until=2021-01-01", "window is empty"),
        ("ops reject train", "--reason"),
        ("queue update vision --weight=0", "--weight"),
    ],
)
def test_bad_flags_are_refused_before_any_request(slipway, fleet, ask, words, said):
    assert said in ask(*words.split(), how=slipway.error, expect=2)
    assert fleet.requests == []
