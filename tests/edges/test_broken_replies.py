"""Replies that stall, break off, make no sense or never end, from each kind of server."""

import gzip
import itertools
import json
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.cli import Slipway
from harness.scripted import Cluster, Gke, Shipment, cut_short, in_turn, use_google
from harness.server import HANG_UP

LIST = ("cluster", "list", "--project=p")
WORKLOADS = ("workload", "list", "--context=scripted")
EXPIRED = (410, {"kind": "Status", "reason": "Expired", "message": "continue is too old"})
NONSENSE = {
    "half": b'{"items": [{"na',
    "empty": b"",
    "a page": b"<html>Sign in to this network</html>",
    "no object": b"null",
    "bottomless": b'{"clusters":[{"name":%b}],"items":[{"metadata":{"name":%b}}]}'
    % ((b"[" * 500_000 + b"]" * 500_000,) * 2),
    "a huge number": b'{"items":[{"metadata":{"name":1e999}}]}',
}


def job_set(name, done=False):
    return {
        "kind": "JobSet",
        "metadata": {"name": name, "namespace": "default", "uid": name, "resourceVersion": "1"},
        "status": {"conditions": [{"type": "Completed", "status": str(done)}]},
    }


def the_first_time(spoil):
    """A fault for the first of each different request."""
    seen = set()

    def fault(request, reply):
        key = (request.method, request.target, request.headers["Authorization"])
        is_new = key not in seen
        seen.add(key)
        return spoil(reply) if is_new else reply

    return fault


@pytest.mark.parametrize(
    "spoil", [cut_short, lambda _: HANG_UP], ids=["cut short", "lost after it took effect"]
)
def test_a_submission_outlasts_a_break_in_each_of_its_replies(slipway, shipment, spoil):
    shipment.fault = the_first_time(spoil)
    notes = slipway(*shipment.words).stderr
    assert "no record" not in notes
    assert "without the supervisor" not in notes
    assert shipment.cluster.named("JobSet") == ["w"]
    kinds = sorted(name.split("-")[1] for name in shipment.cluster.named("ConfigMap"))
    assert (kinds, len(shipment.images())) == (["run", "supervisor"], 1)


def test_a_submission_outlasts_a_webhook_that_is_down_for_a_moment(slipway, shipment):
    refusals = Counter()

    def fault(request, reply):
        is_hooked = request.method == "POST" and request.path.endswith(("/jobsets", "/pods"))
        if not is_hooked or refusals[request.target] == 4:
            return reply
        refusals[request.target] += 1
        if reply in shipment.cluster.objects:
            shipment.cluster.objects.remove(reply)
        return 500, {"kind": "Status", "message": 'failed calling webhook "mjobset.kb.io"'}

    shipment.fault = fault
    assert "A controller is not answering" in slipway(*shipment.words).stderr
    assert shipment.cluster.named("JobSet") == ["w"]


def test_an_operation_outlasts_replies_that_break_off_or_make_no_sense(slipway, gke):
    gke.poll = in_turn(cut_short(Gke.RUNNING), *NONSENSE.values(), Gke.DONE)
    slipway(*Gke.DELETE)
    assert gke.poll() == Gke.DONE
    assert [r.method for r in gke.server.requests].count("DELETE") == 1


@pytest.mark.parametrize("body", NONSENSE.values(), ids=NONSENSE)
def test_nonsense_is_an_error_and_never_an_empty_list(slipway, serve, body):
    use_google(slipway, serve(lambda _: body))
    assert "Google's reply" in slipway.error(*LIST)
    with Cluster(lambda *_: body) as cluster:
        for words in (WORKLOADS, ("workload", "wait", "w", "--context=scripted")):
            assert "the cluster's reply" in slipway.error(*words, **cluster.context(slipway.folder))


def test_a_reply_over_the_limit_is_refused_however_well_it_is_packed(slipway, serve, shipment):
    # One member of 257 MiB, since a stream of several is not unpacked.
    packed = (200, gzip.compress(bytes(257 << 20), 1), {"Content-Encoding": "gzip"})
    google = use_google(slipway, serve(lambda _: packed))
    assert "larger than 256 MiB" in slipway.error(*LIST)
    assert len(google.requests) == 1
    for ending in ("/jobsets/w", "/manifests/latest"):
        shipment.fault = lambda r, reply, ending=ending: (
            packed if r.path.endswith(ending) else reply
        )
        assert "larger than 256 MiB" in slipway.error(*shipment.words)
    assert shipment.cluster.named("JobSet") == []


def test_an_endless_event_ends_the_watch(slipway):
    def fault(request, reply):
        return (bytes(1 << 20) for _ in itertools.count()) if "watch" in request.query else reply

    with Cluster(fault) as cluster:
        cluster.objects.append(job_set("w"))
        words = ("workload", "wait", "w", "--context=scripted")
        assert "larger than 16 MiB" in slipway.error(*words, **cluster.context(slipway.folder))


