"""Quota, presets and connections, as a queue gives them to its team."""

import json
from pathlib import Path

import pytest
import yaml

from harness.cli import eventually
from harness.sandbox import Sandbox, running
from harness.teams import ANA, DRY, PRESET, TPUS, Person, await_run, chips, create, write


def test_a_team_gets_its_pool_and_connection_from_its_queue_alone(admin):
    ana = Person(admin, "ana")
    admin("preset", "create", "inference", "-f", write(admin, "preset.yaml", PRESET))
    admin.kubectl("create", "secret", "generic", "hub", "-ninference", "--from-literal=HUB=sesame")
    hub = write(admin, "hub.yaml", "{name: hub, kind: custom, secret: {name: hub}}")
    admin("connection", "create", "-f", hub, "--queue", "inference")
    assert "hub" in [it["name"] for it in ana.json("connection", "list", "-q", "inference")]
    assert '"hub" was not found' in admin.error("connection", "describe", "hub")
    assert ana.json("preset", "describe", "inference")["document"]["hardware"] == {"type": "l4-1"}
    assert "gives it to all its runs" in admin.error("preset", "delete", "inference")

    unsized = (*create("unsized", "research", "true"), "--context", admin.context)
    assert "the cluster has l4-1, v5p-16" in admin.error(*unsized, env=ana.env, expect=2)

    command = 'echo "${#HUB} letters"'
    made = ana.json(*create("infer", "inference", command, "--env=MY_TOKEN=in-plain-sight"))
    run = await_run(ana, "infer", status="Succeeded")
    assert "6 letters" in str(ana.json("ops", "logs", run["uuid"][:8]))
    (node,) = admin.get("nodes", "-l", "for=inference")["items"]
    resolved = {
        "id": made["id"],
        "submitter": ANA,
        "namespace": "inference",
        "presets": ["inference"],
        "connections": ["hub"],
        "service_account": "inference",
        "pools": [node["metadata"]["labels"]["cloud.google.com/gke-nodepool"]],
    }
    assert resolved.items() <= run.items()

    admin.kubectl("delete", "jobset", "infer", "-ninference")
    kept = ana.json("ops", "get")
    assert (resolved | {"status": "Succeeded"}).items() <= kept.items()
    for text in map(str, (run, kept, admin.get("configmaps", "-A"))):
        assert "in-plain-sight" not in text
        assert "sesame" not in text

    assert "larger than queue" in ana.error(*create("big", "inference", "true", "--num-nodes=2"))
    assert "(HTTP 403)" in ana.error(*create("x", "multislice-queue", "true", "--tpu-type=v5p-16"))
    assert "(HTTP 403)" in Person(admin, "ben").error("connection", "list", "-q", "inference")


def test_attached_storage_is_a_connection_and_projects_group_runs(admin):
    ana = Person(admin, "ana")
    bucket = ("--type=gcsfuse", "--mount-point=/data", "--auto-mount=false")
    admin("storage", "create", "data", *bucket)
    team = ("--quota=cpu=4", "--storage=data", "--member=serviceaccount:people/ana")
    admin("queue", "create", "general", *team)
    note = write(admin, "note.yaml", "{name: note, kind: custom, env: [{name: NOTE, value: hi}]}")
    admin("connection", "create", "-f", note, "-q", "general")
    file = """
      kind: component
      name: notes
      run:
        kind: job
        connections: [data, note]
        container: {image: "python:3.10", command: [sh, -c, "echo $NOTE > /data/note"]}
    """
    ana.json("run", "-f", write(admin, "notes.yaml", file), "-q", "general", "-p", "diary")
    await_run(ana, "notes", status="Succeeded")
    resources = admin.json("sandbox", "status")["resources"]
    (folder,) = (it["folder"] for it in resources if (it["kind"], it["name"]) == ("bucket", "data"))
    assert Path(folder, "note").read_text() == "hi\n"
    assert [run["title"] for run in ana.json("ops", "ls", "-p", "diary")] == ["notes"]
    assert ana.json("ops", "ls", "-p", "other") == []

    words = create("w", "multislice-queue", "true", *DRY, "--connection=data")
    assert '"mountPath": "/data"' in json.dumps(admin.json(*words)["steps"][-1])
    admin("connection", "delete", "note", "-q", "general")
    assert [it["name"] for it in ana.json("connection", "list", "-q", "general")] == ["data"]


