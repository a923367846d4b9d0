"""slipway's own controller: how it is installed, and what it does while nobody is looking."""

import json
import re
from pathlib import Path

from harness.cli import eventually

HOME = ("-n", "slipway-system")
DEPLOYMENT = (*HOME, "deployment/slipway-controller")
CONTROLLER = "system:serviceaccount:slipway-system:slipway-controller"
UPDATE = ("cluster", "update")


def standing(sandbox):
    return sandbox.json("cluster", "describe")["controller"]


def doctors_line(sandbox):
    (line,) = (it for it in sandbox.json("doctor") if it["check"] == "slipway's controller")
    return line


def step_ids(sandbox, *words):
    return [step["id"] for step in sandbox.json(*words)["steps"]]


def allowed(sandbox, user, *actions):
    """Those of the actions that the API server allows. Each is VERB RESOURCE[:NAME] [NAMESPACE]."""

    def review(action):
        verb, target, *space = action.split()
        resource, group, part, name = re.fullmatch(
            r"(\w+)\.?([\w.-]*)/?(\w*):?(.*)", target
        ).groups()
        asked = {"verb": verb, "resource": resource, "group": group, "subresource": part}
        asked |= {"name": name, "namespace": "".join(space)}
        spec = {"user": user, "resourceAttributes": asked}
        return {
            "apiVersion": "authorization.k8s.io/v1",
            "kind": "SubjectAccessReview",
            "spec": spec,
        }

    reviews = "\n".join(json.dumps(review(action)) for action in actions)
    words = ("create", "--validate=false", "-f-", "-o", "jsonpath={.status.allowed} ")
    answers = sandbox.kubectl(*words, stdin=reviews).split()
    return [action for action, answer in zip(actions, answers, strict=True) if answer == "true"]


def test_it_runs_from_the_image_that_slipway_made_of_itself(demo):
    state = eventually(lambda: (it := standing(demo))["state"] == "up" and it)
    assert re.fullmatch(r"gcr.io/local/slipway-controller@sha256:\w{64}", state["image"])
    assert state["edition"].startswith(demo.json("version")["version"] + ".")
    assert doctors_line(demo)["status"] == "ok"
    (pod,) = demo.get("pods", *HOME)["items"]
    assert "default-pool" in pod["spec"]["nodeName"]

    # The machine stands in for the base image, which may supply only the C library.
    maps = demo.kubectl("exec", *DEPLOYMENT, "--", "cat", "/proc/1/maps")
    files = {Path(it) for it in re.findall(r"r-xp .* (/\S+)$", maps, re.M)}
    assert {Path("/app/slipway"), Path("/app/lib/libcurl.so.4")} <= files
    others = {re.match("[a-z]+", it.name)[0] for it in files if it.parts[1] != "app"}
    assert others <= {"ld", "libc", "libm", "libdl", "libpthread", "librt", "libresolv", "libutil"}


def test_an_unchanged_program_is_not_pushed_again(demo, tmp_path):
    eventually(lambda: standing(demo)["state"] == "up")
    quiet = demo(*UPDATE, "--verbose")
    assert "Nothing had to change" in quiet.stdout
    assert "/v2/" not in quiet.stderr
    # It could not be packed without a temporary folder.
    upgrade = ("cluster", "upgrade", "--controllers")
    again = demo(*upgrade, env={"TMPDIR": str(tmp_path / "absent")})
    assert ("Nothing had to change" in again.stdout, again.stderr) == (True, "")
    # Packed anew, with another library loaded, it is the same image.
    for cached in Path(demo.env["SLIPWAY_HOME"], "cache", "layers").iterdir():
        cached.unlink()
    env = {"LD_PRELOAD": "libanl.so.1", "ASAN_OPTIONS": "verify_asan_link_order=0"}
    again = demo(*upgrade, env=env)
    assert ("Nothing had to change" in again.stdout, again.stderr) == (True, "")


def test_it_may_not_do_what_it_need_not(demo):
    needed = ["watch pods", "create ledgers.slipway.internal default"]
    needless = [
        *(f"{verb} secrets {space}" for verb in ("get", "list") for space in ("", HOME[1])),
        *("create pods default", "create pods/exec default", "delete nodes"),
        *("create jobsets.jobset.x-k8s.io default", "delete jobsets.jobset.x-k8s.io default"),
        *("patch clusterqueues.kueue.x-k8s.io", "get configmaps default"),
        "update leases.coordination.k8s.io:kube-scheduler kube-system",
        "create clusterrolebindings.rbac.authorization.k8s.io",
        "patch deployments.apps slipway-system",
    ]
    assert allowed(demo, CONTROLLER, *needed, *needless) == needed


def test_a_team_may_read_its_own_ledgers_and_change_none(demo):
    people = ("--member=ana", "--approver=ben")
    demo("queue", "create", "readers", "--quota=v5p-16=1", *people)
    try:
        reads = [f"{verb} ledgers.slipway.internal readers" for verb in ("get", "list", "watch")]
        reads.append("get leases.coordination.k8s.io:slipway-controller slipway-system")
        others = [
            *(
                f"{verb} ledgers.slipway.internal readers"
                for verb in ("create", "update", "patch", "delete", "deletecollection")
            ),
            *("get ledgers.slipway.internal default", "list ledgers.slipway.internal"),
            "update leases.coordination.k8s.io:slipway-controller slipway-system",
            "get secrets slipway-system",
        ]
        for user in ("ana", "ben"):
            assert allowed(demo, user, *reads, *others) == reads
    finally:
        demo("queue", "delete", "readers", "--force")


def test_it_can_be_left_out_and_a_push_that_fails_leaves_a_cluster_that_works(demo):
    image = standing(demo)["image"]
    assert "slipway-system/deployment/slipway-controller" in step_ids(
        demo, *UPDATE, "--no-controller"
    )
    assert step_ids(demo, *UPDATE) == []
    assert standing(demo)["state"] == "off"
    assert demo.get("crd", "ledgers.slipway.internal")

    denied = demo(*UPDATE, "--image-repository=gcr.io/not-ours/controller")
    assert "Cluster demo is ready" in denied.stdout
    assert "cannot install slipway's controller" in denied.stderr
    assert "roles/artifactregistry.createOnPushWriter" in denied.stderr
    assert (
        demo.get(
            "deployments,serviceaccounts,roles", *HOME, "--field-selector=metadata.name!=default"
        )["items"]
        == []
    )
    assert "next: run `slipway cluster update" in demo("cluster", "describe").stdout
    assert doctors_line(demo)["status"] == "warning"
    assert step_ids(demo, *UPDATE, "--fail-on-drift") == []

    planned = step_ids(demo, *UPDATE, "--dry-run")
    assert step_ids(demo, *UPDATE) == planned
    assert eventually(lambda: (it := standing(demo))["state"] == "up" and it)["image"] == image
