"""A cluster's life, from creation to deletion."""

import http.client
import json
import os
import pty
import signal
from pathlib import Path

import pytest
import yaml

from harness.cli import eventually
from harness.sandbox import TWO_SLICES, Sandbox, running
from harness.server import HANG_UP, google_error
from harness.trips import Counter

CREATE = ("cluster", "create")


def versions(sandbox):
    kinds = "configmaps,clusterqueues,localqueues,resourceflavors,priorityclasses,deployments,roles"
    items = sandbox.get(kinds, "--all-namespaces")["items"]
    return {
        item["metadata"]["uid"]: item["metadata"].get(
            "generation", item["metadata"]["resourceVersion"]
        )
        for item in items
    }


def test_a_second_run_changes_nothing(demo):
    before = demo.google_changes(), versions(demo)
    assert demo.json(*CREATE, *TWO_SLICES, "--spot")["steps"] == []
    assert demo.json(*CREATE, "--tpu-type", "v5p-2x2x2")["steps"] == []
    assert (
        len(demo.json(*CREATE, *TWO_SLICES, "--num-slices=3", "--spot", "--dry-run")["steps"]) > 1
    )
    assert (demo.google_changes(), versions(demo)) == before


def test_commands_about_the_cluster_take_few_round_trips(demo):
    def queues(count):
        file = demo.folder / "user" / "queues.yaml"
        teams = [{"name": f"q{number}", "borrow": "v5p-16=1"} for number in range(count)]
        file.write_text(yaml.safe_dump({"tpu-type": "v5p-16", "queues": teams}))
        return *CREATE, "-f", file, "--dry-run"

    with Counter(demo) as count:
        for words in [
            ("cluster", "describe"),
            ("cluster", "readiness"),
            ("cluster", "update", "--maintenance-window=05:00", "--dry-run"),
            (*CREATE, *TWO_SLICES, "--spot"),
            ("queue", "create", "q", "--borrow=v5p-16=1", "--dry-run"),
            ("connection", "list"),
            ("doctor",),
        ]:
            tally = count(*words)
            assert tally.trips <= 3, (words, tally)
        few, many = count(*queues(30)), count(*queues(60))
        assert many.requests == few.requests, many


def test_growing_and_then_shrinking_spares_the_busy_slice(demo):
    def resize(slices, **options):
        return demo(*CREATE, *TWO_SLICES, "--spot", "--num-slices", slices, **options)

    def busy_pools():
        return [p["name"] for p in demo.json("cluster", "describe")["pools"] if p["workloads"]]

    resize(3)
    # Left to itself a shrink takes the highest number, so that is the one to keep busy.
    for name in ("a", "b", "c"):
        demo.submit(name, "sleep 600")
    for name in ("a", "b", "c"):
        demo.await_workload(name, status="Running")
    (keeper,) = demo.json("cluster", "describe")["pools"][-1]["workloads"]
    for name in {"a", "b", "c"} - {keeper}:
        demo("workload", "delete", name)
    eventually(lambda: busy_pools() == ["demo-np-2"])
    pods = {pod["metadata"]["uid"] for pod in demo.pods(keeper)}

    assert "--force" in resize(1, expect=1).stderr
    assert "delete node pool demo-np-0" in resize(1, stdin="y\n").stderr
    assert demo.resources() == ["default-pool", "demo", "demo-np-2"]
    assert {pod["metadata"]["uid"] for pod in demo.pods(keeper)} == pods
    assert demo.get("configmap", "demo-resources-configmap")["data"] == {"v5p-16": "2"}
    (flavor,) = demo.get("clusterqueue", "cluster-queue")["spec"]["resourceGroups"][0]["flavors"]
    assert (flavor["name"], flavor["resources"][0]["nominalQuota"]) == ("2xv5p-16", "8")
    resize(2)


def test_a_workload_that_no_longer_fits_makes_room_for_others(demo):
    demo.submit("wide", "sleep 600", hardware=TWO_SLICES)
    demo.await_workload("wide", status="Running")
    demo("cluster", "update", "--num-slices=1", "--force")
    try:
        demo.await_workload("wide", status="Queued")
        demo.submit("narrow", "true")
        demo.await_workload("narrow", status="Succeeded")
    finally:
        demo("cluster", "update", "--num-slices=2")
    demo.await_workload("wide", status="Running", restarts_counted=0)