def test_quota_is_shared_out_lent_and_taken_back(admin):
    tpu = "google.com/tpu"
    before = chips(admin)
    assert before["multislice-queue"] == before["research"] == {tpu: 8}
    assert "there is quota for" in admin.error("queue", "create", "vision", "--quota=v5p-16=2")
    admin.submit("filler", "sleep 600", "--num-slices=2", "-tgps=1")
    admin.await_workload("filler", status="Running")
    eventually(lambda: admin.json("queue", "describe", "multislice-queue")["admitted"])
    assert "borrowed" in admin.error("queue", "update", "multislice-queue", "--state=held")

    team = ("vision", "--quota=v5p-16=1", "--role=roles/logging.logWriter", "--state=held")
    admin("queue", "create", *team)
    assert admin.json("queue", "create", *team)["steps"] == []
    assert chips(admin) == before | {"multislice-queue": {}, "vision": {tpu: 8}}
    admin("cluster", "create", "--tpu-type=v5p-16", "--fail-on-drift")
    checked = ("cluster", "create", "-f", admin.folder / "cluster.yaml", "--fail-on-drift")
    found = admin.json(*checked, expect=1)
    assert found["steps"] == []
    declared = {"multislice-queue", "research", "inference"}
    by_hand = {it["name"] for it in admin.json("queue", "list")} - declared
    assert {line.split('"')[1] for line in found["drift"]} == by_hand >= {"vision"}

    for name in ("first", "second"):
        admin(*create(name, "vision", "sleep 600", "--tpu-type=v5p-16", "--cpu=1", "-tgps=1"))
        await_run(admin, name, reason="Inadmissible")
    admin("ops", "prioritize", "second", "--priority=high")
    admin("queue", "update", "vision", "--state=open")
    await_run(admin, "second", status="Running", priority="high")
    admin.await_workload("filler", reason="Preempted")
    assert admin.json("ops", "get", "first")["status"] == "Queued"
    assert admin.json("queue", "describe", "vision")["waiting"] == 1

    admin("workload", "delete", "filler")
    admin("queue", "update", "vision", "--borrow=v5p-16=1")
    await_run(admin, "first", status="Running")
    admin("queue", "update", "vision", "--state=drained", "--force")
    await_run(admin, "second", status="Queued")
    assert "2 unfinished runs" in admin.error("queue", "delete", "vision")
    admin("ops", "stop", "second", "-y")
    admin("ops", "delete", "first", "-y")
    runs = admin.json("ops", "ls", "-q", "name:first|second|filler")
    assert {run["name"]: run["reason"] for run in runs} == {
        "second": "Stopped",
        "filler": "Deleted",
    }

    steps = admin.json("queue", "delete", "vision", "--force")["steps"]
    assert [step["roles"] for step in steps if step["action"] == "revoke"] == [
        ["roles/logging.logWriter"]
    ]
    assert chips(admin) == before
    policy = admin.google_changes()[-1]
    assert "/ns/inference/sa/inference" in str(policy)
    assert "/ns/vision/" not in str(policy)


@pytest.mark.exhaustive
def test_weights_make_kueue_share_idle_quota(tmp_path):
    def shares_fairly(sandbox):
        settings = sandbox.get("configmap/kueue-manager-config", "-nkueue-system")["data"]
        return "fairSharing" in yaml.safe_load(settings["controller_manager_config.yaml"])

    def statuses(sandbox, queue):
        runs = sandbox.json("workload", "list", f"--namespace={queue}")
        return sorted(it["status"] for it in runs)

    queues = [{"name": it, "borrow": {"v5p-16": 2}, "weight": 1} for it in ("early", "late")]
    file = {"tpu-type": "v5p-16", "num-slices": 2, "spot": True, "queues": queues}
    with running(Sandbox(tmp_path)) as sandbox:
        apply = ("cluster", "create", "-f", write(sandbox, "cluster.yaml", yaml.safe_dump(file)))
        sandbox(*apply)
        assert shares_fairly(sandbox)
        assert sandbox.json(*apply)["steps"] == []
        for name in ("early", "late"):
            sandbox("queue", "update", name, "--weight=off")
        assert not shares_fairly(sandbox)

        for name in ("one", "two"):
            sandbox(*create(name, "early", "sleep 900", *TPUS))
        eventually(lambda: statuses(sandbox, "early") == ["Running", "Running"])
        sandbox(*create("three", "late", "sleep 900", *TPUS))
        await_run(sandbox, "three", status="Queued", reason="WaitingForQuota")
        assert "--force" in sandbox.error("queue", "update", "late", "--weight=2")
        sandbox("queue", "update", "late", "--weight=2", "--force")
        await_run(sandbox, "three", status="Running")
        assert statuses(sandbox, "early") == ["Queued", "Running"]
        assert sandbox.json("audit", "--queue=late")[-1]["detail"] == "weight unset -> 2"
