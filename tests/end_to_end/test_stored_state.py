"""What the released commit 36ab6cb stored opens whole, and survives today's changes to it."""

import hashlib
import json
import shutil
from datetime import date, timedelta
from pathlib import Path

import pytest
import yaml

from harness.cli import DEAD_PROXY, ROOT, eventually
from harness.sandbox import Sandbox, running

FROZEN = ROOT / "tests" / "stored" / "36ab6cb"
# Records are pruned after 90 days, so the day on which these were made becomes a recent one.
DAY = str(date.today() - timedelta(days=2))
BAD_NODE = "gke-demo-small-np-0-c316937a-ca75"


def frozen(name):
    text = (FROZEN / f"{name}.yaml").read_text()
    return list(yaml.safe_load_all(text.replace("2027-01-01T", DAY + "T")))


def annotations(name, key):
    """That annotation's JSON, for each frozen object that has it."""
    found = (it["metadata"].get("annotations", {}).get(key) for it in frozen(name))
    return [json.loads(text) for text in found if text]


def place(name, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(FROZEN / name, path)


def cut_to(wanted, actual):
    """`actual` without the keys that have been added since."""
    if isinstance(wanted, dict) and isinstance(actual, dict):
        return {key: cut_to(wanted[key], actual[key]) for key in wanted.keys() & actual.keys()}
    if isinstance(wanted, list) and isinstance(actual, list) and len(wanted) == len(actual):
        return list(map(cut_to, wanted, actual))
    return actual


def assert_holds(actual, wanted):
    assert cut_to(wanted, actual) == wanted


def restore(sandbox, objects):
    """Applies them under slipway's name, once the controllers' webhooks answer."""
    words = ("apply", "--server-side", "--field-manager=slipway", "-f-")
    text = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})

    def is_taken():
        try:
            return sandbox.kubectl(*words, stdin=text)
        except AssertionError as error:
            if "failed calling webhook" not in str(error):
                raise

    eventually(is_taken)


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    sandbox = Sandbox(tmp_path_factory.mktemp("stored"))
    # The frozen settings alone name the cluster.
    for part in ("PROJECT", "ZONE", "CLUSTER"):
        del sandbox.env[f"SLIPWAY_{part}"]
    place("config.json", Path(sandbox.env["SLIPWAY_HOME"], "config", "config.json"))
    place("cloud.json", sandbox.state / "cloud.json")
    with running(sandbox):
        sandbox("sandbox", "up")
        sandbox("cluster", "use", "demo")
        shutil.copy(sandbox.state / "cloud.json", sandbox.folder / "saved-again.json")
        versions = sandbox.json("version")
        for name in ("jobset", "kueue"):
            manifests = sandbox.parts.parents[1] / f"{name}-{versions[name]}" / "manifests.yaml"
            sandbox.kubectl("apply", "--server-side", "-f", manifests)
        cluster = frozen("cluster")
        restore(sandbox, [it for it in cluster if it["kind"] == "CustomResourceDefinition"])
        sandbox.kubectl("wait", "--for=condition=Established", "crd", "--all")
        restore(sandbox, cluster)
        for name in ("queues", "storage", "shelves", "validations", "runs", "workloads"):
            restore(sandbox, frozen(name))
        yield sandbox


def test_the_settings(old):
    wanted = {"project-id": "local", "zone": "us-east5-a", "cluster-name": "demo"}
    old("config", "set", "cluster-name", "demo")
    for key, value in (wanted | {"cluster-state-gcs-bucket": "unused"}).items():
        assert old.json("config", "get", key)["value"] == value


def test_a_cached_token_is_used(slipway, gke):
    name = "f83a474c08aa0ee7d3c59d2c2d05709644b3222396c19b9e7fe9edaa4f9c4813.json"
    place("token-cache.json", Path(slipway.env["SLIPWAY_HOME"], "cache", "tokens", name))
    login = slipway.folder / "credentials.json"
    login.write_text('{"type": "authorized_user", "token_uri": "http://tokens.invalid/"}')
    slipway.env |= {"GOOGLE_APPLICATION_CREDENTIALS": str(login), "http_proxy": DEAD_PROXY}
    slipway("cluster", "list", "--project=p", env={"CLOUDSDK_AUTH_ACCESS_TOKEN": None})
    assert {it.headers["Authorization"] for it in gke.server.requests} == {"Bearer made-up"}


