"""`cluster health` with bad input, and with servers that refuse or misbehave."""

import pytest

from harness import discovery
from harness.server import google_error

HEALTH = ("cluster", "health", "--project", "my-project", "--zone", "us-east5", "--cluster", "c")
POOL = {
    "name": "slice",
    "status": "RUNNING",
    "initialNodeCount": 2,
    "config": {"machineType": "ct5p-hightpu-4t"},
    "placementPolicy": {"tpuTopology": "2x2x2"},
}
# It has no endpoint, so its nodes cannot be read.
CLUSTER = {"name": "c", "location": "us-east5", "status": "RUNNING", "nodePools": [POOL]}
NOTHING = {"status": "success", "data": {"result": []}}


@pytest.fixture
def google(slipway, serve):
    def start(metrics, operations=None):
        def answer(request):
            if "/prometheus/" in request.path:
                return metrics(request)
            return operations or {} if request.path.endswith("/operations") else CLUSTER

        server = serve(answer)
        for service in ("CONTAINER", "MONITORING"):
            slipway.env[f"CLOUDSDK_API_ENDPOINT_OVERRIDES_{service}"] = server.url
        slipway.env["CLOUDSDK_AUTH_ACCESS_TOKEN"] = "googles-token"
        return server

    return start


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--since=soon"], "neither an age nor a time"),
        (["--since="], "neither an age nor a time"),
        (["--until="], "neither an age nor a time"),
        (["--since=-5m"], "neither an age nor a time"),
        (["--since=0s"], "the window is empty"),
        (["--since=91d"], "90 days"),
        (["--since=9223372036854775807d"], "90 days"),
        (["--until=9999999d"], "720 days"),
        (["--since=2099-01-01T00:00:00Z"], "the window is empty"),
        (["--prometheus=localhost:9090"], "http or https"),
        (["--prometheus="], "http or https"),
    ],
)
def test_bad_input_is_refused_before_any_request(slipway, google, flags, words):
    server = google(lambda _: NOTHING)
    assert words in slipway.error(*HEALTH, *flags, expect=2)
    assert server.requests == []


def test_a_cluster_that_does_not_answer_and_has_no_series_shows_no_zero(slipway, google):
    server = google(lambda _: NOTHING, google_error(403, "PERMISSION_DENIED", "no listing"))
    health = slipway.json(*HEALTH)
    (pool,) = health["pools"]
    figures = [figure for figure in pool.values() if isinstance(figure, dict)]
    assert len(figures) == 8
    assert {(each["value"], each["missing"]["reason"]) for each in figures} == {(None, "NoSamples")}
    assert pool["idle_chips"] is health["chips"] is None
    for name in ("interruptions", "node_conditions", "repairs", "workloads"):
        assert health[name] is None
        assert health["missing"][name]["message"]
    assert "no listing" in health["missing"]["repairs"]["message"]
    assert "%" not in slipway(*HEALTH).stdout

    queries = [request for request in server.requests if request.method == "POST"]
    assert queries
    for request in queries:
        call = {"service": "monitoring", "method": "POST", "path": request.path[1:]}
        discovery.check_call({**call, "request": request.json})
        assert (
            'cluster_name="c",location="us-east5",project_id="my-project"' in request.json["query"]
        )


def test_a_refusal_names_the_role(slipway, google):
    google(lambda _: google_error(403, "PERMISSION_DENIED", "monitoring.timeSeries.list denied"))
    assert "roles/monitoring.viewer" in slipway.error(*HEALTH)


def test_prometheus_never_gets_googles_token_and_its_errors_are_shown(slipway, google, serve):
    google(lambda _: NOTHING)
    replies = [(422, {"status": "error", "error": "too many samples"})]
    prometheus = serve(lambda _: replies[-1])
    assert "too many samples" in slipway.error(*HEALTH, "--prometheus", prometheus.url)
    replies.append(b"<html>a login page</html>")
    assert "not that of Prometheus" in slipway.error(*HEALTH, "--prometheus", prometheus.url)
    assert {request.headers["Authorization"] for request in prometheus.requests} == {None}


def test_a_servers_words_cannot_drive_the_terminal(slipway, google):
    evil = "a\x1b]0;b\x07\x9b2J"
    labels = {"group": "g", "node_name": evil, "interruption_reason": evil, "status": evil}
    series = {"metric": {**labels, "node_pool_name": "slice"}, "value": [0, "1"], "values": [[], 3]}
    repair = {
        "operationType": "AUTO_REPAIR_NODES",
        "status": "DONE",
        "targetLink": "https://container.googleapis.com/v1/projects/1/zones/z/clusters/c/nodePools/slice",
        "error": {"message": evil},
    }
    google(lambda _: {"status": "success", "data": {"result": [series]}}, {"operations": [repair]})
    result = slipway(*HEALTH)
    assert "RepairFailed: the repair of slice" in result.stdout
    assert not set(result.stdout + result.stderr) & set("\x1b\x07\x9b")
