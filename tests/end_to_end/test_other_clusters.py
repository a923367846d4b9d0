"""Clusters that each need a sandbox of their own: adapted, on Autopilot, or deleted."""

import json
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
import yaml

from harness.cli import eventually
from harness.google import Google
from harness.sandbox import Sandbox, google_calls, running
from harness.server import google_error

CLUSTERS = "container/v1/projects/local/locations/us-east5/clusters"


@pytest.fixture
def sandbox(tmp_path):
    with running(Sandbox(tmp_path, cluster="other")) as started:
        started("sandbox", "up", "--cluster-delay=0.2", "--pool-delay=0.1")
        yield started


def pool(name, machine_type, nodes, config=None, **rest):
    config = {"machineType": machine_type, **(config or {})}
    return {"name": name, "initialNodeCount": nodes, "config": config, **rest}


def test_adapt_reads_real_pools_with_and_without_google(sandbox):
    google = Google(sandbox)
    policy = {"type": "HIGH_THROUGHPUT", "acceleratorTopology": "2x2x2"}
    policies = "compute/compute/v1/projects/local/regions/us-east5/resourcePolicies"
    assert not google.change("POST", policies, {"name": "theirs", "workloadPolicy": policy})
    cluster = {"name": "other", "locations": ["us-east5-a"], "initialClusterVersion": "latest"}
    cluster["nodePools"] = [pool("system", "e2-standard-16", 2)]
    assert not google.change("POST", CLUSTERS, {"cluster": cluster})
    tpus = pool(
        "tpu7x-standard-4t-0", "tpu7x-standard-4t", 2, placementPolicy={"policyName": "theirs"}
    )
    assert not google.change("POST", CLUSTERS + "/other/nodePools", {"nodePool": tpus})
    sandbox("cluster", "use", "other")

    def resources():
        return sandbox.get("configmap", "other-resources-configmap")["data"]

    calls = len(google_calls(sandbox.state))
    sandbox("cluster", "adapt", "--context", sandbox.context)
    assert len(google_calls(sandbox.state)) == calls
    assert resources() == {"tpu7x-16": "2"}
    sandbox.submit("work", "true", hardware=("--tpu-type", "tpu7x-16"))
    sandbox("workload", "wait", "work", "--timeout=120")

    gpus = {"accelerators": [{"acceleratorType": "nvidia-l4", "acceleratorCount": "2"}]}
    more = {"nodePool": pool("g2", "g2-standard-24", 3, gpus)}
    assert not google.change("POST", CLUSTERS + "/other/nodePools", more)
    changes = sandbox.google_changes()
    wrong = ("cluster", "adapt", "--device-type=l4-2", "--num-nodes=2")
    assert "3 nodes of l4-2" in sandbox.error(*wrong)
    sandbox("cluster", "create", "--adapt-from-ct", "--device-type=l4-2", "--num-nodes=3")
    assert resources() == {"tpu7x-16": "2", "l4-2": "3"}
    assert sandbox.json("cluster", "adapt")["steps"] == []
    (listed,) = sandbox.json("cluster", "list")
    assert listed["slices"] == 2
    assert listed["machine_types"] == ["g2-standard-24", "tpu7x-standard-4t"]

    assert "another tool made" in sandbox.error(
        "cluster", "create", "--tpu-type=tpu7x-16", "--spot"
    )
    assert "tool that made it" in sandbox.error("cluster", "release", "g2", "--force")
    assert "neither slipway nor xpk" in sandbox.error("cluster", "delete", "--force")
    assert sandbox.google_changes() == changes


@pytest.mark.exhaustive
def test_a_private_pathways_cluster_of_joined_cubes(sandbox):
    hosts = ("--zone=us-east5-a", "--machine-type=tpu7x-standard-4t", "--count=48")
    sandbox("sandbox", "reserve", "cubes", *hosts, "--blocks=1", "--sub-blocks=3", "--degraded=1")
    create = ("cluster", "create-pathways", "--tpu-type=tpu7x-4x4x4", "--super-slicing")
    create += ("--reservation=cubes", "--private", "--cpu-limit=1000")
    assert "cubes" in sandbox.error(*create, "--num-cubes=3")
    (held,) = sandbox.json(*create, "--num-cubes=2")["capacity"]
    assert [source["reservation"].count("/") for source in held["obtained"]] == [4, 4]
    assert "cpu-np" in sandbox.resources()
    # Without its controller, the check stops the queue, and the same command brings it back.
    sandbox.kubectl("delete", "deployment", "--all", "-n", "slice-controller-system")
    inactive = ("--subresource=status", "--type=merge", '--patch={"status": {"conditions": []}}')

    def is_stopped():
        sandbox.kubectl("patch", "admissioncheck", "ss-kueue-operator", *inactive)
        return (
            sandbox.get("clusterqueue/cluster-queue")["status"]["conditions"][0]["status"] != "True"
        )

    eventually(is_stopped)
    assert "inactive AdmissionCheck(s): ss-kueue-operator" in sandbox("doctor", expect=1).stdout
    steps = sandbox.json(*create, "--num-cubes=2")["steps"]
    assert "install/slice-controller" in [step["id"] for step in steps]
    create += ("--authorized-networks=203.0.113.0/24",)
    assert sandbox.json(*create)["steps"][0]["id"] == "update/controlPlaneEndpointsConfig"
    assert sandbox.json(*create, "--fail-on-drift") == {"steps": [], "drift": []}
    sandbox("cluster", "delete", "--force")
    assert sandbox.resources() == []


