"""The example's whole platform is applied, deleted and applied again, and is killed on the way."""

import re
import shutil

import pytest
import yaml

from harness.cli import ROOT, eventually
from harness.sandbox import Sandbox, google_calls, running
from harness.trips import Counter

pytestmark = [pytest.mark.exhaustive, pytest.mark.timeout(7200)]

APPLY = ("cluster", "create", "-f", "examples/cluster.yaml", "--force")
DELETE = ("cluster", "delete", "--force")
DATA = ["datasets", "example-research-checkpoints"]
RESERVED = ("--zone=us-east5-a", "--machine-type=ct5p-hightpu-4t", "--count=4")


@pytest.fixture
def site(tmp_path):
    with running(Sandbox(tmp_path)) as sandbox:
        sandbox("sandbox", "up", "--cluster-delay=0.3", "--pool-delay=0.2")
        sandbox("sandbox", "reserve", "research", *RESERVED)
        shutil.copytree(ROOT / "examples", tmp_path / "user" / "examples")
        yield sandbox


def kill_after_each_step(sandbox, *words):
    """Each run is killed at the first step that no earlier run finished, until one has none."""
    seen = set()
    while True:
        with sandbox.start(*words) as process:
            said = ""
            for line in process.stderr:
                said += line
                if (done := re.match(r"done +(.*) \(", line)) and done[1] not in seen:
                    seen.add(done[1])
                    process.kill()
                    break
            else:
                # A delete that was killed after its last step has left nothing to find.
                assert process.wait() == 0 or (words == DELETE and "was not found" in said), said
                return seen


def assert_is_the_example(sandbox):
    assert sandbox.json(*APPLY, "--detailed-exit-code")["steps"] == []
    assert sandbox.json(*APPLY)["steps"] == []
    names = {
        kind: [it["name"] for it in sandbox.json(kind, "list")]
        for kind in ("queue", "preset", "storage")
    }
    assert names == {
        "queue": ["multislice-queue", "inference", "language", "vision"],
        "preset": ["inference", "two-slices"],
        "storage": ["checkpoints", "datasets"],
    }
    claims = sandbox.get("pvc", "--all-namespaces")["items"]
    assert {f"{it['metadata']['namespace']}/{it['metadata']['name']}" for it in claims} == {
        *(f"{it}/checkpoints-pvc" for it in ("default", "inference", "language", "vision")),
        *(f"{it}/datasets-pvc" for it in ("default", "language", "vision")),
    }
    assert sandbox.json("connection", "describe", "hub", "-q", "inference")


def run_in_language(sandbox, name, command):
    flags = ("--queue=language", "--docker-image=python:3.10", "--storage=datasets")
    sandbox("workload", "create", f"--workload={name}", *flags, "--command", command)
    sandbox("workload", "wait", name, "--namespace=language", "--timeout=170")


def assert_only_the_data_is_left(sandbox):
    assert sandbox.resources() == DATA
    assert not yaml.safe_load((sandbox.folder / "kubeconfig").read_text())["contexts"]


def test_applied_deleted_and_applied_again_from_its_export(site):
    planned = site.json(*APPLY, "--dry-run")["steps"]
    done = site.json(*APPLY)["steps"]
    assert {it["id"] for it in planned} == {it["id"] for it in done}
    assert_is_the_example(site)
    run_in_language(site, "write", "echo kept | tee /datasets/note /checkpoints/note")

    site("cluster", "export", "--file=exported.yaml")
    again = ("cluster", "create", "-f", "exported.yaml")
    assert site.json(*again, "--detailed-exit-code")["steps"] == []
    site(*DELETE)
    assert_only_the_data_is_left(site)
    site(*again)
    assert_is_the_example(site)
    run_in_language(site, "read", "grep kept /datasets/note && grep kept /checkpoints/note")