def test_update_needs_no_hardware_and_changes_only_what_it_is_told(demo, tmp_path):
    def update(*flags):
        elsewhere = {"KUBECONFIG": str(tmp_path / "config"), "SLIPWAY_ZONE": "us-east5-b"}
        return demo.json("cluster", "update", *flags, env=elsewhere)

    pools = demo.resources()
    assert update()["steps"] == []
    window = "--maintenance-window=03:00"
    assert update(window)["steps"][0]["id"] == "update/maintenancePolicy"
    assert (update(window)["steps"], demo.resources()) == ([], pools)
    assert update("--num-slices=3")["capacity"][0]["chips"] == 24
    assert demo.json(*CREATE, *TWO_SLICES, "--num-slices=3", "--spot", window)["steps"] == []
    assert "--force" in demo.error("cluster", "update", "--num-slices=2")
    update("--num-slices=2", "--force")
    assert len(demo.resources()) == len(pools)
    assert not (tmp_path / "config").exists()

    assert "was not found" in demo.error("cluster", "update", window, "--cluster=absent")
    assert 'no group "gpus"' in demo.error("cluster", "update", "--group=gpus", "--num-nodes=1")
    assert "slipway cluster update" in demo.error(*CREATE, window, expect=2)


def test_hardware_may_be_left_out_while_the_cluster_has_only_one_device(demo):
    assert demo.submit("implied", "true", hardware=())["chips"] == 8
    assert demo.submit("both", "true", "--num-slices=2", hardware=())["chips"] == 16
    demo(*CREATE, "--group=gpus", "--device-type=l4-1", "--num-nodes=1", "--spot")
    words = ("workload", "create", "--workload=w", "--docker-image=x", "--command=true")
    assert "the cluster has l4-1, v5p-16" in demo.error(*words, expect=2)
    grown = demo.json("cluster", "update", "--group=gpus", "--num-nodes=2")["capacity"]
    assert {it["device"]: it["chips"] for it in grown} == {"v5p-16": 16, "l4-1": 2}
    demo("cluster", "release", "--group=gpus", "--force")


def test_a_dry_run_of_a_command_that_only_reads_gives_its_real_answer(demo):
    assert demo.json("cluster", "describe", "--dry-run")["pools"][-1]["name"].startswith("demo-np-")
    assert "2xv5p-16" in demo("info", "--dry-run").stdout


def test_use_saves_the_target_and_keeps_the_rest_of_the_kubeconfig(demo, tmp_path):
    other = {"name": "other", "context": {"cluster": "1.10", "user": "true"}}
    kubeconfig = tmp_path / "config"
    ours = {"name": demo.context, "context": {"namespace": "team"}}
    kubeconfig.write_text(yaml.safe_dump({"contexts": [other, ours], "current-context": "other"}))
    bare = dict.fromkeys(["SLIPWAY_PROJECT", "SLIPWAY_ZONE", "SLIPWAY_CLUSTER"])
    env = bare | {"KUBECONFIG": str(kubeconfig)}

    demo("workload", "list", env={"KUBECONFIG": str(kubeconfig)})
    assert yaml.safe_load(kubeconfig.read_text())["current-context"] == "other"
    assert (
        demo.json("cluster", "use", "demo", "--project", "local", env=env)["zone"] == "us-east5-a"
    )
    assert demo.json("workload", "list", env=env) == []
    assert "demo" in demo("cluster", "list", env=env).stdout.split()
    ours["context"] |= {"cluster": demo.context, "user": demo.context}
    assert yaml.safe_load(kubeconfig.read_text())["contexts"] == [other, ours]
    nodes = demo.tool("kubectl", "get", "nodes", "-o", "name", env={"KUBECONFIG": str(kubeconfig)})
    assert len(nodes.split()) == 10
    (Path(demo.env["SLIPWAY_HOME"]) / "config" / "config.json").unlink()