@pytest.mark.exhaustive
def test_kueue_finds_room_for_a_part_of_a_cube(sandbox):
    hosts = ("--zone=us-east5-a", "--machine-type=tpu7x-standard-4t", "--count=16")
    sandbox("sandbox", "reserve", "cube", *hosts, "--blocks=1", "--sub-blocks=1")
    create = ("cluster", "create", "--tpu-type=tpu7x-4x4x4", "--sub-slicing", "--reservation=cube")
    assert "needs GKE 1.36.0-gke.3712000" in sandbox.error(*create)
    create += ("--gke-version=1.36", "--release-channel=rapid")
    sandbox(*create)
    assert sandbox.json(*create, "--fail-on-drift") == {"steps": [], "drift": []}
    sandbox.submit("part", "true", hardware=("--tpu-type", "tpu7x-2x2x2"))

    # The sandbox forms no slice, so the workload gets its hosts and then waits for its check.
    def assignment():
        workloads = sandbox.get("workloads")["items"]
        return workloads and workloads[0].get("status", {}).get("admission")

    (pods,) = eventually(assignment)["podSetAssignments"]
    assert (pods["count"], pods["flavors"]) == (2, {"google.com/tpu": "1xtpu7x-128"})
    assert "topologyAssignment" in pods


@pytest.mark.exhaustive
def test_a_whole_slice_job_is_admitted_to_a_sub_slicing_cluster(sandbox):
    hosts = ("--zone=us-east5-a", "--machine-type=ct6e-standard-4t", "--count=4")
    sandbox("sandbox", "reserve", "flat", *hosts, "--blocks=1", "--sub-blocks=1")
    sandbox("cluster", "create", "--tpu-type=v6e-16", "--sub-slicing", "--reservation=flat")
    sandbox.submit("work", "true", hardware=("--tpu-type", "v6e-16"))
    sandbox("workload", "wait", "work", "--timeout=120")


def test_autopilot_makes_nodes_for_queued_work(sandbox):
    create = ("cluster", "create", "--autopilot", "--tpu-type=v5p-16", "--spot")
    assert "up to 1 slice of v5p-16" in sandbox(*create).stdout
    assert sandbox.json(*create, "--fail-on-drift") == {"steps": [], "drift": []}
    sandbox.submit("work", "true")
    sandbox("workload", "wait", "work", "--timeout=120")
    selectors = [pod["spec"]["nodeSelector"] for pod in sandbox.pods("work")]
    assert [selector["cloud.google.com/gke-spot"] for selector in selectors] == ["true", "true"]
    sandbox("cluster", "delete", "--force")
    assert sandbox.resources() == []


@pytest.fixture
def team(sandbox):
    """A queue with a role in the project, a named bucket and a Storage, and a way to list them."""
    sandbox("cluster", "create", "--tpu-type=v5p-16", "--spot", "--enable-gcsfuse-csi-driver")
    for name in ("named", "mounted"):
        place = (f"--mount-point=/{name}", "--auto-mount=false")
        sandbox("storage", "create", name, "--type=gcsfuse", *place)
    access = ("--role=roles/logging.logWriter", "--bucket=named", "--storage=mounted")
    sandbox("queue", "create", "team", "--quota=v5p-16=1", *access)

    def roles():
        """Those that the last version of each IAM policy gives to the queue's account."""
        bodies = {it["path"]: it.get("request") or {} for it in sandbox.google_changes()}
        return {
            binding["role"].rpartition(".")[2]
            for body in bodies.values()
            for binding in body.get("policy", body).get("bindings", [])
            if any(member.endswith("/ns/team/sa/team") for member in binding["members"])
        }

    assert roles() == {"logWriter", "objectViewer", "objectUser"}
    return roles


@pytest.fixture
def limited(sandbox, serve, tmp_path):
    """A slipway that is denied the IAM calls in `denied`, and sees the clusters in `others` too."""
    user = Sandbox(tmp_path / "limited", "other")
    user.denied, user.others = [], []
    root = urlsplit(sandbox.endpoints["google"])

    def answer(request):
        if any(request.method == verb and request.path.endswith(end) for verb, end in user.denied):
            return google_error(403, "PERMISSION_DENIED", "not yours")
        connection = HTTPConnection(root.netloc, timeout=60)
        headers = {"Authorization": request.headers["Authorization"]}
        headers["Content-Type"] = "application/json"
        connection.request(request.method, root.path + request.target[1:], request.body, headers)
        with connection.getresponse() as reply:
            body = json.load(reply)
        if request.path.endswith("/locations/-/clusters"):
            body["clusters"] += user.others
        return reply.status, body

    user.state.mkdir(parents=True)
    (user.state / "running.lock").symlink_to(sandbox.state / "running.lock")
    endpoints = sandbox.endpoints | {"google": serve(answer).url}
    (user.state / "endpoints.json").write_text(json.dumps(endpoints))
    return user