def test_killed_after_each_step_it_converges(site):
    for _ in range(2):
        assert len(kill_after_each_step(site, *APPLY)) > 20
        assert_is_the_example(site)
        assert kill_after_each_step(site, *DELETE)
        assert_only_the_data_is_left(site)
    made = [
        call["path"].rsplit("/", 1)[-1]
        for call in google_calls(site.state)
        if call["method"] == "POST" and call["status"] == 200
    ]
    assert [made.count(it) for it in ("clusters", "nodePools", "instances", "b")] == [2, 6, 1, 1]


def test_pruning_spares_what_is_in_use_and_converges_when_killed(site):
    site(*APPLY)
    flags = ("--docker-image=python:3.10", "--command=sleep 3000", "-tgps=1")
    site("workload", "create", "--workload=train", "--queue=language", "--storage=datasets", *flags)
    bare = "device-type: l4-1\ngroup: l4-1\nnum-nodes: 2\npresets: {}\n"
    (site.folder / "user" / "bare.yaml").write_text(bare)
    prune = ("cluster", "create", "-f", "bare.yaml", "--prune", "--force")
    eventually(lambda: site.json("ops", "get", "train")["status"] == "Running")
    pods = site.get("pods", "-nlanguage")["items"]

    said = site.error(*prune)
    for stays in ('queue "language"', "a main group", 'storage "datasets"', 'preset "two-slices"'):
        assert stays in said
    assert [it["name"] for it in site.json("queue", "list")] == ["multislice-queue", "language"]
    assert [it["metadata"]["uid"] for it in site.get("pods", "-nlanguage")["items"]] == [
        it["metadata"]["uid"] for it in pods
    ]
    assert site.json("ops", "get", "train")["status"] == "Running"

    site("workload", "delete", "train", "--namespace=language", "--force")
    eventually(lambda: not site.get("pods", "-nlanguage")["items"])
    assert kill_after_each_step(site, *prune)
    assert site.json(*prune, "--detailed-exit-code")["steps"] == []
    assert set(site.resources()) == {"demo", "default-pool", "l4-1-np-0", *DATA}


def test_many_teams_and_presets_cost_requests_in_proportion(demo):
    def apply(count, *flags):
        file = demo.folder / "user" / "many.yaml"
        names = [f"team{number}" for number in range(count)]
        teams = [{"name": it, "borrow": "v5p-16=1", "member": f"{it}@example.com"} for it in names]
        presets = {it: {"tags": [it]} for it in names}
        file.write_text(yaml.safe_dump({"tpu-type": "v5p-16", "queues": teams, "presets": presets}))
        return "cluster", "create", "-f", file, "--force", *flags

    def writes_of_presets(tally):
        return sum(it.is_a_change and "slipway-presets" in it.target for it in tally.calls)

    teams = 30
    with Counter(demo) as count:
        # One makes the ConfigMap.
        assert writes_of_presets(count(*apply(teams))) == 2
        changed = count("queue", "update", "team0", "--description=First")
        assert changed.trips <= 5, changed
        assert changed.requests < 2 * teams, changed

        bucket = ("data", "--type=gcsfuse", "--bucket=data", "--mount-point=/data")
        attached = count("storage", "create", *bucket)
        assert len(demo.get("pvc", "--all-namespaces")["items"]) == teams + 1
        assert attached.requests < 10 * teams, attached
        demo("storage", "detach", "data", "--force")

        demo.submit("stays", "sleep 3000", "--queue=team1", "-tgps=1")
        planned = count(*apply(0, "--prune", "--dry-run"))
        assert planned.requests < 6 * teams, planned
        pruned = count(*apply(0, "--prune"), expect=1)
        assert "it stays, because it has 1 unfinished run" in pruned.result.stderr
        assert writes_of_presets(pruned) == 1
        assert pruned.requests < 25 * teams, pruned
    assert [it["name"] for it in demo.json("queue", "list")] == ["multislice-queue", "team1"]
    assert demo.json("preset", "list") == []
