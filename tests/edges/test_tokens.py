"""Tokens that run out in mid-operation, and the places where none may show up."""

import json
from pathlib import Path

import pytest
import yaml

from harness.registry import basic
from harness.scripted import PLACE, Cluster, Gke, Shipment, in_turn, use_google
from harness.server import Identity, google_error

SECRET = "ya29.not-for-anybody-else-to-see"
LIST = ("cluster", "list", "--project=p")
OUTAGE = (503, {"error": "temporarily_unavailable"})


def log_in(slipway, url, **fields):
    file = slipway.folder / "credentials.json"
    file.write_text(json.dumps({"type": "authorized_user", "token_uri": url, **fields}))
    slipway.env["GOOGLE_APPLICATION_CREDENTIALS"] = str(file)
    slipway.env["CLOUDSDK_AUTH_ACCESS_TOKEN"] = None


def grant(token, seconds=3600):
    return {"access_token": token, "expires_in": seconds}


def shown(request):
    return request.headers["Authorization"].removeprefix("Bearer ")


@pytest.mark.parametrize("outage", [[], [OUTAGE] * 6], ids=["at once", "after an outage"])
def test_a_token_that_expires_during_an_operation_is_replaced(slipway, serve, gke, outage):
    log_in(slipway, serve(in_turn(grant("old"), *outage, grant("new"))).url)
    expired = google_error(401, "UNAUTHENTICATED", "expired")
    gke.poll = lambda request: Gke.DONE if shown(request) == "new" else expired
    slipway(*Gke.DELETE)
    assert [shown(r) for r in gke.server.requests if r.method == "DELETE"] == ["old"]
    assert shown(gke.server.requests[-1]) == "new"


def test_a_token_that_cannot_be_replaced_stops_the_wait(slipway, gke):
    gke.poll = in_turn(google_error(401, "UNAUTHENTICATED", "expired"))
    assert "log in again" in slipway.error(*Gke.DELETE)


def test_a_token_near_its_end_serves_while_no_other_is_to_be_had(slipway, serve, gke):
    tokens = serve(in_turn(grant("old", 200), OUTAGE))
    log_in(slipway, tokens.url)
    slipway(*LIST)
    slipway(*LIST)
    assert [shown(request) for request in gke.server.requests] == ["old", "old"]
    assert len(tokens.requests) > 1


def test_a_token_that_expires_during_a_watch_is_read_again(slipway, tmp_path):
    file = tmp_path / "token"
    job_set = {"kind": "JobSet", "metadata": {"name": "w", "uid": "u", "resourceVersion": "1"}}

    def fault(request, reply):
        if "watch" not in request.query:
            return reply
        if shown(request) == "old":
            file.write_text("new")
            return 401, {"kind": "Status", "message": "Unauthorized"}
        job_set["status"] = {"conditions": [{"type": "Completed", "status": "True"}]}
        job_set["metadata"]["resourceVersion"] = "2"
        return json.dumps({"type": "MODIFIED", "object": job_set}).encode() + b"\n"

    file.write_text("old")
    with Cluster(fault) as cluster:
        cluster.objects.append(job_set)
        write_kubeconfig(slipway, {"server": cluster.url}, {"tokenFile": str(file)})
        assert slipway.json("workload", "wait", "w", "--context=c")["status"] == "Succeeded"


def test_a_registrys_token_that_expires_during_a_push_is_replaced(slipway, shipment):
    refused = []

    def fault(request, reply):
        if request.method != "PUT" or "/manifests/" not in request.path or refused:
            return reply
        refused.append(len(shipment.registry.requests))
        return 401, b"", {"WWW-Authenticate": shipment.registry.challenge}

    shipment.fault = fault
    slipway(*shipment.words)
    again = shipment.registry.requests[refused[0] :]
    assert [(r.method, r.path == "/token") for r in again] == [("GET", True), ("PUT", False)]


def write_kubeconfig(slipway, cluster, user):
    config = {
        "clusters": [{"name": "c", "cluster": cluster}],
        "users": [{"name": "u", "user": user}],
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
    }
    Path(slipway.env["KUBECONFIG"]).write_text(yaml.safe_dump(config))