def test_a_cached_folder_is_shipped_as_the_same_layer(slipway, shipment):
    # Its entries name inodes, so on any other disk they only must not be in the way.
    (shipment.folder / "train.py").unlink()
    (shipment.folder / "train.sh").write_text("echo trained\n")
    name = hashlib.sha256(bytes(shipment.folder.resolve())).hexdigest()[:32] + ".json"
    place("layers.json", Path(slipway.env["SLIPWAY_HOME"], "cache", "layers", name))
    slipway(*shipment.words)
    (layer,) = json.loads((FROZEN / "layers.json").read_text())["layers"]
    assert any(layer["digest"] in str(image) for image in shipment.images())


def test_the_simulated_project(old):
    project = json.loads((FROZEN / "cloud.json").read_text())
    saved = json.loads((old.folder / "saved-again.json").read_text())
    # The new control plane has its own address and certificate.
    for key in ("port", "authority"):
        assert saved["clusters"][0][key] != project["clusters"][0].pop(key)
    assert_holds(saved, project)

    status = old.json("sandbox", "status")
    assert {(it["kind"], it["name"]) for it in status["resources"]} >= {
        *(("nodePool", name) for name in ("default-pool", "demo-np-0", "small-np-0")),
        ("bucket", "corpus"),
        ("filestore", "home"),
        ("tensorboard", "285749269526397552"),
    }
    assert_holds(status["reservations"], [{"name": "ours", "hosts": 2, "hostsInUse": 2}])
    assert status["faults"] == [
        {"fault": "stockout", "zone": "us-east5-b", "capacity": "spot", "after": 2},
        {"fault": "quota", "region": "us-west4", "metric": "NVIDIA_L4_GPUS", "limit": 5},
        {"fault": "missing-device", "cluster": "demo", "node": BAD_NODE},
    ]


def test_the_capacity_record_and_the_labels(old):
    tpus, gpus = old.json("cluster", "describe")["capacity"]
    assert_holds(tpus, {"device": "v5p-16", "slices": 2, "chips": 16, "group": None})
    assert {(it["capacity"], it["reservation"]) for it in tpus["obtained"]} == {
        ("RESERVATION", "ours"),
        ("SPOT", None),
    }
    assert_holds(gpus, {"device": "l4-1", "group": "small", "nodes": 2, "lifecycle_owner": "team"})

    steps = old.json("cluster", "update", "--num-slices=3", "--spot", "--dry-run")["steps"]
    assert '"diskSizeGb": 200' in json.dumps([it for it in steps if "demo-np-2" in it["id"]])
    steps = old.json("cluster", "delete", "--dry-run")["steps"]
    assert "tensorboards/285749269526397552" in json.dumps(steps)


def test_the_queues_need_no_change_until_the_controller_comes(old):
    def may_read_ledgers():
        rules = old.get("clusterrole/slipway-queue-member")["rules"]
        return any("ledgers" in rule["resources"] for rule in rules)

    steps = old.json("queue", "update", "vision", "--dry-run")["steps"]
    assert [it["id"] for it in steps if it["id"].startswith("clusterrole/")] == []
    assert (old.json("cluster", "describe")["controller"]["state"], may_read_ledgers()) == (
        "absent",
        False,
    )
    old("cluster", "update")
    assert may_read_ledgers()


def test_the_queues_keep_all_their_settings(old):
    def check(**vision):
        for wanted in annotations("queues", "slipway/settings"):
            wanted |= vision if wanted["name"] == "vision" else {}
            assert_holds(old.json("queue", "describe", wanted["name"]), wanted)
        quotas = {
            (queue["name"], use["resource"]): use["quota"]
            for queue in old.json("queue", "list")
            for use in queue["usage"]
            if use["quota"]
        }
        assert quotas == {
            ("multislice-queue", "google.com/tpu"): 8,
            ("multislice-queue", "nvidia.com/gpu"): 1,
            ("serving", "nvidia.com/gpu"): 1,
            ("vision", "google.com/tpu"): 8,
            ("vision", "cpu"): 8,
        }

    check()
    old("queue", "update", "vision", "--description=New")
    check(description="New")
    before = old.google_changes()
    old("cluster", "update", "--num-slices=2")
    assert old.google_changes() == before
    check(description="New")


