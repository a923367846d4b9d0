"""How many round trips the commands about runs take, and that they ignore the rest of a cluster.

The cluster is reached by its context, so each count is one less than with GKE's lookup first.
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys

import pytest

from harness.cli import ROOT
from harness.fleet import DEFAULT_QUEUE, Fleet, ago, merged
from harness.trips import Lockstep
from harness.workloads import plural

READS, CHANGES = 2, 4
NEW = "workload create --workload new --docker-image i --command true"
AGAIN = "workload create --workload train --docker-image i --command true --tpu-type v5p-16"


class Obliging(Fleet):
    """It carries out changes. What is deleted in the foreground goes once it is watched."""

    def answer(self, request):
        parts = request.path.split("/")[3 if request.path.startswith("/api/") else 4 :]
        space, parts = (parts[1], parts[2:]) if parts[:1] == ["namespaces"] else (None, parts)
        if "watch" in request.query:
            for item in list(self.held.get(parts[0], {}).values()):
                if "deletionTimestamp" in item["metadata"]:
                    self.record("DELETED", item)
        if request.method == "GET" or request.path.endswith("reviews"):
            reply = super().answer(request)
            is_a_sample = request.query.get("limit") == "1" and "items" in reply
            return reply | {"items": reply["items"][:1]} if is_a_sample else reply
        body = request.json
        if "dryRun" in request.query:
            return body
        name = parts[1] if parts[1:] else body["metadata"]["name"]
        item = self.held.get(parts[0], {}).get((space, name), {"metadata": {"uid": f"id-{name}"}})
        if request.method != "DELETE":
            self.record("MODIFIED", merged(item, body))
        elif body["propagationPolicy"] == "Foreground":
            going = {"deletionTimestamp": ago(0), "finalizers": ["foregroundDeletion"]}
            self.record("MODIFIED", merged(item, {"metadata": going}))
        else:
            self.record("DELETED", item)
        return self.held[parts[0]].get((space, name), {"kind": "Status"})

    def recorded(self, name, pools=(), queue=DEFAULT_QUEUE, has_labels=True, **more):
        """A run with a record, whose Workload has the name that Kueue would give it."""
        space = "default" if queue == DEFAULT_QUEUE else queue
        uid = self.run(name, 2, pools, queue, **more)
        uuid = hashlib.md5(uid.encode()).hexdigest()
        queued = self.held["workloads"].pop((space, f"jobset-{name}"))
        usual = hashlib.sha1(f"JobSet\njobset.x-k8s.io\n{name}\n{uid}".encode()).hexdigest()[:5]
        self.record("MODIFIED", merged(queued, {"metadata": {"name": f"jobset-{name}-{usual}"}}))
        notes = {"metadata": {"annotations": {"slipway/run": uuid}}}
        self.record("MODIFIED", job_set := merged(self.held["jobsets"][space, name], notes))
        submission = {"format": 1, "uuid": uuid, "name": name, "queue": queue, "manifest": job_set}
        labels = {"slipway/name": name, "slipway/uuid": uuid[:8]} if has_labels else {}
        metadata = {"name": f"slipway-run-{uuid}", "namespace": space, "uid": f"r-{uuid}"}
        metadata["labels"] = {"slipway/record": "run", **labels}
        metadata["annotations"] = {"slipway/submission": json.dumps(submission)}
        self.put("ConfigMap", metadata)
        return uuid

    def crowd(self):
        for number in range(18):
            self.slice(f"p{number}", 2)
            self.queue(f"team{number}", 8, 0, members=["user:ben"])
            self.recorded(f"theirs{number}", queue=f"team{number}", user="ben")
            self.recorded(f"other{number}", [f"p{number}"])

    def has(self, kind, name):
        return ("default", name) in self.held[plural(kind)]


@pytest.fixture
def fleet():
    with Obliging() as cluster:
        cluster.controller(is_up=True)
        cluster.slice("a", 2)
        cluster.queue(DEFAULT_QUEUE, 64, 8)
        cluster.queue("vision", 8, 0, members=["user:ana"])
        cluster.put("PriorityClass", {"name": "medium"})
        for kind, name in [
            ("ServiceAccount", "xpk-sa"),
            ("Role", "pod-reader"),
            ("RoleBinding", "default-pod-reader-binding"),
            ("RoleBinding", "xpk-sa-pod-reader-binding"),
        ]:
            cluster.put(kind, {"name": name, "namespace": "default"})
        resources = {"name": "c-resources-configmap", "namespace": "default"}
        cluster.put("ConfigMap", resources, data={"v5p-16": "16"})
        cluster.uuid = cluster.recorded("train", ["a"])
        cluster.logs = {f"train-slice-job-0-{index}-x": ["XPK Start: now"] for index in range(2)}
        cluster.recorded("waits")
        cluster.recorded("asks", parked=True)
        cluster.recorded("seeing", queue="vision")
        yield cluster


@pytest.fixture
def count(slipway, fleet):
    """Runs a line and gives its tally."""
    with Lockstep() as relays:
        fleet.url = f"http://{relays.before(fleet.host)}/"
        slipway.env |= fleet.context(slipway.folder)["env"]

        def run(line, **options):
            words = shlex.split(line.format(uuid=fleet.uuid))
            return relays.count(slipway, *words, "--context=scripted", "-o", "json", **options)

        # The records are then up to date, and a read has nothing to write.
        run("ops ls")
        yield run


def test_the_relays_tell_reads_together_from_reads_in_turn(count):
    listing, describing = count("workload list"), count("workload suspend train --dry-run")
    assert (listing.trips, listing.requests) == (1, 4), listing
    paths = [[call.target.split("/")[-2] for call in wave] for wave in describing.waves]
    assert "jobsets" in paths[0], describing
    assert paths[1:] == [["workloads"]], describing


@pytest.mark.parametrize(
    ("line", "trips"),
    [
        ("ops get train", READS),
        ("ops statuses train", READS),
        ("workload why train", READS),
        ("workload describe train", READS),
        ("workload logs train", READS),
        ("workload logs train --all", READS),
        ("job logs train", READS),
        ("workload delete train --dry-run", READS),
        ("ops stop train --dry-run", READS),
        ("ops get {uuid}", READS + 1),
        ("ops logs train --no-follow", READS + 1),
    ],
)
def test_reading_one_run_costs_the_same_in_a_crowd(count, fleet, line, trips):
    alone = count(line)
    fleet.crowd()
    crowded = count(line)
    assert alone.trips == crowded.trips == trips, crowded
    assert alone.requests == crowded.requests, crowded
    # Each list's version has gained a digit.
    assert crowded.size <= alone.size + crowded.requests, crowded


@pytest.mark.parametrize(
    "line",
    [
        "workload delete train",
        "job cancel train",
        "workload suspend waits",
        "ops stop train -y",
        "ops delete train -y",
        "ops approve asks",
        "ops prioritize waits --priority high",
    ],
)
def test_changing_one_run_reads_nothing_of_the_others(count, fleet, line):
    fleet.crowd()
    tally = count(line)
    assert 0 < tally.trips_to_last_change <= tally.trips <= CHANGES, tally
    lists = [call.target for call in tally.calls if "limit=" in call.target]
    assert all("Selector=" in target for target in lists), tally
    assert max(call.size for call in tally.calls) < 5000, tally


@pytest.mark.parametrize("private", [None, "vision"], ids=["admin", "member"])
@pytest.mark.parametrize("line", ["ops get seeing", "workload suspend seeing --dry-run"])
def test_a_teams_run_is_found_as_soon_the_second_time(count, fleet, private, line):
    fleet.private = private
    first, second = count(line), count(line)
    assert second.trips == READS < first.trips, second
    assert second.result.stdout == first.result.stdout


def test_the_guess_of_a_namespace_never_decides(count, fleet, slipway):
    count("ops get seeing")
    fleet.queue("audio", 8, 0, members=["user:ana"])
    fleet.recorded("seeing", queue="audio")
    assert "several" in count("ops get seeing", expect=2).result.stdout
    (guess,) = slipway.folder.glob("slipway/cache/places/*")
    for text in ('{"version": 1, "namespaces": ["../../x?", 7]}', "{", ""):
        guess.write_text(text)
        assert json.loads(count("ops get train").result.stdout)["namespace"] == "default"
    assert not [it for it in fleet.requests if ".." in it.target]


def test_a_record_without_labels_is_found_and_makes_a_name_ambiguous(count, fleet):
    uuid = fleet.recorded("old", has_labels=False)
    for word in ("old", uuid, uuid[:8]):
        assert json.loads(count(f"ops get {word}").result.stdout)["uuid"] == uuid
    fleet.recorded("train", queue="vision", has_labels=False)
    fleet.remove("JobSet", "train", "vision")
    assert "several runs" in count("ops stop train -y", expect=2).result.stdout
    assert fleet.has("JobSet", "train")


def test_naming_no_device_reads_nothing_twice(count):
    """Without GKE, the cluster's name leads to its device, and that to its nodes."""
    named, implied = count(f"{NEW} --tpu-type v5p-16 --dry-run"), count(f"{NEW} --dry-run")
    assert (named.trips, implied.trips) == (1, 3), implied
    assert named.result.stdout == implied.result.stdout
    assert len({call.target for call in implied.calls}) == implied.requests, implied


