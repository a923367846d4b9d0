"""Kubeconfig contexts, paging, watches and logs, against an API server that the test scripts."""

import base64
import hashlib
import json
import threading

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


def a_pod(name, state, attempt=0, restarts=0, policy="Never"):
    status = {"name": "main", "state": {state: {}}, "restartCount": restarts}
    labels = {"jobset.sigs.k8s.io/restart-attempt": str(attempt)}
    return {
        "metadata": {"name": name, "uid": name, "labels": labels},
        "spec": {"containers": [{"name": "main"}], "restartPolicy": policy},
        "status": {"containerStatuses": [status]},
    }


def log_of(*times):
    return "".join(f"2026-01-01T00:00:{time}Z at {time}\n" for time in times).encode()


def cut_off(log):
    return 200, log[:-3], {"Content-Length": 9999}


def follow(slipway, cluster, *scenes):
    """Each scene is a pod and its log, and lasts until that is asked for. The last one stays."""
    scenes, shown = list(scenes), []

    def answer(request):
        pod, log, *earlier_log = scenes[0]
        if "watch" in request.query:
            return events(("ERROR", {"kind": "Status", "code": 410}))
        if "previous" in request.query:
            return earlier_log[0]
        if request.path.endswith("/log"):
            if f"/{pod['metadata']['name']}/" not in request.path:
                return NOT_FOUND
            if pod not in shown:
                return HANG_UP
            scenes[:] = scenes[1:] or scenes
            return log
        if request.path.endswith("/pods"):
            shown.append(pod)
            return listing(pod)
        return job_set("a", done=len(scenes) == 1) if request.path.endswith("/a") else listing()

    cluster(answer)
    result = slipway("workload", "logs", "a", "--follow", "-o", "json", *CONTEXT)
    entries = [json.loads(line) for line in result.stdout.splitlines()]
    assert result.stderr.count("may be cut short") == sum("gap" in it for it in entries)
    return [
        entry.get("gap", "").partition(";")[0] or entry["line"].removeprefix("at ")
        for entry in entries
    ]


def test_a_broken_log_stream_loses_and_doubles_nothing(slipway, cluster):
    times = ["00.1", "01.1", "01.2", "01.3", "02.0"]
    broken = (a_pod("p", "running"), cut_off(log_of(*times[:4])))
    assert follow(slipway, cluster, broken, (a_pod("p", "terminated"), log_of(*times[1:]))) == times


@pytest.fixture
def silence():
    """Ends a reply with a silence that lasts as long as the test."""
    ended = threading.Event()

    def after(start):
        yield start
        ended.wait()

    yield after
    ended.set()


@pytest.mark.exhaustive
def test_a_log_stream_that_falls_silent_is_taken_up_again(slipway, cluster, silence):
    stalled = (a_pod("p", "running"), silence(log_of("01.0")))
    ended = (a_pod("p", "terminated"), log_of("01.0", "02.0"))
    assert follow(slipway, cluster, stalled, ended) == ["01.0", "02.0"]


@pytest.mark.exhaustive
def test_a_watch_that_falls_silent_does_not_hide_the_end(slipway, cluster, silence):
    watches = []

    def answer(request):
        if "watch" in request.query:
            watches.append(request)
            return silence(b'{"type": "MODI')
        if request.path.endswith("/jobsets/a"):
            return job_set("a", done=bool(watches))
        return listing(job_set("a")) if request.path.endswith("jobsets") else listing()

    cluster(answer)
    assert slipway.json("workload", "wait", "a", *CONTEXT)["status"] == "Succeeded"


def test_each_kind_of_gap_is_marked_where_it_is(slipway, cluster):
    assert follow(
        slipway,
        cluster,
        (a_pod("p", "running"), log_of("00.0")),
        (a_pod("p", "running"), log_of("00.0", "01.0")),
        (a_pod("p", "running"), cut_off(log_of("05.0", "06.0"))),
        (a_pod("q", "terminated", attempt=2), log_of("09.0")),
    ) == [
        "00.0",
        "01.0",
        "the node dropped lines before they were read",
        "05.0",
        "the pod went before its end was read",
        "1 attempt came and went unseen",
        "09.0",
    ]


def test_a_container_that_starts_again_is_read_to_its_end_first(slipway, cluster):
    restarted = a_pod("p", "terminated", restarts=1)
    scenes = [(a_pod("p", "running", policy="OnFailure"), cut_off(log_of("01.0", "02.0")))]
    scenes.append((restarted, log_of("03.0"), log_of("01.0", "02.0")))
    assert follow(slipway, cluster, *scenes) == ["01.0", "02.0", "03.0"]


def running_pod(answer_exec):
    def answer(request):
        if request.path.endswith("/exec"):
            return answer_exec(request)
        if request.path.endswith("/pods"):
            return listing(a_pod("p", "running"))
        return job_set("a") if request.path.endswith("/a") else listing()

    return answer


def test_a_message_over_the_limit_ends_an_exec(slipway, cluster):
    def flood(request):
        key = request.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        headers = {"Upgrade": "websocket", "Connection": "Upgrade"}
        headers["Sec-WebSocket-Accept"] = base64.b64encode(
            hashlib.sha1(key.encode()).digest()
        ).decode()
        headers["Sec-WebSocket-Protocol"] = "v5.channel.k8s.io"
        size = 17 << 20
        return 101, b"\x82\x7f" + size.to_bytes(8) + b"\x01" * size, headers

    cluster(running_pod(flood))
    said = slipway("workload", "exec", "a", *CONTEXT, "--", "ls", expect=1)
    assert ("larger than 16 MiB" in said.stderr, said.stdout) == (True, "")


def test_a_refused_exec_says_why_in_the_clusters_words(slipway, cluster):
    refusal = {"kind": "Status", "message": "me cannot \x1b[2J create pods/exec"}
    cluster(running_pod(lambda _: (403, refusal)))
    said = slipway("workload", "exec", "a", *CONTEXT, "--", "ls", "-o", "json", expect=1)
    assert "me cannot \\x1b[2J create pods/exec" in said.stderr
    assert said.stdout == ""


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