def test_a_terminal_gets_a_live_line_and_a_pipe_plain_ones(demo):
    words = ["workload", "create", "--tpu-type=v5p-16", "--docker-image=x", "--command=true"]
    assert "\x1b" not in demo(*words, "--workload=piped").stderr
    screen, terminal = pty.openpty()
    demo(*words, "--workload=live", stderr=terminal)
    assert b"\r\x1b[K[0/2] " in os.read(screen, 65536)
    os.close(screen)
    os.close(terminal)


class UnreliableGoogle:
    """Passes a real project's calls on to the sandbox, and loses each change's first reply."""

    def __init__(self, sandbox):
        self.endpoints = sandbox.endpoints
        self.seen = set()

    def __call__(self, request):
        if request.path == "/token":
            return {"access_token": self.endpoints["token"], "expires_in": 3600}
        change = (request.method, request.target, request.body)
        if "nodePools" in request.path and ("clash", change) not in self.seen:
            self.seen.add(("clash", change))
            if request.method != "GET":
                return google_error(400, "FAILED_PRECONDITION", "running incompatible operation")
        upstream = http.client.HTTPConnection(self.endpoints["google"].split("/")[2])
        target = request.target.replace("/my-project/", "/local/")
        body = request.body.replace(b"my-project.svc.id.goog", b"local.svc.id.goog")
        headers = dict(request.headers) | ({"Content-Length": str(len(body))} if body else {})
        upstream.request(request.method, target, body or None, headers)
        reply = upstream.getresponse()
        answer = reply.status, reply.read()
        upstream.close()
        first_time = change not in self.seen
        self.seen.add(change)
        return HANG_UP if first_time and request.method != "GET" else answer


@pytest.fixture
def spare(tmp_path_factory):
    with running(Sandbox(tmp_path_factory.mktemp("spare"), cluster="life")) as sandbox:
        sandbox("sandbox", "up")
        yield sandbox


def test_a_real_project_through_interruption_lost_replies_and_changes_of_hardware(spare, serve):
    google = serve(UnreliableGoogle(spare))
    credentials = spare.folder / "user.json"
    credentials.write_text(
        json.dumps({"type": "authorized_user", "token_uri": google.url + "token"})
    )
    spare.env |= {
        "SLIPWAY_PROJECT": "my-project",
        "GOOGLE_APPLICATION_CREDENTIALS": str(credentials),
        "CLOUDSDK_API_ENDPOINT_OVERRIDES_CONTAINER": google.url + "container/",
        "CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE": google.url + "compute/compute/v1/",
        "SLIPWAY_MANIFEST_MIRROR": spare.endpoints["manifests"],
    }
    spare.context = "gke_my-project_us-east5_life"
    # Only GKE and Compute Engine are passed on.
    create = (*CREATE, "--skip-preflight", "--no-controller")
    cpus = ("--device-type", "n2-standard-32-2", "--num-slices", "2")

    assert "--on-demand or --spot" in spare.error(*create, *cpus)
    assert spare.resources() == []
    with spare.start(*create, *cpus, "--on-demand") as interrupted:
        eventually(spare.resources)
        interrupted.send_signal(signal.SIGINT)
        assert "run the same command again" in interrupted.communicate()[1]
    assert interrupted.returncode == 130
    spare(*create, *cpus, "--on-demand")
    assert spare.resources() == ["default-pool", "life", "life-np-0", "life-np-1"]

    spare.submit("cpu", "echo $JAX_COORDINATOR_ADDRESS $JAX_PROCESS_COUNT", hardware=cpus)
    assert "cpu-slice-job-0-0.cpu 4" in spare("workload", "logs", "cpu", "--follow").stdout

    for device, hosts in (("v6e-4", "1"), ("tpu7x-16", "2")):
        hardware = ("--tpu-type", device, "--num-slices", "1")
        spare(*create, *hardware, "--spot", "--force")
        assert spare.get("configmap", "life-resources-configmap")["data"] == {device: hosts}
        spare.submit(device, "true", hardware=hardware)
        spare("workload", "wait", device, "--timeout", "90")
    assert "tpu7x-16-2x2x2-placement-policy" in spare.resources()

    assert "--force" in spare.error("cluster", "delete")
    assert "this deletes 3 workloads" in spare("cluster", "delete", stdin="n\n").stderr
    spare("cluster", "delete", stdin="y\n")
    assert spare.resources() == []
    assert "was not found" in spare.error("cluster", "delete", "--force")
