"""An upgrade when replies are lost, against a GKE that the test scripts."""

import pytest

from harness.server import HANG_UP, google_error

OLD, NEW = "1.34.1-gke.1", "1.34.3-gke.1"
UPGRADE = ("cluster", "upgrade", "--project=p", "--zone=us-east5", "--cluster=c", "--force")
SERVICES = ("CONTAINER", "COMPUTE", "SERVICEUSAGE", "CLOUDRESOURCEMANAGER", "CLOUDQUOTAS")


class Gke:
    """Two slices behind their control plane. An upgrade ends after a few looks at the cluster."""

    def __init__(self):
        shape = {
            "config": {"machineType": "ct5p-hightpu-4t"},
            "placementPolicy": {"tpuTopology": "2x2x2"},
            "locations": ["us-east5-a"],
            "initialNodeCount": 2,
        }
        self.pools = {
            name: {"name": name, "status": "RUNNING", "version": OLD, **shape}
            for name in ("c-np-0", "c-np-1")
        }
        self.recreated = []
        self.looks_left = 0
        self.ending = "RUNNING"
        self.unheard = []

    def begin(self, name):
        self.recreated.append(name)
        self.pools[name]["status"] = "RECONCILING"
        self.looks_left = 3

    def look(self):
        self.looks_left -= 1
        if self.looks_left == 0:
            self.pools[self.recreated[-1]] |= {"status": self.ending, "version": NEW}
        return {
            "name": "c",
            "location": "us-east5",
            "status": "RECONCILING" if self.looks_left > 0 else "RUNNING",
            "currentMasterVersion": NEW,
            "nodePools": list(self.pools.values()),
        }

    def __call__(self, request):
        last = request.path.rsplit("/", 1)[1]
        if request.method == "PUT":
            if self.unheard:
                return self.unheard.pop()
            self.begin(request.json["update"]["desiredNodePoolId"])
            return HANG_UP
        if request.path.endswith("/clusters/c"):
            return self.look()
        if last == "serverConfig":
            return {"defaultClusterVersion": NEW, "validMasterVersions": [NEW, OLD]}
        return self.pools.get(last) or google_error(403, "PERMISSION_DENIED", "not for you")


@pytest.fixture
def gke(slipway, serve):
    gke = Gke()
    url = serve(gke).url
    slipway.env["CLOUDSDK_AUTH_ACCESS_TOKEN"] = "a-token"
    for service in (*SERVICES, "MONITORING"):
        slipway.env[f"CLOUDSDK_API_ENDPOINT_OVERRIDES_{service}"] = url
    return gke


def test_each_slice_is_recreated_once_whether_the_request_or_its_reply_is_lost(slipway, gke):
    gke.unheard = [HANG_UP, google_error(503, "UNAVAILABLE", "try later")]
    result = slipway.json(*UPGRADE)
    assert gke.recreated == ["c-np-0", "c-np-1"]
    assert [pool["version"] for pool in result["pools"]] == [NEW, NEW]
    assert "what runs on it is unknown" in result["steps"][0]["reason"]


def test_an_upgrade_under_way_is_awaited_and_not_repeated(slipway, gke):
    gke.begin("c-np-0")
    assert slipway.json(*UPGRADE)["steps"][0]["id"] == "wait/cluster"
    assert gke.recreated == ["c-np-0", "c-np-1"]
    assert slipway.json(*UPGRADE)["steps"] == []


def test_a_slice_that_fails_unannounced_spares_the_next(slipway, gke):
    gke.ending = "ERROR"
    assert "c-np-0 did not come back" in slipway.error(*UPGRADE)
    assert "while another is down" in slipway.error(*UPGRADE)
    assert gke.recreated == ["c-np-0"]
