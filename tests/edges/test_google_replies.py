"""What slipway does when Google, or the way to it, misbehaves."""

import base64
import socket

import pytest

from harness.server import HANG_UP, Identity, google_error

PLACE = ("--project", "my-project", "--zone", "us-east5", "--cluster", "c")
CREATE = ("cluster", "create", *PLACE, "--zone", "us-east5-a", "--tpu-type", "v5p-16", "--spot")
# These tests are about the replies to the changes themselves.
CREATE += ("--skip-preflight", "--no-controller")
SERVER_CONFIG = {"channels": [{"channel": "RAPID", "defaultVersion": "1.34.3-gke.1"}]}
NOT_FOUND = google_error(404, "NOT_FOUND", "no such thing")


@pytest.fixture
def google(slipway, serve):
    def start(answer, **options):
        server = serve(answer, **options)
        slipway.env["CLOUDSDK_API_ENDPOINT_OVERRIDES_CONTAINER"] = server.url
        slipway.env["CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE"] = serve(lambda _: NOT_FOUND).url
        slipway.env["CLOUDSDK_AUTH_ACCESS_TOKEN"] = "a-token"
        return server

    return start


def test_a_read_outlasts_outages_throttling_and_lost_replies(slipway, google):
    replies = [(503, b"<html>"), (429, {}), HANG_UP, {"clusters": [{"name": "c", "location": "x"}]}]
    google(lambda _: replies.pop(0))
    assert [c["name"] for c in slipway.json("cluster", "list", "--project", "p")] == ["c"]


@pytest.mark.parametrize(
    ("flag", "words"),
    [
        ("--cluster=d", "project my-project has b in us-west4, c in us-east5"),
        ("--zone=europe-west4-b", "project my-project has c in us-east5, b in us-west4"),
    ],
)
def test_a_missing_cluster_lists_the_others_with_its_namesake_first(slipway, google, flag, words):
    clusters = [{"name": "b", "location": "us-west4"}, {"name": "c", "location": "us-east5"}]
    google(lambda it: {"clusters": clusters} if it.path.endswith("/clusters") else NOT_FOUND)
    assert words in slipway.error("workload", "list", *PLACE, flag)


def test_403_names_the_permission_the_role_and_the_identity(slipway, google):
    refusal = 'Required "container.clusters.create" permission(s) for "projects/my-project".'

    def answer(request):
        if request.method == "POST":
            return google_error(403, "PERMISSION_DENIED", refusal)
        return SERVER_CONFIG if request.path.endswith("serverConfig") else NOT_FOUND

    server = google(answer)
    message = slipway.error(*CREATE)
    assert refusal in message
    assert "roles/container.admin to the holder of CLOUDSDK_AUTH_ACCESS_TOKEN" in message
    assert [request.method for request in server.requests].count("POST") == 1


def test_a_failed_operation_is_a_failure_although_it_is_done(slipway, google):
    def answer(request):
        if request.method == "POST":
            return {"name": "op-1", "status": "RUNNING"}
        if request.path.endswith("/locations/us-east5/operations/op-1"):
            return {"status": "DONE", "error": {"code": 8, "message": "[GCE_STOCKOUT]: none left"}}
        return SERVER_CONFIG if request.path.endswith("serverConfig") else NOT_FOUND

    server = google(answer)
    message = slipway.error(*CREATE)
    assert "[GCE_STOCKOUT]: none left" in message
    assert "another zone" in message
    assert len({request.connection for request in server.requests}) <= 2 < len(server.requests)


def test_requests_go_through_the_users_proxy_and_none_is_unrelated(slipway, serve):
    proxy = serve(lambda _: {"clusters": []})
    env = {
        "http_proxy": proxy.url,
        "https_proxy": proxy.url,
        "CLOUDSDK_API_ENDPOINT_OVERRIDES_CONTAINER": "http://gke.invalid/",
        "CLOUDSDK_AUTH_ACCESS_TOKEN": "a-token",
    }
    assert slipway.json("cluster", "list", "--project", "p", env=env) == []
    for words, code in [(["--help"], 0), (["version"], 0), (["cluster", "lsit"], 2)]:
        slipway(*words, env=env, expect=code)
    (request,) = proxy.requests
    assert request.target == "http://gke.invalid/v1beta1/projects/p/locations/-/clusters"


