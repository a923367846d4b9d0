"""A plan that adds many pools, against a GKE that the test scripts."""

import threading

import pytest

from harness.scripted import NOT_FOUND, PLACE, use_google
from harness.server import google_error

POOLS = 45
ROUNDS = 8


class SlowPools:
    """Each operation ends once it has been shown as running in some rounds of polls."""

    def __init__(self, may_list):
        self.may_list = may_list
        self.all_asked = threading.Barrier(POOLS)
        self.shown = {}
        self.lists = self.gets = 0
        self.lock = threading.Lock()
        self.statuses = ["PROVISIONING"]

    def operation(self, name):
        self.shown[name] += 1
        if self.shown[name] <= ROUNDS:
            return {"name": name, "status": "RUNNING"}
        failure = {"error": {"code": 13, "message": "it broke"}} if name == "c-np-7" else {}
        return {"name": name, "status": "DONE", **failure}

    def answer(self, request):
        if request.path.endswith("/nodePools"):
            name = request.json["nodePool"]["name"]
            with self.lock:
                self.shown[name] = 0
            self.all_asked.wait(120)
            return {"name": name, "status": "RUNNING"}
        with self.lock:
            if request.path.endswith("/operations"):
                self.lists += 1
                if not self.may_list:
                    return google_error(403, "PERMISSION_DENIED", "container.operations.list")
                return {"operations": [self.operation(name) for name in self.shown]}
            if "/operations/" in request.path:
                self.gets += self.lists > 0
                return self.operation(request.path.rpartition("/")[2])
            if request.path.endswith("/us-east5/clusters/c"):
                status = self.statuses.pop() if self.statuses else "RUNNING"
                return {"name": "c", "location": "us-east5", "status": status}
        return NOT_FOUND


@pytest.mark.parametrize("may_list", [True, False])
def test_one_list_of_operations_serves_all_pools(slipway, serve, may_list):
    gke = SlowPools(may_list)
    use_google(slipway, serve(gke.answer))
    words = ("cluster", "create", *PLACE, "--skip-preflight", "--no-controller", "--spot")
    # This cluster has no Kubernetes, so the steps inside it fail.
    said = slipway(*words, "--tpu-type=v5p-16", f"--num-slices={POOLS}", expect=1).stderr
    assert said.count("done    create node pool") == POOLS - 1
    assert "FAILED  create node pool c-np-7" in said
    if may_list:
        assert gke.lists + gke.gets < 2 * POOLS
    else:
        assert gke.lists < 3
