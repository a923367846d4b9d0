"""From a project that was just made to a job that runs, and back."""

import re

import pytest

from harness.cli import eventually
from harness.google import COMPUTE, Google
from harness.sandbox import Sandbox, google_calls, running

SETUP = ("project", "setup")
TEARDOWN = ("project", "teardown", "--force")
SLICE = ("--tpu-type", "v5p-8")
ACCOUNT = "slipway-nodes@local.iam.gserviceaccount.com"
POLICY = "cloudresourcemanager/v1/projects/local:getIamPolicy"
BUCKETS = "storage/storage/v1/b"
MADE = ["account", "firewall", "network", "repository", "router", "subnetwork"]


@pytest.fixture
def empty(tmp_path):
    with running(Sandbox(tmp_path)) as sandbox:
        sandbox("sandbox", "reset", "--empty-project")
        yield sandbox


def kinds(sandbox):
    resources = sandbox.json("sandbox", "status")["resources"]
    return sorted(it["kind"].replace("serviceAccount", "account") for it in resources)


def roles_of_nodes(sandbox):
    bindings = Google(sandbox)("POST", POLICY, {})["bindings"]
    return sorted(it["role"] for it in bindings if any(ACCOUNT in m for m in it["members"]))


def ship(sandbox, name, command, *flags, **options):
    folder = sandbox.folder / "user" / "code"
    folder.mkdir(exist_ok=True)
    (folder / "hello.txt").write_text("hello from the folder\n")
    sandbox.submit(name, command, "--script-dir", folder, *flags, hardware=SLICE, **options)


def test_setup_cluster_storage_and_a_shipped_job_succeed_at_the_first_try(empty):
    assert "slipway project setup" in empty("doctor", expect=1).stdout
    planned = [step["id"] for step in empty.json(*SETUP, "--dry-run")["steps"]]
    assert not empty.google_changes()

    done = empty.json(*SETUP)
    assert [step["id"] for step in done["steps"]] == planned
    assert done["node_account"] == ACCOUNT
    assert empty.json(*SETUP)["steps"] == []

    create = ("cluster", "create", *SLICE, "--spot", "--private")
    assert "warning" not in empty(*create).stderr
    empty(
        *("storage", "create", "data", "--type=gcsfuse", "--bucket=data"),
        *("--mount-point=/data", "--auto-mount=true", "--readonly=false"),
    )
    ship(empty, "first", "cp hello.txt /data && cat /data/hello.txt")
    empty.await_workload("first", status="Succeeded")
    assert "hello from the folder" in empty("workload", "logs", "first").stdout
    (pod,) = empty.pods("first")
    assert pod["spec"]["containers"][0]["image"].startswith(done["repository"] + "/tester-runner@")
    image = empty.json("cluster", "describe")["controller"]["image"]
    assert image.startswith(done["repository"] + "/slipway-controller@")
    assert {line["status"] for line in empty.json("doctor")} == {"ok"}
    again = empty(*create, "--dry-run")
    assert (again.stdout, again.stderr) == ("Nothing to change.\n", "")

    assert "cluster demo in us-east5 uses it" in empty.error(*TEARDOWN)

    # Without its role, the account cannot pull, and `doctor` and setup both see that.
    google = Google(empty)
    policy = google("POST", POLICY, {})
    policy["bindings"] = [it for it in policy["bindings"] if "artifactregistry" not in it["role"]]
    google("POST", POLICY.replace("getIam", "setIam"), {"policy": policy})
    assert "cannot pull the project's images" in empty("doctor").stdout
    ship(empty, "second", "true")
    eventually(lambda: "403 Forbidden" in str(empty.pods("second")))
    empty.kubectl("delete", "deployment/slipway-controller", "-n", "slipway-system")
    warning = "warning: slipway's controller: it is down"
    eventually(lambda: empty.json("cluster", "describe")["controller"]["state"] != "up")
    assert re.search(f"{warning}.*403.*artifactregistry.reader", empty("cluster", "update").stderr)
    assert [step["roles"] for step in empty.json(*SETUP, "--bucket=gs://data")["steps"]] == [
        ["roles/artifactregistry.reader"],
        ["roles/storage.objectUser"],
    ]


def kill_at_each_step(sandbox, words):
    """Kills a run as a step starts or ends that none was killed at, until a run finds none."""
    seen = set()
    while True:
        with sandbox.start(*words) as process:
            said = ""
            for line in process.stderr:
                said += line
                moment = re.match(r"(start|done) +([^(\n]*)", line)
                if moment and moment.groups() not in seen:
                    seen.add(moment.groups())
                    process.kill()
                    break
            else:
                assert process.wait() == 0, said
                return seen


def test_setup_and_teardown_converge_after_being_killed_at_any_step(empty):
    empty("sandbox", "up")
    assert kill_at_each_step(empty, SETUP)
    assert empty.json(*SETUP)["steps"] == []
    assert kinds(empty) == MADE
    assert roles_of_nodes(empty) == [
        "roles/artifactregistry.reader",
        "roles/container.defaultNodeServiceAccount",
    ]

    west = "--zone=us-west4-a"
    assert [it["id"] for it in empty.json(*SETUP, west)["steps"]] == [
        "router",
        "repository",
        "subnet",
    ]
    subnets = Google(empty)("GET", f"{COMPUTE}/aggregated/subnetworks")["items"].values()
    assert [it["subnetworks"][0]["ipCidrRange"] for it in subnets] == [
        "10.0.0.0/18",
        "10.0.64.0/18",
    ]

    assert "every image in it is deleted" in empty("project", "teardown", expect=1).stderr
    empty(*TEARDOWN, west)
    assert kinds(empty) == MADE
    Google(empty)("POST", f"{BUCKETS}?project=local", {"name": "kept"})
    empty(*SETUP, "--bucket=kept")
    assert ACCOUNT in str(Google(empty)("GET", f"{BUCKETS}/kept/iam"))
    assert kill_at_each_step(empty, TEARDOWN)
    assert ACCOUNT not in str(Google(empty)("GET", f"{BUCKETS}/kept/iam"))
    assert (kinds(empty), roles_of_nodes(empty)) == (["bucket"], [])

    error = empty.error("cluster", "create", *SLICE, "--spot")
    assert "has no default network" in error
    assert "has no role on project local" in error
    assert not [call for call in google_calls(empty.state) if "cluster" in (call["request"] or {})]
