"""A failed pool that another run replaces first, against a GKE that the test scripts."""

from harness.server import google_error


def test_a_deletion_that_waited_its_turn_spares_the_successor(slipway, serve):
    pool = {"name": "c-np-0", "status": "ERROR", "config": {"machineType": "ct5p-hightpu-4t"}}
    # What the pool goes through once the other run has begun to replace it.
    statuses = ["STOPPING", "PROVISIONING"]
    cluster_statuses = ["PROVISIONING"]
    deletions = []

    def gke(request):
        if request.method == "DELETE":
            deletions.append(request.path)
            return google_error(400, "FAILED_PRECONDITION", "running incompatible operation")
        if request.method == "POST":
            return google_error(409, "ALREADY_EXISTS", "the other run made it")
        if request.path.endswith("/c-np-0"):
            if deletions:
                pool["status"] = statuses.pop(0) if statuses else "RUNNING"
            return pool
        if request.path.endswith("/us-east5/clusters/c"):
            status = cluster_statuses.pop() if cluster_statuses else "RUNNING"
            return {"name": "c", "location": "us-east5", "status": status, "nodePools": [pool]}
        return google_error(404, "NOT_FOUND", "no such thing")

    url = serve(gke).url
    slipway.env |= {
        "CLOUDSDK_AUTH_ACCESS_TOKEN": "a-token",
        "CLOUDSDK_API_ENDPOINT_OVERRIDES_CONTAINER": url,
        "SLIPWAY_MANIFEST_MIRROR": url,
    }
    place = (
        "--project=p",
        "--zone=us-east5-a",
        "--cluster=c",
        "--skip-preflight",
        "--no-controller",
    )
    # This cluster has no Kubernetes, so the steps inside it fail.
    result = slipway("cluster", "create", *place, "--tpu-type=v5p-16", "--spot", expect=1)
    assert "done    delete node pool c-np-0" in result.stderr
    assert len(deletions) == 1
