"""Kubeconfig contexts, paging, watches and logs, against an API server that the test scripts."""

import base64
import json

import pytest
import yaml

from harness.server import HANG_UP, Identity, script

CONTEXT = ("--context", "mine")
NOT_FOUND = (404, {"kind": "Status", "message": "not found"})


def job_set(name, version="1", done=False):
    return {
        "metadata": {"name": name, "namespace": "default", "uid": "u", "resourceVersion": version},
        "spec": {"replicatedJobs": [{"name": "slice-job", "replicas": 1}]},
        "status": {"conditions": [{"type": "Completed", "status": str(done)}]},
    }


def listing(*items, **metadata):
    return {"items": items, "metadata": {"resourceVersion": "1", **metadata}}


def events(*pairs):
    return "".join(json.dumps({"type": t, "object": o}) + "\n" for t, o in pairs).encode()


@pytest.fixture
def cluster(slipway, serve, tmp_path):
    """Starts an API server and writes a kubeconfig whose context "mine" points at it."""

    def start(answer, user=None, **options):
        identity = Identity(tmp_path, "server")
        server = serve(answer, identity=identity, **options)
        settings = {"server": server.url, "certificate-authority": "server.crt"}
        config = {
            "current-context": "mine",
            "clusters": [{"name": "c", "cluster": settings}],
            "users": [{"name": "u", "user": user or {"token": "plain"}}],
            "contexts": [{"name": "mine", "context": {"cluster": "c", "user": "u"}}],
        }
        (tmp_path / "kubeconfig").write_text(yaml.safe_dump(config))
        return server

    return start


def test_a_token(slipway, cluster):
    server = cluster(lambda _: listing())
    assert slipway.json("workload", "list", *CONTEXT) == []
    assert {request.headers["Authorization"] for request in server.requests} == {"Bearer plain"}


def test_a_client_certificate(slipway, cluster, tmp_path):
    me = Identity(tmp_path, "me")
    key = base64.b64encode(me.key.encode()).decode()
    user = {"client-certificate": "me.crt", "client-key-data": key}
    server = cluster(lambda _: listing(), user, client_identity=me)
    assert slipway.json("workload", "list", *CONTEXT) == []
    assert {request.headers["Authorization"] for request in server.requests} == {None}


def test_an_exec_plugin_runs_again_when_its_token_is_refused(slipway, cluster, tmp_path):
    script(
        tmp_path / "plugin",
        f"""echo "$KUBERNETES_EXEC_INFO" >> {tmp_path}/runs
            printf '{{"status":{{"token":"%s-%s-%s"}}}}' "$1" "$WHO" $(wc -l < {tmp_path}/runs)""",
    )
    plugin = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": "./plugin",
        "args": ["for"],
        "env": [{"name": "WHO", "value": "me"}],
    }
    cluster(
        lambda request: (
            listing() if request.headers["Authorization"] == "Bearer for-me-2" else (401, {})
        ),
        {"exec": plugin},
    )
    assert slipway.json("workload", "list", *CONTEXT) == []
    runs = (tmp_path / "runs").read_text().splitlines()
    assert [json.loads(run)["kind"] for run in runs] == ["ExecCredential"] * 2


def test_the_current_context_is_never_a_fallback(slipway, cluster):
    server = cluster(lambda _: listing())
    assert "no project" in slipway.error("workload", "delete", "--force")
    assert "the nearest are mine" in slipway.error("workload", "list", "--context", "mien")
    assert server.requests == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_kubeconfig_saved_on_windows(slipway, cluster, tmp_path, encoding):
    cluster(lambda _: listing())
    file = tmp_path / "kubeconfig"
    file.write_text("---\n" + file.read_text(), encoding=encoding, newline="\r\n")
    assert slipway.json("workload", "list", *CONTEXT) == []


def test_every_page_is_read(slipway, cluster):
    pages = {None: listing(job_set("a"), **{"continue": "p 2"}), "p 2": listing(job_set("b"))}
    cluster(lambda r: pages[r.query.get("continue")] if r.path.endswith("jobsets") else listing())
    assert [run["name"] for run in slipway.json("workload", "list", *CONTEXT)] == ["a", "b"]


def test_a_watch_resumes_after_a_break_and_lists_again_once_expired(slipway, cluster):
    state = {"done": False}
    bookmark = events(("BOOKMARK", {"metadata": {"resourceVersion": "7"}}))
    watches = [
        (200, bookmark, {"Content-Length": 9999}),
        HANG_UP,
        events(("ERROR", {"kind": "Status", "code": 410})),
        events(("MODIFIED", job_set("a", "9", done=True))),
    ]

    def answer(request):
        if "watch" in request.query:
            state["done"] = len(watches) == 1
            return watches.pop(0)
        if request.path.endswith("/jobsets/a"):
            return job_set("a", done=state["done"])
        return listing(job_set("a")) if request.path.endswith("jobsets") else listing()

    server = cluster(answer)
    assert slipway.json("workload", "wait", "a", *CONTEXT)["status"] == "Succeeded"
    versions = [r.query["resourceVersion"] for r in server.requests if "watch" in r.query]
    assert versions == ["1", "7", "7", "1"]


def test_a_broken_log_stream_loses_and_doubles_nothing(slipway, cluster):
    times = ["00:00.1", "00:01.1", "00:01.2", "00:01.3", "00:02.0"]
    lines = [f"2026-01-01T00:{time}Z line {index}\n" for index, time in enumerate(times)]
    state = {"ended": False}

    def answer(request):
        if request.path.endswith("/log") and not state["ended"]:
            state["ended"] = True
            return 200, "".join(lines[:4])[:-3].encode(), {"Content-Length": 9999}
        if request.path.endswith("/log"):
            since = request.query["sinceTime"].removesuffix("Z")
            return "".join(line for line in lines if line >= since).encode()
        if request.path.endswith("/pods"):
            status = {"name": "main", "state": {"terminated" if state["ended"] else "running": {}}}
            return listing(
                {
                    "metadata": {"name": "p", "uid": "p"},
                    "spec": {"containers": [{"name": "main"}]},
                    "status": {"containerStatuses": [status]},
                }
            )
        return job_set("a", done=state["ended"]) if request.path.endswith("/a") else listing()

    cluster(answer)
    output = slipway("workload", "logs", "a", "--follow", *CONTEXT).stdout
    assert output.splitlines() == [f"line {index}" for index in range(5)]


def test_a_submission_whose_reply_is_lost_is_made_once(slipway, cluster):
    created = []

    def answer(request):
        if request.method == "POST" and request.path.endswith("jobsets"):
            created.append(request.json)
            return HANG_UP if len(created) == 1 else (409, {"kind": "Status"})
        if request.path.endswith("/jobsets/a"):
            return created[0] if created else NOT_FOUND
        return listing()

    cluster(answer)
    flags = ("--workload", "a", "--tpu-type", "v4-8", "--docker-image", "x", "--command", "true")
    assert slipway.json("workload", "create", *flags, *CONTEXT)["name"] == "a"
    assert all(attempt == created[0] for attempt in created)


@pytest.mark.parametrize(("missing", "name"), [("jobsets", "JobSet"), ("workloads", "Kueue")])
def test_a_kind_that_is_not_served_is_not_an_empty_list(slipway, cluster, missing, name):
    queued = job_set("a")
    queued["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": "q"}
    cluster(lambda request: NOT_FOUND if request.path.endswith(missing) else listing(queued))
    assert f"does not serve the API of {name}" in slipway.error("workload", "list", *CONTEXT)