def test_a_server_is_trusted_only_through_the_systems_store(slipway, google, tmp_path):
    identity = Identity(tmp_path, "google")
    server = google(lambda _: {}, identity=identity)
    assert "certificate" in slipway.error("cluster", "list", "--project", "p")
    assert server.requests == []
    trusted = {"SSL_CERT_FILE": str(identity.certificate_file)}
    assert slipway.json("cluster", "list", "--project", "p", env=trusted) == []


def test_a_redirect_does_not_carry_the_token_to_another_server(slipway, google, serve):
    other = serve(lambda _: {})
    google(lambda _: (302, b"", {"Location": other.url}))
    slipway("cluster", "list", "--project", "p")
    assert other.requests[0].headers["Authorization"] is None


@pytest.mark.parametrize(
    "dns_state", ["works", "is busy", "is unreachable", "is silent", "refuses"]
)
def test_the_dns_endpoint_comes_first_and_the_ip_endpoint_second(
    slipway, google, serve, tmp_path, dns_state
):
    public, private = Identity(tmp_path, "public"), Identity(tmp_path, "cluster")
    front_end_refusal = (403, b"Permission 'container.clusters.connect' denied")
    first = {"refuses": [front_end_refusal] * 2, "is busy": [(503, b""), HANG_UP]}.get(dns_state)
    dns = serve(lambda _: first.pop() if first else {}, identity=public)
    ip = serve(lambda _: {}, identity=private)
    silent = socket.create_server(("127.0.0.1", 0))
    hosts = {"is unreachable": "127.0.0.1:9", "is silent": f"127.0.0.1:{silent.getsockname()[1]}"}
    name = hosts.get(dns_state, dns.host)
    google(
        lambda _: {
            "name": "c",
            "endpoint": ip.host,
            "masterAuth": {
                "clusterCaCertificate": base64.b64encode(private.certificate.encode()).decode()
            },
            "controlPlaneEndpointsConfig": {
                "dnsEndpointConfig": {"endpoint": name, "allowExternalTraffic": True}
            },
        }
    )
    env = {"SSL_CERT_FILE": str(public.certificate_file)}
    with silent:
        assert slipway.json("workload", "list", *PLACE, env=env) == []
    used = dns if dns_state in ("works", "is busy") else ip
    assert bool(ip.requests) == (used is ip)
    assert {request.headers["Authorization"] for request in used.requests} == {"Bearer a-token"}


def test_a_foreign_cluster_is_not_deleted(slipway, google):
    server = google(lambda _: {"name": "c", "location": "us-east5", "status": "ERROR"})
    slipway.env["CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE"] = server.url
    assert "neither slipway nor xpk made it" in slipway.error(
        "cluster", "delete", *PLACE, "--force"
    )
    assert {request.method for request in server.requests} == {"GET"}


def test_googles_words_cannot_drive_the_terminal(slipway, google):
    google(lambda _: google_error(403, "PERMISSION_DENIED", "no\x1b[2J\x9b1m"))
    stderr = slipway("cluster", "list", "--project", "p", expect=1).stderr
    assert r"no\x1b[2J\x9b1m" in stderr


def test_a_wait_for_something_to_go_ends_when_another_run_has_replaced_it(slipway, google):
    cluster = {"name": "c", "location": "us-east5", "resourceLabels": {"gke_product_type": "xpk"}}
    statuses = ["RUNNING", "STOPPING", "STOPPING"]
    server = google(lambda r: {**cluster, "status": statuses.pop()} if "clusters" in r.path else {})
    slipway.env["CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE"] = server.url
    assert [step["action"] for step in slipway.json("cluster", "delete", *PLACE)["steps"]] == [
        "wait"
    ]
    assert statuses == []
