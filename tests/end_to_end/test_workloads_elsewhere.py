"""Workloads on clusters of other kinds. Each needs a sandbox of its own, hence the mark."""

import json
import re

import pytest

from harness.cli import eventually
from harness.google import GKE, Google
from harness.peers import gcloud_changes_in, gcloud_request, live_xpk, manifests_in, xpk_dry_run
from harness.sandbox import TWO_SLICES, Sandbox, running

pytestmark = pytest.mark.exhaustive


@pytest.fixture
def sandbox(tmp_path):
    with running(Sandbox(tmp_path / "sandbox", "c")) as started:
        yield started


def make_as_xpk_does(sandbox):
    """Sends what gcloud would for xpk's commands, and applies xpk's manifests."""
    dry_run = xpk_dry_run(
        "cluster", "create", "--cluster=c", *TWO_SLICES, "--spot", "--zone=us-east5-a"
    )
    sandbox("sandbox", "up")
    google = Google(sandbox)
    for command in gcloud_changes_in(dry_run):
        if "create" not in command:
            continue
        # The dry run knows no version.
        words = [word for word in command if not word.endswith("-version=0")]
        body = gcloud_request(words, {"/clusters/c": {"name": "c", "zone": "us-east5"}})
        body.pop("parent", None)
        path = f"{GKE}/clusters" if "cluster" in body else f"{GKE}/clusters/c/nodePools"
        assert google.change("POST", path, body) is None
    sandbox("cluster", "use")
    for release in ("jobset/v0.13.0", "kueue/v0.19.2"):
        _, manifest = google.send("GET", f"manifests/{release}/manifests.yaml")
        sandbox.kubectl("apply", "--server-side", "-f", "-", stdin=manifest)
    objects = [each for each in manifests_in(dry_run) if each["kind"] != "Deployment"]

    def applied():
        try:
            return sandbox.kubectl("apply", "-f", "-", stdin="\n".join(map(json.dumps, objects)))
        except AssertionError:
            return None  # The webhooks are still starting.

    eventually(applied, 300)


def test_a_cluster_that_holds_only_xpks_objects(sandbox, tmp_path):
    make_as_xpk_does(sandbox)
    xpk = live_xpk(sandbox, tmp_path)
    sandbox.submit("ours", "sleep 600")
    sandbox.await_workload("ours", status="Running")
    words = ("--tpu-type=v5p-16", "--docker-image=x", "--command=sleep 600")
    xpk("workload", "create", "--workload=theirs", *words)
    sandbox.await_workload("theirs", status="Running")
    assert re.search(r"^ours ", xpk("workload", "list"), re.M)
    assert "no quota of cpu" in sandbox.error(
        "workload", "create", "--workload=w", *words, "--cpu=1"
    )

    nodes = {node["metadata"]["uid"] for node in sandbox.get("nodes")["items"]}
    steps = sandbox.json("cluster", "create", *TWO_SLICES, "--spot")["steps"]
    assert [step["id"] for step in steps if "pool" in step["id"]] == []
    assert {node["metadata"]["uid"] for node in sandbox.get("nodes")["items"]} == nodes
    runs = sandbox.json("workload", "list")
    assert [(run["status"], run["restarts"]) for run in runs] == [("Running", 0)] * 2

    sandbox("workload", "delete", "theirs")
    eventually(lambda: len(sandbox.get("workloads")["items"]) == 1)
    assert not re.search(r"^theirs ", xpk("workload", "list"), re.M)


def run_to_its_end(sandbox, name, hardware, *flags):
    """Returns the labels of its nodes, and one of its pods."""
    sandbox.submit(name, "true", *flags, hardware=hardware.split())
    sandbox("workload", "wait", name, "--timeout=150")
    pods = sandbox.pods(name)
    nodes = [sandbox.get("node", pod["spec"]["nodeName"])["metadata"]["labels"] for pod in pods]
    return nodes, pods[0]