@pytest.mark.parametrize("end", [EXPIRED, b'{"type": "MODIFIED", "obj\n'], ids=["410", "garbled"])
def test_what_changed_while_a_watch_was_lost_is_found_by_a_fresh_list(slipway, end):
    def fault(request, reply):
        if "watch" not in request.query or not request.path.endswith("/jobsets"):
            return b"" if "watch" in request.query else reply
        cluster.objects[4:] = [job_set("new")]
        return end

    with Cluster(fault) as cluster:
        cluster.objects.append(job_set("old"))
        words = (*WORKLOADS, "--watch", "--timeout=120", "-o", "json")
        with slipway.start(*words, **cluster.context(slipway.folder)) as process:
            rows = [json.loads(line) for line in itertools.islice(process.stdout, 3)]
            process.kill()
    seen = {(row["name"], row["deleted"]) for row in rows}
    assert seen == {("old", False), ("old", True), ("new", False)}


@pytest.mark.parametrize("collection", ["jobsets", "clusterqueues"])
def test_a_list_that_expires_between_its_pages_is_read_again_whole(slipway, shipment, collection):
    def fault(request, reply):
        if not request.path.endswith(collection) or "limit" not in request.query:
            return reply
        first_page = {"items": [job_set("stale")], "metadata": {"continue": "next"}}
        return EXPIRED if "continue" in request.query else first_page

    shipment.fault = lambda request, reply: (
        fault(request, reply) if request.method == "GET" else reply
    )
    slipway(*shipment.words)
    assert [run["name"] for run in slipway.json(*WORKLOADS)] == ["w"]
    assert any("continue" in request.query for request in shipment.cluster.requests)


class Sessions:
    """As in the CNCF's registry, an upload takes one try: then it is gone, or out of step."""

    def __init__(self, shipment, keeps):
        self.shipment, self.keeps = shipment, keeps
        self.numbers, self.used, self.tried = itertools.count(), set(), set()

    def __call__(self, request, reply):
        if "/blobs/uploads/" not in request.path or reply[0] == 401:
            return reply
        if request.method == "POST":
            return 202, b"", {"Location": f"/v2/mine/blobs/uploads/{next(self.numbers)}"}
        if request.method == "DELETE":
            return HANG_UP
        digest = request.query["digest"]
        is_spent, is_first = request.path in self.used, digest not in self.tried
        self.used.add(request.path)
        self.tried.add(digest)
        if (is_spent or is_first) and not self.keeps:
            del self.shipment.registry.blobs["mine", digest]
        if is_spent:
            return 404, {"errors": [{"code": "BLOB_UPLOAD_UNKNOWN", "message": "unknown"}]}
        return HANG_UP if is_first else reply


@pytest.mark.parametrize("keeps", [True, False], ids=["reply lost", "request lost"])
def test_an_upload_that_breaks_begins_anew_unless_it_arrived(slipway, shipment, keeps):
    shipment.fault = sessions = Sessions(shipment, keeps)
    slipway(*shipment.words)
    assert len(shipment.images()) == 1
    assert len(sessions.used) == len(sessions.tried) * (1 if keeps else 2)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [(cut_short, "no answer from"), (lambda layer: layer[:-1], "the wrong bytes")],
)
def test_a_base_layer_that_never_comes_whole_is_not_passed_on(slipway, shipment, spoil, words):
    def fault(request, reply):
        return spoil(reply) if request.method == "GET" and reply == b"layer" * 1000 else reply

    shipment.fault = fault
    assert words in slipway.error(*shipment.words)
    assert not any(upload.startswith(b"layer") for upload in shipment.registry.uploads())
    assert shipment.images() == shipment.cluster.named("JobSet") == []


def test_a_registry_that_names_no_place_for_an_upload(slipway, shipment):
    shipment.fault = lambda request, reply: (202, b"") if "/uploads/" in request.path else reply
    assert "did not say where" in slipway.error(*shipment.words)


@pytest.mark.exhaustive
def test_a_stalled_or_trickling_reply_is_given_up_and_asked_for_again(tmp_path, serve):
    """Each case takes the minute that a request is allowed, so all run together."""
    ended = threading.Event()

    def silence():
        ended.wait()
        return HANG_UP

    def trickle():
        while not ended.wait(0.1):
            yield b" "

    def stall_in_body():
        yield b"la"
        ended.wait()

    def from_google(slipway, stall):
        replies = in_turn(stall, dict)
        use_google(slipway, serve(lambda _: replies()()))
        assert "trying again" in slipway(*LIST).stderr

    def in_submission(is_the_one):
        def run(slipway, stall):
            stalls = [stall]
            with Shipment(slipway, serve) as shipment:
                shipment.fault = lambda request, reply: (
                    stalls.pop()() if stalls and is_the_one(request, reply) else reply
                )
                slipway(*shipment.words)
            assert (stalls, shipment.cluster.named("JobSet")) == ([], ["w"])

        return run

    def creates(request):
        return request.path.endswith("/jobsets") and "dryRun" not in request.query

    cases = [
        (from_google, silence),
        (from_google, trickle),
        (in_submission(lambda request, _: request.path.endswith("/jobsets/w")), trickle),
        (in_submission(lambda request, _: creates(request)), silence),
        (in_submission(lambda request, _: request.path.endswith("/latest")), silence),
        (in_submission(lambda _, reply: reply == b"layer" * 1000), stall_in_body),
        (in_submission(lambda request, _: "digest" in request.query), silence),
    ]
    try:
        with ThreadPoolExecutor(len(cases)) as pool:
            runs = [
                pool.submit(run, Slipway(tmp_path / str(n)), stall)
                for n, (run, stall) in enumerate(cases)
            ]
            for run in runs:
                run.result()
    finally:
        ended.set()
