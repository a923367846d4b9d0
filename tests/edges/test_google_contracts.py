"""Replies that Google's documents and clients allow for, and that the sandbox does not give."""

import pytest

from harness import discovery
from harness.scripted import NOT_FOUND, PLACE, Gke, in_turn
from harness.server import google_error

CREATE = ("cluster", "create", *PLACE, "--tpu-type=v5p-16", "--spot", "--skip-preflight")
# No registry is scripted.
CREATE += ("--no-controller",)
PER_MINUTE = (
    "Quota exceeded for quota metric 'Queries' and limit 'Queries per minute' of service "
    "'compute.googleapis.com' for consumer 'project_number:1'."
)
REACHED_THE_END = {"status": "DONE", "error": {"code": 13, "message": "the operation was seen"}}


def refusal(code, message, reason):
    return code, {"error": {"code": code, "message": message, "errors": [{"reason": reason}]}}


def as_documented(schema, value, service="container", version="v1beta1"):
    root = discovery.document(service, version)
    assert list(discovery.problems(root, {"$ref": schema}, value, "reply", False)) == []
    return value


@pytest.mark.parametrize(
    "turned_away",
    [
        # One more than the tries of a single request.
        [refusal(403, PER_MINUTE, "rateLimitExceeded")] * 7,
        [google_error(403, "PERMISSION_DENIED", PER_MINUTE)],
        [google_error(409, "ABORTED", "Concurrent change.")],
        [refusal(400, "There is a peering operation in progress on the network.", "badRequest")],
        [refusal(400, "The resource 'projects/p/global/networks/n' is not ready", "badRequest")],
    ],
    ids=["a long rate limit", "a rate limit with no reason", "a lost race", "a peering", "a VPC"],
)
def test_a_passing_refusal_is_neither_a_stock_out_nor_a_namesake(slipway, gke, turned_away):
    gke.cluster = None
    gke.change, gke.poll = in_turn(*turned_away, Gke.RUNNING), in_turn(REACHED_THE_END)
    assert "the operation was seen" in slipway.error(*CREATE)


def test_an_operation_may_be_unknown_at_first_but_not_for_long(slipway, gke):
    gke.poll = in_turn(NOT_FOUND, Gke.DONE)
    slipway(*Gke.DELETE)
    gke.poll = in_turn(NOT_FOUND)
    assert "operations/op (HTTP 404)" in slipway.error(*Gke.DELETE)


@pytest.mark.parametrize(
    "failure",
    [
        {"statusMessage": "Failed.", "nodepoolConditions": [{"code": "GCE_STOCKOUT"}]},
        {"statusMessage": "Failed.", "clusterConditions": [{"code": "GCE_QUOTA_EXCEEDED"}]},
        {"error": {"message": "The zone 'z' does not have enough resources available."}},
    ],
)
def test_each_form_of_a_stock_out_is_known_for_one(slipway, gke, failure):
    gke.cluster = None
    gke.poll = in_turn(as_documented("Operation", Gke.DONE | failure))
    assert "--fallback" in slipway.error(*CREATE)


def test_a_namesake_that_is_being_deleted_is_not_ready(slipway, gke):
    def change(request):
        if "resourcePolicies" not in request.path:
            return Gke.RUNNING
        going = as_documented("ResourcePolicy", {"status": "DELETING"}, "compute", "v1")
        gke.other = in_turn(going)
        return refusal(409, "It already exists.", "alreadyExists")

    gke.cluster = None
    gke.change, gke.other = change, in_turn(NOT_FOUND)
    assert "its status is DELETING" in slipway.error(*CREATE, "--tpu-type=tpu7x-16")


def test_a_zone_that_did_not_answer_may_hold_the_cluster(slipway, gke):
    gke.other = in_turn(as_documented("ListClustersResponse", {"missingZones": ["us-east5-a"]}))
    message = slipway.error("cluster", "delete", "--project=p", "--cluster=c", "--force")
    assert "GKE did not answer for us-east5-a" in message


def test_a_tensorboard_stays_if_a_cluster_that_shares_it_could_be_hidden(slipway, gke):
    request = ("--tpu-type=v5p-16", "--spot", "--create-vertex-tensorboard")
    bodies = {
        step["request"]["path"].rpartition("/")[2]: step["request"]["body"]
        for step in slipway.offline_steps("cluster", "create", *request)
        if "request" in step
    }
    gke.cluster["resourceLabels"] = bodies["clusters"]["cluster"]["resourceLabels"]
    board = bodies["tensorboards"] | {"name": "projects/p/locations/us-central1/tensorboards/1"}

    def deletes_it(**more):
        gke.other = in_turn({"tensorboards": [board], **more})
        return "delete Tensorboard" in slipway(*Gke.DELETE, "--dry-run").stdout

    assert deletes_it()
    assert not deletes_it(missingZones=["us-west4-a"])