def test_nodes_that_gke_makes_and_slices_that_are_cut(sandbox):
    limits = ("--enable-autoprovisioning", "--autoprovisioning-max-chips=64")
    sandbox("cluster", "create", "--tpu-type=tpu7x-16", "--spot", *limits)
    nodes, _ = run_to_its_end(sandbox, "made", "--tpu-type=tpu7x-32")
    assert [node["cloud.google.com/gke-spot"] for node in nodes] == ["true"] * 4
    assert "tpu7x-32-2x2x4-placement-policy" in sandbox.resources()

    sandbox("cluster", "create", "--compute-class=mine", "--tpu-type=v5p-16", "--spot")
    nodes, _ = run_to_its_end(sandbox, "classy", "--tpu-type=v5p-16")
    assert [node["cloud.google.com/compute-class"] for node in nodes] == ["mine"] * 2

    sandbox("cluster", "create", "--add", "--device-type=l4-1", "--flex")
    nodes, _ = run_to_its_end(sandbox, "queued", "--device-type=l4-1 --num-nodes=2")
    assert [node["cloud.google.com/gke-queued"] for node in nodes] == ["true"] * 2

    shape = ("--zone=us-east5-a", "--machine-type=ct6e-standard-4t", "--count=4", "--blocks=1")
    sandbox("sandbox", "reserve", "r", *shape)
    sandbox("cluster", "create", "--add", "--tpu-type=v6e-16", "--reservation=r", "--sub-slicing")
    nodes, _ = run_to_its_end(sandbox, "half", "--tpu-type=v6e-8")
    one, other = (node["cloud.google.com/gke-tpu-slice-2x4-id"] for node in nodes)
    assert one == other
    assert len(run_to_its_end(sandbox, "whole", "--tpu-type=v6e-16")[0]) == 4


def test_a_fabric_and_a_tensorboard(sandbox):
    shape = ("--zone=us-east5-a", "--machine-type=a3-ultragpu-8g", "--count=2", "--blocks=1")
    sandbox("sandbox", "reserve", "r", *shape)
    hardware = "--device-type=h200-141gb-8 --num-nodes=2"
    sandbox(
        "cluster", "create", *hardware.split(), "--reservation=r", "--create-vertex-tensorboard"
    )
    flags = ("--use-vertex-tensorboard", "--experiment-name=both")
    changes = sandbox.google_changes()
    assert sandbox.submit("dry", "true", *flags, "--dry-run", hardware=hardware.split())["steps"]
    assert sandbox.google_changes() == changes
    for name in ("first", "second"):
        nodes, pod = run_to_its_end(sandbox, name, hardware, *flags)
    assert len(nodes) == 2
    interfaces = json.loads(pod["metadata"]["annotations"]["networking.gke.io/interfaces"])
    networks = sandbox.get("networks.networking.gke.io")["items"]
    assert {each["network"] for each in interfaces} == {n["metadata"]["name"] for n in networks}
    assert {"name": "TENSORBOARD_NAME", "value": "c-tb-instance"} in pod["spec"]["containers"][0][
        "env"
    ]
    assert len([c for c in sandbox.google_changes() if "/experiments" in c["path"]]) == 1


def test_autopilot(sandbox):
    sandbox("cluster", "create", "--autopilot", "--tpu-type=v5p-16", "--spot")
    nodes, pod = run_to_its_end(sandbox, "w", "--tpu-type=v5p-16")
    assert [node["cloud.google.com/gke-spot"] for node in nodes] == ["true"] * 2
    assert "hostNetwork" not in pod["spec"]
    assert pod["spec"]["containers"][0]["securityContext"] == {"privileged": False}