def test_a_role_that_cannot_be_taken_away_is_never_passed_over(sandbox, team, limited):
    finish = ("queue", "update", "team")
    limited.denied = [("GET", "/b/mounted/iam")]
    assert "needs your consent" in limited.error(*finish, "--storage=")
    limited(*finish, "--description=it keeps its storage")

    limited.denied = [("PUT", "/b/mounted/iam")]
    place = ("mounted", "--type=gcsfuse", "--mount-point=/mounted", "--auto-mount=false")
    for _ in range(2):
        error = limited.error("storage", "attach", *place, "--readonly=true")
        assert "finish with `slipway queue update team`" in error
    assert "objectUser" in team()
    sandbox(*finish)
    assert "objectUser" not in team()

    sandbox("storage", "attach", *place)
    limited.denied, limited.others = [], [{"name": "second", "location": "us-west4"}]
    assert "finish with `slipway queue update team`" in limited.error(
        "storage", "detach", "mounted"
    )
    assert "objectUser" in team()
    limited(*finish, "--force")
    assert "objectUser" not in team()

    plan = limited("cluster", "delete", "--dry-run")
    assert "revoke" not in plan.stdout
    assert plan.stderr.count("another cluster of the project may use that account") == 2
    limited.denied, limited.others = [("GET", "/b/named/iam"), ("POST", ":setIamPolicy")], []
    stderr = limited("cluster", "delete", "--force").stderr
    for role in ("logWriter on project local", "objectViewer on bucket named"):
        assert f"{role} stays with" in stderr
    assert sandbox.json("cluster", "list") == []


def test_a_deleted_cluster_leaves_none_of_its_queues_roles(sandbox, team):
    plan = sandbox("cluster", "delete", "--dry-run").stdout
    assert plan.count("loses it, in every cluster of the project") == 3
    steps = sandbox.json("cluster", "delete", "--force")["steps"]
    assert [step["id"].split("/")[0] for step in steps] == [*["revoke"] * 3, "cluster"]
    assert team() == set()
    assert sandbox.json("cluster", "list") == []


@pytest.mark.exhaustive
def test_the_controllers_are_upgraded_under_a_running_workload(sandbox):
    sandbox("cluster", "create", "--tpu-type=v5p-16", "--spot")
    # The sandbox runs its one release of each, whatever the tag.
    for name, old in (("jobset", "v0.11.1"), ("kueue", "v0.17.1")):
        place = ("-n", f"{name}-system", f"deployment/{name}-controller-manager")
        sandbox.kubectl("set", "image", *place, f"manager=registry.k8s.io/{name}/{name}:{old}")
        sandbox.kubectl("rollout", "status", *place)
    config = ("-n", "kueue-system", "configmap/kueue-manager-config")
    file = "controller_manager_config.yaml"
    installed = yaml.safe_load(sandbox.get(*config)["data"][file])
    ours = "# Ours.\n" + yaml.safe_dump(installed | {"featureGates": {"ReclaimablePods": False}})
    sandbox.kubectl("patch", *config, "--patch", json.dumps({"data": {file: ours}}))
    assert "can mark a new workload finished" in sandbox("doctor").stdout
    sandbox.submit("long", "sleep 600")
    sandbox.await_workload("long", status="Running")
    pods = [pod["metadata"]["uid"] for pod in sandbox.pods("long")]

    upgrade = ("cluster", "upgrade", "--controllers", "--force")
    done, pinned = sandbox.json(*upgrade), sandbox.json("version")
    assert len(done["steps"]) == 8
    assert (done["kueue"], done["jobset"]) == (pinned["kueue"], pinned["jobset"])
    assert sandbox.json(*upgrade)["steps"] == []
    settings = sandbox.get(*config)["data"]
    assert yaml.safe_load(settings[file]) == installed
    assert settings[f"before-{pinned['kueue']}"] == ours
    assert [pod["metadata"]["uid"] for pod in sandbox.pods("long")] == pods
    sandbox.clear()

    # What Kueue 0.17.1 can do to a new Workload.
    queue = ("patch", "localqueue/multislice-queue", "--type=merge", "-p")
    sandbox.kubectl(*queue, '{"spec": {"stopPolicy": "Hold"}}')
    sandbox.submit("lost", "true")
    (workload,) = eventually(lambda: sandbox.get("workloads")["items"])
    finished = {"type": "Finished", "status": "True", "reason": "OwnerNotFound", "message": "gone"}
    finished["lastTransitionTime"] = workload["metadata"]["creationTimestamp"]
    patch = json.dumps({"status": {"conditions": [finished]}})
    name = workload["metadata"]["name"]
    sandbox.kubectl("patch", "workload", name, "--subresource=status", "--type=merge", "-p", patch)
    sandbox.kubectl(*queue, '{"spec": {"stopPolicy": "None"}}')
    assert sandbox.json("workload", "why", "lost")["reason"] == "Abandoned"
    sandbox("workload", "resume", "lost")
    sandbox("workload", "wait", "lost", "--timeout=120")
