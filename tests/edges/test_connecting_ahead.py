"""slipway shakes hands with a cluster's last address while GKE is asked for the current one."""

import base64
import socket
from pathlib import Path

import pytest

from harness.scripted import NOT_FOUND, PLACE, use_google
from harness.server import Identity


class Moving:
    """A cluster whose API server is wherever `host` says. `on_lookup` runs before GKE answers."""

    def __init__(self, slipway, serve, folder):
        self.identity = Identity(folder, "cluster")
        self.host, self.on_lookup = None, lambda: None
        self.cache = Path(slipway.env["SLIPWAY_HOME"]) / "cache" / "endpoints"
        use_google(slipway, serve(self.answer))

    def answer(self, request):
        if request.path.endswith("/clusters"):
            return {}
        if self.host is None or "/us-east5/" not in request.path:
            return NOT_FOUND
        self.on_lookup()
        authority = base64.b64encode(self.identity.certificate.encode()).decode()
        return {
            "name": "c",
            "endpoint": self.host,
            "masterAuth": {"clusterCaCertificate": authority},
        }


@pytest.fixture
def cluster(slipway, serve, tmp_path):
    cluster = Moving(slipway, serve, tmp_path)
    cluster.first = serve(lambda _: {}, identity=cluster.identity)
    cluster.host = cluster.first.host
    slipway("workload", "list", *PLACE)
    return cluster


def test_the_old_address_of_a_cluster_gets_no_request(slipway, serve, cluster):
    before = len(cluster.first.requests)
    second = serve(lambda _: {}, identity=cluster.identity)
    cluster.host = second.host
    assert slipway.json("workload", "list", *PLACE) == []
    assert len(cluster.first.requests) == len(second.requests) == before
    (entry,) = cluster.cache.iterdir()
    assert second.host in entry.read_text()


def test_the_handshake_starts_before_gke_answers_and_is_not_waited_for(slipway, cluster):
    (entry,) = cluster.cache.iterdir()
    callers = []
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(60)
        old = f"127.0.0.1:{silent.getsockname()[1]}"
        entry.write_text(entry.read_text().replace(cluster.host, old))
        cluster.on_lookup = lambda: callers.append(silent.accept()[0])
        result = slipway("workload", "list", *PLACE, "-o", "json")
    (caller,) = callers
    caller.close()
    assert (result.stdout.strip(), result.stderr) == ("[]", "")


@pytest.mark.parametrize("content", ["", "[1]", '{"version": 9}', '{"version": 1, "url": 3}'])
def test_a_damaged_entry_is_replaced(slipway, cluster, content):
    (entry,) = cluster.cache.iterdir()
    entry.write_text(content)
    assert slipway.json("workload", "list", *PLACE) == []
    assert cluster.host in entry.read_text()


def test_a_cluster_that_has_gone_is_forgotten(slipway, cluster):
    cluster.host = None
    assert "was not found" in slipway.error("workload", "list", *PLACE)
    assert not list(cluster.cache.iterdir())
