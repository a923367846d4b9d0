"""Our requests against Google's discovery documents, and against what gcloud sends for xpk."""

import re
import shlex

import pytest

from harness import discovery
from harness.differences import Rules, only_ours, only_theirs
from harness.peers import gcloud_request, xpk_dry_run

RULES = {
    "/parent": ("the path says the same", only_theirs),
    "/cluster/initialClusterVersion": "unknown offline",
    "/cluster/resourceLabels/slipway-format": ("stored formats carry a version", only_ours),
    "/nodePool/version": ("left out, it is the control plane's", only_theirs),
    "/nodePool/config/hostMaintenancePolicy": ("beta only, which gcloud lacks here", only_ours),
    "/description": ("marks the policy as ours to delete", only_ours),
    "/region": ("the path says the same", only_theirs),
}

REQUESTS = [
    ["--tpu-type=v5p-16", "--spot"],
    ["--tpu-type=v6e-4", "--on-demand"],
    ["--tpu-type=v6e-16", "--spot"],
    ["--tpu-type=tpu7x-16", "--on-demand"],
    ["--device-type=n2-standard-32-2", "--on-demand"],
]


def our_requests(slipway, flags):
    steps = slipway.offline_steps("cluster", "create", *flags)
    return {step["id"]: step["request"] for step in steps if "request" in step}


def as_call(request):
    return {**request, "request": request["body"]}


def gcloud_command(dry_run, noun):
    (line,) = re.findall(rf"gcloud beta (container {noun} create .*)", dry_run)
    line = re.sub(r"(?<=-version=)0", "1.34.3-gke.1", line)
    return [word for word in shlex.split(line) if "host-maintenance-interval" not in word]


def test_bodies_are_what_gcloud_sends(slipway):
    rules = Rules(RULES)
    for flags in REQUESTS:
        ours = our_requests(slipway, flags)
        dry_run = xpk_dry_run("cluster", "create", "--cluster=c", *flags)
        rules.check(ours["cluster"]["body"], gcloud_request(gcloud_command(dry_run, "clusters")))
        rules.check(
            ours["pool/c-np-0"]["body"], gcloud_request(gcloud_command(dry_run, "node-pools"))
        )

    # xpk's dry run pretends that the policy exists, so this command is the TPU guide's.
    policy = our_requests(slipway, ["--tpu-type=tpu7x-16", "--spot"])["policy"]["body"]
    command = (
        "compute resource-policies create workload-policy tpu7x-16-2x2x2-placement-policy "
        "--type=HIGH_THROUGHPUT --accelerator-topology=2x2x2 --project=p --region=us-central1"
    )
    rules.check(policy, gcloud_request(command.split()))
    rules.assert_all_used()


def test_requests_for_every_machine_type_fit_the_discovery_documents(slipway):
    devices = [device for device in slipway.json("devices") if device["kind"] != "GPU"]
    kinds = {(device["machine_type"], device["hosts"] > 1): device["name"] for device in devices}
    assert len(kinds) > 20
    for name in kinds.values():
        for request in our_requests(slipway, [f"--device-type={name}", "--on-demand"]).values():
            discovery.check_call(as_call(request))


@pytest.mark.parametrize(
    ("field", "value", "complaint"),
    [
        ("intialNodeCount", 2, "is not a field"),
        ("initialNodeCount", "2", "not integer"),
        ("placementPolicy", {"type": "TIGHT"}, "not one of"),
        ("maxPodsConstraint", {"maxPodsPerNode": "many"}, "not int64"),
        ("status", "RUNNING", "output only"),
    ],
)
def test_the_discovery_check_catches_mistakes(slipway, field, value, complaint):
    request = our_requests(slipway, REQUESTS[0])["pool/c-np-0"]
    request["body"]["nodePool"][field] = value
    with pytest.raises(AssertionError, match=complaint):
        discovery.check_call(as_call(request))