def test_the_presets_connections_and_storages(old):
    for shelf in frozen("shelves"):
        kind = shelf["metadata"]["name"].removeprefix("slipway-").removesuffix("s")
        where = ("--namespace", shelf["metadata"]["namespace"]) if kind == "connection" else ()
        for name, text in shelf["data"].items():
            shown = old.json(kind, "describe", name, *where)
            assert shown["document"] == json.loads(text)["document"]
    assert_holds(
        old.json("storage", "list"),
        [
            {"name": "data", "type": "gcsfuse", "mount_point": "/data", "readonly": False},
            {"name": "home", "type": "gcpfilestore", "mount_point": "/shared", "readonly": True},
        ],
    )
    steps = old.json("storage", "detach", "home", "--dry-run")["steps"]
    for name in ("home-pv", "home-pvc", "home-sc"):
        assert any(name in it["summary"].replace("/", " ").split() for it in steps)


def test_the_records_of_runs(old):
    stored = annotations("runs", "slipway/submission")
    shown = {it["name"]: old.json("ops", "get", it["uuid"]) for it in stored}
    assert shown.keys() == {"good", "bad", "tune-c118ea", "chat", "asks"}
    for submission in stored[:3]:
        for bookkeeping in ("format", "has_ttl", "milliseconds", "needs_approval"):
            del submission[bookkeeping]
        assert_holds(shown[submission["name"]], submission)
    assert_holds(shown["good"], {"status": "Succeeded", "finished": f"{DAY}T05:09:22Z"})
    assert_holds(shown["bad"], {"reason": "CommandFailed", "pools": ["demo-np-0"]})
    assert_holds(shown["tune-c118ea"], {"status": "Stopped", "params": {"lr": 0.5}})
    statuses = old.json("ops", "statuses", stored[1]["uuid"])
    assert [it["status"] for it in statuses] == ["Queued", "Starting", "Failed"]

    old("ops", "restart", stored[1]["uuid"])
    old("workload", "wait", "bad", expect=125)
    assert old.json("workload", "why", "bad")["failure"]["exit_code"] == 3


def test_the_workloads_that_were_waiting(old):
    (service,) = old.json("workload", "list", "--namespace=serving")
    assert_holds(service, {"name": "chat", "kind": "service", "device": "l4-1", "queue": "serving"})
    assert_holds(
        old.json("ops", "get", "asks"),
        {"status": "AwaitingApproval", "queue": "vision", "submitter": "you@sandbox.local"},
    )
    words = ("--workload=new", "--queue=vision", "--tpu-type=v5p-16", "--docker-image=python:3.12")
    assert old.json("workload", "create", *words, "--command=true")["status"] == "AwaitingApproval"
    # Its first worker does not wait for the second, and here it ends before JobSet has made that.
    exclusive = "alpha.jobset.sigs.k8s.io/exclusive-topology"
    old.kubectl("annotate", "jobset/asks", "--namespace=team-vision", exclusive + "-")
    old.kubectl("delete", "jobs", "--all", "--namespace=team-vision")
    old("ops", "approve", "asks")
    old("workload", "wait", "asks", "--namespace=team-vision", "--timeout=150")
    assert "level 1.10" in old("workload", "logs", "asks", "--namespace=team-vision").stdout


def test_the_validations(old):
    report = old.json("cluster", "readiness")
    states = {
        it["class"]: (it["state"], it["bad_nodes"])
        for it in report["classes"]
        if it["queue"] == "multislice-queue"
    }
    assert states == {"v5p-16": ("simulated", []), "l4-1.default-driver": ("fail", [BAD_NODE])}
    records = [json.loads(it["data"]["record"]) for it in frozen("validations")[1:]]
    assert_holds(sorted(report["validations"], key=lambda it: it["id"]), records)