def test_a_service_is_made_and_changed_within_the_aim(count, fleet):
    serve = "workload serve web --device-type cpu --docker-image i --command"
    for command in ("a", "b"):
        tally = count(f"{serve} {command} --force")
        assert tally.trips <= CHANGES, tally
    assert (
        fleet.held["services"]["default", "web"]["metadata"]["ownerReferences"][0]["uid"]
        == (fleet.held["deployments"]["default", "web"]["metadata"]["uid"])
    )


@pytest.mark.parametrize("line", [f"{AGAIN} --no-supervisor --force", "ops restart train -y"])
def test_a_replacement_checks_deletes_waits_and_creates_in_turn(count, fleet, line):
    tally = count(line)
    kinds = [
        {call.method + " dry" * ("dryRun" in call.target) for call in wave} for wave in tally.waves
    ]
    assert len(kinds) == 6, tally
    assert "POST dry" in kinds[2], tally
    assert kinds[3:] == [{"DELETE"}, {"GET"}, {"POST", "PATCH"}], tally
    earlier = json.loads(count("ops get {uuid}").result.stdout)
    assert (earlier["reason"], earlier["pools"]) == ("Replaced", ["a"])


def test_the_benchmark_has_a_row_or_a_reason_for_each_command():
    """It checks that before it looks at its filter, and before it starts a sandbox."""
    words = [sys.executable, ROOT / "bench" / "every_command.py", "^$"]
    env = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
    result = subprocess.run(words, env=env, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (1, "No row matches ^$\n")