def test_a_fabric_on_autopilot(sandbox):
    hardware = "--device-type=h100-mega-80gb-8"
    create = ("cluster", "create", "--autopilot", hardware, "--num-nodes=2", "--spot")
    sandbox(*create)
    assert sandbox.json(*create, "--fail-on-drift") == {"steps": [], "drift": []}
    installers = sandbox.get("daemonsets", "--namespace=gpudirect-system")["items"]
    assert {it["metadata"]["name"] for it in installers} == {
        "device-injector",
        "nccl-tcpxo-installer",
    }
    with pytest.raises(AssertionError, match="managed-namespaces-limitation"):
        sandbox.kubectl("create", "deployment", "a", "--image=b", "--namespace=kube-system")

    _, pod = run_to_its_end(sandbox, "job", hardware + " --num-nodes=2")
    assert len(json.loads(pod["metadata"]["annotations"]["networking.gke.io/interfaces"])) == 9
    assert pod["spec"]["containers"][0]["resources"]["limits"]["ephemeral-storage"] == "40Gi"
    server = "--command=nvidia-smi && exec python3 -m http.server 8000"
    sandbox("workload", "serve", "chat", hardware, "--docker-image=python:3.10", server)
    sandbox.await_workload("chat", reason="PodsReady")
    sandbox("cluster", "delete", "--force")
    assert sandbox.resources() == []


def test_a_gpu_service_finds_the_driver_beside_its_own_libraries(sandbox):
    sandbox("cluster", "create", "--device-type=l4-1", "--num-nodes=1", "--spot")
    script = "nvidia-smi && printenv LD_LIBRARY_PATH && exec python3 -m http.server 8000"
    container = {"image": "python:3.10", "command": ["sh", "-c", script]}
    container["env"] = [{"name": "LD_LIBRARY_PATH", "value": "/opt"}]
    container["resources"] = {"limits": {"nvidia.com/gpu": 1}}
    run = {"kind": "service", "ports": [8000], "container": container}
    file = sandbox.folder / "user" / "service.yaml"
    file.write_text(json.dumps({"version": 1.1, "kind": "component", "run": run}))
    name = sandbox.json("run", "-f", file)["name"]
    sandbox.await_workload(name, reason="PodsReady")
    sandbox.await_log(name, "/opt:/usr/local/nvidia/lib64")


def test_a_kueue_that_counts_claims(sandbox):
    """It does so by default, where slipway has not installed it."""
    hardware = "--tpu-type=v6e-16"
    sandbox("cluster", "create", hardware, "--spot")
    kueue = "--namespace=kueue-system"
    file = "controller_manager_config.yaml"
    usual = sandbox.get("configmap", "kueue-manager-config", kueue)["data"][file]
    counting = "\n".join(line for line in usual.splitlines() if "KueueDRA" not in line)

    def configure(settings):
        patch = json.dumps({"data": {file: settings}})
        sandbox.kubectl("patch", "configmap", "kueue-manager-config", kueue, "--patch", patch)
        for verb in ("restart", "status"):
            sandbox.kubectl("rollout", verb, "deployment/kueue-controller-manager", kueue)

    configure(counting)
    assert (
        "resourceClaims" not in run_to_its_end(sandbox, "a", hardware, "--pod-network")[1]["spec"]
    )

    mapping = {"name": "example.com/nic", "deviceClassNames": ["netdev.google.com"]}
    configure(f"{counting}\nresources: {json.dumps({'deviceClassMappings': [mapping]})}\n")
    flavor = {"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "ResourceFlavor"}
    flavor["metadata"] = {"name": "nics"}
    sandbox.kubectl("create", "--filename=-", stdin=json.dumps(flavor))
    quota = {"name": "nics", "resources": [{"name": "example.com/nic", "nominalQuota": 8}]}
    group = {"coveredResources": ["example.com/nic"], "flavors": [quota]}
    patch = json.dumps([{"op": "add", "path": "/spec/resourceGroups/-", "value": group}])
    sandbox.kubectl("patch", "clusterqueue", "cluster-queue", "--type=json", "--patch", patch)
    assert "resourceClaims" in run_to_its_end(sandbox, "b", hardware, "--pod-network")[1]["spec"]