def test_no_output_or_object_of_a_submission_holds_a_credential(slipway, serve, tmp_path):
    login = f"ann:{SECRET}"
    with Shipment(slipway, serve, login) as shipment:
        auth = basic(login).removeprefix("Basic ")
        docker = {"auths": {shipment.registry.host: {"auth": auth}}}
        (tmp_path / "config.json").write_text(json.dumps(docker))
        slipway.env |= {"DOCKER_CONFIG": str(tmp_path), "CLOUDSDK_AUTH_ACCESS_TOKEN": SECRET}
        write_kubeconfig(slipway, {"server": shipment.cluster.url}, {"token": SECRET})
        words = (*shipment.words, "--context=c", "--verbose", "-o", "json")
        results = [slipway(*words, "--dry-run"), slipway(*words)]
    assert {shown(request) for request in shipment.cluster.requests} == {SECRET}
    assert shipment.registry.logins_seen() == {basic(login)}
    kept = [f.read_text() for f in Path(slipway.env["SLIPWAY_HOME"]).rglob("*") if f.is_file()]
    said = [result.stdout + result.stderr for result in results]
    for text in (*said, *kept, json.dumps(shipment.cluster.objects)):
        assert SECRET not in text
        assert auth not in text


def test_a_refusal_that_quotes_the_request_is_shown_without_the_token(slipway, serve):
    proxy = serve(lambda request: (400, f"Bad: {request.headers['Authorization']}".encode()))
    use_google(slipway, proxy)
    slipway.env |= {"CLOUDSDK_AUTH_ACCESS_TOKEN": SECRET, "TMPDIR": str(slipway.folder)}
    write_kubeconfig(slipway, {"server": proxy.url}, {"token": SECRET})
    for words in (
        LIST,
        ("workload", "list", "--context=c"),
        ("doctor", *PLACE[:1], "--context=c"),
        ("inspector", "--context=c", "--print-to-terminal"),
    ):
        result = slipway(*words, "--verbose", expect=1)
        assert "Bad: Bearer <masked>" in result.stdout + result.stderr
        assert SECRET not in result.stdout + result.stderr


def test_a_login_in_a_bad_address_is_not_shown(slipway, gke):
    slipway.env["CLOUDSDK_API_ENDPOINT_OVERRIDES_CONTAINER"] = f"http://ann:{SECRET}@127.0.0.1:x/"
    message = slipway.error(*LIST)
    assert "127.0.0.1:x" in message
    assert SECRET not in message


def test_a_redirect_from_a_cluster_or_a_registry_carries_no_token(slipway, serve, shipment):
    moved = {}
    other = serve(lambda request: moved[request.target])

    def fault(request, reply):
        if request.method != "GET" or type(reply) is tuple or request.path == "/token":
            return reply
        moved[request.target] = reply
        return 307, b"", {"Location": other.url + request.target[1:]}

    shipment.fault = fault
    slipway(*shipment.words)
    assert {request.path.split("/")[1] for request in other.requests} == {"api", "apis", "v2"}
    assert {request.headers["Authorization"] for request in other.requests} == {None}


def test_an_upload_that_is_sent_elsewhere_carries_no_token(slipway, serve, shipment):
    def store(request):
        if request.method == "PUT":
            shipment.registry.blobs["mine", request.query["digest"]] = request.body
        return 201, b""

    other = serve(store)
    elsewhere = (202, b"", {"Location": other.url + "upload"})
    shipment.fault = lambda _, reply: (
        elsewhere if type(reply) is tuple and reply[0] == 202 else reply
    )
    slipway(*shipment.words)
    assert {request.headers["Authorization"] for request in other.requests} == {None}


@pytest.mark.parametrize("secret_in", ["the body", "a header of the file's choosing"])
def test_a_request_for_a_token_is_not_redirected(slipway, serve, gke, secret_in):
    other = serve(lambda _: grant("token"))
    url = serve(lambda _: (307, b"", {"Location": other.url})).url
    if secret_in == "the body":
        log_in(slipway, url, refresh_token=SECRET)
    else:
        source = {"url": url, "headers": {"X-Identity-Header": SECRET}}
        log_in(slipway, url, type="external_account", token_url=url, credential_source=source)
    assert "307" in slipway.error(*LIST)
    assert other.requests == []


def test_a_redirect_cannot_leave_https(slipway, serve, tmp_path):
    plain, identity = serve(lambda _: {}), Identity(tmp_path, "google")
    use_google(slipway, serve(lambda _: (302, b"", {"Location": plain.url}), identity=identity))
    slipway.error(*LIST, env={"SSL_CERT_FILE": str(identity.certificate_file)})
    assert plain.requests == []


def test_as_in_kubectl_a_token_does_not_cross_the_network_in_the_clear(slipway, serve):
    proxy = serve(lambda _: {"items": []})
    cluster = {"server": "http://cluster.invalid", "proxy-url": proxy.url}
    write_kubeconfig(slipway, cluster, {"token": SECRET})
    assert "not https" in slipway("workload", "list", "--context=c").stderr
    assert {request.headers["Authorization"] for request in proxy.requests} == {None}
